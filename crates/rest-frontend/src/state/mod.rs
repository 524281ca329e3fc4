//! The replicated state as a frontend sees it: a cache that barriers keep exact, a [`View`] of one revision for each
//! request, and the [`Change`] that a request submits.

mod barrier;
mod cache;
mod change;
mod convoy;
pub mod keys;
mod view;

use std::sync::Arc;

use iceraft_cluster::Client;
use tokio::time::Instant;

pub use change::{Change, Submission};
pub use keys::{Key, Stored};
pub use view::{Guards, View};

use crate::error::Result;

pub struct State {
    pub client: Arc<Client>,
    pub convoys: convoy::Convoys,
    cache: Arc<cache::Cache>,
    barriers: barrier::Barriers,
}

impl State {
    pub fn start(client: Client, cache_bytes: u64) -> Arc<Self> {
        let (client, cache) = (Arc::new(client), Arc::new(cache::Cache::new(cache_bytes)));
        let barriers = barrier::Barriers::start(client.clone(), cache.clone());
        Arc::new(Self { client, convoys: convoy::Convoys::default(), cache, barriers })
    }

    /// A view that shows every change acknowledged before this call.
    pub async fn view(self: &Arc<Self>, deadline: Instant) -> Result<View> {
        Ok(View::new(self.clone(), self.barriers.wait(deadline).await?, deadline))
    }

    /// A view as new as the last barrier, for work on behalf of requests that have had theirs.
    pub fn latest_view(self: &Arc<Self>, deadline: Instant) -> View {
        View::new(self.clone(), self.cache.moment(), deadline)
    }

    pub fn cached_bytes(&self) -> u64 {
        self.cache.bytes()
    }
}
