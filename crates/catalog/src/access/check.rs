//! Checking that every file of a table's current snapshot is in the store, where the table's keys reach.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use iceraft_api::{FileProblem, MetadataFiles, Problem, TableCheck};
use iceraft_memory::Charge;
use iceraft_scan::{Columns, Entry, ManifestList, Manifests, PlanError, Table, Wanted};
use iceraft_storage::StoreError;
use iceraft_table_format::{Location, Snapshot, metadata_folder};

use super::table::TableAccess;
use crate::authorize::{Entity, WarehouseTxn};
use crate::bad_request;
use crate::error::{Error, Result};
use crate::kind::Kind;
use crate::limits::{CHECK_CONCURRENCY, CHECK_PAGE_FILES, CHECK_PAGE_MANIFESTS, LISTED_METADATA_FILES};
use crate::metadata::{Unusable, number_of, read_file};

const LISTING_PAGE: usize = 1000;
const MANIFESTS_AT_ONCE: usize = 8;

pub struct Check {
    table: Table,
    metadata_location: String,
    /// What is cached may have gone from the store.
    manifests: Manifests,
    /// For metadata that was read from a file.
    file_charge: Option<Charge>,
}

/// Where a page starts. As text it is the page token.
#[derive(Clone, Copy)]
struct Place {
    snapshot: i64,
    manifest: usize,
    entry: usize,
}

/// Some entries of one manifest.
struct Run {
    live: Vec<Arc<Entry>>,
    /// The entry after them, if the manifest goes on.
    more: Option<usize>,
}

impl Check {
    pub async fn open(txn: &WarehouseTxn, table: Entity) -> Result<Self> {
        if table.rights.is_filtered() {
            return Err(txn.refuse("check the files of", &table.arn(), "a data filter applies to the caller"));
        }
        let access = TableAccess::open(txn, table).await?;
        Ok(Self {
            table: access.scanned(txn).await?,
            metadata_location: access.loaded.head.metadata_location.clone(),
            manifests: txn.catalog.planner.manifests.uncached(),
            file_charge: None,
        })
    }

    /// The newest files in the table's metadata folder, whether or not they were ever committed.
    pub async fn metadata_files(&self) -> Result<MetadataFiles> {
        let metadata = &self.table.metadata;
        let folder = Location::parse(&metadata_folder(metadata.location(), metadata.properties()))?;
        let mut listing = self.table.store.list(&folder, LISTING_PAGE);
        let mut newest = BTreeSet::new();
        while let Some(object) = listing.try_next().await? {
            let path = object.path.to_string();
            if path.trim_end_matches(".gz").ends_with(".metadata.json") {
                newest.insert((number_of(&path), object.modified, path));
            }
            if newest.len() > LISTED_METADATA_FILES {
                newest.pop_first();
            }
        }
        Ok(MetadataFiles { metadata_files: newest.into_iter().rev().map(|(_, _, path)| path).collect() })
    }

    /// Checks another of the table's metadata files in place of the current one.
    pub async fn of_file(mut self, location: &str) -> Result<Self> {
        let path = self.table.locate(location).await.map_err(|error| match error {
            PlanError::Outside(_) => bad_request!("metadata-location lies outside the table's locations"),
            other => other.into(),
        })?;
        let uuid = self.table.metadata.uuid();
        let (metadata, charge) =
            read_file(&self.table.store, Kind::Table, &path, uuid).await?.map_err(|cause| cause.of(&path))?;
        if metadata.uuid() != uuid {
            return Err(bad_request!("metadata-location: {path} is that of another table"));
        }
        self.table.metadata = metadata.table()?.clone();
        self.file_charge = Some(charge);
        self.metadata_location = location.to_owned();
        Ok(self)
    }

    pub async fn page(&self, token: Option<&str>) -> Result<TableCheck> {
        let metadata = &self.table.metadata;
        let first = metadata.current_snapshot_id().map(|snapshot| Place { snapshot, manifest: 0, entry: 0 });
        let from = token.map(Place::parse).transpose()?.or(first);
        let mut page = TableCheck {
            metadata_location: self.metadata_location.clone(),
            last_updated_ms: metadata.last_updated_ms(),
            snapshot_id: from.map(|place| place.snapshot),
            files: 0,
            problems: Vec::new(),
            next_page_token: None,
        };
        if token.is_none() && self.file_charge.is_none() {
            page.problems.extend(self.own_file().await?);
        }
        if let Some(from) = from {
            let gone = || Error::Conflict(format!("snapshot {} has expired since the check began", from.snapshot));
            self.snapshot(metadata.snapshot(from.snapshot).ok_or_else(gone)?, from, &mut page).await?;
        }
        Ok(page)
    }

    /// The catalog needs no metadata file, but some engines read it in place of the catalog's answer.
    async fn own_file(&self) -> Result<Option<FileProblem>> {
        let location = &self.metadata_location;
        let path = match self.table.locate(location).await {
            Err(error) => return problem(location, error).map(Some),
            Ok(path) => path,
        };
        match read_file(&self.table.store, Kind::Table, &path, self.table.metadata.uuid()).await? {
            Err(Unusable::Damaged(detail)) => {
                Ok(Some(FileProblem { path: location.clone(), problem: Problem::Unreadable, detail }))
            }
            Err(Unusable::TooLarge(_)) | Ok(_) => Ok(None),
            Err(Unusable::Store(error)) => problem(location, error.into()).map(Some),
        }
    }

