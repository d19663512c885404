//! A generated program, which knows the ways in which it can be made smaller.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;

/// Lines of source, and the sets of them that can be deleted together.
#[derive(Clone, Default)]
pub struct Program {
    /// A deleted line is `None`, so that indices stay valid.
    lines: Vec<Option<String>>,
    cuts: Vec<Vec<usize>>,
}

impl Program {
    /// Appends a line and gives its index.
    pub fn push(&mut self, line: String) -> usize {
        self.lines.push(Some(line));
        self.lines.len() - 1
    }

    /// The index of the next line.
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Deletes a line unless a later one has this word.
    pub fn delete_if_unused(&mut self, line: usize, word: &str) {
        if !self.lines[line + 1..].iter().flatten().any(|later| words(later).any(|it| it == word)) {
            self.lines[line] = None;
        }
    }

    /// Marks these lines as one statement, which encloses any others between them. It can be
    /// deleted whole, or leave behind what it encloses.
    pub fn mark_statement(&mut self, own_lines: Vec<usize>) {
        if let [first, .., last] = own_lines[..] {
            self.cuts.push((first..=last).collect());
        }
        self.cuts.push(own_lines);
    }

    /// The text of the program.
    pub fn source(&self) -> String {
        self.lines.iter().flatten().flat_map(|line| [line, "\n"]).collect()
    }

    /// Deletes statements, the largest first, until no single deletion leaves a source that fails.
    pub fn shrink(&mut self, mut fails: impl FnMut(&str) -> Result<bool>) -> Result<()> {
        let mut cuts = std::mem::take(&mut self.cuts);
        // Among equals, uses go before the definitions that they need.
        cuts.sort_by_key(|cut| Reverse((cut.len(), cut[0])));
        loop {
            let mut shrunk = false;
            for cut in &cuts {
                if cut.iter().all(|&line| self.lines[line].is_none()) {
                    continue;
                }
                let mut smaller = self.clone();
                cut.iter().for_each(|&line| smaller.lines[line] = None);
                if !self.orphans_a_variable(&smaller) && fails(&smaller.source())? {
                    (*self, shrunk) = (smaller, true);
                }
            }
            if !shrunk {
                return Ok(());
            }
        }
    }

    /// Whether `smaller` uses a variable without its declaration. It would read nil, and a failure
    /// could turn into an unrelated one.
    fn orphans_a_variable(&self, smaller: &Self) -> bool {
        let declarations = self.declarations();
        smaller.declarations().iter().any(|(name, line)| declarations[name] != *line)
    }

    /// The first line to mention each generated name, which is a word that ends in a number.
    fn declarations(&self) -> HashMap<&str, usize> {
        let mut first_lines = HashMap::new();
        for (index, line) in self.lines.iter().enumerate() {
            for word in line.iter().flat_map(|line| words(line)) {
                if word.starts_with(char::is_alphabetic) && word.ends_with(char::is_numeric) {
                    first_lines.entry(word).or_insert(index);
                }
            }
        }
        first_lines
    }
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_deletes_and_unwraps_but_keeps_needed_declarations() {
        let mut program = Program::default();
        for line in ["local n1", "do", "culprit(n1)", "local n2", "end"] {
            program.push(line.into());
        }
        for statement in [vec![0], vec![2], vec![3], vec![1, 4]] {
            program.mark_statement(statement);
        }
        program.shrink(|source| Ok(source.contains("culprit"))).unwrap();
        assert_eq!(program.source(), "local n1\nculprit(n1)\n");
    }
}
