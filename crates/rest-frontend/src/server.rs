//! Accepts connections, admits and reads requests, and drains on shutdown.

use std::net::SocketAddr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use bytes::BytesMut;
use futures::future::Either;
use futures::{FutureExt, StreamExt};
use http::request::Parts;
use http::{Extensions, HeaderValue, StatusCode, header};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use iceraft_catalog::{Error, Result, bad_request};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout, timeout_at};
use tower::{Layer, ServiceExt};
use tracing::Instrument;

use crate::app::App;
use crate::http::{LINGER, Reply, Request, cors, header_case, linger, path_params, request_id};
use crate::limits::{IDLE_TIMEOUT, MAX_ANONYMOUS_BODY_BYTES, MAX_BODY_BYTES, MAX_CONNECTIONS};
use crate::routes::{ROUTES, Route};
use crate::{auth, console, dispatch, gateway};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// On shutdown, how long a connection that was just accepted has to send its request before it counts as idle.
const FIRST_REQUEST: Duration = Duration::from_millis(250);

const REQUEST_ID: http::HeaderName = http::HeaderName::from_static("x-request-id");

type Incoming = axum::extract::Request;

pub async fn serve(app: &Arc<App>, listener: TcpListener, stop: impl Future<Output = ()>) {
    // A counter that starts at 0 shows its first rise in a rate.
    metrics::counter!("iceraft_commit_conflicts_total").increment(0);
    let router = router(app, &header_case::spellings().await);
    let graceful = GracefulShutdown::new();
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let accepting = async {
        while let Ok(place) = room.clone().acquire_owned().await {
            let (stream, peer) = match listener.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let _ = stream.set_nodelay(true);
            let (app, router, watcher) = (app.clone(), router.clone(), graceful.watcher());
            let acceptor = app.certificate.as_ref().map(|certificate| certificate.acceptor());
            tokio::spawn(async move {
                let _place = place;
                let Some(acceptor) = acceptor else { return converse(stream, peer, app, router, watcher).await };
                if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await {
                    converse(stream, peer, app, router, watcher).await;
                }
            });
        }
    };
    let stopping = async {
        stop.await;
        app.draining.store(true, Ordering::Relaxed);
        tokio::time::sleep(app.config.drain_delay).await;
    };
    tokio::select! {
        // Accepting comes first, since closing the listener resets whatever is still in its backlog.
        biased;
        () = accepting => {}
        () = stopping => {}
    }
    drop(listener);
    tokio::time::sleep(FIRST_REQUEST).await;
    let _ = timeout(app.config.request_timeout + LINGER, graceful.shutdown()).await;
}

