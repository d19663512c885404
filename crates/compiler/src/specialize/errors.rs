//! Evaluates errors. One exits, unless the interpreter has seen an error pass at that instruction.
//!
//! Otherwise the driver first deals with it while the stack is whole. Then it stays pending on a path
//! that leaves each inlined frame in turn, until a handler takes it or the code returns it.

use porcini_graph::{Edge, End, ExitReason, Moment, Node, Op, Path, Type, Values};
use porcini_heap::{Tag, Value};
use porcini_runtime::internal::HandlerKind;

use super::flow::{Activation, assign};
use super::{Evaluator, Result, sequences};
use crate::native::{REGISTER_ARGUMENTS, Stubs};

impl Evaluator<'_> {
    /// What stands for the pending error in place of results.
    pub(super) fn thrown(&mut self) -> Node {
        self.assembler.constant_words(Type::Value, &[Tag::THROWN.bits(), 0])
    }

    /// Ends the current path, on which an instruction has raised the pending error.
    pub(super) fn throw(
        &mut self,
        frame: &mut Activation,
        index: usize,
        registers: &[Node],
    ) -> Result {
        let awaiting = self.state(frame, Moment::Awaiting, index, registers);
        let unwinding = self.start_unwinding(awaiting, frame.instruction(index).has_thrown())?;
        self.unwind(frame, index, registers, unwinding)
    }

    /// Ends the current path, on which an error is pending for a state. Gives the path on which frames
    /// are to be unwound.
    pub(super) fn start_unwinding(
        &mut self,
        awaiting: Node,
        is_expected: bool,
    ) -> Result<Option<Path>> {
        let (cx, thrown) = (self.cx(), self.thrown());
        if !is_expected {
            self.assembler.end(End::Exit(ExitReason::Error), &[awaiting, thrown]);
            return Ok(None);
        }
        let fresh = self.require(sequences::is_unwinding::twin, &[cx])?;
        let mut ready = Vec::from_iter(self.assembler.leave());
        self.join(fresh);
        let stub = self.assembler.int(Stubs::get().throw as u64);
        let call = [awaiting, stub, self.assembler.constant(Type::Ref, 0), self.assembler.int(0)];
        let arguments = [self.value(Value::NIL); REGISTER_ARGUMENTS];
        self.assembler.emit(Op::GuestCall, Type::Value, &[&call[..], &arguments].concat());
        ready.extend(self.assembler.leave());
        self.join(ready);
        let mut refused = self.require(sequences::unwinds_plainly::twin, &[cx])?;
        refused.extend(self.require_valid());
        self.exit(refused, ExitReason::Interrupt, &[awaiting, thrown]);
        Ok(self.assembler.leave())
    }

    /// Leads some paths that unwind to the handler of an instruction, or else out of the frame.
    pub(super) fn unwind(
        &mut self,
        frame: &mut Activation,
        index: usize,
        registers: &[Node],
        paths: impl IntoIterator<Item = Path>,
    ) -> Result {
        let Some(handler) = frame.profile.code.handlers_at(index).next() else {
            frame.returns.unwinding.extend(paths);
            return Ok(());
        };
        self.join(paths);
        if self.assembler.is_reachable() {
            let is_caught = handler.kind != HandlerKind::Finally;
            let arguments = [self.cx(), self.assembler.constant(Type::Choice, is_caught.into())];
            let error = self.compute(sequences::take_unwinding::twin, &arguments)?;
            let mut registers = Values::from_slice(&registers[..handler.register]);
            assign(&mut registers, handler.register, error);
            self.go_to(frame, handler.start, &registers);
        }
        Ok(())
    }

    /// Makes one current path of several.
    pub(super) fn join(&mut self, paths: impl IntoIterator<Item = Path>) {
        self.assembler.merge(paths.into_iter().map(|path| Edge { path, values: Values::new() }));
    }
}
