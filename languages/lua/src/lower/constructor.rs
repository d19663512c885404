//! Lowers table constructors.

use porcini::{Expr, Gc, Shape};

use super::Lowering;
use super::expression::Results;
use crate::operations::{NewTable, SetField, SetIndex, SetList, SetListFromValues};
use crate::syntax::ast::{Field, List, StrId};

/// The most positional fields that wait in registers.
pub(super) const MAX_RUN: usize = 50;

impl<'gc> Lowering<'_, 'gc> {
    /// The shape that a table starts with, which has the first of its fields if those have names.
    /// `later` are the names that it is likely to be given afterwards: it gets room for them.
    pub(super) fn first_shape(&mut self, fields: &[Field], later: &[StrId]) -> Gc<'gc, Shape<'gc>> {
        let names = fields
            .iter()
            .filter_map(|field| if let Field::Named(name, _) = field { Some(*name) } else { None });
        let extra = later
            .iter()
            .filter(|&&name| !names.clone().take(Shape::MAX_INLINE).any(|known| known == name));
        let mut shape = Shape::empty(self.cx, extra.count() + names.clone().count());
        while let Some(&Field::Named(name, _)) = fields.get(shape.len())
            && shape.len() < shape.inline_capacity()
            && let Some(larger) = shape.with_property(self.cx, self.symbol(name))
        {
            shape = larger;
        }
        shape
    }

    /// All the values of a few positional fields, if the last may have any number. In one list, they
    /// make an array of the right size.
    fn open_list(&mut self, fields: &[Field]) -> Option<Expr> {
        const MAX_FIELDS: usize = 8;
        let positional =
            |field: &Field| if let Field::Positional(value) = *field { Some(value) } else { None };
        let (last, leading) = fields.split_last().filter(|_| fields.len() <= MAX_FIELDS)?;
        let last = positional(last).filter(|&last| self.chunk[last].is_multi_valued())?;
        let leading: smallvec::SmallVec<[_; MAX_FIELDS]> =
            leading.iter().map(positional).collect::<Option<_>>()?;
        let leading: smallvec::SmallVec<[_; MAX_FIELDS]> =
            leading.into_iter().map(|value| self.value(value)).collect();
        let rest = self.expression(last, Results::All);
        Some(if leading.is_empty() { rest } else { self.tree.values(&leading, Some(rest)) })
    }

    pub(super) fn constructor(&mut self, fields: List<Field>, line: u32, later: &[StrId]) -> Expr {
        let fields = &self.chunk[fields];
        if let Some(table) = self.data_table(fields, line, later) {
            return table;
        }
        let shape = self.first_shape(fields, later);
        let (first, mut rest) = fields.split_at(shape.len());
        let mut initial = Vec::new();
        for &field in first {
            if let Field::Named(name, value) = field {
                initial.push(self.named_value(value, name));
            }
        }
        initial.insert(0, self.tree.constant(shape));
        let table = self.tree.at(line).operation::<NewTable>(&initial);
        if rest.is_empty() {
            return table;
        }
        let mut statements = Vec::new();
        let table = self.hold(table, &mut statements);
        let (table, mut positional) = (self.tree.load(table), 0);
        while let [first, ..] = rest {
            let mut taken = 1;
            statements.push(match *first {
                Field::Named(name, value) => {
                    let operands = [table, self.string(name), self.named_value(value, name)];
                    self.tree.at(line).operation::<SetField>(&operands)
                }
                Field::Keyed { key, value, line } => {
                    let operands = [table, self.value(key), self.value(value)];
                    self.tree.at(line).operation::<SetIndex>(&operands)
                }
                Field::Positional(_) if let Some(values) = self.open_list(rest) => {
                    taken = rest.len();
                    let operands = [table, self.tree.constant(positional), values];
                    self.tree.at(line).operation::<SetListFromValues>(&operands)
                }
                Field::Positional(_) => {
                    let mut operands = vec![table, self.tree.constant(positional)];
                    for (index, field) in rest.iter().enumerate().take(MAX_RUN) {
                        match *field {
                            Field::Positional(value)
                                if index + 1 < rest.len()
                                    || !self.chunk[value].is_multi_valued() =>
                            {
                                operands.push(self.value(value));
                            }
                            _ => break,
                        }
                    }
                    taken = operands.len() - 2;
                    positional += taken as i64;
                    self.tree.at(line).operation::<SetList>(&operands)
                }
            });
            rest = &rest[taken..];
        }
        statements.push(table);
        self.tree.block(&statements)
    }
}
