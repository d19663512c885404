//! Calls, continuations, errors and coroutines.

use crate::toy::check;

#[test]
fn a_continuation_gets_the_result_and_the_operands() {
    let counters = check(
        "(let f (fn (a) (if (< a 7000) 1 (return 2 'dropped))))
        (let total 0)
        (for i 8000 (set total (+ total (add-call i f))))
        total",
        "32005000",
    );
    assert!(counters.is_none_or(|counters| counters.loop_entries.get() > 0));
}

#[test]
fn a_predicate_can_end_in_a_call() {
    check(
        "(let late (fn (a) (and (< 6999 a) 'yes)))
        (let count 0)
        (for i 8000 (if (or (< late i) (not (< 9 i))) (set count (+ count 1))))
        (show count (< late 0) (< late 7000))",
        "1010 false true",
    );
}

#[test]
fn closures_get_a_fresh_variable_each_iteration() {
    check(
        "(let chain (fn () 0))
        (for i 8000 (let own i) (let rest chain) (set chain (fn () (+ own (rest)))))
        (chain)",
        "31996000",
    );
}

#[test]
fn lists_of_values_pass_through_calls() {
    let counters = check(
        "(let swap (fn (a b) (return b a)))
        (let f (fn (skipped ...) (second (spread swap ...))))
        (let total 0)
        (for i 8000 (set total (+ total (f 0 i 1 2))))
        (show total (f) (f 1 2))",
        "31996000 nil 2",
    );
    assert!(counters.is_none_or(|counters| counters.inlined_calls.get() > 0));
}

#[test]
fn tail_calls_take_no_stack() {
    check(
        "(let count (fn (self n a b c d e f g h i j k l m n2 o p q r)
            (if (< n 250000) (tail self self (+ n 1)) n)))
        (count count 0)",
        "250000",
    );
}

#[test]
fn endless_recursion_is_an_error_that_can_be_caught() {
    check(
        "(let f (fn (self a b c d e g h i j k l m n o p q r s t u v w x y z) (self self) 0))
        (let g (fn (self) (call-from-rust self self) 0))
        (let errors nil)
        (try (f f) e (set errors e))
        (try (g g) e (return (show errors e)))",
        "stack overflow stack overflow",
    );
}

#[test]
fn a_finalizer_runs_on_every_way_out() {
    check(
        "(let runs 0) (let thrown 0) (let results 0)
        (let f (fn (i)
            (while 1
                (finally (if (< i 6000) (return 1) (if (< i 7000) (break) (if (< i 7500) (throw 2))))
                    error (set runs (+ runs 1)) (set thrown (+ thrown (or error 0))))
                (return 0))
            100))
        (for i 8000 (try (set results (+ results (f i))) e (set results (+ results e))))
        (show runs thrown results)",
        "8000 1000 107000",
    );
}

#[test]
fn an_error_passes_through_rust_and_through_finalizers() {
    check(
        "(let f (fn (i) (if (< 6999 i) (i))))
        (finally (for i 8000 (call-from-rust f i)) error (throw (show 'after error)))",
        "error: after not a function (variable i, line 1)",
    );
}

#[test]
fn a_coroutine_yields_from_a_loop_and_from_an_operations_call() {
    check(
        "(let pass (fn (a) (yield a)))
        (let co (coroutine (fn (total) (for i 8000 (set total (+ total (add-call i pass)))) total)))
        (let seen (resume co 5))
        (for i 7999 (set seen (+ seen (resume co 1))))
        (collect)
        (show seen (resume co 1))",
        "31996000 32004005",
    );
}

#[test]
fn closing_a_coroutine_runs_its_finalizers_and_no_catch() {
    check(
        "(let closed 0)
        (let body (fn () (finally (try (yield) e (throw 'caught)) e (set closed (+ closed 1)))))
        (for i 6000 (let co (coroutine body)) (resume co) (close co))
        closed",
        "6000",
    );
}

#[test]
fn a_coroutine_cannot_yield_across_rust_or_go_on_after_that() {
    check(
        "(let co (coroutine (fn () (for i 8000 (call-from-rust (if (< i 7000) show yield) i)))))
        (try (resume co) first (try (resume co) second (return (show first second))))",
        "cannot yield here the coroutine is not suspended",
    );
}

#[test]
fn languages_call_each_other() {
    check(
        "(let other (other-fn (a back) (if (< a 7000) (negate (back a)) (tail back a))))
        (let back (fn (a) (if (< a 7999) (+ a 1) (throw a))))
        (let total 0)
        (try (for i 8000 (set total (+ total (other i back)))) e (return (show total e)))",
        "-17011000 7999",
    );
}
