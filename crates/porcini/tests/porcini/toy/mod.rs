//! A small language on the public API, and the check that runs its programs in every mode.

mod front_end;
mod library;
mod operations;

use porcini::{
    Context, Counters, Cx, Error, Fault, Frame, IntoValue, Language, Operation, Options, Runtime,
    Str, Stress, Subject, Value, Values,
};

use operations::{OTHER, TOY, Truth};

static TOY_LANGUAGE: Language = Language {
    name: "toy",
    instructions: &TOY,
    truth: Truth::info,
    call_handler: |cx, _| Err(cx.blame(Subject::Operand(0), "not a function")),
    describe_fault,
};

/// A second language, for `other-fn`. Only it has `negate`.
static OTHER_LANGUAGE: Language = Language { name: "other", instructions: &OTHER, ..TOY_LANGUAGE };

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

/// The value of a program's last form, or what it throws.
pub fn run(context: &mut Context, source: &str) -> String {
    context.run(|scope| {
        let outcome = scope.call(|cx| {
            let main = front_end::compile(cx, &TOY_LANGUAGE, &[], &front_end::read(source));
            Ok((main.into_value(), Values::NONE))
        });
        let (prefix, value) = match outcome.map_err(|thrown| scope.catch(thrown)) {
            Ok(results) => ("", results),
            Err(Error::Thrown(error)) => ("error: ", error),
            Err(Error::Aborted(_)) => unreachable!("nothing aborts"),
        };
        scope.with(|cx| format!("{prefix}{}", library::show(&[value.get(cx)])))
    })
}

/// Runs a program in every mode, and gives the counters of the one that compiles everything.
#[track_caller]
pub fn check(source: &str, expected: &str) -> Counters {
    let mut compiling = Counters::default();
    for options in modes() {
        let mut context = porcini::context(options.clone());
        assert_eq!(run(&mut context, source), expected, "with {options:?}");
        let counters = context.counters();
        assert_eq!(counters.graph_evaluations.get() > 0, options.stress.graph);
        assert_eq!(counters.failed_compilations.get(), 0, "with {options:?}");
        if options.stress.compile {
            compiling = counters.clone();
        }
    }
    compiling
}
