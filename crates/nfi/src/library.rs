//! Shared libraries. None is ever unloaded, since pointers into it may be anywhere.

use std::ffi::{CStr, CString, c_int, c_void};

use porcini_heap::{Cx, Gc, IntoValue, Map, Str, Symbol, Value};
use porcini_macros::{HeapType, Staged, Trace, boundary, export};
use porcini_runtime::{Entry, Interop, Outcome, Result, Runtime};

use crate::pointer::{Pointer, UNKNOWN};
use crate::types::Type;

pub const FLAGS: [(&str, c_int); 4] = [
    ("RTLD_GLOBAL", libc::RTLD_GLOBAL),
    ("RTLD_LOCAL", libc::RTLD_LOCAL),
    ("RTLD_LAZY", libc::RTLD_LAZY),
    ("RTLD_NOW", libc::RTLD_NOW),
];

/// Members by name. Those that it has never change, and it looks for others with the loader.
#[derive(HeapType, Staged, Trace)]
#[heap(unsafe(starts_with_class))]
#[repr(C)]
pub struct Library<'gc> {
    members: Gc<'gc, Map<'gc>>,
    /// The interface's own module has none.
    #[trace(skip)]
    handle: Option<*mut c_void>,
}

/// The loader's reason for its latest failure.
fn loader_error() -> Option<String> {
    // SAFETY: the text lasts until this thread next uses the loader.
    unsafe {
        libc::dlerror().as_ref().map(|text| CStr::from_ptr(text).to_string_lossy().into_owned())
    }
}

fn c_string(name: &[u8]) -> Result<CString, String> {
    CString::new(name).map_err(|_| format!("the name '{}' has a NUL", name.escape_ascii()))
}

impl<'gc> Library<'gc> {
    pub fn empty(cx: Cx<'gc>) -> Gc<'gc, Self> {
        Gc::owning(cx, Self { members: Map::new(cx), handle: None })
    }

    /// Loads a file with some flags, or else stands for all that the process has loaded.
    pub fn open(cx: Cx<'gc>, file: Option<(c_int, &[u8])>) -> Result<Gc<'gc, Self>, String> {
        let mut handle = libc::RTLD_DEFAULT;
        if let Some((flags, name)) = file {
            let binding = if flags & libc::RTLD_LAZY == 0 { libc::RTLD_NOW } else { 0 };
            // SAFETY: a guest with native access is trusted with what loading runs.
            handle = unsafe { libc::dlopen(c_string(name)?.as_ptr(), flags | binding) };
            if handle.is_null() {
                return Err(format!(
                    "cannot load the library: {}",
                    loader_error().unwrap_or_default()
                ));
            }
        }
        Ok(Gc::owning(cx, Self { members: Map::new(cx), handle: Some(handle) }))
    }

    pub fn address_of(&self, name: Symbol<'gc>) -> Result<usize, String> {
        let shown = name.bytes().escape_ascii();
        let handle = self.handle.ok_or_else(|| format!("nfi has no function '{shown}'"))?;
        loader_error();
        // SAFETY: the library is loaded.
        let address = unsafe { libc::dlsym(handle, c_string(name.bytes())?.as_ptr()) };
        if address.is_null() {
            let reason = loader_error().unwrap_or_else(|| "its address is null".into());
            return Err(format!("cannot find the symbol '{shown}': {reason}"));
        }
        Ok(address as usize)
    }

    pub fn define(&self, cx: Cx<'gc>, name: Symbol<'gc>, value: Value<'gc>) {
        self.members.insert(cx, name.into_value(), value);
    }
}

#[boundary(fold)]
fn known<'gc>(cx: Cx<'gc>, members: Gc<'gc, Map<'gc>>, name: Symbol<'gc>) -> Value<'gc> {
    members.get(cx, name.into_value())
}

#[boundary(pure, cold)]
fn look_up<'gc>(
    cx: Cx<'gc>,
    library: Gc<'gc, Library<'gc>>,
    name: Symbol<'gc>,
) -> Result<Value<'gc>> {
    if known(cx, library.members, name).is_nil() {
        let address = library.address_of(name).map_err(|message| cx.fault(message))?;
        library.define(cx, name, Pointer::value(cx, Type::void(cx), address, UNKNOWN, Value::NIL));
    }
    Ok(known(cx, library.members, name))
}

/// A site knows which library it has, so a member is a constant in compiled code.
#[export(Interop)]
impl LibraryInterop {
    #[boundary(pure)]
    fn type_name<'gc>(cx: Cx<'gc>, this: Gc<'gc, Library<'gc>>) -> Gc<'gc, Str> {
        Str::new(cx, "native library")
    }

    fn read_member<'gc>(
        cx: Cx<'gc>,
        this: Gc<'gc, Library<'gc>>,
        name: Symbol<'gc>,
    ) -> Result<Option<Outcome<'gc>>> {
        let member = known(cx, this.members, name);
        Ok(Some(Outcome::Value(if member.is_nil() { look_up(cx, this, name)? } else { member })))
    }

    #[boundary(pure)]
    fn iterate<'gc>(
        cx: Cx<'gc>,
        this: Gc<'gc, Library<'gc>>,
        position: i64,
    ) -> Result<Option<Entry<'gc>>> {
        let entry = this.members.entry_at(position as usize);
        Ok(entry.map(|(key, value)| Entry { key, value, next: position + 1 }))
    }
}
