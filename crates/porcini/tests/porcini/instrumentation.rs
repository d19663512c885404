//! Tools that are written against the public API alone.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use porcini::{
    Allocation, AllocationListener, Counter, Cx, Event, EventKind, Filter, Gc, LocalKind, Location,
    Options, Probe, Prototype, Result, Runtime, Scope, SourceTag, Stress, Tally, Thread, Tool,
    Unwind, Value,
};

use crate::toy::{HAS_COMPILER, OTHER_LANGUAGE, modes, run, show};

const MARK: SourceTag = SourceTag::Custom("mark");

/// Writes down each event, with what it knew of the location.
#[derive(Default)]
struct Logger {
    locations: RefCell<Vec<String>>,
    log: RefCell<Vec<String>>,
}

impl Tool for Logger {
    fn probe<'gc>(&self, _: Cx<'gc>, location: &Location<'gc>) -> Option<Probe> {
        let variable = location.variable.map(|name| name.bytes().escape_ascii().to_string());
        let name = variable.or(location.operation.map(String::from));
        self.locations.borrow_mut().push(name.unwrap_or_else(|| format!("{:?}", location.tag)));
        Some(Probe::Listen(self.locations.borrow().len()))
    }

    fn event(&self, scope: &mut Scope<'_>, event: &Event) -> Result<()> {
        let values = scope.with(|cx| {
            let scalars = event
                .values(cx)
                .as_slice()
                .iter()
                .copied()
                .filter(|it| !it.tag().is_reference())
                .collect::<Vec<_>>();
            show(&scalars)
        });
        let name =
            self.locations.borrow().get(event.key.wrapping_sub(1)).cloned().unwrap_or_default();
        self.log.borrow_mut().push(format!("{:?} {name}({values})", event.kind));
        Ok(())
    }

    fn source_loaded<'gc>(&self, _: Cx<'gc>, prototype: Gc<'gc, Prototype<'gc>>) {
        self.log.borrow_mut().push(format!("loaded {}", prototype.language().name));
    }
}

/// What a logger hears of a program, which must be the same in every mode.
fn log(filter: &Filter, program: &str) -> Vec<String> {
    let logs = modes().map(|options| {
        let (mut context, logger) = (porcini::context(options), Rc::<Logger>::default());
        context.run(|scope| scope.attach(filter.clone(), logger.clone()));
        run(&mut context, program);
        logger.log.take()
    });
    assert!(logs.iter().all(|log| *log == logs[0]), "{logs:#?}");
    logs[0].clone()
}

#[test]
fn one_instruction_gives_the_events_of_its_syntax() {
    use SourceTag::*;
    let filter =
        Filter::of(&[Function, Call, Expression, ReadVariable, WriteVariable, Branch, MARK]);
    let program = "(let f (fn (a b)
        (mark (set a (+ a b)))
        (if (< a 9) a 0)))
        (for i 5 (f i 7))";
    let heard = log(&Filter { lines: vec![0..=3], ..filter }, program);
    let call = [
        "Enter Function(4 7)",
        "Enter Custom(\"mark\")()",
        "Enter a()",
        "Enter a()",
        "Return a(4)",
        "Enter b()",
        "Return b(7)",
        "Enter Add(4 7)",
        "Return Add(11)",
        "Return a(11)",
        "Return Custom(\"mark\")()",
        "Enter a()",
        "Return a(11)",
        "Enter Less(11 9)",
        "Enter Less(11 9)",
        "Return Less(false)",
        "Return Less(false)",
        "Return Function(0)",
    ];
    assert!(heard.windows(call.len()).any(|events| events == call), "{heard:#?}");
}

#[test]
fn calls_errors_and_coroutines_are_heard_with_their_values() {
    let filter = Filter { errors: true, coroutines: true, ..Filter::of(&[SourceTag::Call]) };
    let program = "(let co (coroutine (fn (a) (throw (yield (+ a 1))))))
        (resume co 1)
        (try (resume co 5) error)";
    let expected = "loaded toy, Enter Call(), Return Call(), Enter Call(1), Resume (1), Enter Call(2), \
        Yield (2), Return Call(2), Enter Call(5), Resume (5), Return Call(5), Error (5), Error (5), Fail Call(5)";
    assert_eq!(log(&filter, program).join(", "), expected);
}

