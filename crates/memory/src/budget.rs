//! A number of bytes that work takes shares of.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::Notify;

/// The longest wait for room. Work may wait while it holds a charge, so this is also what ends a deadlock.
const MAX_WAIT: Duration = Duration::from_secs(10);
/// A larger charge leaves one eighth of the budget free, so that ordinary requests still pass when large ones wait.
const SMALL_BYTES: usize = 256 << 10;

static PROCESS: Budget = Budget::new(usize::MAX / 2);

/// The budget of this process. Like the allocator, there is one. It has no limit until one is set.
pub fn budget() -> &'static Budget {
    &PROCESS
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
    used: AtomicUsize,
    freed: Notify,
}

impl Budget {
    pub const fn new(limit: usize) -> Budget {
        Budget { limit: AtomicUsize::new(limit), used: AtomicUsize::new(0), freed: Notify::const_new() }
    }

    pub fn set_limit(&self, bytes: usize) {
        self.limit.store(bytes, Ordering::Relaxed);
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Ordering::Relaxed)
    }

    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    /// A charge of no bytes, to grow later.
    pub fn nothing(&'static self) -> Charge {
        Charge { budget: self, bytes: 0 }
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
}

impl Charge {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn try_grow_to(&mut self, bytes: usize) -> Result<(), Exhausted> {
        let Some(more) = bytes.checked_sub(self.bytes).filter(|more| *more > 0) else { return Ok(()) };
        let limit = self.budget.limit();
        let allowed = if bytes > SMALL_BYTES { limit - limit / 8 } else { limit };
        if bytes > allowed {
            return Err(Exhausted::TooLarge { needed: bytes, allowed });
        }
        let add = |used: usize| used.checked_add(more).filter(|sum| *sum <= allowed);
        self.budget.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).map_err(|_| Exhausted::Busy)?;
        self.bytes = bytes;
        Ok(())
    }

    /// Waits for room, if there is none.
    pub async fn grow_to(&mut self, bytes: usize) -> Result<(), Exhausted> {
        match self.try_grow_to(bytes) {
            Err(Exhausted::Busy) => metrics::counter!("iceraft_memory_waits_total").increment(1),
            settled => return settled,
        }
        let wait = async {
            loop {
                let freed = self.budget.freed.notified();
                match self.try_grow_to(bytes) {
                    Err(Exhausted::Busy) => freed.await,
                    settled => return settled,
                }
            }
        };
        tokio::time::timeout(MAX_WAIT, wait).await.unwrap_or(Err(Exhausted::Busy))
    }

    /// Sets the charge to what turned out to be used, whether or not there is room.
    pub fn settle(&mut self, bytes: usize) {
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
        assert_eq!(waiting.await.unwrap().bytes(), MIB);
        assert_eq!(BUDGET.used(), 0);
    }

    #[tokio::test(start_paused = true)]
    async fn wait_ends_and_what_can_never_fit_does_not_wait() {
        static BUDGET: Budget = Budget::new(8 * MIB);
        let _held = BUDGET.record(9 * MIB);
        assert_eq!(BUDGET.charge(1).await.unwrap_err(), Exhausted::Busy);
        let refusal = BUDGET.charge(8 * MIB).now_or_never().unwrap().unwrap_err();
        assert_eq!(refusal, Exhausted::TooLarge { needed: 8 * MIB, allowed: 7 * MIB });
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
