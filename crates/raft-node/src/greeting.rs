//! Who a node is, whom it listens to, and the greetings by which nodes learn that of each other.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::Ordering;
use std::time::Duration;

use iceraft_proto::{FEATURE_LEVEL, HelloReply, HelloRequest, Identity, Route};
use iceraft_state_machine::Store;
use parking_lot::Mutex;
use tonic::Status;

use crate::log_store::LogStore;
use crate::node::Core;

pub(crate) const FENCED: &str = "this node's cluster has been replaced by a restore or a recovery: \
    empty its data directory, and it will join the new one";

const GREETING_TIMEOUT: Duration = Duration::from_secs(1);
/// Hashing reads the whole state.
const HASH_TIMEOUT: Duration = Duration::from_secs(25);

/// The node's identity, kept in step with the disk.
pub(crate) struct Passport {
    identity: Mutex<Identity>,
    log: LogStore,
}

impl Passport {
    pub fn new(identity: Identity, log: LogStore) -> Self {
        Self { identity: Mutex::new(identity), log }
    }

    pub fn cluster_id(&self) -> u64 {
        self.identity.lock().cluster_id
    }

    /// Makes an empty node part of a cluster, for good. True if the node is now of that cluster.
    pub fn join(&self, cluster_id: u64) -> io::Result<bool> {
        let mut identity = self.identity.lock();
        if identity.cluster_id == 0 {
            self.log.save_identity(&Identity { cluster_id, ..*identity })?;
            identity.cluster_id = cluster_id;
        }
        Ok(identity.cluster_id == cluster_id && !identity.fenced)
    }

    fn fence(&self) -> io::Result<()> {
        let mut identity = self.identity.lock();
        identity.fenced = true;
        self.log.save_identity(&identity)
    }
}

impl Core {
    /// Refuses a call that is meant for another node or cluster. So a wiped node never votes as the one it replaces.
    pub fn admit(&self, route: Option<Route>) -> Result<(), Status> {
        let route = route.unwrap_or_default();
        let ours = route.node_id == self.id && route.cluster_id != 0;
        if ours && self.passport.join(route.cluster_id).map_err(|error| self.alarm.raise(error))? {
            return Ok(());
        }
        Err(Status::failed_precondition("the call is meant for another node or cluster"))
    }

    pub async fn answer_greeting(&self, request: HelloRequest) -> io::Result<HelloReply> {
        if request.cluster_id != 0 {
            self.courted.store(true, Ordering::Relaxed);
        }
        self.stop_if_among(&request.supersedes)?;
        let supersedes = self.machine.aside(Store::superseded_clusters).await?;
        let metrics = self.metrics();
        let others = metrics.membership_config.nodes().filter(|(id, _)| **id != self.id);
        let mut reply = HelloReply {
            node_id: self.id,
            cluster_id: self.passport.cluster_id(),
            supersedes,
            term: metrics.current_term,
            is_leader: self.raft.is_leader(),
            applied: metrics.last_applied.map_or(0, |id| id.index),
            feature_level: FEATURE_LEVEL,
            others: others.map(|(_, node)| node.addr.clone()).collect(),
            hash: Default::default(),
        };
        if request.with_hash {
            let hashed = self.machine.aside(|store| {
                let image = store.checkpoint()?;
                Ok((image.position().revision(), image.hash()?))
            });
            (reply.applied, reply.hash) = hashed.await?;
        }
        Ok(reply)
    }

    /// Greets all at once, and returns the answers by address.
    pub async fn greet(
        &self,
        addresses: impl IntoIterator<Item = String>,
        with_hash: bool,
    ) -> io::Result<BTreeMap<String, HelloReply>> {
        let (cluster_id, supersedes) =
            (self.passport.cluster_id(), self.machine.aside(Store::superseded_clusters).await?);
        let request = &HelloRequest { cluster_id, supersedes, with_hash };
        let limit = if with_hash { HASH_TIMEOUT } else { GREETING_TIMEOUT };
        let addresses: std::collections::BTreeSet<_> = addresses.into_iter().collect();
        let greetings = addresses.into_iter().map(|address| async move {
            let reply = if address == self.config.advertise {
                self.answer_greeting(request.clone()).await.map_err(|error| self.alarm.raise(error))
            } else {
                self.links.hello(&address, request.clone(), limit).await
            };
            Some((address, reply.ok()?))
        });
        let replies: BTreeMap<_, _> = futures::future::join_all(greetings).await.into_iter().flatten().collect();
        replies.values().try_for_each(|reply| self.stop_if_among(&reply.supersedes))?;
        Ok(replies)
    }

    fn stop_if_among(&self, superseded: &[u64]) -> io::Result<()> {
        if superseded.contains(&self.passport.cluster_id()) {
            self.passport.fence()?;
            return Err(io::Error::other(FENCED));
        }
        Ok(())
    }
}
