//! A manifest of any format version, and the decoding of its entries.

use std::ops::Range;
use std::sync::Arc;

use iceberg::spec::{DataContentType, ManifestStatus};
use iceraft_memory::{Charge, budget};
use iceraft_table_format::{Schema, parse_json};

use crate::Entry;
use crate::avro::{Container, Decoder, Field, Fixed, Kind, Record, Type};
use crate::error::{Fault, malformed};
use crate::limits::{ENTRY_COLUMNS, ENTRY_LIST_ITEMS, TABLE_SCHEMA_BYTES};
use crate::metrics::{Bound, Columns, Count, MetricsBuilder};

const STATUS: i32 = 0;
const SNAPSHOT_ID: i32 = 1;
const DATA_FILE: i32 = 2;
const SEQUENCE_NUMBER: i32 = 3;
const FILE_SEQUENCE_NUMBER: i32 = 4;
const ENTRY_FIELDS: &[(i32, &str)] = &[
    (STATUS, "status"),
    (SNAPSHOT_ID, "snapshot_id"),
    (DATA_FILE, "data_file"),
    (SEQUENCE_NUMBER, "sequence_number"),
    (FILE_SEQUENCE_NUMBER, "file_sequence_number"),
];

const PATH: i32 = 100;
const FORMAT: i32 = 101;
const PARTITION: i32 = 102;
const RECORD_COUNT: i32 = 103;
const SIZE: i32 = 104;
const COLUMN_SIZES: i32 = 108;
const VALUE_COUNTS: i32 = 109;
const NULL_COUNTS: i32 = 110;
const LOWER_BOUNDS: i32 = 125;
const UPPER_BOUNDS: i32 = 128;
const KEY_METADATA: i32 = 131;
const SPLIT_OFFSETS: i32 = 132;
const CONTENT: i32 = 134;
const EQUALITY_IDS: i32 = 135;
const NAN_COUNTS: i32 = 137;
const SORT_ORDER_ID: i32 = 140;
const FIRST_ROW_ID: i32 = 142;
const REFERENCED_FILE: i32 = 143;
const CONTENT_OFFSET: i32 = 144;
const CONTENT_SIZE: i32 = 145;
/// The required ones come first.
const FILE_FIELDS: &[(i32, &str)] = &[
    (PATH, "file_path"),
    (FORMAT, "file_format"),
    (RECORD_COUNT, "record_count"),
    (SIZE, "file_size_in_bytes"),
    (PARTITION, "partition"),
    (COLUMN_SIZES, "column_sizes"),
    (VALUE_COUNTS, "value_counts"),
    (NULL_COUNTS, "null_value_counts"),
    (LOWER_BOUNDS, "lower_bounds"),
    (UPPER_BOUNDS, "upper_bounds"),
    (KEY_METADATA, "key_metadata"),
    (SPLIT_OFFSETS, "split_offsets"),
    (CONTENT, "content"),
    (EQUALITY_IDS, "equality_ids"),
    (NAN_COUNTS, "nan_value_counts"),
    (SORT_ORDER_ID, "sort_order_id"),
    (FIRST_ROW_ID, "first_row_id"),
    (REFERENCED_FILE, "referenced_data_file"),
    (CONTENT_OFFSET, "content_offset"),
    (CONTENT_SIZE, "content_size_in_bytes"),
];
const REQUIRED_FILE_FIELDS: usize = 4;

/// A manifest as it is stored.
pub(crate) struct Manifest {
    pub file: Container,
    fixed: Fixed,
}

/// The decoded entries of one part of a manifest.
#[derive(Debug)]
pub struct Entries {
    pub entries: Vec<Arc<Entry>>,
    pub(crate) charge: Charge,
}

impl Manifest {
    /// `live_rows` is what its list says.
    pub fn new(file: Container, live_rows: Option<i64>) -> Result<Manifest, Fault> {
        let is_plain_fixed = |field: &Field| {
            let declared = field.field_type.non_null();
            matches!(declared.kind, Kind::Fixed(_)) && declared.logical.is_none()
        };
        let has_fixed = Layout::of(&file.schema)?.partition_fields().iter().any(is_plain_fixed);
        let mut manifest = Manifest { file, fixed: Fixed::Bare };
        if has_fixed {
            manifest.fixed = manifest.way_of_fixed(live_rows)?;
        }
        Ok(manifest)
    }

