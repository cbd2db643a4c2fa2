//! The cheapest way to ship from sources to sinks, exactly, by successive shortest paths.
//!
//! Sources are added one at a time. Each sink has a price, which is zero until it is full, and every source ships only
//! where the cost plus the price is least. So the plan is always the best one for what has been shipped so far.

/// Sinks are padded to a multiple of this, with some that are infinitely far.
const GROUP: usize = 32;
/// A sink's number fits in the last bits of a length, which lets one integer minimum find the nearest.
pub(super) const MOST_SINKS: usize = 1024;

/// Keeps its buffers from one problem to the next.
#[derive(Default)]
pub(super) struct Shipping {
    /// A row for each source.
    costs: Vec<f64>,
    /// What each sink still takes.
    room: Vec<f64>,
    /// How many sinks are not full.
    open: usize,
    prices: Vec<f64>,
    /// For each sink, its sources and their amounts.
    loads: Vec<Vec<(usize, f64)>>,
    paths: Paths,
}

/// A search from one source. A path goes to a sink, back along a load to its source, and on to another sink.
#[derive(Default)]
struct Paths {
    /// The shortest so far to each sink, with its price. Infinite once the sink is settled.
    lengths: Vec<f64>,
    /// The prices, likewise.
    tolls: Vec<f64>,
    source_before: Vec<usize>,
    sink_before: Vec<Option<usize>>,
    settled: Vec<(usize, f64)>,
}

impl Shipping {
    /// Starts a problem with no sources.
    pub(super) fn reset(&mut self, demands: impl Iterator<Item = f64>) {
        self.room.clear();
        self.room.extend(demands);
        self.open = self.room.len();
        self.costs.clear();
        self.prices.clear();
        self.prices.resize(self.open.next_multiple_of(GROUP), 0.0);
        self.loads.resize_with(self.open.max(self.loads.len()), Vec::new);
        self.loads.iter_mut().for_each(Vec::clear);
    }

    pub(super) fn prices(&self) -> &[f64] {
        &self.prices
    }

    /// The cost of the plan.
    pub(super) fn total(&self) -> f64 {
        let loads = self.loads.iter().enumerate().flat_map(|(sink, loads)| loads.iter().map(move |load| (sink, load)));
        loads.fold(0.0, |sum, (sink, &(source, amount))| sum + amount * self.costs[source * self.prices.len() + sink])
    }

    /// Ships `supply`, or as much as there is room for, from a source that has these `costs` to the sinks.
    #[inline(always)]
    pub(super) fn add_source(&mut self, mut supply: f64, costs: impl Iterator<Item = f64>) {
        if self.open == 0 {
            return;
        }
        let (width, root) = (self.prices.len(), self.costs.len() / self.prices.len());
        self.costs.extend(costs);
        self.costs.resize((root + 1) * width, f64::INFINITY);
        while supply > 0.0 && self.open > 0 {
            self.paths.reset(&self.prices, root);
            self.paths.extend(root, 0.0, &self.costs[root * width..]);
            let farthest = loop {
                let (sink, length) = self.paths.settle_nearest();
                // The paths hold until a load that they go back along is gone.
                if self.room[sink] > 0.0 && (!self.ship(root, sink, &mut supply) || supply == 0.0 || self.open == 0) {
                    break length;
                }
                for &(source, _) in &self.loads[sink] {
                    if source != root && self.paths.sink_before[source].is_none() {
                        let costs = &self.costs[source * width..][..width];
                        self.paths.sink_before[source] = Some(sink);
                        self.paths.extend(source, length - (costs[sink] + self.prices[sink]), costs);
                    }
                }
            };
            for &(sink, length) in &self.paths.settled {
                self.prices[sink] += farthest - length;
            }
        }
    }

    /// Sends all that the path to `end` can carry. Returns whether it is still whole.
    fn ship(&mut self, root: usize, end: usize, supply: &mut f64) -> bool {
        let Paths { source_before, sink_before, .. } = &self.paths;
        let path = std::iter::successors(Some(end), |&sink| sink_before[source_before[sink]]);
        let place = |loads: &[(usize, f64)], source| loads.iter().position(|load| load.0 == source);
        let (mut amount, mut whole) = (supply.min(self.room[end]), true);
        for source in path.clone().map(|sink| source_before[sink]).filter(|&source| source != root) {
            let loads = &self.loads[sink_before[source].unwrap_or(end)];
            amount = amount.min(place(loads, source).map_or(0.0, |at| loads[at].1));
        }
        let mut change = |sink: usize, source: usize, by: f64| {
            let loads = &mut self.loads[sink];
            let Some(at) = place(loads, source) else { return loads.push((source, by)) };
            loads[at].1 += by;
            if loads[at].1 <= 0.0 {
                loads.swap_remove(at);
                whole = false;
            }
        };
        for sink in path {
            let source = source_before[sink];
            change(sink, source, amount);
            sink_before[source].into_iter().for_each(|before| change(before, source, -amount));
        }
        *supply -= amount;
        self.room[end] -= amount;
        self.open -= usize::from(self.room[end] == 0.0);
        whole
    }
}

impl Paths {
    #[inline(always)]
    fn reset(&mut self, prices: &[f64], root: usize) {
        self.lengths.clear();
        self.lengths.resize(prices.len(), f64::INFINITY);
        prices.clone_into(&mut self.tolls);
        self.source_before.resize(prices.len(), 0);
        self.sink_before.clear();
        self.sink_before.resize(root + 1, None);
        self.settled.clear();
    }

    /// Tries the way through `source`, which is at `length`, to each sink.
    #[inline(always)]
    fn extend(&mut self, source: usize, length: f64, costs: &[f64]) {
        let best = self.lengths.iter_mut().zip(&mut self.source_before);
        for ((cost, toll), (shortest, before)) in costs.iter().zip(&self.tolls).zip(best) {
            let through = length + (cost + toll);
            // A mask, since the compiler would turn a choice into a branch or a slow masked store.
            let shorter = usize::from(through < *shortest).wrapping_neg();
            *before ^= (*before ^ source) & shorter;
            *shortest = if through < *shortest { through } else { *shortest };
        }
    }

    #[inline(always)]
    fn settle_nearest(&mut self) -> (usize, f64) {
        const SINK: i64 = MOST_SINKS as i64 - 1;
        let keys = self.lengths.iter().enumerate().map(|(sink, length)| length.to_bits() as i64 & !SINK | sink as i64);
        let sink = (keys.fold(i64::MAX, i64::min) & SINK) as usize;
        let length = std::mem::replace(&mut self.lengths[sink], f64::INFINITY);
        self.tolls[sink] = f64::INFINITY;
        self.settled.push((sink, length));
        (sink, length)
    }
}
