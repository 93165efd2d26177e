//! Has `cargo test` compile and run the Rust examples in the README and the docs.

macro_rules! pages {
    ($($module:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../", $path))]
        mod $module {}
    )*};
}

pages! {
    readme: "README.md",
    attributes: "docs/attributes.md",
    feed: "docs/feed.md",
    guide: "docs/guide.md",
    many: "docs/many.md",
    moving: "docs/moving.md",
    security: "docs/security.md",
    sync: "docs/sync.md",
    tools: "docs/tools.md",
    web: "docs/web.md",
}
