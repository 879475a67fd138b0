//! Serves the page and its data to a browser on this machine.

use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use serde_json::{Value, json};

use super::{Api, page};
use crate::common::{Context, ErrorKind, Result};

const SAFE_HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

/// Serves the page until the process ends. Returns only on a failure.
pub(crate) fn serve(listener: TcpListener, api: Api) -> Result<()> {
    let api = Arc::new(api);
    // Read the latest run while the user opens a browser, since both take about a second. An error is ignored here, and
    // comes again with the page's request.
    let early = api.clone();
    std::thread::spawn(move || early.get("run/last").is_ok());
    let routes = Router::new()
        .route("/", get(async || Html(page::html(None))))
        .route("/api/{*path}", get(data))
        .layer(middleware::from_fn(guard))
        .with_state(api);
    let serve = || {
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await })
    };
    serve().or_failed(|| "the server failed")
}

/// Whether a request comes from our own page. Another site can point its own name at loopback, but cannot change the
/// name that the browser sends.
fn is_from_our_page(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    // Any port is accepted, since a tunnel may have another.
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    ["127.0.0.1", "localhost", "[::1]"].contains(&name)
        && headers.get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
}

async fn guard(request: Request, next: Next) -> Response {
    let mut response = if is_from_our_page(request.headers()) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "Open this page as localhost or 127.0.0.1.").into_response()
    };
    for (name, value) in SAFE_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn data(State(api): State<Arc<Api>>, Path(path): Path<String>) -> Response {
    let (status, body) = match tokio::task::spawn_blocking(move || status_and_body(&api, &path)).await {
        Ok(answer) => answer,
        Err(panic) => (StatusCode::INTERNAL_SERVER_ERROR, json!({"error": panic.to_string()})),
    };
    (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

fn status_and_body(api: &Api, path: &str) -> (StatusCode, Value) {
    match api.get(path) {
        Ok(value) => (StatusCode::OK, value),
        Err(error) if error.kind() == ErrorKind::Invalid => {
            (StatusCode::NOT_FOUND, json!({"error": error.to_string()}))
        }
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, json!({"error": error.to_string()})),
    }
}
