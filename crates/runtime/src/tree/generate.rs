//! Generates the bytecode of one function: variables, values and operations.
//!
//! An expression is generated toward a destination. That is either the first free register, or a
//! variable's, which only the expression's last instruction may write. A register counts as in use
//! only once it holds a value, so the collector never sees a stale one.

use porcini_heap::{Gc, IntoValue, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::branches::{Finalizer, LabelState};
use super::emitter::Emitter;
use super::{BuildError, Expr, FunctionInfo, Kind, Tree, Variable};
use crate::bytecode::{Bytecode, Operand, opcode};
use crate::machine::MAX_REGISTERS;
use crate::operation::Kind as OperationKind;
use crate::operation::built_in::{
    NewCapture, NewClosure, OuterCapture, ReadCapture, ReadOuter, WriteCapture, WriteOuter,
};
use crate::prototype::{Body, Code};
use crate::{Operation, OperationInfo, Prototype};

/// Deeper trees are refused, so that generating them needs a bounded stack.
const MAX_DEPTH: usize = 1000;

pub(super) type Built<T = ()> = Result<T, BuildError>;
pub(super) type Operands<'gc> = SmallVec<[Operand<'gc>; 3]>;
/// A prototype, and the variables that it captures.
type Generated<'gc> = (Gc<'gc, Prototype<'gc>>, Vec<Variable>);

/// What the functions of one tree have in common.
pub(super) struct Shared<'a, 'gc> {
    tree: &'a Tree<'gc>,
    /// A finalizer is generated once for each way out, but the functions in it only once.
    generated: FxHashMap<u32, Generated<'gc>>,
}

impl<'a, 'gc> Shared<'a, 'gc> {
    pub fn new(tree: &'a Tree<'gc>) -> Self {
        Self { tree, generated: FxHashMap::default() }
    }
}

pub(super) struct Generator<'s, 'a, 'gc> {
    shared: &'s mut Shared<'a, 'gc>,
    pub tree: &'a Tree<'gc>,
    pub code: Emitter<'gc>,
    /// The variables in scope, with their registers.
    pub locals: Vec<(Variable, usize)>,
    captured: Vec<Variable>,
    pub labels: Vec<LabelState>,
    pub finalizers: Vec<Finalizer>,
    depth: usize,
    /// The node that has just been entered.
    pub noted: Option<u32>,
    /// The tags that have begun, by their index in the notes, each with the node that ends it.
    pub open_tags: Vec<(usize, u32)>,
}

/// Where a variable is.
enum Home<'gc> {
    Register(usize),
    /// In the cell that this register holds.
    Cell(usize),
    /// In the function's capture with this index.
    Outer(Operand<'gc>),
}

pub(super) fn function<'gc>(
    shared: &mut Shared<'_, 'gc>,
    index: u32,
    captured: Vec<Variable>,
    depth: usize,
) -> Built<Generated<'gc>> {
    let (tree, (code, captured)) = (shared.tree, bytecode(shared, index, captured, depth)?);
    let FunctionInfo { signature, parameters, .. } = &tree.functions[index as usize];
    let counts = (signature.named_among(parameters.len()), captured.len());
    let body = Body::Bytecode(Code { built: code.into(), recipe: None });
    let source = tree.source.clone();
    Ok((Prototype::new(tree.cx, tree.language, source, signature.clone(), counts, body), captured))
}

