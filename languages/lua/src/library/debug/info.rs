//! `debug.getinfo`.

use porcini::{Cx, Entered, Function, Gc, IntoValue, Object, Prototype, Result, Root, Value};

use super::levels::{Inquiry, Level, current_line, inquire, is_stripped};
use super::variables::transfer;
use crate::library::arguments::Invocation;
use crate::library::define::Module;
use crate::origin::Origin;
use crate::table;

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
        let info = Module::new(args.cx);
        options.iter().try_for_each(|&option| fill(inquiry, info, option, function, level))?;
        args.give(info.table)
    })
}

fn fill<'gc>(
    inquiry: Inquiry<'_, 'gc>,
    info: Module<'gc>,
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
        b'L' => info.set("activelines", active_lines(info.cx, prototype)?),
        _ => return Err(inquiry.at(1).error("invalid option")),
    }
    Ok(())
}

fn describe_source<'gc>(info: Module<'gc>, prototype: &Prototype<'gc>) {
    let signature = prototype.signature();
    let code = prototype.bytecode().filter(|_| !signature.builtin);
    let (what, lines) = match code {
        None => ("C", [-1, -1]),
        Some(_) if signature.line == 0 => ("main", [0, 0]),
        Some(code) => ("Lua", [signature.line, code.last_line()].map(i64::from)),
    };
    let short = crate::errors::short_source(prototype);
    let foreign = || [b"=", &*short].concat();
    info.set("source", Origin::of(prototype).map_or_else(foreign, |(it, _)| it.name.to_vec()));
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
