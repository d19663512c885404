//! Pointers as guest values. One is an array of its elements, and has the members of the first.

use porcini_heap::{Cx, Gc, IntoValue, Str, Symbol, Trace, Tracer, Value};
use porcini_macros::{HeapType, Staged, Trace, boundary, export, staged};
use porcini_runtime::{Entry, Interop, Outcome, Result, Runtime, Thrown};

use crate::convert::{Role, load, store};
use crate::host::Block;
use crate::signature;
use crate::types::{self, Kind, Member, TypeRef};

/// The length of a pointer that does not know its own. A negative index is still beyond it.
pub const UNKNOWN: usize = isize::MAX as usize;

pub type PointerRef<'gc> = Gc<'gc, Pointer<'gc>>;

/// An address other than zero.
#[derive(HeapType, Staged, Trace)]
#[heap(unsafe(starts_with_class))]
#[repr(C)]
pub struct Pointer<'gc> {
    pub element: TypeRef<'gc>,
    pub address: usize,
    /// How many elements are there; bytes, if they are `VOID`.
    pub length: usize,
    /// What keeps them there: a buffer, a finalizer, a closure's hold, or nil.
    pub owner: Value<'gc>,
}

/// Memory that is freed when it is collected.
#[derive(HeapType)]
struct Buffer(#[expect(dead_code, reason = "it is only kept")] Block, usize);

// SAFETY: it holds no references.
unsafe impl Trace for Buffer {
    fn trace(&mut self, _: &mut Tracer) {}

    fn owned_bytes(&self) -> usize {
        self.1
    }
}

impl<'gc> Pointer<'gc> {
    /// A pointer that owns a block with so many elements.
    pub fn owning(cx: Cx<'gc>, element: TypeRef<'gc>, block: Block, length: usize) -> Value<'gc> {
        let address = block.address();
        let buffer = Gc::owning(cx, Buffer(block, length * stride(element)));
        Self::value(cx, element, address, length, buffer.into_value())
    }

    /// How many bytes are there, if it knows.
    pub fn bytes(&self) -> Option<usize> {
        (self.length != UNKNOWN).then(|| self.length.saturating_mul(stride(self.element)))
    }
}

/// The bytes that a length counts in.
pub fn stride(element: TypeRef<'_>) -> usize {
    element.size.get().max(1)
}

#[staged]
impl<'gc> Pointer<'gc> {
    pub fn value(
        cx: Cx<'gc>,
        element: TypeRef<'gc>,
        address: usize,
        length: usize,
        owner: Value<'gc>,
    ) -> Value<'gc> {
        Gc::new(cx, Pointer { element, address, length, owner }).into_value()
    }

    pub fn or_nil(
        cx: Cx<'gc>,
        element: TypeRef<'gc>,
        address: usize,
        length: usize,
        owner: Value<'gc>,
    ) -> Value<'gc> {
        if address == 0 { Value::NIL } else { Self::value(cx, element, address, length, owner) }
    }
}

/// The address of a pointer from any language, or of a bound function.
pub fn address_of<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Option<usize> {
    let bound = signature::captured(cx, value, signature::ADDRESS).and_then(Value::cast::<i64>);
    bound.map(|address| address as usize).or_else(|| Interop::of(cx, value).as_pointer())
}

/// # Safety
/// Both ranges must be valid. They may overlap.
pub unsafe fn copy(from: usize, to: usize, bytes: usize) {
    // SAFETY: the caller's contract.
    unsafe { std::ptr::copy(from as *const u8, to as *mut u8, bytes) }
}

pub fn no_member(ty: TypeRef<'_>, name: Symbol<'_>) -> String {
    format!("{} has no member '{}'", ty.name, name.bytes().escape_ascii())
}

#[boundary(pure, cold)]
fn not_a_member<'gc>(cx: Cx<'gc>, ty: TypeRef<'gc>, name: Symbol<'gc>) -> Thrown {
    cx.fault(no_member(ty, name))
}

#[boundary(pure, cold)]
fn inaccessible<'gc>(cx: Cx<'gc>, element: TypeRef<'gc>, length: usize, index: usize) -> Thrown {
    cx.fault(match element.size.get() {
        0 if element.kind == Kind::Void => {
            "a POINTER has no elements; give it a type with nfi.cast".into()
        }
        0 => format!("struct {} has not been defined", element.name),
        _ if index >= UNKNOWN => "the index is before the first element".into(),
        _ => format!("the index is past the end of {length} elements"),
    })
}

