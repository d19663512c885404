//! The three parts of an object against plain Rust, with collections between the changes.

use fastrand::Rng;
use porcini::Collection::{Full, Minor};
use porcini::{Cx, Elements, Gc, IntoValue, Object, Str, Symbol, Value, Values};

use crate::support::*;

/// A value outside the heap.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Model {
    Nil,
    Bool(bool),
    Int(i64),
    Float(i64),
    Text(i64),
    Node(i64),
}

impl Model {
    /// Mostly of the favoured kind, so that arrays stay uniform for a while.
    fn draw(rng: &mut Rng, favoured: u8) -> Self {
        let number = rng.i64(0..12);
        match if rng.u8(..12) == 0 { rng.u8(..6) } else { favoured } {
            0 => Model::Nil,
            1 => Model::Bool(number < 6),
            2 => Model::Int(number),
            3 => Model::Float(number),
            4 => Model::Text(number),
            _ => Model::Node(number),
        }
    }

    fn value(self, cx: Cx<'_>) -> Value<'_> {
        match self {
            Model::Nil => Value::NIL,
            Model::Bool(truth) => Value::bool(truth),
            Model::Int(number) => Value::int(number),
            Model::Float(number) => Value::float(number as f64),
            Model::Text(number) => Str::new(cx, number.to_string()).into_value(),
            Model::Node(number) => leaf(cx, number),
        }
    }

    #[track_caller]
    fn check<'gc>(self, cx: Cx<'gc>, found: Value<'gc>) {
        let describe = |value| (format!("{value:?}"), id(value));
        assert_eq!(describe(found), describe(self.value(cx)));
    }
}

/// Changes an object and its model at random, and compares them after each change and collection.
fn exercise<M: Default>(
    change: impl for<'gc> Fn(Cx<'gc>, Gc<'gc, Object<'gc>>, &mut M, &mut Rng, u8),
    compare: impl for<'gc> Fn(Cx<'gc>, Gc<'gc, Object<'gc>>, &M),
) {
    let mut heap = heap();
    for seed in 0..120 {
        let (mut rng, mut model) = (Rng::with_seed(seed), M::default());
        let object = heap.enter(|cx| cx.root(Object::new(cx, rng.usize(..6))));
        for _ in 0..60 {
            heap.enter(|cx| change(cx, get(cx, &object), &mut model, &mut rng, 1 + seed as u8 % 5));
            if rng.bool() {
                heap.collect(if rng.u8(..4) == 0 { Full } else { Minor });
            }
            heap.enter(|cx| compare(cx, get(cx, &object), &model));
        }
    }
}

#[test]
fn elements() {
    exercise::<Vec<Model>>(
        |cx, object, model, rng, favoured| {
            let (elements, kind) = (object.elements(), object.elements().kind());
            let (start, run) = match rng.u8(..20) {
                0 => (model.len() + rng.usize(..4), vec![Model::draw(rng, favoured)]),
                1..4 => (model.len().saturating_sub(1), vec![Model::Nil]),
                4..7 => (
                    rng.usize(..=model.len()),
                    (0..3).map(|_| Model::draw(rng, favoured)).collect(),
                ),
                7..11 => (rng.usize(..=model.len()), vec![Model::draw(rng, favoured)]),
                _ => (model.len(), vec![Model::draw(rng, favoured)]),
            };
            match run.iter().map(|item| item.value(cx)).collect::<Vec<_>>()[..] {
                [value] if rng.bool() && elements.can_append(kind, start, value) => {
                    elements.append(cx, kind, start, value);
                }
                [value] if rng.bool() && elements.can_overwrite(kind, start, value) => {
                    elements.overwrite(cx, kind, start, value);
                }
                [value] => object.set_element(cx, start, value).unwrap(),
                ref values => object.set_elements(cx, start, values).unwrap(),
            }
            model.resize(model.len().max(start + run.len()), Model::Nil);
            model[start..][..run.len()].copy_from_slice(&run);
            while model.pop_if(|last| *last == Model::Nil).is_some() {}
        },
        |cx, object, model| {
            let (elements, at) =
                (object.elements(), |index| *model.get(index).unwrap_or(&Model::Nil));
            (0..model.len() + 5).for_each(|index| at(index).check(cx, elements.at(index)));
            let length = elements.length();
            assert!(at(length) == Model::Nil && (length == 0 || at(length - 1) != Model::Nil));
        },
    );
}

