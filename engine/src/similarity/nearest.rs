use rayon::prelude::*;

use super::collector::{Collector, Neighbour};
use super::costs::Costs;
use super::finder::{Kept, reuse};
use super::refine::{Buffers, Sink, Source};
use super::scan::scan_together;
use super::shortlist::{Shortlist, Shortlister};
use super::sieve::Sieve;
use super::team::Lineup;
use super::{Part, Query, Team};
use crate::Result;
use crate::meter::Meter;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Request {
    pub limit: usize,
    /// `None` asks for the exact answer.
    pub recall: Option<f32>,
    /// See [`Ask::fixed`](super::finder::Ask::fixed).
    pub fixed: Option<(usize, usize)>,
    /// An exact search returns nothing farther. An approximate one ignores it.
    pub within: f64,
}

impl Request {
    /// Without what `method` has no use for.
    fn for_method(self, method: &Shortlister) -> Self {
        Self { fixed: self.fixed.filter(|_| method.finder.method().permutes()), ..self }
    }
}

/// Fewer exact queries than this are faster one at a time.
const FEWEST_TOGETHER: usize = 8;
const MOST_TOGETHER: usize = 512;
/// The most neighbours that a pass with a radius holds for one query, ties included.
const MOST_HELD: usize = 2048;

/// Each further search for a query among newcomers, or in a tight cluster, is for so many times the neighbours.
const WIDER: usize = 5;

const START_RECALL: f32 = 0.8;
const LONGEST_START: usize = 1_000;

#[derive(Default)]
struct Scratch {
    buffers: Buffers,
    shortlist: Shortlist,
    sieve: Sieve,
    /// The candidates of each member of a team.
    hands: Vec<Vec<u32>>,
}

thread_local!(static BUFFERS: Kept<Scratch> = Kept::default());

/// The nearest live documents by rising distance: `limit` of them if there are so many, and all that tie with the last.
pub(crate) fn nearest(
    (teams, parts): (&[Team], &[Part]),
    query: &Query,
    request: Request,
    meter: &Meter,
) -> Result<Vec<Neighbour>> {
    let radius = if request.recall.is_none() { request.within } else { f64::INFINITY };
    let (mut collector, query) = (among(parts, Collector::new(request.limit).within(radius)), query.row());
    meter.check()?;
    reuse(&BUFFERS, |scratch| {
        for team in teams {
            let lineup = &Lineup::new(team, parts);
            scratch.buffers.expect(lineup);
            if let Some(method) = team.shortlister.as_ref().filter(|_| wants_a_start(lineup, request)) {
                collector.repeats = true;
                let hasty = Request { recall: Some(START_RECALL), fixed: None, ..request };
                approximately(method, lineup, query, hasty, scratch, &mut collector, meter)?;
                collector.cut();
            }
            let answered = match team.shortlister.as_ref().filter(|_| lineup.visible_rows() > 0) {
                Some(method) => approximately(method, lineup, query, request, scratch, &mut collector, meter)?,
                None => false,
            };
            if answered && lineup.is_one_to_one() {
                continue;
            }
            for (part, source) in lineup.members().filter(|(part, _)| part.visible_rows() > 0) {
                let sink = &mut Sink::new(source, query, &mut scratch.buffers, &mut collector, meter);
                if answered { sink.complete()? } else { search_exactly(part, query, sink)? }
            }
        }
        Ok(collector.finish())
    })
}

/// Whether an exact search should follow an approximate one, whose hits make its metric bounds tight at once.
fn wants_a_start(lineup: &Lineup, request: Request) -> bool {
    request.recall.is_none() && request.limit <= LONGEST_START && has_bounds(lineup)
}

fn has_bounds(lineup: &Lineup) -> bool {
    lineup.members().any(|(part, _)| part.column.sweeping_cost(&part.shown).is_some())
}

fn search_exactly(part: &Part, query: &[u8], sink: &mut Sink) -> Result<()> {
    match part.miniatures(sink.source)? {
        Some((rows, miniatures)) => sink.refine_copied(rows, miniatures),
        None => part.column.search_exactly(query, &part.shown, sink),
    }
}

/// Whether [`nearest`] is sure to answer exactly, whatever the query.
pub(crate) fn will_be_exact((teams, parts): (&[Team], &[Part]), request: Request) -> bool {
    teams.iter().all(|team| approximate_way(team, &Lineup::new(team, parts), request).is_none())
}

/// How [`nearest`] will set out, in one line.
pub(crate) fn describe((teams, parts): (&[Team], &[Part]), request: Request) -> String {
    let mut ways = Vec::new();
    for team in teams {
        let lineup = &Lineup::new(team, parts);
        let way = approximate_way(team, lineup, request).unwrap_or_else(|| match &team.shortlister {
            Some(method) if method.answers_exactly => format!("{}, exact", method.finder.method()),
            Some(_) if has_bounds(lineup) => "metric bounds, exact".to_owned(),
            _ => if lineup.visible_rows() < lineup.rows() { "scan of the matches" } else { "scan" }.to_owned(),
        });
        if lineup.visible_rows() > 0 && !ways.contains(&way) {
            ways.push(way);
        }
    }
    if ways.is_empty() { "nothing to search".to_owned() } else { ways.join("; ") }
}

fn approximate_way(team: &Team, lineup: &Lineup, request: Request) -> Option<String> {
    let method = team.shortlister.as_deref().filter(|_| lineup.visible_rows() > 0)?;
    let (name, request) = (method.finder.method(), request.for_method(method));
    let costs = Costs::new(method, lineup, request);
    match method.may_serve(lineup, request, &costs) {
        true if costs.share < 1.0 => Some(format!("{name}, filter inside the lists")),
        true => Some(name.to_string()),
        false => costs.favour_sieve().then(|| format!("{name}, sketches of the matches")),
    }
}

