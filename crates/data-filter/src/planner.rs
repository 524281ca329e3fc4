//! Planning a restricted caller's scan: pages of tasks for copies, which are made on demand.

use std::convert::Infallible;
use std::sync::Arc;

use futures::{FutureExt, StreamExt, stream};
use iceraft_memory::Cache;
use iceraft_scan::{Cursor, FileScanTask, Files, Page, Planner, Predicate, Pruning, Table, Test};
use iceraft_table_format::{ObjectPath, TableMetadata};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::copy::{Copied, Destination, Job, Recipe};
use crate::error::failed;
use crate::limits::{COPIES_AHEAD, LEAST_WAIT, OUTCOME_BYTES, OUTCOME_TIME, PAGE_TIME, SHARE_FILES};
use crate::{FilterError, Restriction};

/// Clones share their workers.
#[derive(Clone)]
pub struct FilteredPlanner {
    scans: Planner,
    workers: Arc<Semaphore>,
    /// Joins scans that want the same copy. An outcome stays until a page collects it, so that a failure which
    /// takes longer than a page still reaches the caller. They are kept by store and path.
    outcomes: Cache<(String, ObjectPath), (Instant, Result<Copied, FilterError>)>,
}

/// A table as one restricted caller scans it.
#[derive(Clone, Copy)]
pub struct FilteredScan<'a> {
    pub table: &'a Table,
    pub restriction: &'a Restriction,
    /// What [`Restriction::visible_metadata`] leaves of the table.
    pub shown: &'a TableMetadata,
    pub destination: &'a Destination,
}

/// What becomes of a page whose copies are not all made in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Late {
    /// It is an error, and asking again goes on from the copies that were made.
    Refuse,
    /// It has the tasks that are ready, and names the rest. Only for a client that is known to follow that.
    NameTheRest,
}

impl FilteredPlanner {
    /// At most `workers` copies are written at a time, each on a blocking thread.
    pub fn new(scans: Planner, workers: usize) -> FilteredPlanner {
        let outcomes = Cache::new("copies", OUTCOME_BYTES, |(_, path): &(String, ObjectPath), _| path.path().len());
        FilteredPlanner { scans, workers: Arc::new(Semaphore::new(workers.max(1))), outcomes }
    }

    /// The first page of a scan, which names all the others. The cursor must have been resolved against the
    /// visible metadata, so that a hidden column is a column that does not exist.
    ///
    /// Their cursors count files that the caller cannot see. They must be encrypted on their way to the caller, not
    /// only signed.
    pub async fn plan(&self, scan: &FilteredScan<'_>, cursor: &Cursor) -> Result<Page, FilterError> {
        let limit = cursor.page_tasks();
        let (mut page, pruning) = self.fill(scan, cursor, limit).await?;
        if let Some(rest) = page.next.pop() {
            let secret = uuid::Uuid::new_v4().as_u64_pair().1;
            page.next =
                self.scans.shares(scan.table, (cursor, &rest), &pruning, limit.min(SHARE_FILES), secret).await?;
        }
        Ok(page)
    }

    /// One of the pages that [`FilteredPlanner::plan`] names.
    pub async fn page(&self, scan: &FilteredScan<'_>, cursor: &Cursor, late: Late) -> Result<Page, FilterError> {
        let (page, _) = self.fill(scan, cursor, usize::MAX).await?;
        if late == Late::Refuse && !page.next.is_empty() {
            return Err(FilterError::NotReady { ready: page.file_scan_tasks.len() });
        }
        Ok(page)
    }

    /// The tasks of a cursor, until there are `limit` or the time is up. The page's `next` is then the rest.
    async fn fill(
        &self,
        scan: &FilteredScan<'_>,
        cursor: &Cursor,
        limit: usize,
    ) -> Result<(Page, Pruning), FilterError> {
        let FilteredScan { table, restriction, shown, destination } = *scan;
        let deadline = Instant::now() + PAGE_TIME;
        let visible = restriction.visible(&table.metadata)?;
        let asked = cursor.predicate(shown)?;
        let pruning = pruning(&visible.rows, asked);
        let recipe = Arc::new(Recipe::new(table, visible, destination, cursor)?);
        let residual = cursor.residual();

        // A page ends with its time or its room, never with a number of source files, which would count hidden ones.
        let mut page = Page::default();
        let mut at = cursor.clone();
        loop {
            let room = limit - page.file_scan_tasks.len();
            let Files { files, next } = self.scans.files(table, &at, &pruning, room).await?;
            let jobs = files.iter().map(|file| Job::new(&recipe, file)).collect::<Result<Vec<Job>, FilterError>>()?;
            let planner = self.clone();
            let copies = stream::iter(jobs).map(move |job: Job| planner.clone().collect(job).boxed());
            let mut copies = copies.buffered(COPIES_AHEAD).boxed();
            let until = deadline.max(Instant::now() + LEAST_WAIT);
            for file in &files {
                let Ok(outcome) = timeout_at(until, copies.next()).await else {
                    page.next.push(at.resuming_at(file));
                    return Ok((page, pruning));
                };
                let (path, Copied { size, rows }) = outcome.ok_or_else(|| failed("a file has no outcome"))??;
                if rows > 0 {
                    page.file_scan_tasks.push(FileScanTask::unpartitioned(path, size, rows, residual.clone()));
                }
            }
            let full = page.file_scan_tasks.len() >= limit;
            match next {
                Some(next) if !full && Instant::now() < deadline => at = next,
                next => {
                    // A full page always has a next, or that would tell whether a hidden file follows.
                    page.next.extend(next.or_else(|| full.then(|| at.ended())));
                    return Ok((page, pruning));
                }
            }
        }
    }

    /// The work is a task of its own, and goes on if this is dropped.
    async fn collect(self, job: Job) -> Result<(String, Copied), FilterError> {
        let path = job.path.clone();
        let key = (job.store().id().to_owned(), path.clone());
        if self.outcomes.get(&key).is_some_and(|(ended, _)| ended.elapsed() > OUTCOME_TIME) {
            self.outcomes.remove(&key);
        }
        let (outcomes, shared_key) = (self.outcomes.clone(), key.clone());
        let work = find_or_write(job, Arc::clone(&self.workers)).map(|outcome| Ok((Instant::now(), outcome))).boxed();
        let task = tokio::spawn(async move { outcomes.get_or_load::<Infallible>(shared_key, work).await });
        let Ok((_, outcome)) = task.await.map_err(failed)?;
        self.outcomes.remove(&key);
        Ok((path.to_string(), outcome?))
    }
}

async fn find_or_write(job: Job, workers: Arc<Semaphore>) -> Result<Copied, FilterError> {
    if let Some(copied) = job.find().await? {
        return Ok(copied);
    }
    let _permit = workers.acquire_owned().await.map_err(failed)?;
    let runtime = Handle::current();
    tokio::task::spawn_blocking(move || runtime.block_on(job.write())).await.map_err(failed)?
}

/// The caller's own filter prunes by partition only. A file's statistics cover its hidden rows, so whether they let
/// it through would answer questions about those; its partition values are those of its visible rows too.
fn pruning(rows: &Predicate, asked: Predicate) -> Pruning {
    // NaN passes `x > 1`, and bounds leave it out.
    let allowed = rows.rewrite(&|test: &Test| {
        if test.column.is_floating() { Predicate::Constant(true) } else { Predicate::Test(test.clone()) }
    });
    Pruning { by_partition: Predicate::All(vec![allowed.clone(), asked]), by_statistics: allowed }
}
