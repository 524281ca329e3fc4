//! The feature level that all members have. The leader proposes no command that needs a higher one.

use std::collections::BTreeMap;
use std::io;

use iceraft_proto::{self as pb, HelloReply, HelloRequest, Mutation, system_keys};
use prost::Message;

use crate::running::Core;
use crate::types::Metrics;

/// Asks the members if the stored level is too low: a cluster that was founded or upgraded a moment ago has yet to note it.
pub(crate) async fn is_shared(core: &Core, needed: u32) -> io::Result<bool> {
    if needed <= 1 || needed <= core.machine.store.shared_feature_level()? {
        return Ok(true);
    }
    let addresses: Vec<_> = core.metrics().membership_config.nodes().map(|(_, node)| node.addr.clone()).collect();
    let replies = core.send_hellos(addresses, HelloRequest::default()).await?;
    note(core, &core.metrics(), &replies).await?;
    Ok(needed <= core.machine.store.shared_feature_level()?)
}

/// A member that does not answer may be at the first level. The level is stored, so that a later leader need not hear
/// from all of them again.
pub(crate) async fn note(core: &Core, metrics: &Metrics, replies: &BTreeMap<String, HelloReply>) -> io::Result<()> {
    let level_of =
        |id: &u64| replies.values().find(|reply| reply.node_id == *id).map_or(1, |reply| reply.feature_level);
    let level = metrics.membership_config.nodes().map(|(id, _)| level_of(id)).min().unwrap_or(1);
    if level > core.machine.store.shared_feature_level()? {
        let value = pb::SharedFeatureLevel { level }.encode_to_vec().into();
        let mutations = vec![Mutation { key: system_keys::SHARED_FEATURE_LEVEL.into(), value, ..Mutation::default() }];
        core.propose(pb::Command { mutations, ..pb::Command::default() }).await;
    }
    Ok(())
}
