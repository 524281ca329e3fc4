//! Locations, and those that a table's properties add.

use std::collections::BTreeMap;

use iceraft_table_format::{Location, metadata_folder, write_locations};

fn at(text: &str) -> Location {
    Location::parse(text).unwrap()
}

#[test]
fn every_spelling_has_one_canonical_form() {
    for (text, canonical, bucket, path) in [
        ("s3a://b/x/y//", "s3://b/x/y", Some("b"), "x/y"),
        ("s3n://b/", "s3://b", Some("b"), ""),
        ("s3://b/a%20b c@d", "s3://b/a%20b c@d", Some("b"), "a%20b c@d"),
        ("gs://b/x/", "gs://b/x", Some("b"), "x"),
        (
            "abfs://c@a.dfs.core.windows.net/x",
            "abfss://c@a.dfs.core.windows.net/x",
            Some("c@a.dfs.core.windows.net"),
            "x",
        ),
        ("file:/tmp/x/", "file:///tmp/x", None, "/tmp/x"),
        ("file:///tmp", "file:///tmp", None, "/tmp"),
    ] {
        let location = at(text);
        assert_eq!((location.as_str(), location.bucket(), location.path()), (canonical, bucket, path));
    }
}

#[test]
fn ambiguous_and_widening_locations_are_refused() {
    let keys = ["..", "a/./b", "a//b", "a?x", "a#x", "a*", "${aws:userid}", "a\\b", "a\nb", "a%2Fb", "a%5cb", "%2e%2E"];
    for key in keys {
        assert!(Location::parse(&format!("s3://b/{key}")).is_err(), "{key}");
        // On a disk, a doubled slash is a single one to every program.
        assert_eq!(at("file:/tmp").join(key).ok(), (key == "a//b").then(|| at("/tmp/a/b")), "{key}");
    }
    for text in [
        "",
        "tmp/a",
        "hdfs://b",
        "abfss://b",
        "abfss://c@A.dfs.x",
        "abfss://c@a.blob.x",
        "abfss://c:pw@a.dfs.x",
        "s3://",
        "s3:///x",
        "s3://b:1/x",
        "file:x",
        "file://host/x",
        "file:///",
    ] {
        assert!(Location::parse(text).is_err(), "{text}");
    }
    assert!(at("s3://b").join(&"x".repeat(1020)).is_err());
    assert!(at("s3://b").join("").is_err());
    assert!(!Location::parse("s3://user:secret@b/x").unwrap_err().to_string().contains("secret"));
}

#[test]
fn locations_compare_by_whole_segments() {
    assert!(at("s3://b/t1").contains(&at("s3a://b/t1")));
    assert!(at("s3://b").contains(&at("s3://b/t1/x")));
    assert!(!at("s3://b/t1/x").contains(&at("s3://b/t1")));
    assert!(at("s3://b/t1/x").overlaps(&at("s3://b/t1")));
    assert!(!at("s3://b/t1").overlaps(&at("s3://b/t10")));
    assert!(!at("s3://b").overlaps(&at("s3://bb")));
    assert_eq!(at("s3://b/x/y").ancestors().collect::<Vec<_>>(), ["s3://b", "s3://b/x"]);
    assert_eq!(at("file:/a/b/c").ancestors().collect::<Vec<_>>(), ["file:///a", "file:///a/b"]);
    assert_eq!(at("s3://b").ancestors().count(), 0);
}

#[test]
fn properties_add_the_locations_that_lie_outside() {
    let mut properties = BTreeMap::new();
    assert_eq!(metadata_folder("file:/t/", &properties), "file:/t/metadata");
    for (name, value) in [
        ("write.data.path", "s3://b/other/data"),
        ("write.metadata.path", "s3a://b/t/meta/"),
        ("write.folder-storage.path", "s3://b/other"),
    ] {
        properties.insert(name.to_owned(), value.to_owned());
    }
    assert_eq!(write_locations("s3://b/t", &properties).unwrap(), [at("s3://b/t"), at("s3://b/other")]);
    assert_eq!(metadata_folder("s3://b/t", &properties), "s3a://b/t/meta");
    properties.insert("write.object-storage.path".to_owned(), "s3://b/*".to_owned());
    let error = write_locations("s3://b/t", &properties).unwrap_err();
    assert!(error.to_string().starts_with("write.object-storage.path: "));
}
