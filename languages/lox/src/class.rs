//! Classes, instances and bound methods, with the lookups that operations cache.
//!
//! A class never changes once it is declared, and each has shapes of its own. So an instance's
//! shape alone tells where its fields are, which it lacks, and what its methods are.

use porcini::{
    Capture, Cx, Field, Function, Gc, HeapType, IntoValue, Map, Object, Shape, Staged, Symbol,
    Trace, Value, boundary, staged,
};

use crate::state::State;

/// The name of the method that sets up a new instance.
pub const INITIALIZER: &str = "init";

pub type Instance<'gc> = Gc<'gc, Object<'gc>>;

/// A function whose first parameter is `this`.
pub type Method<'gc> = Gc<'gc, Function<'gc>>;

/// A method that remembers the instance it was read from.
#[derive(HeapType, Staged, Trace)]
pub struct BoundMethod<'gc> {
    pub method: Method<'gc>,
    pub this: Instance<'gc>,
}

/// What the source says of a class, besides its methods.
#[derive(HeapType, Trace)]
pub struct Declaration {
    #[trace(skip)]
    pub name: Box<str>,
    /// How many different fields its methods assign through `this`.
    pub field_count: usize,
}

#[derive(HeapType, Staged, Trace)]
pub struct Class<'gc> {
    #[trace(skip)]
    pub name: Box<str>,
    pub initializer: Method<'gc>,
    /// Its own methods and the inherited ones, by name.
    methods: Gc<'gc, Map<'gc>>,
    /// The shape of a new instance. It is set last, since it refers back to the class.
    shape: Field<Gc<'gc, Shape<'gc>>>,
}

impl<'gc> Class<'gc> {
    pub fn new(
        cx: Cx<'gc>,
        declaration: &Declaration,
        superclass: Option<Gc<'gc, Self>>,
        own_methods: impl Iterator<Item = Method<'gc>>,
    ) -> Gc<'gc, Self> {
        let methods = Map::new(cx);
        let mut room = declaration.field_count;
        if let Some(superclass) = superclass {
            for (name, method) in (0..).map_while(|index| superclass.methods.entry_at(index)) {
                methods.insert(cx, name, method);
            }
            room += superclass.shape().inline_capacity();
        }
        for method in own_methods {
            let name = Symbol::new(cx, &*method.prototype().signature().name);
            methods.insert(cx, name.into_value(), method.into_value());
        }
        let initializer = methods.get(cx, Symbol::new(cx, INITIALIZER).into_value()).cast();
        let class = Class {
            name: declaration.name.clone(),
            initializer: initializer.unwrap_or(State::of(cx).default_initializer),
            methods,
            shape: Field::new(Shape::empty(cx, room)),
        };
        let class = Gc::owning(cx, class);
        class.set(cx, &class.shape, Shape::of_class(cx, room, class.into_value()));
        class
    }

    /// A value as an instance, with its class.
    pub fn and_instance(value: Value<'gc>) -> Option<(Instance<'gc>, Gc<'gc, Self>)> {
        let instance: Instance = value.cast()?;
        Some((instance, Self::of(instance.shape())?))
    }

    /// The shape of a new instance. It has no fields, and room for those that it is likely to get.
    pub fn shape(&self) -> Gc<'gc, Shape<'gc>> {
        self.shape.get()
    }

    pub fn method(&self, cx: Cx<'gc>, name: Symbol<'gc>) -> Option<Method<'gc>> {
        self.methods.get(cx, name.into_value()).cast()
    }
}

#[staged]
impl<'gc> Class<'gc> {
    /// The class of the objects of a shape, unless they belong to another language.
    pub fn of(shape: Gc<'gc, Shape<'gc>>) -> Option<Gc<'gc, Self>> {
        shape.class().cast()
    }
}

/// An object's shape, if it is an instance. No other may go into a cache.
pub fn own_shape(instance: Instance<'_>) -> Option<Gc<'_, Shape<'_>>> {
    Class::of(instance.shape()).map(|_| instance.shape())
}

#[boundary(fold)]
pub fn method_of_shape<'gc>(
    cx: Cx<'gc>,
    shape: Gc<'gc, Shape<'gc>>,
    name: Symbol<'gc>,
) -> Option<Method<'gc>> {
    Class::of(shape)?.method(cx, name)
}

/// The method that a name means for every instance of a shape. A field would hide it.
pub fn unhidden_method<'gc>(
    cx: Cx<'gc>,
    shape: Gc<'gc, Shape<'gc>>,
    name: Symbol<'gc>,
) -> Option<Method<'gc>> {
    let may_be_field = shape.slot(name).is_some() || shape.has_names_in_map();
    if may_be_field { None } else { method_of_shape(cx, shape, name) }
}

/// Reads a field without a cache.
#[staged]
pub fn field<'gc>(cx: Cx<'gc>, instance: Instance<'gc>, name: Symbol<'gc>) -> Option<Value<'gc>> {
    match instance.shape().slot(name) {
        Some(slot) => Some(instance.load(slot)),
        None if instance.shape().has_names_in_map() => field_in_map(cx, instance, name),
        None => None,
    }
}

#[boundary(pure)]
fn field_in_map<'gc>(
    cx: Cx<'gc>,
    instance: Instance<'gc>,
    name: Symbol<'gc>,
) -> Option<Value<'gc>> {
    Some(instance.map()?.get(cx, name.into_value()).cast::<Gc<Capture>>()?.get(cx))
}

/// Writes a field without a cache.
#[boundary]
pub fn set_field<'gc>(cx: Cx<'gc>, instance: Instance<'gc>, name: Symbol<'gc>, value: Value<'gc>) {
    if !instance.replace_property(cx, name, value) && !instance.add_property(cx, name, value) {
        // The shape is full. A map takes nil to mean "absent", so the value goes in a cell.
        instance.map_insert(cx, name.into_value(), Capture::new(cx, value).into_value());
    }
}
