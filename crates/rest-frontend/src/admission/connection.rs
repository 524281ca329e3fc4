//! One client's connection: whether anyone has signed in on it, and whether it takes its replies.

use std::io::{self, IoSlice};
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use iceraft_memory::budget;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep};
use tokio_util::sync::CancellationToken;

use super::crowd::{Crowd, Place};
use crate::limits::{SHORTEST_REPLY_STALL, SLOWEST_READ_BYTES_PER_SECOND};

/// hyper's buffer for a connection starts at this size, and doubles with what it reads, up to the next.
const LEAST_BUFFER_BYTES: usize = 8 << 10;
const MOST_BUFFER_BYTES: usize = 408 << 10;
const STALL_CHECK: Duration = Duration::from_millis(500);

pub struct Connection {
    pub peer: IpAddr,
    /// Cancelled when the connection must give way to another.
    pub evicted: CancellationToken,
    is_proved: AtomicBool,
    /// What it holds while nobody has signed in on it.
    stranger: Mutex<Stranger>,
    /// The reply is whole in memory. A stream holds little, and has time limits of its own.
    has_whole_reply: AtomicBool,
}

struct Stranger {
    among_connections: Option<Place>,
    buffers: Crowd,
    buffer: Option<Place>,
    bytes_read: usize,
}

impl Connection {
    pub fn new(peer: IpAddr, strangers: &Crowd, buffers: &Crowd) -> Arc<Self> {
        let evicted = CancellationToken::new();
        let among_connections = Some(strangers.join(evicted.clone()));
        Arc::new(Self {
            peer,
            evicted,
            is_proved: AtomicBool::new(false),
            stranger: Mutex::new(Stranger { among_connections, buffers: buffers.clone(), buffer: None, bytes_read: 0 }),
            has_whole_reply: AtomicBool::new(false),
        })
    }

    /// Someone has signed in on it, so it no longer gives way.
    pub fn prove(&self) {
        if !self.is_proved.swap(true, Ordering::Relaxed) {
            let mut stranger = self.stranger.lock();
            stranger.among_connections = None;
            stranger.buffer = None;
        }
    }

    pub fn begin_reply(&self, is_whole: bool) {
        self.has_whole_reply.store(is_whole, Ordering::Relaxed);
    }

    fn note_read(&self, bytes: usize) {
        if self.is_proved.load(Ordering::Relaxed) {
            return;
        }
        let Stranger { buffers, buffer, bytes_read, .. } = &mut *self.stranger.lock();
        let size = |read: usize| read.clamp(LEAST_BUFFER_BYTES, MOST_BUFFER_BYTES);
        let growth = size(2 * (*bytes_read + bytes)) - size(2 * *bytes_read);
        *bytes_read += bytes;
        if growth > 0 {
            buffer.get_or_insert_with(|| buffers.join(self.evicted.clone())).grow(growth);
        }
    }
}

/// A connection's stream. Writing fails once the client has fallen too far behind the slowest rate of reading.
pub struct Watched<S> {
    stream: S,
    connection: Arc<Connection>,
    patience: Duration,
    /// The time spent blocked, less what the bytes that were taken make up for.
    behind: Duration,
    blocked: Option<(Instant, Pin<Box<Sleep>>)>,
}

impl<S> Watched<S> {
    pub fn new(stream: S, connection: Arc<Connection>, patience: Duration) -> Self {
        Self { stream, connection, patience: patience.max(SHORTEST_REPLY_STALL), behind: Duration::ZERO, blocked: None }
    }

    fn watch(&mut self, context: &mut Context<'_>, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if let Poll::Ready(result) = written {
            if let Some((since, _)) = self.blocked.take() {
                self.behind += since.elapsed();
            }
            let bytes = *result.as_ref().unwrap_or(&0) as u64;
            self.behind = self.behind.saturating_sub(Duration::from_secs(bytes) / SLOWEST_READ_BYTES_PER_SECOND);
            return Poll::Ready(result);
        }
        if !self.connection.has_whole_reply.load(Ordering::Relaxed) {
            return Poll::Pending;
        }
        let (since, check) = self.blocked.get_or_insert_with(|| (Instant::now(), Box::pin(sleep(STALL_CHECK))));
        loop {
            ready!(check.as_mut().poll(context));
            let patience = if budget().is_tight() { SHORTEST_REPLY_STALL } else { self.patience };
            if self.behind + since.elapsed() > patience {
                metrics::counter!("iceraft_stalled_replies_total").increment(1);
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
            check.as_mut().reset(Instant::now() + STALL_CHECK);
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        self.connection.note_read(buffer.filled().len() - before);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.watch(context, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, pieces);
        self.watch(context, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
