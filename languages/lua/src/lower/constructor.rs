//! Lowers table constructors.

use porcini::{Expr, Shape};

use super::Lowering;
use super::expression::Results;
use crate::operations::{NewTable, SetField, SetIndex, SetList, SetListFromValues};
use crate::syntax::ast::{Field, List, StrId};

/// The most positional fields that wait in registers.
const MAX_RUN: usize = 50;

impl Lowering<'_, '_> {
    /// `later` are the names that the table is likely to be given afterwards: it gets room for them.
    pub(super) fn constructor(&mut self, fields: List<Field>, line: u32, later: &[StrId]) -> Expr {
        let fields = &self.chunk[fields];
        let names = fields
            .iter()
            .filter_map(|field| if let Field::Named(name, _) = field { Some(*name) } else { None });
        let extra = later
            .iter()
            .filter(|&&name| !names.clone().take(Shape::MAX_INLINE).any(|known| known == name));
        let mut shape = Shape::empty(self.cx, extra.count() + names.clone().count());
        let mut initial = Vec::new();
        while let Some(&Field::Named(name, value)) = fields.get(initial.len())
            && shape.len() < shape.inline_capacity()
            && let Some(larger) = shape.with_property(self.cx, self.symbol(name))
        {
            shape = larger;
            initial.push(self.named_value(value, name));
        }
        let mut rest = &fields[initial.len()..];
        initial.insert(0, self.tree.constant(shape));
        let table = self.tree.at(line).operation::<NewTable>(&initial);
        if rest.is_empty() {
            return table;
        }
        let mut statements = Vec::new();
        let table = self.hold(table, &mut statements);
        let (table, mut positional) = (self.tree.load(table), 0);
        while let [first, others @ ..] = rest {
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
                Field::Positional(value)
                    if others.is_empty() && self.chunk[value].is_multi_valued() =>
                {
                    let operands = [
                        table,
                        self.tree.constant(positional),
                        self.expression(value, Results::All),
                    ];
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
