//! Lowers the tables of data files.
//!
//! Code for a constructor takes many times the room of the table that it makes. So in a large
//! chunk, a constructor that holds only literals, and runs once per run of the chunk, becomes a
//! compact recipe that one native function follows.

use porcini::{
    Cx, Expr, Gc, HeapType, IntoValue, Object, Owned, Result, Root, Shape, Symbol, Trace, Value,
    Values,
};

use super::Lowering;
use super::constructor::MAX_RUN;
use crate::library::arguments::{Invocation, list_in};
use crate::library::define::{native, scoped};
use crate::syntax::ast::{self, ExprId, Field, StrId};
use crate::table::{self, Table};

/// A chunk with fewer expressions is lowered to code throughout.
const MIN_EXPRESSIONS: usize = 50_000;
/// How many of the latest shapes a new one is looked for among.
const RECENT_SHAPES: usize = 16;

/// An instruction for a stack of values.
#[derive(Clone, Copy)]
enum Step {
    Nil,
    Boolean(bool),
    SmallInteger(i32),
    /// These two push the number at an index.
    Integer(u32),
    Float(u32),
    String(StrId),
    /// Replaces the values of the properties of the shape at an index by a table with them.
    NewTable(u32),
    /// These three store what is above a table in it.
    SetName(StrId),
    SetKey,
    SetList {
        count: u8,
        earlier: u32,
    },
}

/// The steps of all the data in a chunk, and what they refer to.
#[derive(Default, Trace)]
pub(super) struct Recipe<'gc> {
    #[trace(skip)]
    steps: Vec<Step>,
    #[trace(skip)]
    numbers: Vec<u64>,
    shapes: Vec<Gc<'gc, Shape<'gc>>>,
    strings: Vec<Option<Symbol<'gc>>>,
}

#[derive(HeapType, Trace)]
struct Shared<'gc>(Owned<Recipe<'gc>>);

/// A recipe that is being written, with the constants for its calls.
pub(super) struct Data<'gc> {
    recipe: Recipe<'gc>,
    shared: Gc<'gc, Shared<'gc>>,
    builder: Expr,
    argument: Expr,
}

impl<'gc> Lowering<'_, 'gc> {
    /// The call that builds a table, if its constructor is data.
    pub(super) fn data_table(
        &mut self,
        fields: &[Field],
        line: u32,
        later: &[StrId],
    ) -> Option<Expr> {
        let runs_once = self.function.id == self.chunk.main && self.function.loop_exit.is_none();
        if self.chunk.expression_count() < MIN_EXPRESSIONS || !runs_once || fields.is_empty() {
            return None;
        }
        let mut data = self.data.take().unwrap_or_else(|| {
            let shared = Gc::tenured(self.cx, Shared(Owned::default()));
            let builder = self.tree.constant(native(self.cx, "?", scoped!(build), &[]));
            Data {
                recipe: Recipe::default(),
                shared,
                builder,
                argument: self.tree.constant(shared),
            }
        });
        let (start, numbers) = (data.recipe.steps.len(), data.recipe.numbers.len());
        let call = self.table_steps(&mut data.recipe, fields, later).map(|()| {
            let range = self.tree.constant((start << 32 | data.recipe.steps.len()) as i64);
            self.tree.at(line).call(data.builder, &[data.argument, range], None)
        });
        if call.is_none() {
            data.recipe.steps.truncate(start);
            data.recipe.numbers.truncate(numbers);
        }
        self.data = Some(data);
        call
    }

    /// Hands the recipe over to the code that follows it.
    pub(super) fn finish_data(&mut self) {
        if let Some(Data { recipe, shared, .. }) = self.data.take() {
            let strings = std::mem::take(&mut self.symbols);
            *shared.borrow_mut(self.cx, &shared.0) = Recipe { strings, ..recipe };
        }
    }

    fn table_steps(
        &mut self,
        out: &mut Recipe<'gc>,
        fields: &[Field],
        later: &[StrId],
    ) -> Option<()> {
        let shape = self.first_shape(fields, later);
        let (first, rest) = fields.split_at(shape.len());
        for &field in first {
            if let Field::Named(_, value) = field {
                self.value_steps(out, value)?;
            }
        }
        let mut recent = out.shapes.iter().enumerate().rev().take(RECENT_SHAPES);
        let index = recent.find(|&(_, &known)| known == shape).map(|(index, _)| index);
        out.steps.push(Step::NewTable(index.unwrap_or(out.shapes.len()) as u32));
        out.shapes.extend(index.is_none().then_some(shape));
        let (mut earlier, mut count) = (0, 0);
        for (index, &field) in rest.iter().enumerate() {
            match field {
                Field::Named(name, value) => {
                    self.symbol(name);
                    self.value_steps(out, value)?;
                    out.steps.push(Step::SetName(name));
                }
                Field::Keyed { key, .. } if self.chunk[key] == ast::Expr::Nil => return None,
                Field::Keyed { key, value, .. } => {
                    self.value_steps(out, key)?;
                    self.value_steps(out, value)?;
                    out.steps.push(Step::SetKey);
                }
                Field::Positional(value) => {
                    self.value_steps(out, value)?;
                    count += 1;
                    if count == MAX_RUN
                        || !matches!(rest.get(index + 1), Some(Field::Positional(_)))
                    {
                        out.steps
                            .push(Step::SetList { count: count as u8, earlier: earlier as u32 });
                        (earlier, count) = (earlier + count, 0);
                    }
                }
            }
        }
        Some(())
    }

    fn value_steps(&mut self, out: &mut Recipe<'gc>, id: ExprId) -> Option<()> {
        let mut number = |bits| {
            out.numbers.push(bits);
            out.numbers.len() as u32 - 1
        };
        let step = match self.chunk[id] {
            ast::Expr::Nil => Step::Nil,
            ast::Expr::Boolean(value) => Step::Boolean(value),
            ast::Expr::Integer(value) => i32::try_from(value)
                .map_or_else(|_| Step::Integer(number(value as u64)), Step::SmallInteger),
            ast::Expr::Float(value) => Step::Float(number(value.to_bits())),
            ast::Expr::String(text) => {
                self.symbol(text);
                Step::String(text)
            }
            ast::Expr::Table(fields) => return self.table_steps(out, &self.chunk[fields], &[]),
            _ => return None,
        };
        out.steps.push(step);
        Some(())
    }
}

