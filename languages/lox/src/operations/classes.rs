//! Class declarations, `super`, and binding a method to an instance.

use porcini::{Cx, Gc, IntoValue, Result, Runtime, Symbol, Thrown, Value, boundary, operation};

use crate::class::{BoundMethod, Class, Declaration, Instance, Method};
use crate::display::Shown;

/// `class Name < superclass { methods }`. The superclass is nil if there is none.
#[operation]
impl NewClass {
    #[specialization]
    #[boundary]
    fn any<'gc>(
        cx: Cx<'gc>,
        #[constant] declaration: Gc<'gc, Declaration>,
        superclass: Value<'gc>,
        #[variadic] methods: &[Value<'gc>],
    ) -> Gc<'gc, Class<'gc>> {
        let methods = methods.iter().filter_map(|method| method.cast());
        Class::new(cx, &declaration, superclass.cast(), methods)
    }
}

/// The `< superclass` of a declaration.
#[operation]
impl Superclass {
    #[specialization]
    fn class<'gc>(class: Gc<'gc, Class<'gc>>) -> Gc<'gc, Class<'gc>> {
        class
    }

    #[fallback]
    #[boundary(pure, cold)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Thrown {
        cx.fault("Superclass must be a class.")
    }
}

/// The method that `super.name` means.
#[operation]
impl FindSuper {
    /// The superclass is a captured variable that is never assigned, so even the guard folds away.
    #[specialization(guard = superclass == known)]
    fn known<'gc>(
        cx: Cx<'gc>,
        superclass: Gc<'gc, Class<'gc>>,
        #[constant] name: Symbol<'gc>,
        #[cached(superclass)] known: Gc<'gc, Class<'gc>>,
        #[cached(superclass.method(cx, name)?)] method: Method<'gc>,
    ) -> Method<'gc> {
        method
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        superclass: Gc<'gc, Class<'gc>>,
        #[constant] name: Symbol<'gc>,
    ) -> Result<Method<'gc>> {
        find_method(cx, superclass, name)
    }
}

/// A method as a value, which remembers its instance.
#[operation]
impl Bind {
    /// Compiled code allocates in line.
    #[specialization]
    pub fn bind<'gc>(cx: Cx<'gc>, method: Method<'gc>, this: Instance<'gc>) -> Value<'gc> {
        Gc::new(cx, BoundMethod { method, this }).into_value()
    }
}

/// Looks up a method that must exist, without a cache.
#[boundary(pure)]
pub fn find_method<'gc>(
    cx: Cx<'gc>,
    class: Gc<'gc, Class<'gc>>,
    name: Symbol<'gc>,
) -> Result<Method<'gc>> {
    class.method(cx, name).ok_or_else(|| undefined_property(cx, name))
}

#[boundary(pure, cold)]
pub fn undefined_property<'gc>(cx: Cx<'gc>, name: Symbol<'gc>) -> Thrown {
    cx.fault(format!("Undefined property '{}'.", Shown(cx, name.into_value())))
}
