//! Shapes, watched objects and assumptions.

use porcini::Collection::Full;
use porcini::{Assumption, Cx, Gc, IntoValue, Object, Shape, SpecialNames, Symbol, Value};

use crate::support::*;

fn object_with<'gc>(cx: Cx<'gc>, names: &[&str]) -> Gc<'gc, Object<'gc>> {
    let object = Object::new(cx, 2);
    for name in names {
        assert!(object.add_property(cx, Symbol::new(cx, name), Value::int(1)));
    }
    object
}

#[test]
fn the_same_names_in_the_same_order_give_one_shape() {
    heap().enter(|cx| {
        let shape = |names| object_with(cx, names).shape();
        assert!(shape(&["a", "b"]) == shape(&["a", "b"]));
        assert!(shape(&["a", "b"]) != shape(&["b", "a"]));
        // These three share a table of names, or a prefix of one.
        let position = |names| shape(names).position(Symbol::new(cx, "b"));
        assert_eq!(
            [&["a"][..], &["a", "c"], &["a", "c", "b"]].map(position),
            [None, None, Some(2)]
        );
        let index = SpecialNames::of(b"__index");
        assert!(shape(&["__index", "a"]).may_have(index) && !shape(&["index"]).may_have(index));
    });
}

#[test]
fn a_shape_has_a_limit() {
    heap().enter(|cx| {
        let object = Object::new(cx, usize::MAX);
        assert_eq!(object.shape().inline_capacity(), Shape::MAX_INLINE);
        let add = |number: &usize| {
            object.add_property(cx, Symbol::new(cx, number.to_string()), Value::NIL)
        };
        assert_eq!((0..1000).take_while(add).count(), Shape::MAX_PROPERTIES);
    });
}

#[test]
fn unused_shapes_are_collected() {
    let mut heap = heap();
    let mut bytes_after = |round: usize| {
        for number in 0..100 {
            heap.enter(|cx| _ = object_with(cx, &[&format!("{round}_{number}"), "b"]));
        }
        heap.collect(Full);
        heap.statistics().bytes_in_use
    };
    assert_eq!(bytes_after(0), bytes_after(1));
}

#[test]
#[should_panic(expected = "the slot belongs to another shape")]
fn a_slot_fits_only_its_shape() {
    heap().enter(|cx| {
        let slot = object_with(cx, &["a", "b", "c"]).shape().slot(Symbol::new(cx, "c")).unwrap();
        object_with(cx, &["a"]).load(slot);
    });
}

#[test]
fn every_change_to_a_watched_object_ends_its_assumption_alone() {
    heap().enter(|cx| {
        let object = object_with(cx, &["a", "b"]);
        let [a, b, added, mapped] = ["a", "b", "added", "mapped"].map(|name| Symbol::new(cx, name));
        assert!(object.constant_property(cx, a).is_none());
        object.watch(cx);
        assert!(object.shape().writable_slot(a).is_none());
        assert!(object.shape().transition(cx, added).is_none());
        let mut assumptions = [a, added, mapped, b]
            .map(|name| object.constant_property(cx, name).unwrap().1)
            .to_vec();
        assumptions.insert(3, object.constant_prototype(cx).unwrap());
        let changes: [&dyn Fn(); 4] = [
            &|| assert!(object.replace_property(cx, a, Value::int(2))),
            &|| assert!(object.add_property(cx, added, Value::int(2))),
            &|| object.map_insert(cx, mapped.into_value(), Value::int(2)),
            &|| object.set_prototype(cx, Some(object)),
        ];
        for (made, change) in changes.iter().enumerate() {
            change();
            assert!(
                assumptions.iter().enumerate().all(|(index, each)| each.holds() == (index > made))
            );
        }
        let is_constant = |name| object.constant_property(cx, name).is_some();
        assert_eq!([a, added, mapped, b].map(is_constant), [false, true, false, true]);
        assert!(object.shape().writable_slot(a).is_some());
    });
}

#[test]
fn assumptions_fall_with_their_premises() {
    let mut heap = heap();
    let chain = heap.enter(|cx| {
        let chain = ["first", "second", "third"].map(|reason| Assumption::new(cx, reason));
        Assumption::new(cx, "collected").depend_on(cx, chain[0]);
        chain.windows(2).for_each(|pair| pair[1].depend_on(cx, pair[0]));
        chain.map(|assumption| cx.root(assumption))
    });
    heap.collect(Full);
    heap.enter(|cx| {
        let [first, _, third] = chain.each_ref().map(|root| get::<Gc<Assumption>>(cx, root));
        assert!(third.holds());
        first.invalidate(cx);
        let late = Assumption::new(cx, "late");
        late.depend_on(cx, third);
        assert_eq!((third.holds(), late.holds(), late.reason()), (false, false, "first"));
    });
}
