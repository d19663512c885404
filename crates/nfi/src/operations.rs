//! The steps of a call to C, and of a callback.

use porcini_heap::{Cx, Gc, Value, Values};
use porcini_macros::{HeapType, Staged, Trace, instruction_set, operation, staged};
use porcini_runtime::{Outcome, Result, Runtime, Thrown, TypeProfile};

use crate::backend;
use crate::callback::{self, Call};
use crate::convert::{self, Role};
use crate::host::Block;
use crate::pointer::{self, Pointer, PointerRef};
use crate::signature::SignatureRef;
use crate::types::{Kind, TypeRef};

instruction_set!(
    pub static INSTRUCTIONS = [
        IsPresent, NoMore, Pass, Allocate, AddressOf, Invoke, Take, Finish, Receive, Reply, Resume,
    ];
);

/// One of so many parameters.
#[derive(HeapType, Staged, Trace)]
pub struct Parameter<'gc> {
    pub ty: TypeRef<'gc>,
    pub index: usize,
    pub count: usize,
}

#[operation(predicate)]
impl IsPresent {
    #[specialization]
    fn any<'gc>(value: Value<'gc>) -> bool {
        !value.is_nil()
    }
}

/// Refuses arguments beyond those that are expected.
#[operation(effect)]
impl NoMore {
    #[specialization]
    fn any<'gc>(cx: Cx<'gc>, #[constant] expected: i64, rest: Values<'gc>) -> Result<()> {
        if rest.is_empty() { Ok(()) } else { Err(Self::refuse(cx, expected as usize, rest.len())) }
    }

    #[boundary(pure, cold)]
    fn refuse(cx: Cx<'_>, expected: usize, extra: usize) -> Thrown {
        convert::wrong_count(cx, expected, expected + extra)
    }
}

/// The word for an argument.
#[operation]
impl Pass {
    #[specialization]
    fn any<'gc>(
        cx: Cx<'gc>,
        #[constant] parameter: Gc<'gc, Parameter<'gc>>,
        value: Value<'gc>,
        #[profile] seen: &TypeProfile,
    ) -> Result<i64> {
        let role = Role::Argument(parameter.index, parameter.count);
        Ok(convert::to_word(cx, parameter.ty, seen.observe(value), role)? as i64)
    }
}

/// A zeroed struct.
#[operation]
impl Allocate {
    #[specialization]
    #[boundary(pure)]
    pub fn any<'gc>(cx: Cx<'gc>, #[constant] ty: TypeRef<'gc>) -> Result<Value<'gc>> {
        Ok(Pointer::owning(cx, ty, cx.check(Block::new(ty.size.get()))?, 1))
    }
}

#[operation]
impl AddressOf {
    #[specialization]
    fn any<'gc>(pointer: PointerRef<'gc>) -> i64 {
        pointer.address as i64
    }
}

/// Calls an address with words, and gives a word.
#[operation]
impl Invoke {
    #[specialization(guard = signature.host.closure_count.get() == 0)]
    fn without_callbacks<'gc>(
        #[constant] signature: SignatureRef<'gc>,
        address: i64,
        #[variadic] words: &[Value<'gc>],
    ) -> i64 {
        // SAFETY: a guest with native access is trusted to have bound the right signature.
        unsafe { backend::call(signature, address as usize, words) as i64 }
    }

    #[specialization(guard = signature.host.closure_count.get() != 0)]
    fn with_callbacks<'gc>(
        cx: Cx<'gc>,
        #[constant] signature: SignatureRef<'gc>,
        address: i64,
        #[variadic] words: &[Value<'gc>],
    ) -> Result<Outcome<'gc>> {
        // SAFETY: as above.
        unsafe { callback::start(cx, signature, address as usize, words) }
    }
}

/// The value for the word of a result.
#[operation]
impl Take {
    #[specialization]
    fn any<'gc>(cx: Cx<'gc>, #[constant] ty: TypeRef<'gc>, word: i64) -> Result<Value<'gc>> {
        convert::from_word(cx, ty, word as u64)
    }
}

/// As `Take`, and then ends the temporaries of the call, which the result may have pointed into.
#[operation]
impl Finish {
    #[specialization]
    #[boundary]
    fn any<'gc>(
        cx: Cx<'gc>,
        #[constant] signature: SignatureRef<'gc>,
        word: i64,
    ) -> Result<Value<'gc>> {
        let (host, ty) = (signature.host, signature.shape.result);
        let result = if ty.kind == Kind::Struct {
            Ok(Value::NIL)
        } else {
            convert::from_word(cx, ty, word as u64)
        };
        let written = result.and_then(|result| {
            host.temporaries
                .borrow()
                .iter()
                .try_for_each(|it| convert::write_back(cx, it))
                .map(|()| result)
        });
        host.release_temporaries();
        written
    }
}

/// The call whose callback is being served.
#[staged]
#[primitive(|address| address)]
fn call_at(address: i64) -> &'static Call {
    // SAFETY: only `serve` runs a server, and it passes the address of a call that outlasts that.
    unsafe { &*(address as *const Call) }
}

/// Where a callback finds an argument, among the words of its call.
#[derive(HeapType, Staged, Trace)]
pub struct Place<'gc> {
    pub ty: TypeRef<'gc>,
    pub index: usize,
    /// Whether the word is the argument itself, and not a pointer to it.
    pub is_register: bool,
}

/// An argument of the waiting callback.
#[operation]
impl Receive {
    #[specialization]
    fn any<'gc>(
        cx: Cx<'gc>,
        #[constant] place: Gc<'gc, Place<'gc>>,
        call: i64,
    ) -> Result<Value<'gc>> {
        let (ty, word) = (place.ty, call_at(call).arguments.get() + place.index * 8usize);
        // SAFETY: the words are as `Call` describes them.
        unsafe {
            let address = if place.is_register { word } else { *(word as *mut usize) };
            if matches!(ty.kind, Kind::Struct) {
                Self::copy(cx, ty, address)
            } else {
                convert::load(cx, ty, address, Value::NIL)
            }
        }
    }

    #[boundary(pure)]
    unsafe fn copy<'gc>(cx: Cx<'gc>, ty: TypeRef<'gc>, address: usize) -> Result<Value<'gc>> {
        let copy = cx.check(Block::new(ty.size.get()))?;
        // SAFETY: the caller's contract.
        unsafe { pointer::copy(address, copy.address(), ty.size.get()) };
        Ok(Pointer::owning(cx, ty, copy, 1))
    }
}

/// Gives the waiting callback its result.
#[operation(effect)]
impl Reply {
    #[specialization]
    fn any<'gc>(
        cx: Cx<'gc>,
        #[constant] ty: TypeRef<'gc>,
        call: i64,
        value: Value<'gc>,
        #[profile] seen: &TypeProfile,
    ) -> Result<()> {
        let (address, value) = (call_at(call).result.get(), seen.observe(value));
        // SAFETY: there is room for a struct, or else for a whole word.
        unsafe {
            if matches!(ty.kind, Kind::Struct) {
                return convert::store(cx, ty, address, value, Role::Reply);
            }
            *(address as *mut u64) = convert::to_word(cx, ty, value, Role::Reply)?;
        }
        Ok(())
    }
}

/// Lets C go on, and gives the function for its next callback of this signature, or nil.
#[operation]
impl Resume {
    #[specialization]
    fn any<'gc>(
        cx: Cx<'gc>,
        #[constant] signature: SignatureRef<'gc>,
        call: i64,
        served: Value<'gc>,
    ) -> Value<'gc> {
        let call = call_at(call);
        if callback::resume(call) { served } else { callback::target(cx, signature, call) }
    }
}
