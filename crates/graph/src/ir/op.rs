//! The types of the IR, and the operations that a node can perform.

use super::{Binary, Boundary, Effects, Snippet, Unary, Width};

/// Declares a fieldless enum whose variants have a spelling in the text format.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`.")] $(#[$doc])* $variant,)*
        }

        impl $name {
            /// The spelling in the text format.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            pub(crate) fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use named_enum;

named_enum! {
    /// The type of a node's result.
    Type {
        /// There is no result.
        None = "none",
        /// A boolean or an enum's variant. Decoding keeps paths apart while it is a constant.
        Choice = "choice",
        /// An integer, extended to 64 bits as its Rust type demands, or a raw address.
        Int = "int",
        /// A 64-bit float.
        Float = "float",
        /// A heap object, or null. The collector may move it at a safepoint.
        Ref = "ref",
        /// A guest value: a tag and a payload.
        Value = "value",
        /// A description of interpreter frames.
        State = "state",
    }
}

impl Type {
    /// How many words the type takes when it is passed to or from Rust.
    pub fn words(self) -> usize {
        match self {
            Type::None | Type::State => 0,
            Type::Value => 2,
            _ => 1,
        }
    }

    /// Whether integer operations accept the type.
    pub fn is_integer(self) -> bool {
        matches!(self, Type::Choice | Type::Int)
    }

    /// The type of the payload of a value with this tag.
    pub fn of_payload(tag: u64) -> Type {
        match tag {
            tag::FLOAT => Type::Float,
            _ if tag & tag::REFERENCE_BIT != 0 => Type::Ref,
            _ => Type::Int,
        }
    }
}

/// What the IR knows about the tags of guest values. The heap assigns the rest.
pub mod tag {
    /// The value whose words are both zero.
    pub const NIL: u64 = 0;
    /// The payload is a float.
    pub const FLOAT: u64 = 3;
    /// Set in the tags whose payload is a heap object.
    pub const REFERENCE_BIT: u64 = 0x10;
}

named_enum! {
    /// What may change a location, and so what the compiler may conclude from reading it.
    Mutability {
        /// Written once, before any read. Folds when the address is a constant.
        Immutable = "immutable",
        /// Changed by stores of its alias class, and by calls.
        Mutable = "mutable",
        /// Changed by the collector or by another thread: always read.
        Volatile = "volatile",
        /// Folds when the address is a constant, although it can change. The code that is
        /// compiled for any value it ever held must stay right.
        Profile = "profile",
        /// The flag of an assumption. Folds, and the code then depends on it.
        Assumption = "assumption",
    }
}

/// Locations in different classes never overlap. The default class overlaps all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AliasClass(pub u32);

impl AliasClass {
    /// The class of a location that could be any field.
    pub const ANY: Self = Self(0);

    /// The class of one field of one type.
    pub fn of_field(owner: &str, field: &str) -> Self {
        use std::hash::BuildHasher;
        Self(rustc_hash::FxBuildHasher.hash_one((owner, field)) as u32 | 1)
    }

    /// Whether a store to one class can change the other.
    pub fn overlaps(self, other: Self) -> bool {
        self == other || self == Self::ANY || other == Self::ANY
    }
}

/// A location relative to a node's base input: `base + offset + index * scale`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// In bytes.
    pub offset: i32,
    /// The size of an element; zero when the node has no index input.
    pub scale: u32,
    /// The field that it belongs to.
    pub class: AliasClass,
}

/// A read or a write of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Where.
    pub at: Location,
    /// How an integer is stored. Other types take their full size.
    pub width: Width,
    /// For a store, `Immutable` means that it initializes memory that nothing has seen yet.
    pub mutability: Mutability,
}

