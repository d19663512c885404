//! C's types. A context has one object for each, which never moves, so equal types are identical.

use std::ffi::{c_char, c_int, c_long};

use libffi::middle as ffi;
use porcini_heap::{Cx, Final, Gc, Owned, Symbol};
use porcini_macros::{HeapType, Staged, Trace, boundary};

use crate::signature::SignatureRef;
use crate::state::State;

/// The most bytes in a type.
const MAX_SIZE: usize = i32::MAX as usize;

#[derive(Clone, Copy, PartialEq, Staged, Trace)]
pub enum Kind {
    Void,
    Bool,
    Signed,
    Unsigned,
    Float,
    Double,
    Pointer,
    String,
    Object,
    Nullable,
    Env,
    Function,
    /// `[T]`: a parameter that a guest array is copied to and from.
    List,
    /// `T[n]`, in memory.
    Array,
    Struct,
}

impl Kind {
    pub fn can_be_stored(self) -> bool {
        !matches!(self, Self::Void | Self::Object | Self::Nullable | Self::Env | Self::List)
    }

    /// Whether passing one to C may take a temporary.
    pub fn may_borrow(self) -> bool {
        use Kind::*;
        matches!(self, String | Object | Nullable | Function | List | Struct)
    }
}

pub type TypeRef<'gc> = Gc<'gc, Type<'gc>>;

#[derive(HeapType, Staged, Trace)]
pub struct Type<'gc> {
    pub kind: Kind,
    /// Zero for `VOID`, and for a struct until it is defined.
    #[trace(skip)]
    pub size: Final<usize>,
    #[trace(skip)]
    pub alignment: Final<usize>,
    /// What a pointer leads to, or what a list or an array consists of.
    pub element: Option<TypeRef<'gc>>,
    /// The length of an array.
    pub length: usize,
    pub signature: Option<SignatureRef<'gc>>,
    pub members: Owned<Vec<Member<'gc>>>,
    #[trace(skip)]
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Staged, Trace)]
pub struct Member<'gc> {
    pub name: Symbol<'gc>,
    pub ty: TypeRef<'gc>,
    pub offset: usize,
}

const WORD: usize = size_of::<usize>();
const CHAR: Kind = if c_char::MIN == 0 { Kind::Unsigned } else { Kind::Signed };

/// The kind and the size of a type without parts. The signature language's own names ignore case.
pub fn simple(name: &str) -> Option<(Kind, usize)> {
    use Kind::*;
    let sized = |kind, bits: &str| {
        matches!(bits, "8" | "16" | "32" | "64")
            .then(|| Some((kind, bits.parse::<usize>().ok()? / 8)))?
    };
    let fixed_width = |prefix, kind| sized(kind, name.strip_prefix(prefix)?.strip_suffix("_t")?);
    let upper = name.to_ascii_uppercase();
    Some(match (name, &*upper) {
        (_, "VOID") => (Void, 0),
        (_, "FLOAT") => (Float, 4),
        (_, "DOUBLE") => (Double, 8),
        (_, "POINTER") => (Pointer, WORD),
        (_, "STRING") => (String, WORD),
        (_, "OBJECT") => (Object, WORD),
        (_, "NULLABLE") => (Nullable, WORD),
        (_, "ENV") => (Env, WORD),
        _ if let Some(bits) = upper.strip_prefix("SINT") => sized(Signed, bits)?,
        _ if let Some(found) =
            upper.strip_prefix("UINT").and_then(|bits| sized(Unsigned, bits)) =>
        {
            found
        }
        ("bool" | "_Bool", _) => (Bool, 1),
        ("size_t" | "uintptr_t", _) => (Unsigned, WORD),
        ("ssize_t" | "ptrdiff_t" | "intptr_t", _) => (Signed, WORD),
        _ => return fixed_width("int", Signed).or_else(|| fixed_width("uint", Unsigned)),
    })
}

/// The words that C's integer types are spelled with.
pub const INTEGER_WORDS: [&str; 6] = ["signed", "unsigned", "char", "short", "int", "long"];

/// The kind and the size of an integer type, from its words in any order.
pub fn integer(words: &[&str]) -> Option<(Kind, usize)> {
    let counts = INTEGER_WORDS.map(|known| words.iter().filter(|&&word| word == known).count());
    let size = match counts[2..] {
        [1, 0, 0, 0] => 1,
        [0, 1, 0 | 1, 0] => 2,
        [0, 0, 0 | 1, 0] => size_of::<c_int>(),
        [0, 0, 0 | 1, 1] => size_of::<c_long>(),
        [0, 0, 0 | 1, 2] => 8,
        _ => return None,
    };
    match counts[..2] {
        [0, 0] if size == 1 => Some((CHAR, size)),
        [0 | 1, 0] => Some((Kind::Signed, size)),
        [0, 1] => Some((Kind::Unsigned, size)),
        _ => None,
    }
}

impl<'gc> Type<'gc> {
    fn new(kind: Kind, size: usize, name: String) -> Self {
        Self {
            kind,
            size: Final::new(size),
            alignment: Final::new(size.max(1)),
            element: None,
            length: 0,
            signature: None,
            members: Owned::default(),
            name,
        }
    }

