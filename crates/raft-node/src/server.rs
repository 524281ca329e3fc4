//! The gRPC listener.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http_body_util::BodyExt;
use iceraft_cluster::Tls;
use iceraft_memory::budget;
use iceraft_proto::MAX_MESSAGE_BYTES;
use iceraft_proto::catalog_server::CatalogServer;
use iceraft_proto::peer_server::PeerServer;
use tokio::net::TcpListener;
use tonic::body::Body;
use tonic::transport::Server;
use tower::util::MapResponseLayer;

use crate::catalog_service::CatalogService;
use crate::clock::LogClock;
use crate::peer_service::PeerService;
use crate::running::Core;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_HANDSHAKES: usize = 256;
const LARGE_BYTES: usize = 64 << 10;

pub(crate) async fn serve(core: Arc<Core>, clock: Arc<LogClock>, listener: TcpListener, tls: Tls) -> io::Result<()> {
    let connections = stream::poll_fn(move |context| listener.poll_accept(context).map(Some));
    let handshakes = connections.map(move |accepted| {
        let tls = tls.clone();
        async move {
            let Ok((stream, from)) = accepted else {
                // Out of file descriptors, most likely. That passes.
                tokio::time::sleep(Duration::from_millis(100)).await;
                return None;
            };
            let stream = tokio::time::timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await.ok()?;
            stream.inspect_err(|error| tracing::debug!(%from, %error, "refused a connection")).ok()
        }
    });
    let incoming = handshakes.buffer_unordered(MAX_HANDSHAKES).filter_map(std::future::ready).map(io::Result::Ok);
    Server::builder()
        .initial_stream_window_size(8 << 20)
        .initial_connection_window_size(32 << 20)
        .max_concurrent_streams(8192)
        // Calls that a frontend abandons in an election are reset, many at once.
        .http2_max_pending_accept_reset_streams(Some(8192))
        .http2_keepalive_interval(Some(Duration::from_secs(10)))
        .layer(MapResponseLayer::new(charged))
        .add_service(PeerServer::new(PeerService(core.clone())).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_service(CatalogServer::new(CatalogService::new(core, clock)).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .serve_with_incoming(incoming)
        .await
        .map_err(io::Error::other)
}

/// Large pieces of a reply stay charged until they have been sent.
fn charged(reply: http::Response<Body>) -> http::Response<Body> {
    let charge = |data: Bytes| if data.len() < LARGE_BYTES { data } else { budget().nothing().attach(data) };
    reply.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(charge))))
}
