//! Jobs as operators see them: listing and cancelling them, and ending the hold that a restore has set.

use std::collections::BTreeMap;

use iceraft_api::{self as api, JobState};
use iceraft_proto::dropped::Purge;
use iceraft_proto::job_status::State;
use iceraft_proto::queued_job::Work;
use iceraft_proto::{Hold, JobStatus, Page, QueuedJob};
use iceraft_state_client::{Change, Reader, Stored};

use super::subject;
use crate::authorize::CatalogAdmin;
use crate::bad_request;
use crate::error::{Error, Result};
use crate::event::{AdminAction, Details, Event};
use crate::ids::{JobId, Queue, TableId};
use crate::limits::{DEFAULT_PAGE_SIZE, ENDED_JOB_LIFETIME};
use crate::maintenance::due;
use crate::receipt::Answer;
use crate::records::keys;
use crate::rights::resource_arn;
use crate::schedule::{end_tasks, is_held, schedule};
use crate::tables::list_as_restorable;
use crate::time::rfc3339;

/// Which jobs a listing shows.
#[derive(Default)]
pub struct Selection<'a> {
    pub warehouse: Option<&'a str>,
    pub state: Option<JobState>,
    /// The `next` of the page before.
    pub after: Option<&'a str>,
}

/// A job that waits has only its place in the queue, and one that has ended only its status.
#[derive(Default)]
struct Records {
    queued: Option<QueuedJob>,
    status: Option<JobStatus>,
}

impl Records {
    fn state(&self, held: bool) -> JobState {
        let status = self.status.as_ref();
        match (&self.queued, status.map(JobStatus::state)) {
            (None, Some(State::Failed)) => JobState::Failed,
            (None, Some(State::Done)) => JobState::Done,
            (None, _) => JobState::Cancelled,
            _ if held => JobState::Held,
            (_, Some(State::Running)) => JobState::Running,
            _ if status.is_some_and(|status| !status.error.is_empty()) => JobState::Failed,
            _ => JobState::Queued,
        }
    }
}

async fn shown(reader: &Reader, id: &JobId, records: Records, held: bool) -> Result<api::Job> {
    let state = records.state(held);
    let status = records.status.unwrap_or_default();
    let subject = match &records.queued {
        // Unguarded, or every job that ends would make a whole listing start again.
        Some(job) => subject::describe(&reader.unguarded(), job).await?,
        None => status.subject.unwrap_or_default(),
    };
    let unless_empty = |text: String| Some(text).filter(|text| !text.is_empty());
    let name = subject.name.unwrap_or_default();
    Ok(api::Job {
        job_id: id.to_string(),
        kind: subject.kind,
        state,
        ended: records.queued.is_none(),
        due_at: rfc3339(id.due_ms()),
        attempts: status.attempts,
        progress: api::JobProgress {
            files_deleted: status.files_deleted,
            done: status.step.as_ref().map(|step| step.done),
            total: status.step.as_ref().map(|step| step.total),
            step: status.step.map(|step| step.name),
        },
        report: serde_json::from_slice(&status.report).ok(),
        result: unless_empty(status.result),
        error: unless_empty(status.error),
        warehouse: unless_empty(name.warehouse),
        namespace: Some(name.namespace).filter(|levels| !levels.is_empty()),
        name: unless_empty(name.name),
        table_uuid: unless_empty(subject.table_uuid),
        deletes: subject.deletes,
    })
}

#[derive(Default)]
struct JobPage {
    found: BTreeMap<JobId, Records>,
    /// Where the first of its lists was cut off.
    end: Option<JobId>,
}

