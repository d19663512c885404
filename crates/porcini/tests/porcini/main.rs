//! Tests of the language API, through a small language and through code that must not compile.

mod calls;
mod operations;
mod toy;

#[test]
fn misuse_is_a_compile_error_that_says_what_to_do() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
