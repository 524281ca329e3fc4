//! A number of bytes that work takes shares of.
//!
//! How full a charge may make the budget depends on what it is for, so that those who wait cannot block those who would
//! free memory by finishing:
//!
//! ```text
//! 0 ─────────── to begin large work ─── 3/4 ─ to go on with it ─ 7/8 ─ small charges ─ 1 ─ one task at a time ─ 5/4
//! ```
//!
//! Work that has begun may still fill the budget, and each piece then waits for the others. So one task at a time may take
//! the overdraft, finish, and free what it holds.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task;
use tokio::time::{Instant, timeout};

use crate::cache::drop_large_items;

/// After this wait for room, work that has begun asks for the overdraft.
const SHORT_WAIT: Duration = Duration::from_millis(50);
/// After this one, the caches give up their large items.
const PATIENCE: Duration = Duration::from_secs(1);
const MAX_WAIT: Duration = Duration::from_secs(10);
const SMALL_BYTES: usize = 256 << 10;

static PROCESS: Budget = Budget::new(usize::MAX / 8);

/// The budget of this process. Like the allocator, there is one. It has no limit until one is set.
pub fn budget() -> &'static Budget {
    &PROCESS
}

/// What stands behind a budget's limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// A flag or a container. What does not fit is refused.
    Strict,
    /// Only a default. A stored table must open whatever its size, so it counts as a quarter of the budget at most.
    Assumed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exhausted {
    /// Trying again may help.
    #[error("the server's memory budget is in use: try again")]
    Busy,
    #[error("it needs {} MiB of memory, and the server's budget allows {}: see --memory-mb", needed >> 20, allowed >> 20)]
    TooLarge { needed: usize, allowed: usize },
}

pub struct Budget {
    limit: AtomicUsize,
    is_strict: AtomicBool,
    used: AtomicUsize,
    freed: Notify,
    overdraft: Mutex<Overdraft>,
    /// It has a further holder for each charge that waits.
    waiting: LazyLock<Arc<()>>,
}

struct Overdraft {
    /// The task that has it or had it last, and for how many charges.
    holder: Option<task::Id>,
    charges: usize,
    /// The budget was within its limit when that task began to overdraw.
    is_holders_alone: bool,
}

impl Budget {
    pub const fn new(limit: usize) -> Budget {
        Budget {
            limit: AtomicUsize::new(limit),
            is_strict: AtomicBool::new(true),
            used: AtomicUsize::new(0),
            freed: Notify::const_new(),
            overdraft: Mutex::new(Overdraft { holder: None, charges: 0, is_holders_alone: false }),
            waiting: LazyLock::new(Arc::default),
        }
    }

    pub fn set_limit(&self, bytes: usize, kind: Limit) {
        self.limit.store(bytes, Ordering::Relaxed);
        self.is_strict.store(kind == Limit::Strict, Ordering::Relaxed);
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Ordering::Relaxed)
    }

    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    /// Whether large work cannot begin.
    pub fn is_tight(&self) -> bool {
        self.used() > self.limit() / 16 * 11
    }

    /// Whether only small charges can pass.
    pub fn is_spent(&self) -> bool {
        self.used() > self.limit() / 8 * 7
    }

    /// A charge of no bytes, to grow later.
    pub fn nothing(&'static self) -> Charge {
        Charge { budget: self, bytes: 0, is_first: false, has_overdraft: false, most: usize::MAX }
    }

    /// The same, for what the catalog has stored or is asked to store: a table, a listing or a body.
    pub fn for_stored(&'static self) -> Charge {
        let mut charge = self.nothing();
        if !self.is_strict.load(Ordering::Relaxed) {
            charge.most = self.limit() / 4;
        }
        charge
    }

    /// Waits for room, if there is none.
    pub async fn charge(&'static self, bytes: usize) -> Result<Charge, Exhausted> {
        let mut charge = self.nothing();
        charge.grow_to(bytes).await?;
        Ok(charge)
    }

    pub fn try_charge(&'static self, bytes: usize) -> Result<Charge, Exhausted> {
        let mut charge = self.nothing();
        charge.try_grow_to(bytes)?;
        Ok(charge)
    }

    /// For memory that is allocated already, or whose owner must not fail. It may take the budget past its limit, and
    /// then others wait.
    pub fn record(&'static self, bytes: usize) -> Charge {
        let mut charge = self.nothing();
        charge.settle(bytes);
        charge
    }
}

/// Bytes of a budget, which go back to it when this is dropped.
#[must_use]
pub struct Charge {
    budget: &'static Budget,
    bytes: usize,
    /// Its work holds nothing else yet.
    is_first: bool,
    has_overdraft: bool,
    /// It never counts as more.
    most: usize,
}

