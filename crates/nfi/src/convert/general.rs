//! The conversions to C that are not staged: unusual values, and those that need storage.

use porcini_heap::{Cx, Gc, OutOfMemory, Str, Symbol, Tag, Value};
use porcini_runtime::{Interop, Outcome, Result, Runtime, Subject, Thrown};

use super::{Role, extend, load, plain_word, write_word};
use crate::host::{Block, Host, Temporary};
use crate::pointer::{self, PointerRef};
use crate::signature::SignatureRef;
use crate::state::State;
use crate::types::{self, Kind, TypeRef};

/// Why a value does not convert.
pub struct Problem(pub String);

impl<T: Into<String>> From<T> for Problem {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

pub type Converted<T> = Result<T, Problem>;

pub fn allocated<T>(allocation: Result<T, OutOfMemory>) -> Converted<T> {
    allocation.map_err(|OutOfMemory| "not enough memory".into())
}

/// Does every conversion to C that [`plain_word`] does not.
pub struct Converter<'gc> {
    cx: Cx<'gc>,
    pub(super) host: &'gc Host,
    role: Role,
}

impl<'gc> Converter<'gc> {
    pub fn new(cx: Cx<'gc>, role: Role) -> Self {
        Self { cx, host: &State::existing(cx).as_ref().host, role }
    }

    pub(super) fn raise(&self, Problem(text): Problem) -> Thrown {
        match self.role {
            Role::Argument(index, _) => {
                self.host.release_temporaries();
                self.cx.blame(Subject::Argument(index), text)
            }
            Role::Reply => self.cx.fault(format!("bad result of a callback ({text})")),
            Role::Stored => self.cx.fault(format!("cannot store the value ({text})")),
        }
    }

    fn mismatch(&self, ty: TypeRef<'gc>, value: Value<'gc>) -> Problem {
        let found = Interop::of(self.cx, value).type_name();
        format!("{} expected, got {}", ty.name, String::from_utf8_lossy(found.bytes())).into()
    }

    /// Hands what has been made for a value to its owner.
    fn give(&self, temporary: Temporary) {
        match self.role {
            Role::Argument(..) => self.host.keep(temporary),
            _ if let Temporary::Memory(block) = temporary => std::mem::forget(block),
            _ => {}
        }
    }

    fn give_memory(&self, block: Block) -> u64 {
        let address = block.address();
        self.give(Temporary::Memory(block));
        address as u64
    }

    pub(super) fn word(&self, ty: TypeRef<'gc>, value: Value<'gc>) -> Converted<u64> {
        if let Some(word) = plain_word(ty, value) {
            return Ok(word);
        }
        let interop = Interop::of(self.cx, value);
        match ty.kind {
            Kind::Signed | Kind::Unsigned | Kind::Bool => self.integer(ty, value),
            Kind::Float | Kind::Double => match (interop.as_float(), interop.as_integer()) {
                (Some(float), _) => self.word(ty, Value::float(float)),
                (_, Some(integer)) => {
                    Err(format!("{integer} has no exact value as {}", ty.name).into())
                }
                _ => Err(self.mismatch(ty, value)),
            },
            Kind::Nullable if interop.is_null() => Ok(0),
            Kind::Object | Kind::Nullable => {
                let handle = self.host.new_handle(self.cx.root(value));
                self.give(Temporary::Handle(handle));
                Ok(handle as u64)
            }
            Kind::Struct => self.copy_of(ty, value).map(|copy| self.give_memory(copy)),
            _ if let Some(address) = self.address(ty, value)? => Ok(address as u64),
            Kind::Pointer => interop
                .as_integer()
                .map(|address| address as u64)
                .ok_or_else(|| self.mismatch(ty, value)),
            Kind::String if let Some(text) = interop.as_string() => self.string(text),
            Kind::List if let Some(element) = ty.element => self.list(ty, element, value),
            _ if let Some(signature) = ty.signature.filter(|_| is_callable(self.cx, value)) => {
                self.closure(signature, value)
            }
            _ => Err(self.mismatch(ty, value)),
        }
    }

