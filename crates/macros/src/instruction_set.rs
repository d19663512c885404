//! `instruction_set!`: the dispatch loop for a list of operations.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, Path, Result, Token, Visibility};

/// The operations that every set includes, because the tree builder emits them.
const BUILT_IN: [&str; 12] = [
    "Spend",
    "NewCapture",
    "ReadCapture",
    "WriteCapture",
    "OuterCapture",
    "ReadOuter",
    "WriteOuter",
    "NewClosure",
    "NewValues",
    "PrependValues",
    "NthValue",
    "Throw",
];
/// These two are checked against the runtime's own constants.
const FIRST_OPERATION: u16 = 24;
const HANDLERS_PER_OPERATION: u16 = 8;

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let parse = |input: ParseStream| {
        let (attributes, visibility) =
            (Attribute::parse_outer(input)?, input.parse::<Visibility>()?);
        input.parse::<Token![static]>()?;
        let name: Ident = input.parse()?;
        input.parse::<Token![=]>()?;
        let list;
        syn::bracketed!(list in input);
        let operations = Punctuated::<Path, Token![,]>::parse_terminated(&list)?;
        input.parse::<Option<Token![;]>>()?;
        Ok((attributes, visibility, name, operations))
    };
    let (attributes, visibility, name, own) = parse.parse2(input)?;
    let built_in = BUILT_IN.iter().map(|name| syn::parse_str::<Path>(&format!("__r::{name}")));
    let operations = built_in.chain(own.into_iter().map(Ok)).collect::<Result<Vec<_>>>()?;

    let control = (1..FIRST_OPERATION)
        .map(|opcode| quote!(#opcode => __r::control::<#opcode>(vm, cursor, &#name),));
    let bases = (FIRST_OPERATION..).step_by(HANDLERS_PER_OPERATION.into());
    let handlers = operations.iter().zip(bases).map(|(operation, base)| {
        let quickened = (1..HANDLERS_PER_OPERATION).map(|offset| {
            let (opcode, index) = (base + offset, usize::from(offset - 1));
            quote!(#opcode if const { #index < <#operation as __r::Operation>::SPECIALIZATIONS } => __r::quickened::<#operation, #index>(vm, cursor),)
        });
        quote!(#base => __r::generic::<#operation>(vm, cursor), #(#quickened)*)
    });
    Ok(quote! {
        #(#attributes)*
        #[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
        #visibility static #name: ::porcini::__private::runtime::InstructionSet = {
            use ::porcini::__private::runtime as __r;

            assert!(__r::FIRST_OPERATION == #FIRST_OPERATION && __r::HANDLERS_PER_OPERATION == #HANDLERS_PER_OPERATION);

            unsafe fn interpret(vm: &__r::Vm, mut cursor: __r::Cursor) {
                unsafe {
                    loop {
                        cursor = match cursor.opcode() {
                            0 => return,
                            #(#control)*
                            #(#handlers)*
                            _ => ::core::hint::unreachable_unchecked(),
                        };
                    }
                }
            }

            unsafe { __r::InstructionSet::new(&[#(<#operations as __r::Operation>::info),*], interpret) }
        };
    })
}
