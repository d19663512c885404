//! How `print` shows each kind of value.

use std::fmt;

use porcini::{Cx, Function, Gc, Interop, Value, View};

use crate::class::{BoundMethod, Class};

const SIGNIFICANT_DIGITS: i32 = 6;

/// Displays a value as Lox does.
pub struct Shown<'gc>(pub Cx<'gc>, pub Value<'gc>);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(cx, value) = *self;
        match value.view() {
            View::Nil => f.write_str("nil"),
            View::Bool(truth) => truth.fmt(f),
            View::Float(number) => write_number(f, number),
            View::Int(number) => write_number(f, number as f64),
            View::String(text) => String::from_utf8_lossy(text.bytes()).fmt(f),
            _ if let Some((_, class)) = Class::and_instance(value) => {
                write!(f, "{} instance", class.name)
            }
            _ if let Some(class) = value.cast::<Gc<Class>>() => class.name.fmt(f),
            _ if let Some(bound) = value.cast::<Gc<BoundMethod>>() => {
                write_function(f, &bound.method)
            }
            _ if let Some(function) = value.cast::<Gc<Function>>() => write_function(f, &function),
            _ => {
                let foreign = Interop::of(cx, value);
                let text = foreign.error_message().unwrap_or_else(|| foreign.type_name());
                String::from_utf8_lossy(text.bytes()).fmt(f)
            }
        }
    }
}

fn write_function(f: &mut fmt::Formatter<'_>, function: &Function<'_>) -> fmt::Result {
    match function.prototype().signature() {
        signature if signature.builtin => f.write_str("<native fn>"),
        signature => write!(f, "<fn {}>", signature.name),
    }
}

/// Writes a number as C's `%g` does.
fn write_number(f: &mut fmt::Formatter<'_>, number: f64) -> fmt::Result {
    // Rounding may carry into the exponent, so that is read from the rounded number.
    let scientific = format!("{number:.*e}", SIGNIFICANT_DIGITS as usize - 1);
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return f.write_str(&scientific.to_lowercase()); // `inf`, `-inf` or `nan`
    };
    match exponent.parse().expect("an exponent is an integer") {
        exponent @ -4..SIGNIFICANT_DIGITS => {
            let places = (SIGNIFICANT_DIGITS - 1 - exponent) as usize;
            f.write_str(trim_fraction(&format!("{number:.places$}")))
        }
        exponent => write!(f, "{}e{exponent:+03}", trim_fraction(digits)),
    }
}

fn trim_fraction(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}
