//! The integrations, mostly through the example app over real HTTP on loopback.

#[path = "../support/mod.rs"]
mod support;

#[path = "../../examples/server/api.rs"]
mod api;
#[path = "../../examples/server/auth.rs"]
mod auth;
#[path = "../../examples/server/database.rs"]
mod database;
#[path = "../../examples/server/models.rs"]
mod models;
#[path = "../../examples/server/openapi.rs"]
mod openapi;

#[cfg(feature = "browser")]
mod browser;
mod caching;
mod endpoint;
mod errors;
mod feeds;
mod links;
mod names;
#[cfg(feature = "graphql")]
mod relay;
mod schemas;
mod server;
mod sorts;
mod walks;
