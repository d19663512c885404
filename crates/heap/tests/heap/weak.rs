//! Weak references, ephemerons and weak objects.

use std::panic::{AssertUnwindSafe, catch_unwind};

use porcini::Collection::{Full, Minor};
use porcini::{
    Cx, Ephemeron, Gc, Heap, IntoValue, Object, SpecialNames, Str, Symbol, Value, Weak, Weakness,
    WeaknessRule,
};

use crate::support::*;

#[test]
fn a_full_collection_clears_weak_references_to_the_dead() {
    let mut heap = heap();
    let (weak, _kept) = heap.enter(|cx| {
        let targets = [leaf(cx, 0), leaf(cx, 1), Str::new(cx, "text").into_value(), Value::int(3)];
        (targets.map(|target| cx.root(Weak::new(cx, target))), cx.root(targets[1]))
    });
    let targets = |heap: &Heap| {
        heap.enter(|cx| {
            format!("{:?}", weak.each_ref().map(|weak| get::<Gc<Weak>>(cx, weak).get()))
        })
    };
    heap.collect(Minor);
    assert_eq!(targets(&heap), r#"[<Node>, <Node>, "text", 3]"#);
    heap.collect(Full);
    assert_eq!(targets(&heap), r#"[nil, <Node>, "text", 3]"#);
}

#[test]
fn a_chain_of_ephemerons_lives_by_its_first_key() {
    const LENGTH: usize = 2000;
    let mut heap = heap();
    let (mut links, first) = heap.enter(|cx| {
        let keys: Vec<_> = (0..=LENGTH).map(|id| leaf(cx, id as i64)).collect();
        let mut order: Vec<usize> = (0..LENGTH).collect();
        fastrand::Rng::with_seed(2).shuffle(&mut order);
        let link =
            |index: usize| (index, cx.root(Ephemeron::new(cx, keys[index], keys[index + 1])));
        (order.into_iter().map(link).collect::<Vec<_>>(), cx.root(keys[0]))
    });
    let mut check = |links: &[(usize, porcini::Root)], living: usize| {
        heap.collect(Full);
        heap.enter(|cx| {
            for (index, link) in links {
                let (key, value) = get::<Gc<Ephemeron>>(cx, link).get();
                let expected = (*index < living).then_some(*index as i64);
                assert_eq!((id(key), id(value)), (expected, expected.map(|id| id + 1)));
            }
        });
    };
    check(&links, LENGTH);
    links.retain(|(index, _)| *index != 500);
    check(&links, 500);
    drop(first);
    check(&links, 0);
}

#[test]
fn resurrection_comes_after_weak_references_and_before_ephemerons() {
    let mut heap = heap();
    let (weak, ephemeron) = heap.enter(|cx| {
        let dying = leaf(cx, 1);
        cx.finalize_when_dead(dying);
        (cx.root(Weak::new(cx, dying)), cx.root(Ephemeron::new(cx, dying, node(cx, 2, dying))))
    });
    let state = |heap: &Heap| {
        heap.enter(|cx| {
            (id(get::<Gc<Weak>>(cx, &weak).get()), id(get::<Gc<Ephemeron>>(cx, &ephemeron).get().1))
        })
    };
    heap.collect(Full);
    assert_eq!(state(&heap), (None, Some(2)));
    assert!(heap.next_to_finalize().is_some());
    heap.collect(Full);
    assert_eq!(state(&heap), (None, None));
}

const KEYS: i64 = 1;
const VALUES: i64 = 2;
const PANICS: i64 = -1;

/// A heap where a prototype's first property, `__weak`, says what is weak.
fn heap_with_rule() -> Heap {
    let heap = heap();
    heap.set_weakness_rule(WeaknessRule {
        names: SpecialNames::of(b"__weak"),
        of_prototype: |prototype| {
            let mode: i64 = prototype.property_at(0).unwrap().1.cast().unwrap();
            assert_ne!(mode, PANICS);
            Weakness { keys: mode & KEYS != 0, values: mode & VALUES != 0 }
        },
    });
    heap
}

fn weak_object(cx: Cx<'_>, mode: i64) -> Gc<'_, Object<'_>> {
    let (object, prototype) = (Object::new(cx, 1), Object::new(cx, 1));
    prototype.add_property(cx, Symbol::new(cx, "__weak"), Value::int(mode));
    object.set_prototype(cx, Some(prototype));
    object
}

#[test]
fn weak_objects_lose_what_their_mode_says() {
    // Two properties, two elements, then the entries: dead key, dead value, value that holds its key.
    for (mode, expected) in [
        (0, [1, 2, 0, 3, 0, 5, 7]),
        (KEYS, [1, 2, 0, 3, -1, 5, -1]),
        (VALUES, [-1, -1, 0, -1, 0, -1, -1]),
        (KEYS | VALUES, [-1, -1, 0, -1, -1, -1, -1]),
    ] {
        let mut heap = heap_with_rule();
        let (object, _kept) = heap.enter(|cx| {
            let (object, kept, key) = (weak_object(cx, mode), leaf(cx, 0), leaf(cx, 6));
            object.add_property(cx, Symbol::new(cx, "in_line"), leaf(cx, 1));
            object.add_property(cx, Symbol::new(cx, "overflowing"), leaf(cx, 2));
            object.set_elements(cx, 0, &[kept, leaf(cx, 3)]).unwrap();
            object.map_insert(cx, leaf(cx, 4), kept);
            object.map_insert(cx, kept, leaf(cx, 5));
            object.map_insert(cx, key, node(cx, 7, key));
            (cx.root(object), cx.root(kept))
        });
        heap.collect(Full);
        heap.collect(Full);
        heap.enter(|cx| {
            let object: Gc<Object> = get(cx, &object);
            let named = (0..2).map(|position| object.property_at(position).unwrap().1);
            let indexed = (0..2).map(|index| object.elements().at(index));
            let keyed = (0..3).map(|position| object.map().unwrap().entry_at(position).unwrap().1);
            let found: Vec<_> =
                named.chain(indexed).chain(keyed).map(|value| id(value).unwrap_or(-1)).collect();
            assert_eq!(found, expected, "in mode {mode}");
            assert_eq!(object.elements().length(), if mode & VALUES == 0 { 2 } else { 1 });
        });
    }
}

#[test]
fn the_map_of_a_weak_object_can_be_an_ephemerons_key() {
    for ephemeron_first in [false, true] {
        let mut heap = heap_with_rule();
        let [first, second] = heap.enter(|cx| {
            let object = weak_object(cx, KEYS);
            object.map_insert(cx, Value::int(1), Value::int(1));
            let ephemeron = Ephemeron::new(cx, object.map().unwrap().into_value(), leaf(cx, 9));
            let mut both = [object.into_value(), ephemeron.into_value()];
            both.rotate_left(ephemeron_first.into());
            both.map(|value| cx.root(value))
        });
        heap.collect(Full);
        heap.enter(|cx| {
            let ephemeron: Gc<Ephemeron> = get(cx, if ephemeron_first { &first } else { &second });
            assert_eq!(id(ephemeron.get().1), Some(9));
        });
    }
}

#[test]
fn a_rule_that_panics_leaves_the_object_strong() {
    let mut heap = heap_with_rule();
    let object = heap.enter(|cx| {
        let object = weak_object(cx, PANICS);
        object.set_element(cx, 0, leaf(cx, 1)).unwrap();
        cx.root(object)
    });
    for _ in 0..2 {
        assert!(catch_unwind(AssertUnwindSafe(|| heap.collect(Full))).is_err());
    }
    heap.enter(|cx| assert_eq!(id(get::<Gc<Object>>(cx, &object).elements().at(0)), Some(1)));
}
