//! The native function interface: calls to C and back, and access to native memory, from any
//! language. `docs/nfi.md` is its manual.
//!
//! It is a small language of its own. Each signature becomes a bytecode function that converts its
//! arguments and makes the call, so the compiler inlines it like any other. Guests reach the rest
//! through interop.

// The macros look for the runtime's internals under this name.
extern crate porcini_runtime as porcini;

mod backend;
mod callback;
mod closure;
mod convert;
mod entry;
mod env;
mod functions;
mod host;
mod language;
mod library;
mod operations;
mod parser;
mod pointer;
mod signature;
mod state;
mod types;

use porcini_heap::{Cx, IntoValue, Value};
use porcini_runtime::{Result, Runtime};

use parser::Parser;
use pointer::Pointer;
use state::State;

/// The text of `porcini_nfi.h`, for C code that takes an `ENV`.
pub const HEADER: &str = include_str!("../include/porcini_nfi.h");

/// The value whose members are the interface's functions, for a language to give its programs.
/// Like all here, it raises a fault unless the context has the permission
/// [`NativeCode`](porcini::Permission::NativeCode).
pub fn module(cx: Cx<'_>) -> Result<Value<'_>> {
    Ok(State::of(cx)?.module.into_value())
}

/// Evaluates text in the signature language, to a library or a signature. Text that only declares
/// structs gives nil.
pub fn eval<'gc>(cx: Cx<'gc>, text: impl AsRef<[u8]>) -> Result<Value<'gc>> {
    Parser::new(cx, State::of(cx)?, text.as_ref()).source().map_err(|message| cx.fault(message))
}

/// A guest function that calls the C function at an address.
///
/// # Safety
/// The function must have this signature, and last as long as the context.
pub unsafe fn bind<'gc>(cx: Cx<'gc>, signature: &str, address: *const ()) -> Result<Value<'gc>> {
    let found = eval(cx, signature)?.cast().ok_or_else(|| cx.fault("a signature is expected"))?;
    Ok(signature::bind(cx, found, address as usize, Value::NIL, Value::NIL).into_value())
}

/// A guest pointer to this many values of a type, or nil for a null address.
///
/// # Safety
/// They must stay valid, and unused by Rust, whenever the guest uses them.
pub unsafe fn pointer<'gc>(
    cx: Cx<'gc>,
    ty: &str,
    address: *mut (),
    count: usize,
) -> Result<Value<'gc>> {
    let element = State::of(cx)?.element_type(cx, porcini_heap::Str::new(cx, ty));
    let element = element.map_err(|message| cx.fault(message))?;
    Ok(Pointer::or_nil(cx, element, address as usize, count, Value::NIL))
}
