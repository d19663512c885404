//! Finds the locations of a function in its bytecode.
//!
//! One instruction may stand for several. That of `x = a + b` starts a statement, reads two
//! variables, is an expression, and writes a variable.

use std::ops::Range;

use porcini_heap::{Gc, Symbol};

use super::extent::{Edges, Extent};
use crate::bytecode::{Bytecode, Decoded, Effect, LocalName, Operand, Timing};
use crate::operation::built_in::{ReadCapture, ReadOuter, WriteCapture, WriteOuter};
use crate::{Location, Operation, OperationInfo, Prototype, SourceTag};

/// Where a variable is.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// In a register, or in the cell that this holds.
    Register(usize),
    /// In one of the function's captures.
    Outer(usize),
}

pub(super) struct Found<'gc> {
    pub location: Location<'gc>,
    /// The instruction that enters it.
    pub index: usize,
    /// The jumps that enter it and whether falling through does, unless every way there does.
    pub arrivals: Option<(Box<[usize]>, bool)>,
    pub extent: Extent,
    pub variable: Option<Place>,
}

struct Finder<'a, 'gc> {
    prototype: Gc<'gc, Prototype<'gc>>,
    code: &'gc Bytecode<'gc>,
    edges: &'a Edges<'gc>,
    is_tagged: Vec<bool>,
    is_hidden: Vec<bool>,
    found: Vec<Found<'gc>>,
}

impl<'gc> Found<'gc> {
    fn new(
        prototype: Gc<'gc, Prototype<'gc>>,
        tag: SourceTag,
        (index, line): (usize, u32),
        extent: Extent,
    ) -> Self {
        let location = Location { prototype, tag, line, variable: None, operation: None, size: 1 };
        Self { location, index, arrivals: None, extent, variable: None }
    }

    /// The instructions whose probes see it being entered.
    pub fn entries(&self, edges: &Edges<'_>) -> Vec<(usize, Timing)> {
        let Some((jumps, by_falling)) = self.arrivals.clone() else {
            return vec![(self.index, Timing::Before)];
        };
        let watched = edges.jumps[self.index].iter().map(|&from| (from, Timing::Watch));
        watched.chain([(self.index, Timing::Arriving(jumps, by_falling))]).collect()
    }
}

pub(super) fn find<'gc>(
    prototype: Gc<'gc, Prototype<'gc>>,
    edges: &Edges<'gc>,
    tags: &[SourceTag],
) -> Vec<Found<'gc>> {
    let (wants, mut all) = (|tag| tags.contains(&tag), Vec::new());
    let (code, signature) = (prototype.as_ref().bytecode(), prototype.as_ref().signature());
    if wants(SourceTag::Function) {
        let extent = code.map_or(Extent::Native, |_| Extent::Run(0..edges.decoded.len()));
        all.push(Found::new(prototype, SourceTag::Function, (0, signature.line), extent));
    }
    let wants_more = tags.iter().any(|&tag| tag != SourceTag::Function) && !signature.builtin;
    let Some(code) = code.filter(|_| wants_more) else { return all };
    let mut finder = Finder::new(prototype, code, edges, all);
    for tagged in code.notes.tagged.iter().filter(|tagged| wants(*tagged.tag)) {
        finder.add(*tagged.tag, tagged.instruction as usize..tagged.end as usize).location.line =
            tagged.line;
    }
    if wants(SourceTag::Block) {
        finder.blocks();
    }
    if wants(SourceTag::Line) {
        finder.lines();
    }
    let (mut scope, mut later) = (Vec::<&LocalName>::new(), &code.notes.locals[..]);
    for index in 0..edges.decoded.len() {
        scope.retain(|local| index < local.end as usize);
        while let Some(local) = later.first().filter(|local| local.start as usize <= index) {
            scope.push(local);
            later = &later[1..];
        }
        if !code.notes.origins[index].is_synthetic {
            finder.instruction(index, tags, (&scope, later));
        }
    }
    finder.found
}

