//! Snapshots, deletes, paging and the shape of a task.

use std::collections::HashMap;

use iceberg::metadata_columns::RESERVED_FIELD_ID_DELETE_FILE_PATH;
use iceberg::spec::DataContentType::{Data, EqualityDeletes, PositionDeletes};
use iceberg::spec::{DataFile, DataFileFormat, Datum, Literal};
use iceraft_table_format::Location;
use serde_json::{Value, json};

use super::fixture::{Fixture, file, tasks};
use crate::limits::{PAGE_TASKS, SHORT_CURSOR_BYTES};
use crate::{PlanError, Table};

fn named(name: &str) -> Vec<Option<Literal>> {
    vec![Some(Literal::string(name))]
}

fn plain(path: &str) -> DataFile {
    file(Data, path, Vec::new()).build().unwrap()
}

#[tokio::test]
async fn a_task_has_its_partition_the_asked_statistics_and_the_residual() {
    let mut table = Fixture::new(&[(2, "day"), (3, "identity")]).await;
    let bounds = HashMap::from([(1, Datum::long(171)), (3, Datum::string("unasked"))]);
    let data = file(Data, "a", vec![Some(Literal::date(1)), None]).lower_bounds(bounds).build().unwrap();
    table.commit("append", 1, vec![data]).await;

    let filter = json!({"type": "not-null", "term": "shape"});
    let pages = table.pages(json!({"filter": filter, "stats-fields": ["id"], "select": ["id", "_file"]})).await;
    let expected = json!({"file-scan-tasks": [{"residual-filter": filter, "data-file": {
        "content": "data", "file-path": "a", "file-format": "parquet", "spec-id": 1, "partition": ["1970-01-02", null],
        "file-size-in-bytes": 100, "record-count": 10, "first-row-id": 0,
        "lower-bounds": {"keys": [1], "values": ["AB00000000000000"]},
    }}]});
    assert_eq!(pages, [expected]);
}

#[tokio::test]
async fn deletes_apply_by_sequence_number_partition_and_path() {
    let mut table = Fixture::new(&[(3, "identity")]).await;
    let data = |path: &str, name: &str| file(Data, path, named(name)).build().unwrap();
    table.commit("append", 1, vec![data("x1", "x"), data("x2", "x"), data("x3", "x"), data("y1", "y")]).await;
    let only_x2 = HashMap::from([(RESERVED_FIELD_ID_DELETE_FILE_PATH, Datum::string("x2"))]);
    let mut vector = file(PositionDeletes, "vector", named("x"));
    vector.file_format(DataFileFormat::Puffin).referenced_data_file(Some("x3".to_owned()));
    let mut scoped = file(PositionDeletes, "scoped", named("x"));
    scoped.lower_bounds(only_x2.clone()).upper_bounds(only_x2);
    let deletes = vec![
        file(PositionDeletes, "positions", named("x")).build().unwrap(),
        scoped.build().unwrap(),
        vector.build().unwrap(),
        file(EqualityDeletes, "local", named("y")).equality_ids(Some(vec![1])).build().unwrap(),
    ];
    table.commit("delete", 1, deletes).await;
    let global = file(EqualityDeletes, "global", Vec::new()).equality_ids(Some(vec![1])).build().unwrap();
    table.commit("delete", 0, vec![global]).await;
    table.commit("append", 1, vec![data("later", "x")]).await;

    let pages = table.pages(json!({})).await;
    let delete = |index: &Value| pages[0]["delete-files"][index.as_u64().unwrap() as usize]["file-path"].clone();
    let mut found = json!({});
    for task in tasks(&pages) {
        let deletes: Vec<Value> = task["delete-file-references"].as_array().into_iter().flatten().map(delete).collect();
        found[task["data-file"]["file-path"].as_str().unwrap()] = json!(deletes);
    }
    let expected = json!({
        "x1": ["positions", "global"], "x2": ["positions", "scoped", "global"], "x3": ["vector", "global"],
        "y1": ["local", "global"], "later": [],
    });
    assert_eq!(found, expected);
    assert_eq!(pages[0]["delete-files"].as_array().unwrap().len(), 5);
}