/// Gives the collector a team's candidates. Returns false if the team must be searched exactly.
fn approximately(
    method: &Shortlister,
    lineup: &Lineup,
    query: &[u8],
    request: Request,
    scratch: &mut Scratch,
    collector: &mut Collector,
    meter: &Meter,
) -> Result<bool> {
    let Some(recall) = request.recall else { return Ok(false) };
    let request = request.for_method(method);
    let costs = &Costs::new(method, lineup, request);
    scratch.shortlist.is_placed = false;
    if from_lists(method, lineup, query, (request, costs), scratch, collector, meter)? {
        return Ok(true);
    }
    if !costs.favour_sieve() {
        return Ok(false);
    }
    let Scratch { buffers, shortlist, sieve, .. } = scratch;
    let room = sieve.room(lineup.visible_rows());
    let Some(estimated) = method.estimate((lineup, query), shortlist, room, meter)? else { return Ok(false) };
    sieve.run((lineup, &estimated), (query, recall), (buffers, collector), meter).map(|()| true)
}

/// Gives it the candidates in the lists near the query, and more of them if the query proves unlike the trials. Returns
/// false if another way is cheaper.
fn from_lists(
    method: &Shortlister,
    lineup: &Lineup,
    query: &[u8],
    (request, costs): (Request, &Costs),
    Scratch { buffers, shortlist, hands, .. }: &mut Scratch,
    collector: &mut Collector,
    meter: &Meter,
) -> Result<bool> {
    let mut refine = |limit: usize, shortlist: &mut Shortlist, collector: &mut Collector| {
        let found = method.shortlist(lineup, query, (Request { limit, ..request }, costs), shortlist, meter)?;
        let measure = |source, rows: &[u32]| {
            let mut sink = Sink::new(source, query, buffers, collector, meter);
            match (request.recall, request.fixed) {
                (Some(recall), None) => sink.refine_likely(rows, recall),
                _ => sink.refine(rows),
            }
        };
        found.then(|| lineup.deal(shortlist.rows(), hands, measure)).transpose().map(|_| found)
    };
    let answered = refine(request.limit, shortlist, collector)?;
    if !answered || request.fixed.is_some() {
        return Ok(answered);
    }
    let is_uncharted =
        method.is_among_newcomers(lineup, shortlist)? || method.is_in_tight_cluster(request.limit, collector);
    let wider = is_uncharted.then(|| request.limit.max(10).saturating_mul(WIDER));
    let mut next = method.widen(lineup, request.limit, collector).max(wider);
    let mut enough = 3 * shortlist.rows().len();
    while let Some(limit) = next {
        collector.repeats = true;
        let before = collector.cut();
        if !refine(limit, shortlist, collector)? {
            return Ok(false);
        }
        // Until three times the candidates have brought no better hit.
        let candidates = shortlist.rows().len();
        enough = if collector.cut() < before { 3 * candidates } else { enough };
        next = (is_uncharted && candidates < enough).then(|| limit.saturating_mul(WIDER));
    }
    Ok(true)
}

/// Whether [`nearest_together`] answers so many queries sooner than [`nearest`] does each.
pub(crate) fn gain_together(parts: &[Part], queries: usize, request: Request) -> bool {
    let mut methods = parts.iter().filter_map(|part| part.column.shortlister.as_ref());
    let scans = methods.all(|method| request.recall.is_none() && !method.answers_exactly);
    scans && !parts.iter().any(Part::sweeps_sooner) && queries.div_ceil(rayon::current_num_threads()) >= FEWEST_TOGETHER
}

/// Answers each query exactly, in the current rayon pool. There is at least one.
pub(crate) fn nearest_together(parts: &[Part], queries: &[&Query], limit: usize) -> Result<Vec<Vec<Neighbour>>> {
    let share = queries.len().div_ceil(rayon::current_num_threads());
    let groups = queries.par_chunks(share.div_ceil(share.div_ceil(MOST_TOGETHER)));
    let groups = groups.map(|queries| one_pass(parts, queries, || Collector::new(limit)));
    Ok(groups.collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten().collect())
}

/// The same on this thread, within the request's radius. A query with too many neighbours to hold gets `None`.
pub(crate) fn nearest_in_one_pass(
    parts: &[Part],
    queries: &[&Query],
    request: Request,
) -> Result<Vec<Option<Vec<Neighbour>>>> {
    let limit = request.limit.min(MOST_HELD / 2);
    let found = one_pass(parts, queries, || Collector::keeping(limit, MOST_HELD).within(request.within))?;
    let room = if limit == request.limit { MOST_HELD } else { limit };
    Ok(found.into_iter().map(|found| Some(found).filter(|found| found.len() < room)).collect())
}

fn one_pass(parts: &[Part], queries: &[&Query], collector: impl Fn() -> Collector) -> Result<Vec<Vec<Neighbour>>> {
    let queries = Vec::from_iter(queries.iter().map(|query| query.row()));
    let mut collectors = Vec::from_iter(queries.iter().map(|_| among(parts, collector())));
    for (part, source) in sources(parts) {
        scan_together(source, &part.shown, &queries, &mut collectors)?;
    }
    Ok(collectors.into_iter().map(Collector::finish).collect())
}

fn among(parts: &[Part], mut collector: Collector) -> Collector {
    collector.repeats = parts.iter().any(|part| !part.column.owners.is_one_to_one());
    collector
}

fn sources(parts: &[Part]) -> impl Iterator<Item = (&Part, Source<'_>)> {
    let numbered = parts.iter().zip(0..).filter(|(part, _)| part.visible_rows() > 0);
    numbered.map(|(part, number)| (part, part.column.source(number)))
}
