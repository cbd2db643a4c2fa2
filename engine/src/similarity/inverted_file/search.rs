//! First the rows that score above zero, then, if those are too few, the unrelated ones, and last those below zero.

use pivotry_codecs::keys::KeyColumn;
use pivotry_codecs::split_key;
use pivotry_codecs::term_lists::{Scores, TermLists};

use super::scoring::Terms;
use crate::Result;
use crate::meter::{Meter, Work};
use crate::similarity::finder::{Kept, reuse};
use crate::similarity::refine::Sink;
use crate::similarity::shown::Shown;
use crate::similarity::store::Tile;

/// When so many more rows wait, the worst are dropped, and no worse ones are taken after that.
const WAITING: usize = 64;
/// A bound is within this share of its score, unless terms collide or products cancel.
const USUAL_EXCESS: f32 = 0.01;
/// If fewer than one document in so many is unrelated, the lists find them sooner than a walk does.
const LONGEST_WALK: usize = 32;
/// About the nanoseconds that a walk takes to pass a hidden document.
const SKIP_COST: f32 = 10.0;

#[derive(Default)]
struct Buffers {
    scores: Scores,
    /// Rows with their negated bounds, as sort keys.
    waiting: Vec<u64>,
    /// The rows that the sink has had.
    given: Vec<u32>,
}

thread_local!(static BUFFERS: Kept<Buffers> = Kept::default());

pub(super) fn search(
    (lists, keys): (&TermLists, &KeyColumn),
    (query, terms): (&[u8], &Terms),
    shown: &Shown,
    sink: &mut Sink,
) -> Result<()> {
    reuse(&BUFFERS, |buffers| {
        buffers.given.clear();
        buffers.give_above(0.0, (lists, terms), shown, sink)?;
        if sink.bound() < terms.unrelated() {
            return Ok(());
        }
        match give_by_key(keys, (query, terms), shown, &mut buffers.given, sink)? {
            Walk::Finished => Ok(()),
            Walk::FewUnrelated => buffers.give_above(f32::MIN, (lists, terms), shown, sink),
            Walk::FewShown => buffers.give_the_rest(shown, sink),
        }
    })
}

impl Buffers {
    /// Gives every row that may score above `least` and be within the sink's bound.
    ///
    /// The best few bounds nearly always belong to the nearest rows, so a first pass keeps only those. The sink's bound
    /// then shows whether any that it dropped could matter.
    fn give_above(
        &mut self,
        least: f32,
        (lists, terms): (&TermLists, &Terms),
        shown: &Shown,
        sink: &mut Sink,
    ) -> Result<()> {
        let needed = |sink: &Sink| terms.floor(sink.bound()).max(least);
        let rows_a_document = if sink.source.owners.is_one_to_one() { 1 } else { 3 };
        for keep in [sink.limit().max(1).saturating_mul(rows_a_document), usize::MAX] {
            let floor = self.gather((lists, terms), needed(sink), keep, (shown, sink.meter))?;
            let (mut rest, mut batch) = (&self.waiting[..], sink.limit().max(1));
            while !rest.is_empty() {
                let (needed, before) = (needed(sink), self.given.len());
                let best = rest.split_off(..batch.min(rest.len())).unwrap_or_default().iter();
                self.given.extend(best.take_while(|&&key| bound(key) > needed).map(|&key| key as u32));
                sink.refine(&self.given[before..])?;
                batch = batch.saturating_mul(4);
            }
            if needed(sink) >= floor {
                break;
            }
        }
        Ok(())
    }

    fn give_the_rest(&mut self, shown: &Shown, sink: &mut Sink) -> Result<()> {
        let mut rest = shown.to_vec();
        self.given.sort_unstable();
        rest.retain(|row| self.given.binary_search(row).is_err());
        sink.refine(&rest)
    }

    /// Sets `waiting` to the new rows whose bounds are above a floor, the best first. Returns that floor, which rises
    /// from the given one to a little below the best `keep`.
    fn gather(
        &mut self,
        (lists, terms): (&TermLists, &Terms),
        mut floor: f32,
        keep: usize,
        (shown, meter): (&Shown, &Meter),
    ) -> Result<f32> {
        let Self { scores, waiting, given } = self;
        let (mut sweep, mut more) = (scores.sweep(lists, &terms.factors, terms.gain)?, true);
        given.sort_unstable();
        waiting.clear();
        while more {
            meter.check()?;
            more = sweep.advance(floor, WAITING + 2 * waiting.len(), waiting);
            if !shown.is_all() || !given.is_empty() {
                waiting.retain(|&key| shown.contains(key as u32) && given.binary_search(&(key as u32)).is_err());
            }
            if waiting.len() > keep {
                let last = bound(*waiting.select_nth_unstable(keep - 1).1);
                floor = floor.max(last - USUAL_EXCESS * last.abs());
                waiting.retain(|&key| bound(key) > floor);
            }
        }
        let (lists, postings) = sweep.size();
        meter.add(Work { lists: lists as u64, postings: postings as u64, distances: 0 });
        waiting.sort_unstable();
        Ok(floor)
    }
}

fn bound(key: u64) -> f32 {
    -split_key(key).0
}

/// How a walk by key has ended.
enum Walk {
    Finished,
    FewUnrelated,
    /// It has spent as long on hidden rows as a scan of the others takes.
    FewShown,
}

/// Unrelated rows tie, and keys settle ties. So this gives rows by rising key until enough documents are no farther than
/// an unrelated one, and no later key can matter.
fn give_by_key(
    keys: &KeyColumn,
    (query, terms): (&[u8], &Terms),
    shown: &Shown,
    given: &mut Vec<u32>,
    sink: &mut Sink,
) -> Result<Walk> {
    let (source, mut tile) = (sink.source, Tile::default());
    let (mut ruler, mut near, mut far) = (source.space.ruler(query), 0, 0);
    given.sort_unstable();
    let earlier = given.len();
    let (mut skipped, most_skipped) = (0usize, (sink.scanning_cost(shown) / SKIP_COST) as usize);
    for doc in keys.docs_by_key() {
        if near >= sink.limit() {
            break;
        } else if far / LONGEST_WALK > near + LONGEST_WALK {
            return Ok(Walk::FewUnrelated);
        } else if skipped > most_skipped {
            return Ok(Walk::FewShown);
        }
        sink.meter.check()?;
        let mut nearest = f64::INFINITY;
        for row in source.owners.rows(doc?)? {
            let row = row?;
            if shown.contains(row) {
                let distance = ruler.distance(source.store.read(&[row], &mut tile)?[0], f64::INFINITY);
                nearest = nearest.min(distance);
                sink.count(1);
                if given[..earlier].binary_search(&row).is_err() {
                    given.push(row);
                    sink.offer(row, distance)?;
                }
            }
        }
        near += usize::from(nearest <= terms.unrelated());
        far += usize::from(nearest > terms.unrelated() && nearest.is_finite());
        skipped += usize::from(!nearest.is_finite());
    }
    Ok(Walk::Finished)
}
