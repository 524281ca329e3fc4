//! Each tenant's requests in progress, and the time that they cost.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use iceraft_catalog::{Error, Result};
use parking_lot::Mutex;
use tokio::sync::{Mutex as AsyncMutex, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout_at};

use super::pace::{Load, Pace, WINDOW};
use crate::limits::MAX_CHANGES_OF_TENANT;

/// A tenant counts as active for this long after its last request.
const ACTIVE: Duration = Duration::from_secs(2);
/// With no more requests at a time, a tenant makes no queue and is never paced.
const FLOOD_CONCURRENCY: f64 = 3.0;
/// What a paced tenant may save up, in seconds of its share.
const BURST_SECONDS: f64 = 0.005;
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Read,
    Change,
}

#[derive(Clone)]
pub struct Tenants(Arc<Mutex<State>>);

struct State {
    max_requests: usize,
    in_progress: usize,
    accounts: HashMap<Arc<str>, Account>,
    pace: Pace,
    window: Instant,
}

struct Account {
    in_progress: usize,
    last_seen: Instant,
    /// In this window: the seconds that its requests have cost, and have lasted.
    spent: f64,
    lasted: f64,
    /// Over the last windows: the cores that it uses, and its requests at a time.
    usage: f64,
    concurrency: f64,
    /// What one of its requests costs, in seconds.
    typical: f64,
    /// The seconds that it may still spend while it is paced, as of `refilled`.
    balance: f64,
    refilled: Instant,
    lanes: Arc<Lanes>,
}

struct Lanes {
    /// Paced requests go in the order of their arrival.
    paced: AsyncMutex<()>,
    changes: Arc<Semaphore>,
}

/// One request in progress, until this is dropped.
pub struct Slot {
    tenants: Tenants,
    tenant: Arc<str>,
    arrived: Instant,
    /// What has been taken from the tenant's balance beforehand.
    advance: f64,
    pub cost: Duration,
    _change: Option<OwnedSemaphorePermit>,
}

impl Tenants {
    pub fn new(max_requests: usize) -> Self {
        let now = Instant::now();
        let state =
            State { max_requests, in_progress: 0, accounts: HashMap::new(), pace: Pace::default(), window: now };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Admits a request that arrived at `arrived` and has just been authenticated. It may have to wait.
    pub async fn enter(&self, tenant: &str, kind: Kind, arrived: Instant, deadline: Instant) -> Result<Slot> {
        let now = Instant::now();
        let (tenant, lanes) = self.0.lock().enter(tenant, now - arrived, now)?;
        let mut slot =
            Slot { tenants: self.clone(), tenant, arrived, advance: 0.0, cost: Duration::ZERO, _change: None };
        if let Some(lanes) = lanes {
            let late = |_| Error::Unavailable("this tenant has more requests than its share of the frontend".into());
            timeout_at(deadline, Box::pin(slot.wait(&lanes, kind))).await.map_err(late)?;
        }
        Ok(slot)
    }
}

impl Slot {
    async fn wait(&mut self, lanes: &Lanes, kind: Kind) {
        if kind == Kind::Change {
            // Each needs one of the store's connections, and a flood must not queue for all of them.
            self._change = Arc::clone(&lanes.changes).acquire_owned().await.ok();
        }
        let _first = lanes.paced.lock().await;
        let mut was_paced = false;
        while let Some(pause) = self.pay() {
            was_paced = true;
            sleep(pause).await;
        }
        if was_paced {
            metrics::counter!("iceraft_paced_requests_total").increment(1);
        }
    }

    /// Takes the request's likely cost from the balance, or says how long to wait before the next try.
    fn pay(&mut self) -> Option<Duration> {
        let now = Instant::now();
        let mut state = self.tenants.0.lock();
        state.end_window(now);
        let share = state.pace.share?;
        let account = state.accounts.get_mut(&self.tenant).filter(|account| account.is_flooding())?;
        let earned = share * (now - account.refilled).as_secs_f64();
        account.balance = (account.balance + earned).min(share * BURST_SECONDS);
        account.refilled = now;
        if account.balance < 0.0 {
            return Some(Duration::from_secs_f64(-account.balance / share).min(LONGEST_PAUSE));
        }
        account.balance -= account.typical;
        self.advance = account.typical;
        None
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let now = Instant::now();
        let cost = self.cost.as_secs_f64();
        let mut state = self.tenants.0.lock();
        state.in_progress -= 1;
        let Some(account) = state.accounts.get_mut(&self.tenant) else { return };
        account.in_progress -= 1;
        account.last_seen = now;
        account.spent += cost;
        account.lasted += (now - self.arrived).as_secs_f64();
        account.typical += (cost - account.typical) / 16.0;
        if self.advance > 0.0 {
            account.balance += self.advance - cost;
        }
    }
}

impl State {
    /// Gives the tenant's lanes if other tenants are active too.
    fn enter(&mut self, tenant: &str, wait: Duration, now: Instant) -> Result<(Arc<str>, Option<Arc<Lanes>>)> {
        self.pace.note_wait(wait);
        self.end_window(now);
        let name = self.accounts.get_key_value(tenant).map_or_else(|| tenant.into(), |(name, _)| Arc::clone(name));
        let account = self.accounts.entry(Arc::clone(&name)).or_insert_with(|| Account::new(now));
        // When others have taken every slot, there are a few more for a tenant that has few.
        let spare = if account.in_progress <= self.max_requests / 16 { self.max_requests.div_ceil(4) } else { 0 };
        if self.in_progress >= self.max_requests + spare {
            return Err(Error::Unavailable("this frontend has too many requests in progress".into()));
        }
        self.in_progress += 1;
        account.in_progress += 1;
        let lanes = Arc::clone(&account.lanes);
        Ok((name, (self.accounts.len() > 1).then_some(lanes)))
    }

    fn end_window(&mut self, now: Instant) {
        let length = now.saturating_duration_since(self.window);
        if length < WINDOW {
            return;
        }
        self.window = now;
        self.accounts.retain(|_, account| account.in_progress > 0 || now - account.last_seen < ACTIVE);
        for account in self.accounts.values_mut() {
            account.usage = account.usage.midpoint(std::mem::take(&mut account.spent) / length.as_secs_f64());
            account.concurrency =
                account.concurrency.midpoint(std::mem::take(&mut account.lasted) / length.as_secs_f64());
        }
        let flooding = self.accounts.values().filter(|account| account.is_flooding());
        let heaviest = flooding.map(|account| account.usage).reduce(f64::max);
        let is_light = |account: &Account, heaviest: f64| !account.is_flooding() || account.usage < heaviest / 4.0;
        self.pace.end_window(match heaviest {
            None => Load::Calm,
            Some(used) if self.accounts.values().any(|account| is_light(account, used)) => Load::Uneven(used),
            Some(_) => Load::Even,
        });
    }
}

impl Account {
    fn new(now: Instant) -> Self {
        let lanes = Lanes { paced: AsyncMutex::new(()), changes: Arc::new(Semaphore::new(MAX_CHANGES_OF_TENANT)) };
        Self {
            in_progress: 0,
            last_seen: now,
            spent: 0.0,
            lasted: 0.0,
            usage: 0.0,
            concurrency: 0.0,
            typical: 0.0,
            balance: 0.0,
            refilled: now,
            lanes: Arc::new(lanes),
        }
    }

    fn is_flooding(&self) -> bool {
        self.concurrency.max(self.in_progress as f64) > FLOOD_CONCURRENCY
    }
}
