//! One process's connection to the replicated state, and the loop that runs a transaction until nothing changes under it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use iceraft_cluster::Turn;
use iceraft_proto::TurnRequest;
use tokio::time::Instant;

use crate::barrier::Barriers;
use crate::cache::Cache;
use crate::error::{CanBeStale, Result, StateError};
use crate::group_commit::GroupCommit;
use crate::leader::Leader;
use crate::reader::Reader;
use crate::source::Source;
use crate::submit::{self, Decided, Submission};

/// A transaction that has lost this often starts to wait before it tries again.
const PROMPT_RETRIES: u32 = 2;

pub struct State {
    source: Arc<Source>,
    group_commit: GroupCommit,
}

impl State {
    pub fn start(leader: Arc<dyn Leader>, cache_bytes: usize) -> Self {
        // A counter that starts at 0 shows its first rise in a rate.
        metrics::counter!("iceraft_commit_retries_total").increment(0);
        let cache = Arc::new(Cache::new(cache_bytes));
        let barriers = Barriers::start(leader.clone(), cache.clone());
        Self { source: Arc::new(Source::new(leader, cache, barriers)), group_commit: GroupCommit::default() }
    }

    /// Runs `work` on a new reader, and again for as long as what it reads changes under it, until the deadline.
    pub async fn transact<T, E: CanBeStale, F: Future<Output = Result<T, E>>>(
        &self,
        deadline: Instant,
        mut work: impl FnMut(Reader) -> F,
    ) -> Result<T, E> {
        let mut losses = 0;
        loop {
            let reader = match self.reader(deadline).await {
                // The leader was there for every attempt: it is the losses that have used up the time.
                Err(_) if losses > 0 && !self.source.barriers.are_failing() => return Err(StateError::Stale.into()),
                reader => reader?,
            };
            match work(reader).await {
                Err(error) if error.is_stale() && Instant::now() < deadline => losses += 1,
                result => return result,
            }
            metrics::counter!("iceraft_commit_retries_total").increment(1);
            if losses > PROMPT_RETRIES {
                // At random, so that those who collided do not collide again.
                let longest = 250 << losses.min(9);
                tokio::time::sleep(Duration::from_micros(fastrand::u64(..longest))).await;
            }
        }
    }

    /// It shows every change that was acknowledged before this call.
    pub async fn reader(&self, deadline: Instant) -> Result<Reader> {
        let at = self.source.barriers.wait(deadline).await?;
        Ok(Reader::new(self.source.clone(), at, deadline))
    }

    /// It is as new as the last barrier, which is enough for work on behalf of requests that have had theirs.
    pub fn reader_without_barrier(&self, deadline: Instant) -> Reader {
        Reader::new(self.source.clone(), self.source.cache.moment(), deadline)
    }

    pub async fn submit(&self, submission: Submission<'_>) -> Decided {
        let Submission { mut guards, mut change, trace_id, tables, deadline } = submission;
        if guards.barrier == 0 {
            guards.barrier = self.source.cache.moment().revision;
        }
        let when_full = std::mem::take(&mut change.when_full);
        let command = match submit::encode(guards, change, self.source.cache.client_level()) {
            Ok(command) => command,
            Err(error) => return error.into(),
        };
        let leader = self.source.leader.clone();
        let trace_id = trace_id.to_owned();
        let send = Box::pin(async move { leader.submit(command, &trace_id, tables, deadline).await });
        submit::decided(self.group_commit.send(send).await, when_full)
    }

    /// Runs the write of a file whose command will follow, so that other commands can wait and leave with it.
    pub async fn write_before_commit<T>(&self, write: impl Future<Output = T>) -> T {
        self.group_commit.during_write(write).await
    }

    /// Waits until no other frontend is about to commit to the tables, and takes in what they have committed.
    pub async fn turn(&self, tables: Vec<Bytes>, losses: u32, deadline: Instant) -> Option<Turn> {
        let since = self.source.cache.moment().revision;
        let request = TurnRequest { tables, since, losses, ..TurnRequest::default() };
        let turn = self.source.leader.turn(request, deadline).await?;
        self.source.cache.pass_read(turn.reply.changes.as_ref()?)?;
        Some(turn)
    }
}