#[test]
fn maps_keep_their_entries_in_order() {
    exercise::<Vec<(Model, Model)>>(
        |cx, object, model, rng, favoured| {
            let kind = rng.u8(1..5);
            let key = Model::draw(rng, kind);
            // A node would be a new key each time.
            if matches!(key, Model::Nil | Model::Node(_)) {
                return;
            }
            let value = if rng.u8(..3) == 0 { Model::Nil } else { Model::draw(rng, favoured) };
            // A key that was cleared keeps its place, unless the map has been compacted since.
            let has_place =
                object.map().is_some_and(|map| map.position(cx, key.value(cx)).is_some());
            model.retain(|&entry| has_place || entry != (key, Model::Nil));
            object.map_insert(cx, key.value(cx), value.value(cx));
            match model.iter_mut().find(|entry| entry.0 == key) {
                Some(entry) => entry.1 = value,
                None => model.push((key, value)),
            }
        },
        |cx, object, model| {
            let present: Vec<_> = model.iter().filter(|entry| entry.1 != Model::Nil).collect();
            let Some(map) = object.map() else { return assert!(present.is_empty()) };
            model.iter().for_each(|(key, value)| value.check(cx, map.get(cx, key.value(cx))));
            let entries = (0..).map_while(|position| map.entry_at(position));
            let entries: Vec<_> = entries.filter(|(_, value)| !value.is_nil()).collect();
            assert_eq!(entries.len(), present.len());
            present.iter().zip(entries).for_each(|(entry, (key, _))| entry.0.check(cx, key));
            let integers = present.iter().filter(|entry| matches!(entry.0, Model::Int(_)));
            assert_eq!(map.integer_keys(), integers.count());
        },
    );
}

#[test]
fn properties() {
    exercise::<Vec<(String, Model)>>(
        |cx, object, model, rng, favoured| {
            if rng.u8(..100) == 0 {
                object.watch(cx);
            }
            let (text, value) = (format!("name{}", rng.u8(..20)), Model::draw(rng, favoured));
            let (name, stored, shape) = (Symbol::new(cx, &text), value.value(cx), object.shape());
            if let Some(entry) = model.iter_mut().find(|entry| entry.0 == text) {
                assert!(!object.add_property(cx, name, stored));
                match shape.writable_slot(name) {
                    Some(slot) => object.store(cx, slot, stored),
                    None => assert!(object.replace_property(cx, name, stored)),
                }
                entry.1 = value;
            } else {
                assert!(!object.replace_property(cx, name, stored));
                match shape.transition(cx, name) {
                    Some(transition) => object.add(cx, transition, stored),
                    None => assert!(object.add_property(cx, name, stored)),
                }
                model.push((text, value));
            }
        },
        |cx, object, model| {
            assert_eq!(object.shape().len(), model.len());
            for (position, (text, value)) in model.iter().enumerate() {
                assert_eq!(object.property_at(position).unwrap().0.bytes(), text.as_bytes());
                value.check(cx, object.property(Symbol::new(cx, text)).unwrap());
            }
        },
    );
}

#[test]
fn objects_as_keys_are_found_after_they_move() {
    let mut heap = heap();
    let (object, mut keys) = (heap.enter(|cx| cx.root(Object::new(cx, 0))), Vec::new());
    for number in 0..100 {
        heap.enter(|cx| {
            let key = keys.push_mut(cx.root(leaf(cx, number))).get(cx);
            get::<Gc<Object>>(cx, &object).map_insert(cx, key, Value::int(number));
        });
        heap.collect(Minor);
    }
    heap.enter(|cx| {
        let map = get::<Gc<Object>>(cx, &object).map().unwrap();
        assert!(keys.iter().map(|key| map.get(cx, key.get(cx)).cast()).eq((0..100i64).map(Some)));
    });
}

#[test]
fn indices_beyond_the_limit_are_refused() {
    heap().enter(|cx| {
        let (object, one) = (Object::new(cx, 0), Value::int(1));
        for index in [Elements::MAX, usize::MAX - 1, usize::MAX] {
            assert!(object.set_element(cx, index, one).is_err());
            assert!(object.set_elements(cx, index, &[one, one]).is_err());
            assert!(object.set_element(cx, index, Value::NIL).is_ok());
        }
        assert_eq!(object.elements().extent(), 0);
    });
}

#[test]
fn an_empty_list_of_values_is_stored_whole() {
    heap().enter(|cx| {
        let (object, none) = (Object::new(cx, 0), Values::NONE.into_value());
        object.set_element(cx, 0, none).unwrap();
        assert!(object.elements().at(0).is(none));
    });
}
