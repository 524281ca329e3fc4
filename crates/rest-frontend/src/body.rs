//! Reading a request's body, if there is room for it.

use axum::body::{Body, BodyDataStream};
use bytes::{Bytes, BytesMut};
use futures::StreamExt;
use iceraft_catalog::{Error, Result, bad_request};
use tokio::time::timeout_at;
use tokio_util::sync::CancellationToken;

use crate::admission::Ticket;
use crate::app::App;
use crate::auth;
use crate::http::{Request, linger, path_params};
use crate::limits::{MAX_ANONYMOUS_BODY_BYTES, MAX_BODY_BYTES, MAX_QUERY_BODY_BYTES};
use crate::routes::Route;

/// Fills in the request's parameters and body. The result is cancelled if the body has to give way before it is admitted.
pub async fn read(
    app: &App,
    route: &Route,
    template: &'static str,
    request: &mut Request,
    body: Body,
) -> Result<Option<CancellationToken>> {
    let is_empty = http_body::Body::is_end_stream(&body);
    let mut stream = body.into_data_stream();
    let reading = async {
        request.params = path_params(template, request.head.uri.path())?;
        if !route.is_open() {
            auth::require_credentials(app, request)?;
        }
        if is_empty {
            return Ok(None);
        }
        let limit = match route {
            _ if route.is_open() => MAX_ANONYMOUS_BODY_BYTES,
            Route { mutates: true, .. } => MAX_BODY_BYTES,
            Route { mutates: false, .. } => MAX_QUERY_BODY_BYTES,
        };
        let announced = request.header("content-length").and_then(|text| text.parse::<u64>().ok());
        if announced > Some(limit as u64) {
            return Err(too_large(limit));
        }
        let is_known = !route.is_open() && auth::has_token(app, request).await?;
        if is_known {
            request.ticket.connection.prove();
        }
        let evicted = request.ticket.wait_in(if is_known { &app.known_bodies } else { &app.unknown_bodies });
        let body = evicted.run_until_cancelled(collect(request, &mut stream, limit)).await;
        request.body = body.ok_or_else(Ticket::gave_way)??;
        Ok(Some(evicted))
    };
    let read = reading.await;
    if read.is_err() {
        linger(Body::from_stream(stream));
    }
    read
}

async fn collect(request: &Request, stream: &mut BodyDataStream, limit: usize) -> Result<Bytes> {
    let mut bytes = BytesMut::new();
    let late = |_| bad_request!("the request body did not arrive in time");
    while let Some(piece) = timeout_at(request.deadline, stream.next()).await.map_err(late)? {
        let piece = piece.map_err(|error| bad_request!("the request body is broken: {error}"))?;
        if bytes.len() + piece.len() > limit {
            return Err(too_large(limit));
        }
        request.ticket.note_bytes(piece.len());
        bytes.extend_from_slice(&piece);
    }
    Ok(bytes.freeze())
}

fn too_large(limit: usize) -> Error {
    Error::TooLarge(format!("the request body is over the limit of {limit} bytes"))
}
