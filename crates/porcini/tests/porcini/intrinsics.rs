//! What becomes of an author's intrinsics and substitutions in compiled code.
#![cfg(all(feature = "jit", target_arch = "x86_64", target_os = "linux"))]

use std::cell::Cell;
use std::fs;

use porcini::{
    Capture, Cx, Expr, Function, Gc, IntoValue, Language, Operation, Options, Result, Runtime,
    Signature, Stress, Tree, Value, Values, boundary, instruction_set, intrinsic, operation,
    staged,
};

#[intrinsic]
fn triangle(side: i64) -> i64 {
    if side < 0 { 0 } else { side * (side + 1) / 2 }
}

#[operation]
impl Triangle {
    #[specialization]
    fn twice(side: i64) -> i64 {
        triangle(side) + triangle(side)
    }
}

/// A built-in without a staged body. It can fail, and it can change what the caller has folded.
#[operation]
impl Assign {
    #[specialization]
    #[boundary]
    fn any<'gc>(cx: Cx<'gc>, cell: Gc<'gc, Capture<'gc>>, value: i64) -> Result<i64> {
        match value {
            ..0 => return Err(cx.fault("negative")),
            0 => {}
            1.. => cell.assign(cx, Value::int(value)),
        }
        Ok(value)
    }
}

#[operation]
impl Read {
    #[specialization]
    fn any<'gc>(cx: Cx<'gc>, cell: Gc<'gc, Capture<'gc>>) -> Value<'gc> {
        cell.get(cx)
    }
}

#[intrinsic]
fn dishonest(counter: &Cell<i64>) -> i64 {
    counter.set(1);
    1
}

#[operation]
impl Dishonest {
    #[specialization]
    fn any(value: i64) -> i64 {
        dishonest(&Cell::new(value))
    }
}

thread_local! {
    static SLOW_CALLS: Cell<u32> = const { Cell::new(0) };
}

#[boundary(pure, substitute = count_few_digits)]
fn count_digits(number: i64) -> i64 {
    SLOW_CALLS.set(SLOW_CALLS.get() + 1);
    number.to_string().len() as i64
}

#[staged]

fn count_few_digits(number: i64) -> i64 {
    if matches!(number, 0..10) { 1 } else { count_digits(number) }
}

#[operation]
impl Digits {
    #[specialization]
    fn any(number: i64) -> i64 {
        count_digits(number)
    }
}

#[operation(predicate)]
impl Truth {
    #[specialization]
    fn any<'gc>(value: Value<'gc>) -> bool {
        !value.is_nil_or_false()
    }
}

instruction_set!(static INSTRUCTIONS = [Triangle, Assign, Read, Dishonest, Digits, Truth]);

static LANGUAGE: Language = Language::new("shapes", &INSTRUCTIONS, Truth::info);

struct Run {
    results: Vec<String>,
    /// The graphs of the first compilation, before and after lowering.
    graphs: [String; 2],
    counters: porcini::Counters,
}

/// Calls a function of one parameter with each argument in turn. It is compiled at the second call.
fn run(
    arguments: &[i64],
    body: impl for<'gc> FnOnce(Cx<'gc>, &mut Tree<'gc>, Expr) -> Expr,
) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let stress = Stress { compile: true, ..Stress::default() };
    let mut context = porcini::context(Options {
        stress,
        dump_graphs: Some(folder.path().into()),
        ..Options::default()
    });
    let results = context.run(|scope| {
        let function = scope.with(|cx| {
            let mut tree = Tree::new(cx, &LANGUAGE, "test");
            tree.begin_function();
            let parameter = tree.variable();
            let argument = tree.at(7).load(parameter);
            let result = body(cx, &mut tree, argument);
            let body = tree.return_values(&[result], None);
            let function = tree.end_function(
                Signature { name: "f".into(), ..Signature::default() },
                &[parameter],
                body,
            );
            cx.root(Function::new(cx, tree.finish(function, &[]).unwrap(), &[]))
        });
        let call = |&argument: &i64| match scope
            .call(|cx| Ok((function.get(cx), Values::one(Value::int(argument)))))
        {
            Ok(result) => scope.with(|cx| format!("{:?}", result.get(cx))),
            Err(thrown) => {
                let error = scope.catch(thrown);
                let failure = scope.failure(&error);
                format!("{} in {}", failure.message, failure.trace.frames[0].function)
            }
        };
        arguments.iter().map(call).collect()
    });
    let read = |phase| {
        fs::read_to_string(folder.path().join(format!("0001-f.{phase}.ir"))).unwrap_or_default()
    };
    Run {
        results,
        graphs: ["2-simplify", "4-lower"].map(read),
        counters: context.counters().clone(),
    }
}

#[test]
fn an_intrinsic_folds_on_constants() {
    let ran = run(&[0, 0], |_, tree, _| {
        let side = tree.constant(100i64);
        tree.operation::<Triangle>(&[side])
    });
    assert_eq!(ran.results, ["10100"; 2]);
    assert!(
        ran.graphs[0].contains(&format!("const {:#x}", 10100))
            && !ran.graphs[0].contains("triangle")
    );
}

#[test]
fn an_intrinsic_is_one_node_until_it_is_lowered_to_its_body() {
    let ran = run(&[3, 4, -1], |_, tree, side| tree.operation::<Triangle>(&[side]));
    assert_eq!(ran.results, ["12", "20", "0"]);
    let counts =
        ran.graphs.map(|graph| (graph.matches("triangle").count(), graph.matches("= mul").count()));
    assert_eq!((counts, ran.counters.deoptimizations.get()), ([(1, 0), (0, 1)], 0));
}

#[test]
fn one_without_a_body_stays_a_call_that_can_deoptimize() {
    let ran = run(&[0, 0, -1, 0, 5], |cx, tree, value| {
        let cell = tree.constant(Capture::new(cx, Value::int(1)).into_value());
        let steps = [tree.operation::<Assign>(&[cell, value]), tree.operation::<Read>(&[cell])];
        tree.block(&steps)
    });
    assert_eq!(ran.results, ["1", "1", "negative in f", "1", "5"]);
    assert!(ran.graphs[1].contains("Assign"), "{}", ran.graphs[1]);
    assert_eq!((ran.counters.compilations.get(), ran.counters.deoptimizations.get()), (1, 2));
}

#[test]
fn an_intrinsic_with_an_effect_is_not_compiled() {
    let ran = run(&[0, 0], |_, tree, value| tree.operation::<Dishonest>(&[value]));
    assert_eq!((ran.results, ran.counters.failed_compilations.get()), (vec!["1".to_owned(); 2], 1));
}

#[test]
fn a_substitute_may_call_the_function_that_it_replaces() {
    let ran = run(&[5, 6, 7, 1234], |_, tree, number| tree.operation::<Digits>(&[number]));
    assert_eq!(ran.results, ["1", "1", "1", "4"]);
    // One call is the interpreter's.
    assert_eq!((SLOW_CALLS.get(), ran.counters.deoptimizations.get()), (2, 0));
}
