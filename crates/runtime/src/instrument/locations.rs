//! Finds the locations of a function in its bytecode.
//!
//! One instruction may stand for several. That of `x = a + b` starts a statement, reads two
//! variables, is an expression, and writes a variable.

use porcini_heap::{Gc, Symbol};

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
    /// Whether a listener can run before that.
    pub can_stop: bool,
    /// The instructions that a listener needs probes at.
    pub points: Vec<(usize, Timing)>,
    pub variable: Option<Place>,
}

struct Finder<'gc> {
    prototype: Gc<'gc, Prototype<'gc>>,
    code: &'gc Bytecode<'gc>,
    decoded: Vec<Decoded<'gc>>,
    /// For each instruction, those that jump to it.
    jumps: Vec<Vec<usize>>,
    is_tagged: Vec<bool>,
    is_hidden: Vec<bool>,
    found: Vec<Found<'gc>>,
}

fn found<'gc>(
    prototype: Gc<'gc, Prototype<'gc>>,
    tag: SourceTag,
    (index, line): (usize, u32),
    points: Vec<(usize, Timing)>,
) -> Found<'gc> {
    let location = Location { prototype, tag, line, variable: None, operation: None, size: 1 };
    Found { location, index, can_stop: true, points, variable: None }
}

pub(super) fn find<'gc>(prototype: Gc<'gc, Prototype<'gc>>, tags: &[SourceTag]) -> Vec<Found<'gc>> {
    let (wants, mut all) = (|tag| tags.contains(&tag), Vec::new());
    let (code, signature) = (prototype.as_ref().bytecode(), prototype.as_ref().signature());
    if wants(SourceTag::Function) {
        let returns: Vec<usize> = code.map_or(vec![0], |code| {
            let returns = |&index: &usize| matches!(code.decode(index), Decoded::Return { .. });
            (0..code.instructions().len()).filter(returns).collect()
        });
        let exits = returns.into_iter().map(|index| (index, Timing::Leaving));
        let points = [(0, Timing::Before)].into_iter().chain(exits).collect();
        all.push(found(prototype, SourceTag::Function, (0, signature.line), points));
    }
    let wants_more = tags.iter().any(|&tag| tag != SourceTag::Function) && !signature.builtin;
    let Some(code) = code.filter(|_| wants_more) else { return all };
    let mut finder = Finder::new(prototype, code, all);
    for tagged in code.notes.tagged.iter().filter(|tagged| wants(*tagged.tag)) {
        let index = tagged.instruction as usize;
        finder.add(*tagged.tag, index, vec![(index, Timing::Before)]).location.line = tagged.line;
    }
    if wants(SourceTag::Block) {
        finder.blocks();
    }
    if wants(SourceTag::Line) {
        finder.lines();
    }
    let (mut scope, mut later) = (Vec::<&LocalName>::new(), &code.notes.locals[..]);
    for index in 0..finder.decoded.len() {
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

impl<'gc> Finder<'gc> {
    fn new(
        prototype: Gc<'gc, Prototype<'gc>>,
        code: &'gc Bytecode<'gc>,
        found: Vec<Found<'gc>>,
    ) -> Self {
        let count = code.instructions().len();
        let decoded: Vec<_> = (0..count).map(|index| code.decode(index)).collect();
        let (mut jumps, mut is_tagged) = (vec![Vec::new(); count], vec![false; count]);
        for (from, instruction) in decoded.iter().enumerate() {
            instruction.jump_target().inspect(|&to| jumps[to].push(from));
        }
        code.notes.tagged.iter().for_each(|tagged| is_tagged[tagged.instruction as usize] = true);
        let is_hidden = code.notes.hidden_instructions();
        Self { prototype, code, decoded, jumps, is_tagged, is_hidden, found }
    }

    fn add(
        &mut self,
        tag: SourceTag,
        index: usize,
        points: Vec<(usize, Timing)>,
    ) -> &mut Found<'gc> {
        let found = found(self.prototype, tag, (index, self.code.line(index)), points);
        let can_stop = self.can_stop(index);
        self.found.push_mut(Found { can_stop, ..found })
    }

    /// Where the arms of a choice meet, its value may lie in a register that is not yet in use.
    fn can_stop(&self, index: usize) -> bool {
        match self.decoded[index] {
            Decoded::Jump(_) => self.is_tagged[index] || index == 0,
            Decoded::Move { from: Operand::Register(from), .. } => {
                from < self.code.instructions()[index].window()
            }
            _ => true,
        }
    }

    fn falls_through(&self, index: usize) -> bool {
        use Decoded::{Jump, Loop, Rethrow, Return};
        !matches!(self.decoded[index], Jump(_) | Loop(_) | Return { .. } | Rethrow(_))
    }

    /// The points of a probe that fires once an instruction has gone on to another.
    fn after(&self, index: usize, next: usize) -> Vec<(usize, Timing)> {
        let watched = (index..next).chain(self.jumps[next].iter().copied());
        watched.map(|at| (at, Timing::Watch)).chain([(next, Timing::After(index))]).collect()
    }

    fn blocks(&mut self) {
        let mut open = false;
        for index in 0..self.decoded.len() {
            open &= self.jumps[index].is_empty();
            if let Some(block) = self.found.last_mut().filter(|_| open) {
                block.location.size += 1;
            } else if self.can_stop(index) && (index == 0 || !self.is_synthetic(index)) {
                self.add(SourceTag::Block, index, vec![(index, Timing::Before)]);
                open = true;
            }
            open &= self.falls_through(index) && self.decoded[index].jump_target().is_none();
        }
    }

    fn is_synthetic(&self, index: usize) -> bool {
        self.code.notes.origins[index].is_synthetic
    }

    /// Whether an instruction counts as being on its line.
    fn has_line(&self, index: usize) -> bool {
        let is_loop = matches!(self.decoded[index], Decoded::Loop(_));
        let is_top = self.jumps[index].iter().any(|&from| from >= index);
        self.can_stop(index)
            && !self.is_synthetic(index)
            && (is_top || if is_loop { self.is_tagged[index] } else { !self.is_hidden[index] })
    }

    fn lines(&mut self) {
        // The line that control is on as it leaves each instruction.
        let mut on: Vec<Option<u32>> = Vec::new();
        for index in 0..self.decoded.len() {
            let fallen_from = index.checked_sub(1).filter(|&it| self.falls_through(it));
            let source = fallen_from.or(self.jumps[index].first().copied());
            let inherited = source.and_then(|source| *on.get(source)?);
            on.push(self.has_line(index).then(|| self.code.line(index)).or(inherited));
        }
        for index in 0..on.len() {
            if !self.has_line(index) {
                continue;
            }
            let is_new = |&from: &usize| from >= index || on[from] != on[index];
            let jumps = &self.jumps[index];
            let fresh: Box<[usize]> = jumps.iter().copied().filter(is_new).collect();
            let by_falling = match index.checked_sub(1).filter(|&it| self.falls_through(it)) {
                Some(previous) => is_new(&previous),
                None => jumps.len() == fresh.len(),
            };
            if by_falling && fresh.len() == jumps.len() {
                self.add(SourceTag::Line, index, vec![(index, Timing::Before)]);
            } else if by_falling || !fresh.is_empty() {
                let watched = jumps.iter().map(|&from| (from, Timing::Watch));
                let points =
                    watched.chain([(index, Timing::Arriving(fresh, by_falling))]).collect();
                self.add(SourceTag::Line, index, points);
            }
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
        let decoded = self.code.decode(index);
        let (operands, mut written) = (decoded.operands(), decoded.written());
        let (info, next) = match decoded {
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
        if tags.contains(&SourceTag::ReadVariable) && self.can_stop(index) {
            let points = || vec![(index, Timing::Before)];
            reads
                .into_iter()
                .for_each(|it| self.access(SourceTag::ReadVariable, index, points(), it));
        }
        if !is_access {
            self.action(index, tags, &decoded);
        }
        if let Some(write) = write.filter(|_| tags.contains(&SourceTag::WriteVariable)) {
            self.access(SourceTag::WriteVariable, index, self.after(index, next), write);
        }
    }

    fn access(
        &mut self,
        tag: SourceTag,
        index: usize,
        points: Vec<(usize, Timing)>,
        (name, place): (Symbol<'gc>, Place),
    ) {
        let found = self.add(tag, index, points);
        (found.location.variable, found.variable) = (Some(name), Some(place));
    }

    /// The locations of a call or an operation.
    fn action(&mut self, index: usize, tags: &[SourceTag], decoded: &Decoded<'gc>) {
        let entering = |ending: Vec<_>| [vec![(index, Timing::Before)], ending].concat();
        match *decoded {
            Decoded::Call { .. } if tags.contains(&SourceTag::Call) => {
                self.add(SourceTag::Call, index, entering(self.after(index, index + 1)));
            }
            Decoded::Operation { info, effect, next, .. } => {
                let ending = |this: &Self| match effect {
                    Effect::None | Effect::Write(_) => this.after(index, next),
                    Effect::Branch { to, .. } if to != next => {
                        (index..next).map(|at| (at, Timing::Decided)).collect()
                    }
                    Effect::Branch { .. } | Effect::Advance { .. } => Vec::new(),
                };
                let name = Some(info.name);
                if tags.contains(&SourceTag::Expression) {
                    let points = entering(ending(self));
                    self.add(SourceTag::Expression, index, points).location.operation = name;
                }
                if tags.contains(&SourceTag::Branch)
                    && matches!(effect, Effect::Branch { to, .. } if to != next)
                    && !self.is_hidden[index]
                {
                    self.add(SourceTag::Branch, index, ending(self)).location.operation = name;
                }
            }
            _ => {}
        }
    }
}
