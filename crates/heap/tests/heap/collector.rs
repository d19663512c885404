//! Promotion, barriers, owned data and finalizers.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use fastrand::Rng;
use porcini::Collection::{Full, Minor};
use porcini::{Gc, Heap, Owned, Root, Str, Symbol, Value, Values};
use porcini_macros::{HeapType, Trace};

use crate::support::*;

#[test]
fn a_changing_graph_matches_its_model() {
    let (mut heap, mut rng) = (heap(), Rng::with_seed(1));
    let mut successors: Vec<Option<usize>> = vec![None; 16];
    let mut roots: Vec<(usize, Root)> =
        heap.enter(|cx| (0..16).map(|id| (id, cx.root(leaf(cx, id as i64)))).collect());
    for _ in 0..3000 {
        heap.enter(|cx| {
            let (from, to) = (rng.usize(..16), rng.usize(..16));
            let (holder, target) = (get::<Gc<Node>>(cx, &roots[from].1), roots[to].1.get(cx));
            // A new node that leads to an old one, kept by a root or only by another node.
            let fresh = node(cx, successors.len() as i64, target);
            successors.push(Some(roots[to].0));
            if rng.bool() {
                holder.set(cx, &holder.next, fresh);
                successors[roots[from].0] = Some(successors.len() - 1);
            } else {
                roots[from] = (successors.len() - 1, cx.root(fresh));
            }
        });
        if rng.u8(..4) == 0 {
            heap.collect(if rng.u8(..4) == 0 { Full } else { Minor });
        }
        heap.enter(|cx| {
            for (first, root) in &roots {
                let found = std::iter::successors(root.get(cx).cast::<Gc<Node>>(), |node| {
                    node.next.get().cast()
                });
                let expected = std::iter::successors(Some(*first), |&id| successors[id]);
                assert!(found.map(|node| node.id as usize).take(20).eq(expected.take(20)));
            }
        });
    }
}

#[test]
fn a_long_list_survives_and_is_then_freed() {
    let mut heap = heap();
    let empty = heap.statistics().bytes_in_use;
    let list =
        heap.enter(|cx| cx.root((0..200_000).fold(Value::NIL, |next, id| node(cx, id, next))));
    assert!(heap.poll().is_armed() && heap.due_collection().is_some());
    heap.collect(Full);
    assert_eq!(heap.statistics().bytes_in_use, empty + 200_000 * (8 + size_of::<Node>()));
    drop(list);
    heap.collect(Full);
    assert_eq!(heap.statistics().bytes_in_use, empty);
}

#[test]
fn objects_of_every_size_keep_their_contents_and_identity() {
    let mut heap = heap();
    let lengths = (0..300).chain([2000, 2100, 32_000, 33_000, 100_000]);
    let strings: Vec<_> = heap.enter(|cx| {
        let make = |length| {
            let text = cx.root(Str::new(cx, vec![length as u8; length]));
            (length, text.get(cx).identity_hash(cx), text)
        };
        lengths.map(make).collect()
    });
    heap.collect(Full);
    heap.enter(|cx| {
        for (length, hash, text) in &strings {
            assert_eq!(get::<Gc<Str>>(cx, text).bytes(), vec![*length as u8; *length]);
            assert_eq!(text.get(cx).identity_hash(cx), *hash);
        }
    });
}

#[test]
fn an_object_that_is_born_old_keeps_its_young_contents() {
    let mut heap = heap();
    let list = heap.enter(|cx| {
        cx.root(Values::from_slice(cx, &(0..5000).map(|id| leaf(cx, id)).collect::<Vec<_>>()))
    });
    heap.collect(Minor);
    heap.enter(|cx| {
        let list: Values = get(cx, &list);
        assert!(list.as_slice().iter().map(|&item| id(item)).eq((0..5000).map(Some)));
    });
}

#[test]
fn symbols_are_unique_until_they_die() {
    let mut heap = heap();
    let kept = heap.enter(|cx| {
        Symbol::new(cx, "dropped");
        cx.root(Symbol::new(cx, "kept"))
    });
    heap.collect(Full);
    heap.enter(|cx| {
        assert!(Str::new(cx, "kept").find_symbol(cx) == Some(get(cx, &kept)));
        assert!(Str::new(cx, "dropped").find_symbol(cx).is_none());
        assert!(Str::new(cx, "k").equals(Symbol::of_byte(cx, b'k').as_str()));
    });
}

#[derive(Trace)]
struct DropCounter {
    drops: Rc<Cell<u32>>,
    panics: bool,
}

