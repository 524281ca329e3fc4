//! Which of many ranges of paths hold one path, in a time that follows the answer's length.

/// A search tree in an array: the middle of any stretch is the root of that stretch.
pub(crate) struct Intervals {
    /// By their lower ends.
    items: Vec<Interval>,
    /// For each root, the item under it that has the highest upper end.
    highest: Vec<usize>,
}

/// Both ends are in it.
pub(crate) struct Interval {
    pub lower: Box<[u8]>,
    pub upper: Box<[u8]>,
    pub value: usize,
}

impl Intervals {
    pub fn new(mut items: Vec<Interval>) -> Intervals {
        items.sort_by(|one, other| one.lower.cmp(&other.lower));
        let mut tree = Intervals { highest: vec![0; items.len()], items };
        tree.index(0, tree.items.len());
        tree
    }

    fn index(&mut self, start: usize, end: usize) -> Option<usize> {
        if start == end {
            return None;
        }
        let root = start.midpoint(end);
        let candidates = [self.index(start, root), Some(root), self.index(root + 1, end)];
        self.highest[root] = candidates.into_iter().flatten().max_by_key(|item| &self.items[*item].upper)?;
        Some(self.highest[root])
    }

    /// Adds the values of those that hold `point`.
    pub fn holding(&self, point: &[u8], found: &mut Vec<usize>) {
        self.search(0, self.items.len(), point, found);
    }

    fn search(&self, start: usize, end: usize, point: &[u8], found: &mut Vec<usize>) {
        let root = start.midpoint(end);
        if start == end || *self.items[self.highest[root]].upper < *point {
            return;
        }
        self.search(start, root, point, found);
        let item = &self.items[root];
        if *item.lower <= *point {
            if *point <= *item.upper {
                found.push(item.value);
            }
            self.search(root + 1, end, point, found);
        }
    }

    /// The most that hold any one point.
    pub fn depth(&self) -> usize {
        let mut uppers: Vec<&[u8]> = self.items.iter().map(|item| &*item.upper).collect();
        uppers.sort_unstable();
        let ended_before = |item: &Interval| uppers.partition_point(|upper| **upper < *item.lower);
        (1..)
            .zip(&self.items)
            .map(|(begun, item): (usize, _)| begun.saturating_sub(ended_before(item)))
            .max()
            .unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tree_finds_what_a_look_at_each_interval_finds() {
        let mut random = fastrand::Rng::with_seed(17);
        for count in 0..60 {
            let ends: Vec<(u8, u8)> = (0..count).map(|_| (random.u8(..40), random.u8(..12))).collect();
            let interval = |(value, &(lower, length)): (usize, &(u8, u8))| Interval {
                lower: [lower].into(),
                upper: [lower + length].into(),
                value,
            };
            let tree = Intervals::new(ends.iter().enumerate().map(interval).collect());
            let mut depth = 0;
            for point in 0..60 {
                let holds = |value: &usize| (ends[*value].0..=ends[*value].0 + ends[*value].1).contains(&point);
                let mut found = Vec::new();
                tree.holding(&[point], &mut found);
                found.sort_unstable();
                assert_eq!(found, (0..count).filter(holds).collect::<Vec<usize>>());
                depth = depth.max(found.len());
            }
            assert_eq!(tree.depth(), depth);
        }
    }
}