#[tokio::test]
async fn pages_give_every_file_once_with_its_row_ids() {
    let mut table = Fixture::new(&[]).await;
    let paths: Vec<String> = (0..PAGE_TASKS + 300).map(|number| number.to_string()).collect();
    for manifest in [&paths[..100], &paths[100..PAGE_TASKS + 200], &paths[PAGE_TASKS + 200..]] {
        table.commit("append", 0, manifest.iter().map(|path| plain(path)).collect()).await;
    }
    let pages = table.pages(json!({})).await;
    assert_eq!(pages.len(), 2);
    assert_eq!(tasks(&pages).len(), paths.len());
    for (number, task) in tasks(&pages).into_iter().enumerate() {
        assert_eq!(task["data-file"]["file-path"], json!(paths[number]));
        assert_eq!(task["data-file"]["first-row-id"], json!(number * 10));
    }
}

#[tokio::test]
async fn scans_read_the_snapshots_and_the_schema_that_they_name() {
    let mut table = Fixture::new(&[]).await;
    assert!(table.paths(json!({})).await.is_empty());
    for (operation, path) in [("append", "a"), ("append", "b"), ("replace", "c"), ("append", "d")] {
        table.commit(operation, 0, vec![plain(path)]).await;
    }
    assert_eq!(table.paths(json!({"snapshot-id": 2})).await, ["a", "b"]);
    assert_eq!(table.paths(json!({"start-snapshot-id": 1, "end-snapshot-id": 4})).await, ["d", "b"]);
    assert!(table.paths(json!({"start-snapshot-id": 2, "end-snapshot-id": 2})).await.is_empty());
    assert!(table.resolve(json!({"snapshot-id": 2, "select": ["shape"]})).is_ok());
    for request in [
        json!({"snapshot-id": 2, "select": ["shape"], "use-snapshot-schema": true}),
        json!({"snapshot-id": 9}),
        json!({"start-snapshot-id": 3, "end-snapshot-id": 2}),
        json!({"start-snapshot-id": 1}),
        json!({"snapshot-id": 1, "end-snapshot-id": 2}),
        json!({"stats-fields": ["absent"]}),
    ] {
        assert!(matches!(table.resolve(request.clone()), Err(PlanError::Invalid(_))), "{request}");
    }
}

#[tokio::test]
async fn manifests_outside_the_table_are_refused_even_when_cached() {
    let mut fixture = Fixture::new(&[]).await;
    fixture.commit("append", 0, vec![plain("a")]).await;
    assert_eq!(fixture.paths(json!({})).await, ["a"]);
    let stranger = Table { locations: vec![Location::parse("file:///elsewhere").unwrap()], ..fixture.table() };
    let page = fixture.planner.page(&stranger, &fixture.resolve(json!({})).unwrap()).await;
    assert!(matches!(page, Err(PlanError::Outside(_))));
}

#[tokio::test]
async fn a_shortened_cursor_plans_every_file_and_claims_no_residual() {
    let mut table = Fixture::new(&[]).await;
    table.commit("append", 0, vec![plain("a")]).await;
    let values: Vec<i64> = (0..1000).collect();
    let cursor = table.resolve(json!({"filter": {"type": "in", "term": "id", "values": values}})).unwrap().shortened();
    assert!(serde_json::to_vec(&cursor).unwrap().len() <= SHORT_CURSOR_BYTES);
    let page = serde_json::to_value(table.planner.page(&table.table(), &cursor).await.unwrap()).unwrap();
    assert_eq!(page["file-scan-tasks"][0]["data-file"]["file-path"], "a");
    assert!(page["file-scan-tasks"][0].get("residual-filter").is_none());
}
