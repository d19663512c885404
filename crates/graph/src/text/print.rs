//! Prints a graph.

use std::fmt::{Display, Formatter, Result};

use crate::{Access, Block, BlockKind, End, Graph, Location, Node, Op};

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for block in self.blocks() {
            let data = &self[block];
            let params: Vec<_> = data
                .params
                .iter()
                .map(|&param| format!("{param}: {}", self[param].ty.name()))
                .collect();
            let kind = match data.kind {
                BlockKind::Plain => "",
                BlockKind::Loop => " loop",
                BlockKind::Exploded => " exploded",
            };
            writeln!(f, "{block}({}){kind}:", params.join(", "))?;
            for &node in &data.nodes {
                write!(f, "    {node}: {} = {}", self[node].ty.name(), self[node].op)?;
                self[node].inputs.iter().try_for_each(|input| write!(f, " {input}"))?;
                writeln!(f)?;
            }
            match data.end {
                End::Jump(_) => write!(f, "    jump"),
                End::Branch(..) => write!(f, "    branch"),
                End::Inline(snippet, _) => write!(f, "    inline \"{snippet:?}\""),
                End::Return => write!(f, "    return"),
                End::Exit(reason) => write!(f, "    exit {}", reason.name()),
                End::TailCall => write!(f, "    tail_call"),
                End::Trap => write!(f, "    trap"),
            }?;
            data.end_inputs.iter().try_for_each(|input| write!(f, " {input}"))?;
            data.end.successors().try_for_each(|next| write!(f, " {next}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Op::Param => f.write_str("param"),
            Op::Const(bits) => write!(f, "const {bits:#x}"),
            Op::Unary(op) => f.write_str(op.name()),
            Op::Binary(op) => f.write_str(op.name()),
            Op::Box => f.write_str("box"),
            Op::Tag => f.write_str("tag"),
            Op::Payload => f.write_str("payload"),
            Op::SamePayload => f.write_str("same_payload"),
            Op::Address(at) => write!(f, "address {at}"),
            Op::Object => f.write_str("object"),
            Op::Scratch(bytes) => write!(f, "scratch {bytes}"),
            Op::Load(access) => write!(f, "load {access}"),
            Op::Store(access) => write!(f, "store {access}"),
            Op::Allocate(snippet) => write!(f, "allocate \"{snippet:?}\""),
            Op::Barrier(snippet) => write!(f, "barrier \"{snippet:?}\""),
            Op::Call(boundary) => write!(f, "call \"{boundary:?}\""),
            Op::Result(offset) => write!(f, "result {offset}"),
            Op::IsConstant => f.write_str("is_constant"),
            Op::Deoptimize(reason) => write!(f, "deoptimize {}", reason.name()),
            Op::State(moment, frame) => write!(f, "state {} {frame}", moment.name()),
            Op::Virtual { id, bytes } => write!(f, "virtual {id} {bytes}"),
            Op::Field(offset, width) => write!(f, "field {offset} {}", width.name()),
            Op::Snapshot => f.write_str("snapshot"),
            Op::GuestCall => f.write_str("guest_call"),
            Op::Poll => f.write_str("poll"),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{} {} {}", self.mutability.name(), self.width.name(), self.at)
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{:+} *{} #{}", self.offset, self.scale, self.class.0)
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "v{}", self.0)
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "b{}", self.0)
    }
}