impl JobPage {
    async fn of_all(reader: &Reader, after: &[u8]) -> Result<Self> {
        let mut jobs = Self::default();
        for prefix in Queue::ALL.map(keys::queued_jobs).into_iter().chain([keys::JOB_STATUSES]) {
            let page = reader.list_unguarded(prefix, &[prefix, after].concat(), DEFAULT_PAGE_SIZE).await?;
            jobs.note_end(prefix, &page);
            for record in page.records {
                let records = jobs.found.entry(JobId::listed(prefix, &record.key)).or_default();
                if prefix == keys::JOB_STATUSES {
                    records.status = Some(JobStatus::read(record.value)?);
                } else {
                    records.queued = Some(QueuedJob::read(record.value)?);
                }
            }
        }
        Ok(jobs)
    }

    /// Only those that have a status, without reading past all that wait.
    async fn of_begun(reader: &Reader, after: &[u8]) -> Result<Self> {
        let (mut jobs, prefix) = (Self::default(), keys::JOB_STATUSES);
        let page = reader.list_unguarded(prefix, &[prefix, after].concat(), DEFAULT_PAGE_SIZE).await?;
        jobs.note_end(prefix, &page);
        let ids: Vec<_> = page.records.iter().map(|record| JobId::listed(prefix, &record.key)).collect();
        // Both records of a job are read at one revision, since it may have ended meanwhile.
        let both = |id: &JobId| [keys::queued_job(id).bytes().clone(), keys::job_status(id).bytes().clone()];
        let fetched = reader.fetch_unguarded(ids.iter().flat_map(both).collect()).await?;
        for (id, [queued, status]) in ids.into_iter().zip(fetched.as_chunks().0) {
            if status.version > 0 {
                let queued = (queued.version > 0).then(|| QueuedJob::read(queued.value.clone())).transpose()?;
                jobs.found.insert(id, Records { queued, status: Some(JobStatus::read(status.value.clone())?) });
            }
        }
        Ok(jobs)
    }

    fn note_end(&mut self, prefix: &[u8], page: &Page) {
        let last = page.records.last().filter(|_| page.more).map(|last| JobId::listed(prefix, &last.key));
        self.end = self.end.take().into_iter().chain(last).min();
    }
}

pub async fn list(admin: &CatalogAdmin, selection: Selection<'_>) -> Result<api::JobList> {
    let reader = &admin.reader;
    let after = match selection.after {
        Some(text) => JobId::parse(text).ok_or_else(|| bad_request!("after is not a job's id"))?.bytes().to_vec(),
        None => Vec::new(),
    };
    let JobPage { found, end } = match selection.state {
        None | Some(JobState::Queued | JobState::Held) => JobPage::of_all(reader, &after).await?,
        Some(_) => JobPage::of_begun(reader, &after).await?,
    };
    let deletions_held = is_held(reader).await?;
    let mut jobs = Vec::new();
    for (id, records) in found.into_iter().take_while(|(id, _)| end.as_ref().is_none_or(|end| id <= end)) {
        if selection.state.is_some_and(|only| only != records.state(deletions_held)) {
            continue;
        }
        let job = shown(reader, &id, records, deletions_held).await?;
        if selection.warehouse.is_none_or(|only| job.warehouse.as_deref() == Some(only)) {
            jobs.push(job);
        }
    }
    Ok(api::JobList { deletions_held, jobs, next: end.map(|id| id.to_string()) })
}

fn no_such_job(id: &str) -> Error {
    Error::NotFound(format!("Job does not exist: {id}"))
}

async fn find(reader: &Reader, text: &str) -> Result<(JobId, Records)> {
    let missing = || no_such_job(text);
    let id = JobId::parse(text).ok_or_else(missing)?;
    let queued = reader.get(&keys::queued_job(&id)).await?.map(|job| (*job).clone());
    let status = reader.get(&keys::job_status(&id)).await?.map(|status| (*status).clone());
    if queued.is_none() && status.is_none() { Err(missing()) } else { Ok((id, Records { queued, status })) }
}

pub async fn get(admin: &CatalogAdmin, id: &str) -> Result<api::Job> {
    let (id, records) = find(&admin.reader, id).await?;
    shown(&admin.reader, &id, records, is_held(&admin.reader).await?).await
}