/// The address of an element.
#[staged]
fn locate<'gc>(cx: Cx<'gc>, this: PointerRef<'gc>, index: usize) -> Result<usize> {
    let size = this.element.size.get();
    if size == 0 || index >= this.length {
        return Err(inaccessible(cx, this.element, this.length, index));
    }
    Ok(this.address.wrapping_add(index.wrapping_mul(size)))
}

#[staged]
fn member<'gc>(cx: Cx<'gc>, this: PointerRef<'gc>, name: Symbol<'gc>) -> Result<Member<'gc>> {
    match types::member(this.element, name) {
        Some(member) => Ok(member),
        None => Err(not_a_member(cx, this.element, name)),
    }
}

/// A site that sends these knows the element's type, so each is a check and a load or a store.
#[export(Interop)]
impl PointerInterop {
    #[boundary(pure)]
    fn type_name<'gc>(cx: Cx<'gc>, this: PointerRef<'gc>) -> Gc<'gc, Str> {
        Str::new(cx, &types::Type::pointer(cx, this.element).name)
    }

    #[boundary(pure)]
    fn display<'gc>(cx: Cx<'gc>, this: PointerRef<'gc>) -> Result<Outcome<'gc>> {
        let text = [Self::type_name(cx, this).bytes(), format!(": {:#x}", this.address).as_bytes()]
            .concat();
        Ok(Outcome::Value(Str::new(cx, text).into_value()))
    }

    fn is_identical<'gc>(this: PointerRef<'gc>, other: Value<'gc>) -> bool {
        matches!(other.cast::<PointerRef<'gc>>(), Some(other) if other.address == this.address)
    }

    fn as_pointer<'gc>(this: PointerRef<'gc>) -> Option<usize> {
        Some(this.address)
    }

    fn array_length<'gc>(this: PointerRef<'gc>) -> Option<usize> {
        (this.length != UNKNOWN).then_some(this.length)
    }

    fn read_element<'gc>(
        cx: Cx<'gc>,
        this: PointerRef<'gc>,
        index: usize,
    ) -> Result<Option<Outcome<'gc>>> {
        if index >= this.length && index < UNKNOWN {
            return Ok(None);
        }
        // SAFETY: the guest has declared what is there, and any known length has been checked.
        Ok(Some(Outcome::Value(unsafe {
            load(cx, this.element, locate(cx, this, index)?, this.owner)
        }?)))
    }

    fn write_element<'gc>(
        cx: Cx<'gc>,
        this: PointerRef<'gc>,
        index: usize,
        value: Value<'gc>,
    ) -> Result<Outcome<'gc>> {
        // SAFETY: as in `read_element`.
        unsafe { store(cx, this.element, locate(cx, this, index)?, value, Role::Stored) }?;
        Ok(Outcome::Value(value))
    }

    fn read_member<'gc>(
        cx: Cx<'gc>,
        this: PointerRef<'gc>,
        name: Symbol<'gc>,
    ) -> Result<Option<Outcome<'gc>>> {
        let member = member(cx, this, name)?;
        let address = locate(cx, this, 0)? + member.offset;
        // SAFETY: as in `read_element`.
        Ok(Some(Outcome::Value(unsafe { load(cx, member.ty, address, this.owner) }?)))
    }

    fn write_member<'gc>(
        cx: Cx<'gc>,
        this: PointerRef<'gc>,
        name: Symbol<'gc>,
        value: Value<'gc>,
    ) -> Result<Outcome<'gc>> {
        let member = member(cx, this, name)?;
        // SAFETY: as in `read_element`.
        unsafe { store(cx, member.ty, locate(cx, this, 0)? + member.offset, value, Role::Stored) }?;
        Ok(Outcome::Value(value))
    }

    /// One struct gives its members, and any other number of values their elements.
    #[boundary(pure)]
    fn iterate<'gc>(
        cx: Cx<'gc>,
        this: PointerRef<'gc>,
        position: i64,
    ) -> Result<Option<Entry<'gc>>> {
        let (key, found) = match this.length {
            1 | UNKNOWN if this.element.kind == Kind::Struct => {
                let member = this.element.members.borrow().get(position as usize).copied();
                let Some(Member { name, .. }) = member else { return Ok(None) };
                (name.into_value(), Self::read_member(cx, this, name)?)
            }
            UNKNOWN => {
                return Err(cx.fault("the pointer's length is unknown; give it one with nfi.cast"));
            }
            _ => (Value::int(position), Self::read_element(cx, this, position as usize)?),
        };
        let Some(Outcome::Value(value)) = found else { return Ok(None) };
        Ok(Some(Entry { key, value, next: position + 1 }))
    }
}
