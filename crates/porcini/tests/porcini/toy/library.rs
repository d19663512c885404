//! The toy language's named constants and native functions.

use porcini::{
    Arguments, Collection, Control, Coroutine, Cx, Function, Gc, IntoValue, Native, Object,
    Prototype, Result, Root, Scope, Str, Value, Values,
};

use super::TOY_LANGUAGE;
use super::operations::Big;

pub fn find<'gc>(cx: Cx<'gc>, name: &str) -> Value<'gc> {
    let native = |native| Prototype::native(cx, &TOY_LANGUAGE, name, 0, native);
    let control = |control| Prototype::control(cx, &TOY_LANGUAGE, name, control);
    let prototype = match name {
        "nil" => return Value::NIL,
        "show" => native(Native::Leaf(|cx, values| one(Str::new(cx, show(&values))))),
        "object" => native(Native::Leaf(|cx, _| one(Object::new(cx, 2)))),
        "coroutine" => native(Native::Leaf(|cx, values| one(Coroutine::new(cx, values[0])))),
        "watched" => native(Native::Leaf(watched)),
        "listing" => native(Native::Leaf(|cx, values| one(Str::new(cx, listing(values[0]))))),
        "active" => native(Native::Leaf(active)),
        "collect" => {
            native(Native::Scoped(|scope, values| scope.collect(Collection::Full).map(|()| values)))
        }
        "call-from-rust" => native(Native::Scoped(call_from_rust)),
        "buffer" => native(Native::Leaf(crate::allocations::buffer)),
        "grow" => native(Native::Leaf(crate::allocations::grow)),
        "resume" => control(Control::Resume),
        "yield" => control(Control::Yield),
        "close" => control(Control::Close),
        _ => panic!("`{name}` is not defined"),
    };
    Function::new(cx, prototype, &[]).into_value()
}

pub fn show(values: &[Value<'_>]) -> String {
    let text = |value: &Value<'_>| match (value.cast::<Gc<Str>>(), value.cast::<Gc<Big>>()) {
        (Some(text), _) => String::from_utf8_lossy(text.bytes()).into_owned(),
        (_, Some(big)) => big.0.to_string(),
        _ => format!("{value:?}"),
    };
    values.iter().map(text).collect::<Vec<_>>().join(" ")
}

fn one<'gc>(value: impl IntoValue<'gc>) -> Result<Values<'gc>> {
    Ok(Values::one(value.into_value()))
}

fn watched<'gc>(cx: Cx<'gc>, _: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let object = Object::new(cx, 2);
    object.watch(cx);
    one(object)
}

fn listing(function: Value<'_>) -> String {
    function.cast::<Gc<Function>>().unwrap().prototype().bytecode().unwrap().to_string()
}

/// The specializations that a function uses.
fn active<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let listing = listing(arguments[0]);
    one(Str::new(
        cx,
        listing.split_whitespace().filter(|word| word.starts_with('#')).collect::<String>(),
    ))
}

fn call_from_rust(scope: &mut Scope<'_>, arguments: Root) -> Result<Root> {
    scope.call(|cx| {
        let arguments: Values = arguments.get(cx).cast().unwrap();
        Ok((arguments.get(0), Values::one(arguments.get(1))))
    })
}