/// A run of maintenance on this table, and no other job.
pub(super) async fn get_run(reader: &Reader, table: &TableId, text: &str) -> Result<api::Job> {
    let (id, records) = find(reader, text).await?;
    let subject = records.status.as_ref().and_then(|status| status.subject.as_ref());
    let its_table = match records.queued.as_ref().and_then(|job| job.work.as_ref()) {
        Some(Work::Maintain(run)) => Some(&run.table),
        _ => subject.filter(|subject| subject.kind == "maintain").map(|subject| &subject.table),
    };
    if its_table != Some(table.bytes()) {
        return Err(no_such_job(text));
    }
    shown(reader, &id, records, is_held(reader).await?).await
}

/// After a purge, the table is left as if it had been dropped without one.
/// A run of maintenance keeps what it has committed.
pub async fn cancel(admin: &CatalogAdmin, id: &str) -> Result<()> {
    let reader = &admin.reader;
    let (id, records) = find(reader, id).await?;
    let job = records.queued.ok_or_else(|| Error::Conflict("The job has ended".into()))?;
    let subject = subject::describe(&reader.unguarded(), &job).await?;
    let name = subject.name.clone().unwrap_or_default();
    let status =
        JobStatus { state: State::Cancelled.into(), subject: Some(subject), ..records.status.unwrap_or_default() };
    let mut change = Change::default();
    change.delete(&keys::queued_job(&id));
    change.put_for(&keys::job_status(&id), &status, ENDED_JOB_LIFETIME);
    match &job.work {
        Some(Work::Purge(table)) => keep_files(admin, &TableId::stored(table), &id, &mut change).await?,
        Some(Work::Maintain(run)) => {
            end_tasks(reader, &id, &mut change).await?;
            if id.queue() == Queue::Automatic {
                due::release(reader, &TableId::stored(&run.table), &id, &mut change).await?;
            }
        }
        _ => return Err(Error::Conflict("Only a purge or a run of maintenance can be cancelled".into())),
    }
    let warehouse = reader.get(&keys::warehouse(&name.warehouse)).await?;
    let event = Event::new(AdminAction::CancelJob, resource_arn(&name.namespace, Some(&name.name)))
        .in_former_warehouse(&name.warehouse, warehouse.as_deref())
        .with(Details::Job { job_id: id.to_string() });
    admin.add_event(event, &mut change);
    admin.commit(change, ()).await
}

async fn keep_files(admin: &CatalogAdmin, table: &TableId, purge: &JobId, change: &mut Change) -> Result<()> {
    let reader = &admin.reader;
    if let Some(dropped) = reader.get(&keys::dropped(table)).await?.filter(|dropped| dropped.due_ms == purge.due_ms()) {
        let mut dropped = (*dropped).clone();
        dropped.set_purge(Purge::None);
        let work = Work::Forget(table.bytes().clone());
        dropped.due_ms = schedule(&admin.catalog, reader, work, admin.catalog.config.undrop_retention, change).await?;
        change.put(&keys::dropped(table), &dropped);
        if dropped.restorable {
            list_as_restorable(table, &dropped, change);
        }
    }
    Ok(())
}

/// Answers with the first page of the jobs that it lets go.
pub async fn resume(admin: &CatalogAdmin) -> Result<api::JobList> {
    let mut released = list(admin, Selection { state: Some(JobState::Held), ..Selection::default() }).await?;
    if !released.deletions_held {
        released.next = None;
        admin.record_success(|| Answer::of(&released)).await;
        return Ok(released);
    }
    released.deletions_held = false;
    for job in &mut released.jobs {
        job.state = JobState::Queued;
    }
    let mut change = Change::default();
    change.put(&keys::hold(), &Hold { held: false });
    admin.add_event(Event::new(AdminAction::ResumeJobs, ""), &mut change);
    let released = admin.commit(change, released).await?;
    admin.catalog.job_added.notify_one();
    Ok(released)
}
