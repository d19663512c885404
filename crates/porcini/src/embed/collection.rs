//! Rust's collections, which cross as copies. They become a language's own tables or, if it has
//! none, objects that answer the interop messages of arrays and maps.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use super::handle::Shared;
use super::{Error, FromGuest, Maker, Raw, Result, ToGuest};
use crate::{
    Cx, Entry, Gc, HeapType, Interop, IntoValue, Map, Outcome, Owned, Runtime, Str, Symbol, Thrown,
    Trace, Value, export,
};

pub(super) fn set_up(cx: Cx<'_>) {
    TableInterop::register(cx);
}

/// An empty collection.
pub(super) fn new(cx: Cx<'_>) -> Value<'_> {
    match Shared::of(cx).language.new_table {
        Some(new_table) => new_table(cx),
        None => {
            Gc::owning(cx, Table { elements: Owned::default(), entries: Map::new(cx) }).into_value()
        }
    }
}

impl<'gc> Raw<'gc> {
    pub(super) fn length(self) -> Result<usize> {
        self.interop().array_length().ok_or_else(|| self.mismatch("array"))
    }

    /// A conversion runs no guest code, so it takes an element that only a metamethod has for nil.
    pub(super) fn element(self, index: usize) -> Result<Self> {
        let value = match self.interop().read_element(index).map_err(|it| self.refusal(it))? {
            Some(Outcome::Value(value)) => value,
            Some(Outcome::Bool(truth)) => truth.into_value(),
            _ => Value::NIL,
        };
        Ok(Self { value, ..self })
    }

    /// Its members or entries, as keys and values.
    pub(super) fn entries(self) -> impl Iterator<Item = Result<(Self, Self)>> {
        let mut position = Some(0);
        std::iter::from_fn(move || {
            let step = self.interop().iterate_entries(position.take()?).transpose()?;
            Some(step.map_err(|thrown| self.refusal(thrown)).map(|Entry { key, value, next }| {
                position = Some(next);
                (Self { value: key, ..self }, Self { value, ..self })
            }))
        })
    }

    /// Adds an element to a new collection.
    pub(super) fn put_element(self, index: usize, element: Self) -> Result<()> {
        self.interop().write_element(index, element.value).map(drop).map_err(|it| self.refusal(it))
    }

    /// Adds an entry to a new collection.
    pub(super) fn put_entry(self, key: Self, value: Self) -> Result<()> {
        self.interop().write_entry(key.value, value.value).map(drop).map_err(|it| self.refusal(it))
    }

    #[cold]
    fn refusal(self, thrown: Thrown) -> Error {
        let failure = self.cx.take_failure(thrown);
        match failure.kind {
            crate::FailureKind::Runtime => Error::conversion(failure),
            _ => failure.into(),
        }
    }
}

fn list<'gc>(maker: Maker<'gc>, items: impl IntoIterator<Item: ToGuest>) -> Result<Raw<'gc>> {
    let list = maker.raw(new(maker.0));
    for (index, item) in items.into_iter().enumerate() {
        list.put_element(index, item.to_guest(maker)?)?;
    }
    Ok(list)
}

