//! The search of a filter's matches by an estimate for each. They are measured in rounds, the likeliest first, until the
//! nearest so far all came early enough. That asks nothing of the calibration, so it holds wherever the matches lie.

use std::borrow::Cow;

use pivotry_codecs::Pool;
use pivotry_codecs::sketch::Excerpt;

use super::collector::Collector;
use super::refine::{Buffers, Sink};
use super::team::Lineup;
use crate::Result;
use crate::meter::Meter;

/// The fewest of the nearest rows that bear witness to how well the estimates rank, and the most whose ranks are counted.
const FEWEST_WITNESSES: usize = 16;
const MOST_WITNESSES: usize = 64;
/// The most estimates, or rows of the last round, that are taken at a time.
const RUN: usize = 4096;
/// Takes the place of a row's estimate once it is measured. It is a NaN, which no pool admits.
const MEASURED: u32 = u32::MAX;

/// For each member of a team, its visible rows in the order of their estimates.
pub(super) type Estimated<'a> = Vec<Cow<'a, [u32]>>;

/// Buffers that are kept from one query to the next.
#[derive(Default)]
pub(super) struct Sieve {
    /// One member's after another's. They rise with the distance.
    estimates: Vec<f32>,
    /// 0, 1, 2…
    numbers: Vec<u32>,
    pool: Pool,
    /// The round's places among the estimates, one member's rows among them, and their distances.
    places: Vec<u32>,
    rows: Vec<u32>,
    distances: Vec<f32>,
    /// The estimates of the rows that have been measured.
    measured: Vec<f32>,
    /// The distances and estimates of the nearest of them.
    witnesses: Vec<(f32, f32)>,
}

/// How many rows the first round of a search for `k` measures.
pub(super) fn first_round(k: usize) -> usize {
    (k.max(FEWEST_WITNESSES).saturating_mul(3) / 2).saturating_add(14)
}

impl Sieve {
    /// Where a method puts the estimates of so many rows, with some to spare.
    pub(super) fn room(&mut self, rows: usize) -> &mut [f32] {
        self.estimates.resize(self.estimates.len().max(rows + Excerpt::SPARE), 0.0);
        &mut self.estimates
    }

    /// Gives the collector as many of the estimated rows as `recall` calls for.
    pub(super) fn run(
        &mut self,
        (lineup, estimated): (&Lineup, &Estimated),
        (query, recall): (&[u8], f32),
        (buffers, collector): (&mut Buffers, &mut Collector),
        meter: &Meter,
    ) -> Result<()> {
        let (count, fewest) = (lineup.visible_rows(), collector.limit().max(FEWEST_WITNESSES));
        let (mut wanted, mut horizon) = (first_round(collector.limit()), f64::INFINITY);
        self.measured.clear();
        self.witnesses.clear();
        // Choosing rows costs more than it saves once they are a large share of all.
        while wanted < count / 3 && self.choose(wanted - self.measured.len(), count) {
            let (mut places, mut first) = (&self.places[..], 0);
            self.distances.clear();
            for ((_, source), rows) in lineup.members().zip(estimated) {
                let own;
                (own, places) = places.split_at(places.partition_point(|&place| (place as usize) < first + rows.len()));
                self.rows.clear();
                self.rows.extend(own.iter().map(|&place| rows[place as usize - first]));
                first += rows.len();
                if !own.is_empty() {
                    let mut sink = Sink::new(source, query, buffers, collector, meter);
                    sink.appraise(&self.rows, horizon, &mut self.distances)?;
                }
            }
            // It takes more rows to make the documents, if those have several.
            let bound = if lineup.is_one_to_one() { f64::NEG_INFINITY } else { collector.cut() };
            horizon = self.elect(horizon, fewest, bound);
            let done = self.measured.len();
            let needed = if bound < f64::INFINITY { self.needed(recall) } else { usize::MAX };
            if needed <= done {
                return Ok(());
            }
            wanted = needed.clamp(done + done.div_ceil(2), 3 * done);
        }
        let mut estimates = &self.estimates[..];
        for ((_, source), rows) in lineup.members().zip(estimated) {
            let mut sink = Sink::new(source, query, buffers, collector, meter);
            for rows in rows.chunks(RUN) {
                let left = rows.iter().zip(estimates).filter(|(_, estimate)| estimate.to_bits() != MEASURED);
                self.rows.clear();
                self.rows.extend(left.map(|(row, _)| row));
                sink.refine(&self.rows)?;
                estimates = &estimates[rows.len()..];
            }
        }
        Ok(())
    }

    /// Makes a round of about the `size` likeliest rows that are left of `count`. Returns whether there are any.
    fn choose(&mut self, size: usize, count: usize) -> bool {
        let Self { estimates, numbers, pool, places, measured, .. } = self;
        numbers.extend(numbers.len() as u32..count as u32);
        pool.reset(f32::INFINITY);
        let mut start = 0;
        while start < count {
            // As the bound falls, ever longer runs bring as many rows.
            let end = count.min(start + start.clamp(4 * size, RUN.max(4 * size)).next_multiple_of(16));
            pool.offer(&estimates[start..end], &numbers[start..end]);
            if pool.len() >= 3 * size && end < count {
                pool.tighten(size, size / 2);
            }
            start = end;
        }
        pool.tighten(size, size / 8);
        pool.ids().clone_into(places);
        places.sort_unstable();
        let take = |&place: &u32| std::mem::replace(&mut estimates[place as usize], f32::from_bits(MEASURED));
        measured.extend(places.iter().map(take));
        !places.is_empty()
    }

    /// Leaves as witnesses the `fewest` nearest rows, and all below `bound`. Returns the distance beyond which no later row
    /// can be one, which was `horizon`.
    fn elect(&mut self, horizon: f64, fewest: usize, bound: f64) -> f64 {
        let estimates = &self.measured[self.measured.len() - self.distances.len()..];
        let round = self.distances.iter().copied().zip(estimates.iter().copied());
        self.witnesses.extend(round.filter(|&(distance, _)| f64::from(distance) <= horizon));
        let kept = fewest.max(self.witnesses.iter().filter(|&&(distance, _)| f64::from(distance) < bound).count());
        if self.witnesses.len() <= kept {
            return horizon;
        }
        let by_distance = |a: &(f32, f32), b: &(f32, f32)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1));
        let (last, _) = *self.witnesses.select_nth_unstable_by(kept - 1, by_distance).1;
        self.witnesses.truncate(kept);
        bound.max(last.into())
    }

    /// How many rows must be measured, going by how much later the witnesses came than perfect estimates would have had
    /// them. If they are spread evenly over the rows measured, that is more than have been.
    fn needed(&self, recall: f32) -> usize {
        let sample = self.witnesses.iter().step_by(self.witnesses.len().div_ceil(MOST_WITNESSES).max(1));
        // Rows that tie for an estimate could have come in any order, so each counts half.
        let halves =
            |own: f32| self.measured.iter().map(move |&other| u32::from(other < own) + u32::from(other <= own));
        let ranks = sample.clone().map(|&(_, own)| 0.5 * halves(own).sum::<u32>() as f32).sum::<f32>();
        let witnesses = self.witnesses.len() as f32;
        let delay = (ranks / sample.len().max(1) as f32 - 0.5 * witnesses).max(0.0);
        // Fitted to the hardest filters: those whose matches all lie far from the query. It is 7 at a recall of 0.95.
        let patience = (2.15 * (1.0 - recall).powf(-0.4)).max(3.5);
        // There can be no delay unless many of the rows measured are not witnesses.
        ((witnesses + patience * delay) as usize).max(first_round(self.witnesses.len()))
    }
}