impl Charge {
    /// Marks the charge as the first of some work that will need further ones.
    pub fn to_begin(mut self) -> Charge {
        self.is_first = true;
        self
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Fails if the charge could never have as many bytes.
    pub fn allows(&self, bytes: usize) -> Result<(), Exhausted> {
        let allowed = self.budget.limit() / 8 * if self.is_first { 6 } else { 7 };
        if bytes.min(self.most) > allowed { Err(Exhausted::TooLarge { needed: bytes, allowed }) } else { Ok(()) }
    }

    pub fn try_grow_to(&mut self, bytes: usize) -> Result<(), Exhausted> {
        let bytes = bytes.min(self.most);
        let Some(more) = bytes.checked_sub(self.bytes).filter(|more| *more > 0) else { return Ok(()) };
        self.allows(bytes)?;
        let fits = |eighths: usize| {
            let add = |used: usize| used.checked_add(more).filter(|sum| *sum <= self.budget.limit() / 8 * eighths);
            self.budget.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_ok()
        };
        let has_room = match self {
            Charge { has_overdraft: true, .. } => fits(10),
            // The overdraft must not shut these out.
            _ if bytes <= SMALL_BYTES => fits(8) || (self.budget.overdraft.lock().charges > 0 && fits(11)),
            Charge { is_first: true, .. } => fits(6),
            Charge { is_first: false, .. } => fits(7),
        };
        if !has_room {
            return Err(Exhausted::Busy);
        }
        self.bytes = bytes;
        Ok(())
    }

    /// Waits for room, if there is none.
    pub async fn grow_to(&mut self, bytes: usize) -> Result<(), Exhausted> {
        match self.try_grow_to(bytes) {
            Err(Exhausted::Busy) => Box::pin(self.wait_to_grow(bytes)).await,
            settled => settled,
        }
    }

    async fn wait_to_grow(&mut self, bytes: usize) -> Result<(), Exhausted> {
        metrics::counter!("iceraft_memory_waits_total").increment(1);
        let started = Instant::now();
        let mut has_asked_caches = false;
        let _waiting = Arc::clone(&self.budget.waiting);
        loop {
            let freed = self.budget.freed.notified();
            let waited = started.elapsed();
            if waited >= SHORT_WAIT && (self.bytes > 0 || !self.is_first) {
                self.take_overdraft();
            }
            if waited >= PATIENCE && !std::mem::replace(&mut has_asked_caches, true) {
                drop_large_items();
            }
            match self.try_grow_to(bytes) {
                Err(Exhausted::Busy) if waited < MAX_WAIT => drop(timeout(SHORT_WAIT, freed).await),
                Err(Exhausted::Busy) if self.waits_for_itself() => {
                    let needed = self.budget.used() + bytes - self.bytes;
                    return Err(Exhausted::TooLarge { needed, allowed: self.budget.limit() / 8 * 7 });
                }
                settled => return settled,
            }
        }
    }

    fn take_overdraft(&mut self) {
        let mut overdraft = self.budget.overdraft.lock();
        let is_holder = overdraft.holder == task::try_id();
        if !self.has_overdraft && (overdraft.charges == 0 || is_holder) {
            let is_within_limit = self.budget.used() <= self.budget.limit();
            overdraft.is_holders_alone = is_within_limit || (is_holder && overdraft.is_holders_alone);
            overdraft.holder = task::try_id();
            overdraft.charges += 1;
            self.has_overdraft = true;
        }
    }

    /// At the end of a wait: the whole overdraft was too little, and no other work is held up that would make room.
    fn waits_for_itself(&self) -> bool {
        let overdraft = self.budget.overdraft.lock();
        let waiting = Arc::strong_count(&self.budget.waiting) - 1;
        self.has_overdraft && overdraft.is_holders_alone && waiting <= overdraft.charges
    }

    /// Sets the charge to what turned out to be used, whether or not there is room. Its work has ended, or it may be kept.
    pub fn settle(&mut self, bytes: usize) {
        if std::mem::take(&mut self.has_overdraft) {
            self.budget.overdraft.lock().charges -= 1;
        }
        let bytes = bytes.min(self.most);
        if bytes > self.bytes {
            self.budget.used.fetch_add(bytes - self.bytes, Ordering::Relaxed);
        } else if bytes < self.bytes {
            self.budget.used.fetch_sub(self.bytes - bytes, Ordering::Relaxed);
            self.budget.freed.notify_waiters();
        }
        self.bytes = bytes;
    }

    /// Settles the charge for a buffer, and ends it when the last clone of the result is dropped.
    pub fn attach(mut self, buffer: impl AsRef<[u8]> + Send + 'static) -> Bytes {
        self.settle(buffer.as_ref().len());
        Bytes::from_owner(Charged { buffer, _charge: self })
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.settle(0);
    }
}

impl fmt::Debug for Charge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Charge({})", self.bytes)
    }
}

