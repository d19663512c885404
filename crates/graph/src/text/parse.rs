//! Parses a graph, a line at a time.

use std::collections::VecDeque;
use std::str::FromStr;

use crate::{
    Access, AliasClass, Binary, Block, BlockKind, End, ExitReason, Graph, Inputs, Location, Moment,
    Mutability, Node, NodeData, Op, Snippet, SnippetStore, Type, Unary, Width,
};

/// The largest node number that the text may use.
const MAX_NODE: u32 = 1 << 22;

/// Text that is not a graph.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    line: usize,
    problem: String,
}

/// Reads a graph. The Rust functions that it names must be known to the store.
pub fn parse(text: &str, store: &SnippetStore) -> Result<Graph, ParseError> {
    let mut parser =
        Parser { graph: Graph::default(), store, words: VecDeque::new(), blocks_needed: 1 };
    for (index, line) in text.lines().enumerate() {
        parser.words = words(line);
        parser.line().map_err(|problem| ParseError { line: index + 1, problem })?;
    }
    if parser.graph.block_count() < parser.blocks_needed {
        let problem = format!("b{} is never defined", parser.blocks_needed - 1);
        return Err(ParseError { line: text.lines().count(), problem });
    }
    Ok(parser.graph)
}

/// Splits a line at spaces and punctuation, keeping quoted names whole.
fn words(line: &str) -> VecDeque<&str> {
    let mut words = VecDeque::new();
    for (index, part) in line.split('"').enumerate() {
        if index % 2 == 1 {
            words.push_back(part);
        } else {
            words
                .extend(part.split([' ', '(', ')', ',', ':', '=']).filter(|word| !word.is_empty()));
        }
    }
    words
}

struct Parser<'a> {
    graph: Graph,
    store: &'a SnippetStore,
    words: VecDeque<&'a str>,
    blocks_needed: usize,
}

impl<'a> Parser<'a> {
    fn expect<T>(
        &mut self,
        what: &str,
        read: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T, String> {
        let word = self.words.pop_front().ok_or_else(|| format!("expected {what}"))?;
        read(word).ok_or_else(|| format!("expected {what}, found `{word}`"))
    }

    fn number<T: FromStr>(&mut self, prefix: &str) -> Result<T, String> {
        self.expect(&format!("`{prefix}NUMBER`"), |word| word.strip_prefix(prefix)?.parse().ok())
    }

    fn numbered(&mut self, prefix: char) -> Option<u32> {
        let number =
            self.words.front()?.strip_prefix(prefix)?.parse().ok().filter(|&n| n <= MAX_NODE)?;
        self.words.pop_front();
        Some(number)
    }

    fn node(&mut self) -> Option<Node> {
        let node = Node(self.numbered('v')?);
        while self.graph.node_count() <= node.index() {
            self.graph.create(NodeData { op: Op::Param, ty: Type::None, inputs: Inputs::new() });
        }
        Some(node)
    }

    fn inputs(&mut self) -> Inputs {
        std::iter::from_fn(|| self.node()).collect()
    }

    fn successor(&mut self) -> Result<Block, String> {
        let block = Block(self.number("b")?);
        self.blocks_needed = self.blocks_needed.max(block.index() + 1);
        Ok(block)
    }

    fn line(&mut self) -> Result<(), String> {
        if let Some(number) = self.numbered('b') {
            self.header(number)?;
        } else if !self.words.is_empty() {
            let block = self.graph.blocks().next_back().ok_or("expected a block")?;
            match self.node() {
                Some(node) => {
                    let ty = self.expect("a type", Type::from_name)?;
                    self.graph[node] = NodeData { op: self.op()?, ty, inputs: self.inputs() };
                    self.graph[block].nodes.push(node);
                }
                None => self.end(block)?,
            }
        }
        self.words.front().map_or(Ok(()), |word| Err(format!("unexpected `{word}`")))
    }

    fn header(&mut self, number: u32) -> Result<(), String> {
        let block = self.graph.add_block();
        if block.0 != number {
            return Err(format!("expected {block}: blocks are numbered in order"));
        }
        while let Some(param) = self.node() {
            self.graph[param].ty = self.expect("a type", Type::from_name)?;
            self.graph[block].params.push(param);
        }
        self.graph[block].kind = match self.words.pop_front() {
            None => BlockKind::Plain,
            Some("loop") => BlockKind::Loop,
            Some("exploded") => BlockKind::Exploded,
            Some(word) => return Err(format!("unknown kind of block `{word}`")),
        };
        Ok(())
    }

    fn end(&mut self, block: Block) -> Result<(), String> {
        let (inputs, end) = match self.expect("an instruction", Some)? {
            "jump" => (self.inputs(), End::Jump(self.successor()?)),
            "branch" => (self.inputs(), End::Branch(self.successor()?, self.successor()?)),
            "inline" => {
                let snippet = self.snippet()?;
                (self.inputs(), End::Inline(snippet, self.successor()?))
            }
            "exit" => {
                let reason = self.expect("a reason", ExitReason::from_name)?;
                (self.inputs(), End::Exit(reason))
            }
            "return" => (self.inputs(), End::Return),
            "tail_call" => (self.inputs(), End::TailCall),
            "trap" => (Inputs::new(), End::Trap),
            word => return Err(format!("unknown instruction `{word}`")),
        };
        self.graph.end(block, end, &inputs);
        Ok(())
    }

    fn snippet(&mut self) -> Result<&'static Snippet, String> {
        self.store.snippet_named(self.expect("a name", Some)?).map_err(|error| error.to_string())
    }

    fn location(&mut self) -> Result<Location, String> {
        Ok(Location {
            offset: self.number("")?,
            scale: self.number("*")?,
            class: AliasClass(self.number("#")?),
        })
    }

    fn access(&mut self) -> Result<Access, String> {
        Ok(Access {
            mutability: self.expect("a mutability", Mutability::from_name)?,
            width: self.expect("a width", Width::from_name)?,
            at: self.location()?,
        })
    }

    fn op(&mut self) -> Result<Op, String> {
        Ok(match self.expect("an operation", Some)? {
            "const" => Op::Const(self.expect("`0xDIGITS`", |word| {
                u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()
            })?),
            "box" => Op::Box,
            "tag" => Op::Tag,
            "payload" => Op::Payload,
            "same_payload" => Op::SamePayload,
            "address" => Op::Address(self.location()?),
            "object" => Op::Object,
            "scratch" => Op::Scratch(self.number("")?),
            "load" => Op::Load(self.access()?),
            "store" => Op::Store(self.access()?),
            "allocate" => Op::Allocate(self.snippet()?),
            "barrier" => Op::Barrier(self.snippet()?),
            "call" => {
                let name = self.expect("a name", Some)?;
                Op::Call(self.store.boundary_named(name).map_err(|error| error.to_string())?)
            }
            "result" => Op::Result(self.number("")?),
            "is_constant" => Op::IsConstant,
            "deoptimize" => Op::Deoptimize(self.expect("a reason", ExitReason::from_name)?),
            "state" => Op::State(self.expect("a moment", Moment::from_name)?, self.number("")?),
            "virtual" => Op::Virtual { id: self.number("")?, bytes: self.number("")? },
            "field" => Op::Field(self.number("")?, self.expect("a width", Width::from_name)?),
            "snapshot" => Op::Snapshot,
            "guest_call" => Op::GuestCall,
            "poll" => Op::Poll,
            word => (Unary::from_name(word).map(Op::Unary))
                .or(Binary::from_name(word).map(Op::Binary))
                .ok_or_else(|| format!("unknown operation `{word}`"))?,
        })
    }
}
