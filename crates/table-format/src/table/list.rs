//! The shared collections that a table is made of. Every item carries its own JSON, so rendering is copying.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::records::{MetadataLogEntry, PartitionStatisticsFile, SnapshotLogEntry, StatisticsFile};
use crate::json::{parse_json, to_json};
use crate::{Error, PartitionSpec, Schema, Snapshot, SortOrder};

/// A value beside its JSON.
#[derive(Clone, Debug)]
pub(super) struct Rendered<T> {
    pub value: T,
    pub json: Box<[u8]>,
}

impl<T: Serialize + DeserializeOwned> Rendered<T> {
    pub(super) fn shared(value: T) -> Arc<Self> {
        Arc::new(Rendered { json: to_json(&value).into_boxed_slice(), value })
    }

    pub(super) fn from_json(json: &[u8]) -> Result<Self, Error> {
        Ok(Rendered { value: parse_json(json)?, json: Box::from(json) })
    }
}

/// Items that are found, and rendered, in the order of their names.
pub(super) type ByName<T> = Arc<BTreeMap<Arc<str>, Arc<Rendered<T>>>>;

/// A record that a [`List`] can hold once it is rendered.
pub(super) trait Record: Clone + Serialize + DeserializeOwned {
    /// The number that it is looked up by.
    fn lookup_id(&self) -> i64;

    fn decode(json: &[u8]) -> Result<Rendered<Self>, Error> {
        Rendered::from_json(json)
    }
}

impl Record for Schema {
    fn lookup_id(&self) -> i64 {
        self.schema_id.into()
    }

    /// The first release stored defaults as they were sent, also in spellings that Java refuses.
    fn decode(json: &[u8]) -> Result<Rendered<Self>, Error> {
        let mut value: Schema = parse_json(json)?;
        value.respell_defaults();
        Ok(Rendered { json: to_json(&value).into_boxed_slice(), value })
    }
}

macro_rules! looked_up_by {
    ($($record:ident.$field:ident),+) => {
        $(impl Record for $record {
            fn lookup_id(&self) -> i64 {
                fn widen(id: impl Into<i64>) -> i64 {
                    id.into()
                }
                widen(self.$field)
            }
        })+
    };
}

looked_up_by!(
    PartitionSpec.spec_id,
    SortOrder.order_id,
    SnapshotLogEntry.snapshot_id,
    MetadataLogEntry.timestamp_ms,
    StatisticsFile.snapshot_id,
    PartitionStatisticsFile.snapshot_id
);

pub(super) trait Item: Clone {
    fn item_id(&self) -> i64;
    fn encoded(&self) -> &[u8];
    fn decode(json: &[u8]) -> Result<Self, Error>;
}

impl<T: Record> Item for Rendered<T> {
    fn item_id(&self) -> i64 {
        self.value.lookup_id()
    }

    fn encoded(&self) -> &[u8] {
        &self.json
    }

    fn decode(json: &[u8]) -> Result<Self, Error> {
        T::decode(json)
    }
}

impl Item for Snapshot {
    fn item_id(&self) -> i64 {
        self.id()
    }

    fn encoded(&self) -> &[u8] {
        self.json()
    }

    fn decode(json: &[u8]) -> Result<Self, Error> {
        Snapshot::parse(json)
    }
}

#[derive(Clone)]
struct Entry<T> {
    /// Rises along the list, and stays when other entries come and go. It is the entry's storage key.
    position: u64,
    /// A copy of the item's, so that a scan follows no pointer.
    id: i64,
    item: Arc<T>,
}

/// Items in the order in which they were added. Cloning copies one pointer, and the first change one per item.
#[derive(Clone)]
pub(super) struct List<T> {
    entries: Arc<Vec<Entry<T>>>,
    /// The length of all the items' JSON.
    bytes: usize,
}

pub(super) type Records<T> = List<Rendered<T>>;

impl<T: Item> List<T> {
    pub(super) fn new() -> Self {
        List { entries: Arc::new(Vec::new()), bytes: 0 }
    }

    pub(super) fn count(&self) -> usize {
        self.entries.len()
    }

    /// The length of the items' JSON, with a comma each.
    pub(super) fn rendered_len(&self) -> usize {
        self.bytes + self.entries.len()
    }