named_enum! {
    /// Why compiled code hands a frame to the interpreter.
    ExitReason {
        /// No active specialization accepts the operands.
        Operands = "operands",
        /// The code reached a path that had never run.
        Unreached = "unreached",
        /// A profiled value, type or condition changed.
        Profile = "profile",
        /// A call site met another function.
        Callee = "callee",
        /// A call gave a number of results other than one, an error, or came back to invalid code.
        Result = "result",
                /// The loop that the code was compiled for has ended.
        LoopEnd = "loop_end",
        /// An error was raised.
        Error = "error",
        /// The code is no longer valid.
        Invalidated = "invalidated",
        /// A safepoint has guest code to run.
        Interrupt = "interrupt",
        /// A stress mode asked for it.
        Stress = "stress",
    }
}

named_enum! {
    /// The point of an instruction that a frame state describes.
    Moment {
        /// It has not begun, and the interpreter will run it. No effect may precede the exit.
        Before = "before",
        /// It awaits the result of a call, or has failed.
        Awaiting = "awaiting",
    }
}

/// An operation. "Address" inputs are a base, then an index if the location has a scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A block parameter.
    Param,
    /// A scalar constant. A constant value is a `Box` of two.
    Const(u64),
    /// A pure function of one scalar.
    Unary(Unary),
    /// A pure function of two scalars.
    Binary(Binary),
    /// A value, from a tag and a payload of the matching type.
    Box,
    /// The tag of a value.
    Tag,
    /// The payload of a value whose tag has been checked.
    Payload,
    /// Whether the payloads of two values have the same bits.
    SamePayload,
    /// The raw address of a location. It is stale after a safepoint. Inputs: an address.
    Address(Location),
    /// The object at a raw address.
    Object,
    /// The address of this many bytes of scratch memory, which last for one operation.
    Scratch(u32),
    /// Inputs: an address.
    Load(Access),
    /// Inputs: the value, then an address.
    Store(Access),
    /// A new object. It stands for the snippet until lowering.
    Allocate(&'static Snippet),
    /// A write barrier. It stands for the snippet until lowering. Inputs: heap, object, value, and
    /// for an array the index.
    Barrier(&'static Snippet),
    /// A call to Rust. `Result` nodes follow it at once.
    Call(&'static Boundary),
    /// One result of a `Call`, by its offset in words.
    Result(u32),
    /// Whether partial evaluation knows the input. False at run time.
    IsConstant,
    /// Leaves for the interpreter if the current instruction can still be restarted.
    Deoptimize(ExitReason),
    /// An interpreter frame, at the instruction with this index. Inputs: the calling frame's
    /// state if it was inlined, then the function, then the live registers.
    State(Moment, u32),
    /// An object that has not been allocated. Only states and fields may refer to it.
    Virtual {
        /// Tells it from the others.
        id: u32,
        /// Its size, with the header.
        bytes: u32,
    },
    /// What a virtual object holds at an offset, the header's included. Inputs: object, value.
    Field(i32, Width),
    /// A state, with the contents of the virtual objects that it reaches. Inputs: the state, then
    /// the fields.
    Snapshot,
    /// A safepoint that calls a guest function. Inputs: state, entry point, function, count, and
    /// the arguments that go in registers.
    GuestCall,
    /// A safepoint that lets the collector run. True if the frame must then exit. Input: a state.
    Poll,
}

impl Op {
    /// Whether running it twice differs, for the guest, from running it once.
    pub fn is_effect(self) -> bool {
        match self {
            Op::Store(access) => {
                matches!(access.mutability, Mutability::Mutable | Mutability::Assumption)
            }
            Op::Call(boundary) => boundary.effects == Effects::Any,
            Op::GuestCall => true,
            _ => false,
        }
    }

    /// Whether it only groups its inputs for its users, and has no instruction of its own.
    pub fn is_grouping(self) -> bool {
        matches!(self, Op::Box | Op::State(..) | Op::Field(..) | Op::Snapshot)
    }

    /// Whether the collector can run during it.
    pub fn is_safepoint(self) -> bool {
        matches!(self, Op::GuestCall | Op::Poll)
    }
}
