//! Deciding from partition values and column statistics that a manifest or a file holds no matching row.

use iceberg::spec::{PrimitiveType, Transform};

use crate::metrics::{Bound, Count};
use crate::partition::{Spec, WrittenSpec};
use crate::written::are_alike;
use crate::{Check, Column, Entry, ManifestFile, Predicate, Scalar, Test};

/// What a scan may leave files out by.
#[derive(Clone, Debug)]
pub struct Pruning {
    pub by_partition: Predicate,
    pub by_statistics: Predicate,
}

impl Pruning {
    pub(crate) fn tests(&self) -> impl Iterator<Item = &Test> {
        self.by_partition.tests().into_iter().chain(self.by_statistics.tests())
    }
}

/// A [`Pruning`] for the files of one partition spec.
pub(crate) struct Pruner {
    /// Its column ids are places in the spec.
    partition: Predicate,
    statistics: Predicate,
}

impl Pruner {
    /// Tests of the `distrusted` columns leave out nothing.
    pub fn new(pruning: &Pruning, spec: &Spec, distrusted: &[i32]) -> Self {
        let trusted = |test: &Test| {
            if distrusted.contains(&test.column.id) { Predicate::Constant(true) } else { Predicate::Test(test.clone()) }
        };
        let partition = spec.project(&pruning.by_partition.rewrite(&trusted));
        Pruner { partition, statistics: pruning.by_statistics.rewrite(&trusted) }
    }

    pub fn keeps_manifest(&self, manifest: &ManifestFile) -> bool {
        self.partition.holds(&|test| {
            let Some(summary) = manifest.partitions.get(test.column.id as usize) else { return true };
            let range = Range::between(summary.lower.as_deref(), summary.upper.as_deref(), &test.column);
            Range { null: summary.contains_null != Some(false), nan: summary.contains_nan, ..range }.may_pass(test)
        })
    }

    pub fn keeps_file(&self, file: &Entry, spec: &WrittenSpec) -> bool {
        self.partition.holds(&|test| partition_may_pass(file, spec, test))
            && self.statistics.holds(&|test| statistics_may_pass(file, test))
    }
}

fn partition_may_pass(file: &Entry, spec: &WrittenSpec, test: &Test) -> bool {
    let field = &spec.fields[test.column.id as usize];
    let range = match field.value(file) {
        Ok(None) => Range { null: true, nan: Some(false), value: false, lower: None, upper: None },
        Ok(Some(value)) if value.is_nan() => {
            Range { null: false, nan: Some(true), value: false, lower: None, upper: None }
        }
        Ok(Some(value)) if are_alike(&field.kind, &test.column.kind) => {
            Range { null: false, nan: Some(false), value: true, lower: Some(value.clone()), upper: Some(value) }
        }
        _ => return true,
    };
    range.may_pass(test)
}

fn statistics_may_pass(file: &Entry, test: &Test) -> bool {
    let column = &test.column;
    if column.transform != Transform::Identity {
        return true;
    }
    let Some(metrics) = file.metrics.column(column.id) else { return true };
    let (nulls, nans) = (metrics.count(Count::Nulls), metrics.count(Count::Nans));
    let without_value = nulls.unwrap_or(0).saturating_add(nans.unwrap_or(0));
    let range = Range {
        // Some writers do not count the rows in which the struct around a field is null.
        null: column.nested || nulls != Some(0),
        nan: nans.map(|count| count > 0),
        value: without_value == 0 || metrics.count(Count::Values) != Some(without_value),
        ..Range::between(metrics.bound(Bound::Lower), metrics.bound(Bound::Upper), column)
    };
    range.may_pass(test)
}

/// What a column may hold in some set of rows.
struct Range<'a> {
    null: bool,
    nan: Option<bool>,
    /// Anything but null and NaN. The bounds are about these.
    value: bool,
    lower: Option<Scalar<'a>>,
    upper: Option<Scalar<'a>>,
}

impl<'a> Range<'a> {
    fn between(lower: Option<&'a [u8]>, upper: Option<&'a [u8]>, column: &Column) -> Self {
        let lower = lower.and_then(|bytes| Scalar::from_binary(bytes, &column.kind));
        let upper = upper.and_then(|bytes| Scalar::from_binary(bytes, &column.kind));
        // Old writers let NaN into bounds, and Java orders UUIDs as signed numbers where others do not.
        let unreliable = lower.as_ref().is_some_and(Scalar::is_nan)
            || upper.as_ref().is_some_and(Scalar::is_nan)
            || (column.kind == PrimitiveType::Uuid && lower != upper);
        let (lower, upper) = if unreliable { (None, None) } else { (lower, upper) };
        Range { null: true, nan: None, value: true, lower, upper }
    }

    /// Engines disagree on whether null and NaN pass a negated comparison, so here they do. A NaN that is known to be
    /// there may also be above a number.
    fn may_pass(&self, test: &Test) -> bool {
        let nan = test.column.is_floating() && self.nan != Some(false);
        match (&test.check, test.negated) {
            (check, _) if self.value && self.meets_zero(check) => true,
            (Check::IsNull, false) => self.null,
            (Check::IsNull, true) => self.value || nan,
            (Check::IsNan, false) => nan,
            (Check::IsNan, true) => self.null || self.value,
            (Check::Gt(_) | Check::GtEq(_), false) if nan && self.nan.is_some() => true,
            (check, false) => self.value && self.some_may_pass(check),
            (check, true) => self.null || nan || (self.value && !self.all_pass(check)),
        }
    }

    /// To Java -0.0 is below 0.0, and to SQL they are equal.
    fn meets_zero(&self, check: &Check) -> bool {
        let zero = Scalar::Float(0.0);
        let ends_at_zero = [&self.lower, &self.upper].into_iter().flatten().any(|bound| *bound == zero);
        ends_at_zero
            && match check {
                Check::Lt(value) | Check::LtEq(value) | Check::GtEq(value) | Check::Gt(value) => *value == zero,
                Check::In(values) => values.contains(&zero),
                Check::IsNull | Check::IsNan | Check::StartsWith(_) => false,
            }
    }

    fn some_may_pass(&self, check: &Check) -> bool {
        let (lower, upper) = (self.lower.as_ref(), self.upper.as_ref());
        match check {
            Check::Lt(_) | Check::LtEq(_) => lower.is_none_or(|lower| check.passes(lower)),
            Check::Gt(_) | Check::GtEq(_) => upper.is_none_or(|upper| check.passes(upper)),
            Check::In(values) => {
                let first = values.partition_point(|value| lower.is_some_and(|lower| value < lower));
                values.get(first).is_some_and(|value| upper.is_none_or(|upper| value <= upper))
            }
            Check::StartsWith(prefix) => {
                let start = Scalar::Bytes(prefix.as_slice().into());
                lower.is_none_or(|lower| *lower <= start || check.passes(lower))
                    && upper.is_none_or(|upper| *upper >= start)
            }
            Check::IsNull | Check::IsNan => true,
        }
    }

    fn all_pass(&self, check: &Check) -> bool {
        let (Some(lower), Some(upper)) = (&self.lower, &self.upper) else { return false };
        let has_gaps = matches!(check, Check::In(_)) && lower != upper;
        !has_gaps && check.passes(lower) && check.passes(upper)
    }
}