    /// Nothing in the file says how its `fixed` values were written. The wrong way mostly fails. Otherwise it is one byte
    /// off in the record count, which follows the partition.
    fn way_of_fixed(&self, live_rows: Option<i64>) -> Result<Fixed, Fault> {
        match (self.live_rows(Fixed::Bare), self.live_rows(Fixed::AfterLength)) {
            (Err(fault @ Fault::Memory(_)), _) | (_, Err(fault @ Fault::Memory(_))) | (Err(fault), Err(_)) => {
                Err(fault)
            }
            (Ok(_), Err(_)) => Ok(Fixed::Bare),
            (Err(_), Ok(_)) => Ok(Fixed::AfterLength),
            (Ok(_), Ok(rows)) if live_rows == Some(rows) => Ok(Fixed::AfterLength),
            (Ok(bare), Ok(rows)) if live_rows == Some(bare) || bare == rows => Ok(Fixed::Bare),
            (Ok(_), Ok(_)) => Err(malformed!("its fixed partition values can be read in two ways")),
        }
    }

    fn live_rows(&self, fixed: Fixed) -> Result<i64, Fault> {
        let mut rows = 0_i64;
        for part in 0..self.parts().count() {
            for entry in
                self.decode_as(part, fixed, &Columns::default())?.entries.iter().filter(|entry| entry.is_live())
            {
                rows = rows.saturating_add(entry.record_count);
            }
        }
        Ok(rows)
    }

    /// All but its entries.
    pub fn outline(&self) -> Manifest {
        Manifest { file: self.file.outline(), fixed: self.fixed }
    }

    /// The fields of each entry's partition.
    pub fn partition_fields(&self) -> &[Field] {
        Layout::of(&self.file.schema).map_or(&[], |layout| layout.partition_fields())
    }

    pub fn spec_id(&self) -> Option<i32> {
        str::from_utf8(self.file.property("partition-spec-id")?).ok()?.parse().ok()
    }

    /// The table's schema at the time of writing.
    pub fn table_schema(&self) -> Option<Schema> {
        parse_json(self.file.property("schema").filter(|json| json.len() <= TABLE_SCHEMA_BYTES)?).ok()
    }

    /// The numbers of each part's entries.
    pub fn parts(&self) -> impl Iterator<Item = Range<usize>> {
        self.file.parts()
    }

    pub fn decode(&self, part: usize, columns: &Columns) -> Result<Entries, Fault> {
        self.decode_as(part, self.fixed, columns)
    }

    fn decode_as(&self, part: usize, fixed: Fixed, columns: &Columns) -> Result<Entries, Fault> {
        let layout = Layout::of(&self.file.schema)?;
        let mut decoded = Entries { entries: Vec::new(), charge: budget().nothing() };
        let mut weight = 0;
        let mut scratch = Vec::new();
        self.file.decode(part, fixed, |decoder, count| {
            let mut metrics = MetricsBuilder::new(columns);
            for _ in 0..count {
                let mut entry = layout.entry(decoder, &mut metrics)?;
                entry.metrics = metrics.finish(&mut scratch);
                weight += entry.weight();
                if weight > decoded.charge.bytes() {
                    decoded.charge.try_grow_to(weight + weight / 8)?;
                }
                decoded.entries.push(Arc::new(entry));
            }
            Ok(())
        })?;
        decoded.charge.settle(weight);
        Ok(decoded)
    }
}

struct Layout<'t> {
    entry: Record<'t>,
    file: Record<'t>,
}

impl<'t> Layout<'t> {
    fn of(schema: &'t Type) -> Result<Layout<'t>, Fault> {
        let lacks = |name: &str| malformed!("it is no manifest: its records have no {name}");
        let entry = Record::bind(schema, ENTRY_FIELDS);
        let file = Record::bind(entry.field(DATA_FILE).ok_or_else(|| lacks("data_file"))?, FILE_FIELDS);
        entry.field(STATUS).ok_or_else(|| lacks("status"))?;
        for (id, name) in &FILE_FIELDS[..REQUIRED_FILE_FIELDS] {
            file.field(*id).ok_or_else(|| lacks(name))?;
        }
        Ok(Layout { entry, file })
    }

    fn partition_fields(&self) -> &'t [Field] {
        self.file.field(PARTITION).map_or(&[], Type::fields)
    }