#[test]
fn a_tagged_node_ends_once_however_it_is_left() {
    let heard =
        |program| log(&Filter::of(&[MARK]), program)[1..].join(" ").replace("Custom(\"mark\")", "");
    for (program, expected) in [
        ("(let n 0) (mark (while (< n 3) (set n (+ n 1))))", "Enter () Return ()"),
        ("(while (< 0 1) (mark (do (show) (break))))", "Enter () Return ()"),
        ("(let f (fn () (mark (return 1)))) (f)", "Enter () Return ()"),
        ("(for i 2 (if (mark (< i 1)) (show)))", "Enter () Return () Enter () Return ()"),
        ("(let f (fn () (mark (tail (fn () 1))))) (f)", "Enter () TailCall ()"),
        ("(let f (fn () (mark (tail show)))) (f)", "Enter () Return ()"),
        (
            "(let f (fn () (mark (throw 7)))) (try (mark (f)) error)",
            "Enter () Enter () Fail (7) Fail (7)",
        ),
        ("(mark (try (mark (throw 7)) error))", "Enter () Enter () Fail (7) Return ()"),
        (
            "(try (mark (finally (throw 7) error (mark (show)))) error)",
            "Enter () Enter () Return () Fail (7)",
        ),
    ] {
        assert_eq!(heard(program), expected, "{program}");
    }
}

#[test]
fn a_tool_replaces_the_error_that_it_hears_of() {
    let mut context = porcini::context(Options::default());
    let filter = Filter { events: vec![EventKind::Fail], ..Filter::of(&[MARK]) };
    let tool = acting(|scope, event| {
        scope.with(|cx| Err(cx.throw(event.values(cx).get(0).cast::<i64>().unwrap() + 1)))
    });
    context.run(|scope| scope.attach(filter, tool));
    let program = "(let seen 0) (try (mark (mark (throw 7))) error (set seen error)) seen";
    assert_eq!(run(&mut context, program), "9");
}

#[test]
fn filters_narrow_what_is_offered() {
    let program = "(mark (+ 1 1))
        (call-from-rust (other-fn () (mark (negate 2))) 0)
        (show 1)";
    let count = |filter| log(&filter, program).iter().filter(|it| it.starts_with("Enter")).count();
    let marks = || Filter::of(&[MARK]);
    assert_eq!(count(marks()), 2);
    assert_eq!(count(Filter { lines: vec![2..=9], ..marks() }), 1);
    assert_eq!(count(Filter { languages: vec![&OTHER_LANGUAGE], ..marks() }), 1);
    assert_eq!(count(Filter { sources: vec!["elsewhere".into()], ..marks() }), 0);
    let natives = Filter {
        builtins: true,
        functions: vec!["show".into()],
        ..Filter::of(&[SourceTag::Function])
    };
    assert_eq!(log(&natives, program), ["Enter Function(1)", "Return Function()"]);
}

/// Does something at each event.
struct Acting<F>(F);

impl<F: Fn(&mut Scope<'_>, &Event) -> Result<()>> Tool for Acting<F> {
    fn event(&self, scope: &mut Scope<'_>, event: &Event) -> Result<()> {
        self.0(scope, event)
    }
}

