//! `debug.getinfo`.

use porcini::{
    Cx, Entered, Function, Gc, IntoValue, Object, Prototype, Result, Root, Shape, Symbol, Value,
};
use smallvec::SmallVec;

use super::levels::{Inquiry, Level, current_line, inquire, is_stripped};
use super::variables::transfer;
use crate::library::arguments::Invocation;
use crate::library::convert::ToValue;
use crate::origin::Origin;
use crate::{State, table};

pub fn get(call: &mut Invocation) -> Result<Root> {
    inquire(call, |inquiry| {
        let (args, options) = (inquiry.args, inquiry.at(1).bytes_or("flnSrtu")?);
        inquiry.at(1).require(!options.starts_with(b">"), "invalid option '>'")?;
        let (function, level) = match inquiry.at(0).or_nil().cast() {
            Some(function) => (function, None),
            None => match inquiry.level(inquiry.at(0).integer()?) {
                Some(level) => (level.frame.function, Some(level)),
                None => return args.give(Value::NIL),
            },
        };
        let mut asked = 0;
        for option in options {
            let known = OPTIONS.iter().position(|known| known == option);
            asked |= 1 << known.ok_or_else(|| inquiry.at(1).error("invalid option"))?;
        }
        let mut info = Info { cx: args.cx, names: SmallVec::new(), values: SmallVec::new() };
        for (_, &option) in OPTIONS.iter().enumerate().filter(|(bit, _)| asked & 1 << bit != 0) {
            fill(inquiry, &mut info, option, function, level)?;
        }
        args.give(info.into_table(asked))
    })
}

const OPTIONS: &[u8] = b"SlnutrfL";
const MAX_FIELDS: usize = 16;

/// The fields of an answer.
struct Info<'gc> {
    cx: Cx<'gc>,
    names: SmallVec<[&'static str; MAX_FIELDS]>,
    values: SmallVec<[Value<'gc>; MAX_FIELDS]>,
}

impl<'gc> Info<'gc> {
    fn set(&mut self, name: &'static str, value: impl ToValue<'gc>) {
        self.names.push(name);
        self.values.push(value.to_value(self.cx));
    }

    /// The answers to one set of options have one shape, which is kept under its bits.
    fn into_table(self, asked: i64) -> Gc<'gc, Object<'gc>> {
        let (cx, shapes) = (self.cx, State::of(self.cx).info_shapes);
        let shape = shapes.get(cx, Value::int(asked)).cast().unwrap_or_else(|| {
            let add =
                |shape: Gc<'gc, Shape<'gc>>, name| shape.with_property(cx, Symbol::new(cx, name));
            let shape = self.names.iter().try_fold(Shape::empty(cx, self.names.len()), add);
            let shape = shape.expect("the names are few, and differ");
            shapes.insert(cx, Value::int(asked), shape.into_value());
            shape
        });
        Object::with_values(cx, shape, &self.values)
    }
}

fn fill<'gc>(
    inquiry: Inquiry<'_, 'gc>,
    info: &mut Info<'gc>,
    option: u8,
    function: Gc<'gc, Function<'gc>>,
    level: Option<Level<'gc>>,
) -> Result<()> {
    let prototype = function.prototype().as_ref();
    let signature = prototype.signature();
    match option {
        b'S' => describe_source(info, prototype),
        b'l' => info
            .set("currentline", level.and_then(|it| current_line(&it.frame)).map_or(-1, i64::from)),
        b'n' => {
            let name = level.and_then(|level| level.name);
            info.set("name", name.map(|name| name.name.into_value()));
            info.set("namewhat", name.map_or("", |name| name.kind));
        }
        b'u' => {
            info.set("nups", prototype.capture_count());
            info.set("nparams", if signature.builtin { 0 } else { prototype.parameters() });
            info.set("isvararg", signature.variadic || signature.builtin);
        }
        b't' => {
            info.set("istailcall", level.is_some_and(|it| it.frame.entered == Entered::TailCall))
        }
        b'r' => {
            let transfer = level.and_then(|level| transfer(inquiry, level));
            let (first, count) =
                transfer.map_or((0, 0), |(skipped, values)| (skipped + 1, values.len()));
            info.set("ftransfer", first);
            info.set("ntransfer", count);
        }
        b'f' => info.set("func", function),
        _ => info.set("activelines", active_lines(info.cx, prototype)?),
    }
    Ok(())
}

fn describe_source<'gc>(info: &mut Info<'gc>, prototype: &Prototype<'gc>) {
    let signature = prototype.signature();
    let code = prototype.bytecode().filter(|_| !signature.builtin);
    let (what, lines) = match code {
        None => ("C", [-1, -1]),
        Some(_) if signature.line == 0 => ("main", [0, 0]),
        Some(code) => ("Lua", [signature.line, code.last_line()].map(i64::from)),
    };
    let short = crate::errors::short_source(prototype);
    match Origin::of(prototype) {
        Some((origin, _)) => info.set("source", &*origin.name),
        None => info.set("source", [b"=", &*short].concat()),
    }
    info.set("short_src", short);
    info.set("what", what);
    info.set("linedefined", lines[0]);
    info.set("lastlinedefined", lines[1]);
}

fn active_lines<'gc>(cx: Cx<'gc>, prototype: &Prototype<'gc>) -> Result<Value<'gc>> {
    let Some(code) = prototype.bytecode().filter(|_| !prototype.signature().builtin) else {
        return Ok(Value::NIL);
    };
    let lines = Object::new(cx, 0);
    for line in code.lines().filter(|_| !is_stripped(prototype)) {
        table::set_integer(cx, lines, line.into(), Value::bool(true))?;
    }
    Ok(lines.into_value())
}
