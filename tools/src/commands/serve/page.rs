//! The search page, which is built into the binary.

use std::sync::Arc;

use axum::http::header;
use axum::{Router, routing};

use super::Server;

/// Nothing comes from elsewhere, nothing inline runs, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("/api.js", SCRIPT, include_str!("page/api.js")),
    ("/app.js", SCRIPT, include_str!("page/app.js")),
    ("/cards.js", SCRIPT, include_str!("page/cards.js")),
    ("/details.js", SCRIPT, include_str!("page/details.js")),
    ("/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/query.js", SCRIPT, include_str!("page/query.js")),
    ("/segments.js", SCRIPT, include_str!("page/segments.js")),
];

pub fn has(path: &str) -> bool {
    FILES.iter().any(|file| file.0 == path)
}

pub fn routes() -> Router<Arc<Server>> {
    FILES.iter().fold(Router::new(), |routes, &(path, media_type, text)| {
        let headers = [(header::CONTENT_TYPE, media_type), (header::CONTENT_SECURITY_POLICY, POLICY)];
        routes.route(path, routing::get((headers, text)))
    })
}
