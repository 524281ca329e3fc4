//! What one request holds, from its first byte to its reply.

use std::sync::Arc;
use std::time::Duration;

use iceraft_catalog::{Error, Result, json_weight};
use iceraft_memory::{Charge, budget};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::crowd::{Crowd, Place};
use super::tenants::{Kind, Slot, Tenants};

/// What a request costs beyond its handler: its parsing and its barrier, and for a change also its batch and the nodes.
const READ_COST: Duration = Duration::from_micros(40);
const CHANGE_COST: Duration = Duration::from_millis(1);
/// Sending this many bytes of a reply costs a nanosecond.
const BYTES_PER_NANOSECOND: u64 = 2;

pub struct Ticket {
    pub connection: Arc<Connection>,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    /// When the body was whole.
    arrived: Option<Instant>,
    /// The body's room until the request is admitted, and the signal that it has lost that.
    waiting: Option<(Place, CancellationToken)>,
    admitted: Option<(Slot, Charge)>,
}

impl Ticket {
    pub fn new(connection: Arc<Connection>) -> Self {
        Self { connection, held: Mutex::default() }
    }

    pub fn gave_way() -> Error {
        Error::Unavailable("this frontend has too many large requests in progress".into())
    }

    /// The result is cancelled if the body must give way to newer ones, which it cannot once the request is admitted.
    pub fn wait_in(&self, crowd: &Crowd) -> CancellationToken {
        let evicted = CancellationToken::new();
        self.held.lock().waiting = Some((crowd.join(evicted.clone()), evicted.clone()));
        evicted
    }

    /// A body waits among those of unknown callers until its signature has proved good.
    pub fn move_to(&self, crowd: &Crowd, bytes: usize) {
        if let Some((place, evicted)) = &mut self.held.lock().waiting
            && !place.is_in(crowd)
        {
            *place = crowd.join(evicted.clone());
            place.grow(bytes);
        }
    }

    pub fn note_bytes(&self, bytes: usize) {
        if let Some((place, _)) = &self.held.lock().waiting {
            place.grow(bytes);
        }
    }

    pub fn note_arrival(&self) {
        self.held.lock().arrived = Some(Instant::now());
    }

    /// For a request whose caller has been authenticated. A second attempt at the request passes at once.
    pub async fn admit(
        &self,
        tenants: &Tenants,
        tenant: &str,
        kind: Kind,
        body: &[u8],
        deadline: Instant,
    ) -> Result<()> {
        let arrived = match &*self.held.lock() {
            Held { admitted: Some(_), .. } => return Ok(()),
            Held { arrived, .. } => arrived.unwrap_or_else(Instant::now),
        };
        self.connection.prove();
        let mut slot = tenants.enter(tenant, kind, arrived, deadline).await?;
        slot.cost = if kind == Kind::Change { CHANGE_COST } else { READ_COST };
        let mut charge = budget().for_stored().to_begin();
        charge.grow_to(json_weight(body)).await?;
        let mut held = self.held.lock();
        if let Some((place, evicted)) = held.waiting.take() {
            drop(place);
            if evicted.is_cancelled() {
                return Err(Self::gave_way());
            }
        }
        held.admitted = Some((slot, charge));
        Ok(())
    }

    /// Lets go of everything, and bills the tenant for the time that the handler computed and for its reply.
    pub fn finish(&self, computed: Duration, reply_bytes: usize) {
        let held = std::mem::take(&mut *self.held.lock());
        if let Some((mut slot, _)) = held.admitted {
            slot.cost += computed + Duration::from_nanos(reply_bytes as u64 / BYTES_PER_NANOSECOND);
        }
    }
}
