use std::cell::Cell;

use porcini::{Trace, Value};

#[derive(Trace)]
struct Skipped<'gc>(#[trace(skip)] Value<'gc>);

#[derive(Trace)]
struct WithoutBarrier<'gc>(Cell<Value<'gc>>);

fn main() {}