    fn interned(self, cx: Cx<'gc>) -> TypeRef<'gc> {
        let key = format!("#{}", self.name);
        State::existing(cx).intern(cx, &key, || Gc::tenured(cx, self))
    }

    pub fn simple(cx: Cx<'gc>, (kind, size): (Kind, usize)) -> TypeRef<'gc> {
        let name = match kind {
            Kind::Pointer => return Self::pointer(cx, Self::void(cx)),
            Kind::Signed => &format!("SINT{}", 8 * size),
            Kind::Unsigned => &format!("UINT{}", 8 * size),
            Kind::Bool => "bool",
            Kind::Float => "FLOAT",
            Kind::Double => "DOUBLE",
            Kind::String => "STRING",
            Kind::Object => "OBJECT",
            Kind::Nullable => "NULLABLE",
            Kind::Env => "ENV",
            _ => "VOID",
        };
        Self::new(kind, size, name.into()).interned(cx)
    }

    pub fn void(cx: Cx<'gc>) -> TypeRef<'gc> {
        Self::simple(cx, (Kind::Void, 0))
    }

    pub fn pointer(cx: Cx<'gc>, element: TypeRef<'gc>) -> TypeRef<'gc> {
        let name =
            if element.kind == Kind::Void { "POINTER".into() } else { element.suffixed("*") };
        Self { element: Some(element), ..Self::new(Kind::Pointer, WORD, name) }.interned(cx)
    }

    pub fn list(cx: Cx<'gc>, element: TypeRef<'gc>) -> TypeRef<'gc> {
        let list = Self::new(Kind::List, WORD, format!("[{}]", element.name));
        Self { element: Some(element), ..list }.interned(cx)
    }

    pub fn array(cx: Cx<'gc>, element: TypeRef<'gc>, length: usize) -> Option<TypeRef<'gc>> {
        let size =
            element.size.get().checked_mul(length).filter(|size| (1..=MAX_SIZE).contains(size))?;
        let array = Self::new(Kind::Array, size, element.suffixed(&format!("[{length}]")));
        array.alignment.set(element.alignment.get());
        Some(Self { element: Some(element), length, ..array }.interned(cx))
    }

    pub fn function(cx: Cx<'gc>, signature: SignatureRef<'gc>) -> TypeRef<'gc> {
        let function = Self::new(Kind::Function, WORD, signature.name.clone());
        Self { signature: Some(signature), ..function }.interned(cx)
    }

    /// The struct of this name, which is declared if it is new.
    pub fn structure(cx: Cx<'gc>, name: &str) -> TypeRef<'gc> {
        Self::new(Kind::Struct, 0, name.into()).interned(cx)
    }

    pub fn find_struct(cx: Cx<'gc>, name: &str) -> Option<TypeRef<'gc>> {
        State::existing(cx).find(cx, &format!("#{name}"))
    }

    /// Lays out a struct as C does. One that is defined again must come out the same.
    pub fn define(
        this: TypeRef<'gc>,
        cx: Cx<'gc>,
        mut members: Vec<Member<'gc>>,
    ) -> Result<(), String> {
        let (mut size, mut alignment) = (0usize, 1);
        for member in &mut members {
            member.offset = size.next_multiple_of(member.ty.alignment.get());
            size = member.offset + member.ty.size.get();
            alignment = alignment.max(member.ty.alignment.get());
        }
        match (size, this.size.get()) {
            (0, _) => return Err("a struct needs a member".into()),
            _ if size > MAX_SIZE => return Err("the struct is too large".into()),
            (_, 0) => *this.borrow_mut(cx, &this.members) = members,
            _ if *this.members.borrow() == members => {}
            _ => return Err(format!("struct {} already has other members", this.name)),
        }
        this.size.set(size.next_multiple_of(alignment));
        this.alignment.set(alignment);
        Ok(())
    }

    /// A function type is set off, or the suffix would belong to its result.
    fn suffixed(&self, suffix: &str) -> String {
        match self.kind {
            Kind::Function => format!("({}){suffix}", self.name),
            _ => format!("{}{suffix}", self.name),
        }
    }

    pub fn is_byte(&self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned) && self.size.get() == 1
    }

    /// It, as libffi describes it. In a struct, an array is as many members.
    pub fn for_libffi(&self) -> ffi::Type {
        let (unsigned, signed) = (
            [ffi::Type::u8, ffi::Type::u16, ffi::Type::u32, ffi::Type::u64],
            [ffi::Type::i8, ffi::Type::i16, ffi::Type::i32, ffi::Type::i64],
        );
        match (self.kind, self.element) {
            (Kind::Void, _) => ffi::Type::void(),
            (Kind::Bool | Kind::Unsigned, _) => unsigned[self.size.get().ilog2() as usize](),
            (Kind::Signed, _) => signed[self.size.get().ilog2() as usize](),
            (Kind::Float, _) => ffi::Type::f32(),
            (Kind::Double, _) => ffi::Type::f64(),
            (Kind::Array, Some(element)) => {
                ffi::Type::structure((0..self.length).map(|_| element.for_libffi()))
            }
            (Kind::Struct, _) => ffi::Type::structure(
                self.members.borrow().iter().map(|member| member.ty.for_libffi()),
            ),
            _ => ffi::Type::pointer(),
        }
    }
}

#[boundary(fold)]
pub fn member<'gc>(ty: TypeRef<'gc>, name: Symbol<'gc>) -> Option<Member<'gc>> {
    ty.members.borrow().iter().find(|member| member.name == name).copied()
}
