//! `collectgarbage`. The collector has one mode and tunes itself, so settings are only remembered.

use porcini::{Collection, Result, Root, Value, Values};

use super::arguments::{Args, Invocation};
use super::convert::ToValue;
use super::define::Module;
use crate::State;

/// How much of the heap a step pays for collecting, and how much more for each unit of its size.
const STEP_BYTES: i64 = 2 << 20;
const STEP_UNIT_BYTES: i64 = 100 << 10;

/// A finalizer cannot control the collector.
pub fn control(call: &mut Invocation) -> Result<Root> {
    if call.with(|args| State::of(args.cx).is_finalizing.get()) {
        return call.finish(|args| args.give(Value::NIL));
    }
    let collects = call.with(|args| match args.at(0).bytes_or("collect")? {
        b"collect" => Ok(true),
        b"step" => pay_for_step(args),
        _ => Ok(false),
    })?;
    if collects {
        call.scope.collect(Collection::Full)?;
    }
    call.finish(|args| answer(args, collects))
}

/// Whether the steps so far add up to a whole collection. Programs take a step in every turn of a
/// loop, however large their heap is.
fn pay_for_step(args: Args<'_, '_>) -> Result<bool> {
    let registry = Module::registry(args.cx);
    let size = args.at(1).integer_or(0)?.clamp(0, i32::MAX.into());
    let paid = registry.get("steps").cast().unwrap_or(0i64) + STEP_BYTES + size * STEP_UNIT_BYTES;
    let is_enough = paid >= args.cx.heap().statistics().bytes_in_use as i64;
    registry.set("steps", if is_enough { 0 } else { paid });
    Ok(is_enough)
}

fn answer<'gc>(args: Args<'_, 'gc>, has_collected: bool) -> Result<Values<'gc>> {
    let (heap, settings) = (args.cx.heap(), Module::registry(args.cx));
    let replace = |setting, value, default| {
        let previous = settings.get(setting);
        settings.set(setting, value);
        args.give(if previous.is_nil() { default } else { previous })
    };
    let number = |index| args.at(index).integer_or(0).map(Value::int);
    match args.at(0).bytes_or("collect")? {
        b"collect" => args.give(0i64),
        b"step" => args.give(has_collected),
        b"count" => args.give(heap.statistics().bytes_in_use as f64 / 1024.0),
        b"isrunning" => args.give(heap.is_automatic()),
        option @ (b"stop" | b"restart") => {
            heap.set_automatic(option == b"restart");
            args.give(0i64)
        }
        mode @ (b"incremental" | b"generational") => {
            for (setting, value) in [("pause", number(1)?), ("stepmul", number(2)?)] {
                if mode == b"incremental" && !value.is(Value::int(0)) {
                    settings.set(setting, value);
                }
            }
            replace("mode", args.at(0).or_nil(), "generational".to_value(args.cx))
        }
        b"setpause" => replace("pause", number(1)?, Value::int(200)),
        b"setstepmul" => replace("stepmul", number(1)?, Value::int(100)),
        option => Err(args.at(0).invalid_option(option)),
    }
}
