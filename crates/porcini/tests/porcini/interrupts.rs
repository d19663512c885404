//! Stopping a running guest from another thread.

use std::sync::mpsc::channel;

use porcini::{Error, Runtime};

use crate::toy::{modes, run, try_run};

const ENDLESS: [&str; 2] = [
    "(while 1 (try (while 1) error))",
    "(let spin (fn (self) (tail self self))) (try (spin spin) error (spin spin))",
];

#[test]
fn an_abort_ends_any_loop_and_leaves_the_context_usable() {
    for (options, program) in modes().iter().flat_map(|mode| ENDLESS.map(|it| (mode.clone(), it))) {
        let mut context = porcini::context(options);
        let interrupter = context.interrupter();
        let stopper = std::thread::spawn(move || {
            // Each answer shows that the guest has reached one more safepoint.
            for _ in 0..200 {
                let (answer, answered) = channel();
                interrupter.run(move |_| {
                    answer.send(()).unwrap();
                    Ok(())
                });
                answered.recv().unwrap();
            }
            interrupter.abort("enough");
        });
        let Err(Error::Aborted(reason)) = try_run(&mut context, program) else { panic!() };
        assert_eq!(reason.downcast_ref(), Some(&"enough"));
        stopper.join().unwrap();
        assert_eq!(run(&mut context, "(+ 1 2)"), "3");
    }
}

#[test]
fn a_request_waits_for_the_guest_unless_it_is_withdrawn() {
    let mut context = porcini::context(Default::default());
    let interrupter = context.interrupter();
    interrupter.interrupt();
    assert_eq!(run(&mut context, "1"), "error: interrupted!");
    interrupter.run(|scope| Err(scope.with(|cx| cx.throw(7i64))));
    assert_eq!(run(&mut context, "1"), "error: 7");
    interrupter.abort(());
    interrupter.withdraw();
    assert_eq!(run(&mut context, "1"), "1");
}
