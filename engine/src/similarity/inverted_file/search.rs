//! First the rows that score above zero, then, if those are too few, the unrelated ones, and last those below zero.

use pivotry_codecs::keys::KeyColumn;
use pivotry_codecs::term_lists::{Scores, TermLists};
use pivotry_codecs::{Damage, RowSet, split_key};
use rustc_hash::FxHashSet;

use super::scoring::Terms;
use crate::similarity::finder::{Kept, reuse};
use crate::similarity::refine::Sink;
use crate::similarity::store::Tile;

/// When so many rows wait, the best are measured. The bound that this gives keeps most later rows from waiting.
const WAITING: usize = 256;
/// If fewer than one document in so many is unrelated, the lists find them sooner than a walk does.
const LONGEST_WALK: usize = 32;

#[derive(Default)]
struct Buffers {
    scores: Scores,
    waiting: Vec<u64>,
    /// The rows that the sink has had.
    given: Vec<u32>,
}

thread_local!(static BUFFERS: Kept<Buffers> = Kept::default());

pub(super) fn search(
    (postings, keys): (&TermLists, &KeyColumn),
    (query, terms): (&[u8], &Terms),
    hidden: &RowSet,
    sink: &mut Sink,
) -> Result<(), Damage> {
    reuse(&BUFFERS, |buffers| {
        buffers.give_best(postings, terms, 0.0, |row| !hidden.contains(row), sink)?;
        if sink.bound() < terms.unrelated() {
            return Ok(());
        }
        let mut given = FxHashSet::from_iter(buffers.given.iter().copied());
        if give_by_key(keys, (query, terms), hidden, &mut given, sink)? {
            return Ok(());
        }
        buffers.give_best(postings, terms, f32::MIN, |row| !hidden.contains(row) && !given.contains(&row), sink)
    })
}

impl Buffers {
    /// Gives the `wanted` rows that may score above `least` and be within the sink's bound.
    fn give_best(
        &mut self,
        postings: &TermLists,
        terms: &Terms,
        least: f32,
        wanted: impl Fn(u32) -> bool,
        sink: &mut Sink,
    ) -> Result<(), Damage> {
        let Self { scores, waiting, given } = self;
        let floor = |sink: &Sink| terms.floor(sink.bound()).max(least);
        let (mut sweep, mut more) = (scores.sweep(postings, &terms.factors, terms.gain)?, true);
        given.clear();
        waiting.clear();
        while more {
            more = sweep.advance(floor(sink), WAITING.max(sink.limit().saturating_mul(8)), waiting);
            let mut batch = sink.limit().max(1);
            while !waiting.is_empty() {
                let (best, before) = (batch.min(waiting.len()), given.len());
                waiting.select_nth_unstable(best - 1);
                given.extend(waiting.drain(..best).map(|key| split_key(key).1).filter(|&row| wanted(row)));
                sink.refine(&given[before..])?;
                let floor = floor(sink);
                waiting.retain(|&key| -split_key(key).0 > floor);
                batch = batch.saturating_mul(4);
            }
        }
        Ok(())
    }
}

/// Unrelated rows tie, and keys settle ties. So this gives rows by rising key until enough documents are no farther than
/// an unrelated one, and no later key can matter. Returns false if it gave up.
fn give_by_key(
    keys: &KeyColumn,
    (query, terms): (&[u8], &Terms),
    hidden: &RowSet,
    given: &mut FxHashSet<u32>,
    sink: &mut Sink,
) -> Result<bool, Damage> {
    let (source, mut tile) = (sink.source, Tile::default());
    let (mut ruler, mut near, mut far) = (source.space.ruler(query), 0, 0);
    for doc in keys.docs_by_key() {
        if near >= sink.limit() || far / LONGEST_WALK > near + LONGEST_WALK {
            return Ok(near >= sink.limit());
        }
        let mut nearest = f64::INFINITY;
        for row in source.owners.rows(doc?)? {
            let row = row?;
            if !hidden.contains(row) {
                let distance = ruler.distance(source.store.read(&[row], &mut tile)?[0], f64::INFINITY);
                nearest = nearest.min(distance);
                if given.insert(row) {
                    sink.offer(row, distance)?;
                }
            }
        }
        near += usize::from(nearest <= terms.unrelated());
        far += usize::from(nearest > terms.unrelated() && nearest.is_finite());
    }
    Ok(true)
}
