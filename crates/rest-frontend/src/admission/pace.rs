//! How much of the frontend's time a flooding tenant gets while another, lighter one is active. It is pure: time is an
//! argument.
//!
//! The sign of a queue is the time from a request's arrival until it is authenticated, which is mostly the barrier. While
//! too many take several times the least that was seen, the share of each flooding tenant shrinks. Otherwise it grows, until
//! it holds nobody back and is lifted. So a frontend with room to spare, or with only one tenant, paces nobody.

use std::time::Duration;

use tokio::time::Instant;

pub(super) const WINDOW: Duration = Duration::from_millis(50);
/// In cores. No tenant gets less, whatever else makes requests slow.
const LEAST_SHARE: f64 = 0.05;
const SHRINK: f64 = 0.6;
const GROW: f64 = 1.05;
/// A wait is long if it is this many times the least, and so much more.
const LONG_FACTOR: u32 = 3;
const LONG_MARGIN: Duration = Duration::from_micros(200);
/// One in this many may be long.
const TOLERATED: u32 = 10;
/// The least wait is forgotten in the end, since another leader may be further away.
const MEMORY: Duration = Duration::from_secs(60);

pub(super) struct Pace {
    /// In cores. `None` while nobody is held back.
    pub share: Option<f64>,
    /// In this period of [`MEMORY`], and in the one before.
    least_waits: [Duration; 2],
    period: Instant,
    waits: u32,
    long_waits: u32,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { share: None, least_waits: [MEMORY; 2], period: now, waits: 0, long_waits: 0 }
    }

    pub fn note_wait(&mut self, wait: Duration) {
        self.least_waits[0] = self.least_waits[0].min(wait);
        let least = self.least_waits[0].min(self.least_waits[1]);
        self.waits += 1;
        self.long_waits += u32::from(wait > least * LONG_FACTOR + LONG_MARGIN);
    }

    /// Ends a window. `flood` is the cores that the heaviest tenant has used, if a lighter one is there to protect.
    pub fn adjust(&mut self, now: Instant, flood: Option<f64>) {
        let is_queueing = self.long_waits * TOLERATED > self.waits;
        self.share = flood.and_then(|used| match self.share {
            share if is_queueing => Some((share.unwrap_or(used).min(used) * SHRINK).max(LEAST_SHARE)),
            share => share.map(|share| share * GROW).filter(|share| *share < 4.0 * used.max(LEAST_SHARE)),
        });
        self.waits = 0;
        self.long_waits = 0;
        if now - self.period > MEMORY {
            self.least_waits = [MEMORY, self.least_waits[0]];
            self.period = now;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(pace: &mut Pace, wait_ms: u64, flood: Option<f64>) -> Option<f64> {
        pace.note_wait(Duration::from_millis(wait_ms));
        pace.adjust(pace.period, flood);
        pace.share
    }

    #[test]
    fn flood_is_paced_only_while_it_makes_a_queue_for_someone_lighter() {
        let mut pace = Pace::new(Instant::now());
        assert_eq!(window(&mut pace, 1, Some(1.0)), None);
        assert_eq!(window(&mut pace, 10, None), None);
        assert_eq!(window(&mut pace, 10, Some(1.0)), Some(SHRINK));
        assert_eq!((0..20).map(|_| window(&mut pace, 10, Some(1.0))).last(), Some(Some(LEAST_SHARE)));
        assert_eq!(window(&mut pace, 1, Some(1.0)), Some(LEAST_SHARE * GROW));
        assert_eq!((0..100).map(|_| window(&mut pace, 1, Some(1.0))).last(), Some(None));
        window(&mut pace, 10, Some(1.0));
        assert_eq!(window(&mut pace, 10, None), None);
    }
}