async fn converse<S>(stream: S, peer: SocketAddr, app: Arc<App>, router: Router, watcher: Watcher)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let cors = app.cors.clone().map(|layer| (layer, app.clone()));
    let plain = tower::service_fn(move |mut request: http::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(peer.ip().to_canonical());
        if gateway::is_addressed(request.uri(), request.headers()) {
            return Either::Left(handle_for_gateway(app.clone(), request.map(Body::new)).map(Ok).boxed());
        }
        Either::Right(router.clone().oneshot(request))
    });
    let service = hyper::service::service_fn(move |mut request: http::Request<hyper::body::Incoming>| {
        let Some((layer, app)) = &cors else { return Either::Left(plain.clone().oneshot(request)) };
        if !cors::covers(request.uri().path()) {
            return Either::Left(plain.clone().oneshot(request));
        }
        if cors::is_foreign(request.headers(), app.config.public_url.as_ref()) {
            request.headers_mut().remove(header::COOKIE);
        }
        Either::Right(layer.layer(plain.clone()).oneshot(request).boxed())
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    let _ = watcher.watch(builder.serve_connection(TokioIo::new(stream), service)).await;
}

pub async fn readiness(app: &App) -> Result<()> {
    if app.is_draining() {
        return Err(Error::Unavailable("this frontend is shutting down".into()));
    }
    app.catalog.readiness().await
}

/// A route that needs neither a leader nor a caller.
fn plain<F>(
    app: &Arc<App>,
    answer: fn(Arc<App>, &Parts) -> F,
) -> impl Fn(Incoming) -> futures::future::BoxFuture<'static, Response> + Clone + use<F>
where
    F: Future<Output = Result<Reply>> + Send + 'static,
{
    let app = app.clone();
    move |incoming| {
        let (head, body) = incoming.into_parts();
        linger(body);
        let reply = answer(app.clone(), &head);
        async move { respond(reply.await, &head, &request_id(&head)) }.boxed()
    }
}

fn router(app: &Arc<App>, spellings: &Extensions) -> Router {
    let asset = || get(plain(app, |app, head| std::future::ready(console::asset(&app, head.uri.path()))));
    let mut router = Router::new()
        .route("/healthz", get(plain(app, |_, _| async { Ok(healthy()) })))
        .route("/readyz", get(plain(app, |app, _| async move { readiness(&app).await.map(|()| healthy()) })))
        .route("/console", asset())
        .route("/console/", asset())
        .route("/console/{*file}", asset());
    for route in ROUTES.iter() {
        for template in route.templates() {
            let template: &'static str = template.leak();
            let (app, spellings) = (app.clone(), spellings.clone());
            let handler = move |incoming| handle(app.clone(), route, template, spellings.clone(), incoming);
            let method = route.method_filter();
            router = router.route(template, MethodRouter::new().on(method, handler));
        }
    }
    router
        .method_not_allowed_fallback(plain(app, |_, _| async { Ok(wrong_method()) }))
        .fallback(plain(app, |_, head| std::future::ready(Err(no_route(head.uri.path())))))
}

fn healthy() -> Reply {
    Reply::json(&json!({"status": "ok"}))
}

fn wrong_method() -> Reply {
    let message = "This path does not take that method".into();
    Reply::error(StatusCode::METHOD_NOT_ALLOWED, "MethodNotAllowedException", message)
}

fn no_route(path: &str) -> Error {
    Error::NotFound(if path.starts_with("/iceberg/v1/v1/") {
        "The path has /v1 twice: clients add /v1 themselves, so the catalog URI must end in /iceberg".into()
    } else if path.starts_with("/v1/") {
        "The path lacks /iceberg: the catalog URI must end in /iceberg".into()
    } else if path.starts_with("/iceberg/v1/") && !path.starts_with("/iceberg/v1/ws") {
        "No such route. Catalog calls go under /iceberg/v1/ws/<warehouse>/, as /iceberg/v1/config tells clients".into()
    } else {
        "No such route".into()
    })
}

async fn handle(
    app: Arc<App>,
    route: &'static Route,
    template: &'static str,
    spellings: Extensions,
    incoming: Incoming,
) -> Response {
    let started = Instant::now();
    let (head, body) = incoming.into_parts();
    let mut request = Request::new(head, started + app.config.request_timeout, app.config.namespace_separator);
    let span = tracing::info_span!("request", request_id = request.id, route = route.name);

    let admitted = admit(&app, route, template, &mut request, body).await;
    let request = Arc::new(request);
    let result = match admitted {
        Ok(_permits) => {
            let answer =
                AssertUnwindSafe(dispatch::answer(&app, route, &request)).catch_unwind().instrument(span.clone());
            answer.await.unwrap_or_else(|_| Err(Error::unknown("the frontend met a fault of its own")))
        }
        Err(error) => Err(error),
    };
    span.in_scope(|| match &result {
        Err(error) if !error.is_refusal() => tracing::warn!(%error, "failed"),
        Err(error) => tracing::debug!(%error, "refused"),
        Ok(reply) => tracing::debug!(status = reply.status.as_u16(), "answered"),
    });
    if matches!(result, Err(Error::CommitFailed(_))) {
        metrics::counter!("iceraft_commit_conflicts_total").increment(1);
    }
    let mut response = respond(result, &request.head, &request.id);
    *response.extensions_mut() = spellings;
    conclude(&app, route.name, started, response)
}

async fn handle_for_gateway(app: Arc<App>, incoming: Incoming) -> Response {
    let started = Instant::now();
    let (head, body) = incoming.into_parts();
    let request = Request::new(head, started + app.config.request_timeout, app.config.namespace_separator);
    let span = tracing::info_span!("request", request_id = request.id, route = gateway::ROUTE);
    let mut response = gateway::answer(&app, &request, body).instrument(span).await;
    response.headers_mut().extend(HeaderValue::from_str(&request.id).ok().map(|id| (REQUEST_ID, id)));
    conclude(&app, gateway::ROUTE, started, response)
}

fn conclude(app: &App, route: &'static str, started: Instant, mut response: Response) -> Response {
    if app.is_draining() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    let status = response.status().as_str().to_owned();
    metrics::counter!("iceraft_http_requests_total", "route" => route, "status" => status).increment(1);
    metrics::histogram!("iceraft_http_request_seconds", "route" => route).record(started.elapsed());
    response
}

fn respond(result: Result<Reply>, head: &Parts, id: &str) -> Response {
    let mut response = result.unwrap_or_else(|error| (&error).into()).into_response(&head.headers);
    let headers = response.headers_mut();
    headers.extend(HeaderValue::from_str(id).ok().map(|id| (REQUEST_ID, id)));
    // Replies can hold keys.
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// Reads the request if there is room for it. The permits hold that room.
async fn admit<'a>(
    app: &'a App,
    route: &Route,
    template: &'static str,
    request: &mut Request,
    body: Body,
) -> Result<Vec<SemaphorePermit<'a>>> {
    let overloaded = |what: &str| Error::Unavailable(format!("this frontend has too many {what} in progress"));
    let limit = if route.is_open() { MAX_ANONYMOUS_BODY_BYTES } else { MAX_BODY_BYTES };
    let too_large = || Error::TooLarge(format!("the request body is over the limit of {limit} bytes"));
    let mut stream = body.into_data_stream();
    let reading = async {
        request.params = path_params(template, request.head.uri.path())?;
        if !route.is_open() {
            auth::require_credentials(app, request)?;
        }
        if request.header("content-length").and_then(|text| text.parse::<u64>().ok()) > Some(limit as u64) {
            return Err(too_large());
        }
        let mut permits = vec![app.requests.try_acquire().map_err(|_| overloaded("requests"))?];
        let mut bytes = BytesMut::new();
        let late = |_| bad_request!("the request body did not arrive in time");
        while let Some(piece) = timeout_at(request.deadline, stream.next()).await.map_err(late)? {
            let piece = piece.map_err(|error| bad_request!("the request body is broken: {error}"))?;
            if bytes.len() + piece.len() > limit {
                return Err(too_large());
            }
            bytes.extend_from_slice(&piece);
            // Small bodies are bounded by the number of requests, so large ones never crowd them out.
            if bytes.len() > MAX_ANONYMOUS_BODY_BYTES {
                let room = app.buffered_bytes.try_acquire_many(piece.len() as u32);
                let room = room.map_err(|_| overloaded("large requests"))?;
                match permits.get_mut(1) {
                    Some(held) => held.merge(room),
                    None => permits.push(room),
                }
            }
        }
        request.body = bytes.freeze();
        Ok(permits)
    };
    let read = reading.await;
    if read.is_err() {
        linger(Body::from_stream(stream));
    }
    read
}
