//! Reading some fields of one of a table's Parquet files, a batch at a time, by field id.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::{DataType, Field};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use iceberg::spec::{DataFileFormat, MappedField};
use iceraft_memory::{Charge, budget};
use iceraft_scan::{Entry, PlanError, Table};
use iceraft_storage::Store;
use iceraft_table_format::ObjectPath;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::{AsyncFileReader, ParquetRecordBatchStream};
use parquet::arrow::{PARQUET_FIELD_ID_META_KEY, ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet::basic::Type as Physical;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use crate::FilterError;
use crate::error::failed;
use crate::limits::{BATCH_ROWS, FETCH_BYTES, FETCHES, ROW_GROUP_BYTES};

const FOOTER_GUESS_BYTES: usize = 64 << 10;
/// A batch is held as pages, as arrays, filtered, regrouped and in the encoder.
const BATCH_COPIES: usize = 5;

#[derive(Clone)]
pub(crate) struct Object {
    pub store: Store,
    pub path: ObjectPath,
    pub size: u64,
}

impl Object {
    /// A file that a manifest names, if the table owns it.
    pub async fn of(table: &Table, entry: &Entry) -> Result<Object, FilterError> {
        if entry.key_metadata.as_ref().is_some_and(|key| !key.is_empty()) {
            return Err(FilterError::Unenforceable("the table has encrypted files"));
        }
        let path = table.locate(&entry.path).await.map_err(|error| match error {
            PlanError::Outside(_) => FilterError::Unenforceable("the table has files outside its own locations"),
            other => other.into(),
        })?;
        Ok(Object { store: table.store.clone(), size: table.store.size(&path).await?, path })
    }

    /// Exactly the bytes of each range.
    pub async fn fetch(self, ranges: Vec<Range<u64>>) -> Result<Vec<Bytes>, FilterError> {
        let total = ranges.iter().map(|range| range.end.saturating_sub(range.start)).fold(0, u64::saturating_add);
        if total > FETCH_BYTES {
            return Err(FilterError::Unenforceable("one of the table's files has a row group of more than 1 GiB"));
        }
        // Each range is charged as it is read. This only refuses at once what could never fit.
        budget().nothing().to_begin().allows(total as usize)?;
        let fetches = stream::iter(ranges).map(move |range| self.clone().fetch_one(range).boxed());
        fetches.buffered(FETCHES).boxed().try_collect().await
    }

    async fn fetch_one(self, range: Range<u64>) -> Result<Bytes, FilterError> {
        let bytes = self.store.get_range(&self.path, range.clone()).await?;
        if range.start.checked_add(bytes.len() as u64) != Some(range.end) {
            return Err(failed(format!("{} is cut short", self.path)));
        }
        Ok(bytes)
    }

    pub async fn footer(mut self) -> Result<ParquetMetaData, ParquetError> {
        let size = self.size;
        ParquetMetaDataReader::new().with_prefetch_hint(Some(FOOTER_GUESS_BYTES)).load_and_finish(&mut self, size).await
    }
}

impl AsyncFileReader for Object {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes, ParquetError>> {
        self.get_byte_ranges(Vec::from([range])).map(|all| all.map(|mut all| all.pop().unwrap_or_default())).boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>, ParquetError>> {
        self.clone().fetch(ranges).map(|all| all.map_err(|error| ParquetError::External(Box::new(error)))).boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        self.clone().footer().map(|footer| footer.map(Arc::new)).boxed()
    }
}

/// The field id of a column of a file, and those of the columns in it: a struct's fields, a list's element, or a
/// map's key and value.
pub(crate) struct Node {
    pub id: Option<i32>,
    pub children: Vec<Node>,
}

impl Node {
    /// Ids come from the field itself, unless there is a `parent` in a name mapping.
    fn new(field: &Field, name: &str, parent: Option<&MappedField>) -> Node {
        let unmapped = MappedField::new(None, Vec::new(), Vec::new());
        let mapped = parent.map(|parent| {
            let found = parent.fields().iter().find(|child| child.names().iter().any(|other| other == name));
            found.map_or(&unmapped, |child| &**child)
        });
        let children = match field.data_type() {
            DataType::Struct(fields) => fields.iter().map(|child| Node::new(child, child.name(), mapped)).collect(),
            DataType::List(element) => vec![Node::new(element, "element", mapped)],
            DataType::Map(entries, _) => match entries.data_type() {
                DataType::Struct(pair) => {
                    pair.iter().zip(["key", "value"]).map(|(child, name)| Node::new(child, name, mapped)).collect()
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        Node { id: mapped.map_or_else(|| field_id(field), MappedField::field_id), children }
    }

    fn holds_any(&self, ids: &BTreeSet<i32>) -> bool {
        self.id.is_some_and(|id| ids.contains(&id)) || self.children.iter().any(|child| child.holds_any(ids))
    }
}

pub(crate) fn field_id(field: &Field) -> Option<i32> {
    field.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse().ok()
}

pub(crate) struct Source {
    stream: ParquetRecordBatchStream<Object>,
    nodes: Arc<Vec<Node>>,
    _charge: Charge,
}

impl Source {
    /// Reads the top-level columns that hold any of `ids`. `mapping` is for a file that has no field ids.
    pub async fn open(
        table: &Table,
        entry: &Entry,
        ids: &BTreeSet<i32>,
        mapping: Option<&MappedField>,
    ) -> Result<Source, FilterError> {
        if entry.format != DataFileFormat::Parquet {
            return Err(FilterError::Unenforceable("the table has files that are not Parquet"));
        }
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let object = Object::of(table, entry).await?;
        let builder = ParquetRecordBatchStreamBuilder::new_with_options(object, options).await?;
        let (fields, layout) = (builder.schema().fields(), builder.parquet_schema());
        if fields.len() != layout.root_schema().get_fields().len() {
            return Err(failed(format!("{} has a column that holds nothing", entry.path)));
        }
        let mapping = match mapping {
            _ if fields.iter().any(|field| field_id(field).is_some()) => None,
            Some(mapping) => Some(mapping),
            None => return Err(FilterError::Unenforceable("the table has files with no field ids or name mapping")),
        };
        let nodes = fields.iter().map(|field| Node::new(field, field.name(), mapping)).enumerate();
        let (roots, nodes): (Vec<usize>, Vec<Node>) = nodes.filter(|(_, node)| node.holds_any(ids)).unzip();
        let mask = ProjectionMask::roots(layout, roots);
        // These are decoded as nanoseconds, which wrap around after the year 2262.
        let is_int96 = |leaf: usize| mask.leaf_included(leaf) && layout.column(leaf).physical_type() == Physical::INT96;
        if (0..layout.num_columns()).any(is_int96) {
            return Err(FilterError::Unenforceable("the table has files with INT96 timestamps"));
        }
        let charge = budget().charge(decoding_bytes(builder.metadata(), &mask)).await?;
        let stream = builder.with_projection(mask).with_batch_size(BATCH_ROWS).build()?;
        Ok(Source { stream, nodes: Arc::new(nodes), _charge: charge })
    }

    pub async fn next_batch(&mut self) -> Result<Option<Batch>, FilterError> {
        let batch = self.stream.try_next().await?;
        Ok(batch.map(|batch| Batch { columns: StructArray::from(batch), nodes: Arc::clone(&self.nodes) }))
    }
}

/// About what it takes to decode, filter and encode the columns of `mask`, by the sizes in the file's footer.
fn decoding_bytes(footer: &ParquetMetaData, mask: &ProjectionMask) -> usize {
    let mut batch_bytes = 0;
    let mut stored_bytes = 0_u64;
    for group in footer.row_groups() {
        let mut decoded = 0_u64;
        for (_, column) in group.columns().iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf)) {
            // A dictionary makes text far smaller in the file than in memory.
            let bytes = column.uncompressed_size().max(column.unencoded_byte_array_data_bytes().unwrap_or(0));
            decoded = decoded.saturating_add(bytes.max(column.num_values().saturating_mul(8)).unsigned_abs());
            stored_bytes = stored_bytes.saturating_add(column.uncompressed_size().unsigned_abs());
        }
        let batches = group.num_rows().unsigned_abs().div_ceil(BATCH_ROWS as u64).max(1);
        batch_bytes = (decoded / batches).max(batch_bytes);
    }
    let output = stored_bytes.min(ROW_GROUP_BYTES as u64) as usize;
    (batch_bytes as usize).saturating_mul(BATCH_COPIES).saturating_add(2 * output + footer.memory_size())
}

pub(crate) struct Batch {
    pub columns: StructArray,
    pub nodes: Arc<Vec<Node>>,
}

impl Batch {
    pub fn rows(&self) -> usize {
        self.columns.len()
    }

    /// A field that lies in structs only, as the file has it. It is null wherever a struct around it is.
    pub fn stored(&self, id: i32) -> Result<Option<ArrayRef>, FilterError> {
        find(&self.columns, &self.nodes, id)
    }
}

fn find(parent: &StructArray, nodes: &[Node], id: i32) -> Result<Option<ArrayRef>, FilterError> {
    for (node, column) in nodes.iter().zip(parent.columns()) {
        let found = match column.as_struct_opt() {
            _ if node.id == Some(id) => Some(Arc::clone(column)),
            Some(inner) => find(inner, &node.children, id)?,
            None => None,
        };
        match found {
            Some(found) if parent.null_count() > 0 => return Ok(Some(nullif(found.as_ref(), &is_null(parent)?)?)),
            Some(found) => return Ok(Some(found)),
            None => {}
        }
    }
    Ok(None)
}
