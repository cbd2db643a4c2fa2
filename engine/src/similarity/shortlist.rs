//! Approximate search in a team of columns: a method's candidates, for a recall target.

use std::io;
use std::sync::Arc;

use fastrand::Rng;
use pivotry_codecs::container::Container;
use pivotry_codecs::{Damage, Pool, split_key};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::census::Census;
use super::collector::Collector;
use super::costs::Costs;
use super::finder::{Ask, Finder, Job, Out, Stored};
use super::finders::Built;
use super::newcomers::{WITNESSES, telling_count};
use super::owners::inverse;
use super::recall::trials::{self, Examiner, FEWEST_TRIALS};
use super::recall::{Calibration, Horizon, Setting, Trial, Tuning, usual_cost};
use super::refine::Prices;
use super::sieve::Estimated;
use super::team::Lineup;
use super::{Method, Part, Request, Similarity, finders};
use crate::Result;
use crate::meter::Meter;

/// If a method's exact search costs more than this for each row, many trials would take most of the build.
const DEAR_ROW: f32 = 4.0;

/// Pivots fit the rows that chose them a little better than later ones, which are taken to be missed this much more often.
const NEWCOMER_MISSES: f32 = 0.15;

/// A method with its calibration.
pub(super) struct Shortlister {
    pub(super) finder: Box<dyn Finder>,
    /// Whether its exact search beats a scan.
    pub(super) answers_exactly: bool,
    pub(super) tuned: Arc<Tuned>,
    /// The rows, for each that the calibration had.
    pub(super) growth: f32,
    /// The share of them that came later.
    newcomers: f32,
    telling_count: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tuned {
    calibration: Calibration,
    /// What an exact search costs. No dearer setting is used.
    pub(super) exact_cost: f32,
    horizon: Horizon,
}

impl Tuned {
    pub(super) fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        out.add_json(&format!("{prefix}/calibration"), self)
    }

    pub(super) fn open(file: &Container, prefix: &str) -> Result<Self, Damage> {
        file.section(&format!("{prefix}/calibration"))?.json()
    }
}

/// Buffers that are kept from one query to the next.
#[derive(Default)]
pub(super) struct Shortlist {
    place: Vec<f32>,
    /// Whether `place` is that of the query and the team at hand.
    pub(super) is_placed: bool,
    pool: Pool,
    useful: Useful,
}

impl Shortlist {
    pub(super) fn rows(&self) -> &[u32] {
        &self.useful.rows
    }
}

/// The candidates that are not hidden.
#[derive(Default)]
struct Useful {
    rows: Vec<u32>,
    docs: FxHashSet<(usize, u32)>,
    ranked: Vec<u64>,
}

impl Useful {
    /// Takes all of `pool`, with the likeliest `first` in order at the front. A ruler gains from a bound that falls early.
    fn take_all(&mut self, pool: &Pool, first: usize) {
        self.rows.clear();
        if first == 0 {
            return self.rows.extend_from_slice(pool.ids());
        }
        pool.rank_first(first, &mut self.ranked);
        self.rows.extend(self.ranked.iter().map(|&key| split_key(key).1));
    }

    /// Takes them from `pool`. If they make `k` documents, returns how many places among the nearest rows it takes to.
    fn sift(&mut self, pool: &Pool, lineup: &Lineup, k: usize) -> Result<Option<f32>, Damage> {
        let mut by_rank = None;
        self.rows.clear();
        self.docs.clear();
        pool.rank(&mut self.ranked);
        let rows = self.ranked.iter().map(|&key| split_key(key).1);
        for (row, place) in rows.zip(1..) {
            let (member, Part { column, shown, .. }, own_row) = lineup.locate(row);
            if !shown.contains(own_row) {
                continue;
            }
            self.rows.push(row);
            if !lineup.is_one_to_one() {
                self.docs.insert((member, column.owners.doc(own_row)?));
            }
            by_rank = by_rank.or((self.documents(lineup) == k).then_some(place as f32));
        }
        // Estimates can put a row too early, so the share of all the candidates has a say as well.
        Ok(by_rank.map(|places| places.max(k as f32 * pool.len() as f32 / self.documents(lineup) as f32)))
    }

