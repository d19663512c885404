//! Generates blocks, conditions, jumps and handlers.
//!
//! A finalizer is generated again at each way out of its body, so at run time only errors need a
//! table.

use porcini_heap::Value;

use super::emitter::Jump;
use super::generate::{Built, Generator};
use super::{Expr, Kind, Label, List, Variable};
use crate::OperationInfo;
use crate::bytecode::{Handler, HandlerKind, Operand, Origin, opcode};
use crate::machine::Vm;
use crate::operation::Kind as OperationKind;

/// A label of an enclosing block.
pub(super) struct LabelState {
    label: Label,
    /// How many finalizers enclose it.
    finalizers: usize,
    /// Its position and its number of live registers, once it has been passed.
    placed: Option<(usize, usize)>,
    /// The jumps to it so far, each with its number of live registers.
    waiting: Vec<(usize, Jump)>,
}

#[derive(Clone, Copy)]
pub(super) struct Finalizer {
    error: Variable,
    body: Expr,
    /// The handler that covers the finalizer itself.
    outer: Option<u16>,
}

impl<'gc> Generator<'_, '_, 'gc> {
    pub(super) fn block(&mut self, statements: List, to: Option<usize>) -> Built {
        let (statements, outer_labels) = (self.tree.items(statements), self.labels.len());
        for &statement in statements {
            if let Kind::Place(label) = self.tree.node(statement).kind {
                self.labels.push(LabelState {
                    label,
                    finalizers: self.finalizers.len(),
                    placed: None,
                    waiting: Vec::new(),
                });
            }
        }
        let mut result = to;
        for (index, &statement) in statements.iter().enumerate() {
            match self.tree.node(statement).kind {
                Kind::Place(label) => self.place(label),
                Kind::Declare(variable, value) => {
                    self.code.line = self.tree.node(statement).line;
                    let register = self.noting(statement, |this| this.push(value))?;
                    self.bind(variable, register);
                }
                Kind::Alias(variable, name) => {
                    let home = self.locals.iter().rfind(|(local, _)| *local == variable);
                    self.code.name_register(home.expect("an alias needs its variable").1, name);
                }
                _ => match result.take_if(|_| index + 1 == statements.len()) {
                    Some(to) => self.value(statement, to)?,
                    None => self.effect(statement)?,
                },
            }
            self.end_tags(statement);
        }
        if let Some(to) = result {
            self.copy(to, Operand::Constant(Value::NIL));
        }
        self.labels.truncate(outer_labels);
        Ok(())
    }

    fn label_state(&mut self, label: Label) -> &mut LabelState {
        self.labels
            .iter_mut()
            .rfind(|state| state.label == label)
            .expect("a jump must be inside its label's block")
    }

    fn jump(&mut self) -> Jump {
        self.code.emit(opcode::JUMP, 0, &[]);
        self.code.last_jumps(true)
    }

    /// The jump that ends an arm of a choice, which has put its value in a register.
    fn jump_with(&mut self, value: Option<usize>) -> Jump {
        let (index, jump) = (self.code.position(), self.jump());
        self.code.notes.origins[index].is_carrying = value == Some(self.code.live);
        jump
    }

    fn place(&mut self, label: Label) {
        let (live, start) = (self.code.live, self.code.position());
        let mut waiting = std::mem::take(&mut self.label_state(label).waiting);
        let fewest = waiting.iter().map(|(live, _)| *live).min().unwrap_or(live);
        if fewest < live {
            // A jump that passes declarations lands where their registers are cleared.
            waiting.push((live, self.jump()));
            for register in fewest..live {
                self.code.land(
                    waiting.extract_if(.., |(live, _)| *live == register).map(|(_, jump)| jump),
                );
                self.code.live = register;
                self.copy(register, Operand::Constant(Value::NIL));
            }
            self.code.live = live;
        } else if start == 0
            || self.code.notes.tagged.last().is_some_and(|it| it.instruction as usize == start)
        {
            // No loop leads to the start of a function or a tagged node, so a probe there counts entries.
            waiting.push((live, self.jump()));
        }
        self.code.synthetic_since(start);
        self.code.land(waiting.into_iter().map(|(_, jump)| jump));
        self.label_state(label).placed = Some((self.code.position(), live));
    }

