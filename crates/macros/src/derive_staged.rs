//! `#[derive(Staged)]`: describes a struct or an enum to the graph builder.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Data, DeriveInput, Error, Fields, Ident, Member, Result, Type, parse_quote};

/// A struct, or one variant of an enum.
pub struct Variant<'a> {
    name: String,
    /// How a pattern or a literal names it; empty for a tuple.
    path: TokenStream,
    pub fields: &'a Fields,
}

impl Variant<'_> {
    pub fn bindings(&self) -> Vec<Ident> {
        (0..self.fields.len()).map(|index| format_ident!("field{index}")).collect()
    }

    /// A pattern or a literal with these parts.
    pub fn with(&self, parts: &[impl ToTokens]) -> TokenStream {
        let (path, members) = (&self.path, self.fields.members());
        if path.is_empty() {
            quote!((#(#parts,)*))
        } else {
            quote!(#path { #(#members: #parts),* })
        }
    }

    fn types(&self) -> Vec<&Type> {
        self.fields.iter().map(|field| &field.ty).collect()
    }
}

pub fn variants(item: &DeriveInput) -> Result<Vec<Variant<'_>>> {
    match &item.data {
        Data::Struct(data) => {
            Ok(vec![Variant { name: String::new(), path: quote!(Self), fields: &data.fields }])
        }
        Data::Enum(data) => Ok(data
            .variants
            .iter()
            .map(|syn::Variant { ident, fields, .. }| Variant {
                name: ident.to_string(),
                path: quote!(Self::#ident),
                fields,
            })
            .collect()),
        Data::Union(_) => {
            Err(Error::new_spanned(&item.ident, "this cannot be derived for a union"))
        }
    }
}

pub fn derive(item: &DeriveInput) -> Result<TokenStream> {
    let (name, (_, arguments, _)) = (&item.ident, item.generics.split_for_impl());
    Ok(implement(item, &quote!(#name #arguments), &variants(item)?, quote!()))
}

/// Describes the standard library's tuples, `Option` and `Result` from look-alike declarations.
pub fn foreign(items: TokenStream) -> Result<TokenStream> {
    let file: syn::File = syn::parse2(items)?;
    let describe = |item: &syn::Item| {
        let item: DeriveInput = syn::parse2(item.to_token_stream())?;
        let (name, (_, arguments, _)) = (&item.ident, item.generics.split_for_impl());
        let mut variants = variants(&item)?;
        if matches!(item.data, Data::Struct(_)) {
            variants[0].path = quote!();
            return Ok(implement(
                &item,
                &variants[0].with(&variants[0].types()),
                &variants,
                quote!(),
            ));
        }
        let memory = (name == "Option").then(|| {
            quote! {
                fn load(from: Pointer) -> Leaves { load_option::<T>(from) }
                fn store(to: Pointer, value: Leaves) { store_option::<T>(to, value) }
            }
        });
        Ok(implement(&item, &quote!(#name #arguments), &variants, quote!(#memory)))
    };
    file.items.iter().map(describe).collect()
}

fn implement(
    item: &DeriveInput,
    ty: &TokenStream,
    variants: &[Variant],
    enum_memory: TokenStream,
) -> TokenStream {
    let is_enum = matches!(item.data, Data::Enum(_));
    let is_transparent = item.attrs.iter().any(|attribute| {
        attribute.path().is_ident("repr")
            && attribute.parse_args::<Ident>().is_ok_and(|repr| repr == "transparent")
    });
    let mut generics = item.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(__s::Stage)));
    let (parameters, _, bounds) = generics.split_for_impl();
    let predicates = bounds.iter().flat_map(|bounds| &bounds.predicates);

    let layouts = variants.iter().map(|variant| {
        let fields = variant.fields.members().zip(variant.types()).map(|(member, field)| {
            let name = member.to_token_stream().to_string();
            let offset = if is_enum { quote!(0) } else { quote!(::core::mem::offset_of!(Self, #member)) };
            quote!(__s::FieldInfo { name: #name, offset: #offset, leaves: __s::LeafCount::<#field>::LEAVES })
        });
        let name = &variant.name;
        quote!(__s::Variant { name: #name, fields: &[#(#fields),*] })
    });
    let types: Vec<&Type> = variants.iter().flat_map(Variant::types).collect();
    let choice = usize::from(is_enum);
    let never_null = if is_transparent && !is_enum {
        quote!(false #(|| <#types as __s::Stage>::NEVER_NULL)*)
    } else {
        quote!(false)
    };
    let words = words(variants, is_enum);
    let memory = if is_enum { enum_memory } else { struct_memory(&variants[0]) };
    quote! {
        #[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
        const _: () = {
            use ::porcini::__private::stage::{self as __s, NoLeaves};

            impl #parameters __s::Compound for #ty #bounds {
                const LAYOUT: __s::Layout =
                    __s::Layout { is_enum: #is_enum, is_transparent: #is_transparent, variants: &[#(#layouts),*] };
            }

            impl #parameters __s::Fields for #ty #bounds {
                #[inline(always)]
                fn field<__F>(place: __s::Place<Self>, name: &str) -> __s::Place<__F> {
                    __s::own_field(place, name)
                }
            }

            // The binder makes a bound that does not hold disable the impl, not fail the build.
            unsafe impl #parameters __s::Stage for #ty where #(#predicates,)* #(for<'__any> #types: __s::Stage,)* {
                const LEAVES: usize = #choice #(+ <#types as __s::Stage>::LEAVES)*;
                const WORDS: usize = #choice #(+ <#types as __s::Stage>::WORDS)*;
                const NEVER_NULL: bool = #never_null;
                const HAS_CELLS: bool = false #(|| <#types as __s::Stage>::HAS_CELLS)*;

                fn types(types: &mut ::std::vec::Vec<__s::Type>) {
                    types.extend([__s::Type::Choice; #choice]);
                    #(<#types as __s::Stage>::types(types);)*
                }

                #words
                #memory
            }
        };
    }
}

fn words(variants: &[Variant], is_enum: bool) -> TokenStream {
    let mut offset = usize::from(is_enum).to_token_stream();
    let (mut writes, mut reads) = (Vec::new(), Vec::new());
    for (index, variant) in (0u64..).zip(variants) {
        let mut offsets = Vec::new();
        for ty in variant.types() {
            offsets.push(offset.clone());
            offset.extend(quote!(+ <#ty as __s::Stage>::WORDS));
        }
        let bindings = variant.bindings();
        let pattern = variant.with(&bindings);
        let choose = is_enum.then(|| quote!(words.write_bytes(0, Self::WORDS); *words = #index;));
        writes.push(quote!(#pattern => { #choose #(__s::Stage::write_words(#bindings, words.add(#offsets));)* }));
        let parts: Vec<_> = offsets
            .iter()
            .map(|offset| quote!(__s::Stage::read_words(words.add(#offset))))
            .collect();
        let whole = variant.with(&parts);
        reads.push(if is_enum {
            quote!(if *words == #index { return #whole; })
        } else {
            quote!(return #whole;)
        });
    }
    quote! {
        #[inline(always)]
        unsafe fn write_words(self, words: *mut u64) {
            unsafe { match self { #(#writes)* } }
        }

        #[inline(always)]
        unsafe fn read_words(words: *const u64) -> Self {
            unsafe { #(#reads)* ::core::hint::unreachable_unchecked() }
        }
    }
}

fn struct_memory(variant: &Variant) -> TokenStream {
    let types = variant.types();
    let names: Vec<String> = variant
        .fields
        .members()
        .map(|member: Member| member.to_token_stream().to_string())
        .collect();
    quote! {
        fn load(from: __s::Pointer) -> __s::Leaves {
            __s::Leaves::concat(&[#(<#types as __s::Stage>::load(from.field::<Self>(#names))),*])
        }

        fn store(to: __s::Pointer, mut value: __s::Leaves) {
            #(
                let leaves = <#types as __s::Stage>::LEAVES;
                <#types as __s::Stage>::store(to.field::<Self>(#names), value.slice(0..leaves));
                value = value.skip(leaves);
            )*
        }
    }
}
