//! How much of the frontend's time a flooding tenant gets while another, lighter one is active. It is pure.
//!
//! The sign of a queue is the time from a request's arrival until it is authenticated, which is mostly the barrier. What is
//! usual for that is learned while nobody floods, or while floods are held to the least share, so a slow leader or a busy
//! host is not blamed on a tenant. While too many waits are far above the usual, the share shrinks. Otherwise it grows, until
//! it holds nobody back and is lifted. So a frontend with room to spare, or with only one tenant, paces nobody.

use std::time::Duration;

pub(super) const WINDOW: Duration = Duration::from_millis(50);
/// In cores. No tenant gets less.
const LEAST_SHARE: f64 = 0.1;
const SHRINK: f64 = 0.7;
const GROW: f64 = 1.08;
/// This part of the waits of a calm frontend is above the usual.
const UNUSUAL: f64 = 0.1;
/// How far one window moves what is usual.
const LEARNING_RATE: f64 = 0.5;
/// A wait is long if it is this many times the usual, and this part of all may be.
const LONG_FACTOR: f64 = 2.0;
const TOLERATED: f64 = 0.1;

/// What the tenants did in one window.
#[derive(Clone, Copy)]
pub(super) enum Load {
    Calm,
    /// Some flood, and there is nobody lighter to protect.
    Even,
    /// The heaviest has used so many cores, beside a lighter one.
    Uneven(f64),
}

pub(super) struct Pace {
    /// In cores. `None` while nobody is held back.
    pub share: Option<f64>,
    /// In seconds.
    usual: f64,
    waits: u32,
    unusual_waits: u32,
    long_waits: u32,
}

impl Default for Pace {
    fn default() -> Self {
        Self { share: None, usual: 0.001, waits: 0, unusual_waits: 0, long_waits: 0 }
    }
}

impl Pace {
    pub fn note_wait(&mut self, wait: Duration) {
        self.waits += 1;
        self.unusual_waits += u32::from(wait.as_secs_f64() > self.usual);
        self.long_waits += u32::from(wait.as_secs_f64() > self.usual * LONG_FACTOR);
    }

    pub fn end_window(&mut self, load: Load) {
        let part = |count: u32| f64::from(count) / f64::from(self.waits.max(1));
        let mut usual = self.usual;
        if self.waits > 0 && (matches!(load, Load::Calm) || self.share == Some(LEAST_SHARE)) {
            usual *= (LEARNING_RATE * (part(self.unusual_waits) - UNUSUAL)).exp();
        }
        let share = match load {
            Load::Calm | Load::Even => None,
            Load::Uneven(used) if part(self.long_waits) > TOLERATED => {
                Some((self.share.unwrap_or(used).min(used) * SHRINK).max(LEAST_SHARE))
            }
            Load::Uneven(used) => {
                self.share.map(|share| share * GROW).filter(|share| *share < 4.0 * used.max(LEAST_SHARE))
            }
        };
        *self = Self { share, usual, ..Self::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share after so many windows.
    fn after(pace: &mut Pace, windows: usize, wait_ms: u64, load: Load) -> Option<f64> {
        for _ in 0..windows {
            pace.note_wait(Duration::from_millis(wait_ms));
            pace.end_window(load);
        }
        pace.share
    }

    #[test]
    fn flood_is_paced_only_while_it_makes_a_queue_for_someone_lighter() {
        let mut pace = Pace::default();
        assert_eq!(after(&mut pace, 20, 1, Load::Uneven(1.0)), None);
        assert_eq!(after(&mut pace, 20, 10, Load::Even), None);
        assert_eq!(after(&mut pace, 1, 10, Load::Uneven(1.0)), Some(SHRINK));
        assert_eq!(after(&mut pace, 7, 10, Load::Uneven(1.0)), Some(LEAST_SHARE));
        assert_eq!(after(&mut pace, 1, 1, Load::Uneven(1.0)), Some(LEAST_SHARE * GROW));
        assert_eq!(after(&mut pace, 1, 10, Load::Even), None);
    }

    #[test]
    fn waits_that_pacing_does_not_shorten_become_usual() {
        let mut pace = Pace::default();
        assert_eq!(after(&mut pace, 100, 30, Load::Uneven(1.0)), None);
    }
}
