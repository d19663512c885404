//! The syntax tree of a chunk, with every name and label resolved.
//!
//! Nodes live in flat vectors inside [`Chunk`] and refer to each other by id, so dropping a tree
//! never recurses. Index the chunk with an id to get the node, or with a [`List`] to get a slice.
//!
//! The parser bounds nesting, but not the length of a left-associative chain such as `a + b + c`,
//! `a.b.c` or `f()()`. A walk over the tree must follow those leftmost operands in a loop.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Index;

/// A parsed source file or string.
#[derive(Debug, Default)]
pub struct Chunk {
    /// The function that the whole source defines.
    pub main: FunctionId,
    pub(super) strings: StringPool,
    pub(super) expressions: Vec<Expr>,
    pub(super) expression_lines: Vec<u32>,
    pub(super) statements: Vec<Stmt>,
    pub(super) statement_lines: Vec<u32>,
    pub(super) statement_starts: Vec<u32>,
    pub(super) functions: Vec<Function>,
    pub(super) locals: Vec<Local>,
    pub(super) labels: Vec<Label>,
    pub(super) methods: Vec<Method>,
    pub(super) expression_lists: Vec<ExprId>,
    pub(super) statement_lists: Vec<StmtId>,
    pub(super) local_lists: Vec<LocalId>,
    pub(super) fields: Vec<Field>,
    pub(super) targets: Vec<Target>,
    pub(super) branches: Vec<Branch>,
}

impl Chunk {
    /// The line to report when evaluating `expression` itself fails.
    pub fn expression_line(&self, expression: ExprId) -> u32 {
        self.expression_lines[expression.index()]
    }

    /// The line to report when `statement` itself fails, as a store or a loop's set-up can.
    pub fn statement_line(&self, statement: StmtId) -> u32 {
        self.statement_lines[statement.index()]
    }

    /// The line of the first token of `statement`.
    pub fn statement_start(&self, statement: StmtId) -> u32 {
        self.statement_starts[statement.index()]
    }

    /// The variables from outside a function that it uses, in the order of their first mention.
    pub fn upvalues(&self, function: FunctionId) -> impl Iterator<Item = LocalId> {
        let outer = self[self[function].outer].iter().copied();
        outer.filter(|&local| self[local].constant.is_none())
    }

    /// How many expressions it has.
    pub fn expression_count(&self) -> usize {
        self.expressions.len()
    }

    /// One more than the greatest [`StrId::index`].
    pub fn string_count(&self) -> usize {
        self.strings.ends.len()
    }

    /// One more than the greatest [`FunctionId::index`].
    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    /// One more than the greatest [`LocalId::index`].
    pub fn local_count(&self) -> usize {
        self.locals.len()
    }

    /// One more than the greatest [`LabelId::index`].
    pub fn label_count(&self) -> usize {
        self.labels.len()
    }
}

/// An expression.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Expr {
    /// `nil`.
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// An integer numeral, with any minus sign folded in.
    Integer(i64),
    /// A float numeral, with any minus sign folded in.
    Float(f64),
    /// A string literal.
    String(StrId),
    /// `...`.
    Vararg,
    /// `function (...) ... end`.
    Function(FunctionId),
    /// A table constructor, with its fields in source order.
    Table(List<Field>),
    /// A local of this function or of an enclosing one.
    Local(LocalId),
    /// A free name, which means `environment.name`.
    Global { environment: LocalId, name: StrId },
    /// `table.name` or `table["name"]`.
    Member { table: ExprId, name: StrId },
    /// `table[key]`, where the key is not a string literal.
    Index { table: ExprId, key: ExprId },
    /// `callee(arguments)`.
    Call { callee: ExprId, arguments: List<ExprId> },
    /// `receiver:name(arguments)`.
    MethodCall { method: MethodId, arguments: List<ExprId> },
    /// A call or `...` in parentheses, which keep only its first value.
    Parenthesized(ExprId),
    /// `operator operand`.
    Unary { operator: UnaryOperator, operand: ExprId },
    /// `left operator right`.
    Binary { operator: BinaryOperator, left: ExprId, right: ExprId },
}

impl Expr {
    /// Whether the expression yields all its values when it comes last in a list.
    pub fn is_multi_valued(&self) -> bool {
        matches!(self, Self::Call { .. } | Self::MethodCall { .. } | Self::Vararg)
    }
}