fn acting(action: impl Fn(&mut Scope<'_>, &Event) -> Result<()> + 'static) -> Rc<dyn Tool> {
    Rc::new(Acting(action))
}

#[test]
fn a_tool_restarts_frames_and_forces_returns_in_every_mode() {
    // The mark is reached once from each of two calls, which are inlined in a hot loop.
    let program = "(let inner (fn (n) (if (< 29997 n) (mark (+ 0 0))) 1))
        (let outer (fn (n) (let twice (+ n n)) (+ twice (inner n))))
        (let total 0)
        (for i 30000 (set total (+ total (outer i))))
        total";
    for options in modes() {
        let (mut context, visits) = (porcini::context(options), Cell::new(0));
        let tool = acting(move |scope, _| {
            let action = if visits.replace(1) == 0 {
                scope.with_stack(|_, stack| {
                    let locals = stack.locals(Thread::Running, 1);
                    assert!(
                        matches!(locals[1].kind, LocalKind::Named(name) if name.bytes() == b"twice")
                    );
                    assert_eq!(show(&[locals[0].value, locals[1].value]), "29998 59996");
                    stack.set_local(Thread::Running, 1, &locals[0], Value::int(0));
                });
                Unwind::Restart
            } else {
                Unwind::Return(scope.with(|cx| cx.root(-1i64)))
            };
            Err(scope.unwind(1, action).unwrap())
        });
        let filter = Filter { events: vec![EventKind::Enter], ..Filter::of(&[MARK]) };
        context.run(|scope| scope.attach(filter, tool));
        assert_eq!(run(&mut context, program), (29998 * 29998).to_string());
    }
}

#[test]
fn another_thread_attaches_and_detaches_inside_a_compiled_loop() {
    let stress = Stress { compile: true, ..Stress::default() };
    let mut context = porcini::context(Options { stress, ..Options::default() });
    let interrupter = context.interrupter();
    let other = std::thread::spawn(move || {
        let (answer, answered) = std::sync::mpsc::channel();
        // Each of these takes at least an iteration.
        for _ in 0..5 {
            let answer = answer.clone();
            interrupter.run(move |_| {
                answer.send(()).unwrap();
                Ok(())
            });
            answered.recv().unwrap();
        }
        interrupter.run(|scope| {
            let (binding, heard) = (Rc::new(Cell::new(None)), Cell::new(0));
            let own = binding.clone();
            let tool = acting(move |scope, event| {
                assert_eq!(event.kind, EventKind::Enter);
                if heard.replace(heard.get() + 1) == 99 {
                    scope.detach(own.take().expect("it hears nothing once it is detached"));
                    scope.with_stack(|_, stack| {
                        stack.set_local(
                            Thread::Running,
                            0,
                            &stack.locals(Thread::Running, 0)[0],
                            Value::int(1),
                        );
                    });
                }
                Ok(())
            });
            let filter = Filter { events: vec![EventKind::Enter], ..Filter::of(&[MARK]) };
            binding.set(Some(scope.attach(filter, tool)));
            Ok(())
        });
    });
    let program =
        "(let step 0) (let total 0) (while (< total 500) (mark (set total (+ total step)))) total";
    assert_eq!(run(&mut context, program), "500");
    other.join().unwrap();
    assert!(!HAS_COMPILER || context.counters().invalidations.get() > 0);
}

struct Counting(Counter);

impl Tool for Counting {
    fn probe<'gc>(&self, _: Cx<'gc>, _: &Location<'gc>) -> Option<Probe> {
        Some(Probe::Count(self.0.clone()))
    }
}

struct Deaf;

impl AllocationListener for Deaf {
    fn finish(&self, _: &Allocation<'_, '_>) {}
}

/// The text of a graph, with each address replaced by its number in the order of appearance.
fn without_addresses(graph: &str) -> String {
    let mut addresses = Vec::new();
    let words = graph.split_inclusive(char::is_whitespace).map(|word| {
        let number = word.trim().strip_prefix("0x").and_then(|it| u64::from_str_radix(it, 16).ok());
        let Some(address) = number.filter(|number| (1 << 32..1 << 47).contains(number)) else {
            return word.to_owned();
        };
        if !addresses.contains(&address) {
            addresses.push(address);
        }
        format!("@{:?}\n", addresses.iter().position(|&known| known == address))
    });
    words.collect()
}

