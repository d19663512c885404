//! Evaluates guest calls: finds the callee, then inlines it or calls its entry point.

use porcini_graph::{Edge, End, ExitReason, Moment, Node, Op, Type, Values};
use porcini_heap::internal::RawObject;
use porcini_heap::{Gc, Tag, Value};
use porcini_runtime::Prototype;
use porcini_runtime::internal::{Decoded, Operand};

use super::flow::{Activation, Returns, assign};
use super::inlining::profile_of_callee;
use super::{Evaluator, PrototypeRef, Result, sequences};
use crate::native::{REGISTER_ARGUMENTS, Stubs};

/// The longest list that is taken apart into separate arguments.
const MAX_UNROLLED: u64 = 16;

#[derive(Clone)]
pub(super) struct Call {
    /// The instruction that makes it.
    pub index: usize,
    /// The state before that.
    pub before: Node,
    pub callee: Node,
    pub arguments: Values,
    /// A list of further arguments.
    pub rest: Option<Node>,
    pub is_tail: bool,
    pub keeps_all: bool,
}

impl Evaluator<'_> {
    pub(super) fn call_instruction(
        &mut self,
        frame: &mut Activation,
        index: usize,
        mut registers: Values,
        call: Decoded<'_>,
    ) -> Result {
        let Decoded::Call { parts, spreads, is_tail, result, keeps_all } = call else {
            unreachable!()
        };
        let instruction = frame.instruction(index);
        let in_place = parts.iter().filter(
            |part| matches!(part, Operand::Register(register) if *register >= instruction.window()),
        );
        registers.truncate(instruction.window() + in_place.count());
        let state = self.begin_instruction(frame, index, &registers)?;
        let mut arguments: Values =
            parts.iter().map(|&part| self.operand(&registers, part)).collect();
        let (callee, rest) = (arguments.remove(0), if spreads { arguments.pop() } else { None });
        registers.truncate(instruction.window());
        let call = Call { index, before: state, callee, arguments, rest, is_tail, keeps_all };

        if instruction.has_needed_handler() {
            let (cx, caller) = (self.cx(), self.object(frame.prototype.raw()));
            let handler = self.compute(sequences::handler::twin, &[cx, caller, callee])?;
            let others = self.require(sequences::is_function::twin, &[handler])?;
            let mut handled = Call { callee: handler, ..call.clone() };
            handled.arguments.insert(0, callee);
            let origin = self.origin;
            self.profiled_call(frame, handled, registers.clone(), result)?;
            self.join(others);
            self.origin = origin;
            self.assembler.set_origin(origin);
        } else if frame.profile.sole_callee(index).is_err_and(|has_run| has_run) {
            let other = self.require(sequences::is_function::twin, &[callee])?;
            self.exit(other, ExitReason::Callee, &[state]);
        }
        self.profiled_call(frame, call, registers, result)
    }

    /// Makes the call of a call instruction, for what that has seen.
    fn profiled_call(
        &mut self,
        frame: &mut Activation,
        mut call: Call,
        registers: Values,
        result: usize,
    ) -> Result {
        if !self.assembler.is_reachable() {
            return Ok(());
        }
        let Call { index, before: state, callee, .. } = call;
        match frame.profile.sole_callee(index) {
            Err(false) => self.exit_here(ExitReason::Unreached, &[state]),
            // What this code knows about the callee is better than what the site has seen.
            Ok(prototype) if self.known_prototype(callee)?.is_none() => {
                self.guard_callee(callee, prototype, state)?
            }
            _ => {}
        }
        if let Some(list) = call.rest {
            if !frame.instruction(index).has_spread_many() {
                let other = self.require(sequences::is_single::twin, &[list])?;
                self.exit(other, ExitReason::Callee, &[state]);
                call.arguments.extend(call.rest.take());
            } else if let Some(values) = self.unroll(list)? {
                call.arguments.extend(values);
                call.rest = None;
            }
        }
        self.call(frame, call, registers, result)
    }

    /// The values of a list whose length is known.
    fn unroll(&mut self, list: Node) -> Result<Option<Values>> {
        let length = self.compute(sequences::length::twin, &[list])?;
        let Some(length) = self.assembler.known(length).filter(|&length| length <= MAX_UNROLLED)
        else {
            return Ok(None);
        };
        let nth = |index| {
            let index = self.assembler.int(index);
            self.compute(sequences::nth::twin, &[list, index])
        };
        (0..length).map(nth).collect::<Result<_>>().map(Some)
    }

    /// The function in a value that is known to be one.
    fn known_function(&self, callee: Node) -> Option<Node> {
        let (tag, function) = self.assembler.graph().boxed(self.assembler.resolve(callee))?;
        (self.assembler.known(tag)? == Tag::FUNCTION.bits())
            .then(|| self.assembler.resolve(function))
    }

    fn known_prototype(&mut self, callee: Node) -> Result<Option<PrototypeRef>> {
        let Some(function) = self.known_function(callee) else { return Ok(None) };
        let prototype = self.compute(sequences::prototype::twin, &[function])?;
        let address = self.assembler.known(prototype).filter(|&address| address != 0);
        // SAFETY: it is the constant value of a function's prototype.
        Ok(address.map(|address| unsafe { Gc::from_raw(RawObject::at(address as usize)) }))
    }

    fn guard_callee(&mut self, callee: Node, prototype: PrototypeRef, state: Node) -> Result {
        let mut others = self.require(sequences::is_function::twin, &[callee])?;
        let function = self.assembler.assume_tag(callee, Tag::FUNCTION.bits());
        // Knowing the closure too makes its captured variables constants.
        let (node, expected) = match Prototype::sole_closure(prototype, self.vm.cx()) {
            Some((closure, _)) => (function, closure.raw()),
            None => (self.compute(sequences::prototype::twin, &[function])?, prototype.raw()),
        };
        others.extend(self.require_equal(node, expected.address() as u64));
        self.exit(others, ExitReason::Callee, &[state]);
        Ok(())
    }

    /// Makes a call from the current path, puts its result in a register, and goes on after it.
    pub(super) fn call(
        &mut self,
        frame: &mut Activation,
        call: Call,
        mut registers: Values,
        result: usize,
    ) -> Result {
        if !self.assembler.is_reachable() {
            return Ok(());
        }
        let awaiting = self.state(frame, Moment::Awaiting, call.index, &registers);
        let wants_one = !call.keeps_all;
        let expects_one = wants_one && !frame.instruction(call.index).has_adjusted_results();
        let frequency = self.frequency(frame, call.index);
        let target = self.known_prototype(call.callee)?.filter(|_| call.rest.is_none());
        let target =
            target.and_then(|it| Some((it, profile_of_callee(frame.profile, call.index, it)?)));
        let target =
            target.filter(|&target| self.should_inline(target, frequency, registers.len()));
        let returns = match target.zip(self.known_function(call.callee)) {
            Some(((target, profile), function)) => {
                let replaces_frame = call.is_tail && !target.is_builtin();
                let is_tail_called = self.value(Value::int(replaces_frame.into()));
                let mut callee = Activation::new(target, profile.split, function, is_tail_called);
                callee.frequency = frequency;
                if replaces_frame {
                    (callee.caller, callee.caller_expects_errors) =
                        (frame.caller, frame.caller_expects_errors);
                    let returns = self.inline_call(callee, &call.arguments, 0)?;
                    frame.returns.edges.extend(returns.edges);
                    frame.returns.unwinding.extend(returns.unwinding);
                    frame.returns.may_be_list |= returns.may_be_list;
                    return Ok(());
                }
                callee.caller = Some(awaiting);
                callee.caller_expects_errors = frame.instruction(call.index).has_thrown();
                self.inline_call(callee, &call.arguments, registers.len())?
            }
            None => self.call_entry(frame, &call, awaiting, expects_one)?,
        };
        self.unwind(frame, call.index, &registers, returns.unwinding)?;
        if !wants_one || !returns.may_be_list {
            for edge in returns.edges {
                let value = self.assembler.merge([edge])[0];
                assign(&mut registers, result, value);
                self.go_to(frame, call.index + 1, &registers);
            }
            return Ok(());
        }
        let Some(&(mut value)) = self.assembler.merge(returns.edges).first() else { return Ok(()) };
        if expects_one {
            let other = self.require(sequences::is_single::twin, &[value])?;
            self.exit(other, ExitReason::Result, &[awaiting, value]);
        } else {
            let first = self.assembler.int(0);
            value = self.compute(sequences::nth::twin, &[value, first])?;
        }
        assign(&mut registers, result, value);
        self.go_to(frame, call.index + 1, &registers);
        Ok(())
    }

    fn inline_call(
        &mut self,
        callee: Activation,
        arguments: &[Node],
        caller_registers: usize,
    ) -> Result<Returns> {
        let target = callee.prototype;
        let (named, extra) = arguments.split_at(arguments.len().min(target.parameters()));
        let mut registers = Values::from_slice(named);
        registers.resize(target.parameters(), self.value(target.padding()));
        if target.signature().variadic {
            let (cx, [start, length]) = (self.cx(), self.slice(extra));
            registers.push(self.compute(sequences::list::twin, &[cx, start, length])?);
        }
        self.inlined_calls += 1;
        self.outer_registers += caller_registers;
        let before = self.assembler.graph().node_count();
        let returns = self.evaluate(callee, 0, &registers);
        self.graph_sizes.insert(target.raw(), self.assembler.graph().node_count() - before);
        self.outer_registers -= caller_registers;
        returns
    }

    /// Calls without inlining. A tail call's results become the frame's own, and are not returned here.
    fn call_entry(
        &mut self,
        frame: &mut Activation,
        call: &Call,
        awaiting: Node,
        expects_one: bool,
    ) -> Result<Returns> {
        let (count, in_registers) = self.pass_arguments(call, awaiting)?;
        let inputs = |fixed: [Node; 3]| fixed.into_iter().chain(in_registers).collect::<Values>();
        let not_function = self.require(sequences::is_function::twin, &[call.callee])?;
        let function = self.assembler.assume_tag(call.callee, Tag::FUNCTION.bits());
        let entry = self.compute(sequences::entry::twin, &[function])?;
        let mut targets = Vec::new();
        if call.is_tail {
            for path in self.require(sequences::replaces_frame::twin, &[function])? {
                targets.push(Edge { path, values: [entry, function].into_iter().collect() });
            }
            // The interpreter tells a function of the first tail call that reaches it.
            let unprepared = self.require(sequences::takes_tail_calls::twin, &[function])?;
            self.exit(unprepared, ExitReason::Callee, &[call.before]);
            let count = self.compute(sequences::with_tail_flag::twin, &[count])?;
            match frame.caller {
                None => self.assembler.end(End::TailCall, &inputs([entry, function, count])),
                Some(caller) => {
                    let (inputs, expects_errors) =
                        (inputs([entry, function, count]), frame.caller_expects_errors);
                    let returns = self.guest_call(caller, inputs, false, expects_errors)?;
                    frame.returns.edges.extend(returns.edges);
                    frame.returns.unwinding.extend(returns.unwinding);
                    frame.returns.may_be_list = true;
                }
            }
        }
        targets.extend(self.assembler.leave_with(&[entry, function]));
        for path in not_function {
            self.assembler.enter(Some(path));
            self.write_transfer(0, call.callee);
            let through_driver = [
                self.assembler.int(Stubs::get().interpret as u64),
                self.assembler.constant(Type::Ref, 0),
            ];
            targets.extend(self.assembler.leave_with(&through_driver));
        }
        let [entry, function] = self.assembler.merge(targets)[..] else {
            return Ok(Returns::default());
        };
        let expects_errors = frame.instruction(call.index).has_thrown();
        self.guest_call(awaiting, inputs([entry, function, count]), expects_one, expects_errors)
    }

    /// Gives the number of arguments and those that go in registers, and puts the others in the
    /// transfer area.
    fn pass_arguments(
        &mut self,
        call: &Call,
        awaiting: Node,
    ) -> Result<(Node, [Node; REGISTER_ARGUMENTS])> {
        (1..)
            .zip(&call.arguments)
            .skip(REGISTER_ARGUMENTS)
            .for_each(|(slot, &argument)| self.write_transfer(slot, argument));
        let (leading, nil) =
            (self.assembler.int(call.arguments.len() as u64), self.value(Value::NIL));
        let mut in_registers =
            std::array::from_fn(|index| call.arguments.get(index).copied().unwrap_or(nil));
        let Some(rest) = call.rest else { return Ok((leading, in_registers)) };
        let (cx, first) = (self.cx(), self.address(self.vm.transfer().wrapping_add(1)));
        let [fits, count] =
            self.inline(sequences::spread_all::twin, &[cx, first, leading, rest])?[..]
        else {
            return Ok((leading, in_registers));
        };
        let (passed, too_many) = self.assembler.branch(fits);
        let thrown = self.thrown();
        self.exit(too_many, ExitReason::Interrupt, &[awaiting, thrown]);
        self.assembler.enter(passed);
        for (index, argument) in in_registers.iter_mut().enumerate().skip(call.arguments.len()) {
            let position = self.assembler.int((index - call.arguments.len()) as u64);
            *argument = self.compute(sequences::nth::twin, &[rest, position])?;
        }
        Ok((count, in_registers))
    }

    /// The call itself. One test of the result covers errors and, if wanted, lists.
    fn guest_call(
        &mut self,
        waiting: Node,
        mut inputs: Values,
        expects_one: bool,
        expects_errors: bool,
    ) -> Result<Returns> {
        inputs.insert(0, waiting);
        let results = self.assembler.emit(Op::GuestCall, Type::Value, &inputs);
        let mut unexpected = if expects_one {
            self.require(sequences::is_single::twin, &[results])?
        } else {
            self.require(sequences::has_succeeded::twin, &[results])?
        };
        unexpected.extend(self.require_valid());
        self.assembler.take_boundary_effects();
        let edges = self.assembler.leave_with(&[results]).into_iter().collect();
        self.join(unexpected);
        let failed = if expects_errors {
            self.require(sequences::has_succeeded::twin, &[results])?
        } else {
            Vec::new()
        };
        self.exit_here(ExitReason::Result, &[waiting, results]);
        self.join(failed);
        let unwinding = self.start_unwinding(waiting, expects_errors)?.into_iter().collect();
        Ok(Returns { edges, may_be_list: !expects_one, unwinding })
    }
}
