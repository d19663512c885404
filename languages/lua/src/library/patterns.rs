//! The functions of the `string` module that take patterns.

use std::cell::Cell;

use porcini::{
    Arguments, Cx, Expr, Function, Gc, IntoValue, Native, Prototype, Result, Root, Tag, Tree,
    Values,
};

use super::arguments::{Args, Invocation, Source, list_in};
use super::define::{Arity, Draft, bytecode, captured, local, native, scoped};
use super::intrinsics::*;
use crate::LUA;
use crate::pattern::{Matches, Pattern, Substitution};

pub fn open(module: &mut Draft<'_>) {
    let cx = module.cx;
    module.add(bytecode(
        cx,
        "string.find",
        Arity::Fixed,
        |_, tree, [subject, pattern, from, plain]| {
            let operands = [subject, pattern, from];
            let found =
                [tree.operation::<FindText>(&operands), tree.operation::<FindPattern>(&operands)];
            let [as_text, as_pattern] = found.map(|results| tree.return_values(&[], Some(results)));
            let is_absent = tree.operation::<IsAbsent>(&[plain]);
            let is_given = tree.not(is_absent);
            let is_plain = tree.and(is_given, plain);
            tree.if_else(is_plain, as_text, as_pattern)
        },
    ));
    module.intrinsic::<MatchPattern, 3>("string.match", Arity::Fixed);
    module.add(bytecode(cx, "string.gsub", Arity::Variadic, substitute));
    let iterator =
        Prototype::deferred(cx, &LUA, Arity::Fixed.signature("?"), |_, tree, [scan], []| {
            let values = tree.operation::<NextMatch>(&[scan]);
            tree.return_values(&[], Some(values))
        });
    module.add(native(cx, "string.gmatch", Native::Leaf(all_matches), &[iterator.into_value()]));
}

fn all_matches<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let args = Args::new(cx, arguments.values);
    let (subject, pattern) = (args.at(0).string()?, args.at(1).string()?);
    let from = start_offset(args.at(2).integer_or(1)?, subject.len());
    let (pattern, matches) = (Pattern::without_anchor(cx, pattern)?, Matches::starting_at(from));
    let scan = Gc::owning(cx, Scan { subject, pattern, matches: Cell::new(matches) });
    args.give(Function::new(cx, captured(cx, arguments, 0), &[scan.into_value()]))
}

/// The body of `string.gsub`. It calls a replacement function itself, so that this can be inlined.
fn substitute<'gc>(cx: Cx<'gc>, tree: &mut Tree<'gc>, [all]: [Expr; 1]) -> Expr {
    let (begun, nil) = (tree.operation::<Substitute>(&[all]), tree.nil());
    let (_, declare_job, job) = local(tree, begun);
    let is_unfinished = tree.operation::<IsSubstitution>(&[job]);
    let (is_finished, give_results) = (tree.not(is_unfinished), tree.return_values(&[], Some(job)));

    let scoped = tree.constant(native(cx, "string.gsub", scoped!(carry_out), &[]));
    let scoped = tree.call_for_all(scoped, &[job], None);
    let (needs_scope, delegate) =
        (tree.operation::<NeedsScope>(&[job]), tree.return_values(&[], Some(scoped)));

    let (variable, declare_captures, captures) = local(tree, nil);
    let (next, is_end) =
        (tree.operation::<NextCaptures>(&[job]), tree.operation::<IsMissing>(&[captures]));
    let (function, advance) = (tree.nth(all, 2), tree.store(variable, next));
    let replacement = tree.call(function, &[], Some(captures));
    let step = [tree.operation::<ReplaceMatch>(&[job, replacement]), advance];
    let (goes_on, step) = (tree.not(is_end), tree.block(&step));
    let (results, exit) = (tree.operation::<FinishSubstitution>(&[job]), tree.label());
    let statements = [
        declare_job,
        tree.if_then(is_finished, give_results),
        tree.if_then(needs_scope, delegate),
        declare_captures,
        advance,
        tree.while_loop(goes_on, step, exit),
        tree.return_values(&[], Some(results)),
    ];
    tree.block(&statements)
}

/// Carries out a substitution whose replacements must not yield, or come through `__index`.
fn carry_out(call: &mut Invocation) -> Result<Root> {
    fn job<'gc>(args: Args<'_, 'gc>) -> Result<Gc<'gc, Substitution<'gc>>> {
        args.at(0).of_type("substitution")
    }
    loop {
        let captures = call.finish(|args| job(args)?.next(args.cx))?;
        if call.with(|args| list_in(args.cx, &captures).is_empty()) {
            return call.finish(|args| job(args)?.finish(args.cx));
        }
        let value =
            call.evaluate(|args| match (job(args)?.replacement, list_in(args.cx, &captures)) {
                (function, all) if function.tag() == Tag::FUNCTION => {
                    Ok(Source::Call(function, all))
                }
                (table, key) => Source::index(args.cx, table, key.get(0)),
            })?;
        call.with(|args| Substitution::replace(job(args)?, args.cx, value.get(args.cx)))?;
    }
}