/// Runs a program under tools that each stay, or leave after some calls. It gives the graphs of the
/// last compilation, and how often the counter's location has run.
fn last_graphs(has_tools: bool, detaches: bool) -> (Vec<String>, i64) {
    let program = "(let step (fn (n) (if (< n 0) (show)) (mark (+ n 2))))
        (let run (fn (count) (let n 0) (for i count (set n (step n))) n))
        (run 50) (run 50)
        (show)
        (run 4500)";
    let (folder, counter) = (tempfile::tempdir().unwrap(), Counter::default());
    let stress = Stress { compile: true, ..Stress::default() };
    let dump_graphs = Some(folder.path().into());
    let mut context = porcini::context(Options { stress, dump_graphs, ..Options::default() });
    context.run(|scope| {
        let tallies = Rc::new(Measuring { is_tallying: true, ..Measuring::default() });
        let bindings = Cell::new(has_tools.then(|| {
            let counting = scope.attach(Filter::of(&[MARK]), Rc::new(Counting(counter.clone())));
            let tallying =
                scope.attach(Filter::of(&[SourceTag::Function, SourceTag::Branch]), tallies);
            (counting, tallying, scope.listen_to_allocations(&[], Rc::new(Deaf)))
        }));
        let detach = acting(move |scope, _| {
            if let Some((counting, tallying, listening)) = bindings.take().filter(|_| detaches) {
                [counting, tallying].into_iter().for_each(|binding| scope.detach(binding));
                scope.stop_listening(listening);
            }
            // Each context then compiles the functions afresh, from the same profiles.
            let passing = scope.listen_to_allocations(&[], Rc::new(Deaf));
            scope.stop_listening(passing);
            Ok(())
        });
        scope.attach(Filter { lines: vec![4..=4], ..Filter::of(&[SourceTag::Call]) }, detach);
    });
    assert_eq!(run(&mut context, program), "9000");
    assert!(context.counters().deoptimizations.get() < 50);
    let mut files: Vec<_> =
        folder.path().read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    files.sort();
    let compilation = |file: &std::path::PathBuf| file.file_prefix().map(std::ffi::OsStr::to_owned);
    let last = files.iter().filter(|file| compilation(file) == files.last().and_then(compilation));
    let read = |file| without_addresses(&std::fs::read_to_string(file).unwrap());
    (last.map(read).collect(), counter.get())
}

#[test]
fn counting_stays_compiled_and_leaves_no_trace_in_the_graph_once_detached() {
    let [(plain, never), (detached, for_a_while), (attached, always)] =
        [(false, false), (true, true), (true, false)]
            .map(|(has_tools, detaches)| last_graphs(has_tools, detaches));
    assert_eq!([never, for_a_while, always], [0, 100, 4600]);
    assert_eq!(detached, plain);
    if HAS_COMPILER {
        let stores = |graphs: &[String]| graphs.last().unwrap().matches("= store").count();
        assert!(plain.last().unwrap().contains(" loop:") && stores(&attached) > stores(&plain));
    }
}

/// Gives each location a tally, or else a counter.
#[derive(Default)]
struct Measuring {
    is_tallying: bool,
    locations: RefCell<Vec<(Tally, Counter, bool)>>,
}

impl Tool for Measuring {
    fn probe<'gc>(&self, _: Cx<'gc>, location: &Location<'gc>) -> Option<Probe> {
        let new = (Tally::default(), Counter::default(), location.tag == SourceTag::Branch);
        let (tally, counter, _) = self.locations.borrow_mut().push_mut(new).clone();
        Some(match location.tag {
            _ if self.is_tallying => Probe::Tally(tally),
            SourceTag::Branch => Probe::CountOutcome(true, counter),
            _ => Probe::Count(counter),
        })
    }
}

#[test]
fn tallies_equal_counters_through_errors_and_abandoned_coroutines() {
    let program = "(let late (fn (a) (if (< 90 a) (throw a)) (< 50 a)))
        (let work (fn (n) (let m (add-call n (fn (a) (if (< 70 a) (yield 1)) 1)))
            (if (or (< late n) (< 20 n)) (return 1))
            (while (< m 9) (set m (+ m 1)) (if (< 6 m) (break)))
            (tail late m)))
        (for k 100 (let i k)
            (let co (coroutine (fn () (finally (work i) error (late 0)) (late i))))
            (try (do (resume co) (if (< 80 i) (resume co) (if (< 75 i) (close co)))) error (late 1)))";
    for options in modes() {
        let mut context = porcini::context(options);
        let tools = [false, true]
            .map(|is_tallying| Rc::new(Measuring { is_tallying, ..Default::default() }));
        let tags = [SourceTag::Function, SourceTag::Expression, SourceTag::Call, SourceTag::Branch];
        context.run(|scope| {
            tools.each_ref().map(|tool| scope.attach(Filter::of(&tags), tool.clone()))
        });
        assert_eq!(run(&mut context, program), "nil");
        let [counted, tallied] = tools.map(|tool| tool.locations.take());
        let counted: Vec<u64> =
            counted.iter().map(|(_, counter, _)| counter.get() as u64).collect();
        let read = |(tally, _, is_branch): &(Tally, Counter, bool)| {
            if *is_branch { tally.outcomes()[1] } else { tally.entries() }
        };
        assert_eq!(tallied.iter().map(read).collect::<Vec<_>>(), counted);
        assert!(counted.iter().collect::<std::collections::HashSet<_>>().len() > 8);
    }
}
