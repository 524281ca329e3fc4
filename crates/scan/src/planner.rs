//! Plans, their pages, and the files of a scan.

use std::ops::ControlFlow;

use iceraft_memory::budget;

use crate::error::Fault;
use crate::limits::{PAGE_DELETE_REFERENCES, PLAN_TASKS_BYTES};
use crate::split::split;
use crate::walk::Walk;
use crate::{Cursor, Manifests, Page, PlanError, PlannedFile, Pruning, Table};

/// The entries of a smaller page are charged once it is whole.
const USUAL_PAGE_BYTES: usize = 8 << 20;
/// A page's files are held as entries, as tasks and as JSON.
const PAGE_COPIES: usize = 3;

/// Clones share their caches.
#[derive(Clone)]
pub struct Planner {
    pub manifests: Manifests,
}

/// A run of a scan's files.
pub struct Files {
    pub files: Vec<PlannedFile>,
    /// The rest of the scan, if it has another file.
    pub next: Option<Cursor>,
}

impl Planner {
    pub fn new(cache_bytes: usize) -> Planner {
        Planner { manifests: Manifests::new(cache_bytes) }
    }

    /// The first page of a whole scan, which names all the others.
    pub async fn plan(&self, table: &Table, scan: &Cursor) -> Result<Page, PlanError> {
        let pruning = scan.pruning(&table.metadata)?;
        let mut walk = Walk::new(&self.manifests, table, scan, &pruning)?;
        let shared_deletes = walk.deletes().await?.map_or(0, |index| index.most_shared());
        let page_files = |tasks: usize| tasks.min(PAGE_DELETE_REFERENCES / shared_deletes.max(1)).max(1);
        let ranges = match split(&mut walk, page_files(scan.page_tasks()), scan.most_pages()).await? {
            Some(ranges) => ranges,
            None => {
                let larger = split(&mut walk, page_files(scan.most_page_tasks()), scan.most_pages()).await?;
                larger.ok_or_else(too_many_pages)?
            }
        };
        let mut pages = ranges.into_iter().map(|range| scan.within(range));
        let Some(first) = pages.next() else { return Ok(Page::default()) };
        let mut page = self.page(table, &first).await?;
        page.next = pages.collect();
        Ok(page)
    }

    /// One of the pages that [`Planner::plan`] names. It names no other.
    pub async fn page(&self, table: &Table, cursor: &Cursor) -> Result<Page, PlanError> {
        let pruning = cursor.pruning(&table.metadata)?;
        let Files { files, .. } = self.files(table, cursor, &pruning, usize::MAX).await?;
        Page::render(&files, cursor, &table.metadata).await
    }

    /// Up to `limit` data files of a cursor, pruned by `pruning` alone and not by the cursor's own filter.
    pub async fn files(
        &self,
        table: &Table,
        cursor: &Cursor,
        pruning: &Pruning,
        limit: usize,
    ) -> Result<Files, PlanError> {
        let mut walk = Walk::new(&self.manifests, table, cursor, pruning)?;
        let mut found = Files { files: Vec::new(), next: None };
        // Large entries, or wrong counts in a manifest list, can make a page of any size.
        let mut charge = budget().nothing();
        let mut bytes = 0;
        let mut room = Ok(());
        let mut visit = |at, data| {
            if found.files.len() == limit.max(1) {
                found.next = Some(cursor.within(at..cursor.range.end));
                return ControlFlow::Break(());
            }
            let file = PlannedFile { data, deletes: Vec::new(), at };
            bytes += size_of::<PlannedFile>() + file.data.entry.weight();
            if bytes > USUAL_PAGE_BYTES {
                room = charge.allows(PAGE_COPIES * bytes);
                charge.settle(bytes);
            }
            found.files.push(file);
            if room.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        walk.data_files(cursor.range.clone(), &mut visit).await?;
        room.map_err(|cause| Fault::Memory(cause).of("A page of the plan"))?;
        if !found.files.is_empty()
            && let Some(index) = walk.deletes().await?
        {
            for file in &mut found.files {
                file.deletes = index.applying_to(&file.data)?;
            }
        }
        Ok(found)
    }

    /// Cuts the `rest` of a scan into shares of about `files` files or fewer. `secret` decides which share a file is in,
    /// so they tell nothing of the files' order. Their number goes by the whole scan and by powers of two, so that a
    /// caller who varies the size of its pages learns no more of how many files there are.
    pub async fn shares(
        &self,
        table: &Table,
        (scan, rest): (&Cursor, &Cursor),
        pruning: &Pruning,
        files: usize,
        secret: u64,
    ) -> Result<Vec<Cursor>, PlanError> {
        let mut count = 0_usize;
        let mut visit = |_, _| {
            count += 1;
            ControlFlow::Continue(())
        };
        Walk::new(&self.manifests, table, scan, pruning)?.data_files(scan.range.clone(), &mut visit).await?;
        let count = count.next_power_of_two();
        let power_below = |number: usize| 1_usize << number.max(1).ilog2();
        // The first page has taken one share's worth.
        let further_pages = count.div_ceil(power_below(files)) - 1;
        let shares = further_pages.next_power_of_two().min(power_below(scan.most_pages()));
        if count / shares > 2 * power_below(scan.most_page_tasks()) {
            return Err(too_many_pages());
        }
        Ok(rest.shared_out(shares as u64, secret))
    }
}

fn too_many_pages() -> PlanError {
    PlanError::Invalid(format!(
        "Invalid scan: its plan tasks, each of which holds the filter, would have more than {} MiB. \
         Use a shorter or narrower filter, or plan on the client",
        PLAN_TASKS_BYTES >> 20
    ))
}
