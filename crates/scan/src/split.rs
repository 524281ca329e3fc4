//! Cutting a scan into pages, all at once.
//!
//! A page is a range of positions, and no two overlap. Where manifests have been read, a page spans its matching files.
//! Elsewhere the cuts go by the counts in the manifest list, and the ranges leave no gap, so wrong counts can make a page
//! large or empty but cannot lose a file.

use std::ops::{ControlFlow, Range};

use crate::file::Position;
use crate::limits::{PAGE_MANIFESTS, PLAN_READ_ENTRIES};
use crate::walk::Walk;
use crate::{ManifestFile, PlanError};

/// What reading a manifest or a list costs beyond its entries, in entries.
const FILE_COST: usize = 1000;
/// To guess a manifest's entries from its length. Few are shorter.
const ENTRY_BYTES: usize = 40;

/// `None` if there would be more than `most` pages.
pub(crate) async fn split(
    walk: &mut Walk<'_>,
    page_files: usize,
    most: usize,
) -> Result<Option<Vec<Range<Position>>>, PlanError> {
    let mut pages = Pages { ranges: Vec::new(), page_files, most, room: 0 };
    let mut may_read = PLAN_READ_ENTRIES;
    for snapshot in 0..walk.snapshots.len() {
        let start = Position::start_of(snapshot);
        if may_read == 0 {
            // Only an incremental scan has further snapshots. One that appended more than a page is cut by its list.
            let added = walk.snapshots[snapshot].count("added-data-files").unwrap_or(page_files);
            if added <= page_files {
                pages.add(start..Position::start_of(snapshot + 1), added.max(page_files / PAGE_MANIFESTS).max(1));
                continue;
            }
        }
        may_read = may_read.saturating_sub(FILE_COST);
        let (list, places) = walk.data_manifests(snapshot).await?;
        let mut unread = places.as_slice();
        if walk.is_pruned() || places.iter().any(|place| list.manifests[*place].entries().is_none()) {
            while let (1.., [place, rest @ ..]) = (may_read, unread) {
                may_read = may_read.saturating_sub(FILE_COST + entries(&list.manifests[*place]));
                unread = rest;
            }
            let end =
                unread.first().map_or(Position::start_of(snapshot + 1), |&manifest| Position { manifest, ..start });
            let mut visit = |at: Position, _| {
                pages.add(at..at.next_entry(), 1);
                ControlFlow::Continue(())
            };
            walk.data_files(start..end, &mut visit).await?;
        }
        for &manifest in unread {
            pages.add_manifest(Position { manifest, ..start }, entries(&list.manifests[manifest]));
        }
    }
    Ok(Some(pages.ranges).filter(|ranges| ranges.len() <= most))
}

fn entries(manifest: &ManifestFile) -> usize {
    let length = manifest.length.unwrap_or(0) as usize;
    // More entries than bytes is a wrong count.
    manifest.entries().filter(|entries| length == 0 || *entries <= length).unwrap_or(length / ENTRY_BYTES)
}

struct Pages {
    ranges: Vec<Range<Position>>,
    page_files: usize,
    most: usize,
    /// The files that the last page can still take.
    room: usize,
}

impl Pages {
    fn add(&mut self, range: Range<Position>, files: usize) {
        let is_over = self.ranges.len() > self.most;
        match self.ranges.last_mut() {
            Some(last) if files <= self.room || is_over => last.end = range.end,
            _ => {
                self.ranges.push(range);
                self.room = self.page_files;
            }
        }
        self.room = self.room.saturating_sub(files);
    }

    fn add_manifest(&mut self, start: Position, entries: usize) {
        let mut from = start;
        while self.ranges.len() <= self.most {
            let room = if self.room == 0 { self.page_files } else { self.room };
            let left = entries - from.entry;
            if left <= room {
                let least = (self.page_files / PAGE_MANIFESTS).max(1);
                return self.add(from..start.next_manifest(), left.max(least));
            }
            let to = Position { entry: from.entry + room, ..start };
            self.add(from..to, room);
            from = to;
        }
    }
}