    fn entry<'a>(&self, decoder: &mut Decoder<'a>, metrics: &mut MetricsBuilder<'a>) -> Result<Entry, Fault> {
        let mut entry = Entry::blank();
        for &(id, declared) in self.entry.fields() {
            match id {
                Some(STATUS) => {
                    let status = required(decoder.int(declared)?, "status")?;
                    entry.status = ManifestStatus::try_from(status).map_err(|_| unknown("status", status))?;
                }
                Some(SNAPSHOT_ID) => entry.snapshot_id = decoder.number(declared)?,
                Some(SEQUENCE_NUMBER) => entry.sequence_number = decoder.number(declared)?,
                Some(FILE_SEQUENCE_NUMBER) => entry.file_sequence_number = decoder.number(declared)?,
                Some(DATA_FILE) => {
                    required(decoder.enter_record(declared)?.then_some(()), "data_file")?;
                    self.file(decoder, &mut entry, metrics)?;
                }
                _ => decoder.skip(declared)?,
            }
        }
        Ok(entry)
    }

    fn file<'a>(
        &self,
        decoder: &mut Decoder<'a>,
        entry: &mut Entry,
        metrics: &mut MetricsBuilder<'a>,
    ) -> Result<(), Fault> {
        for &(id, declared) in self.file.fields() {
            match id {
                Some(PATH) => entry.path = required(decoder.text(declared)?, "file_path")?.into(),
                Some(FORMAT) => {
                    let format = required(decoder.text(declared)?, "file_format")?;
                    entry.format = format.parse().map_err(|_| unknown("file_format", format!("{format:.20}")))?;
                }
                Some(CONTENT) => {
                    let content = decoder.int(declared)?.unwrap_or(0);
                    entry.content = DataContentType::try_from(content).map_err(|_| unknown("content", content))?;
                }
                Some(PARTITION) => {
                    if decoder.enter_record(declared)? {
                        let value = |field: &Field| decoder.datum(&field.field_type).map(Into::into);
                        entry.partition = declared.fields().iter().map(value).collect::<Result<_, Fault>>()?;
                    }
                }
                Some(RECORD_COUNT) => entry.record_count = required(decoder.number(declared)?, "record_count")?,
                Some(SIZE) => {
                    let size = required(decoder.number(declared)?, "file_size_in_bytes")?;
                    entry.size = size.try_into().map_err(|_| unknown("file_size_in_bytes", size))?;
                }
                Some(COLUMN_SIZES) => counts(decoder, declared, Count::Size, metrics)?,
                Some(VALUE_COUNTS) => counts(decoder, declared, Count::Values, metrics)?,
                Some(NULL_COUNTS) => counts(decoder, declared, Count::Nulls, metrics)?,
                Some(NAN_COUNTS) => counts(decoder, declared, Count::Nans, metrics)?,
                Some(LOWER_BOUNDS) => bounds(decoder, declared, Bound::Lower, metrics)?,
                Some(UPPER_BOUNDS) => bounds(decoder, declared, Bound::Upper, metrics)?,
                Some(KEY_METADATA) => entry.key_metadata = decoder.binary(declared)?.map(Box::from),
                Some(SPLIT_OFFSETS) => entry.split_offsets = list(decoder, declared, Decoder::number)?,
                Some(EQUALITY_IDS) => entry.equality_ids = list(decoder, declared, Decoder::int)?,
                Some(SORT_ORDER_ID) => entry.sort_order_id = decoder.int(declared)?,
                Some(FIRST_ROW_ID) => entry.first_row_id = decoder.number(declared)?,
                Some(REFERENCED_FILE) => entry.referenced_data_file = decoder.text(declared)?.map(Box::from),
                Some(CONTENT_OFFSET) => entry.content_offset = decoder.number(declared)?,
                Some(CONTENT_SIZE) => entry.content_size = decoder.number(declared)?,
                _ => decoder.skip(declared)?,
            }
        }
        Ok(())
    }
}