    fn documents(&self, lineup: &Lineup) -> usize {
        if lineup.is_one_to_one() { self.rows.len() } else { self.docs.len() }
    }
}

impl Shortlister {
    /// Builds and calibrates `method`, and returns the order in which the rows must be stored, and the census of its
    /// pivots if it has a frame. `store` gets that order early, and runs beside the calibration.
    pub(super) fn build(
        method: Method,
        job: Job,
        store: impl FnOnce(&[u32]) -> io::Result<()>,
    ) -> io::Result<(Self, Vec<u32>, Option<Census>)> {
        let (rng, space) = (&mut Rng::with_seed(0), job.space.as_ref());
        let examiner = Examiner { space, store: job.rows, finder: None };
        let (answers_exactly, prices) =
            (finders::answers_exactly(job.similarity, method), Prices::new(space, job.reading));
        let count = match method {
            _ if !answers_exactly && space.screen().is_none() && prices.scanned > 100.0 => FEWEST_TRIALS,
            Method::SketchLists => trials::most(space),
            // The others take longer over each.
            _ => 2 * FEWEST_TRIALS,
        };
        let (mut rows, held_out) = if answers_exactly {
            Default::default()
        } else {
            trials::of_rows(examiner, count, rng).map_err(io::Error::other)?
        };
        let Built { mut rivals, order, homes } = finders::build(method, Job { held_out: &held_out, ..job }, rng)?;
        let census = Some(homes).filter(|homes| !homes.is_empty()).map(|homes| Census::of(&homes, &held_out));
        let first = rivals[0].as_ref();
        // Queries by inner product are often of another kind than the objects, such as users and products.
        let strangers = first.meets_strangers().then(|| trials::of_strangers(examiner, job.similarity.width(), rng));
        let (mut strangers, places) =
            (strangers.transpose().map_err(io::Error::other)?.unwrap_or_default(), inverse(&order));
        rows.iter_mut().chain(&mut strangers).for_each(|trial| trial.renumber(&places));
        if answers_exactly && !first.least_knobs(1).is_empty() {
            let store = &job.rows.only(&order);
            let dear = first.exact_cost().is_some_and(|cost| cost > DEAR_ROW * job.rows.len() as f32);
            let count = if dear { FEWEST_TRIALS } else { count };
            rows = trials::of_rows(Examiner { space, store, finder: Some(first) }, count, rng)
                .map_err(io::Error::other)?
                .0;
        }
        let place = |trial: &mut Trial| first.place(trial.query.row(), &mut trial.place, &Meter::default());
        rows.par_iter_mut().chain(&mut strangers).try_for_each(place).map_err(io::Error::other)?;

        let exact_cost = first.exact_cost().unwrap_or(job.rows.len() as f32 * prices.scanned);
        let mut calibrated = Ok((0, Calibration::default()));
        let tuning = |rival: usize| Tuning { finder: rivals[rival].as_ref(), candidate: prices.candidate, exact_cost };
        let calibrate = || {
            let contest = (0..rivals.len()).filter(|_| rivals.len() > 1).map(|rival| usual_cost(&tuning(rival), &rows));
            let costs = contest.collect::<Result<Vec<f32>>>()?;
            let best = (0..costs.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).unwrap_or(0);
            Calibration::new(&tuning(best), &rows, &strangers).map(|calibration| (best, calibration))
        };
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| calibrated = calibrate());
            store(&order)
        })?;
        let (best, calibration) = calibrated.map_err(io::Error::other)?;
        let horizon = if strangers.is_empty() { Horizon::of(&rows, space.has_families()) } else { Horizon::default() };
        let (finder, tuned) = (rivals.swap_remove(best), Arc::new(Tuned { calibration, exact_cost, horizon }));
        Ok((Self { finder, answers_exactly, tuned, growth: 1.0, newcomers: 0.0, telling_count: None }, order, census))
    }

    /// Opens a method that has no frame.
    pub(super) fn open(method: Method, field: &Similarity, stored: &Stored) -> Result<Self, Damage> {
        let (finder, tuned) = (finders::open(method, field, stored)?, Tuned::open(&stored.file, &stored.prefix)?);
        let answers_exactly = finders::answers_exactly(field, method);
        Ok(Self { finder, answers_exactly, tuned: Arc::new(tuned), growth: 1.0, newcomers: 0.0, telling_count: None })
    }

    pub(super) fn shared(finder: Box<dyn Finder>, tuned: Arc<Tuned>, growth: f32, newcomers: f32) -> Self {
        Self { finder, answers_exactly: false, tuned, growth, newcomers, telling_count: telling_count(newcomers) }
    }

    /// How many neighbours to ask for in a second search, if the hits are farther than the trials' were.
    pub(super) fn widen(&self, lineup: &Lineup, k: usize, found: &Collector) -> Option<usize> {
        let density = self.growth * lineup.visible_rows() as f32 / lineup.rows() as f32;
        self.tuned.horizon.widen(k, density, found.nearest(), found.bound())
    }

    /// Whether the hits are so near each other that their prefixes cannot tell them apart. Sketch lists give such a cluster
    /// a pivot of its own.
    pub(super) fn is_in_tight_cluster(&self, k: usize, found: &Collector) -> bool {
        self.finder.method().permutes() && self.tuned.horizon.is_tight(k, found.bound())
    }

    /// Whether the best candidates of the last shortlist are nearly all newcomers. The query then lies where the pivots
    /// were not chosen for, and the calibration says little of it.
    pub(super) fn is_among_newcomers(&self, lineup: &Lineup, shortlist: &mut Shortlist) -> Result<bool, Damage> {
        let Some(telling) = self.telling_count else { return Ok(false) };
        shortlist.pool.rank_first(WITNESSES, &mut shortlist.useful.ranked);
        let mut count = 0;
        for &key in shortlist.useful.ranked.iter().take(WITNESSES) {
            let (_, part, row) = lineup.locate(split_key(key).1);
            count += usize::from(part.column.newcomers.contains(row)?);
        }
        Ok(count >= telling)
    }

    /// Whether the lists may be read for this request, which depends on the query too.
    pub(super) fn may_serve(&self, lineup: &Lineup, request: Request, costs: &Costs) -> bool {
        let asked = request.limit as f32 * lineup.rows() as f32 / lineup.visible_rows() as f32;
        let has_setting = |familiarity| self.setting(request, asked, familiarity, costs).is_some();
        let is_probed = || self.tuned.calibration.probe().is_some() && (costs.share == 1.0 || has_setting(1.0));
        lineup.visible_rows() > 0 && request.recall.is_some() && (is_probed() || has_setting(0.0))
    }

    /// About how many candidates the request would have without a filter.
    pub(super) fn candidates_for(&self, request: Request) -> f32 {
        let setting = request
            .recall
            .and_then(|recall| self.tuned.calibration.setting(self.finder.as_ref(), request.limit as f32, recall, 1.0));
        setting.map_or(0.0, |setting| self.finder.candidates(&setting.knobs))
    }

    /// What should find the nearest `asked` rows, unless another way is cheaper.
    fn setting(&self, request: Request, asked: f32, familiarity: f32, costs: &Costs) -> Option<Setting> {
        let recall = 1.0 - (1.0 - request.recall?) / (1.0 + NEWCOMER_MISSES * self.newcomers);
        let for_recall = |recall: f32| {
            self.tuned.calibration.setting(self.finder.as_ref(), asked / self.growth, recall, familiarity)
        };
        match request.fixed {
            None => for_recall(recall)
                .filter(|setting| costs.favour_lists(setting.cost, self.finder.candidates(&setting.knobs))),
            // The method is used whatever it costs, and whatever it can reach.
            Some(_) => [recall, 0.9, 0.5, 0.0].into_iter().find_map(for_recall),
        }
    }

    /// See [`Finder::estimate`].
    pub(super) fn estimate<'a>(
        &self,
        (lineup, query): (&Lineup<'a>, &[u8]),
        shortlist: &mut Shortlist,
        estimates: &mut [f32],
        meter: &Meter,
    ) -> Result<Option<Estimated<'a>>> {
        self.place(query, shortlist, meter)?;
        self.finder.estimate(
            &Ask { query, place: &shortlist.place, absent: &[], fixed: None, meter },
            lineup,
            estimates,
        )
    }

    fn place(&self, query: &[u8], shortlist: &mut Shortlist, meter: &Meter) -> Result<()> {
        if !std::mem::replace(&mut shortlist.is_placed, true) {
            shortlist.place.clear();
            self.finder.place(query, &mut shortlist.place, meter)?;
        }
        Ok(())
    }

    /// Leaves rows of at least `k` documents in `shortlist`, none of them hidden. Returns false if an exact search is
    /// asked for, or is better.
    ///
    /// Hidden rows, and a document's further rows, take up places among the nearest. So the method is asked for as
    /// many more as their share calls for, and again if they prove to take more places near this query.
    ///
    /// Among twice the rows, the nearest k lie as near as the nearest k / 2 did. So they are in the lists that the
    /// calibration reads for k / 2, and the method keeps twice the candidates.
    pub(super) fn shortlist(
        &self,
        lineup: &Lineup,
        query: &[u8],
        (request, costs): (Request, &Costs),
        shortlist: &mut Shortlist,
        meter: &Meter,
    ) -> Result<bool> {
        let (Request { limit: k, fixed, .. }, calibration, rows) = (request, &self.tuned.calibration, lineup.rows());
        let mut asked = k as f32 * rows as f32 / lineup.visible_rows() as f32;
        // Placing a query can cost many distances, so it waits until some setting is of use.
        let mut next = self.setting(request, asked, 0.0, costs);
        if next.is_none() && !self.may_serve(lineup, request, costs) {
            return Ok(false);
        }
        self.place(query, shortlist, meter)?;
        let Shortlist { place, pool, useful, .. } = shortlist;
        let ask = &Ask { query, place, absent: &[], fixed, meter };
        let mut familiarity = 0.0;
        if let Some(knobs) = calibration.probe() {
            familiarity = self.finder.propose(ask, knobs, pool)?.map_or(0.0, |found| found.familiarity);
            next = self.setting(request, asked, familiarity, costs);
        }
        let source = lineup.leader();
        let in_order = match source.native() {
            Some(_) => 0,
            None if source.space.cost(source.store.bytes() / source.store.len().max(1)) < 60.0 => k.saturating_mul(3),
            None => usize::MAX,
        };
        while let Some(setting) = next {
            meter.check()?;
            if self.finder.propose(ask, &setting.knobs, pool)?.is_none() {
                break;
            }
            costs.spend(setting.cost, self.finder.candidates(&setting.knobs));
            let places = if lineup.visible_rows() == rows && lineup.is_one_to_one() {
                useful.take_all(pool, in_order);
                (pool.len() >= k).then_some(k as f32)
            } else {
                useful.sift(pool, lineup, k)?
            };
            // Scattered deletes vary the count by about its root, and a scattered filter by more.
            let by_chance = asked.sqrt().max(asked * ((1.0 - costs.share) / k as f32).sqrt());
            if places.is_some_and(|places| places <= asked + by_chance.min(0.25 * asked)) {
                return Ok(true);
            }
            // With no match at all nearby, there is no telling how far the lists would have to be read.
            if fixed.is_some() && asked > rows as f32 || useful.rows.is_empty() && costs.favour_sieve() {
                break;
            }
            // Twice as many, because the last of the nearest are found less often than the first.
            asked = 2.0 * asked.max(places.unwrap_or(pool.len() as f32));
            next = self.setting(request, asked, familiarity, costs);
        }
        Ok(false)
    }
}