impl<T: ToGuest> ToGuest for Vec<T> {
    fn to_guest(self, maker: Maker<'_>) -> Result<Raw<'_>> {
        list(maker, self)
    }
}

impl<T: ToGuest, const N: usize> ToGuest for [T; N] {
    fn to_guest(self, maker: Maker<'_>) -> Result<Raw<'_>> {
        list(maker, self)
    }
}

impl<T: ToGuest + Clone> ToGuest for &[T] {
    fn to_guest(self, maker: Maker<'_>) -> Result<Raw<'_>> {
        list(maker, self.iter().cloned())
    }
}

impl<T: FromGuest> FromGuest for Vec<T> {
    fn from_guest(raw: Raw<'_>) -> Result<Self> {
        let convert = |index| {
            let element = T::from_guest(raw.element(index)?);
            element.map_err(|error| error.within(format_args!("element {index}")))
        };
        (0..raw.length()?).map(convert).collect()
    }
}

macro_rules! maps {
    ($($type:ty: [$($generics:tt)*], [$($key:tt)*];)*) => {$(
        impl<K: ToGuest, V: ToGuest, $($generics)*> ToGuest for $type {
            fn to_guest(self, maker: Maker<'_>) -> Result<Raw<'_>> {
                let map = maker.raw(new(maker.0));
                for (key, value) in self {
                    map.put_entry(key.to_guest(maker)?, value.to_guest(maker)?)?;
                }
                Ok(map)
            }
        }

        impl<K: FromGuest + $($key)*, V: FromGuest, $($generics)*> FromGuest for $type {
            fn from_guest(raw: Raw<'_>) -> Result<Self> {
                let convert = |(key, value): (Raw, Raw)| {
                    let entry = K::from_guest(key).and_then(|key| Ok((key, V::from_guest(value)?)));
                    entry.map_err(|error| error.within(format_args!("entry {:?}", key.value)))
                };
                raw.entries().map(|entry| convert(entry?)).collect()
            }
        }
    )*};
}

maps! {
    HashMap<K, V, S>: [S: BuildHasher + Default], [Eq + Hash];
    BTreeMap<K, V>: [], [Ord];
}

/// The collection of a language that has none.
#[derive(HeapType, Trace)]
struct Table<'gc> {
    elements: Owned<Vec<Value<'gc>>>,
    entries: Gc<'gc, Map<'gc>>,
}

type Answer<'gc> = crate::Result<Option<Outcome<'gc>>>;

#[export(Interop)]
impl TableInterop {
    #[boundary(pure)]
    fn type_name<'gc>(cx: Cx<'gc>, this: Gc<'gc, Table<'gc>>) -> Gc<'gc, Str> {
        Str::new(cx, "table")
    }

    #[boundary(pure)]
    fn array_length<'gc>(this: Gc<'gc, Table<'gc>>) -> Option<usize> {
        Some(this.elements.borrow().len())
    }

    #[boundary(pure)]
    fn read_element<'gc>(this: Gc<'gc, Table<'gc>>, index: usize) -> Answer<'gc> {
        Ok(this.elements.borrow().get(index).copied().map(Outcome::Value))
    }

    #[boundary]
    fn write_element<'gc>(
        cx: Cx<'gc>,
        this: Gc<'gc, Table<'gc>>,
        index: usize,
        value: Value<'gc>,
    ) -> crate::Result<Outcome<'gc>> {
        let mut elements = this.borrow_mut(cx, &this.elements);
        if index == elements.len() {
            cx.charge(size_of::<Value>());
            elements.push(value);
        }
        *elements.get_mut(index).ok_or_else(|| cx.fault("the index is past the end"))? = value;
        Ok(Outcome::Value(value))
    }

    fn is_map<'gc>(this: Gc<'gc, Table<'gc>>) -> bool {
        true
    }

    #[boundary(pure)]
    fn read_entry<'gc>(cx: Cx<'gc>, this: Gc<'gc, Table<'gc>>, key: Value<'gc>) -> Answer<'gc> {
        Ok(Some(this.entries.get(cx, key)).filter(|value| !value.is_nil()).map(Outcome::Value))
    }

    #[boundary]
    fn write_entry<'gc>(
        cx: Cx<'gc>,
        this: Gc<'gc, Table<'gc>>,
        key: Value<'gc>,
        value: Value<'gc>,
    ) -> crate::Result<Outcome<'gc>> {
        this.entries.insert(cx, key, value);
        Ok(Outcome::Value(value))
    }

    fn read_member<'gc>(cx: Cx<'gc>, this: Gc<'gc, Table<'gc>>, name: Symbol<'gc>) -> Answer<'gc> {
        Self::read_entry(cx, this, name.into_value())
    }

    fn write_member<'gc>(
        cx: Cx<'gc>,
        this: Gc<'gc, Table<'gc>>,
        name: Symbol<'gc>,
        value: Value<'gc>,
    ) -> crate::Result<Outcome<'gc>> {
        Self::write_entry(cx, this, name.into_value(), value)
    }

    #[boundary(pure)]
    fn iterate<'gc>(this: Gc<'gc, Table<'gc>>, position: i64) -> crate::Result<Option<Entry<'gc>>> {
        let elements = this.elements.borrow();
        let at = |index: usize| match elements.get(index) {
            Some(&element) => Some((Value::int(index as i64), element)),
            None => this.entries.entry_at(index - elements.len()),
        };
        let steps = (position..).map_while(|index| Some((at(index as usize)?, index + 1)));
        let mut entries = steps.map(|((key, value), next)| Entry { key, value, next });
        Ok(entries.find(|entry| !entry.value.is_nil()))
    }
}
