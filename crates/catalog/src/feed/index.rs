//! The feed's index: for each term and block of revisions, those that have an event with the term.
//!
//! It is written behind the feed, a block at a time, so that a commit pays nothing for it. A search reads the few events
//! after the last block directly.

use std::collections::BTreeMap;
use std::time::Duration;

use iceraft_proto::{FeedBlock, FeedIndex, Postings};
use iceraft_state_client::{Change, Key, Reader, Stored};
use tokio::time::{Instant, sleep};

use super::selection::Term;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::limits::{DEFAULT_PAGE_SIZE, JOB_STEP_TIMEOUT};
use crate::records::keys;

pub(super) const BLOCK_REVISIONS: u64 = DEFAULT_PAGE_SIZE as u64;
/// A quiet feed gets smaller blocks, so that a search has few events to read directly.
const LEAST_BLOCK_REVISIONS: u64 = 128;
const INTERVAL: Duration = Duration::from_secs(2);
/// With each new block, so many that have expired may go.
const EXPIRY_BATCH: u32 = 4;

/// Never ends. Every frontend does it, and the guard on the index's position lets one of them write each block.
pub async fn keep_indexed(catalog: &Catalog) {
    loop {
        sleep(INTERVAL).await;
        // One that has lost a block leaves the next ones to the winner, too.
        let mut least = LEAST_BLOCK_REVISIONS;
        while let Ok(true) = add_block(catalog, least).await {
            least = BLOCK_REVISIONS;
        }
    }
}

/// False if fewer than `least` revisions wait.
async fn add_block(catalog: &Catalog, least: u64) -> Result<bool> {
    let reader = catalog.state.reader(Instant::now() + JOB_STEP_TIMEOUT).await?;
    let after = reader.get(&keys::feed_index()).await?.map_or(0, |index| index.through);
    if reader.revision().0 < after + least {
        return Ok(false);
    }
    let run = catalog.event_tail.after(&reader, after).await?;
    let mut postings = BTreeMap::<Term<'_>, Vec<u64>>::new();
    for batch in &run.batches {
        for term in batch.events.iter().flat_map(Term::all_of) {
            let revisions = postings.entry(term).or_default();
            if revisions.last() != Some(&batch.revision) {
                revisions.push(batch.revision);
            }
        }
    }
    let mut change = Change::default();
    let mut block = FeedBlock { through: run.through, terms: Vec::new() };
    for (term, revisions) in postings {
        let hash = term.hash();
        change.put_listed(&keys::postings(&hash, after), &Postings { revisions });
        block.terms.push(hash.into());
    }
    if !block.terms.is_empty() {
        change.put_listed(&keys::feed_block(after), &block);
    }
    change.put(&keys::feed_index(), &FeedIndex { through: run.through });
    remove_expired(&reader, run.kept.expired_event, &mut change).await?;
    catalog.commit(&reader, change).await.map(|()| true)
}

async fn remove_expired(reader: &Reader, expired_event: u64, change: &mut Change) -> Result<()> {
    for record in reader.list_unguarded(keys::FEED_BLOCKS, &[], EXPIRY_BATCH).await?.records {
        let block = FeedBlock::read(record.value)?;
        if block.through > expired_event {
            break;
        }
        let (after, _) = keys::number_under(keys::FEED_BLOCKS, &record.key)?;
        for term in &block.terms {
            change.delete_listed(&keys::postings(term, after));
        }
        change.delete_listed(&Key::<FeedBlock>::new(record.key));
    }
    Ok(())
}