    /// As in C, a negative number suits an unsigned type, and the reverse, if it has no more bits.
    fn integer(&self, ty: TypeRef<'gc>, value: Value<'gc>) -> Converted<u64> {
        let interop = Interop::of(self.cx, value);
        let number = match (interop.as_bool(), interop.as_integer(), interop.as_float()) {
            (Some(truth), ..) => i128::from(truth),
            (_, Some(integer), _) => integer.into(),
            (.., Some(float)) if float.trunc() == float => float as i128,
            (.., Some(float)) => {
                return Err(format!(
                    "{} expected, got {float:?}, which is not a whole number",
                    ty.name
                )
                .into());
            }
            _ => return Err(self.mismatch(ty, value)),
        };
        let bits = 8 * ty.size.get();
        let range = if ty.kind == Kind::Bool { 0..2 } else { -1 << (bits - 1)..1 << bits };
        if !range.contains(&number) {
            return Err(format!("{value:?} is out of range for {}", ty.name).into());
        }
        Ok(extend(ty, number as u64) as u64)
    }

    /// The address that a value stands for, if it is a pointer. It must lead to the right type,
    /// where both sides say.
    fn address(&self, ty: TypeRef<'gc>, value: Value<'gc>) -> Converted<Option<usize>> {
        if let (Some(pointer), Some(wanted)) = (value.cast::<PointerRef>(), ty.element) {
            let found = pointer.element;
            let is_vague = [wanted, found].iter().any(|it| it.kind == Kind::Void);
            if !(is_vague || wanted == found || wanted.is_byte() && found.is_byte()) {
                return Err(self.mismatch(ty, value));
            }
        }
        Ok(if Interop::of(self.cx, value).is_null() {
            Some(0)
        } else {
            pointer::address_of(self.cx, value)
        })
    }

    fn string(&self, text: Gc<'gc, Str>) -> Converted<u64> {
        if matches!(self.role, Role::Stored) {
            return Err("memory cannot keep a string; store a buffer from nfi.new".into());
        }
        if let Some(offset) = memchr::memchr(0, text.bytes()) {
            return Err(format!("the string has a NUL at byte {}", offset + 1).into());
        }
        allocated(Block::with_bytes(text.bytes())).map(|copy| self.give_memory(copy))
    }

    fn closure(&self, signature: SignatureRef<'gc>, target: Value<'gc>) -> Converted<u64> {
        if matches!(self.role, Role::Stored) {
            return Err("memory cannot keep a function; store a closure from createClosure".into());
        }
        let address = self.host.new_closure(self.cx, signature, target)?;
        self.give(Temporary::Closure(address));
        Ok(address as u64)
    }

    fn list(&self, ty: TypeRef<'gc>, element: TypeRef<'gc>, value: Value<'gc>) -> Converted<u64> {
        let (copy, length) =
            self.elements(element, value)?.ok_or_else(|| self.mismatch(ty, value))?;
        if value.tag() == Tag::STRING {
            return Ok(self.give_memory(copy));
        }
        let (address, element, array) =
            (copy.address(), self.cx.root(element), self.cx.root(value));
        self.give(Temporary::Array { copy, element, array, length });
        Ok(address as u64)
    }

    /// A copy of the elements of a guest array, or of the bytes of a string, and their number.
    pub fn elements(
        &self,
        element: TypeRef<'gc>,
        value: Value<'gc>,
    ) -> Converted<Option<(Block, usize)>> {
        let interop = Interop::of(self.cx, value);
        if let Some(text) = interop.as_string().filter(|_| element.is_byte()) {
            return Ok(Some((allocated(Block::with_bytes(text.bytes()))?, text.len())));
        }
        let Some(length) = interop.array_length() else { return Ok(None) };
        let copy = allocated(Block::new(length.saturating_mul(element.size.get())))?;
        for index in 0..length {
            let within =
                |Problem(text)| Problem(format!("element {} of {length}: {text}", index + 1));
            let item = match interop.read_element(index) {
                Ok(Some(Outcome::Value(item))) => item,
                Ok(None) => Value::NIL,
                _ => return Err(within("reading it takes guest code".into())),
            };
            // SAFETY: the copy has room for all the elements.
            unsafe { self.fill(element, copy.address() + index * element.size.get(), item) }
                .map_err(within)?;
        }
        Ok(Some((copy, length)))
    }

