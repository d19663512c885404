//! A small language on the public API, and the check that runs its programs in every mode.

mod front_end;
mod library;
mod operations;

use std::cell::Cell;

use porcini::{
    Context, Counters, Cx, Error, Fault, Frame, IntoValue, Language, Operation, Options, Root, Str,
    Stress, Subject, Value, Values,
};

pub use library::show;
use operations::{OTHER, TOY, Truth};

pub const HAS_COMPILER: bool =
    cfg!(all(feature = "jit", target_arch = "x86_64", target_os = "linux"));

pub static TOY_LANGUAGE: Language =
    Language { describe_fault, ..Language::new("toy", &TOY, Truth::info) };

/// A second language, for `other-fn`. Only it has `negate`.
pub static OTHER_LANGUAGE: Language =
    Language { name: "other", instructions: &OTHER, ..TOY_LANGUAGE };

fn describe_fault<'gc>(cx: Cx<'gc>, fault: &Fault, frames: &[Frame<'gc>]) -> Value<'gc> {
    let mut text = fault.message.clone();
    if let Subject::Operand(position) = fault.subject
        && let Some(blamed) = frames[0].operand_name(position)
    {
        let (name, line) = (blamed.name.bytes().escape_ascii(), frames[0].line().unwrap());
        text.extend(format!(" ({} {name}, line {line})", blamed.kind).bytes());
    }
    Str::new(cx, text).into_value()
}

/// The default, no compiler, and each kind of stress.
pub fn modes() -> [Options; 6] {
    let (usual, calm) = (Options::default, Stress::default());
    [
        usual(),
        Options { jit: false, ..usual() },
        Options { stress: Stress { compile: true, ..calm }, ..usual() },
        Options { stress: Stress { deopt: true, ..calm }, ..usual() },
        Options { stress: Stress { gc: true, ..calm }, ..usual() },
        Options { stress: Stress { graph: true, ..calm }, ..usual() },
    ]
}

/// The value of a program's last form, or what ends it.
pub fn try_run(context: &mut Context, source: &str) -> Result<Root, Error> {
    context.run(|scope| {
        let outcome = scope.call(|cx| {
            let main = front_end::compile(cx, &TOY_LANGUAGE, &[], &front_end::read(source));
            Ok((main.into_value(), Values::NONE))
        });
        outcome.map_err(|thrown| scope.catch(thrown))
    })
}

/// The text of that value, or of what it throws.
pub fn run(context: &mut Context, source: &str) -> String {
    let (prefix, value) = match try_run(context, source) {
        Ok(results) => ("", results),
        Err(Error::Thrown(error)) => ("error: ", error),
        Err(Error::Aborted(_)) => unreachable!("nothing aborts"),
    };
    context.heap().enter(|cx| format!("{prefix}{}", library::show(&[value.get(cx)])))
}

/// Runs a program in every mode, and checks that each mode had its effect. Gives the counters of
/// the one that compiles everything, if this build has a compiler.
#[track_caller]
pub fn check(source: &str, expected: &str) -> Option<Counters> {
    let mut compiling = None;
    for options in modes() {
        let mut context = porcini::context(options.clone());
        assert_eq!(run(&mut context, source), expected, "with {options:?}");
        let (counters, stress) = (context.counters(), options.stress);
        let expect = |holds: bool| assert!(holds, "{counters:?}\nwith {options:?}");
        expect((counters.graph_evaluations.get() > 0) == stress.graph);
        expect(!stress.gc || context.heap().statistics().minor_collections > 0);
        expect(counters.failed_compilations.get() == 0);
        if !HAS_COMPILER || !options.jit {
            expect(counters.compilations.get() == 0);
        } else if stress.compile {
            expect(counters.compilations.get() > 0 && counters.hot_calls_interpreted.get() == 0);
            compiling = Some(counters.clone());
        } else if stress.deopt {
            expect(counters.deoptimizations.get() > 0);
        }
    }
    compiling
}

/// Checks a program twice, with something usual and then something new in the place of its `?`.
/// Each comes with the result that it leads to. The new one must raise a counter.
#[track_caller]
pub fn check_surprise(
    source: &str,
    cases: [(&str, &str); 2],
    counter: fn(&Counters) -> &Cell<u64>,
) {
    let counters = cases.map(|(text, expected)| check(&source.replace('?', text), expected));
    if let [Some(usual), Some(new)] = &counters {
        assert!(counter(new).get() > counter(usual).get(), "{usual:?}\n{new:?}");
    }
}
