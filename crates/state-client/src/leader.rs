//! The calls that a transaction needs of the cluster, or of a simulation of one.

use async_trait::async_trait;
use bytes::Bytes;
use iceraft_cluster::{Client, NoLeader, Submitted, Turn};
use iceraft_proto::{Changes, ReadReply, ReadRequest, TurnRequest};
use tokio::time::Instant;

/// Each call goes on, through elections, until its deadline.
#[async_trait]
pub trait Leader: Send + Sync + 'static {
    async fn barrier(&self, since: u64, deadline: Instant) -> Result<Changes, NoLeader>;
    async fn read(&self, request: ReadRequest, deadline: Instant) -> Result<ReadReply, NoLeader>;
    /// `tables` are those that other frontends may be competing for.
    async fn submit(&self, command: Bytes, trace_id: &str, tables: Vec<Bytes>, deadline: Instant) -> Submitted;
    /// Gives up at the first failure.
    async fn turn(&self, request: TurnRequest, deadline: Instant) -> Option<Turn>;
}

#[async_trait]
impl Leader for Client {
    async fn barrier(&self, since: u64, deadline: Instant) -> Result<Changes, NoLeader> {
        Client::barrier(self, since, deadline).await
    }

    async fn read(&self, request: ReadRequest, deadline: Instant) -> Result<ReadReply, NoLeader> {
        Client::read(self, request, deadline).await
    }

    async fn submit(&self, command: Bytes, trace_id: &str, tables: Vec<Bytes>, deadline: Instant) -> Submitted {
        Client::submit(self, command, trace_id, tables, deadline).await
    }

    async fn turn(&self, request: TurnRequest, deadline: Instant) -> Option<Turn> {
        Client::turn(self, request, deadline).await
    }
}
