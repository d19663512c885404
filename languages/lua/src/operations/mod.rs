//! Lua's operations. Each is a ladder of specializations, the fastest first, and is the only
//! definition of its semantics: the interpreter runs it, and the compiler specializes it.

mod arithmetic;
mod comparison;
mod concat;
mod constructors;
mod elements;
mod fields;
mod loops;
mod overloading;

pub use arithmetic::*;
pub use comparison::*;
pub use concat::*;
pub use constructors::*;
pub use elements::*;
pub use fields::*;
pub use loops::*;
use overloading::Overload;

use crate::interop::DisplayForeign;
use crate::library::intrinsics::*;

porcini::instruction_set!(
    pub static INSTRUCTIONS = [
        Add, Subtract, Multiply, Divide, FloorDivide, Modulo, Power, Negate,
        BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight, BitNot,
        IsTrue, IsNil, Equal, Less, LessEqual, Greater, GreaterEqual,
        Concat, ConcatAll, Length, GetField, SetField, GetIndex, SetIndex,
        NewTable, SetList, SetListFromValues,
        ForStart, ForLimit, ForStep, ForEnters, ForNext,
        StartTraversal, IsInteger, NextPosition, KeyAt, ValueAt, CheckClosable, CloseHandler, DisplayForeign,
        PresentArgument, IntegerArgument, FunctionArgument, RaiseInCaller,
        Type, Assert, Select, ToText, CheckText, ToNumber, PairsHandler,
        GetMetatable, SetMetatable, RawGet, RawEqual, RawLength,
        Floor, Ceiling, Absolute, SquareRoot, Sine, Cosine, Exponential, Logarithm,
        Minimum, Maximum, Remainder, ToInteger, NumberType,
        StringLength, StringByte, StringChar, Substring, ArithmeticOnText,
                Format, FindPattern, MatchPattern, FindText, NextMatch,
        Substitute, IsSubstitution, NeedsScope, NextCaptures, ReplaceMatch, FinishSubstitution,
        IsPlainList, HasPlainEnd, IsAbsent, IsMissing, Push, Pop, Unpack, InsertWithin, RemoveWithin,
        JoinList,
        PositionOfKey, ThreadStatus, ResumeRefusal, CheckInactive, Nesting, Nest, Unnest,
    ];
);