    pub fn copy_of(&self, ty: TypeRef<'gc>, value: Value<'gc>) -> Converted<Block> {
        let copy = allocated(Block::new(ty.size.get()))?;
        // SAFETY: the copy has room for it.
        unsafe { self.fill(ty, copy.address(), value) }.map(|()| copy)
    }

    /// Writes a value into zeroed memory. Members and elements that it lacks stay zero.
    unsafe fn fill(&self, ty: TypeRef<'gc>, address: usize, value: Value<'gc>) -> Converted<()> {
        // SAFETY: the caller's contract, and the checks here on what is copied from.
        unsafe {
            match (ty.kind, ty.element, value.cast::<PointerRef>()) {
                (Kind::Struct, _, Some(from)) if from.element == ty && from.length > 0 => {
                    pointer::copy(from.address, address, ty.size.get());
                }
                (Kind::Struct, _, None) if value.tag() == Tag::OBJECT => {
                    self.fill_members(ty, address, value)?
                }
                (Kind::Struct, ..) => return Err(self.mismatch(ty, value)),
                (Kind::Array, Some(element), _) => {
                    let (copy, length) =
                        self.elements(element, value)?.ok_or_else(|| self.mismatch(ty, value))?;
                    if length > ty.length {
                        return Err(format!("{length} elements do not fit in {}", ty.name).into());
                    }
                    pointer::copy(copy.address(), address, length * element.size.get());
                }
                _ => write_word(ty.size.get(), address, self.word(ty, value)?),
            }
        }
        Ok(())
    }

    /// Takes members from an object by name, or from an array in order.
    unsafe fn fill_members(
        &self,
        ty: TypeRef<'gc>,
        address: usize,
        value: Value<'gc>,
    ) -> Converted<()> {
        let (interop, mut position) = (Interop::of(self.cx, value), 0);
        while let Some(entry) = interop.iterate(position).map_err(|_| self.mismatch(ty, value))? {
            let name = entry.key.cast::<Gc<Str>>().map(|name| Symbol::new(self.cx, name.bytes()));
            let member = match (name, entry.key.cast::<i64>()) {
                (Some(name), _) => {
                    types::member(ty, name).ok_or_else(|| pointer::no_member(ty, name))?
                }
                (_, index) => {
                    let nth =
                        index.and_then(|index| ty.members.borrow().get(index as usize).copied());
                    nth.ok_or_else(|| {
                        format!("there are more values than {} has members", ty.name)
                    })?
                }
            };
            let within = |Problem(text)| {
                Problem(format!("member '{}': {text}", member.name.bytes().escape_ascii()))
            };
            // SAFETY: the caller's contract.
            unsafe { self.fill(member.ty, address + member.offset, entry.value) }
                .map_err(within)?;
            position = entry.next;
        }
        Ok(())
    }
}

pub fn is_callable<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> bool {
    value.tag() == Tag::FUNCTION || Interop::of(cx, value).call_handler().is_some()
}

/// Gives a guest array the elements of its copy.
pub fn write_back(cx: Cx<'_>, temporary: &Temporary) -> Result<()> {
    let Temporary::Array { copy, element, array, length } = temporary else { return Ok(()) };
    let (element, array) =
        (element.get(cx).cast::<TypeRef>().expect("it is a type"), array.get(cx));
    for index in 0..*length {
        // SAFETY: the copy has that many.
        let item =
            unsafe { load(cx, element, copy.address() + index * element.size.get(), Value::NIL) }?;
        if let Outcome::Call(_) = Interop::of(cx, array).write_element(index, item)? {
            return Err(cx.fault("an array argument cannot be written without guest code"));
        }
    }
    Ok(())
}
