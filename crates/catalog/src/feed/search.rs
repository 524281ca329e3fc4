//! Searching the feed backwards. The newest events are read as they are, and the rest are found through the index.

use std::collections::BTreeSet;

use iceraft_api as api;
use iceraft_memory::budget;
use iceraft_proto::Postings;
use iceraft_proto::system_keys::{EVENTS, numbered};
use iceraft_state_client::Stored;

use super::index::BLOCK_REVISIONS;
use super::selection::Selection;
use crate::authorize::FeedReader;
use crate::bad_request;
use crate::error::Result;
use crate::event_tail::{Batch, MAX_BYTES, OWN_PAGE_BYTES};
use crate::limits::{DEFAULT_SEARCH_EVENTS, MAX_SEARCH_EVENTS};
use crate::records::keys;

/// A request takes so many steps at most, each through a block that is not indexed or through some that are.
const MAX_STEPS: usize = 20;
/// The first steps take fewer, since a page is mostly full after one.
const MAX_BLOCKS_IN_STEP: u32 = 64;
const REVISIONS_AT_ONCE: usize = 128;
/// Blocks that match by one term, and not by all, yield nothing. So it is the revisions that are read which are bounded.
const MAX_REVISIONS_READ: usize = 20_000;

/// Neither end is part of the search.
pub struct Bounds {
    pub before: u64,
    pub after: Option<u64>,
    pub limit: Option<u64>,
}

pub async fn search(feed: &FeedReader, bounds: Bounds, selection: &Selection) -> Result<api::EventPage> {
    let limit = bounds.limit.unwrap_or(DEFAULT_SEARCH_EVENTS);
    if !(1..=MAX_SEARCH_EVENTS).contains(&limit) {
        return Err(bad_request!("limit must be 1 to {MAX_SEARCH_EVENTS}"));
    }
    let mut charge = budget().nothing().to_begin();
    charge.grow_to(OWN_PAGE_BYTES).await?;
    let (kept, _) = feed.reader.housekeeping_unguarded().await?;
    let indexed = feed.reader.unguarded().get(&keys::feed_index()).await?.map_or(0, |index| index.through);
    let mut search = Search {
        feed,
        selection,
        before: bounds.before.min(feed.reader.revision().0 + 1),
        oldest: bounds.after.unwrap_or(0).max(kept.expired_event).saturating_add(1),
        limit: limit as usize,
        events: Vec::new(),
        blocks_in_step: 2,
        revisions_read: 0,
        bytes: 0,
    };
    for _ in 0..MAX_STEPS {
        if search.is_full() || search.before <= search.oldest {
            break;
        }
        let step =
            if search.before > indexed + 1 { search.unindexed(indexed).await? } else { search.indexed().await? };
        search.read(step).await?;
    }
    Ok(api::EventPage { events: search.events, next: search.before, more: search.before > search.oldest })
}

/// The revisions that may match, of all from `first` on that are yet to be searched.
struct Step {
    first: u64,
    revisions: BTreeSet<u64>,
}

struct Search<'a> {
    feed: &'a FeedReader,
    selection: &'a Selection,
    /// All from this revision on have been searched.
    before: u64,
    oldest: u64,
    limit: usize,
    events: Vec<api::Event>,
    blocks_in_step: u32,
    revisions_read: usize,
    /// Of the revisions that have matched.
    bytes: usize,
}

impl Search<'_> {
    fn is_full(&self) -> bool {
        self.events.len() >= self.limit || self.bytes >= MAX_BYTES || self.revisions_read >= MAX_REVISIONS_READ
    }

    async fn unindexed(&self, indexed: u64) -> Result<Step> {
        let first = self.before.saturating_sub(BLOCK_REVISIONS).max(indexed + 1);
        let after = numbered(EVENTS, first - 1, &[]);
        let page = self.feed.reader.keys_unguarded(EVENTS, &after, (self.before - first) as u32).await?;
        Ok(Step { first, revisions: page.records.iter().map(|record| record.version).collect() })
    }

    async fn indexed(&mut self) -> Result<Step> {
        let reader = &self.feed.reader;
        let hashes: Vec<_> = self.selection.terms(&self.feed.audience).iter().map(|term| term.hash()).collect();
        let prefix = keys::postings_of(&hashes[0]);
        let after = keys::postings(&hashes[0], self.before - 1);
        let page = reader.list_unguarded(&prefix, after.bytes(), self.blocks_in_step).await?;
        self.blocks_in_step = MAX_BLOCKS_IN_STEP.min(4 * self.blocks_in_step);
        let mut blocks = Vec::new();
        let mut revisions = BTreeSet::new();
        for record in page.records {
            blocks.push(keys::block_under(&prefix, &record.key)?);
            revisions.extend(Postings::read(record.value)?.revisions);
        }
        for hash in &hashes[1..] {
            let wanted = blocks.iter().map(|block| keys::postings(hash, *block).bytes().clone()).collect();
            let mut with_term = BTreeSet::new();
            for record in reader.fetch_unguarded(wanted).await? {
                with_term.extend(Postings::read(record.value)?.revisions);
            }
            revisions.retain(|revision| with_term.contains(revision));
        }
        let first = if page.more { blocks.last().map_or(0, |block| block + 1) } else { 0 };
        Ok(Step { first, revisions })
    }

    async fn read(&mut self, step: Step) -> Result<()> {
        let first = step.first.max(self.oldest);
        let revisions: Vec<u64> = step.revisions.range(first..self.before).rev().copied().collect();
        for revisions in revisions.chunks(REVISIONS_AT_ONCE) {
            let wanted = revisions.iter().map(|revision| numbered(EVENTS, *revision, &[]).into()).collect();
            for (revision, record) in revisions.iter().zip(self.feed.reader.fetch_unguarded(wanted).await?) {
                let batch = Batch::read(record)?;
                let events = self.selection.shown_of(&self.feed.audience, &batch)?;
                if !events.is_empty() {
                    self.bytes += batch.bytes;
                }
                self.events.extend(events.into_iter().rev());
                self.revisions_read += 1;
                self.before = *revision;
                if self.is_full() {
                    return Ok(());
                }
            }
        }
        self.before = first;
        Ok(())
    }
}
