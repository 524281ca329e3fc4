//! Room that is shared by those who may be stalling. When it is full, whoever came first gives way.
//!
//! Refusing the newcomer would let a few who never finish shut out everyone. This way they shut out nobody who is quicker
//! than they are.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Crowd(Arc<Mutex<Members>>);

struct Members {
    limit: usize,
    used: usize,
    next: u64,
    /// By their time of arrival.
    all: BTreeMap<u64, Member>,
}

struct Member {
    size: usize,
    evicted: CancellationToken,
}

/// A member's room, until this is dropped.
pub struct Place {
    crowd: Crowd,
    number: u64,
}

impl Crowd {
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Mutex::new(Members { limit, used: 0, next: 0, all: BTreeMap::new() })))
    }

    /// `evicted` is cancelled when the member must give way.
    pub fn join(&self, evicted: CancellationToken) -> Place {
        let mut members = self.0.lock();
        members.next += 1;
        let number = members.next;
        members.all.insert(number, Member { size: 0, evicted });
        Place { crowd: self.clone(), number }
    }

    pub fn evict_oldest(&self) {
        self.0.lock().evict_oldest();
    }
}

impl Members {
    fn evict_oldest(&mut self) {
        if let Some((_, oldest)) = self.all.pop_first() {
            self.used -= oldest.size;
            oldest.evicted.cancel();
        }
    }
}

impl Place {
    pub fn is_in(&self, crowd: &Crowd) -> bool {
        Arc::ptr_eq(&self.crowd.0, &crowd.0)
    }

    pub fn grow(&self, more: usize) {
        let mut members = self.crowd.0.lock();
        let Some(member) = members.all.get_mut(&self.number) else { return };
        member.size += more;
        members.used += more;
        while members.used > members.limit {
            members.evict_oldest();
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut members = self.crowd.0.lock();
        if let Some(member) = members.all.remove(&self.number) {
            members.used -= member.size;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn oldest_give_way_until_the_newcomer_fits_and_those_who_leave_free_their_room() {
        let crowd = Crowd::new(10);
        let tokens = [(); 5].map(|()| CancellationToken::new());
        let [first, second, third, fourth, fifth] = tokens.clone().map(|token| crowd.join(token));
        [&first, &second, &third].into_iter().for_each(|place| place.grow(3));
        fourth.grow(6);
        drop((first, fourth));
        second.grow(100);
        fifth.grow(7);
        assert_eq!(tokens.map(|token| token.is_cancelled()), [true, true, false, false, false]);
    }
}
