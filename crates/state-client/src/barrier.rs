//! The shared barrier. One is in flight at a time, and it serves the requests that arrived before it was sent.

use std::sync::Arc;
use std::time::Duration;

use iceraft_cluster::NoLeader;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use crate::cache::{Cache, Moment};
use crate::error::{Result, StateError};
use crate::leader::Leader;

/// How often waiters that have given up are let go, while there is no leader.
const ATTEMPT: Duration = Duration::from_secs(1);
const MAX_YIELDS: usize = 8;

#[derive(Clone)]
pub struct Barriers {
    /// Bounded by the limit on requests, since each has one place in it.
    waiters: mpsc::UnboundedSender<oneshot::Sender<Moment>>,
    last_failure: Arc<Mutex<Option<NoLeader>>>,
}

/// Takes in those who wait, and on a busy frontend also the requests that are ready to run and would just miss it.
async fn gather<T>(arrivals: &mut mpsc::UnboundedReceiver<T>, waiting: &mut Vec<T>) {
    let mut before = 1;
    for _ in 0..MAX_YIELDS {
        waiting.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
        if std::mem::replace(&mut before, waiting.len()) == waiting.len() {
            return;
        }
        tokio::task::yield_now().await;
    }
}

impl Barriers {
    pub fn start(leader: Arc<dyn Leader>, cache: Arc<Cache>) -> Self {
        let (waiters, mut arrivals) = mpsc::unbounded_channel::<oneshot::Sender<Moment>>();
        let last_failure = Arc::new(Mutex::new(None));
        let failure = last_failure.clone();
        tokio::spawn(async move {
            let mut waiting = Vec::new();
            while !waiting.is_empty() || arrivals.recv_many(&mut waiting, usize::MAX).await > 0 {
                gather(&mut arrivals, &mut waiting).await;
                let started = Instant::now();
                let answer = leader.barrier(cache.moment().revision, started + ATTEMPT).await;
                *failure.lock() = answer.as_ref().err().cloned();
                if let Ok(changes) = answer {
                    metrics::histogram!("iceraft_barrier_seconds").record(started.elapsed());
                    let moment = cache.pass_barrier(&changes);
                    for waiter in waiting.drain(..) {
                        let _ = waiter.send(moment);
                    }
                }
                waiting.retain(|waiter| !waiter.is_closed());
            }
        });
        Self { waiters, last_failure }
    }

    pub fn are_failing(&self) -> bool {
        self.last_failure.lock().is_some()
    }

    pub async fn wait(&self, deadline: Instant) -> Result<Moment> {
        let (waiter, passed) = oneshot::channel();
        let _ = self.waiters.send(waiter);
        match timeout_at(deadline, passed).await {
            Ok(Ok(moment)) => Ok(moment),
            _ => Err(match self.last_failure.lock().clone() {
                Some(failure) => failure.into(),
                None => StateError::Unavailable("no leader answered in time".into()),
            }),
        }
    }
}
