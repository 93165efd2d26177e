//! A help desk for two organisations, with lists, feeds and an OpenAPI document.
//!
//! ```text
//! cargo run --example server
//! ```
//!
//! `PORT` chooses the port, and 0 is any free one. Start reading at `api.rs` and `tickets.rs`.

mod api;
mod auth;
mod database;
mod models;
mod openapi;

use std::env::{self, VarError};
use std::error::Error;
use std::net::Ipv4Addr;
use std::process::ExitCode;

use pagination_runtime::Paginator;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> ExitCode {
    serve()
        .await
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn serve() -> Result<(), Box<dyn Error>> {
    let port = match env::var("PORT").as_deref().map(str::trim) {
        Err(VarError::NotPresent) | Ok("") => 3000,
        port => {
            port.ok().and_then(|port| port.parse().ok()).ok_or("PORT has to be a number from 0 to 65535")?
        }
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .map_err(|error| format!("cannot listen on port {port}: {error}; choose another with PORT"))?;

    // The data ends with the process, so the secret can too. A real service reads its secret from
    // its configuration, so that tokens outlive a restart.
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(|error| format!("no random bytes for the secret: {error}"))?;
    let router = api::router(Paginator::new(&secret)?, database::seeded()?);

    let address = format!("http://{}", listener.local_addr()?);
    println!("Listening on {address}\n\nDemo credentials, for `Authorization: Bearer ..`:");
    for (credential, caller) in auth::DEMO_CREDENTIALS {
        println!("  {credential:<13} organisation {}, {:?}", caller.org_id, caller.role);
    }
    println!("\nOpen {address}/ in a browser, or try:");
    for path in [
        "/tickets?order_by=-priority,title&open=true&limit=3",
        "/sync",
        "/sync/tickets?limit=3",
        "/changes?limit=3",
    ] {
        println!("  curl -i -H 'Authorization: Bearer north-admin' '{address}{path}'");
    }
    println!("  curl {address}/openapi.json");
    Ok(axum::serve(listener, router).await?)
}
