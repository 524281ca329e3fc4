//! Tables and commits like an engine's.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::connection::Connection;

/// Snapshot ids are this plus the sequence number, so that they are as long as real ones.
const FIRST_ID: i64 = 3_000_000_000_000_000_000;

pub fn create_request(name: &str) -> String {
    let types = ["long", "string", "timestamptz", "double", "int"];
    let field = |id: usize| json!({"id": id, "name": format!("column_{id}"), "type": types[id % 5], "required": false});
    json!({"name": name, "schema": {"type": "struct", "fields": (1..=20).map(field).collect::<Value>()}}).to_string()
}

pub struct Table {
    pub path: String,
    uuid: String,
    location: String,
    pub sequence: i64,
}

impl Table {
    /// Loads the table, which is first created and given its history if it lacks them.
    pub async fn ensure(connection: &mut Connection<'_>, tables: &str, name: &str, snapshots: i64) -> Result<Self> {
        let path = format!("{tables}/{name}");
        if Self::load(connection, &path).await.is_err() {
            connection.post(tables, create_request(name)).await?;
        }
        let mut table = Self::load(connection, &path).await?;
        while table.sequence < snapshots {
            let count = (snapshots - table.sequence).min(500);
            connection.post(&path, table.append(count, snapshots)).await?;
            table.sequence += count;
        }
        Ok(table)
    }

    pub async fn load(connection: &mut Connection<'_>, path: &str) -> Result<Self> {
        let metadata = &connection.get_json(path).await?["metadata"];
        let text = |field: &str| metadata[field].as_str().map(String::from).context("the answer is no table");
        let sequence = metadata["current-snapshot-id"].as_i64().map_or(0, |id| (id - FIRST_ID).max(0));
        Ok(Self { path: path.into(), uuid: text("table-uuid")?, location: text("location")?, sequence })
    }

    /// Adds `count` snapshots on top of the last, and expires those beyond the newest `keep`.
    pub fn append(&self, count: i64, keep: i64) -> String {
        let added = self.sequence + 1..=self.sequence + count;
        let mut updates: Vec<_> = added.clone().map(|sequence| self.add_snapshot(sequence)).collect();
        let expired: Vec<_> =
            added.filter(|sequence| *sequence > keep).map(|sequence| FIRST_ID + sequence - keep).collect();
        if !expired.is_empty() {
            updates.push(format!(r#"{{"action":"remove-snapshots","snapshot-ids":{expired:?}}}"#));
        }
        let current = json!((self.sequence > 0).then_some(FIRST_ID + self.sequence));
        self.commit(
            &format!(r#",{{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":{current}}}"#),
            &updates.join(","),
        )
    }

    pub fn replace_properties(&self, old: &[String], new: &str) -> String {
        let removal = json!({"action": "remove-properties", "removals": old});
        self.commit("", &format!("{removal},{}", json!({"action": "set-properties", "updates": {new: "set"}})))
    }

    pub async fn properties(&self, connection: &mut Connection<'_>, prefix: &str) -> Result<Vec<String>> {
        let loaded = connection.get_json(&self.path).await?;
        let names = loaded["metadata"]["properties"].as_object().into_iter().flat_map(|all| all.keys());
        Ok(names.filter(|name| name.starts_with(prefix)).cloned().collect())
    }

    fn commit(&self, requirements: &str, updates: &str) -> String {
        format!(
            r#"{{"requirements":[{{"type":"assert-table-uuid","uuid":"{}"}}{requirements}],"updates":[{updates}]}}"#,
            self.uuid
        )
    }

    fn add_snapshot(&self, sequence: i64) -> String {
        let (id, location, file) = (FIRST_ID + sequence, &self.location, uuid::Uuid::new_v4());
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        let parent = if sequence > 1 { format!(r#""parent-snapshot-id":{},"#, id - 1) } else { String::new() };
        let (files, records, bytes) = (4 * sequence, 120_000 * sequence, 9_437_184 * sequence);
        let summary = format!(
            r#""operation":"append","spark.app.id":"application_1767200000000_0042","added-data-files":"4",
"added-records":"120000","added-files-size":"9437184","changed-partition-count":"1","total-records":"{records}",
"total-files-size":"{bytes}","total-data-files":"{files}","total-delete-files":"0","total-position-deletes":"0",
"total-equality-deletes":"0","engine-version":"3.5.9","engine-name":"spark","iceberg-version":"Apache Iceberg 1.10.2""#
        );
        format!(
            r#"{{"action":"add-snapshot","snapshot":{{"snapshot-id":{id},{parent}"sequence-number":{sequence},
"timestamp-ms":{now},"manifest-list":"{location}/metadata/snap-{id}-1-{file}.avro","schema-id":0,
"summary":{{{summary}}}}}}},{{"action":"set-snapshot-ref","ref-name":"main","type":"branch","snapshot-id":{id}}}"#
        )
    }
}