impl<'a, 'gc> Finder<'a, 'gc> {
    fn new(
        prototype: Gc<'gc, Prototype<'gc>>,
        code: &'gc Bytecode<'gc>,
        edges: &'a Edges<'gc>,
        found: Vec<Found<'gc>>,
    ) -> Self {
        let mut is_tagged = vec![false; edges.decoded.len()];
        code.notes.tagged.iter().for_each(|tagged| is_tagged[tagged.instruction as usize] = true);
        let is_hidden = code.notes.hidden_instructions();
        Self { prototype, code, edges, is_tagged, is_hidden, found }
    }

    fn add(&mut self, tag: SourceTag, run: Range<usize>) -> &mut Found<'gc> {
        let start = (run.start, self.code.line(run.start));
        self.found.push_mut(Found::new(self.prototype, tag, start, Extent::Run(run)))
    }

    /// Whether an instruction only joins the arms of a choice or of a handler.
    fn is_joint(&self, index: usize) -> bool {
        match self.edges.decoded[index] {
            Decoded::Jump(_) => !self.is_tagged[index] && index != 0,
            Decoded::Move { from: Operand::Register(from), .. } => {
                from >= self.code.instructions()[index].window()
            }
            _ => false,
        }
    }

    fn blocks(&mut self) {
        let (edges, mut open) = (self.edges, false);
        for index in 0..edges.decoded.len() {
            open &= edges.jumps[index].is_empty();
            if let Some(block) = self.found.last_mut().filter(|_| open) {
                block.location.size += 1;
                block.extent = Extent::Run(block.index..index + 1);
            } else if !self.is_joint(index) && (index == 0 || !self.is_synthetic(index)) {
                self.add(SourceTag::Block, index..index + 1);
                open = true;
            }
            open &= edges.falls_through(index) && edges.decoded[index].jump_target().is_none();
        }
    }

    fn is_synthetic(&self, index: usize) -> bool {
        self.code.notes.origins[index].is_synthetic
    }

    /// Whether an instruction counts as being on its line.
    fn has_line(&self, index: usize) -> bool {
        let is_loop = matches!(self.edges.decoded[index], Decoded::Loop(_));
        let is_top = self.edges.jumps[index].iter().any(|&from| from >= index);
        !self.is_joint(index)
            && !self.is_synthetic(index)
            && (is_top || if is_loop { self.is_tagged[index] } else { !self.is_hidden[index] })
    }

    fn lines(&mut self) {
        let edges = self.edges;
        let fallen_from = |index: usize| index.checked_sub(1).filter(|&it| edges.falls_through(it));
        // The line that control is on as it leaves each instruction.
        let mut on: Vec<Option<u32>> = Vec::new();
        for index in 0..edges.decoded.len() {
            let source = fallen_from(index).or(edges.jumps[index].first().copied());
            let inherited = source.and_then(|source| *on.get(source)?);
            on.push(self.has_line(index).then(|| self.code.line(index)).or(inherited));
        }
        // The location that each belongs to. Where control comes from several lines, they end.
        let mut owners: Vec<Option<usize>> = Vec::new();
        for index in 0..on.len() {
            let is_new = |&from: &usize| from >= index || on[from] != on[index];
            let jumps = &edges.jumps[index];
            let fresh: Box<[usize]> = jumps.iter().copied().filter(is_new).collect();
            let by_falling =
                fallen_from(index).map_or(jumps.len() == fresh.len(), |it| is_new(&it));
            if self.has_line(index) && (by_falling || !fresh.is_empty()) {
                let is_always = by_falling && fresh.len() == jumps.len();
                owners.push(Some(self.found.len()));
                let found = self.add(SourceTag::Line, index..index);
                found.arrivals = (!is_always).then_some((fresh, by_falling));
                found.extent = Extent::Scattered(Vec::new(), Vec::new());
                continue;
            }
            let sources = || fallen_from(index).into_iter().chain(jumps.iter().copied());
            let is_agreed = sources().all(|from| !is_new(&from) && owners[from].is_some());
            owners.push(sources().next().filter(|_| is_agreed).and_then(|from| owners[from]));
        }
        for (from, owner) in owners.iter().enumerate() {
            let extent = owner.map(|owner| &mut self.found[owner].extent);
            let Some(Extent::Scattered(instructions, exits)) = extent else { continue };
            let leaves = |&to: &usize| owners[to].is_none() || from >= to || on[from] != on[to];
            instructions.push(from);
            exits.extend(edges.successors(from).filter(leaves).map(|to| (from, to)));
        }
    }

    /// The locations that are parts of an instruction. It gets the variables that are in scope, and
    /// those that are still to come.
    fn instruction(
        &mut self,
        index: usize,
        tags: &[SourceTag],
        (scope, later): (&[&LocalName<'gc>], &[LocalName<'gc>]),
    ) {
        let decoded = &self.edges.decoded[index];
        let (operands, mut written) = (decoded.operands(), decoded.written());
        let (info, next) = match *decoded {
            Decoded::Operation { info, next, .. } => (Some(info), next),
            _ => (None, index + 1),
        };
        let is = |other: &OperationInfo| info.is_some_and(|info| std::ptr::eq(info, other));
        let writes_shared = is(WriteCapture::info()) || is(WriteOuter::info());
        let is_access = writes_shared || is(ReadCapture::info()) || is(ReadOuter::info());
        let variable = |operand: &Operand<'gc>| match *operand {
            Operand::Register(register) => {
                let local = scope.iter().rfind(|local| local.register as usize == register)?;
                Some((local.name, Place::Register(register)))
            }
            Operand::Constant(capture) if is_access && std::ptr::eq(&operands[0], operand) => {
                let capture = capture.cast::<i64>()? as usize;
                Some((self.code.notes.captures[capture]?, Place::Outer(capture)))
            }
            Operand::Constant(_) => None,
        };
        let reads: Vec<_> = operands[writes_shared.into()..].iter().filter_map(variable).collect();
        if decoded.jump_target().is_some() {
            written = None;
        }
        let declared = |register: usize| {
            let mut beginning = later.iter().take_while(|local| local.start as usize == next);
            let local = beginning.find(|local| local.register as usize == register)?;
            Some((local.name, Place::Register(register)))
        };
        let write = match written {
            Some(register) => variable(&Operand::Register(register)).or_else(|| declared(register)),
            None => operands.first().filter(|_| writes_shared).and_then(variable),
        };
        if let Some(write) = write.filter(|_| tags.contains(&SourceTag::WriteVariable)) {
            self.access(SourceTag::WriteVariable, index..next, write);
        }
        for read in reads.into_iter().filter(|_| tags.contains(&SourceTag::ReadVariable)) {
            self.access(SourceTag::ReadVariable, index..next, read).extent = Extent::Instant(index);
        }
        match *decoded {
            Decoded::Call { .. } if tags.contains(&SourceTag::Call) => {
                self.add(SourceTag::Call, index..next);
            }
            Decoded::Operation { info, effect, .. } if !is_access => {
                let is_branch = matches!(effect, Effect::Branch { to, .. } if to != next);
                if tags.contains(&SourceTag::Expression) {
                    self.add(SourceTag::Expression, index..next).location.operation =
                        Some(info.name);
                }
                if tags.contains(&SourceTag::Branch) && is_branch && !self.is_hidden[index] {
                    self.add(SourceTag::Branch, index..next).location.operation = Some(info.name);
                }
            }
            _ => {}
        }
    }

    fn access(
        &mut self,
        tag: SourceTag,
        run: Range<usize>,
        (name, place): (Symbol<'gc>, Place),
    ) -> &mut Found<'gc> {
        let found = self.add(tag, run);
        (found.location.variable, found.variable) = (Some(name), Some(place));
        found
    }
}
