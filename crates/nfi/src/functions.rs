//! The functions that guests call: the members of the module, and the methods of a signature.

use std::ffi::CStr;

use porcini_heap::{Cx, Gc, IntoValue, Root, Str, Symbol, Value, Values};
use porcini_runtime::{
    Arguments, Function, Interop, Native, Result, Runtime, Scope, Subject, Thrown,
};

use crate::closure::{self, Hold};
use crate::convert::{Converter, Problem, Role, is_callable};
use crate::host::Block;
use crate::language;
use crate::library::Library;
use crate::pointer::{self, Pointer, PointerRef, UNKNOWN, stride};
use crate::signature::{self, SignatureRef};
use crate::state::State;
use crate::types::{self, Kind, TypeRef};

const FUNCTIONS: [(&str, Native); 12] = [
    ("eval", Native::Leaf(eval)),
    ("new", Native::Leaf(new)),
    ("cast", Native::Leaf(cast)),
    ("offset", Native::Leaf(offset)),
    ("address", Native::Leaf(address)),
    ("string", Native::Leaf(string)),
    ("copy", Native::Leaf(copy)),
    ("sizeof", Native::Leaf(size_of)),
    ("offsetof", Native::Leaf(offset_of)),
    ("gc", Native::Leaf(finalize_with)),
    ("release", Native::Scoped(release)),
    ("errno", Native::Leaf(errno)),
];

pub fn module(cx: Cx<'_>) -> Gc<'_, Library<'_>> {
    let module = Library::empty(cx);
    for (name, body) in FUNCTIONS {
        let function = language::native(cx, &format!("nfi.{name}"), body);
        module.define(cx, Symbol::new(cx, name), function.into_value());
    }
    module
}

/// One argument, which is nil if it is missing.
#[derive(Clone, Copy)]
struct Argument<'gc> {
    cx: Cx<'gc>,
    index: usize,
    value: Value<'gc>,
}

fn first<'gc, const N: usize>(cx: Cx<'gc>, values: &[Value<'gc>]) -> [Argument<'gc>; N] {
    std::array::from_fn(|index| Argument {
        cx,
        index,
        value: values.get(index).copied().unwrap_or_default(),
    })
}

fn give<'gc>(value: impl IntoValue<'gc>) -> Result<Values<'gc>> {
    Ok(Values::one(value.into_value()))
}

impl<'gc> Argument<'gc> {
    fn error(self, reason: impl Into<Vec<u8>>) -> Thrown {
        self.cx.blame(Subject::Argument(self.index), reason)
    }

    fn expected(self, what: &str) -> Thrown {
        let found = Interop::of(self.cx, self.value).type_name();
        self.error([what.as_bytes(), b" expected, got ", found.bytes()].concat())
    }

    fn string(self) -> Result<Gc<'gc, Str>> {
        self.value.cast().ok_or_else(|| self.expected("string"))
    }

    fn integer(self) -> Result<i64> {
        Interop::of(self.cx, self.value).as_integer().ok_or_else(|| self.expected("integer"))
    }

    /// A count that is within a limit, unless it is nil.
    fn count(self, limit: Option<usize>) -> Result<Option<usize>> {
        if self.value.is_nil() {
            return Ok(None);
        }
        let count =
            usize::try_from(self.integer()?).map_err(|_| self.error("the count is negative"))?;
        match limit {
            Some(limit) if count > limit => {
                Err(self.error(format!("there is room for {limit}, not {count}")))
            }
            _ => Ok(Some(count)),
        }
    }

    fn pointer(self) -> Result<PointerRef<'gc>> {
        self.value.cast().ok_or_else(|| self.expected("pointer"))
    }

    /// The address of a pointer, of a bound function or of nil, or an integer.
    fn address(self) -> Result<usize> {
        let interop = Interop::of(self.cx, self.value);
        let address = pointer::address_of(self.cx, self.value).or(interop.is_null().then_some(0));
        let address = address.or_else(|| Some(interop.as_integer()? as usize));
        address.ok_or_else(|| self.expected("pointer"))
    }

    fn signature(self) -> Result<SignatureRef<'gc>> {
        self.value.cast().ok_or_else(|| self.expected("signature"))
    }

    fn callable(self) -> Result<Value<'gc>> {
        if is_callable(self.cx, self.value) {
            Ok(self.value)
        } else {
            Err(self.expected("function"))
        }
    }

    fn ty(self) -> Result<TypeRef<'gc>> {
        State::existing(self.cx)
            .element_type(self.cx, self.string()?)
            .map_err(|message| self.error(message))
    }

    fn sized_type(self) -> Result<TypeRef<'gc>> {
        let ty = self.ty()?;
        if ty.size.get() == 0 {
            Err(self.error(format!("{} has no size", ty.name)))
        } else {
            Ok(ty)
        }
    }
}

pub fn bind<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [signature, symbol] = first(cx, &arguments);
    match (signature.signature()?, symbol.address()?) {
        (_, 0) => Err(symbol.error("the address is null")),
        (signature, address) => {
            give(signature::bind(cx, signature, address, Value::NIL, symbol.value))
        }
    }
}

pub fn create_closure<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [signature, target] = first(cx, &arguments);
    let signature = signature.signature()?;
    let address = signature.host.new_closure(cx, signature, target.callable()?);
    give(closure::pointer_to(cx, address.map_err(|message| cx.fault(message))?))
}

fn eval<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [text] = first(cx, &arguments);
    give(crate::eval(cx, text.string()?.bytes())?)
}

