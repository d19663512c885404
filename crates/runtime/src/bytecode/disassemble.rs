//! Lists bytecode: index, source line, instruction, and the specializations in use.

use std::fmt::{Display, Formatter, Result};

use super::{Bytecode, Decoded, Effect, Operand};
use crate::operation::site::FALLBACK;

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Operand::Register(register) => write!(f, "r{register}"),
            Operand::Constant(value) => write!(f, "{value:?}"),
        }
    }
}

fn list<'gc>(operands: impl Iterator<Item = Operand<'gc>>) -> String {
    operands.map(|operand| operand.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Bytecode<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for (index, instruction) in self.instructions().iter().enumerate() {
            write!(f, "{index:4} [{}] ", self.line(index))?;
            match self.decode(index) {
                Decoded::Move { to, from } => write!(f, "r{to} = {from}")?,
                Decoded::Jump(to) => write!(f, "jump {to}")?,
                Decoded::Loop(to) => write!(f, "loop {to}")?,
                Decoded::Return { value, is_single } => {
                    write!(f, "return {value}{}", if is_single { "" } else { "..." })?
                }
                Decoded::Rethrow(value) => write!(f, "rethrow {value}")?,
                Decoded::Call { parts, spreads, is_tail, result, keeps_all } => {
                    let dots = |present| if present { "..." } else { "" };
                    let (tail, arguments) =
                        (if is_tail { "tail " } else { "" }, list(parts[1..].iter().copied()));
                    write!(
                        f,
                        "r{result}{} = {tail}call {}({arguments}{})",
                        dots(keeps_all),
                        parts[0],
                        dots(spreads)
                    )?;
                }
                Decoded::Operation { info, fixed, variadic, effect, .. } => {
                    let text = format!(
                        "{}({})",
                        info.name,
                        list(fixed.into_iter().chain(variadic.map(Operand::Register)))
                    );
                    match effect {
                        Effect::None => f.write_str(&text),
                        Effect::Write(to) => write!(f, "r{to} = {text}"),
                        Effect::Branch { when, to } => {
                            write!(f, "if {}{text} jump {to}", if when { "" } else { "not " })
                        }
                        Effect::Advance { counter, to } => {
                            write!(f, "while r{counter} = {text} loop {to}")
                        }
                    }?;
                    let names = info
                        .specializations
                        .iter()
                        .copied()
                        .enumerate()
                        .chain([(FALLBACK, "fallback")]);
                    for (_, name) in
                        names.filter(|(bit, _)| instruction.active.get() & 1 << bit != 0)
                    {
                        write!(f, " #{name}")?;
                    }
                }
            }
            if let Some(handler) = self.handlers_at(index).next() {
                write!(f, "  ; on error {}", handler.start)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
