//! Calls from pages of other origins, such as DuckDB-Wasm's.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method, header};
use tower_http::cors::{AllowHeaders, AllowOrigin, Any, CorsLayer};
use url::Url;

const PREFLIGHT_LIFETIME: Duration = Duration::from_secs(600);

/// Whose pages may call the catalog and the gateway.
#[derive(Clone, Debug)]
pub enum CorsOrigin {
    Any,
    /// As a browser spells it.
    One(HeaderValue),
}

impl std::str::FromStr for CorsOrigin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim() == "*" {
            return Ok(CorsOrigin::Any);
        }
        let is_bare = |url: &Url| url.as_str() == format!("{}/", url.origin().ascii_serialization());
        let url = Url::parse(text.trim()).ok().filter(|url| is_bare(url) && !text.contains('*'));
        let origin = url.and_then(|url| HeaderValue::from_str(&url.origin().ascii_serialization()).ok());
        origin
            .map(CorsOrigin::One)
            .ok_or("not * or an origin such as https://app.example.com, with no path or wildcard")
    }
}

/// It never allows credentials, so a browser sends no cookie with a call that it lets through.
pub fn layer(origins: &[CorsOrigin]) -> Option<CorsLayer> {
    let named = |origin: &CorsOrigin| match origin {
        CorsOrigin::Any => None,
        CorsOrigin::One(origin) => Some(origin.clone()),
    };
    let allowed = match origins.iter().map(named).collect::<Option<Vec<HeaderValue>>>() {
        Some(named) if named.is_empty() => return None,
        Some(named) => AllowOrigin::list(named),
        None => AllowOrigin::any(),
    };
    let methods = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::DELETE];
    // A wildcard would not cover Authorization.
    let layer =
        CorsLayer::new().allow_origin(allowed).allow_methods(methods).allow_headers(AllowHeaders::mirror_request());
    Some(layer.expose_headers(Any).max_age(PREFLIGHT_LIFETIME))
}

/// Whether a path is the catalog's or may be the gateway's. The admin API and the console are for their own origin.
pub fn covers(path: &str) -> bool {
    let first = path.split('/').nth(1).unwrap_or_default();
    !matches!(first, "_admin" | "console" | "healthz" | "readyz")
}

/// Whether a page of another origin made the request. A proxy may have changed `Host`.
pub fn is_foreign(headers: &HeaderMap, public_url: Option<&Url>) -> bool {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    if let Some(site) = text("sec-fetch-site") {
        return !matches!(site, "same-origin" | "none");
    }
    text(header::ORIGIN.as_str()).is_some_and(|origin| {
        let is_host = origin.split_once("://").map(|(_, host)| host) == text(header::HOST.as_str());
        !is_host && public_url.is_none_or(|url| url.origin().ascii_serialization() != origin)
    })
}
