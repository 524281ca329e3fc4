//! The state machine as openraft drives it.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use futures::{Stream, StreamExt};
use iceraft_proto::{Chunk, ReadReply, ReadRequest};
use iceraft_state_machine::{Image, Position, StateError, Store};
use openraft::alias::{SnapshotMetaOf, SnapshotOf, StoredMembershipOf};
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::{OptionalSend, RaftSnapshotBuilder, SnapshotMeta, StoredMembership};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

use crate::alarm::Alarm;
use crate::types::{self, LogId, Types};

/// Without an image it stands for one that is made when a follower is there to take it, and is then at least as new.
pub(crate) type Snapshot = SnapshotOf<Types, Option<Image>>;

/// Entries handed to the applying thread at a time.
const APPLY_BATCH: usize = 256;

/// A pool of its own, since the allocators keep memory for each thread that has filled the block cache.
static READERS: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_current_thread().max_blocking_threads(8).build().expect("a runtime without drivers needs nothing")
});

#[derive(Clone)]
pub(crate) struct Machine {
    pub store: Arc<Store>,
    has_started: Arc<AtomicBool>,
}

impl Machine {
    pub fn new(store: Arc<Store>) -> Machine {
        Machine { store, has_started: Arc::default() }
    }

    /// Until then Raft takes the current snapshot for proof of what is on disk. From then on only followers want it.
    pub fn note_started(&self) {
        self.has_started.store(true, Ordering::Relaxed);
    }

    pub async fn checkpoint(&self) -> io::Result<Image> {
        metrics::counter!("iceraft_raft_checkpoints_total").increment(1);
        self.aside(Store::checkpoint).await
    }

    /// Runs `work` away from the threads that serve the network.
    pub async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T, StateError> + Send + 'static,
    ) -> io::Result<T> {
        let store = self.store.clone();
        Ok(tokio::task::spawn_blocking(move || work(&store)).await??)
    }

    /// A frontend's read, which waits if all readers are busy.
    pub async fn read(&self, request: ReadRequest) -> io::Result<Option<ReadReply>> {
        let store = self.store.clone();
        Ok(READERS.spawn_blocking(move || store.read(request)).await??)
    }
}

fn meta(position: &Position) -> io::Result<SnapshotMetaOf<Types>> {
    let stored = position.membership.clone();
    let membership = stored.membership.map(types::decode_membership).transpose()?.unwrap_or_default();
    Ok(SnapshotMeta {
        last_log_id: position.applied.map(types::decode_log_id),
        last_membership: StoredMembership::new(stored.log_id.map(types::decode_log_id), membership),
    })
}

pub(crate) fn snapshot_of(image: Image) -> io::Result<Snapshot> {
    Ok(Snapshot { meta: meta(image.position())?, snapshot: Some(image) })
}

/// Reads an image as fast as the receiver takes it. A fault ends the stream before its last chunk, and stops the node.
pub(crate) fn stream_chunks(image: Image, alarm: Alarm) -> impl Stream<Item = Chunk> {
    let (sender, mut receiver) = mpsc::channel(2);
    tokio::task::spawn_blocking(move || {
        if let Err(error) = image.export(|chunk| sender.blocking_send(chunk).is_ok()) {
            alarm.raise(error);
        }
    });
    futures::stream::poll_fn(move |context| receiver.poll_recv(context))
}

impl RaftSnapshotBuilder<Types> for Machine {
    type SnapshotData = Option<Image>;

    /// A checkpoint puts the state on disk, which is what allows the log to be purged.
    async fn build_snapshot(&mut self) -> io::Result<Snapshot> {
        snapshot_of(self.checkpoint().await?)
    }
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = Option<Image>;
    type SnapshotBuilder = Self;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembershipOf<Types>)> {
        let meta = meta(&self.store.position()?)?;
        Ok((meta.last_log_id, meta.last_membership))
    }

    async fn apply<S>(&mut self, entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + OptionalSend,
    {
        let mut batches = entries.ready_chunks(APPLY_BATCH);
        while let Some(batch) = batches.next().await {
            let applied = self.aside(|store| {
                let mut answers = Vec::new();
                for item in batch {
                    let (entry, responder) = item?;
                    let outcome = store.apply(types::encode_entry(entry))?;
                    answers.extend(responder.map(|responder| (responder, outcome)));
                }
                Ok(answers)
            });
            // Together, so that they share a write to the socket.
            for (responder, outcome) in applied.await? {
                responder.send(outcome);
            }
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Self {
        self.clone()
    }

    async fn install_snapshot(&mut self, _: &SnapshotMetaOf<Types>, image: Option<Image>) -> io::Result<()> {
        let image = image.ok_or_else(|| io::Error::other("a snapshot to install has no image"))?;
        let revision = image.position().revision();
        self.aside(|store| store.install(image)).await?;
        metrics::counter!("iceraft_raft_snapshots_installed_total").increment(1);
        tracing::info!(revision, "installed a snapshot");
        Ok(())
    }

    /// Made when it is asked for: a kept one would pin files that compaction has long replaced.
    async fn get_current_snapshot(&mut self) -> io::Result<Option<Snapshot>> {
        let position = self.store.position()?;
        match position.applied {
            None => Ok(None),
            Some(_) if self.has_started.load(Ordering::Relaxed) => {
                Ok(Some(Snapshot { meta: meta(&position)?, snapshot: None }))
            }
            Some(_) => self.build_snapshot().await.map(Some),
        }
    }
}
