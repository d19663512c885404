//! `#[derive(HostObject)]` and `#[host_methods]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, ImplItem, ItemImpl, Result, Visibility};

/// What `#[host(..)]` says of a field or a method.
#[derive(Default)]
struct Options {
    skip: bool,
    read_only: bool,
    name: Option<String>,
}

fn options(attributes: &[Attribute]) -> Result<Options> {
    let mut options = Options::default();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("host")) {
        attribute.parse_nested_meta(|option| {
            match option.path.require_ident()?.to_string().as_str() {
                "skip" => options.skip = true,
                "read_only" => options.read_only = true,
                "name" => options.name = Some(option.value()?.parse::<syn::LitStr>()?.value()),
                _ => return Err(option.error("expected `skip`, `read_only` or `name = \"...\"`")),
            }
            Ok(())
        })?;
    }
    Ok(options)
}

pub fn derive(item: &DeriveInput) -> Result<TokenStream> {
    if !item.generics.params.is_empty() {
        return Err(Error::new_spanned(&item.generics, "a host object cannot be generic"));
    }
    let mut members = Vec::new();
    let fields = if let Data::Struct(data) = &item.data { Some(&data.fields) } else { None };
    for field in fields.into_iter().flatten() {
        let options = options(&field.attrs)?;
        let (Some(field_name), Visibility::Public(_), false) =
            (&field.ident, &field.vis, options.skip)
        else {
            continue;
        };
        let (name, span) =
            (options.name.unwrap_or_else(|| field_name.unraw().to_string()), field.ty.span());
        members.push(quote_spanned! {span=>
            class.getter(#name, |this| ::core::clone::Clone::clone(&this.#field_name));
        });
        members.extend((!options.read_only).then(
            || quote_spanned!(span=> class.setter(#name, |this, value| this.#field_name = value);),
        ));
    }
    let (type_name, name) = (&item.ident, options(&item.attrs)?.name);
    let name = name.unwrap_or_else(|| type_name.unraw().to_string());
    let references = [
        (quote!(), quote!(Ref), quote!(borrow)),
        (quote!(mut), quote!(RefMut), quote!(borrow_mut)),
    ];
    let arguments = references.map(|(mutability, guard, borrow)| {
        quote! {
            impl __e::Argument for &#mutability #type_name {
                type Held<'gc> = ::core::cell::#guard<'gc, #type_name>;
                type Lent<'a> = &'a #mutability #type_name;

                #[inline]
                fn hold<'gc>(first: __e::Raw<'gc>, _: __p::Rest<'_, 'gc>) -> __e::Result<Self::Held<'gc>> {
                    __p::#borrow(first)
                }

                #[inline]
                fn lend<'a>(held: &'a mut Self::Held<'_>) -> Self::Lent<'a> {
                    held
                }
            }
        }
    });
    Ok(quote! {
        const _: () = {
            use ::porcini::embed::{self as __e, __private as __p};

            impl __e::HostObject for #type_name {
                const NAME: &'static str = #name;

                fn describe(class: &mut __e::Class<'_, Self>) {
                    #[allow(unused_imports)]
                    use __p::NoMethods as _;
                    #(#members)*
                    Self::__describe_methods(class);
                }
            }

            impl __e::ToGuest for #type_name {
                fn to_guest(self, maker: __e::Maker<'_>) -> __e::Result<__e::Raw<'_>> {
                    ::core::result::Result::Ok(__p::hosted(maker, self))
                }
            }

            #(#arguments)*
        };
    })
}

pub fn methods(mut block: ItemImpl) -> Result<TokenStream> {
    let mut methods = Vec::new();
    for member in &mut block.items {
        let ImplItem::Fn(function) = member else { continue };
        let options = options(&function.attrs)?;
        function.attrs.retain(|attribute| !attribute.path().is_ident("host"));
        let (Some(receiver), Visibility::Public(_), false) =
            (function.sig.receiver(), &function.vis, options.skip)
        else {
            continue;
        };
        if receiver.reference.is_none() {
            let advice =
                "the guest keeps its object: take `&self` or `&mut self`, or add #[host(skip)]";
            return Err(Error::new_spanned(receiver, advice));
        }
        let method = &function.sig.ident;
        let name = options.name.unwrap_or_else(|| method.unraw().to_string());
        methods.push(quote_spanned!(method.span()=> class.method(#name, Self::#method);));
    }
    block.items.push(syn::parse_quote! {
        #[doc(hidden)]
        #[allow(unused_variables)]
        pub fn __describe_methods(class: &mut ::porcini::embed::Class<'_, Self>) {
            #(#methods)*
        }
    });
    Ok(quote!(#block))
}
