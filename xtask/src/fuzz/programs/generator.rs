//! Expands the templates of a grammar into a program. The same seed gives the same program.
//!
//! A program is small, so it takes a few themes and a part of each kind's forms. Its statements then
//! meet on the same few objects far more often than if all were drawn evenly.

use std::collections::HashMap;

use fastrand::Rng;

use super::grammar::{Grammar, Templates};
use super::program::Program;

const MAX_BLOCK_DEPTH: usize = 4;

/// The program for a seed. It changes its ways after each `span` ticks.
pub fn generate(grammar: &'static Grammar, seed: u64, span: u32) -> Program {
    let mut rng = Rng::with_seed(seed);
    let themes = (0..rng.u8(1..4)).map(|_| grammar.themes[rng.usize(..grammar.themes.len())]);
    let themes = themes.collect();
    // Each compilation costs as much as all the rest, so many programs end before a second.
    let (moments, last) = match rng.u8(..10) {
        0..5 => (1, span + 6),
        5..9 => (1, span * 3 / 2),
        _ => (2, span * 5 / 2),
    };
    let mut generator = Generator {
        grammar,
        themes,
        surprise_at: None,
        moments,
        program: Program::default(),
        fuel: 0,
        expression_depth: [1, 1, 1, 2, 2, 3][rng.usize(..6)],
        names: 0,
        span,
        selection: rng.u64(..),
        scope: Scope { variables: Vec::new(), callable: "fg", varargs: false, depth: 0 },
        rng,
    };
    let ticks = [("SPAN", span), ("PERIOD", generator.rng.u32(5..10)), ("LAST", last)];
    let fill = |text: String, (name, ticks): (&str, u32)| text.replace(name, &ticks.to_string());
    let prelude = ticks.into_iter().fold(grammar.prelude.into(), fill);
    let mut optional = Vec::new();
    for line in prelude.lines() {
        let marked = line.strip_prefix('[').and_then(|line| line.split_once("] "));
        optional.extend(marked.map(|(name, _)| (generator.program.len(), name)));
        generator.statement(marked.map_or(line, |(_, line)| line));
    }
    for declaration in grammar.declarations {
        generator.fuel = generator.rng.u32(..2);
        generator.statement(declaration);
    }
    generator.fuel = if generator.rng.u8(..16) == 0 { 6 } else { generator.rng.u32(1..4) };
    generator.surprise_at = Some(generator.rng.u32(..=generator.fuel));
    let driver = generator.pick(grammar.drivers);
    generator.statement(driver);
    for line in grammar.report.lines() {
        if line.contains("VARIABLE") {
            for variable in generator.scope.variables.clone() {
                generator.statement(&line.replace("VARIABLE", &variable.name));
            }
        } else {
            generator.statement(line);
        }
    }
    optional.iter().rev().for_each(|&(line, name)| generator.program.delete_if_unused(line, name));
    generator.program
}

struct Generator {
    grammar: &'static Grammar,
    themes: Vec<Templates>,
    program: Program,
    rng: Rng,
    /// How many more statements blocks may hold.
    fuel: u32,
    /// How much of that is left where the statement comes that fails a guard near the end.
    surprise_at: Option<u32>,
    /// After how many spans it changes its ways.
    moments: u32,
    expression_depth: u8,
    names: u32,
    span: u32,
    /// Decides which templates this program prefers.
    selection: u64,
    scope: Scope,
}

#[derive(Clone)]
struct Scope {
    variables: Vec<Variable>,
    /// The kinds of function that may be called here without risk of recursion.
    callable: &'static str,
    varargs: bool,
    depth: usize,
}

#[derive(Clone)]
struct Variable {
    name: String,
    kind: String,
    assignable: bool,
}

/// What the expansion of one template has made so far.
#[derive(Default)]
struct Expansion {
    id: u32,
    declared: Vec<Variable>,
    /// The last expression of each kind.
    latest: HashMap<String, String>,
}

/// The first placeholder in a text: what precedes it, its sigil, its kind, and what follows.
fn placeholder(text: &str) -> Option<(&str, &str, &str, &str)> {
    text.match_indices(['$', '?', '!']).find_map(|(at, _)| {
        let (before, rest) = text.split_at(at);
        let (sigil, rest) = rest.split_at(if rest.starts_with("$$") { 2 } else { 1 });
        let (kind, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_alphabetic).count());
        (!kind.is_empty()).then_some((before, sigil, kind, after))
    })
}

fn uses(template: &str, wanted: &str) -> bool {
    std::iter::successors(placeholder(template), |found| placeholder(found.3))
        .any(|(_, sigil, kind, _)| sigil == "$" && kind == wanted)
}