/// A prefix operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOperator {
    /// `-`
    Negate,
    /// `not`
    Not,
    /// `#`
    Length,
    /// `~`
    BitNot,
}

/// An infix operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOperator {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `//`
    FloorDivide,
    /// `%`
    Modulo,
    /// `^`
    Power,
    /// `&`
    BitAnd,
    /// `|`
    BitOr,
    /// `~`
    BitXor,
    /// `<<`
    ShiftLeft,
    /// `>>`
    ShiftRight,
    /// `..`
    Concat,
    /// `==`
    Equal,
    /// `~=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterEqual,
    /// `and`
    And,
    /// `or`
    Or,
}

/// The `receiver:name` of a method call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Method {
    /// The value that is indexed, then passed as the first argument.
    pub receiver: ExprId,
    /// The key to look up.
    pub name: StrId,
    /// The line to report when the lookup fails.
    pub line: u32,
}

/// An entry of a table constructor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Field {
    /// `value`.
    Positional(ExprId),
    /// `name = value` or `["name"] = value`.
    Named(StrId, ExprId),
    /// `[key] = value`, with the line to report for a nil or NaN key.
    Keyed { key: ExprId, value: ExprId, line: u32 },
}

/// The statements of one scope.
pub type Block = List<StmtId>;

/// A statement. Empty statements leave no node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Stmt {
    /// `local locals = values`, where either may be empty. Constant locals are left out.
    Local { locals: List<LocalId>, values: List<ExprId> },
    /// `local function`, whose local is in scope inside the function.
    LocalFunction { local: LocalId, function: FunctionId },
    /// `targets = values`, or a `function` statement.
    Assign { targets: List<Target>, values: List<ExprId> },
    /// An [`Expr::Call`] or [`Expr::MethodCall`] whose results are dropped.
    Call(ExprId),
    /// `do ... end`.
    Do(Block),
    /// `if` and each `elseif` as `branches`, and the `else` block, empty if absent.
    If { branches: List<Branch>, otherwise: Block },
    /// `while condition do body end`.
    While { condition: ExprId, body: Block },
    /// `repeat body until condition`, where the condition sees the body's locals.
    Repeat { body: Block, condition: ExprId },
    /// `for variable = start, limit, step do body end`.
    NumericFor {
        variable: LocalId,
        start: ExprId,
        limit: ExprId,
        step: Option<ExprId>,
        body: Block,
    },
    /// `for variables in values do body end`. The statement's line is that of the iterator's
    /// call; `do_line` is the one to report for a fourth value that cannot be closed.
    GenericFor { variables: List<LocalId>, values: List<ExprId>, body: Block, do_line: u32 },
    /// `return values`.
    Return(List<ExprId>),
    /// `break`, always inside a loop of the same function.
    Break,
    /// `goto`, to a label in this block or an enclosing one of the same function.
    Goto(LabelId),
    /// `::name::`.
    Label(LabelId),
}

/// A place that an assignment stores to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Target {
    /// A local of this function or of an enclosing one.
    Local(LocalId),
    /// A free name, which means `environment.name`.
    Global { environment: LocalId, name: StrId },
    /// `table.name` or `table["name"]`.
    Member { table: ExprId, name: StrId },
    /// `table[key]`, where the key is not a string literal.
    Index { table: ExprId, key: ExprId },
}

/// An `if` or `elseif` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    /// The expression before `then`.
    pub condition: ExprId,
    /// The lines on which that starts, and of the `then`.
    pub lines: (u32, u32),
    /// The block after `then`.
    pub body: Block,
}

/// A function's definition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// The named parameters, starting with `self` for a method.
    pub parameters: List<LocalId>,
    /// Whether the parameters end in `...`.
    pub is_vararg: bool,
    /// The statements.
    pub body: Block,
    /// The line where the definition starts, or 0 for the main function.
    pub first_line: u32,
    /// The line of the closing `end`, or of the main function's last token.
    pub last_line: u32,
    /// Its upvalues, and the constant locals from outside it that it uses.
    pub outer: List<LocalId>,
    /// What its text consists of.
    pub form: Form,
    /// The offsets at which its text starts and ends.
    pub text: (u32, u32),
    /// The line on which its text starts.
    pub text_line: u32,
}

