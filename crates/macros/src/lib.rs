//! Porcini's attribute and derive macros. Use them through the `porcini` crate.
//!
//! Generated code names everything through `::porcini::__private`, which Porcini's own crates
//! provide for themselves.

mod derive_staged;
mod derive_trace;
mod host;
mod instruction_set;
mod item;
mod library;
mod operation;
mod twin;

use proc_macro::TokenStream;

fn expand(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a function, or the functions of an `impl` or a trait, visible to partial evaluation.
///
/// The function stays as it is, and gains a twin that builds its graph. It may call only other
/// staged functions and boundaries. `#[explode]` on one of its loops unrolls that loop, which must
/// then run a constant number of times.
#[proc_macro_attribute]
pub fn staged(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(item::staged(options.into(), item.into()))
}

/// Lets staged code call a function of any Rust, which compiled code calls in turn.
///
/// | Option | Promise |
/// |---|---|
/// | `pure` | It changes nothing that the guest or staged code can observe, so a guard may call it |
/// | `fold` | It is pure, and gives the same result, never a new object, for the same arguments |
/// | `cold` | It is rarely called |
/// | `substitute = f` | The staged function `f` does the same, and compiled code runs that instead |
#[proc_macro_attribute]
pub fn boundary(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(item::boundary(options.into(), item.into()))
}

/// Makes a staged function one node while the optimizer runs, and inlines it only afterwards.
///
/// It makes the promise of `#[boundary(fold)]`. So a call on constants is run by the compiler, equal
/// calls are made once, and one whose result is unused is dropped.
#[proc_macro_attribute]
pub fn intrinsic(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(item::intrinsic(options.into(), item.into()))
}

/// Defines an operation from an `impl` block of specializations.
///
/// See `docs/operations.md` for guards, cached values and the other options.
#[proc_macro_attribute]
pub fn operation(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(operation::expand(options.into(), item.into()))
}

/// Declares a library from an `impl` block of messages, whose bodies are the default answers.
///
/// See `docs/libraries.md`.
#[proc_macro_attribute]
pub fn library(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(library::library(options.into(), item.into()))
}

/// Answers some of a library's messages for one type of receiver: `#[export(Interop)] impl Name`.
///
/// It declares the type `Name`, whose `register` puts the answers to use in a context.
#[proc_macro_attribute]
pub fn export(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(library::export(options.into(), item.into()))
}

/// Generates the interpreter for a list of operations: `instruction_set!(pub static NAME = [A, B]);`.
#[proc_macro]
pub fn instruction_set(input: TokenStream) -> TokenStream {
    expand(instruction_set::expand(input.into()))
}

/// Lets staged code see a type's fields and, if it can hold them all, hold the type itself.
#[proc_macro_derive(Staged)]
pub fn derive_staged(item: TokenStream) -> TokenStream {
    expand(syn::parse(item).and_then(|item| derive_staged::derive(&item)))
}

/// Shows the collector the references in a type's fields. `#[trace(skip)]` passes over a field
/// whose type is `'static`, and so cannot hold one.
#[proc_macro_derive(Trace, attributes(trace))]
pub fn derive_trace(item: TokenStream) -> TokenStream {
    expand(syn::parse(item).and_then(|item| derive_trace::trace(&item)))
}

/// Lets a type that implements `Trace` live in the heap and be a guest value.
#[proc_macro_derive(HeapType, attributes(heap))]
pub fn derive_heap_type(item: TokenStream) -> TokenStream {
    expand(syn::parse(item).and_then(|item| derive_trace::heap_type(&item)))
}

/// Makes a type's values objects of the guest's, whose fields are its `pub` fields.
///
/// A field takes `#[host(skip)]`, `#[host(read_only)]` or `#[host(name = "...")]`, and the type the last.
#[proc_macro_derive(HostObject, attributes(host))]
pub fn derive_host_object(item: TokenStream) -> TokenStream {
    expand(syn::parse(item).and_then(|item| host::derive(&item)))
}

/// Gives the guest the `pub` methods of one `impl` of a host object.
///
/// A method takes `#[host(skip)]` or `#[host(name = "...")]`.
#[proc_macro_attribute]
pub fn host_methods(_: TokenStream, item: TokenStream) -> TokenStream {
    expand(syn::parse(item).and_then(host::methods))
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn foreign(name: TokenStream, item: TokenStream) -> TokenStream {
    expand(item::foreign(name.into(), item.into()))
}

#[doc(hidden)]
#[proc_macro]
pub fn stage_foreign(items: TokenStream) -> TokenStream {
    expand(derive_staged::foreign(items.into()))
}
