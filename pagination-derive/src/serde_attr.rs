//! Reads the `#[serde(..)]` options that say what a field is called, and how its value is written.
//!
//! Serde's own derives report mistakes in them, so none is reported here.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, ExprPath, Ident, Lit, Meta, Token};

/// The name that serde writes for the field `name`, given its attributes and its struct's.
pub fn serialized_name(name: &str, of_field: &[Attribute], of_struct: &[Attribute]) -> String {
    if let Some(renamed) = option(of_field, "rename") {
        return renamed;
    }
    match option(of_struct, "rename_all").as_deref() {
        Some("camelCase") => name.to_lower_camel_case(),
        Some("PascalCase") => name.to_upper_camel_case(),
        Some("kebab-case") => name.replace('_', "-"),
        Some("SCREAMING-KEBAB-CASE") => name.to_ascii_uppercase().replace('_', "-"),
        Some("UPPERCASE" | "SCREAMING_SNAKE_CASE") => name.to_ascii_uppercase(),
        _ => name.to_owned(),
    }
}

/// The function that serde writes the field's value with, if its attributes name one. `model` is what
/// `Self` stands for.
pub fn serializer(of_field: &[Attribute], model: &Ident) -> Option<ExprPath> {
    let of_module = || option(of_field, "with").map(|module| format!("{module}::serialize"));
    let mut function: ExprPath =
        syn::parse_str(&option(of_field, "serialize_with").or_else(of_module)?).ok()?;
    if let Some(first) = function.path.segments.first_mut().filter(|first| first.ident == "Self") {
        first.ident = model.clone();
    }
    Some(function)
}

/// The options that decide what serde writes, as text. A name is left out, since `serialized_name` has it.
pub fn written_form(attrs: &[Attribute]) -> String {
    const WORDS: [&str; 9] = [
        "skip",
        "skip_serializing",
        "skip_serializing_if",
        "with",
        "serialize_with",
        "flatten",
        "into",
        "tag",
        "transparent",
    ];
    let options: Vec<_> = attrs
        .iter()
        .filter(|attr| attr.path().is_ident("serde"))
        .flat_map(|attr| nested(&attr.meta))
        .collect();
    let present = WORDS.into_iter().filter(|word| options.iter().any(|option| option.path().is_ident(word)));
    present.map(|word| format!(" {word}={}", option(attrs, word).unwrap_or_default())).collect()
}

/// The text in `word = ".."` or in `word(serialize = "..")`.
fn option(attrs: &[Attribute], word: &str) -> Option<String> {
    let attrs = attrs.iter().filter(|attr| attr.path().is_ident("serde"));
    let option = attrs.flat_map(|attr| nested(&attr.meta)).find(|option| option.path().is_ident(word))?;
    let serialize = nested(&option).into_iter().find(|side| side.path().is_ident("serialize"));
    match &serialize.unwrap_or(option).require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}

/// The options between the parentheses of `meta`, if it has any.
fn nested(meta: &Meta) -> Punctuated<Meta, Token![,]> {
    let list = meta.require_list();
    list.and_then(|list| list.parse_args_with(Punctuated::parse_terminated)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use syn::parse_quote;

    use super::*;

    #[test]
    fn a_name_follows_the_rule_of_its_struct() {
        let name = |rule: Attribute| serialized_name("made_at", &[], &[rule]);
        assert_eq!(name(parse_quote!(#[serde(crate = "serde", rename_all = "camelCase")])), "madeAt");
        assert_eq!(name(parse_quote!(#[serde(rename_all(serialize = "kebab-case"))])), "made-at");
        assert_eq!(name(parse_quote!(#[serde(rename_all(deserialize = "camelCase"))])), "made_at");
        assert_eq!(name(parse_quote!(#[serde(rename = "Post")])), "made_at");
    }

    #[test]
    fn a_rename_of_the_field_takes_the_place_of_that_rule() {
        let of_field = [parse_quote!(#[serde(default)]), parse_quote!(#[serde(default, rename = "born")])];
        let of_struct = [parse_quote!(#[serde(rename_all = "camelCase")])];
        assert_eq!(serialized_name("made_at", &of_field, &of_struct), "born");
    }
}
