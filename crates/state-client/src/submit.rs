//! A change on its way to the leader as one command, and the outcome that comes back.

use bytes::Bytes;
use iceraft_cluster::Submitted;
use iceraft_proto::outcome::Verdict;
use iceraft_proto::{CLIENT_LEVEL, Command, FEATURE_CLIENT_LEVELS, Guard, MAX_COMMAND_BYTES};
use prost::Message;
use tokio::time::Instant;

use crate::change::Change;
use crate::error::{Result, StateError};
use crate::guards::Guards;
use crate::key::Revision;

pub struct Submission<'a> {
    pub guards: Guards,
    pub change: Change,
    /// For the leader's log.
    pub trace_id: &'a str,
    /// Those for which other frontends may be competing.
    pub tables: Vec<Bytes>,
    pub deadline: Instant,
}

pub struct Decided {
    pub outcome: Result<Revision>,
    /// The key whose guard failed.
    pub stale_key: Option<Bytes>,
    /// Another frontend wants the tables too.
    pub contended: bool,
}

impl From<StateError> for Decided {
    fn from(error: StateError) -> Self {
        Self { outcome: Err(error), stale_key: None, contended: false }
    }
}

/// `state_level` is the client level that the state is known to need already.
pub(crate) fn encode(guards: Guards, change: Change, state_level: u32) -> Result<Bytes> {
    let mut command = Command {
        feature_level: 1,
        client_level: CLIENT_LEVEL,
        request_id: uuid::Uuid::new_v4().into_bytes().to_vec().into(),
        barrier: guards.barrier,
        guards: guards.records.into_iter().map(|(key, version)| Guard { key, version }).collect(),
        range_guards: guards.ranges,
        mutations: change.mutations,
        counts: change.counts,
        events: change.events,
        ..Command::default()
    };
    if change.client_level > state_level {
        command.feature_level = FEATURE_CLIENT_LEVELS;
        command.raises_client_level = change.client_level;
    }
    let length = command.encoded_len();
    if length > MAX_COMMAND_BYTES {
        let message = format!("the change takes {length} bytes to store, and the limit is {MAX_COMMAND_BYTES}");
        return Err(StateError::TooLarge(message));
    }
    Ok(command.encode_to_vec().into())
}

pub(crate) fn decided(submitted: Submitted, when_full: Vec<(Bytes, String)>) -> Decided {
    let reply = match submitted {
        Submitted::Answered(reply) => reply,
        Submitted::NotSent(cause) => return StateError::from(cause).into(),
        Submitted::Declined(why) => return StateError::Unavailable(why).into(),
        Submitted::Unknown(cause) => return StateError::Unknown(cause.to_string()).into(),
    };
    let outcome = reply.outcome.unwrap_or_default();
    let contended = reply.contended;
    match outcome.verdict() {
        Verdict::Applied => Decided { outcome: Ok(Revision(outcome.revision)), stale_key: None, contended },
        Verdict::Stale => Decided { outcome: Err(StateError::Stale), stale_key: Some(outcome.key), contended },
        Verdict::OverLimit => {
            let message = when_full.into_iter().find(|(key, _)| *key == outcome.key);
            StateError::OverLimit(message.map(|(_, message)| message).unwrap_or_default()).into()
        }
        Verdict::ClientTooOld => StateError::Unavailable("the catalog needs a later release".into()).into(),
        Verdict::ReservedKey => StateError::unreadable("the change names a reserved key").into(),
        Verdict::Forgotten => StateError::Unknown("the cluster no longer remembers its outcome".into()).into(),
    }
}
