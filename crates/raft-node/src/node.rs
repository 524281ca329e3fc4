//! Starts a node, runs it, and stops it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use iceraft_cluster::{Links, Tls};
use iceraft_state_machine::Store;
use openraft::async_runtime::WatchReceiver;
use tokio::net::TcpListener;

use crate::alarm::Alarm;
use crate::clock::LogClock;
use crate::config::{Config, raft_config};
use crate::data_dir::DataDir;
use crate::error::NodeError;
use crate::identity::{FENCED, NodeIdentity, STRAY};
use crate::machine::Machine;
use crate::network::Network;
use crate::running::{Core, Raft};
use crate::types::Metrics;
use crate::vote_guard::VoteGuard;
use crate::{copied, founding, server, upkeep};

const HAND_OVER_TIMEOUT: Duration = Duration::from_secs(2);
/// A node is ready when it has applied all but this many of the entries that the cluster has committed.
const READY_LAG: u64 = 1000;

#[derive(Clone)]
pub struct Node {
    core: Arc<Core>,
    tls: Tls,
}

impl Node {
    pub async fn open(config: Config, tls: Tls) -> Result<Self, NodeError> {
        let data = DataDir::open(&config.data_dir).and_then(|data| data.check_whole().map(|()| data));
        let DataDir { log, state, identity } =
            data.map_err(|cause| NodeError::DataDir { path: config.data_dir.clone(), cause })?;
        if identity.fenced {
            return Err(NodeError::Stopped(FENCED.into()));
        } else if identity.stray {
            return Err(NodeError::Stopped(STRAY.into()));
        }
        // A directory may have no mark of what is committed, or one that lags.
        let applied = state.position().map_err(|error| NodeError::Stopped(error.to_string()))?.applied;
        if let Some(applied) = applied {
            log.note_committed(applied);
        }
        let id = identity.node_id;
        let machine = Machine::new(state);
        let alarm = Alarm::default();
        let identity = Arc::new(NodeIdentity::new(identity, log.clone()));
        let links = Links::new(tls.clone());
        let network = Network {
            control: links.clone(),
            bulk: Links::new(tls.clone()),
            identity: identity.clone(),
            log: log.clone(),
            machine: machine.clone(),
            alarm: alarm.clone(),
        };
        let raft = Raft::new(id, Arc::new(raft_config(&config)?), network, log.clone(), machine.clone()).await;
        let raft = raft.map_err(|error| NodeError::Stopped(error.to_string()))?;
        machine.note_started();
        // Until Raft's core has answered once, its metrics are blank ones, which name no members.
        raft.with_raft_state(|_| ()).await.map_err(|error| NodeError::Stopped(error.to_string()))?;
        tracing::info!(id, address = config.advertise, "node started");
        let core = Core {
            id,
            config,
            raft,
            log,
            machine,
            identity,
            links,
            alarm,
            has_heard_of_cluster: AtomicBool::new(false),
        };
        Ok(Self { core: Arc::new(core), tls })
    }

    /// Serves until `stop` resolves or a fault is met.
    pub async fn run(&self, listener: TcpListener, stop: impl Future<Output = ()>) -> Result<(), NodeError> {
        let core = &self.core;
        let clock = Arc::new(LogClock::new(core.clone()));
        let duties = async {
            tokio::try_join!(
                server::serve(core.clone(), clock.clone(), listener, self.tls.clone()),
                founding::found_if_first(core),
                upkeep::tend_membership(core),
                copied::catch_up(core),
                clock.sweep_regularly(),
                self.watch_raft(),
            )
        };
        let orderly = async {
            stop.await;
            self.hand_over().await;
        };
        tokio::select! {
            cause = core.alarm.raised() => return Err(NodeError::Stopped(cause)),
            Err(cause) = duties => return Err(NodeError::Stopped(cause.to_string())),
            () = orderly => {}
        }
        let _ = core.raft.shutdown().await;
        core.machine.aside(Store::flush).await.map_err(|error| NodeError::Stopped(error.to_string()))
    }

    /// True when this node is a member, hears a leader and has caught up.
    pub fn is_ready(&self) -> bool {
        let metrics = self.core.metrics();
        let caught_up = (metrics.last_applied.zip(metrics.cluster_committed))
            .is_some_and(|(applied, committed)| applied.index + READY_LAG >= committed.index);
        caught_up
            && self.core.identity.guard() == VoteGuard::Trusted
            && self.core.hears_leader(&metrics)
            && metrics.membership_config.voter_ids().any(|id| id == self.core.id)
    }

    /// Ends only with the fault that stopped Raft.
    async fn watch_raft(&self) -> io::Result<()> {
        let mut changes = self.core.raft.server_metrics();
        let mut told = None;
        while changes.changed().await.is_ok() {
            let now = {
                let metrics = changes.borrow_watched();
                (metrics.state, metrics.vote.leader_id.term, metrics.current_leader)
            };
            if told.replace(now) != Some(now) {
                tracing::info!(state = ?now.0, term = now.1, leader = now.2, "Raft's state changed");
            }
        }
        let cause = self.core.metrics().running_state.err();
        Err(io::Error::other(cause.map_or("Raft has stopped".into(), |fatal| fatal.to_string())))
    }

    async fn hand_over(&self) {
        let core = &self.core;
        let metrics = core.metrics();
        core.raft.runtime_config().elect(false);
        if !metrics.state.is_leader() {
            return;
        }
        let others = metrics.membership_config.voter_ids().filter(|id| *id != core.id);
        let alive = others.filter(|id| core.hears_follower(&metrics, *id, core.config.election_timeout));
        let successor = alive.max_by_key(|id| metrics.replication.as_ref().and_then(|all| *all.get(id)?));
        if let Some(successor) = successor {
            tracing::info!(successor, "handing over leadership");
            let _ = core.raft.trigger().transfer_leader(successor).await;
            let replaced = |now: &Metrics| now.current_leader.is_some_and(|leader| leader != core.id);
            let _ = core.raft.wait(Some(HAND_OVER_TIMEOUT)).metrics(replaced, "a new leader").await;
        }
    }
}
