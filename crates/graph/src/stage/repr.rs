//! How a Rust type is flattened into leaves, passed as words, and laid out in memory.

use std::cell::Cell;

use super::*;

/// A type that staged code can hold in a value.
///
/// # Safety
/// The constants and functions must all describe the same leaves. The leaves of an enum's other
/// variants are zero.
#[diagnostic::on_unimplemented(
    message = "staged code cannot hold a value of type `{Self}`",
    note = "add #[derive(Staged)] to a type whose fields can all be held, or use it only inside a #[boundary] function"
)]
pub unsafe trait Stage: Sized {
    const LEAVES: usize;
    const WORDS: usize;
    /// Whether it is a pointer that `Option` stores as null.
    const NEVER_NULL: bool = false;
    /// Whether a shared reference can change it.
    const HAS_CELLS: bool = false;

    fn types(types: &mut Vec<Type>);

    /// # Safety
    /// `words` must have room for `WORDS` words.
    unsafe fn write_words(self, words: *mut u64);

    /// # Safety
    /// `words` must hold what `write_words` wrote, or a graph computed, for this type.
    unsafe fn read_words(words: *const u64) -> Self;

    /// Where Rust does not define the layout, only Rust can read it.
    fn load(from: Pointer) -> Leaves {
        load_opaque::<Self>(from)
    }

    fn store(to: Pointer, value: Leaves) {
        store_opaque::<Self>(to, value);
    }
}

fn load_opaque<T: Stage>(from: Pointer) -> Leaves {
    // SAFETY: staged code reads only places that its Rust function reads.
    let read = |(address, ()): (*const T, ())| unsafe { address.read() };
    let address = from.address().into();
    match from.mutability {
        Mutability::Mutable | Mutability::Volatile => {
            emit_call(boundary::<READS, false, _, _, _>(read), address)
        }
        _ => emit_call(boundary::<FOLDS, false, _, _, _>(read), address),
    }
}

fn store_opaque<T: Stage>(to: Pointer, value: Leaves) {
    // SAFETY: staged code writes only places that its Rust function writes.
    let write = |(address, (value, ())): (*mut T, (T, ()))| unsafe { address.write(value) };
    let arguments = Leaves::concat(&[to.address().into(), value]);
    match to.mutability {
        Mutability::Mutable => emit_call(boundary::<ANY, false, _, _, _>(write), arguments),
        _ => emit_call(boundary::<READS, false, _, _, _>(write), arguments),
    };
}

pub(super) fn collect_types(types: fn(&mut Vec<Type>)) -> Vec<Type> {
    let mut all = Vec::new();
    types(&mut all);
    all
}

/// Constants of these types. Missing words count as zero.
pub(super) fn constants(types: &[Type], words: &[u64]) -> Leaves {
    let mut words = words.iter().copied();
    let mut next = || words.next().unwrap_or(0);
    let leaf = |&ty| match ty {
        Type::Value => {
            let tag = next();
            emit(Op::Box, ty, &[constant(Type::Int, tag), constant(Type::of_payload(tag), next())])
        }
        _ => constant(ty, next()),
    };
    Leaves::of(&types.iter().map(leaf).collect::<Vec<_>>())
}

#[inline(never)]
pub fn lit<T: Stage>(value: T) -> Sym<T> {
    let mut words = vec![0; T::WORDS];
    // SAFETY: the buffer was sized for it.
    unsafe { value.write_words(words.as_mut_ptr()) };
    constants(&collect_types(T::types), &words).typed()
}

/// The value of a variable before its first assignment.
#[inline(never)]
pub fn unassigned<T: Stage>() -> Sym<T> {
    constants(&collect_types(T::types), &[]).typed()
}

