/// A document, and the distance of its nearest object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Neighbour {
    pub part: u32,
    pub doc: u32,
    pub distance: f64,
}

/// Keeps the nearest `limit` documents and all that tie with the last, since keys settle ties later.
pub(super) struct Collector {
    limit: usize,
    found: Vec<Neighbour>,
    bound: f64,
    /// The length at which `found` is cut next. It grows with what the last cut kept, so many ties stay cheap.
    next_cut: usize,
    /// Whether a document can be offered twice.
    pub(super) repeats: bool,
    /// How many to keep if the last place is tied.
    most: usize,
}

impl Collector {
    pub(super) fn new(limit: usize) -> Self {
        let bound = if limit == 0 { f64::NEG_INFINITY } else { f64::INFINITY };
        let found = Vec::with_capacity(limit.min(1000) + 6);
        Self { limit, found, bound, next_cut: limit, repeats: false, most: usize::MAX }
    }

    /// Keeps nothing farther than `radius`.
    pub(super) fn within(mut self, radius: f64) -> Self {
        self.bound = self.bound.min(radius);
        self
    }

    /// Keeps no more than `most`, which is at least `limit`, however many tie for the last place.
    pub(super) fn keeping(limit: usize, most: usize) -> Self {
        Self { most, ..Self::new(limit) }
    }

    pub(super) fn limit(&self) -> usize {
        self.limit
    }

    /// Nothing farther than this is among the nearest.
    pub(super) fn bound(&self) -> f64 {
        self.bound
    }

    pub(super) fn nearest(&self) -> f64 {
        self.found.iter().map(|neighbour| neighbour.distance).fold(f64::INFINITY, f64::min)
    }

    pub(super) fn offer(&mut self, neighbour: Neighbour) {
        if neighbour.distance <= self.bound {
            self.found.push(neighbour);
        }
    }

    /// Lowers the bound, if enough has been offered to make that worth a sort.
    pub(super) fn tighten(&mut self) {
        if self.found.len() >= self.next_cut {
            self.cut();
        }
    }

    /// The documents of a part that are among the nearest so far.
    pub(super) fn docs(&mut self, part: u32) -> impl Iterator<Item = u32> {
        self.cut();
        self.found.iter().filter(move |neighbour| neighbour.part == part).map(|neighbour| neighbour.doc)
    }

    pub(super) fn finish(mut self) -> Vec<Neighbour> {
        self.cut();
        self.found
    }

    /// Lowers the bound as far as it can go, and returns it.
    pub(super) fn cut(&mut self) -> f64 {
        if self.repeats {
            self.found
                .sort_unstable_by(|a, b| (a.part, a.doc).cmp(&(b.part, b.doc)).then(a.distance.total_cmp(&b.distance)));
            self.found.dedup_by_key(|neighbour| (neighbour.part, neighbour.doc));
        }
        self.found.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance));
        if let Some(last) = self.found.get(self.limit.wrapping_sub(1)) {
            self.bound = last.distance;
            let tied = self.found.partition_point(|neighbour| neighbour.distance <= self.bound);
            self.found.truncate(tied.min(self.most));
        }
        self.next_cut = self.limit.max(self.found.len() * 5 / 4 + 1);
        self.bound
    }
}