/// What the text of a function consists of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Statements: it is a vararg function, such as a file's.
    #[default]
    Block,
    /// All from the parenthesis before its parameters to its `end`.
    Function,
    /// The same, with `self` as a hidden first parameter.
    Method,
}

/// A local variable, parameter or loop variable, and how the chunk uses it.
#[derive(Clone, Debug, PartialEq)]
pub struct Local {
    /// The name as declared.
    pub name: StrId,
    /// The attribute as declared.
    pub attribute: Option<Attribute>,
    /// The function that declares it, unless it comes from outside the chunk.
    pub function: Option<FunctionId>,
    /// The literal that it stands for, if it is a `<const>` whose value is known while parsing. It
    /// is then no variable at all.
    pub constant: Option<Expr>,
    /// Whether any assignment targets it.
    pub reassigned: bool,
    /// Whether a nested function refers to it.
    pub captured: bool,
    /// The first [`Local::MAX_ASSIGNED_FIELDS`] distinct names `N` for which the declaring
    /// function assigns to `local.N`, `function` statements included.
    pub assigned_fields: Vec<StrId>,
}

impl Local {
    /// The bound on the length of [`Local::assigned_fields`].
    pub const MAX_ASSIGNED_FIELDS: usize = 64;
}

/// What follows a local's name in angle brackets. Both kinds forbid assignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// `<const>`
    Const,
    /// `<close>`
    Close,
}

/// The destination of a `goto`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    /// The name between the colons.
    pub name: StrId,
    /// The line where it is defined.
    pub line: u32,
}

/// A run of items in one of the chunk's shared vectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct List<T> {
    start: u32,
    len: u32,
    item: PhantomData<T>,
}

impl<T> List<T> {
    /// Appends `items` to `store` and returns where they went.
    pub(super) fn append(store: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = store.len();
        store.extend(items);
        Self { start: start as u32, len: (store.len() - start) as u32, item: PhantomData }
    }

    pub(super) fn without_last(self) -> Self {
        Self { len: self.len - 1, ..self }
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { start: 0, len: 0, item: PhantomData }
    }
}

impl<T> fmt::Debug for List<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.start..self.start + self.len).fmt(formatter)
    }
}

/// The bytes of every distinct name and string literal, end to end.
#[derive(Debug, Default)]
pub(super) struct StringPool {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl StringPool {
    pub(super) fn push(&mut self, string: &[u8]) -> StrId {
        self.bytes.extend_from_slice(string);
        self.ends.push(self.bytes.len() as u32);
        StrId::new(self.ends.len() - 1)
    }

    pub(super) fn get(&self, id: StrId) -> &[u8] {
        let start = id.index().checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.bytes[start as usize..self.ends[id.index()] as usize]
    }
}

impl Index<StrId> for Chunk {
    type Output = [u8];

    fn index(&self, id: StrId) -> &[u8] {
        self.strings.get(id)
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident $(=> $store:ident: $node:ty)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(u32);

        impl $id {
            pub(crate) fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The id's position among those of its kind, for indexing a side table.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        $(impl Index<$id> for Chunk {
            type Output = $node;

            fn index(&self, id: $id) -> &$node {
                &self.$store[id.index()]
            }
        })?
    )*};
}

ids! {
    /// Identifies a name or string. Within a chunk, equal bytes have equal ids.
    StrId;
    /// Identifies an [`Expr`].
    ExprId => expressions: Expr;
    /// Identifies a [`Stmt`].
    StmtId => statements: Stmt;
    /// Identifies a [`Function`].
    FunctionId => functions: Function;
    /// Identifies a [`Local`].
    LocalId => locals: Local;
    /// Identifies a [`Label`].
    LabelId => labels: Label;
    /// Identifies a [`Method`].
    MethodId => methods: Method;
}

macro_rules! lists {
    ($($store:ident: $item:ty;)*) => {$(
        impl Index<List<$item>> for Chunk {
            type Output = [$item];

            fn index(&self, list: List<$item>) -> &[$item] {
                &self.$store[list.start as usize..][..list.len()]
            }
        }
    )*};
}

lists! {
    expression_lists: ExprId;
    statement_lists: StmtId;
    local_lists: LocalId;
    fields: Field;
    targets: Target;
    branches: Branch;
}
