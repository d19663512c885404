use porcini::{Trace, Value};

#[derive(Trace)]
struct Holder<'gc>(Value<'gc>);

impl Drop for Holder<'_> {
    fn drop(&mut self) {}
}

#[derive(Trace)]
struct Generic<T>(T);

impl<T> Drop for Generic<T> {
    fn drop(&mut self) {}
}

fn main() {}
