//! Expands the templates of the grammar into a program. The same seed gives the same program.

use fastrand::Rng;

use super::grammar::{self, DECLARATIONS, DRIVERS, STATEMENTS};
use super::program::Program;

/// Each line is a statement.
const PRELUDE: &str = include_str!("prelude.lua");
const MAX_BLOCK_DEPTH: usize = 4;

/// How long a program loops.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    /// Only the stress modes compile it.
    Short,
    /// It is compiled without stress, and meets its first change only after that.
    Long,
}

impl Length {
    /// The length of a seed's program.
    pub fn of(seed: u64) -> Self {
        if seed.is_multiple_of(4) { Self::Long } else { Self::Short }
    }
}

/// The program for a seed.
pub fn generate(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let long = Length::of(seed) == Length::Long;
    let period = if long { rng.u32(22_000..26_000) } else { rng.u32(5..20) };
    // A few kinds of statement meet each other more often than all of them would.
    let rarity = rng.u8(2..10);
    let mut statements = STATEMENTS[..grammar::COMMON_STATEMENTS].to_vec();
    statements.extend(STATEMENTS.iter().filter(|_| rng.u8(..rarity) == 0));
    let mut generator = Generator {
        program: Program::default(),
        fuel: 0,
        expression_depth: rng.u8(1..4),
        names: 0,
        period,
        statements,
        scope: Scope { variables: Vec::new(), callable: "fg", varargs: false, depth: 0 },
        rng,
    };
    generator.statement(&format!("local period, last = {period}, {}", 3 * period + 12));
    PRELUDE.lines().for_each(|line| generator.statement(line));
    for declaration in DECLARATIONS {
        generator.fuel = generator.rng.u32(..4);
        generator.statement(declaration);
    }
    generator.fuel = generator.rng.u32(3..if long { 9 } else { 16 });
    let driver = generator.pick(DRIVERS);
    generator.statement(driver);
    generator.statement("for k = 1, logged do print(k, show(log[k])) end");
    for variable in generator.scope.variables.clone() {
        generator.statement(&format!("print(show({}))", variable.name));
    }
    generator.statement("print(sum, hits, shared.count)");
    generator.program
}

struct Generator {
    program: Program,
    rng: Rng,
    /// How many more statements blocks may hold.
    fuel: u32,
    expression_depth: u8,
    names: u32,
    period: u32,
    statements: Vec<&'static str>,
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
    kind: char,
    assignable: bool,
}

impl Generator {
    fn statement(&mut self, template: &str) {
        self.names += 1;
        let template = template.replace('`', &self.names.to_string());
        let (id, outer, mut own_lines) = (self.names, self.scope.clone(), Vec::new());
        let lasting = outer.variables.len() + usize::from(template.starts_with("local"));
        let leave = |scope: &mut Scope| {
            scope.variables.truncate(lasting);
            (scope.callable, scope.varargs) = (outer.callable, outer.varargs);
        };
        for line in template.lines() {
            if line == "@" {
                self.block();
                continue;
            }
            if line.starts_with("end") {
                leave(&mut self.scope);
            }
            let mut declared = Vec::new();
            let text = self.expand(line, self.expression_depth, id, &mut declared);
            // Without the semicolon, a parenthesis would continue the statement before.
            let separator = if text.starts_with('(') { ";" } else { "" };
            let indent = "  ".repeat(self.scope.depth);
            own_lines.push(self.program.push(format!("{indent}{separator}{text}")));
            if line.contains("function") {
                self.scope.varargs = line.ends_with("...)");
                match declared.first().map(|variable| variable.kind) {
                    Some('f') => self.scope.callable = "",
                    Some('g') => self.scope.callable = "f",
                    _ => {}
                }
            }
            self.scope.variables.extend(declared);
        }
        self.program.mark_statement(own_lines);
        leave(&mut self.scope);
    }

    fn block(&mut self) {
        let outer = self.scope.clone();
        self.scope.depth += 1;
        let length = if outer.depth == 0 { u32::MAX } else { self.rng.u32(1..5) };
        for _ in 0..length {
            let Some(fuel) = self.fuel.checked_sub(1) else { break };
            self.fuel = fuel;
            let template = self.pick(&self.statements.clone());
            self.statement(template);
        }
        self.scope = outer;
    }

    /// A template that is valid in the current scope.
    fn pick(&mut self, templates: &[&'static str]) -> &'static str {
        loop {
            let template = templates[self.rng.usize(..templates.len())];
            let Scope { callable, varargs, depth, .. } = self.scope;
            if (varargs || !template.contains("...") || template.contains("function"))
                && (callable.contains('f') || !template.contains("$f"))
                && (callable.contains('g') || !template.contains("$g"))
                && (depth < MAX_BLOCK_DEPTH || !template.contains('@'))
            {
                return template;
            }
        }
    }

    fn expand(&mut self, line: &str, depth: u8, id: u32, declared: &mut Vec<Variable>) -> String {
        let (mut text, mut characters) = (String::new(), line.chars());
        while let Some(sigil) = characters.next() {
            if !"$?!".contains(sigil) {
                text.push(sigil);
                continue;
            }
            let kind = characters.next().expect("a kind follows each sigil");
            if sigil == '$' {
                text += &self.expression(kind, depth);
            } else {
                let name = format!("{kind}{id}");
                text += &name;
                declared.push(Variable { name, kind, assignable: sigil == '?' });
            }
        }
        text
    }

    fn expression(&mut self, kind: char, depth: u8) -> String {
        match kind {
            't' => return (self.period * self.rng.u32(1..4) + self.rng.u32(..4)).to_string(),
            'd' => return self.rng.u8(1..10).to_string(),
            _ => {}
        }
        let is_place = kind.is_ascii_uppercase();
        let variables: Vec<_> = (self.scope.variables.iter())
            .filter(|it| it.kind == kind.to_ascii_lowercase() && (it.assignable || !is_place))
            .collect();
        let (leaves, compounds) = grammar::expressions(kind);
        let template = if depth > 0 && !compounds.is_empty() && self.rng.u8(..5) < 3 {
            self.pick(compounds)
        } else if !variables.is_empty() && self.rng.u8(..3) > 0 {
            // Recent variables are the likelier.
            let count = variables.len();
            return variables[self.rng.usize(..count).max(self.rng.usize(..count))].name.clone();
        } else {
            self.pick(leaves)
        };
        self.expand(template, depth.saturating_sub(1), 0, &mut Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_determines_a_fully_expanded_program() {
        for seed in 0..200 {
            let source = generate(seed).source();
            assert_eq!(source, generate(seed).source());
            assert_ne!(source, generate(seed + 1).source());
            assert!(!source.contains(['$', '?', '!', '@', '`']), "{source}");
        }
    }
}