    async fn snapshot(&self, snapshot: &Snapshot, from: Place, page: &mut TableCheck) -> Result<()> {
        let list = match self.manifests.list(&self.table, snapshot).await {
            Ok(list) => list,
            Err(error) => {
                page.problems.push(problem(snapshot.manifest_list().unwrap_or_default(), error)?);
                return Ok(());
            }
        };
        let places = places_of_page(&list, from);
        let mut next = places.last().map(|last| Place { manifest: last.manifest + 1, entry: 0, ..from });
        let reads: Vec<_> = places.iter().map(|place| self.read(&list, *place).boxed()).collect();
        let mut runs = stream::iter(reads).buffered(MANIFESTS_AT_ONCE).zip(stream::iter(places));
        let mut files = Vec::new();
        while let Some((run, place)) = runs.next().await {
            match run {
                Err(error) => page.problems.push(problem(&list.manifests[place.manifest].path, error)?),
                Ok(Run { live, more }) => {
                    files.extend(live);
                    let rest = more.map(|entry| Place { entry, ..place });
                    if rest.is_some() || files.len() >= CHECK_PAGE_FILES {
                        next = rest.or(Some(Place { manifest: place.manifest + 1, entry: 0, ..place }));
                        break;
                    }
                }
            }
        }
        drop(runs);
        let looks: Vec<_> = files.iter().map(|file| self.look_for(&file.path, file.size).boxed()).collect();
        let found: Vec<_> = stream::iter(looks).buffered(CHECK_CONCURRENCY).try_collect().await?;
        page.problems.extend(found.into_iter().flatten());
        page.files = files.len() as u64;
        page.next_page_token = next.filter(|next| next.manifest < list.manifests.len()).map(|next| next.token());
        Ok(())
    }

    async fn read(&self, list: &Arc<ManifestList>, from: Place) -> Result<Run, PlanError> {
        let end = from.entry.saturating_add(CHECK_PAGE_FILES);
        let wanted = Wanted { manifest: from.manifest, entries: from.entry..end.saturating_add(1) };
        let mut parts = self.manifests.parts(&self.table, list, vec![wanted], Columns::default());
        let mut run = Run { live: Vec::new(), more: None };
        while let Some(part) = parts.try_next().await? {
            for (number, entry) in (part.first..).zip(&part.decoded.entries) {
                if number == end {
                    run.more = Some(end);
                } else if (from.entry..end).contains(&number) && entry.is_live() {
                    run.live.push(Arc::clone(entry));
                }
            }
        }
        Ok(run)
    }

    async fn look_for(&self, path: &str, expected: u64) -> Result<Option<FileProblem>> {
        let size = async { Ok(self.table.store.size(&self.table.locate(path).await?).await?) };
        match size.await {
            Err(error) => problem(path, error).map(Some),
            Ok(size) if size != expected => Ok(Some(FileProblem {
                path: path.to_owned(),
                problem: Problem::WrongSize,
                detail: format!("it has {size} bytes, and its manifest says {expected}"),
            })),
            Ok(_) => Ok(None),
        }
    }
}

/// The manifests that about fill a page, by the list's counts.
fn places_of_page(list: &ManifestList, from: Place) -> Vec<Place> {
    let mut places = Vec::new();
    let mut files = 0_usize;
    for (manifest, listed) in list.manifests.iter().enumerate().skip(from.manifest) {
        if files >= CHECK_PAGE_FILES || places.len() == CHECK_PAGE_MANIFESTS {
            break;
        }
        if listed.may_have_live_files() {
            let entry = if manifest == from.manifest { from.entry } else { 0 };
            files = files.saturating_add(listed.entries().unwrap_or(0).saturating_sub(entry));
            places.push(Place { manifest, entry, ..from });
        }
    }
    places
}

/// What an error says of the file. One that says nothing of it, such as an outage, ends the check.
fn problem(path: &str, error: PlanError) -> Result<FileProblem> {
    let (problem, detail) = match error {
        PlanError::Storage(StoreError::NotFound(_)) => (Problem::Missing, "the store does not have it".to_owned()),
        PlanError::Outside(_) => (Problem::OutOfReach, "it lies outside the table's locations".to_owned()),
        PlanError::Unreadable { cause, .. } => (Problem::Unreadable, cause),
        other => return Err(other.into()),
    };
    Ok(FileProblem { path: path.to_owned(), problem, detail })
}

impl Place {
    fn parse(token: &str) -> Result<Place> {
        let read = || {
            let (snapshot, rest) = token.split_once('.')?;
            let (manifest, entry) = rest.split_once('.')?;
            Some(Place {
                snapshot: snapshot.parse().ok()?,
                manifest: manifest.parse().ok()?,
                entry: entry.parse().ok()?,
            })
        };
        read().ok_or_else(|| bad_request!("pageToken is not one of ours"))
    }

    fn token(self) -> String {
        format!("{}.{}.{}", self.snapshot, self.manifest, self.entry)
    }
}
