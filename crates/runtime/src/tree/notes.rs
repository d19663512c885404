//! What a front end says about its tree for errors and tools. None of it changes what the code does.

use porcini_heap::Symbol;

use super::generate::{Built, Generator};
use super::{Expr, Kind, Tree, Variable};
use crate::SourceTag;
use crate::bytecode::Tagged;

pub(super) struct NodeTag {
    tag: &'static SourceTag,
    line: u32,
    /// The node that it ends with.
    last: Expr,
    /// As the node's own `tag`, for the one before.
    earlier: u32,
}

impl<'gc> Tree<'gc> {
    /// Gives an expression a name for error messages, such as `("global", "print")`. A fault that
    /// blames it as an operand finds the name through [`Frame::operand_name`](crate::Frame::operand_name).
    pub fn named(&mut self, expression: Expr, kind: &'static str, name: Symbol<'gc>) -> Expr {
        self.names.push((kind, name));
        self.nodes[expression.0 as usize].name = self.names.len() as u32;
        expression
    }

    /// Says which file the code is from, unless [`Tree::for_source`] has.
    pub fn set_path(&mut self, path: &std::path::Path) {
        std::rc::Rc::make_mut(&mut self.source).path = Some(path.into());
    }

    /// Gives a variable the name by which debuggers show it. They show none that lacks one.
    pub fn name_variable(&mut self, variable: Variable, name: Symbol<'gc>) -> Variable {
        self.variables[variable.0 as usize].name = Some(name);
        variable
    }

    /// The statement that shows a variable under a name for the rest of its block.
    pub fn alias(&mut self, variable: Variable, name: Symbol<'gc>) -> Expr {
        self.add(Kind::Alias(variable, name))
    }

    /// Makes a node a location for tools, on the line that was last set. The tag is
    /// [`SourceTag::Statement`], or one of the language's own.
    pub fn tag(&mut self, node: Expr, tag: &'static SourceTag) -> Expr {
        self.tag_all(&[node], tag);
        node
    }

    /// As [`Tree::tag`], for statements that will follow each other in a block, as one location.
    pub fn tag_all(&mut self, statements: &[Expr], tag: &'static SourceTag) {
        let Some((first, &last)) = statements.first().zip(statements.last()) else { return };
        let latest = self.tags.len() as u32 + 1;
        let earlier = std::mem::replace(&mut self.nodes[first.0 as usize].tag, latest);
        self.tags.push(NodeTag { tag, line: self.line, last, earlier });
    }

    /// Says that a node is the language's doing, not the program's: tools find no branch in it, and
    /// no new line.
    pub fn implicit(&mut self, node: Expr) -> Expr {
        self.nodes[node.0 as usize].is_hidden = true;
        node
    }

    /// Fixes the first variables that a function from [`Tree::end_function`] captures, and their order.
    pub fn order_captures(&mut self, function: Expr, variables: Vec<Variable>) {
        let Kind::Closure(index) = self.node(function).kind else {
            panic!("only a function captures variables")
        };
        variables.iter().for_each(|it| self.variables[it.0 as usize].is_captured = true);
        self.functions[index as usize].captured = variables;
    }
}

impl Generator<'_, '_, '_> {
    /// Generates a node, and notes what the front end has said about it.
    #[inline]
    pub(super) fn noting<T>(
        &mut self,
        expression: Expr,
        generate: impl FnOnce(&mut Self) -> Built<T>,
    ) -> Built<T> {
        let (node, start) = (self.tree.node(expression), self.code.position());
        // A node passes through here again when it is generated in terms of itself.
        let is_new = self.noted.replace(expression.0) != Some(expression.0);
        let mut link = node.tag;
        while let Some(index) = link.checked_sub(1).filter(|_| is_new) {
            let NodeTag { tag, line, last, earlier } = self.tree.tags[index as usize];
            self.open_tags.push((self.code.notes.tagged.len(), last.0));
            let (instruction, end) = (start as u32, start as u32);
            self.code.notes.tagged.push(Tagged { instruction, end, line, tag });
            link = earlier;
        }
        let result = generate(self)?;
        self.noted = None;
        if is_new {
            self.end_tags(expression);
        }
        if node.is_hidden && is_new && self.code.position() != start {
            self.code.notes.hidden.push(start..self.code.position());
        }
        Ok(result)
    }

    /// Ends the tags that end with a node.
    #[inline]
    pub(super) fn end_tags(&mut self, node: Expr) {
        while let Some((index, _)) = self.open_tags.pop_if(|(_, last)| *last == node.0) {
            self.code.notes.tagged[index].end = self.code.position() as u32;
        }
    }

    /// Gives a variable's name to its register, if it has one.
    pub(super) fn show(&mut self, variable: Variable, register: usize) {
        if let Some(name) = self.tree.variables[variable.0 as usize].name {
            self.code.name_register(register, name);
        }
    }
}
