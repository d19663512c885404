//! Full collections that let the guest run between their steps.

use std::time::Instant;

use fastrand::Rng;
use porcini::Collection::{Full, Until};
use porcini::{Gc, Object, Value};

use crate::support::*;

/// The smallest step there is, as its deadline has passed.
fn step(heap: &mut porcini::Heap) {
    heap.collect(Until(Instant::now()));
}

#[test]
fn references_that_move_between_steps_are_not_lost() {
    const LENGTH: usize = 30_000;
    let (mut heap, mut rng) = (heap(), Rng::with_seed(2));
    let mut model: Vec<i64> = (0..LENGTH as i64).collect();
    let array = heap.enter(|cx| {
        let array = Object::new(cx, 0);
        for (index, &id) in model.iter().enumerate() {
            array.set_element(cx, index, node(cx, 0, leaf(cx, id))).unwrap();
        }
        cx.root(array)
    });
    heap.collect(Full);
    let (collections, mut steps) = (heap.statistics().full_collections, 0);
    while heap.statistics().full_collections < collections + 3 {
        step(&mut heap);
        steps += 1;
        heap.enter(|cx| {
            let array: Gc<Object> = get(cx, &array);
            for _ in 0..3 {
                let (from, to) = (rng.usize(..LENGTH), rng.usize(..LENGTH));
                let [left, right] = [from, to].map(|index| array.elements().at(index));
                model.swap(from, to);
                if rng.bool() {
                    array.set_element(cx, from, right).unwrap();
                    array.set_element(cx, to, left).unwrap();
                } else {
                    let [left, right] = [left, right].map(|it| it.cast::<Gc<Node>>().unwrap());
                    let moved = left.next.get();
                    left.set(cx, &left.next, right.next.get());
                    right.set(cx, &right.next, moved);
                }
            }
        });
    }
    assert!(steps > 20, "{steps} steps");
    heap.enter(|cx| {
        let elements = get::<Gc<Object>>(cx, &array).elements();
        let found = |index| id(elements.at(index).cast::<Gc<Node>>().unwrap().next.get()).unwrap();
        assert!((0..LENGTH).map(found).eq(model));
    });
}

#[test]
fn a_full_collection_frees_what_an_unfinished_one_has_marked() {
    let mut heap = heap();
    let empty = heap.statistics().bytes_in_use;
    let list =
        heap.enter(|cx| cx.root((0..50_000).fold(Value::NIL, |next, id| node(cx, id, next))));
    step(&mut heap);
    step(&mut heap);
    drop(list);
    assert!(heap.enter(|cx| cx.heap().is_collecting()));
    heap.collect(Full);
    assert_eq!(heap.statistics().bytes_in_use, empty);
}