impl Generator {
    fn statement(&mut self, template: &str) {
        self.names += 1;
        let (grammar, template) = (self.grammar, template.replace('`', &self.names.to_string()));
        let (outer, mut own_lines) = (self.scope.clone(), Vec::new());
        let declares = grammar.declarers.iter().any(|word| template.starts_with(word));
        let leave = |scope: &mut Scope| {
            scope.variables.truncate(outer.variables.len() + usize::from(declares));
            (scope.callable, scope.varargs) = (outer.callable, outer.varargs);
        };
        let mut expansion = Expansion { id: self.names, ..Expansion::default() };
        for line in template.lines() {
            if line == "@" {
                self.block();
                continue;
            }
            if line.starts_with(grammar.closer) {
                leave(&mut self.scope);
            }
            self.scope.varargs &= !line.contains(grammar.function);
            let text = self.expand(line, self.expression_depth, &mut expansion);
            let separator = if text.starts_with('(') { grammar.separator } else { "" };
            let indent = "  ".repeat(self.scope.depth);
            own_lines.push(self.program.push(format!("{indent}{separator}{text}")));
            if line.contains(grammar.function) {
                self.scope.varargs = line.ends_with("...)");
                match expansion.declared.first().map(|variable| &*variable.kind) {
                    Some("f") => self.scope.callable = "",
                    Some("g") => self.scope.callable = "f",
                    _ => {}
                }
            }
            self.scope.variables.append(&mut expansion.declared);
        }
        self.program.mark_statement(own_lines);
        leave(&mut self.scope);
    }

    fn block(&mut self) {
        let outer = self.scope.clone();
        self.scope.depth += 1;
        let length = if outer.depth == 0 { u32::MAX } else { self.rng.u32(1..3) };
        for _ in 0..length {
            if self.surprise_at.take_if(|fuel| *fuel == self.fuel).is_some() {
                let template = self.pick(self.grammar.surprises);
                self.statement(template);
            }
            let Some(fuel) = self.fuel.checked_sub(1) else { break };
            self.fuel = fuel;
            let theme = self.themes[self.rng.usize(..self.themes.len())];
            let templates = if self.rng.u8(..4) == 0 { self.grammar.common } else { theme };
            let template = self.pick(templates);
            self.statement(template);
        }
        self.scope = outer;
    }

    fn is_valid(&self, template: &str) -> bool {
        let Scope { callable, varargs, depth, .. } = self.scope;
        (varargs || !template.contains("...") || template.contains(self.grammar.function))
            && ["f", "g"].iter().all(|kind| callable.contains(kind) || !uses(template, kind))
            && (depth < MAX_BLOCK_DEPTH || !template.contains('@'))
    }

    /// A template that is valid in the current scope: if the first few tries allow, one of the third
    /// that this program prefers.
    fn pick(&mut self, templates: Templates) -> &'static str {
        for tries in 0.. {
            let template = templates[self.rng.usize(..templates.len())];
            let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            let is_preferred =
                Rng::with_seed(template.bytes().fold(self.selection, mix)).u8(..3) == 0;
            if (is_preferred || tries > 6) && self.is_valid(template) {
                return template;
            }
        }
        unreachable!("each list has a template that is valid anywhere")
    }

    fn expand(&mut self, mut line: &str, depth: u8, expansion: &mut Expansion) -> String {
        let mut text = String::new();
        while let Some((before, sigil, kind, after)) = placeholder(line) {
            text += before;
            line = after;
            match sigil {
                "$$" => text += &expansion.latest[kind],
                "$" => {
                    let expression = self.expression(kind, depth);
                    text += &expression;
                    expansion.latest.insert(kind.into(), expression);
                }
                _ => {
                    let name = format!("{kind}{}", expansion.id);
                    text += &name;
                    let assignable = sigil == "?";
                    expansion.declared.push(Variable { name, kind: kind.into(), assignable });
                }
            }
        }
        text + line
    }

    fn expression(&mut self, kind: &str, depth: u8) -> String {
        match kind {
            "t" => {
                let moment = self.span * self.rng.u32(1..=self.moments);
                return (moment + self.rng.u32(..3)).to_string();
            }
            "d" => return self.rng.u8(1..10).to_string(),
            _ => {}
        }
        let is_place = kind.starts_with(char::is_uppercase);
        let variables: Vec<_> = (self.scope.variables.iter())
            .filter(|it| it.kind.eq_ignore_ascii_case(kind) && (it.assignable || !is_place))
            .collect();
        let (leaves, compounds) = (self.grammar.expressions)(kind);
        let template = if depth > 0 && !compounds.is_empty() && self.rng.u8(..5) < 3 {
            self.pick(compounds)
        } else if !variables.is_empty() && self.rng.u8(..3) > 0 {
            // Recent variables are the likelier.
            let count = variables.len();
            return variables[self.rng.usize(..count).max(self.rng.usize(..count))].name.clone();
        } else {
            self.pick(leaves)
        };
        self.expand(template, depth.saturating_sub(1), &mut Expansion::default())
    }
}

#[cfg(test)]
mod tests {
    use super::super::{lox, lua};
    use super::*;

    #[test]
    fn a_seed_determines_a_fully_expanded_program() {
        for grammar in [&lua::GRAMMAR, &lox::GRAMMAR] {
            let source = |seed| generate(grammar, seed, 100).source();
            for seed in 0..300 {
                let text = source(seed);
                assert_eq!(text, source(seed));
                assert_ne!(text, source(seed + 1));
                assert!(placeholder(&text).is_none() && !text.contains(['@', '`']), "{text}");
            }
        }
    }
}