    pub(super) fn goto(&mut self, label: Label) -> Built {
        let &mut LabelState { finalizers, placed, .. } = self.label_state(label);
        self.run_finalizers(finalizers)?;
        if let Some((top, live)) = placed {
            self.code.emit(opcode::LOOP, 0, &[]);
            self.code.last_loops(top, live, Vm::of(self.tree.cx).thresholds.iterations);
        } else {
            let waiting = (self.code.live, self.jump());
            self.label_state(label).waiting.push(waiting);
        }
        Ok(())
    }

    pub(super) fn advance(
        &mut self,
        info: &'static OperationInfo,
        operands: List,
        top: Label,
    ) -> Built {
        assert!(
            info.kind == OperationKind::Advance && info.continuation.is_none() && !info.variadic,
            "{} cannot end a loop",
            info.name
        );
        let expressions = self.tree.items(operands);
        if let Kind::Load(counter) = self.tree.node(expressions[0]).kind {
            self.register_of(counter);
        }
        let (operands, _) = self.operands(info, expressions)?;
        let &mut LabelState { finalizers, placed, .. } = self.label_state(top);
        let here = (self.finalizers.len(), self.code.live);
        let Some((top, live)) = placed.filter(|&(_, live)| (finalizers, live) == here) else {
            panic!("a loop must end in the scope of its label, on variables and constants")
        };
        self.emit_operation(info, 0, &operands, 0);
        self.code.last_loops(top, live, Vm::of(self.tree.cx).thresholds.iterations);
        Ok(())
    }

    /// Gives the jumps that are taken when a condition's truth is `when`. Otherwise it falls through.
    fn branch(&mut self, condition: Expr, when: bool) -> Built<Vec<Jump>> {
        self.nested(condition, |this, kind| match kind {
            Kind::Not(inner) => this.branch(inner, !when),
            Kind::ShortCircuit(stops_on, left, right) => {
                let decided = this.branch(left, stops_on)?;
                let mut jumps = this.branch(right, when)?;
                if stops_on == when {
                    jumps.extend(decided)
                } else {
                    this.code.land(decided)
                }
                Ok(jumps)
            }
            Kind::Operation(info, operands) if info.kind == OperationKind::Predicate => {
                let (operands, variadic) = this.operands(info, this.tree.items(operands))?;
                this.emit_operation(info, 0, &operands, variadic);
                Ok(vec![this.code.last_jumps(when)])
            }
            _ => {
                let value = this.operand(condition)?;
                Ok(vec![this.test(value, when)])
            }
        })
    }

    fn test(&mut self, value: Operand<'gc>, when: bool) -> Jump {
        let truth = (self.tree.language.truth)();
        assert!(
            truth.kind == OperationKind::Predicate && truth.operands == 1,
            "{} cannot test a condition",
            truth.name
        );
        self.emit_operation(truth, 0, &[value], 0);
        self.code.last_jumps(when)
    }

    pub(super) fn truth_value(&mut self, condition: Expr, to: usize) -> Built {
        let fails = self.branch(condition, false)?;
        self.copy(to, Operand::Constant(Value::bool(true)));
        let done = self.jump_with(Some(to));
        self.code.land(fails);
        self.copy(to, Operand::Constant(Value::bool(false)));
        self.code.land([done]);
        Ok(())
    }

    pub(super) fn short_circuit(
        &mut self,
        stops_on: bool,
        left: Expr,
        right: Expr,
        to: usize,
    ) -> Built {
        let result = self.push(left)?;
        let decided = self.test(Operand::Register(result), stops_on);
        self.code.live = result;
        self.value(right, result)?;
        self.code.land([decided]);
        self.copy(to, Operand::Register(result));
        Ok(())
    }

