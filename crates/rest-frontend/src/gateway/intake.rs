//! A request's body on its way into `s3s`, which holds each chunk whole, however large its sender has made it.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use axum::body::Body;
use bytes::Bytes;
use http_body::{Frame, SizeHint};
use iceraft_memory::{Charge, budget};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::http::linger;

/// These are bounded by the number of requests.
const UNCOUNTED_BYTES: usize = 1 << 20;

pub(super) struct Intake {
    body: Body,
    room: Arc<Semaphore>,
    /// Read since anything last came out of `s3s`.
    held_bytes: usize,
    permits: Vec<OwnedSemaphorePermit>,
    charge: Charge,
    taken: Taken,
}

/// Tells the intake that what it has read has moved on.
#[derive(Clone, Default)]
pub(super) struct Taken(Arc<AtomicBool>);

impl Taken {
    pub fn note(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Intake {
    /// `room` has a permit for each byte that all requests together may hold.
    pub fn new(body: Body, room: Arc<Semaphore>) -> Self {
        Self { body, room, held_bytes: 0, permits: Vec::new(), charge: budget().nothing(), taken: Taken::default() }
    }

    pub fn taken(&self) -> Taken {
        self.taken.clone()
    }
}

impl http_body::Body for Intake {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if self.taken.0.swap(false, Ordering::Relaxed) {
            self.held_bytes = 0;
            self.permits.clear();
            self.charge.settle(0);
        }
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx)).transpose().map_err(io::Error::other)?;
        let length = frame.as_ref().and_then(Frame::data_ref).map_or(0, Bytes::len);
        self.held_bytes += length;
        if self.held_bytes > UNCOUNTED_BYTES {
            let permit = self.room.clone().try_acquire_many_owned(length as u32);
            self.permits.push(permit.map_err(|_| io::Error::other("its chunks are too large: send smaller ones"))?);
            let held_bytes = self.held_bytes;
            self.charge.try_grow_to(held_bytes).map_err(io::Error::other)?;
        }
        Poll::Ready(frame.map(Ok))
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Intake {
    fn drop(&mut self) {
        linger(std::mem::take(&mut self.body));
    }
}