/// The code of a function, and the variables that it captures.
pub(super) fn bytecode<'gc>(
    shared: &mut Shared<'_, 'gc>,
    index: u32,
    captured: Vec<Variable>,
    depth: usize,
) -> Built<(Box<Bytecode<'gc>>, Vec<Variable>)> {
    let tree = shared.tree;
    let info = &tree.functions[index as usize];
    let mut generator = Generator {
        shared,
        tree,
        code: Emitter::default(),
        locals: Vec::new(),
        captured,
        labels: Vec::new(),
        finalizers: Vec::new(),
        depth,
        noted: None,
        open_tags: Vec::new(),
    };
    generator.code.line = info.signature.line;
    let registers: Vec<usize> = info.parameters.iter().map(|_| generator.code.claim()).collect();
    let parameters = info.parameters.iter().copied().zip(registers);
    parameters.clone().for_each(|(parameter, register)| generator.show(parameter, register));
    parameters.for_each(|(parameter, register)| generator.house(parameter, register));
    match tree.node(info.body).kind {
        // Its variables stay in scope as the function returns.
        Kind::Block(statements) => generator.noting(info.body, |it| it.block(statements, None))?,
        _ => generator.effect(info.body)?,
    }
    generator.code.line = info.last_line;
    generator.code.emit(opcode::RETURN_ALL, 0, &[Operand::Constant(Values::NONE.into_value())]);
    if generator.code.most_live >= MAX_REGISTERS || !generator.code.fits() {
        return generator
            .too_large("function or expression needs too many registers or instructions");
    }
    let Generator { mut code, captured, .. } = generator;
    code.notes.tagged.retain(|tagged| tagged.instruction < tagged.end);
    code.notes.captures = captured.iter().map(|it| tree.variables[it.0 as usize].name).collect();
    Ok((Box::new(code.finish(tree.language.instructions)), captured))
}

impl<'gc> Generator<'_, '_, 'gc> {
    pub fn too_large<T>(&self, message: &'static str) -> Built<T> {
        Err(BuildError { message, line: self.code.line })
    }

    /// Generates part of a node. Registers and variables that it takes are free again afterwards.
    pub fn nested<T>(
        &mut self,
        expression: Expr,
        generate: impl FnOnce(&mut Self, Kind<'gc>) -> Built<T>,
    ) -> Built<T> {
        let node = self.tree.node(expression);
        let (live, locals) = (self.code.live, self.locals.len());
        let line = std::mem::replace(&mut self.code.line, node.line);
        if self.depth == MAX_DEPTH {
            return self.too_large("expression is nested too deeply");
        }
        self.depth += 1;
        let scope = self.code.begin_scope();
        let result = self.noting(expression, |this| generate(this, node.kind))?;
        self.code.end_scope(scope);
        self.depth -= 1;
        self.locals.truncate(locals);
        (self.code.live, self.code.line) = (live, line);
        Ok(result)
    }

    /// Makes a register that holds a variable's first value its home.
    pub fn bind(&mut self, variable: Variable, register: usize) {
        self.show(variable, register);
        self.house(variable, register);
    }

    fn house(&mut self, variable: Variable, register: usize) {
        if self.tree.variables[variable.0 as usize].is_captured {
            self.emit_operation(NewCapture::info(), register, &[Operand::Register(register)], 0);
            self.code.synthetic_since(self.code.position() - 1);
        }
        self.locals.push((variable, register));
    }

    fn home(&mut self, variable: Variable) -> Home<'gc> {
        let is_captured = self.tree.variables[variable.0 as usize].is_captured;
        match self.locals.iter().rfind(|(local, _)| *local == variable) {
            Some(&(_, register)) if is_captured => Home::Cell(register),
            Some(&(_, register)) => Home::Register(register),
            None => {
                let index = self
                    .captured
                    .iter()
                    .position(|&known| known == variable)
                    .unwrap_or(self.captured.len());
                if index == self.captured.len() {
                    self.captured.push(variable);
                }
                Home::Outer(Operand::Constant(Value::int(index as i64)))
            }
        }
    }

    pub fn register_of(&mut self, variable: Variable) -> usize {
        let Home::Register(register) = self.home(variable) else {
            panic!("this variable must not be captured")
        };
        register
    }

