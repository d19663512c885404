//! The allocation reporter, between a language that reports and a listener that records.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use porcini::{
    Allocation, AllocationListener, AllocationReporter, Arguments, Capture, Context, Cx, Gc,
    IntoValue, Language, Result, Runtime, Size, Str, Value, Values,
};

use crate::toy::{OTHER_LANGUAGE, TOY_LANGUAGE, modes, run, show};

fn size(value: Value<'_>) -> Size {
    NonZeroUsize::new(value.cast::<i64>()? as usize)
}

/// `(buffer estimate size result)`. A result of `'nested`, `'fails`, `'cell` or `'list` does that.
pub fn buffer<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let reporter = AllocationReporter::new(cx, &TOY_LANGUAGE);
    let value = reporter.allocate("buffer", size(arguments[0]), || {
        let value = match arguments[2].cast::<Gc<Str>>().map(Gc::bytes) {
            Some(b"nested") => {
                reporter.allocate("part", None, || Ok((Value::int(1), NonZeroUsize::new(4))))?
            }
            Some(b"fails") => return Err(cx.fault("no room")),
            Some(b"cell") => Capture::new(cx, Value::NIL).into_value(),
            Some(b"list") => Values::NONE.into_value(),
            _ => arguments[2],
        };
        Ok((value, size(arguments[1])))
    });
    value.map(Values::one)
}

/// `(grow value old estimate size)`
pub fn grow<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let (reporter, old) =
        (AllocationReporter::new(cx, &TOY_LANGUAGE), (arguments[0], size(arguments[1])));
    reporter.reallocate("buffer", old, size(arguments[2]), || Ok(size(arguments[3])))?;
    Ok(Values::NONE)
}

#[derive(Default)]
struct Recorder(RefCell<Vec<String>>);

impl Recorder {
    fn record(&self, event: &str, allocation: &Allocation<'_, '_>) {
        let bytes = |size: Size| size.map_or("?".into(), |bytes| bytes.to_string());
        let old = allocation.old_size.map(|old| format!("{}->", bytes(old))).unwrap_or_default();
        let (kind, value) = (allocation.kind, show(allocation.value.as_slice()));
        let line = allocation.site.map_or(0, |site| site.line);
        let text = format!("{line}: {event} {kind} {old}{} {value}", bytes(allocation.size));
        self.0.borrow_mut().push(text.trim_end().into());
    }

    fn attach(context: &mut Context, languages: &[&'static Language]) -> Rc<Self> {
        let recorder = Rc::<Self>::default();
        context.run(|scope| scope.listen_to_allocations(languages, recorder.clone()));
        recorder
    }

    /// What it has heard while guest code ran.
    fn heard(&self) -> Vec<String> {
        self.0.take().into_iter().filter(|text| !text.starts_with("0:")).collect()
    }
}

impl AllocationListener for Recorder {
    fn enter(&self, allocation: &Allocation<'_, '_>) {
        self.record("enter", allocation);
    }

    fn finish(&self, allocation: &Allocation<'_, '_>) {
        self.record("finish", allocation);
    }

    fn abandon(&self, allocation: &Allocation<'_, '_>) {
        self.record("abandon", allocation);
    }
}

#[test]
fn a_listener_gets_the_exact_sequence() {
    let mut context = porcini::context(Default::default());
    let [all, other] = [&[][..], &[&OTHER_LANGUAGE]].map(|it| Recorder::attach(&mut context, it));
    let program = "(buffer 8 8 'known)
        (buffer nil nil 'unknown)
        (buffer nil 24 'late)
        (buffer 16 20 'nested)
        (grow 'known 8 32 40)
        (grow 'unknown nil nil 2)
        (buffer 8 8 'fails)";
    assert_eq!(run(&mut context, program), "error: no room");
    let expected = [
        "1: enter buffer 8",
        "1: finish buffer 8 known",
        "2: enter buffer ?",
        "2: finish buffer ? unknown",
        "3: enter buffer ?",
        "3: finish buffer 24 late",
        "4: enter buffer 16",
        "4: enter part ?",
        "4: finish part 4 1",
        "4: finish buffer 20 1",
        "5: enter buffer 8->32 known",
        "5: finish buffer 8->40 known",
        "6: enter buffer ?->? unknown",
        "6: finish buffer ?->2 unknown",
        "7: enter buffer 8",
        "7: abandon buffer 8",
        // The error's message is an object of the heap.
        "7: enter Str 32",
        "7: finish Str 32",
    ];
    assert_eq!(all.heard(), expected);
    assert_eq!(other.heard(), [""; 0]);
}

#[test]
fn only_guest_values_are_reported_even_without_a_listener() {
    let mut context = porcini::context(Default::default());
    for program in
        ["(buffer 8 8 nil)", "(buffer 8 8 'cell)", "(buffer 8 8 'list)", "(grow nil 1 2 2)"]
    {
        let refusal = "error: an allocation must be reported for a guest value";
        assert_eq!(run(&mut context, program), refusal);
    }
}

#[test]
fn watchers_hear_only_of_the_first_listener_and_the_last() {
    let heard = Rc::new(RefCell::new(Vec::new()));
    porcini::context(Default::default()).run(|scope| {
        let log = heard.clone();
        scope.with(|cx| {
            AllocationReporter::new(cx, &TOY_LANGUAGE).watch(move |it| log.borrow_mut().push(it))
        });
        let bindings =
            [(); 2].map(|()| scope.listen_to_allocations(&[], Rc::new(Recorder::default())));
        for binding in bindings {
            assert!(scope.with(|cx| AllocationReporter::new(cx, &TOY_LANGUAGE).is_active()));
            scope.stop_listening(binding);
        }
        assert!(!scope.with(|cx| cx.reports_allocations()));
    });
    assert_eq!(*heard.borrow(), [true, false]);
}

#[test]
fn allocations_that_the_compiler_would_remove_are_heard_in_every_mode() {
    for options in modes() {
        let mut context = porcini::context(options);
        let recorder = Recorder::attach(&mut context, &[&TOY_LANGUAGE]);
        run(&mut context, "(for i 30000 (let own i) (fn () own))");
        let heard = recorder.0.take();
        let count = |kind| heard.iter().filter(|text| text.contains(kind)).count();
        assert_eq!((count("finish Capture"), count("finish Function")), (30000, 30000));
    }
}
