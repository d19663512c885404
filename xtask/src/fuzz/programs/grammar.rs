//! The templates from which a language's programs are made.
//!
//! | Notation | Meaning |
//! |---|---|
//! | `$kind` | An expression of that kind. In capitals, a place that holds it, to assign to |
//! | `$$kind` | The same text as the statement's last `$kind` |
//! | `?k`, `!k` | Declares a variable of kind `k`, assignable or not, for the lines that follow |
//! | A backquote | A number unique to the statement. After `k`, it names that variable |
//! | A line of `@` | A block |
//!
//! A sigil that no letter follows stands for itself. The generator supplies the kinds `d`, a digit
//! from 1 to 9, and `t`, a tick at which the program is hot.
//!
//! Programs stay valid because each place keeps its kind, though a kind spans several
//! representations. They end because loops are counted, and an `f` function calls no generated
//! function while a `g` calls only an `f`.

pub type Templates = &'static [&'static str];

pub struct Grammar {
    pub extension: &'static str,
    pub comment: &'static str,
    /// A template that starts with one of these leaves its first variable in scope.
    pub declarers: Templates,
    /// The others leave scope at a line that starts with this.
    pub closer: &'static str,
    /// A line with this begins a function.
    pub function: &'static str,
    /// What precedes a line that starts with a parenthesis.
    pub separator: &'static str,
    /// Each line is a statement. `SPAN`, `PERIOD` and `LAST` stand for numbers of ticks. A line
    /// that starts with a name in brackets is left out unless the program uses that name.
    pub prelude: &'static str,
    pub declarations: Templates,
    /// The ways to run a block once for each tick.
    pub drivers: Templates,
    /// Each line is a statement. One with `VARIABLE` is repeated for each that was declared.
    pub report: &'static str,
    /// The statements that any program may use.
    pub common: Templates,
    /// Statements that fail a guard just before the last tick. Each program has one.
    pub surprises: Templates,
    /// The other statements, of which a program takes a few groups.
    pub themes: &'static [Templates],
    /// The leaves and the compound forms of a kind of expression.
    pub expressions: fn(&str) -> (Templates, Templates),
    /// The exit status of a program that a generated error has ended, if one can.
    pub error_status: Option<i32>,
    /// How the reference says that a program is too large for it.
    pub refusals: Templates,
}
