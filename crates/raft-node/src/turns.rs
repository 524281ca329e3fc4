//! Turns between frontends that commit to the same tables.
//!
//! The winner of a race has the new metadata at hand and the loser must fetch it, so the winner would win for ever, and
//! each loser's file is written in vain. So frontends that compete queue here before they write. It is advice: a command
//! that comes out of turn only waits, and its guards decide as ever.
//!
//! A ticket joins the queues of all its tables at once, and has its turn when it is first in each. Tickets are therefore in
//! one order everywhere, and never wait for each other in a circle.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::watch;

/// How long a frontend that is frozen or cut off can hold up the others.
const LEASE: Duration = Duration::from_secs(2);
/// A lease doubles with each race that the commits have lost, since their files may take longer than it.
const MAX_DOUBLINGS: u32 = 3;

#[derive(Clone, Default)]
pub(crate) struct Turns(Arc<Mutex<HashMap<Bytes, VecDeque<Arc<Ticket>>>>>);

struct Ticket {
    frontend: u64,
    tables: Vec<Bytes>,
    stage: watch::Sender<Stage>,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Stage {
    Waiting,
    Holding,
    Ended,
}

/// A place in the queues, until this is dropped.
pub(crate) struct Turn {
    turns: Turns,
    ticket: Arc<Ticket>,
}

impl Turns {
    pub fn join(&self, mut tables: Vec<Bytes>, frontend: u64) -> Turn {
        tables.sort_unstable();
        tables.dedup();
        let mut queues = self.0.lock();
        let is_free = tables.iter().all(|table| !queues.contains_key(table));
        let stage = watch::Sender::new(if is_free { Stage::Holding } else { Stage::Waiting });
        let ticket = Arc::new(Ticket { frontend, tables, stage });
        for table in &ticket.tables {
            queues.entry(table.clone()).or_default().push_back(Arc::clone(&ticket));
        }
        Turn { turns: self.clone(), ticket }
    }

    /// The turn that the frontend has for these tables, or else a new place.
    pub fn for_command(&self, tables: Vec<Bytes>, frontend: u64) -> Turn {
        let first = tables.first().and_then(|table| self.0.lock().get(table)?.front().cloned());
        let is_its_own = |ticket: &Arc<Ticket>| {
            ticket.frontend == frontend && tables.iter().all(|table| ticket.tables.binary_search(table).is_ok())
        };
        match first.filter(is_its_own) {
            Some(ticket) => Turn { turns: self.clone(), ticket },
            None => self.join(tables, frontend),
        }
    }
}

impl Turn {
    /// Returns when the turn has come. True if that took a wait.
    pub async fn come(&self) -> bool {
        let must_wait = *self.ticket.stage.borrow() == Stage::Waiting;
        self.reach(Stage::Holding).await;
        must_wait
    }

    /// Returns when the frontend's command has been decided, or the lease has run out.
    pub async fn end(&self, losses: u32) {
        let lease = LEASE * 2_u32.pow(losses.saturating_sub(1).min(MAX_DOUBLINGS));
        let _ = tokio::time::timeout(lease, self.reach(Stage::Ended)).await;
    }

    pub fn is_awaited(&self) -> bool {
        let queues = self.turns.0.lock();
        let mut waiting = self.ticket.tables.iter().filter_map(|table| queues.get(table)).flatten();
        waiting.any(|ticket| ticket.frontend != self.ticket.frontend)
    }

    async fn reach(&self, stage: Stage) {
        let _ = self.ticket.stage.subscribe().wait_for(|now| *now >= stage).await;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut queues = self.turns.0.lock();
        self.ticket.stage.send_replace(Stage::Ended);
        for table in &self.ticket.tables {
            let Some(queue) = queues.get_mut(table) else { continue };
            queue.retain(|ticket| !Arc::ptr_eq(ticket, &self.ticket));
            if queue.is_empty() {
                queues.remove(table);
            }
        }
        let first_for = |table: &Bytes| queues.get(table)?.front();
        for next in self.ticket.tables.iter().filter_map(first_for) {
            let is_first = |table: &Bytes| first_for(table).is_some_and(|first| Arc::ptr_eq(first, next));
            if *next.stage.borrow() == Stage::Waiting && next.tables.iter().all(is_first) {
                next.stage.send_replace(Stage::Holding);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tables(names: &'static str) -> Vec<Bytes> {
        names.split(' ').map(Bytes::from).collect()
    }

    fn holds(turn: &Turn) -> bool {
        *turn.ticket.stage.borrow() == Stage::Holding
    }

    #[test]
    fn transaction_is_not_overtaken_on_either_of_its_tables() {
        let turns = Turns::default();
        let stream = turns.join(tables("a"), 1);
        let transaction = turns.join(tables("b a"), 2);
        let later = [turns.join(tables("a"), 1), turns.join(tables("b"), 3)];
        assert!(holds(&stream) && stream.is_awaited() && holds(&turns.join(tables("c"), 3)));
        drop(stream);
        assert!(holds(&transaction) && !later.iter().any(holds));
        drop(transaction);
        assert!(later.iter().all(holds));
        drop(later);
        assert!(turns.0.lock().is_empty());
    }

    #[test]
    fn command_uses_up_its_frontends_turn_and_waits_for_anothers() {
        let turns = Turns::default();
        let _asked = turns.join(tables("a"), 1);
        let stranger = turns.for_command(tables("a"), 2);
        let own = turns.for_command(tables("a"), 1);
        assert!(holds(&own) && !holds(&stranger));
        drop(own);
        assert!(holds(&stranger));
    }
}
