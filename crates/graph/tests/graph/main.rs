//! Tests of the IR, and of staged functions against their graphs.

extern crate porcini_graph as porcini;

#[macro_use]
mod differential;

mod assembler;
mod calls;
mod control;
mod data;
mod decoding;
mod scalars;
mod text;
mod verifier;