/// Implements [`Stage`] for a type of one word.
#[macro_export]
#[doc(hidden)]
macro_rules! stage_as_word {
    ([$($generics:tt)*] $type:ty, $leaf:ident, never_null: $never_null:expr, signed: $signed:expr,
     |$value:ident| $to_bits:expr, |$bits:ident| $from_bits:expr) => {
        // SAFETY: it is one leaf and one word, and memory holds the word's low bytes.
        unsafe impl<$($generics)*> $crate::stage::Stage for $type {
            const LEAVES: usize = 1;
            const WORDS: usize = 1;
            const NEVER_NULL: bool = $never_null;

            fn types(types: &mut Vec<$crate::Type>) {
                types.push($crate::Type::$leaf);
            }

            unsafe fn write_words(self, words: *mut u64) {
                let $value = self;
                // SAFETY: the caller's contract.
                unsafe { *words = $to_bits };
            }

            unsafe fn read_words(words: *const u64) -> Self {
                // SAFETY: the caller's contract.
                unsafe {
                    let $bits = *words;
                    $from_bits
                }
            }

            fn load(from: $crate::stage::Pointer) -> $crate::stage::Leaves {
                from.load($crate::Type::$leaf, $crate::Width::of(size_of::<Self>(), $signed)).into()
            }

            fn store(to: $crate::stage::Pointer, value: $crate::stage::Leaves) {
                to.store(value.node(0), $crate::Width::of(size_of::<Self>(), $signed));
            }
        }
    };
}

macro_rules! scalar {
    ([$($generics:tt)*] $type:ty, $kind:expr) => {
        impl<$($generics)*> Scalar for $type {
            const KIND: Kind = $kind;
        }

        impl<$($generics)*> Comparable for $type {}
    };
}

macro_rules! integers {
    ($kind:ident, $signed:literal: $($type:ty),*) => {$(
        stage_as_word!([] $type, Int, never_null: false, signed: $signed, |value| value as u64, |bits| bits as $type);
        scalar!([] $type, Kind::$kind(Width::of(size_of::<$type>(), $signed)));
        impl Integer for $type {}
    )*};
}

integers!(Signed, true: i8, i16, i32, i64, isize);
integers!(Unsigned, false: u8, u16, u32, u64, usize);
stage_as_word!([] bool, Choice, never_null: false, signed: false, |value| value.into(), |bits| bits != 0);
scalar!([] bool, Kind::Bool);
stage_as_word!([] f64, Float, never_null: false, signed: false, |value| value.to_bits(), |bits| f64::from_bits(bits));
scalar!([] f64, Kind::Float);
stage_as_word!([T] *const T, Int, never_null: false, signed: false, |value| value as u64, |bits| bits as Self);
scalar!([T] *const T, usize::KIND);
stage_as_word!([T] *mut T, Int, never_null: false, signed: false, |value| value as u64, |bits| bits as Self);
scalar!([T] *mut T, usize::KIND);
stage_as_word!([T] &T, Int, never_null: true, signed: false,
    |value| std::ptr::from_ref(value) as u64, |bits| &*(bits as *const T));

macro_rules! fat_reference {
    ([$($generics:tt)*] $type:ty, |$start:ident, $length:ident| $rebuild:expr) => {
        // SAFETY: an address, then a length.
        unsafe impl<$($generics)*> Stage for $type {
            const LEAVES: usize = 2;
            const WORDS: usize = 2;

            fn types(types: &mut Vec<Type>) {
                types.extend([Type::Int; 2]);
            }

            unsafe fn write_words(self, words: *mut u64) {
                // SAFETY: the caller's contract.
                unsafe { (self.as_ptr(), self.len()).write_words(words) }
            }

            unsafe fn read_words(words: *const u64) -> Self {
                // SAFETY: the caller's contract.
                unsafe {
                    let ($start, $length) = <(*const _, usize)>::read_words(words);
                    $rebuild
                }
            }
        }
    };
}

fat_reference!([T] & [T], |start, length| std::slice::from_raw_parts(start, length));
fat_reference!([] & str, |start, length| str::from_utf8_unchecked(std::slice::from_raw_parts(
    start, length
)));

