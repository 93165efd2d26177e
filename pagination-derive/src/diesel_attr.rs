//! Reads the `#[diesel(..)]` options that say where a field comes from.
//!
//! Diesel's own derives report mistakes in them, so none is reported here.

use proc_macro2::{Ident, TokenTree};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Attribute, Expr, LitStr, Path, Result, Token, Type};

#[derive(Default)]
pub struct DieselAttrs {
    pub table_name: Option<Path>,
    pub column_name: Option<Ident>,
    pub select_expression: Option<Expr>,
    pub select_expression_type: Option<Type>,
    pub deserialize_as: Option<Type>,
    pub embed: bool,
}

pub fn parse(attrs: &[Attribute]) -> DieselAttrs {
    let mut parsed = DieselAttrs::default();
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("diesel")) {
        let _ = attr.parse_args_with(|input: ParseStream<'_>| {
            while !input.is_empty() {
                parsed.option(input)?;
                while !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
                    input.parse::<TokenTree>()?;
                }
            }
            Ok(())
        });
    }
    parsed
}

impl DieselAttrs {
    fn option(&mut self, input: ParseStream<'_>) -> Result<()> {
        let word = input.call(Ident::parse_any)?.to_string();
        input.parse::<Option<Token![=]>>()?;
        match word.as_str() {
            // Diesel selects from the first table named.
            "table_name" if self.table_name.is_none() => self.table_name = Some(input.parse()?),
            "column_name" if input.peek(LitStr) => {
                let name: LitStr = input.parse()?;
                self.column_name = name
                    .parse()
                    .or_else(|_| LitStr::new(&format!("r#{}", name.value()), name.span()).parse())
                    .ok();
            }
            "column_name" => self.column_name = Some(input.parse()?),
            "select_expression" => self.select_expression = Some(input.parse()?),
            "select_expression_type" => self.select_expression_type = Some(input.parse()?),
            "deserialize_as" => self.deserialize_as = Some(input.parse()?),
            "embed" => self.embed = true,
            // These can hold a comma outside any bracket.
            "sql_type" | "serialize_as" | "base_query_type" => drop(input.parse::<Type>()?),
            "base_query" => drop(input.parse::<Expr>()?),
            _ => {}
        }
        Ok(())
    }
}

/// The table that Diesel assumes for a struct without `table_name`: `BlogPost` is in `blog_posts`.
pub fn default_table(model: &Ident) -> Path {
    let mut name = String::new();
    for letter in model.unraw().to_string().chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.extend(letter.to_lowercase());
    }
    Ident::new(&format!("{name}s"), model.span()).into()
}
