//! What each way of searching a team's visible rows would cost, in about nanoseconds. The figures come from a fixed model
//! and from counts, so a query takes the same way on a busy machine, and whether or not its filter was cached.

use std::cell::Cell;

use super::Request;
use super::refine::Prices;
use super::shortlist::Shortlister;
use super::sieve::first_round;
use super::team::Lineup;

/// If more of the rows than this are visible, a copy of their postings is not worth its memory.
const LARGEST_SIEVED_SHARE: f32 = 0.75;
/// A way that may end in a dearer one must be so many times cheaper than that.
const SURE_GAIN: f32 = 2.0;
/// A longer list of hits is found by several searches of growing length. Under a permutation method the short ones cost
/// about as much as the last.
const LONGEST_SINGLE: usize = 20;
/// Keeping a candidate in the pool, ranking it, and finding that it is hidden.
const HIDDEN_CANDIDATE: f32 = 60.0;

pub(super) struct Costs {
    /// Of the rows, that is visible.
    pub(super) share: f32,
    /// Of an exact search.
    exact: f32,
    /// Of estimating every visible row and measuring the likeliest, if that beats an exact search.
    sieve: Option<f32>,
    /// Of refining a row.
    candidate: f32,
    /// The rows, for each that the calibration had.
    growth: f32,
    /// What a search through the lists is taken to cost with the shorter ones before it, as a multiple of its own cost.
    searches: f32,
    /// On the lists, by this query so far.
    spent: Cell<f32>,
}

impl Costs {
    pub(super) fn new(method: &Shortlister, lineup: &Lineup, request: Request) -> Self {
        let (visible, whole) = (lineup.visible_rows(), method.tuned.exact_cost * method.growth);
        let is_repeated = request.limit > LONGEST_SINGLE && method.finder.method().permutes();
        let plain = Self {
            share: 1.0,
            exact: whole,
            sieve: None,
            candidate: 0.0,
            growth: method.growth,
            searches: if is_repeated { SURE_GAIN } else { 1.0 },
            spent: Cell::new(0.0),
        };
        if visible == lineup.rows() {
            return plain;
        }
        let (share, Prices { candidate, scanned }) = (visible as f32 / lineup.rows() as f32, lineup.leader().prices());
        // A method's own exact search gains nothing from hidden rows.
        let exact =
            if method.finder.exact_cost().is_some() { whole.min(visible as f32 * scanned) } else { share * whole };
        let may_sieve = share <= LARGEST_SIEVED_SHARE && request.recall.is_some() && request.fixed.is_none();
        // The calibration tells how good the method's estimates are.
        let usual = || method.candidates_for(request).max(first_round(request.limit) as f32);
        let sieve = method.finder.estimating_cost(visible).filter(|&cost| may_sieve && cost < exact);
        let sieve = sieve.map(|estimating| estimating + 2.0 * usual() * candidate);
        Self { share, exact, sieve: sieve.filter(|&sieve| SURE_GAIN * sieve < exact), candidate, ..plain }
    }

    pub(super) fn favour_sieve(&self) -> bool {
        self.sieve.is_some()
    }

    /// Whether to read the lists at a setting that had this `cost` and so many `candidates` in the calibration.
    pub(super) fn favour_lists(&self, cost: f32, candidates: f32) -> bool {
        let with_sieve = |sieve: f32| sieve / SURE_GAIN - self.spent.get();
        self.of_lists(cost, candidates) < self.sieve.map_or(self.exact / self.searches, with_sieve)
    }

    /// Notes that they were read. A search that has to read them again and again soon turns to the sieve.
    pub(super) fn spend(&self, cost: f32, candidates: f32) {
        self.spent.set(self.spent.get() + self.of_lists(cost, candidates));
    }

    /// Hidden candidates are not refined.
    fn of_lists(&self, cost: f32, candidates: f32) -> f32 {
        let finding = (cost - candidates * self.candidate).max(0.0);
        let sifting = candidates * (self.share * self.candidate + (1.0 - self.share) * HIDDEN_CANDIDATE);
        (finding + sifting) * self.growth.max(1.0)
    }
}