fn counts(
    decoder: &mut Decoder<'_>,
    declared: &Type,
    which: Count,
    into: &mut MetricsBuilder<'_>,
) -> Result<(), Fault> {
    let put = |id, count| into.set_count(id, which, count);
    match plain_values(declared) {
        Some(Kind::Long) => pairs(decoder, declared, |pair, _| Ok((pair.long()?, Some(pair.long()?))), put),
        _ => pairs(decoder, declared, |pair, items| any_pair(pair, items, Decoder::number), put),
    }
}

fn bounds<'a>(
    decoder: &mut Decoder<'a>,
    declared: &Type,
    which: Bound,
    into: &mut MetricsBuilder<'a>,
) -> Result<(), Fault> {
    let put = |id, bound| into.set_bound(id, which, bound);
    match plain_values(declared) {
        Some(Kind::Bytes) => pairs(decoder, declared, |pair, _| Ok((pair.long()?, Some(pair.bytes()?))), put),
        _ => pairs(decoder, declared, |pair, items| any_pair(pair, items, Decoder::binary), put),
    }
}

/// The kind of a map's values, if its pairs are as nearly all writers have them. Those are most of a manifest, and are
/// read without a look at each one's type.
fn plain_values(map: &Type) -> Option<&Kind> {
    let Kind::Array(items) = &map.only_non_null()?.kind else { return None };
    let (Kind::Record(_), [key, value]) = (&items.kind, items.fields()) else { return None };
    (key.name != "value" && matches!(key.field_type.kind, Kind::Int)).then_some(&value.field_type.kind)
}

fn any_pair<'a, T>(
    decoder: &mut Decoder<'a>,
    declared: &Type,
    read: impl Fn(&mut Decoder<'a>, &Type) -> Result<T, Fault>,
) -> Result<(i64, T), Fault> {
    let (true, [key, value]) = (decoder.enter_record(declared)?, declared.fields()) else {
        return Err(malformed!("it has column metrics that are no keys and values"));
    };
    let (id, value) = if key.name == "value" {
        let first = read(decoder, &key.field_type)?;
        (decoder.number(&value.field_type)?, first)
    } else {
        (decoder.number(&key.field_type)?, read(decoder, &value.field_type)?)
    };
    Ok((required(id, "key in its column metrics")?, value))
}

/// Reads a map from column ids, which Avro has as an array of keys and values.
fn pairs<'a, T>(
    decoder: &mut Decoder<'a>,
    declared: &Type,
    read: impl Fn(&mut Decoder<'a>, &Type) -> Result<(i64, T), Fault>,
    mut put: impl FnMut(i32, T),
) -> Result<(), Fault> {
    let mut columns = 0;
    let pair = |decoder: &mut Decoder<'a>, items: &Type| {
        let (id, value) = read(decoder, items)?;
        put(id.try_into().map_err(|_| unknown("column id", id))?, value);
        columns += 1;
        if columns > ENTRY_COLUMNS {
            return Err(malformed!("one of its entries has metrics of more than {ENTRY_COLUMNS} columns"));
        }
        Ok(())
    };
    decoder.array(declared, pair).map(drop)
}

fn list<'a, T>(
    decoder: &mut Decoder<'a>,
    declared: &Type,
    read: impl Fn(&mut Decoder<'a>, &Type) -> Result<Option<T>, Fault>,
) -> Result<Option<Box<[T]>>, Fault> {
    let mut items = Vec::new();
    let is_there = decoder.array(declared, |decoder, declared| {
        if items.len() == ENTRY_LIST_ITEMS {
            return Err(malformed!("one of its entries has a list of more than {ENTRY_LIST_ITEMS} items"));
        }
        items.push(required(read(decoder, declared)?, "value in a list")?);
        Ok(())
    })?;
    Ok(is_there.then(|| items.into()))
}

fn required<T>(value: Option<T>, name: &str) -> Result<T, Fault> {
    value.ok_or_else(|| malformed!("one of its entries has no {name}"))
}

fn unknown(name: &str, value: impl std::fmt::Display) -> Fault {
    malformed!("one of its entries has the {name} {value}")
}
