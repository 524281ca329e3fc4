//! The column metrics of one file, packed: they are most of a manifest, and a plan looks at few of them.
//!
//! Each column has a byte that says which metrics it has, then its counts, then its bounds, each after its length.

use std::collections::BTreeSet;
use std::sync::Arc;

/// The columns whose metrics are kept as a manifest is decoded, so that a wide table's entries are as small as any.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Columns {
    ids: Arc<[i32]>,
    is_all: bool,
}

impl Columns {
    pub fn new(ids: impl IntoIterator<Item = i32>) -> Columns {
        Columns { ids: BTreeSet::from_iter(ids).into_iter().collect(), is_all: false }
    }

    pub fn all() -> Columns {
        Columns { is_all: true, ..Columns::default() }
    }

    fn has(&self, id: i32) -> bool {
        self.is_all || self.ids.binary_search(&id).is_ok()
    }

    pub(crate) fn weight(&self) -> usize {
        size_of_val(&*self.ids)
    }
}

/// In the order in which they are packed.
#[derive(Clone, Copy)]
pub enum Count {
    Size,
    Values,
    Nulls,
    Nans,
}

#[derive(Clone, Copy)]
pub enum Bound {
    Lower,
    Upper,
}

const COUNTS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ColumnMetrics<'a> {
    counts: [Option<i64>; COUNTS],
    bounds: [Option<&'a [u8]>; 2],
}

impl<'a> ColumnMetrics<'a> {
    pub fn count(&self, which: Count) -> Option<i64> {
        self.counts[which as usize]
    }

    pub fn bound(&self, which: Bound) -> Option<&'a [u8]> {
        self.bounds[which as usize]
    }
}

#[derive(Debug, Default)]
pub struct Metrics {
    /// Each column's id, ascending, and where it starts in `packed`.
    index: Box<[(i32, u32)]>,
    packed: Box<[u8]>,
}

impl Metrics {
    pub fn column(&self, id: i32) -> Option<ColumnMetrics<'_>> {
        let position = self.index.binary_search_by_key(&id, |(id, _)| *id).ok()?;
        let (present, mut rest) = self.packed[self.index[position].1 as usize..].split_first()?;
        let mut column = ColumnMetrics::default();
        let has = |bit: usize| present & (1 << bit) != 0;
        for bit in (0..COUNTS).filter(|bit| has(*bit)) {
            column.counts[bit] = Some(unpack(&mut rest)? as i64);
        }
        for bit in (0..column.bounds.len()).filter(|bit| has(COUNTS + bit)) {
            let length = unpack(&mut rest)? as usize;
            column.bounds[bit] = Some(rest.split_off(..length)?);
        }
        Some(column)
    }

    /// By ascending id.
    pub fn columns(&self) -> impl Iterator<Item = (i32, ColumnMetrics<'_>)> {
        self.index.iter().filter_map(|(id, _)| Some((*id, self.column(*id)?)))
    }

    pub fn weight(&self) -> usize {
        size_of_val(&*self.index) + self.packed.len()
    }
}

/// Gathers the metrics that a manifest has in six maps.
pub struct MetricsBuilder<'a> {
    wanted: Columns,
    /// By ascending id.
    columns: Vec<(i32, ColumnMetrics<'a>)>,
    /// Where the last column was found. Maps mostly list their columns in order.
    last: usize,
}

impl<'a> MetricsBuilder<'a> {
    pub fn new(wanted: &Columns) -> Self {
        MetricsBuilder { wanted: wanted.clone(), columns: Vec::new(), last: 0 }
    }

    /// Some writers give a negative count for one that they do not know.
    #[inline(always)]
    pub fn set_count(&mut self, id: i32, which: Count, count: Option<i64>) {
        if self.wanted.has(id) {
            self.column(id).counts[which as usize] = count.filter(|count| *count >= 0);
        }
    }

    #[inline(always)]
    pub fn set_bound(&mut self, id: i32, which: Bound, bound: Option<&'a [u8]>) {
        if self.wanted.has(id) {
            self.column(id).bounds[which as usize] = bound;
        }
    }

    fn column(&mut self, id: i32) -> &mut ColumnMetrics<'a> {
        let is_next = self.columns.get(self.last + 1).is_some_and(|(next, _)| *next == id);
        let found = if is_next { Ok(self.last + 1) } else { self.columns.binary_search_by_key(&id, |(id, _)| *id) };
        self.last = found.unwrap_or_else(|position| {
            self.columns.insert(position, (id, ColumnMetrics::default()));
            position
        });
        &mut self.columns[self.last].1
    }

    /// Leaves the builder empty, for the next file.
    pub fn finish(&mut self, packed: &mut Vec<u8>) -> Metrics {
        packed.clear();
        let mut index = Vec::with_capacity(self.columns.len());
        for (id, column) in self.columns.drain(..) {
            let start = packed.len();
            index.push((id, start as u32));
            packed.push(0);
            for (bit, count) in column.counts.iter().enumerate() {
                let Some(count) = count else { continue };
                packed[start] |= 1 << bit;
                pack(packed, *count as u64);
            }
            for (bit, bound) in column.bounds.iter().enumerate() {
                let Some(bound) = bound else { continue };
                packed[start] |= 1 << (COUNTS + bit);
                pack(packed, bound.len() as u64);
                packed.extend_from_slice(bound);
            }
        }
        Metrics { index: index.into(), packed: packed.as_slice().into() }
    }
}

/// Seven bits to a byte, the lowest first. The top bit says that more follow.
fn pack(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn unpack(rest: &mut &[u8]) -> Option<u64> {
    let length = rest.iter().position(|byte| byte & 0x80 == 0)? + 1;
    Some(rest.split_off(..length)?.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wanted_metrics_given_in_any_order_are_found_by_column() {
        let long = [7; 300];
        let mut builder = MetricsBuilder::new(&Columns::new([9, 5, 2]));
        builder.set_count(3, Count::Values, Some(1));
        builder.set_count(9, Count::Values, Some(i64::MAX));
        builder.set_count(2, Count::Values, Some(128));
        builder.set_count(2, Count::Nans, Some(-1));
        builder.set_bound(9, Bound::Upper, Some(&long));
        builder.set_bound(5, Bound::Lower, Some(&[]));
        let metrics = builder.finish(&mut Vec::new());
        let column = |values, bounds| Some(ColumnMetrics { counts: [None, values, None, None], bounds });
        assert_eq!(metrics.column(2), column(Some(128), [None, None]));
        assert_eq!(metrics.column(5), column(None, [Some(&[]), None]));
        assert_eq!(metrics.column(9), column(Some(i64::MAX), [None, Some(&long)]));
        assert_eq!(metrics.column(3), None);
    }
}
