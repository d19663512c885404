//! Tests of the language API, through a small language.

mod allocations;
mod calls;
mod instrumentation;
mod interrupts;
mod intrinsics;
mod operations;
mod toy;
