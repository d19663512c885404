//! A heap type of an author's, and shorthands.

use porcini::{Cx, Field, FromValue, Gc, Heap, IntoValue, Root, Value};
use porcini_macros::{HeapType, Staged, Trace};

#[derive(HeapType, Staged, Trace)]
pub struct Node<'gc> {
    pub id: i64,
    pub next: Field<Value<'gc>>,
}

pub fn node<'gc>(cx: Cx<'gc>, id: i64, next: Value<'gc>) -> Value<'gc> {
    Gc::new(cx, Node { id, next: Field::new(next) }).into_value()
}

pub fn leaf(cx: Cx<'_>, id: i64) -> Value<'_> {
    node(cx, id, Value::NIL)
}

/// The number of a node, or `None` for any other value.
pub fn id(value: Value<'_>) -> Option<i64> {
    value.cast::<Gc<Node>>().map(|node| node.id)
}

pub fn get<'gc, T: FromValue<'gc>>(cx: Cx<'gc>, root: &Root) -> T {
    root.get(cx).cast().unwrap()
}

pub fn heap() -> Heap {
    Heap::new(true)
}