impl Drop for DropCounter {
    fn drop(&mut self) {
        self.drops.update(|drops| drops + 1);
        assert!(!self.panics, "a destructor panics");
    }
}

#[derive(HeapType, Trace)]
struct List<'gc> {
    items: Owned<Vec<Value<'gc>>>,
    counter: DropCounter,
}

fn list(heap: &Heap, drops: &Rc<Cell<u32>>, panics: bool) -> Root {
    heap.enter(|cx| {
        let counter = DropCounter { drops: drops.clone(), panics };
        cx.root(Gc::owning(cx, List { items: Owned::new(Vec::with_capacity(1 << 16)), counter }))
    })
}

#[test]
fn owned_data_is_traced_counted_and_dropped_once() {
    const MIB: usize = 1 << 20;
    let (mut heap, drops) = (heap(), Rc::default());
    let [young, old, lasting] = [(); 3].map(|()| list(&heap, &drops, false));
    let state = |heap: &Heap| (drops.get(), heap.statistics().bytes_in_use / MIB);
    assert_eq!(state(&heap), (0, 3));
    drop(young);
    heap.collect(Minor);
    assert_eq!(state(&heap), (1, 2));
    heap.enter(|cx| {
        let list: Gc<List> = get(cx, &lasting);
        list.borrow_mut(cx, &list.items).push(leaf(cx, 7));
    });
    drop(old);
    heap.collect(Full);
    assert_eq!(state(&heap), (2, 1));
    heap.enter(|cx| assert_eq!(id(get::<Gc<List>>(cx, &lasting).items.borrow()[0]), Some(7)));
    drop(heap);
    assert_eq!(drops.get(), 3);
}

#[test]
fn a_panic_in_a_destructor_leaves_the_heap_whole() {
    let (mut heap, drops) = (heap(), Rc::default());
    let (holder, old) = (heap.enter(|cx| cx.root(leaf(cx, 0))), list(&heap, &drops, true));
    heap.collect(Minor);
    drop((old, list(&heap, &drops, true)));
    assert!(catch_unwind(AssertUnwindSafe(|| heap.collect(Full))).is_err());
    heap.enter(|cx| {
        let holder: Gc<Node> = get(cx, &holder);
        holder.set(cx, &holder.next, leaf(cx, 1));
    });
    heap.collect(Full);
    heap.enter(|cx| assert_eq!(id(get::<Gc<Node>>(cx, &holder).next.get()), Some(1)));
    drop(heap);
    assert_eq!(drops.get(), 2);
}

#[test]
fn finalizers_get_the_dead_latest_first_and_once() {
    let mut heap = heap();
    let kept = heap.enter(|cx| {
        let nodes = [0, 1, 2].map(|id| node(cx, id, leaf(cx, id + 10)));
        nodes.iter().chain(&nodes).for_each(|&node| cx.finalize_when_dead(node));
        cx.root(nodes[1])
    });
    let finalized = |heap: &Heap| -> Vec<_> {
        let inner = |root| heap.enter(|cx| id(get::<Gc<Node>>(cx, &root).next.get()).unwrap());
        std::iter::from_fn(|| heap.next_to_finalize()).map(inner).collect()
    };
    heap.collect(Minor);
    assert!(!heap.has_ready_finalizers());
    heap.collect(Full);
    heap.collect(Full);
    assert_eq!(finalized(&heap), [12, 10]);
    heap.collect(Full);
    assert_eq!(finalized(&heap), []);
    heap.finalize_everything();
    assert_eq!(finalized(&heap), [11]);
    drop(kept);
}

#[test]
#[should_panic(expected = "the field belongs to another object")]
fn a_barrier_cannot_be_run_on_the_wrong_object() {
    heap().enter(|cx| {
        let [first, second] = [0, 1].map(|id| leaf(cx, id).cast::<Gc<Node>>().unwrap());
        first.set(cx, &second.next, Value::NIL);
    });
}

#[test]
#[should_panic(expected = "the handle belongs to another heap")]
fn a_root_cannot_be_read_in_another_heap() {
    let root = heap().enter(|cx| cx.root(leaf(cx, 0)));
    heap().enter(|cx| id(root.get(cx)));
}

#[test]
fn a_cast_tells_authors_types_apart() {
    heap().enter(|cx| {
        let value = leaf(cx, 0);
        assert!(value.cast::<Gc<Node>>().is_some());
        assert!(value.cast::<Gc<List>>().is_none() && value.cast::<Gc<Str>>().is_none());
    });
}