    /// The operand for an expression that needs no instruction.
    pub fn simple(&mut self, expression: Expr) -> Option<Operand<'gc>> {
        match self.tree.node(expression).kind {
            Kind::Constant(value) => Some(Operand::Constant(value)),
            Kind::Load(variable) => match self.home(variable) {
                Home::Register(register) => Some(Operand::Register(register)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Evaluates an expression into a new register.
    pub fn push(&mut self, expression: Expr) -> Built<usize> {
        self.value(expression, self.code.live)?;
        Ok(self.code.claim())
    }

    pub fn operand(&mut self, expression: Expr) -> Built<Operand<'gc>> {
        self.simple(expression).map_or_else(|| self.push(expression).map(Operand::Register), Ok)
    }

    pub fn copy(&mut self, to: usize, from: Operand<'gc>) {
        if !matches!(from, Operand::Register(register) if register == to) {
            self.code.emit(opcode::MOVE, to, &[from]);
        }
    }

    pub fn name_operand(&mut self, position: usize, expression: Expr) {
        if let Some(index) = self.tree.node(expression).name.checked_sub(1) {
            self.code.name_operand(position, self.tree.names[index as usize]);
        }
    }

    /// Evaluates an operation's operands. Gives the fixed ones, and the count of the others.
    pub fn operands(
        &mut self,
        info: &OperationInfo,
        expressions: &[Expr],
    ) -> Built<(Operands<'gc>, usize)> {
        let suits = if info.variadic {
            expressions.len() >= info.operands
        } else {
            expressions.len() == info.operands
        };
        assert!(suits, "{} takes {} operands", info.name, info.operands);
        let (fixed, variadic) = expressions.split_at(info.operands);
        let mut operands = Operands::new();
        for (position, &expression) in fixed.iter().enumerate() {
            // A variable is read when the operation runs, unless a later operand may assign it.
            let is_stable = matches!(self.tree.node(expression).kind, Kind::Constant(_))
                || !expressions[position + 1..].iter().any(|&later| self.tree.node(later).assigns);
            operands.push(if is_stable {
                self.operand(expression)?
            } else {
                Operand::Register(self.push(expression)?)
            });
        }
        for &expression in variadic {
            self.push(expression)?;
        }
        (0..)
            .zip(fixed)
            .for_each(|(position, &expression)| self.name_operand(position, expression));
        Ok((operands, variadic.len()))
    }

    /// Emits an operation, and after it the continuation that takes the result of its call.
    pub fn emit_operation(
        &mut self,
        info: &'static OperationInfo,
        result: usize,
        operands: &[Operand<'gc>],
        variadic: usize,
    ) {
        let opcode = self.tree.language.instructions.opcode(info);
        let opcode = opcode.unwrap_or_else(|| {
            panic!("{} is not in the instruction set of {}", info.name, self.tree.language.name)
        });
        let constant = |position: usize| {
            if let Operand::Constant(value) = operands[position] { Some(value) } else { None }
        };
        assert!(
            (info.accepts_constants)(&constant),
            "{} needs a constant operand of its declared type",
            info.name
        );
        let writes = info.kind == OperationKind::Value && info.continuation.is_none();
        let call_result = if writes { result } else { self.code.live };
        self.code.emit(opcode, call_result, operands).count.set(variadic as u16);
        if let Some(next) = info.continuation.map(|info| info()) {
            let suits = next.kind == info.kind
                && (1..=1 + info.operands).contains(&next.operands)
                && !next.variadic;
            assert!(
                suits && next.continuation.is_none(),
                "{} cannot continue {}",
                next.name,
                info.name
            );
            let inputs: Operands = [Operand::Register(self.code.claim())]
                .iter()
                .chain(operands)
                .copied()
                .take(next.operands)
                .collect();
            self.emit_operation(next, result, &inputs, 0);
            self.code.synthetic_since(self.code.position() - 1);
            self.code.live -= 1;
        }
    }

    /// Evaluates an expression into a register.
    pub fn value(&mut self, expression: Expr, to: usize) -> Built {
        self.nested(expression, |this, kind| {
            match kind {
                Kind::Constant(value) => this.copy(to, Operand::Constant(value)),
                Kind::Load(variable) => match this.home(variable) {
                    Home::Register(register) => this.copy(to, Operand::Register(register)),
                    Home::Cell(cell) => {
                        this.emit_operation(ReadCapture::info(), to, &[Operand::Register(cell)], 0)
                    }
                    Home::Outer(index) => this.emit_operation(ReadOuter::info(), to, &[index], 0),
                },
                Kind::Operation(info, operands) if info.kind == OperationKind::Value => {
                    let (operands, variadic) = this.operands(info, this.tree.items(operands))?;
                    this.emit_operation(info, to, &operands, variadic);
                }
                Kind::Operation(info, _) if info.kind == OperationKind::Predicate => {
                    this.truth_value(expression, to)?
                }
                Kind::Not(_) => this.truth_value(expression, to)?,
                Kind::Call { parts, spreads, keeps_all } => {
                    this.call(parts, spreads, keeps_all, false, to)?
                }
                Kind::Closure(index) => this.closure(index, to)?,
                Kind::Block(statements) => this.block(statements, Some(to))?,
                Kind::If(condition, then, otherwise) => {
                    this.choice(condition, then, otherwise, Some(to))?
                }
                Kind::ShortCircuit(stops_on, left, right) => {
                    this.short_circuit(stops_on, left, right, to)?
                }
                _ => {
                    this.effect(expression)?;
                    this.copy(to, Operand::Constant(Value::NIL));
                }
            }
            Ok(())
        })
    }

    /// Evaluates an expression and drops its value.
    pub fn effect(&mut self, expression: Expr) -> Built {
        self.nested(expression, |this, kind| match kind {
            Kind::Constant(_) | Kind::Load(_) => Ok(()),
            Kind::Store(variable, value) => this.store(variable, value),
            Kind::Declare(..) | Kind::Alias(..) | Kind::Place(_) => {
                panic!("a declaration or a label must be a statement of a block")
            }
            Kind::Operation(info, operands) if info.kind == OperationKind::Effect => {
                let (operands, variadic) = this.operands(info, this.tree.items(operands))?;
                this.emit_operation(info, 0, &operands, variadic);
                Ok(())
            }
            Kind::Operation(info, _) if info.kind == OperationKind::Advance => {
                panic!("{} can only end a loop", info.name)
            }
            // Keeping all the results saves reducing them to one.
            Kind::Call { parts, spreads, .. } => {
                this.call(parts, spreads, true, false, this.code.live)
            }
            Kind::Block(statements) => this.block(statements, None),
            Kind::If(condition, then, otherwise) => this.choice(condition, then, otherwise, None),
            Kind::Goto(label) => this.goto(label),
            Kind::Advance(info, operands, top) => this.advance(info, operands, top),
            Kind::Return { values, is_single, is_tail_call } => {
                this.leave(values, is_single, is_tail_call)
            }
            Kind::Catch { body, error, handler, filter } => {
                this.try_catch(body, error, handler, filter)
            }
            Kind::Finally { body, error, finalizer } => this.try_finally(body, error, finalizer),
            _ => this.value(expression, this.code.live),
        })
    }

    fn store(&mut self, variable: Variable, value: Expr) -> Built {
        let (info, place) = match self.home(variable) {
            Home::Register(register) => return self.value(value, register),
            Home::Cell(cell) => (WriteCapture::info(), Operand::Register(cell)),
            Home::Outer(index) => (WriteOuter::info(), index),
        };
        let value = self.operand(value)?;
        self.emit_operation(info, 0, &[place, value], 0);
        Ok(())
    }

    fn closure(&mut self, index: u32, to: usize) -> Built {
        if !self.shared.generated.contains_key(&index) {
            let generated = function(
                self.shared,
                index,
                self.tree.functions[index as usize].captured.clone(),
                self.depth,
            )?;
            self.shared.generated.insert(index, generated);
        }
        let (prototype, captured) = self.shared.generated[&index].clone();
        let start = self.code.position();
        for &variable in &captured {
            match self.home(variable) {
                Home::Cell(cell) => self.copy(self.code.live, Operand::Register(cell)),
                Home::Outer(index) => {
                    self.emit_operation(OuterCapture::info(), self.code.live, &[index], 0)
                }
                Home::Register(_) => panic!("a variable is used outside its scope"),
            }
            self.code.claim();
        }
        self.code.synthetic_since(start);
        self.emit_operation(
            NewClosure::info(),
            to,
            &[Operand::Constant(prototype.into_value())],
            captured.len(),
        );
        Ok(())
    }
}
