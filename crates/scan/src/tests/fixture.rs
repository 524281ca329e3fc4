//! A table in a temporary folder, whose data files exist only in its manifests.

use std::sync::Arc;

use iceberg::io::FileIO;
use iceberg::spec::{
    DataContentType, DataFile, DataFileBuilder, DataFileFormat, Literal, ManifestFile, ManifestListWriter,
    ManifestWriterBuilder, PartitionSpec, Schema,
};
use iceraft_storage::{Store, StoreConfig};
use iceraft_table_format::{Location, TableMetadata};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Cursor, PlanError, PlanRequest, Planner, Table, resolve};

pub struct Fixture {
    pub planner: Planner,
    store: Store,
    folder: TempDir,
    /// Spec 0 is unpartitioned.
    specs: Vec<Value>,
    manifests: Vec<ManifestFile>,
    snapshots: Vec<Value>,
}

fn columns() -> Vec<Value> {
    vec![
        json!({"id": 1, "name": "id", "required": false, "type": "long"}),
        json!({"id": 2, "name": "ts", "required": false, "type": "timestamp"}),
        json!({"id": 3, "name": "name", "required": false, "type": "string"}),
    ]
}

pub fn file(content: DataContentType, path: &str, partition: Vec<Option<Literal>>) -> DataFileBuilder {
    let mut file = DataFileBuilder::default();
    file.content(content).file_path(path.to_owned()).file_format(DataFileFormat::Parquet);
    file.partition(partition.into_iter().collect()).record_count(10).file_size_in_bytes(100);
    file
}

impl Fixture {
    /// Spec 1 has `fields`, each a source id and a transform.
    pub async fn new(fields: &[(i32, &str)]) -> Fixture {
        let config = StoreConfig {
            endpoint: Some("http://127.0.0.1:1".parse().unwrap()),
            region: Some("us-east-1".to_owned()),
            ..StoreConfig::default()
        };
        let field = |(id, (source, transform)): (i32, &(i32, &str))| {
            let name = format!("p{id}");
            json!({"field-id": id, "source-id": source, "transform": transform, "name": name})
        };
        let fields: Vec<Value> = (1000..).zip(fields).map(field).collect();
        Fixture {
            planner: Planner::new(16 << 20),
            store: Store::new(config).await.unwrap(),
            folder: tempfile::tempdir().unwrap(),
            specs: vec![json!({"spec-id": 0, "fields": []}), json!({"spec-id": 1, "fields": fields})],
            manifests: Vec::new(),
            snapshots: Vec::new(),
        }
    }

    fn location(&self) -> String {
        format!("file://{}", self.folder.path().display())
    }

    /// Adds a manifest in a new snapshot. Snapshot ids and sequence numbers both count from 1.
    pub async fn commit(&mut self, operation: &str, spec: usize, files: Vec<DataFile>) {
        let id = self.snapshots.len() as i64 + 1;
        let parent = (id > 1).then_some(id - 1);
        let io = FileIO::new_with_fs();
        let schema: Schema = serde_json::from_value(json!({"type": "struct", "fields": columns()})).unwrap();
        let spec: PartitionSpec = serde_json::from_value(self.specs[spec].clone()).unwrap();
        let output = io.new_output(format!("{}/manifest-{id}.avro", self.location())).unwrap();
        let builder = ManifestWriterBuilder::new(output, Some(id), Arc::new(schema), spec);
        let is_data = files[0].content_type() == DataContentType::Data;
        let mut writer = if is_data { builder.build_v3_data() } else { builder.build_v3_deletes() };
        for file in files {
            writer.add_file(file, -1).unwrap();
        }
        let manifest = writer.write_manifest_file().await.unwrap();
        self.manifests.push(ManifestFile { sequence_number: id, min_sequence_number: id, ..manifest });

        let list = format!("{}/list-{id}.avro", self.location());
        let output = io.new_output(&list).unwrap().writer().await.unwrap();
        let mut writer = ManifestListWriter::v3(output, id, parent, id, Some(0));
        writer.add_manifests(self.manifests.clone().into_iter()).unwrap();
        writer.close().await.unwrap();
        let mut snapshot = json!({
            "snapshot-id": id, "sequence-number": id, "timestamp-ms": 1, "manifest-list": list, "schema-id": 0,
            "summary": {"operation": operation}, "first-row-id": 0, "added-rows": 0,
        });
        if let Some(parent) = parent {
            snapshot["parent-snapshot-id"] = json!(parent);
        }
        self.snapshots.push(snapshot);
    }

    /// Snapshots are written in schema 0. The current schema adds a column of a type that the iceberg crate lacks.
    pub fn table(&self) -> Table {
        let mut evolved = columns();
        evolved.push(json!({"id": 4, "name": "shape", "required": false, "type": "geometry"}));
        let last = self.snapshots.len();
        let metadata = json!({
            "format-version": 3, "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1", "location": self.location(),
            "last-sequence-number": last, "last-updated-ms": 1, "last-column-id": 4, "next-row-id": 0,
            "current-schema-id": 1,
            "schemas": [
                {"type": "struct", "schema-id": 0, "fields": columns()},
                {"type": "struct", "schema-id": 1, "fields": evolved},
            ],
            "default-spec-id": 1, "partition-specs": self.specs, "last-partition-id": 1010,
            "default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}],
            "current-snapshot-id": (last > 0).then_some(last), "snapshots": self.snapshots,
        });
        Table {
            store: self.store.clone(),
            metadata: Arc::new(TableMetadata::parse(metadata.to_string().as_bytes()).unwrap()),
            locations: vec![Location::parse(&self.location()).unwrap()],
        }
    }

    pub fn resolve(&self, request: Value) -> Result<Cursor, PlanError> {
        resolve(&serde_json::from_value::<PlanRequest>(request).unwrap(), &self.table().metadata)
    }

    /// Every page as JSON. Each cursor goes through its serialised form.
    pub async fn pages(&self, request: Value) -> Vec<Value> {
        let table = self.table();
        let first = self.planner.plan(&table, &self.resolve(request).unwrap()).await.unwrap();
        let mut pages = vec![serde_json::to_value(&first).unwrap()];
        for cursor in first.next {
            let cursor: Cursor = serde_json::from_slice(&serde_json::to_vec(&cursor).unwrap()).unwrap();
            let page = self.planner.page(&table, &cursor).await.unwrap();
            assert!(page.next.is_empty());
            pages.push(serde_json::to_value(&page).unwrap());
        }
        pages
    }

    pub async fn paths(&self, request: Value) -> Vec<String> {
        let pages = self.pages(request).await;
        tasks(&pages).into_iter().map(|task| task["data-file"]["file-path"].as_str().unwrap().to_owned()).collect()
    }
}

pub fn tasks(pages: &[Value]) -> Vec<&Value> {
    pages.iter().flat_map(|page| page["file-scan-tasks"].as_array().unwrap()).collect()
}
