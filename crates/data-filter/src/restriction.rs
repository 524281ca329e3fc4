//! All the filters that name one caller, and what they leave of a table.

use std::collections::{BTreeSet, HashMap};

use aws_lc_rs::digest::{SHA256, digest};
use iceberg::spec::{NestedField, Schema};
use iceraft_scan::Predicate;
use iceraft_table_format::TableMetadata;
use parking_lot::Mutex;
use parquet::file::properties::DEFAULT_CREATED_BY;
use serde::Serialize;

use crate::columns::{all_leaves, leaves, select};
use crate::condition::{Condition, predicate, tested_fields};
use crate::error::failed;
use crate::{BoundFilter, FilterError, metadata};

/// Two frontends may write one copy at once, and must write the same bytes. Raise this when a change to this crate
/// changes them.
const COPY_FORMAT: u32 = 1;
const KEPT_FINGERPRINTS: usize = 256;

/// Every filter applies: a row must pass them all, and a column be visible in them all.
#[derive(Clone, Debug)]
pub struct Restriction {
    filters: Vec<BoundFilter>,
}

/// A restriction on a table as it is now.
pub(crate) struct Visible {
    /// The visible part of the current schema. A column that has been dropped is hidden in every schema, since no
    /// filter that is put today can name it.
    pub schema: Schema,
    pub rows: Predicate,
    /// The fields that `rows` tests.
    pub tested: BTreeSet<i32>,
    /// Known to the catalog alone.
    pub secret: String,
}

impl Restriction {
    pub fn new(mut filters: Vec<BoundFilter>) -> Restriction {
        filters.sort_by_key(|filter| filter.salt);
        Restriction { filters }
    }

    /// The metadata JSON that a restricted caller loads.
    pub fn visible_metadata(&self, metadata: &TableMetadata) -> Result<Vec<u8>, FilterError> {
        metadata::render(&self.visible(metadata)?.schema, metadata)
    }

    /// 32 hexadecimal digits, which change when a filter or the visible schema does.
    ///
    /// Under the destination folder, copies are in `<fingerprint>/`, which alone the caller may read, and `empty-<fingerprint>/` marks the files that
    /// have no visible row. Any of these may be deleted: it is made again on demand.
    pub fn fingerprint(&self, metadata: &TableMetadata) -> Result<String, FilterError> {
        self.visible(metadata)?.fingerprint()
    }

    pub(crate) fn visible(&self, metadata: &TableMetadata) -> Result<Visible, FilterError> {
        let full = iceraft_scan::current_schema(metadata)?;
        let mut visible: BTreeSet<i32> = all_leaves(&full).into_iter().collect();
        for filter in &self.filters {
            visible.retain(|id| filter.allowed.as_ref().is_none_or(|allowed| allowed.contains(id)));
            for (id, name) in &filter.excluded {
                for leaf in
                    full.field_by_id(*id).into_iter().chain(full.field_by_name(name)).flat_map(|field| leaves(field))
                {
                    visible.remove(&leaf);
                }
            }
        }
        let schema =
            select(&full, &|leaf: &NestedField| visible.contains(&leaf.id).then(|| leaf.field_type.as_ref().clone()))?;
        if schema.as_struct().fields().is_empty() {
            return Err(FilterError::Unenforceable("it leaves no column visible"));
        }
        if schema.field_id_to_fields().values().any(|field| field.field_type.is_variant()) {
            return Err(FilterError::Unenforceable(
                "columns of type variant, geometry, geography or unknown cannot be copied, and must be hidden",
            ));
        }
        let condition = Condition::All(self.filters.iter().map(|filter| filter.rows.clone()).collect());
        let rows = predicate(&condition, &full)
            .ok_or(FilterError::Unenforceable("a column that it tests has been dropped or has changed its type"))?;
        let secret = hash(&(&self.filters, schema.as_struct(), COPY_FORMAT, DEFAULT_CREATED_BY))?;
        Ok(Visible { schema, rows, tested: tested_fields(&condition).collect(), secret })
    }
}

/// The fingerprints of restrictions on one version of a table. Making one walks the whole schema.
#[derive(Default)]
pub struct Fingerprints(Mutex<HashMap<String, String>>);

impl Fingerprints {
    pub fn of(&self, restriction: &Restriction, metadata: &TableMetadata) -> Result<String, FilterError> {
        let filters = hash(&restriction.filters)?;
        if let Some(known) = self.0.lock().get(&filters) {
            return Ok(known.clone());
        }
        let fingerprint = restriction.fingerprint(metadata)?;
        let mut kept = self.0.lock();
        if kept.len() == KEPT_FINGERPRINTS {
            kept.clear();
        }
        kept.insert(filters, fingerprint.clone());
        Ok(fingerprint)
    }
}

impl Visible {
    pub fn fingerprint(&self) -> Result<String, FilterError> {
        hash(&self.secret)
    }
}

pub(crate) fn hash(value: &impl Serialize) -> Result<String, FilterError> {
    let json = serde_json::to_vec(value).map_err(failed)?;
    Ok(hex::encode(&digest(&SHA256, &json).as_ref()[..16]))
}
