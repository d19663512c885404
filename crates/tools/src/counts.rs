//! Counts calls, statements and the outcomes of branches, for coverage and for the tracer.

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use porcini_heap::Cx;
use porcini_runtime::{Filter, Location, Probe, Scope, SourceTag, Tally, Tool};

use crate::functions::FunctionInfo;

#[derive(Default)]
pub struct Counts {
    functions: RefCell<BTreeMap<Rc<FunctionInfo>, FunctionCounts>>,
    /// The function whose locations are being offered, and how many statements and branches have been.
    offered: RefCell<Option<(Rc<FunctionInfo>, usize, usize)>>,
}

/// Each statement and branch has its line. A source that is loaded again shares its tallies.
#[derive(Default)]
pub struct FunctionCounts {
    pub calls: Tally,
    pub statements: Vec<(u32, Tally)>,
    pub branches: Vec<(u32, Tally)>,
}

impl Counts {
    pub fn attach(scope: &mut Scope<'_>, with_branches: bool) -> Rc<Self> {
        let tags = [SourceTag::Function, SourceTag::Statement, SourceTag::Branch];
        let counts = Rc::<Self>::default();
        scope.attach(Filter::of(&tags[..2 + usize::from(with_branches)]), counts.clone());
        counts
    }

    /// Sorted by source and line.
    pub fn functions(&self) -> Ref<'_, BTreeMap<Rc<FunctionInfo>, FunctionCounts>> {
        self.functions.borrow()
    }
}

/// The tally of the next location of a list, which is that of an earlier load if it had one there.
fn next(list: &mut Vec<(u32, Tally)>, position: &mut usize, line: u32) -> Tally {
    *position += 1;
    match list.get(*position - 1) {
        Some((earlier, tally)) if *earlier == line => tally.clone(),
        _ => list.push_mut((line, Tally::default())).1.clone(),
    }
}

impl Tool for Counts {
    fn probe<'gc>(&self, _: Cx<'gc>, location: &Location<'gc>) -> Option<Probe> {
        let (mut functions, mut offered) = (self.functions.borrow_mut(), self.offered.borrow_mut());
        if location.tag == SourceTag::Function {
            let (function, ..) =
                offered.insert((Rc::new(FunctionInfo::of(&location.prototype)), 0, 0));
            return Some(Probe::Tally(
                functions.entry(function.clone()).or_default().calls.clone(),
            ));
        }
        let (function, statements, branches) = offered.as_mut()?;
        let counts = functions.get_mut(function)?;
        Some(match location.tag {
            SourceTag::Branch => Probe::Tally(next(&mut counts.branches, branches, location.line)),
            _ => Probe::Tally(next(&mut counts.statements, statements, location.line)),
        })
    }
}

impl FunctionCounts {
    /// For each line with statements, how often they have run: combined from those of each.
    pub fn by_line(&self, combine: fn(u64, u64) -> u64) -> BTreeMap<u32, u64> {
        let mut lines = BTreeMap::new();
        for (line, tally) in &self.statements {
            let count = lines.entry(*line).or_default();
            *count = combine(*count, tally.entries());
        }
        lines
    }
}