struct Charged<T> {
    buffer: T,
    _charge: Charge,
}

impl<T: AsRef<[u8]>> AsRef<[u8]> for Charged<T> {
    fn as_ref(&self) -> &[u8] {
        self.buffer.as_ref()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    const MIB: usize = 1 << 20;

    #[tokio::test(start_paused = true)]
    async fn large_charge_waits_for_room_while_small_ones_pass() {
        static BUDGET: Budget = Budget::new(8 * MIB);
        let held = BUDGET.charge(7 * MIB).await.unwrap();
        let mut waiting = Box::pin(BUDGET.charge(MIB));
        assert!((&mut waiting).now_or_never().is_none());
        assert!(BUDGET.try_charge(1000).is_ok());
        drop(held);
        assert_eq!(waiting.now_or_never().unwrap().unwrap().bytes(), MIB);
        assert_eq!(BUDGET.used(), 0);
    }

    #[tokio::test(start_paused = true)]
    async fn wait_ends_and_what_can_never_fit_does_not_wait() {
        static BUDGET: Budget = Budget::new(8 * MIB);
        let _held = BUDGET.record(10 * MIB);
        assert_eq!(BUDGET.charge(MIB).await.unwrap_err(), Exhausted::Busy);
        let refusal = BUDGET.charge(8 * MIB).now_or_never().unwrap().unwrap_err();
        assert_eq!(refusal, Exhausted::TooLarge { needed: 8 * MIB, allowed: 7 * MIB });
    }

    #[tokio::test(start_paused = true)]
    async fn work_that_fills_the_budget_and_needs_more_finishes_one_piece_at_a_time() {
        static BUDGET: Budget = Budget::new(8 * MIB);
        let finish = |mut first: Charge| async move {
            first.grow_to(3 * MIB).await.unwrap();
            let _second = BUDGET.charge(2 * MIB).await.unwrap();
            tokio::time::sleep(SHORT_WAIT * 4).await;
            BUDGET.used()
        };
        let tasks = [(); 3].map(|()| tokio::spawn(finish(BUDGET.record(2 * MIB).to_begin())));
        for used in futures::future::try_join_all(tasks).await.unwrap() {
            assert!(used <= 10 * MIB);
        }
        assert_eq!(BUDGET.used(), 0);
    }

    #[tokio::test(start_paused = true)]
    async fn work_whose_charges_never_fit_together_is_refused_for_good() {
        static BUDGET: Budget = Budget::new(8 * MIB);
        let _first = BUDGET.charge(6 * MIB).await.unwrap();
        assert!(matches!(BUDGET.charge(6 * MIB).await, Err(Exhausted::TooLarge { .. })));
    }

    #[test]
    fn new_work_leaves_room_for_work_that_has_begun() {
        static BUDGET: Budget = Budget::new(8 * MIB);
        let _held = BUDGET.record(6 * MIB);
        assert_eq!(BUDGET.nothing().to_begin().try_grow_to(MIB), Err(Exhausted::Busy));
        assert!(BUDGET.try_charge(MIB).is_ok());
    }

    #[test]
    fn stored_table_of_any_size_opens_unless_the_limit_is_strict() {
        static BUDGET: Budget = Budget::new(8 * MIB);
        assert!(matches!(BUDGET.for_stored().try_grow_to(20 * MIB), Err(Exhausted::TooLarge { .. })));
        BUDGET.set_limit(8 * MIB, Limit::Assumed);
        let mut table = BUDGET.for_stored();
        table.try_grow_to(20 * MIB).unwrap();
        assert_eq!(BUDGET.used(), 2 * MIB);
        assert!(matches!(BUDGET.try_charge(20 * MIB), Err(Exhausted::TooLarge { .. })));
    }

    #[test]
    fn buffer_stays_charged_while_any_part_of_it_is_held() {
        static BUDGET: Budget = Budget::new(MIB);
        let part = BUDGET.try_charge(5000).unwrap().attach(vec![0; 100]).slice(..1);
        assert_eq!(BUDGET.used(), 100);
        drop(part);
        assert_eq!(BUDGET.used(), 0);
    }
}
