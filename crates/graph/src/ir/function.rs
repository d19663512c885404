//! The two kinds of Rust function that a graph refers to: snippets and boundaries.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::Type;

/// A `#[staged]` function, known by the twin that builds its graph.
pub struct Snippet {
    pub(crate) type_name: fn() -> &'static str,
    pub(crate) build: fn(),
    /// If set, the first argument is the address of a table that holds, at this offset, a
    /// `fn() -> &'static Snippet`. That snippet does the same with the other arguments, and takes
    /// this one's place wherever the table is a constant.
    pub(crate) dispatch: Option<usize>,
    /// What runs in its place, except inside that very function.
    pub(crate) substitute: Option<fn() -> &'static Snippet>,
}

/// What a boundary function may do besides return a result and allocate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effects {
    /// Anything.
    Any,
    /// It reads, and writes nothing that staged code or the guest can observe.
    Reads,
    /// As `Reads`, and the compiler may run it early if its arguments are constants.
    Folds,
}

/// The payload of a panic that a boundary's shim caught.
pub type Panic = Box<dyn Any + Send>;

/// A `#[boundary]` function: one that compiled code calls.
pub struct Boundary {
    pub(crate) type_name: fn() -> &'static str,
    /// Calls the function. The arguments start at word 1 of the buffer, and the results replace
    /// them. Word 0 becomes zero, or else the address of a boxed [`Panic`].
    pub shim: unsafe extern "C" fn(*mut u64),
    /// Lists the types of the results.
    pub results: fn(&mut Vec<Type>),
    pub(crate) result_words: usize,
    /// What it may do.
    pub effects: Effects,
    /// Whether it is rarely called, so that its callers should keep their registers.
    pub cold: bool,
    /// For an intrinsic, the graph of its body. The call is one node until lowering inlines this.
    pub lowering: Option<&'static Snippet>,
}

impl Boundary {
    /// Runs the function on argument words, and gives its result words.
    ///
    /// # Safety
    /// The words must be valid arguments of the function.
    pub unsafe fn invoke(&self, arguments: &[u64]) -> Vec<u64> {
        let mut buffer = [&[0], arguments].concat();
        // SAFETY: the caller's contract.
        unsafe { self.invoke_in(&mut buffer) };
        buffer[1..=self.result_words].to_vec()
    }

    /// Runs the function on a buffer that is laid out for the shim, making room for the results.
    ///
    /// # Safety
    /// The words after the first must be valid arguments of the function.
    pub(crate) unsafe fn invoke_in(&self, buffer: &mut Vec<u64>) {
        buffer.resize(buffer.len().max(1 + self.result_words), 0);
        // SAFETY: the buffer has room for the status, the arguments and the results.
        unsafe { (self.shim)(buffer.as_mut_ptr()) };
        let status = buffer[0];
        if status != 0 {
            // SAFETY: a nonzero status is a box that the shim has just leaked.
            std::panic::resume_unwind(*unsafe { Box::from_raw(status as *mut Panic) });
        }
    }

    /// The types of the results.
    pub fn result_types(&self) -> Vec<Type> {
        let mut types = Vec::new();
        (self.results)(&mut types);
        types
    }
}

/// A function is identified by its code, and named after the closure that its twin holds.
macro_rules! identified_by {
    ($function:ident.$code:ident $(, $promise:ident)?) => {
        impl $function {
            /// The path of the Rust function.
            pub fn name(&self) -> String {
                let twin = (self.type_name)().replace("__must_be_staged_or_boundary", "");
                twin.replace("::{{closure}}", "").replace("::twin", "")
            }
        }

        impl PartialEq for $function {
            fn eq(&self, other: &Self) -> bool {
                self.$code as usize == other.$code as usize $(&& self.$promise == other.$promise)?
            }
        }

        impl Eq for $function {}

        impl Hash for $function {
            fn hash<H: Hasher>(&self, state: &mut H) {
                (self.$code as usize).hash(state);
            }
        }

        impl fmt::Debug for $function {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.name())
            }
        }
    };
}

identified_by!(Snippet.build, dispatch);
// One shim can serve a mutable location and an immutable one.
identified_by!(Boundary.shim, effects);