// SAFETY: it has no leaves.
unsafe impl<T: ?Sized> Stage for std::marker::PhantomData<T> {
    const LEAVES: usize = 0;
    const WORDS: usize = 0;

    fn types(_: &mut Vec<Type>) {}

    unsafe fn write_words(self, _: *mut u64) {}

    unsafe fn read_words(_: *const u64) -> Self {
        Self
    }

    fn load(_: Pointer) -> Leaves {
        Leaves::default()
    }

    fn store(_: Pointer, _: Leaves) {}
}

// SAFETY: a cell is laid out as its contents.
unsafe impl<T: Stage> Stage for Cell<T> {
    const LEAVES: usize = T::LEAVES;
    const WORDS: usize = T::WORDS;
    const HAS_CELLS: bool = true;

    fn types(types: &mut Vec<Type>) {
        T::types(types);
    }

    unsafe fn write_words(self, words: *mut u64) {
        // SAFETY: the caller's contract.
        unsafe { self.into_inner().write_words(words) }
    }

    unsafe fn read_words(words: *const u64) -> Self {
        // SAFETY: the caller's contract.
        Cell::new(unsafe { T::read_words(words) })
    }

    fn load(from: Pointer) -> Leaves {
        T::load(from.with(Mutability::Mutable))
    }

    fn store(to: Pointer, value: Leaves) {
        T::store(to, value);
    }
}

// SAFETY: the elements in order, as in memory.
unsafe impl<T: Stage, const N: usize> Stage for [T; N] {
    const LEAVES: usize = N * T::LEAVES;
    const WORDS: usize = N * T::WORDS;
    const HAS_CELLS: bool = T::HAS_CELLS;

    fn types(types: &mut Vec<Type>) {
        (0..N).for_each(|_| T::types(types));
    }

    unsafe fn write_words(self, words: *mut u64) {
        for (index, element) in self.into_iter().enumerate() {
            // SAFETY: the caller's contract.
            unsafe { element.write_words(words.add(index * T::WORDS)) };
        }
    }

    unsafe fn read_words(words: *const u64) -> Self {
        // SAFETY: the caller's contract.
        std::array::from_fn(|index| unsafe { T::read_words(words.add(index * T::WORDS)) })
    }

    fn load(from: Pointer) -> Leaves {
        Leaves::concat(&std::array::from_fn::<_, N, _>(|index| {
            T::load(from.offset(index * size_of::<T>()))
        }))
    }

    fn store(to: Pointer, value: Leaves) {
        for index in 0..N {
            T::store(
                to.offset(index * size_of::<T>()),
                value.skip(index * T::LEAVES).slice(0..T::LEAVES),
            );
        }
    }
}

porcini_macros::stage_foreign! {
    struct Tuple0();
    struct Tuple1<A>(A);
    struct Tuple2<A, B>(A, B);
    struct Tuple3<A, B, C>(A, B, C);
    struct Tuple4<A, B, C, D>(A, B, C, D);
    struct Tuple5<A, B, C, D, E>(A, B, C, D, E);
    struct Tuple6<A, B, C, D, E, F>(A, B, C, D, E, F);
    enum Result<T, E> { Ok(T), Err(E) }
    enum Option<T> { None, Some(T) }
}

/// `Option`'s `load`: only a pointer's has a defined layout.
fn load_option<T: Stage>(from: Pointer) -> Leaves {
    if !T::NEVER_NULL {
        return load_opaque::<Option<T>>(from);
    }
    let pointer = T::load(from);
    let is_null = leaves_equal(T::types, pointer, unassigned::<T>().0);
    Leaves::concat(&[not(is_null).0, pointer])
}

fn store_option<T: Stage>(to: Pointer, value: Leaves) {
    if T::NEVER_NULL { T::store(to, value.skip(1)) } else { store_opaque::<Option<T>>(to, value) }
}
