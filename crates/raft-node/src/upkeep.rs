//! A node's standing duties: the leader works towards the declared membership, and everyone reports metrics.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Duration;

use iceraft_proto::{self as pb, Guard, HelloReply, HelloRequest, Mutation, Peers, system_keys};
use metrics::gauge;
use openraft::{BasicNode, ChangeMembers};
use prost::Message;

use crate::feature_level;
use crate::membership::{Member, Situation, Step};
use crate::running::Core;
use crate::types::Metrics;

const ROUND: Duration = Duration::from_millis(400);
/// A step that has no quorum would wait for ever.
const STEP_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) async fn tend_membership(core: &Core) -> io::Result<()> {
    // A learner has caught up when it has the entries that the leader had a round before.
    let mut goal = None;
    loop {
        let metrics = core.metrics();
        let addresses = || metrics.membership_config.nodes().map(|(_, node)| node.addr.clone());
        report(core, &metrics);
        if !core.raft.is_leader() {
            if !core.hears_leader(&metrics) {
                // Only to hear of it, should the cluster have been replaced.
                core.send_hellos(addresses().chain(core.config.peers.clone()), HelloRequest::default()).await?;
            }
        } else if let Some(Peers { addresses: declared }) = core.machine.store.peers()? {
            let goal = goal.or(metrics.last_log_index);
            if !is_settled(core, &metrics, &declared) && work_towards(core, declared, goal).await? {
                continue;
            }
        } else {
            let founders: Vec<_> = addresses().collect();
            let declared = if founders.len() > 1 { founders } else { core.config.peers.clone() };
            if core.propose(seed_peers(declared)).await.is_some() {
                continue;
            }
        }
        goal = metrics.last_log_index;
        tokio::time::sleep(ROUND).await;
    }
}

/// Whether a hello could teach nothing: each listed address has a voter, which answers heartbeats as itself.
fn is_settled(core: &Core, metrics: &Metrics, declared: &[String]) -> bool {
    let membership = metrics.membership_config.membership();
    // Within a round, however long elections take: a wiped node must get a hello before it founds a cluster of its own.
    let sound = |id: &u64| *id == core.id || core.hears_follower(metrics, *id, ROUND);
    let holders = membership.voter_ids().filter(sound).filter_map(|id| membership.get_node(&id));
    let held: BTreeSet<_> = holders.map(|node| &node.addr).collect();
    held == declared.iter().collect()
        && membership.nodes().count() == held.len()
        && membership.get_joint_config().len() == 1
        && core.machine.store.shared_feature_level().is_ok_and(|level| level >= pb::FEATURE_LEVEL)
}

/// Takes one step towards the declared list, if there is one. True if the next need not wait.
async fn work_towards(core: &Core, declared: Vec<String>, goal: Option<u64>) -> io::Result<bool> {
    let replies = core.send_hellos(declared.clone(), HelloRequest::default()).await?;
    let now = core.metrics();
    feature_level::note(core, &now, &replies).await?;
    let situation = survey(core, &now, declared, replies, goal);
    let Some(step) = situation.next_step() else { return Ok(false) };
    // The declared list is read from the state, so it is only current once the log has been applied.
    Ok(core.raft.ensure_linearizable(openraft::ReadPolicy::ReadIndex).await.is_ok()
        && core.machine.store.peers()?.is_some_and(|peers| peers.addresses == situation.declared)
        && tokio::time::timeout(STEP_TIMEOUT, take(core, step)).await == Ok(true))
}

fn seed_peers(addresses: Vec<String>) -> pb::Command {
    let value = Peers { addresses }.encode_to_vec().into();
    pb::Command {
        guards: vec![Guard { key: system_keys::PEERS.into(), version: 0 }],
        mutations: vec![Mutation { key: system_keys::PEERS.into(), value, ..Mutation::default() }],
        ..pb::Command::default()
    }
}

fn survey(
    core: &Core,
    metrics: &Metrics,
    declared: Vec<String>,
    replies: BTreeMap<String, HelloReply>,
    goal: Option<u64>,
) -> Situation {
    let membership = metrics.membership_config.membership();
    let member = |(id, node): (&u64, &BasicNode)| {
        let matched = metrics.replication.as_ref().and_then(|all| all.get(id).copied().flatten());
        let caught_up = *id == core.id || matched.map(|matched| matched.index) >= goal;
        (*id, Member { address: node.addr.clone(), voter: membership.voter_ids().any(|voter| voter == *id), caught_up })
    };
    let joinable = |(address, reply): &(String, HelloReply)| {
        let joinable = [0, core.identity.cluster_id()].contains(&reply.cluster_id);
        if !joinable {
            tracing::warn!(
                address,
                "a listed node belongs to another cluster: empty its data directory to let it join"
            );
        }
        joinable
    };
    Situation {
        leader: core.id,
        declared,
        members: membership.nodes().map(member).collect(),
        joint: membership.get_joint_config().len() > 1,
        present: replies.into_iter().filter(joinable).map(|(address, reply)| (address, reply.node_id)).collect(),
    }
}

/// True if the next step need not wait.
async fn take(core: &Core, step: Step) -> bool {
    tracing::info!(?step, "changing the membership");
    let change = match step {
        Step::HandOver(successor) => {
            let _ = core.raft.trigger().transfer_leader(successor).await;
            return false;
        }
        Step::AddLearner(id, addr) => ChangeMembers::AddNodes([(id, BasicNode { addr })].into()),
        Step::Readdress(id, addr) => ChangeMembers::SetNodes([(id, BasicNode { addr })].into()),
        Step::RemoveLearner(id) => ChangeMembers::RemoveNodes([id].into()),
        Step::SetVoters(ids) => ChangeMembers::ReplaceAllVoters(ids),
    };
    let changed = core.raft.change_membership(change, false).await;
    changed.inspect_err(|error| tracing::warn!(%error, "the membership did not change")).is_ok()
}

fn report(core: &Core, metrics: &Metrics) {
    let matched = metrics.replication.iter().flat_map(|all| all.values()).map(|id| id.map_or(0, |id| id.index));
    let lag = matched.min().map_or(0, |slowest| metrics.last_log_index.unwrap_or(0).saturating_sub(slowest));
    gauge!("iceraft_raft_term").set(metrics.current_term as f64);
    gauge!("iceraft_raft_is_leader").set(u8::from(core.raft.is_leader()));
    gauge!("iceraft_raft_has_leader").set(u8::from(core.hears_leader(metrics)));
    gauge!("iceraft_raft_applied_index").set(metrics.last_applied.map_or(0, |id| id.index) as f64);
    gauge!("iceraft_raft_voters").set(metrics.membership_config.voter_ids().count() as f64);
    gauge!("iceraft_raft_lag_entries").set(lag as f64);
    metrics::counter!("iceraft_raft_snapshots_installed_total").increment(0);
    metrics::counter!("iceraft_raft_checkpoints_total").increment(0);
    let state = core.machine.store.usage().map(|usage| ("state", usage));
    for (db, usage) in state.into_iter().chain([("log", core.log.usage())]) {
        gauge!("iceraft_rocksdb_bytes", "db" => db, "kind" => "disk").set(usage.disk as f64);
        gauge!("iceraft_rocksdb_bytes", "db" => db, "kind" => "memory").set(usage.memory as f64);
    }
}