fn new<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [ty, contents] = first(cx, &arguments);
    let (ty, interop) = (ty.sized_type()?, Interop::of(cx, contents.value));
    let converter = Converter::new(cx, Role::Stored);
    let refuse = |Problem(text)| contents.error(text);
    let is_count =
        contents.value.is_nil() || interop.as_float().is_some() || interop.as_integer().is_some();
    let (block, length) = match ty.kind {
        _ if is_count => {
            let length = contents.count(None)?.unwrap_or(1);
            (cx.check(Block::new(length.saturating_mul(ty.size.get())))?, length)
        }
        Kind::Array | Kind::Struct => (converter.copy_of(ty, contents.value).map_err(refuse)?, 1),
        _ => {
            let elements = converter.elements(ty, contents.value).map_err(refuse)?;
            elements.ok_or_else(|| contents.expected("count or array"))?
        }
    };
    match ty.element.filter(|_| ty.kind == Kind::Array && length == 1) {
        Some(element) => give(Pointer::owning(cx, element, block, ty.length)),
        None => give(Pointer::owning(cx, ty, block, length)),
    }
}

fn cast<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [from, ty, length] = first(cx, &arguments);
    let (address, element, known) = (from.address()?, ty.ty()?, from.value.cast::<PointerRef>());
    if !address.is_multiple_of(element.alignment.get()) {
        return Err(from.error(format!("the address is not aligned for {}", element.name)));
    }
    let room = known.and_then(|from| from.bytes()).map(|bytes| bytes / stride(element));
    let length = length.count(room)?.or(room).unwrap_or(UNKNOWN);
    give(Pointer::or_nil(cx, element, address, length, known.map_or(from.value, |from| from.owner)))
}

fn offset<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [from, distance] = first(cx, &arguments);
    let (from, steps) = (from.pointer()?, distance.integer()? as usize);
    let length = match from.length {
        UNKNOWN => UNKNOWN,
        length => length - distance.count(Some(length))?.unwrap_or(0),
    };
    let address = from.address.wrapping_add(steps.wrapping_mul(stride(from.element)));
    give(Pointer::or_nil(cx, from.element, address, length, from.owner))
}

fn address<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [pointer] = first(cx, &arguments);
    give(pointer.address()? as i64)
}

fn string<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [from, length] = first(cx, &arguments);
    let from = from.pointer()?;
    // SAFETY: the guest has declared what is there, and any known length has been checked.
    let bytes = unsafe {
        let counted = |length| std::slice::from_raw_parts(from.address as *const u8, length);
        match (length.count(from.bytes())?, from.bytes().map(counted)) {
            (Some(length), _) => counted(length),
            (None, Some(all)) => &all[..memchr::memchr(0, all).unwrap_or(all.len())],
            (None, None) => CStr::from_ptr(from.address as *const _).to_bytes(),
        }
    };
    give(cx.check(Str::concat(cx, &[bytes]))?)
}

fn copy<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [to, from, count] = first(cx, &arguments);
    let target = to.pointer()?;
    let (source, available) = match from.value.cast::<Gc<Str>>() {
        Some(text) => (text.bytes().as_ptr() as usize, Some(text.len())),
        None => from.pointer().map(|from| (from.address, from.bytes()))?,
    };
    let bytes =
        count.count(available)?.or(available).ok_or_else(|| count.expected("count of bytes"))?;
    if let Some(room) = target.bytes().filter(|&room| room < bytes) {
        return Err(to.error(format!("there is room for {room} bytes, not {bytes}")));
    }
    // SAFETY: the guest has declared what is there, and any known lengths have been checked.
    unsafe { pointer::copy(source, target.address, bytes) };
    Ok(Values::NONE)
}

fn size_of<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [ty] = first(cx, &arguments);
    give(ty.sized_type()?.size.get() as i64)
}

fn offset_of<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [ty, member] = first(cx, &arguments);
    let (ty, name) = (ty.sized_type()?, Symbol::new(cx, member.string()?.bytes()));
    give(
        types::member(ty, name).ok_or_else(|| member.error(pointer::no_member(ty, name)))?.offset
            as i64,
    )
}

fn finalize_with<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [subject, function, size] = first(cx, &arguments);
    let function = function.callable()?;
    if subject.value.is_nil() {
        return give(Value::NIL);
    }
    let Pointer { element, address, length, .. } = *subject.pointer()?;
    cx.charge(size.count(Some(isize::MAX as usize >> 16))?.unwrap_or(0));
    let finalizer =
        Function::new(cx, State::existing(cx).finalizer, &[function, subject.value]).into_value();
    cx.finalize_when_dead(finalizer);
    give(Pointer::value(cx, element, address, length, finalizer))
}

fn release(scope: &mut Scope<'_>, arguments: Root) -> Result<Root> {
    let finalizer = scope.with(|cx| {
        let arguments = arguments.get(cx).cast().unwrap_or(Values::NONE);
        let [subject] = first(cx, arguments.as_slice());
        let owner = subject.pointer()?.owner;
        match (owner.cast::<Gc<Hold>>(), owner.cast::<Gc<Function>>()) {
            (Some(hold), _) => {
                hold.release();
                Ok(None)
            }
            (_, Some(function)) if function.prototype() == State::existing(cx).finalizer => {
                Ok(Some(cx.root(owner)))
            }
            _ => Err(subject.error("the pointer is neither a closure nor from nfi.gc")),
        }
    })?;
    match finalizer {
        Some(finalizer) => scope.call(|cx| Ok((finalizer.get(cx), Values::NONE))),
        None => Ok(scope.with(|cx| cx.root(Values::NONE))),
    }
}

fn errno<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let ([new], errno) = (first(cx, &arguments), &State::existing(cx).as_ref().host.errno);
    let previous = errno.get();
    if !new.value.is_nil() {
        errno
            .set(new.integer()?.try_into().map_err(|_| new.error("it is out of range for errno"))?);
    }
    give(i64::from(previous))
}
