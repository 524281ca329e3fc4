//! `iceraft table import`: takes over another catalog's namespaces, tables and views by registering them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use iceraft_table_format::{Location, Name, Namespace, ObjectPath};
use indicatif::ProgressBar;
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::catalog::{Catalog, Kind, Loaded, Object};
use super::client::Client;
use super::output::{Output, items, table};
use super::source::{Origin, SourceFlags};
use super::target::InWarehouse;
use super::transport::{found, status};
use super::warehouse::WAREHOUSES;

#[derive(clap::Args)]
pub struct ImportFlags {
    #[command(flatten)]
    within: InWarehouse,
    #[command(flatten)]
    source: SourceFlags,
    /// Say what would be taken, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How many tables to take at once
    #[arg(long, env = "ICERAFT_CONCURRENCY", default_value_t = 8, value_parser = clap::value_parser!(u8).range(1..=64))]
    concurrency: u8,
}

/// Each may come with a remark.
#[derive(Debug, PartialEq)]
enum Taken {
    New(Option<String>),
    Present(Option<String>),
}

struct Importer {
    source: Origin,
    target: Catalog<Client>,
    /// The target warehouse's.
    location: Location,
    dry_run: bool,
}

pub async fn run(client: Client, output: Output, flags: ImportFlags) -> Result<()> {
    let location = warehouse_location(&client, &flags.within.warehouse).await?;
    let (source, inventory) = Origin::open(&flags.source).await?;
    let importer = Importer { location, target: Catalog::own(client, &flags.within)?, source, dry_run: flags.dry_run };

    let bar = ProgressBar::new((inventory.namespaces.len() + inventory.objects.len()) as u64);
    let mut results = Vec::new();
    for (namespace, why) in &inventory.gaps {
        results.push(json!({"kind": "namespace", "namespace": namespace, "outcome": "failed", "detail": why}));
    }
    for (namespace, name, why) in &inventory.skipped {
        let kind = if name.is_some() { "table" } else { "namespace" };
        results.push(json!({"kind": kind, "namespace": namespace, "name": name, "outcome": "skipped", "detail": why}));
    }
    for namespace in &inventory.namespaces {
        let (outcome, detail) = describe(importer.take_namespace(namespace).await);
        results.push(json!({"kind": "namespace", "namespace": namespace, "outcome": outcome, "detail": detail}));
        bar.inc(1);
    }
    let work = stream::iter(inventory.objects).map(|object| importer.report(object));
    let mut work = work.buffered(usize::from(flags.concurrency));
    while let Some(result) = work.next().await {
        results.push(result);
        bar.inc(1);
    }
    bar.finish_and_clear();
    conclude(output, flags.dry_run, results)
}

async fn warehouse_location(client: &Client, name: &str) -> Result<Location> {
    let reply = client.get(WAREHOUSES).await?;
    let warehouse = items(&reply["warehouses"]).iter().find(|one| one["name"].as_str() == Some(name));
    let location = warehouse.and_then(|one| one["location"].as_str());
    Ok(Location::parse(location.with_context(|| format!("the warehouse {name:?} does not exist"))?)?)
}

fn describe(taken: Result<Taken>) -> (&'static str, Option<String>) {
    match taken {
        Ok(Taken::New(remark)) => ("new", remark),
        Ok(Taken::Present(remark)) => ("present", remark),
        Err(error) => ("failed", Some(format!("{error:#}"))),
    }
}

fn conclude(output: Output, dry_run: bool, mut results: Vec<Value>) -> Result<()> {
    let count = |outcome: &str| results.iter().filter(|result| result["outcome"].as_str() == Some(outcome)).count();
    let (new, present, failed) = (count("new"), count("present"), count("failed"));
    let skipped = count("skipped");
    let report = json!({
        "dry_run": dry_run, "new": new, "present": present, "skipped": skipped, "failed": failed, "results": results,
    });
    results.retain(|result| dry_run || !result["detail"].is_null());
    let printed = output.either(&report, || {
        let taken = if dry_run { "would be imported" } else { "imported" };
        let skipped = if skipped > 0 { format!(" {skipped} skipped,") } else { String::new() };
        let summary =
            format!("Namespaces, tables and views: {new} {taken}, {present} already here,{skipped} {failed} failed.");
        if results.is_empty() {
            return summary;
        }
        format!("{}\n\n{summary}", table(&results, &["kind", "namespace", "name", "outcome", "detail"]))
    });
    ensure!(failed == 0, "{failed} could not be taken; the import can be run again once the causes are removed");
    printed
}

impl Importer {
    async fn take_namespace(&self, levels: &[String]) -> Result<Taken> {
        Namespace::parse(levels)?;
        if found(self.target.api.get(&self.target.namespace_path(levels)?).await)?.is_some() {
            return Ok(Taken::Present(None));
        }
        let mut properties = portable(&self.source.namespace(levels).await.context("cannot load it from the source")?);
        let mut remark = None;
        if properties.get("location").is_some_and(|location| !self.holds(location)) {
            properties.remove("location");
            remark = Some("its location property is outside the warehouse, and is left out".to_owned());
        }
        if self.dry_run {
            return Ok(Taken::New(remark));
        }
        let body = json!({"namespace": levels, "properties": properties});
        match self.target.api.post(&format!("{}/namespaces", self.target.root), body).await {
            Err(error) if status(&error) == Some(409) => Ok(Taken::Present(None)),
            created => created.map(|_| Taken::New(remark)),
        }
    }

