//! The rows that position deletes, deletion vectors and equality deletes take out of one data file.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Int64Type;
use arrow::row::{RowConverter, SortField};
use iceberg::metadata_columns::{RESERVED_FIELD_ID_DELETE_FILE_PATH as PATH, RESERVED_FIELD_ID_DELETE_FILE_POS as POS};
use iceberg::spec::{DataContentType, DataFileFormat, PrimitiveType};
use iceraft_memory::{Charge, budget};
use iceraft_scan::{Column, Entry, PlannedFile, Table};
use roaring::RoaringTreemap;

use crate::FilterError;
use crate::conform::{Conformer, arrow_type, convert};
use crate::error::failed;
use crate::limits::EQUALITY_KEY_BYTES;
use crate::source::{Batch, Object, Source};

const VECTOR_MAGIC: &[u8] = &[0xD1, 0xD3, 0x39, 0x64];
/// What a set spends on a key, beyond the key's bytes.
const KEY_OVERHEAD_BYTES: usize = 48;
const ODD_DELETES: FilterError = FilterError::Unenforceable("the table has deletes that cannot be applied");

pub(crate) struct Deletes {
    positions: RoaringTreemap,
    /// By the ids of their fields.
    equalities: BTreeMap<Vec<i32>, Keys>,
    key_bytes: usize,
    charge: Charge,
}

struct Keys {
    columns: Vec<Column>,
    converter: RowConverter,
    deleted: HashSet<Box<[u8]>>,
}

impl Deletes {
    pub async fn load(table: &Table, file: &PlannedFile) -> Result<Deletes, FilterError> {
        let mut deletes = Deletes {
            positions: RoaringTreemap::new(),
            equalities: BTreeMap::new(),
            key_bytes: 0,
            charge: budget().nothing(),
        };
        for delete in &file.deletes {
            let entry: &Entry = &delete.entry;
            match (entry.content, entry.format) {
                (DataContentType::EqualityDeletes, _) => deletes.add_keys(table, entry).await?,
                (_, DataFileFormat::Puffin) => deletes.positions |= vector(table, entry).await?,
                _ => deletes.add_positions(table, entry, &file.data.entry.path).await?,
            }
        }
        Ok(deletes)
    }

    /// The fields of the data file that [`Deletes::live`] needs.
    pub fn fields(&self) -> Vec<i32> {
        self.equalities.keys().flatten().copied().collect()
    }

    /// The rows of a batch that are not deleted. `first` is the position of its first row in the file.
    pub fn live(&self, batch: &Batch, first: u64, conformer: &Conformer<'_>) -> Result<BooleanBuffer, FilterError> {
        let mut live = BooleanBuffer::collect_bool(batch.rows(), |row| !self.positions.contains(first + row as u64));
        for keys in self.equalities.values() {
            let columns = keys.columns.iter().map(|column| conformer.column(batch, column));
            let rows = keys.converter.convert_columns(&columns.collect::<Result<Vec<ArrayRef>, FilterError>>()?)?;
            live =
                &live & &BooleanBuffer::collect_bool(batch.rows(), |row| !keys.deleted.contains(rows.row(row).data()));
        }
        Ok(live)
    }

    async fn add_positions(&mut self, table: &Table, entry: &Entry, data_path: &str) -> Result<(), FilterError> {
        let mut source = Source::open(table, entry, &BTreeSet::from([PATH, POS]), None).await?;
        while let Some(batch) = source.next_batch().await? {
            let paths = required(&batch, PATH, &PrimitiveType::String)?;
            let positions = required(&batch, POS, &PrimitiveType::Long)?;
            for pair in paths.as_string::<i32>().iter().zip(positions.as_primitive::<Int64Type>().iter()) {
                let (Some(path), Some(position)) = pair else { return Err(ODD_DELETES) };
                if path == data_path {
                    self.positions.insert(u64::try_from(position).map_err(failed)?);
                }
            }
        }
        Ok(())
    }

    async fn add_keys(&mut self, table: &Table, entry: &Entry) -> Result<(), FilterError> {
        let ids = entry.equality_ids.as_deref().filter(|ids| !ids.is_empty()).ok_or(ODD_DELETES)?.to_vec();
        let wanted: BTreeSet<i32> = ids.iter().copied().collect();
        let keys = match self.equalities.entry(ids) {
            Slot::Occupied(slot) => slot.into_mut(),
            Slot::Vacant(slot) => slot.insert(Keys::new(table, &wanted)?),
        };
        let mut source = Source::open(table, entry, &wanted, None).await?;
        while let Some(batch) = source.next_batch().await? {
            let columns = keys.columns.iter().map(|column| required(&batch, column.id, &column.kind));
            let rows = keys.converter.convert_columns(&columns.collect::<Result<Vec<ArrayRef>, FilterError>>()?)?;
            for row in rows.iter() {
                if keys.deleted.insert(row.data().into()) {
                    self.key_bytes += row.data().len() + KEY_OVERHEAD_BYTES;
                }
            }
            if self.key_bytes > EQUALITY_KEY_BYTES {
                return Err(FilterError::Unenforceable(
                    "the table has too many equality deletes, and needs compacting",
                ));
            }
            self.charge.grow_to(self.key_bytes).await?;
        }
        Ok(())
    }
}

impl Keys {
    /// A field still decides its deletes after it has been dropped.
    fn new(table: &Table, ids: &BTreeSet<i32>) -> Result<Keys, FilterError> {
        let (mut columns, mut fields) = (Vec::new(), Vec::new());
        for id in ids {
            let column = iceraft_scan::newest_column(&table.metadata, *id)?.ok_or(ODD_DELETES)?;
            fields.push(SortField::new(arrow_type(&column.kind)?));
            columns.push(column);
        }
        Ok(Keys { columns, converter: RowConverter::new(fields)?, deleted: HashSet::new() })
    }
}

fn required(batch: &Batch, id: i32, kind: &PrimitiveType) -> Result<ArrayRef, FilterError> {
    convert(&batch.stored(id)?.ok_or(ODD_DELETES)?, &arrow_type(kind)?)
}

async fn vector(table: &Table, entry: &Entry) -> Result<RoaringTreemap, FilterError> {
    let range = || {
        let start = u64::try_from(entry.content_offset?).ok()?;
        // Without it, the vector may be another file's.
        entry.referenced_data_file.as_ref()?;
        Some(start..start.checked_add(u64::try_from(entry.content_size?).ok()?)?)
    };
    let range = range().ok_or(ODD_DELETES)?;
    let blobs = Object::of(table, entry).await?.fetch(Vec::from([range])).await?;
    let positions = blobs.first().and_then(|blob| decode_vector(blob));
    positions.ok_or_else(|| failed(format!("{} has a damaged deletion vector", entry.path)))
}

/// A `deletion-vector-v1` blob: a length, a magic number, a portable 64-bit Roaring bitmap, and a checksum.
fn decode_vector(blob: &[u8]) -> Option<RoaringTreemap> {
    let (length, rest) = blob.split_first_chunk::<4>()?;
    let (body, checksum) = rest.split_last_chunk::<4>()?;
    if u32::from_be_bytes(*length) as usize != body.len() || u32::from_be_bytes(*checksum) != crc32fast::hash(body) {
        return None;
    }
    RoaringTreemap::deserialize_from(body.strip_prefix(VECTOR_MAGIC)?).ok()
}
