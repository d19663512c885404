//! What Lox means. This is the only definition: the interpreter runs it, and the compiler
//! specializes it.
//!
//! An operation is a ladder of specializations, the fastest first. Each use of it in a program, a
//! *site*, turns on only the rungs that it needs, and compiled code holds only those. When none of
//! them fits, the interpreter takes over and turns on another, or runs the `#[fallback]`.
//!
//! The compiler sees through a body, and through the `#[staged]` functions that it calls. A
//! `#[boundary]` is where it stops looking and emits a call, so any Rust may go there.

mod calls;
mod classes;
mod globals;
mod operators;
mod properties;

pub use calls::*;
pub use classes::*;
pub use globals::*;
pub use operators::*;
pub use properties::*;

porcini::instruction_set!(
    pub static INSTRUCTIONS = [
        Add, Subtract, Multiply, Divide, Negate, Less, Greater, Equal, IsTruthy, Display, Print,
        DefineGlobal, GetGlobal, SetGlobal,
        GetProperty, SetProperty, Assigned, FindMethod, IsFunction, Target, Receiver,
        NewClass, Superclass, FindSuper, Bind,
    ];
);