    pub(super) fn choice(
        &mut self,
        condition: Expr,
        then: Expr,
        otherwise: Expr,
        to: Option<usize>,
    ) -> Built {
        let has_else = to.is_some() || !matches!(self.tree.node(otherwise).kind, Kind::Constant(_));
        let here = (self.finalizers.len(), None);
        if let Kind::Goto(label) = self.tree.node(then).kind
            && !has_else
            && matches!(self.label_state(label), state if (state.finalizers, state.placed) == here)
        {
            let (jumps, live) = (self.branch(condition, true)?, self.code.live);
            self.label_state(label).waiting.extend(jumps.into_iter().map(|jump| (live, jump)));
            return Ok(());
        }
        let arm = |this: &mut Self, arm| {
            if let Some(to) = to { this.value(arm, to) } else { this.effect(arm) }
        };
        let fails = self.branch(condition, false)?;
        arm(self, then)?;
        let done = has_else.then(|| self.jump_with(to));
        self.code.land(fails);
        arm(self, otherwise)?;
        self.code.land(done);
        Ok(())
    }

    /// Generates a body under a new handler. Gives the jump that its normal end takes, and leaves
    /// the emitter at the start of the handler, with the error in the last register.
    fn guarded(&mut self, kind: HandlerKind, body: impl FnOnce(&mut Self) -> Built) -> Built<Jump> {
        let number = u16::try_from(self.code.handlers.len()).ok();
        let Some(number) = number.filter(|&number| number != Origin::NO_HANDLER) else {
            return self.too_large("function has too many handlers");
        };
        let outer = self.code.handler.replace(number);
        self.code.handlers.push(Handler { kind, start: 0, register: self.code.live, outer });
        body(self)?;
        self.code.handler = outer;
        let done = self.jump();
        self.code.handlers[usize::from(number)].start = self.code.position();
        self.code.claim();
        Ok(done)
    }

    pub(super) fn try_catch(
        &mut self,
        body: Expr,
        error: Variable,
        handler: Expr,
        filter: Option<Variable>,
    ) -> Built {
        let filter = filter.map(|filter| self.register_of(filter));
        let done = self.guarded(HandlerKind::Catch { filter }, |this| this.effect(body))?;
        self.bind(error, self.code.live - 1);
        self.effect(handler)?;
        self.code.land([done]);
        Ok(())
    }

    pub(super) fn try_finally(&mut self, body: Expr, error: Variable, finalizer: Expr) -> Built {
        let finalizer = Finalizer { error, body: finalizer, outer: self.code.handler };
        let done = self.guarded(HandlerKind::Finally, |this| {
            this.finalizers.push(finalizer);
            this.effect(body)?;
            this.run_finalizers(this.finalizers.len() - 1)?;
            this.finalizers.pop();
            Ok(())
        })?;
        let thrown = Operand::Register(self.code.live - 1);
        let was_unwinding = std::mem::replace(&mut self.code.is_unwinding, true);
        self.finalize(finalizer, thrown)?;
        self.code.is_unwinding = was_unwinding;
        self.code.emit(opcode::RETHROW, 0, &[thrown]);
        self.code.synthetic_since(self.code.position() - 1);
        self.code.land([done]);
        Ok(())
    }

    /// Generates the enclosing finalizers, innermost first, but for the outermost `kept`.
    pub(super) fn run_finalizers(&mut self, kept: usize) -> Built {
        let (all, handler) = (self.finalizers.clone(), self.code.handler);
        while self.finalizers.len() > kept
            && let Some(finalizer) = self.finalizers.pop()
        {
            self.code.handler = finalizer.outer;
            self.finalize(finalizer, Operand::Constant(Value::NIL))?;
        }
        (self.finalizers, self.code.handler) = (all, handler);
        Ok(())
    }

    fn finalize(&mut self, finalizer: Finalizer, error: Operand<'gc>) -> Built {
        self.nested(finalizer.body, |this, _| {
            let start = this.code.position();
            this.copy(this.code.live, error);
            this.code.synthetic_since(start);
            let register = this.code.claim();
            this.bind(finalizer.error, register);
            this.effect(finalizer.body)
        })
    }
}
