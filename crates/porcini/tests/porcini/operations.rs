//! Specializations, caches and profiles. Each program changes its behaviour once it is hot.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::toy::{check, check_surprise, modes, run};

#[test]
fn a_site_activates_the_specializations_that_it_needs() {
    check(
        "(let add (fn (a b) (+ a b)))
        (let total 0)
        (for i 8000 (set total (add total i)))
        (show total (active add) (add 0.5 0.25) (active add) (add 1 2))",
        "31996000 #small 0.75 #small#floats 3",
    );
}

#[test]
fn overflow_retries_into_a_heap_type() {
    check(
        "(let add (fn (a b) (+ a b)))
        (let total 9223372036854768807)
        (for i 9000 (set total (add total 1)))
        (collect)
        (show total (active add) (add total -2000) (add 1 2))",
        "9223372036854777807 #big 9223372036854775807 3",
    );
}

#[test]
fn the_fallback_takes_only_what_no_specialization_does() {
    check(
        "(let add (fn (a b)
            (+ a b)))
        (let error nil)
        (for i 8000 (try (add i (if (< i 7000) 1 'x)) e (set error e)))
        (show error (add 0.5 0.5) (add 9223372036854775807 1) (active add))",
        "cannot add 7999 and \"x\" (variable b, line 2) 1.0 9223372036854775808 #floats#big#fallback",
    );
}

#[test]
fn operands_that_nothing_takes_are_an_error() {
    check("(for i 8000 (abs (if (< i 7000) i nil)))", "error: Abs does not support these operands");
}

#[test]
fn a_cache_grows_to_its_limit_and_is_then_replaced() {
    check(
        "(let make (fn (first x) (let o (object)) (put o first 0) (put o 'x x) o))
        (let read (fn (o) (get o 'x)))
        (let a (make 'a 1)) (let b (make 'b 2)) (let c (make 'c 3))
        (let total 0)
        (for i 8000 (set total (+ total (read (if (< i 7000) a b)))))
        (show total (active read) (read c) (active read) (read a))",
        "9000 #cached 3 #uncached 1",
    );
}

#[test]
fn a_cache_forgets_dead_and_stale_entries() {
    check(
        "(let read (fn (o) (get o 'x)))
        (let grows (watched))
        (put grows 'x 0) (put grows 'x 1)
        (let once (fn (name) (let o (watched)) (put o 'x 0) (put o 'x 2) (read o)
            (put grows name 0) (read grows)))
        (once 'a) (collect) (once 'b) (collect) (once 'c)
        (for i 8000 (read grows))
        (active read)",
        "#cached",
    );
}

#[test]
fn a_broken_assumption_reaches_a_running_loop() {
    check_surprise(
        "(let globals (watched))
        (put globals 'step 1)
        (let step (fn () (get globals 'step)))
        (let change (fn (i) (put (if (< i 7000) (object) globals) ? 100)))
        (let total 0)
        (for i 8000 (change i) (set total (+ total (step))))
        total",
        [("'other", "8000"), ("'step", "107000")],
        |counters| &counters.invalidations,
    );
}

#[test]
fn an_absent_property_is_constant_until_it_is_added() {
    check_surprise(
        "(let o (watched))
        (let read (fn (o) (get o 'x)))
        (for i 8000 (read o))
        (show (read o) (put o ? 5) (read o) (active read))",
        [("'y", "nil nil nil #constant"), ("'x", "nil nil 5 #constant")],
        |counters| &counters.invalidations,
    );
}

#[test]
fn a_captured_variable_is_constant_until_it_is_assigned() {
    check_surprise(
        "(let step 1) (let other 1)
        (let add (fn (a) (+ a step)))
        (let total 0)
        (for i 8000 (set total (add total)))
        (set ? 2)
        (add total)",
        [("other", "8001"), ("step", "8002")],
        |counters| &counters.invalidations,
    );
}

/// An operation sees one operand until it is hot, and then another, for which it must leave
/// compiled code. Each comes with its result. Calls from Rust are never inlined.
fn check_exit(operation: &str, [(usual, first), (new, second)]: [(&str, &str); 2]) {
    check_surprise(
        &format!(
            "(let f (fn (a) ({operation} a)))
            (let usual {usual})
            (for i 8000 (call-from-rust f usual))
            (show (call-from-rust f ?) (call-from-rust f usual))"
        ),
        [("usual", &format!("{first} {first}")), (new, &format!("{second} {first}"))],
        |counters| &counters.deoptimizations,
    );
}

#[test]
fn compiled_code_holds_only_the_active_specializations() {
    check_exit("+ a", [("3", "6"), ("0.25", "0.5")]);
    check_exit("+ a", [("3", "6"), ("4611686018427387904", "9223372036854775808")]);
}

#[test]
fn a_branch_profile_meets_its_path() {
    check_exit("abs", [("3", "3"), ("-4", "4")]);
}

#[test]
fn a_condition_profile_meets_the_other_outcome() {
    check_exit("sign", [("-3", "-1"), ("4", "1")]);
}

#[test]
fn a_type_profile_meets_another_type() {
    check_exit("one-type", [("3", "3"), ("0.5", "0.5")]);
}

#[test]
fn a_value_profile_meets_another_value() {
    check_exit("one-value", [("(show 'usual)", "usual"), ("(show 'other)", "other")]);
}

#[test]
fn a_variadic_operation_sees_its_operands_in_order() {
    check(
        "(let total 0)
        (for i 8000 (set total (+ total (last 1 (if (< 6999 i) 5) nil (if (< i 10) 2)))))
        total",
        "12010",
    );
}

#[test]
fn an_operand_is_read_before_a_later_one_assigns_it() {
    check("(let a 0) (for i 8000 (set a (+ a (do (set a 100) 1)))) a", "8000");
}

#[test]
fn a_panic_in_a_boundary_reaches_the_host_and_ends_the_context() {
    for options in modes() {
        let mut context = porcini::context(options);
        let mut message = |source| {
            let panic = catch_unwind(AssertUnwindSafe(|| run(&mut context, source))).unwrap_err();
            panic.downcast_ref::<&str>().map_or_else(
                || panic.downcast_ref::<String>().unwrap().clone(),
                |text| text.to_string(),
            )
        };
        assert_eq!(message("(try (for i 8000 (crash i 7000)) e)"), "crashed at 7000");
        assert_eq!(message("1"), "a panic has passed through this context");
    }
}

#[test]
fn the_disassembler_shows_what_has_run() {
    check(
        "(let f (fn (a g)
            (try (if (< a 3) (return (+ a 1))) e (throw e))
            (tail g a 'x)))
        (for i 2000 (f 1))
        (listing f)",
        r#"   0 [2] if not Less(r0, 3) jump 4 #integers  ; on error 5
   1 [2] if not Truth(r2) jump 4  ; on error 5
   2 [2] r2 = Add(r0, 1) #small  ; on error 5
   3 [2] return r2  ; on error 5
   4 [2] jump 6
   5 [2] Throw(r2)
   6 [3] r2... = tail call r1(r0, "x")
   7 [3] return r2...
   8 [3] r2 = nil
   9 [3] return r2
  10 [3] return <no values>...
"#,
    );
}