    pub(super) fn items(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator {
        self.entries.iter().map(|entry| &*entry.item)
    }

    pub(super) fn ids(&self) -> impl DoubleEndedIterator<Item = i64> + ExactSizeIterator {
        self.entries.iter().map(|entry| entry.id)
    }

    /// Searches from the end, where the items in use are.
    pub(super) fn find(&self, id: i64) -> Option<&T> {
        self.entries.iter().rfind(|entry| entry.id == id).map(|entry| &*entry.item)
    }

    pub(super) fn push(&mut self, item: Arc<T>) {
        let position = self.entries.last().map_or(0, |last| last.position + 1);
        self.bytes += T::encoded(&item).len();
        Arc::make_mut(&mut self.entries).push(Entry { position, id: T::item_id(&item), item });
    }

    /// Removes the items whose id is unwanted, and says whether there were any.
    pub(super) fn remove_where(&mut self, unwanted: impl Fn(i64) -> bool) -> bool {
        let gone = self.entries.iter().filter(|entry| unwanted(entry.id));
        let freed: usize = gone.map(|entry| T::encoded(&entry.item).len()).sum();
        if freed > 0 {
            Arc::make_mut(&mut self.entries).retain(|entry| !unwanted(entry.id));
            self.bytes -= freed;
        }
        freed > 0
    }

    /// Removes the oldest `count` items, and returns them.
    pub(super) fn remove_first(&mut self, count: usize) -> Vec<Arc<T>> {
        let count = count.min(self.entries.len());
        if count == 0 {
            return Vec::new();
        }
        let gone: Vec<Arc<T>> = Arc::make_mut(&mut self.entries).drain(..count).map(|entry| entry.item).collect();
        self.bytes -= gone.iter().map(|item| T::encoded(item).len()).sum::<usize>();
        gone
    }

    /// Reports, in rising order, each position that differs from `base`: its JSON, or `None` if it is gone.
    pub(super) fn diff(&self, base: &List<T>, mut report: impl FnMut(u64, Option<&[u8]>)) {
        if Arc::ptr_eq(&self.entries, &base.entries) {
            return;
        }
        let mut before = base.entries.iter().peekable();
        for entry in self.entries.iter() {
            while let Some(gone) = before.next_if(|old| old.position < entry.position) {
                report(gone.position, None);
            }
            let same = before.next_if(|old| old.position == entry.position).is_some_and(|old| {
                Arc::ptr_eq(&old.item, &entry.item) || T::encoded(&old.item) == T::encoded(&entry.item)
            });
            if !same {
                report(entry.position, Some(T::encoded(&entry.item)));
            }
        }
        for gone in before {
            report(gone.position, None);
        }
    }

    /// Applies what [`List::diff`] reported.
    pub(super) fn patch(&mut self, changes: BTreeMap<u64, Option<T>>) {
        let mut merged: Vec<Entry<T>> = Vec::with_capacity(self.entries.len() + changes.len());
        let mut bytes = self.bytes;
        let mut before = self.entries.iter().peekable();
        for (position, change) in changes {
            while let Some(kept) = before.next_if(|old| old.position < position) {
                merged.push(kept.clone());
            }
            if let Some(replaced) = before.next_if(|old| old.position == position) {
                bytes -= T::encoded(&replaced.item).len();
            }
            if let Some(item) = change {
                bytes += item.encoded().len();
                merged.push(Entry { position, id: item.item_id(), item: Arc::new(item) });
            }
        }
        merged.extend(before.cloned());
        *self = List { entries: Arc::new(merged), bytes };
    }
}

impl<T: Record> List<Rendered<T>> {
    pub(super) fn of(values: Vec<T>) -> Self {
        let mut list = Self::new();
        for value in values {
            list.add(value);
        }
        list
    }

    pub(super) fn add(&mut self, value: T) {
        self.push(Rendered::shared(value));
    }

    pub(super) fn values(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator {
        self.entries.iter().map(|entry| &entry.item.value)
    }

    pub(super) fn value(&self, id: i32) -> Option<&T> {
        self.find(i64::from(id)).map(|item| &item.value)
    }
}