    /// Whether `path` is the warehouse's location, or under it.
    fn holds(&self, path: &str) -> bool {
        Location::parse(path).is_ok_and(|location| location == self.location) || lies_in(path, &self.location)
    }

    async fn report(&self, object: Object) -> Value {
        let (outcome, detail) = describe(self.take(&object).await);
        let Object { namespace, name, kind } = object;
        json!({"kind": kind, "namespace": namespace, "name": name, "outcome": outcome, "detail": detail})
    }

    async fn take(&self, object: &Object) -> Result<Taken> {
        Namespace::parse(&object.namespace)?;
        Name::new(&object.name)?;
        let theirs = self.source.load(object).await.context("cannot load it from the source")?;
        if let Some(ours) = found(self.target.load(object).await)? {
            return compare(&theirs, &ours);
        }
        ensure!(
            self.holds(&theirs.location),
            "{} is outside the warehouse's location {}: adopt that storage with `warehouse create --location`",
            theirs.location,
            self.location
        );
        if self.dry_run {
            return Ok(Taken::New(None));
        }
        let call = if object.kind == Kind::Table { "register" } else { "register-view" };
        let path = format!("{}/{call}", self.target.namespace_path(&object.namespace)?);
        let body = json!({"name": object.name, "metadata-location": theirs.location});
        let Err(error) = self.target.api.call::<IgnoredAny>(Method::POST, &path, Some(body)).await else {
            return Ok(Taken::New(None));
        };
        // This request may have landed all the same, or one of a run that was just interrupted.
        match self.target.load(object).await {
            Ok(ours) => compare(&theirs, &ours),
            Err(_) => Err(error),
        }
    }
}

fn lies_in(path: &str, location: &Location) -> bool {
    !ObjectPath::owned_readings(path.trim_end_matches('/'), std::slice::from_ref(location)).is_empty()
}

/// Properties named `__...` are policies and the like, which another catalog must not be able to plant.
fn portable(namespace: &Value) -> BTreeMap<String, String> {
    let properties = namespace["properties"].as_object().into_iter().flatten();
    let allowed = properties.filter(|(name, _)| !name.starts_with("__"));
    allowed.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect()
}

/// Judges what stands under a name that the source has too.
fn compare(theirs: &Loaded, ours: &Loaded) -> Result<Taken> {
    let file = |location: &str| {
        let plainest = ObjectPath::readings(location).ok().and_then(|mut readings| readings.pop());
        plainest.map_or(location.to_owned(), |path| path.to_string())
    };
    let wanted = file(&theirs.location);
    if file(&ours.location) == wanted || ours.metadata.log.iter().flatten().any(|old| file(&old.location) == wanted) {
        return Ok(Taken::Present(None));
    }
    let is_same = match (&theirs.metadata.uuid, &ours.metadata.uuid) {
        (Some(theirs), Some(ours)) => theirs.eq_ignore_ascii_case(ours),
        // Glue tells no UUID, and a table of format 1 may have none. But no two tables here share a folder.
        _ => {
            let folder = Location::parse(file(&ours.location).rsplit_once('/').map_or("", |(folder, _)| folder));
            folder.is_ok_and(|folder| lies_in(&theirs.location, &folder))
        }
    };
    ensure!(is_same, "the name is taken here by one with another UUID");
    let remark = format!(
        "the source has moved on, or both have: it is at {}, which is not in the history of {}",
        theirs.location, ours.location
    );
    Ok(Taken::Present(Some(remark)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loaded(uuid: &str, file: &str, earlier: &str) -> Loaded {
        let metadata = json!({"table-uuid": uuid, "metadata-log": [{"metadata-file": earlier}]});
        serde_json::from_value(json!({"metadata-location": file, "metadata": metadata})).unwrap()
    }

    #[test]
    fn same_table_is_done_and_a_namesake_is_a_failure() {
        let ours = loaded("u", "s3://b/2", "s3://b/1");
        for file in ["s3a://b/2", "s3://b/1"] {
            assert_eq!(compare(&loaded("u", file, "s3://b/0"), &ours).unwrap(), Taken::Present(None));
        }
        let ahead = compare(&loaded("U", "s3://b/3", "s3://b/2"), &ours).unwrap();
        assert!(matches!(ahead, Taken::Present(Some(remark)) if remark.contains("moved on")));
        assert!(compare(&loaded("other", "s3://b/3", "s3://b/0"), &ours).is_err());
    }

    #[test]
    fn settings_of_the_source_are_not_carried_over() {
        let properties = portable(&json!({"properties": {"owner": "ann", "__policy": "{}", "unset": null}}));
        assert_eq!(json!(properties), json!({"owner": "ann"}));
    }
}