/// Follows a range of a recipe's steps. It pauses for collections, so that the nursery stays small.
fn build(call: &mut Invocation) -> Result<Root> {
    const STEPS_BETWEEN_PAUSES: usize = 4096;
    let range = call.with(|args| args.at(1).integer())? as usize;
    let (start, end) = (range >> 32, range & u32::MAX as usize);
    let mut saved = call.finish(|args| args.give(()))?;
    for first in (start..end).step_by(STEPS_BETWEEN_PAUSES) {
        saved = call.finish(|args| {
            let shared: Gc<Shared> = args.at(0).of_type("data")?;
            let mut stack = list_in(args.cx, &saved).as_slice().to_vec();
            let recipe = shared.0.borrow();
            for &step in &recipe.steps[first..end.min(first + STEPS_BETWEEN_PAUSES)] {
                recipe.follow(args.cx, step, &mut stack)?;
            }
            Ok(Values::from_slice(args.cx, &stack))
        })?;
        if let Some(due) = call.scope.with(|cx| cx.heap().due_collection()) {
            call.scope.collect(due)?;
        }
    }
    Ok(saved)
}

impl<'gc> Recipe<'gc> {
    fn follow(&self, cx: Cx<'gc>, step: Step, stack: &mut Vec<Value<'gc>>) -> Result<()> {
        let string = |id: StrId| self.strings[id.index()].expect("lowering has interned it");
        let value = match step {
            Step::Nil => Value::NIL,
            Step::Boolean(value) => Value::bool(value),
            Step::SmallInteger(value) => Value::int(value.into()),
            Step::Integer(index) => Value::int(self.numbers[index as usize] as i64),
            Step::Float(index) => Value::float(f64::from_bits(self.numbers[index as usize])),
            Step::String(id) => string(id).into_value(),
            Step::NewTable(index) => {
                let shape = self.shapes[index as usize];
                let below = stack.len() - shape.len();
                let table = Object::with_values(cx, shape, &stack[below..]);
                stack.truncate(below);
                table.into_value()
            }
            Step::SetName(id) => {
                return store(stack, 1, |table, it| {
                    table::set_name(cx, table, string(id), it[0]);
                    Ok(())
                });
            }
            Step::SetKey => {
                return store(stack, 2, |table, it| table::set(cx, table, it[0], it[1]));
            }
            Step::SetList { count, earlier } => {
                return store(stack, count.into(), |table, values| {
                    table::set_list(cx, table, earlier as usize, values)
                });
            }
        };
        stack.push(value);
        Ok(())
    }
}

/// Pops some values into the table below them.
fn store<'gc>(
    stack: &mut Vec<Value<'gc>>,
    count: usize,
    action: impl FnOnce(Table<'gc>, &[Value<'gc>]) -> Result<()>,
) -> Result<()> {
    let below = stack.len() - count;
    action(stack[below - 1].cast().expect("a table is being filled"), &stack[below..])?;
    stack.truncate(below);
    Ok(())
}
