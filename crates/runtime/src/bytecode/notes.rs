//! What bytecode remembers of its source, for errors and tools. Running it needs none of this.

use porcini_heap::Symbol;
use porcini_macros::Trace;

use crate::SourceTag;

/// Where an instruction came from.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub line: u32,
    /// The innermost handler that covers it, or [`Origin::NO_HANDLER`].
    pub handler: u16,
    /// Whether it stands for nothing in the source.
    pub is_synthetic: bool,
    /// Whether it is part of a finalizer that an error has led to.
    pub is_unwinding: bool,
    /// Whether it is a jump that leaves a value at its window, for where the arms of a choice meet.
    pub is_carrying: bool,
}

impl Origin {
    pub const NO_HANDLER: u16 = u16::MAX;
}

#[derive(Trace)]
pub(crate) struct OperandName<'gc> {
    pub instruction: u32,
    pub position: u8,
    pub kind: &'static str,
    pub name: Symbol<'gc>,
}

/// A named variable, and the instructions that are in its scope.
#[derive(Trace)]
pub(crate) struct LocalName<'gc> {
    pub name: Symbol<'gc>,
    pub register: u32,
    pub start: u32,
    pub end: u32,
}

/// The instructions of what the front end has tagged. Only code outside them leads to the first.
#[derive(Clone, Copy)]
pub(crate) struct Tagged {
    pub instruction: u32,
    pub end: u32,
    pub line: u32,
    pub tag: &'static SourceTag,
}

/// Each list is sorted by instruction.
#[derive(Default, Trace)]
pub(crate) struct Notes<'gc> {
    #[trace(skip)]
    pub origins: Vec<Origin>,
    #[trace(skip)]
    pub tagged: Vec<Tagged>,
    /// The instructions of the nodes that are [implicit](crate::Tree::implicit).
    #[trace(skip)]
    pub hidden: Vec<std::ops::Range<usize>>,
    pub operands: Vec<OperandName<'gc>>,
    pub locals: Vec<LocalName<'gc>>,
    /// The names of the variables that the function captures, in their order.
    pub captures: Vec<Option<Symbol<'gc>>>,
}

impl<'gc> Notes<'gc> {
    pub fn operand_name(&self, index: usize, position: usize) -> Option<&OperandName<'gc>> {
        let first = self.operands.partition_point(|name| (name.instruction as usize) < index);
        let own = self.operands[first..].iter();
        own.take_while(|name| name.instruction as usize == index)
            .find(|name| usize::from(name.position) == position)
    }

    /// The named variables that are in scope at an instruction, oldest first.
    pub fn locals_at(&self, index: usize) -> impl Iterator<Item = &LocalName<'gc>> {
        let begun = self.locals.iter().take_while(move |local| local.start as usize <= index);
        begun.filter(move |local| index < local.end as usize)
    }

    /// For each instruction, whether it is in an implicit node.
    pub fn hidden_instructions(&self) -> Vec<bool> {
        let mut is_hidden = vec![false; self.origins.len()];
        self.hidden.iter().for_each(|range| is_hidden[range.clone()].fill(true));
        is_hidden
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.origins)
            + size_of_val(&*self.tagged)
            + size_of_val(&*self.operands)
            + size_of_val(&*self.locals)
    }
}
