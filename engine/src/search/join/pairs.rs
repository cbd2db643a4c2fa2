//! A join's pairs, as a stream.

use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use tantivy::DocAddress;

use super::pace::Pace;
use super::sides::Sides;
use crate::search::rank::Entry;
use crate::similarity::Query;
use crate::{Error, Hit, Join, Key, Result, Searcher};

/// A step that finds more pairs than this is given up for a shorter one, unless each thread has just one document.
const MOST_PAIRS: usize = 1 << 20;

/// Two documents that are neighbours.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pair {
    /// The key of a document on the left side.
    pub left: Key,
    /// The key of one on the right side.
    pub right: Key,
    /// Their true distance, also in an approximate join.
    pub distance: f64,
}

impl Pair {
    /// The left and the right document, for [`Searcher::fields`] and its like on the searcher of each side.
    pub fn hits(&self) -> [Hit; 2] {
        // No segment has this number, so the key counts.
        [&self.left, &self.right].map(|key| Hit::bare(key.clone(), DocAddress::new(u32::MAX, 0), self.distance, 0.0))
    }
}

/// The pairs of a [`Join`], by the key of the document whose search found them, and then nearest first.
///
/// They are found a step at a time as they are asked for, in the current rayon pool. The lower bound of
/// [`size_hint`](Iterator::size_hint) tells how many are ready. The first error is the last item.
pub struct Pairs {
    sides: Sides,
    /// Whether each pair comes once, whichever of its documents has the other as a neighbour.
    is_undirected: bool,
    /// The left side, by rising key.
    docs: Vec<DocAddress>,
    /// `None` after the end.
    pace: Option<Pace>,
    ready: VecDeque<([DocAddress; 2], f64)>,
    /// Under a limit, for each document whose turn is to come, the earlier ones that have given a pair with it.
    paired: FxHashMap<DocAddress, Vec<DocAddress>>,
}

/// A neighbour that may make a pair.
struct Link {
    other: DocAddress,
    distance: f64,
    turn: Turn,
}

/// When the other document's own search could find the same pair.
#[derive(PartialEq)]
enum Turn {
    Never,
    Earlier,
    Later,
}

impl Searcher {
    /// The pairs of a join whose left side is this searcher.
    ///
    /// A self-join gives each pair once, with the lower key on the left, if either document has the other as a neighbour.
    /// Where the filters of the sides allow only one order, it has that.
    ///
    /// # Errors
    ///
    /// [`UnknownField`](crate::Error::UnknownField) and [`InvalidFilter`](crate::Error::InvalidFilter).
    /// [`InvalidSearch`](crate::Error::InvalidSearch) if the two fields measure differently, or if the radius, limit or
    /// recall is out of range. [`UnfitObject`](crate::Error::UnfitObject) for a left series that is too long to be a
    /// query.
    pub fn join(&self, join: &Join) -> Result<Pairs> {
        let mut sides = Sides::new(self, join)?;
        let keyed = sides.left.documents()?.into_iter().map(|doc| Ok((sides.left.key(doc)?, doc)));
        let mut keyed = keyed.collect::<Result<Vec<_>>>()?;
        keyed.par_sort_unstable();
        let docs = Vec::from_iter(keyed.iter().map(|&(_, doc)| doc));
        drop(keyed);
        sides.prepare(docs.len())?;
        Ok(Pairs {
            is_undirected: sides.is_self_join && !join.is_directed,
            pace: Some(Pace::new(docs.len(), &sides.watcher)),
            ready: VecDeque::new(),
            paired: FxHashMap::default(),
            sides,
            docs,
        })
    }
}

impl Pairs {
    fn has_limit(&self) -> bool {
        self.sides.wish.limit < usize::MAX
    }

    fn step(&mut self) -> Result<()> {
        let Some(mut pace) = self.pace.take() else { return Ok(()) };
        let Some(step) = pace.begin()? else { return Ok(()) };
        match self.search(&self.docs[step.clone()]) {
            Err(Error::Stopped) => pace.retreat(),
            found => {
                let found = found?;
                pace.finish(found.iter().map(Vec::len).sum::<usize>() < MOST_PAIRS * 2 / 5);
                step.zip(found).for_each(|(place, links)| self.accept(self.docs[place], links));
            }
        }
        self.pace = Some(pace);
        Ok(())
    }

    /// The links of each document. It stops if they are too many.
    fn search(&self, docs: &[DocAddress]) -> Result<Vec<Vec<Link>>> {
        let places = docs.iter().enumerate().map(|(number, &doc)| Ok((self.sides.left.place(doc)?, number)));
        let mut places = places.collect::<Result<Vec<_>>>()?;
        places.par_sort_unstable();
        let (by_row, count) = (Vec::from_iter(places.iter().map(|&(_, number)| docs[number])), AtomicUsize::new(0));
        let most = if docs.len() > rayon::current_num_threads() { MOST_PAIRS } else { usize::MAX };
        let found = self.sides.search(&by_row, self.sides.wish.recall, |doc, objects, neighbours| {
            let links = neighbours.filter_map(|neighbour| self.link(doc, objects, neighbour).transpose());
            let links = links.collect::<Result<Vec<_>>>()?;
            let is_too_many = !links.is_empty() && count.fetch_add(links.len(), Ordering::Relaxed) + links.len() > most;
            if is_too_many { Err(Error::Stopped) } else { Ok(links) }
        })?;
        let mut links = Vec::from_iter(docs.iter().map(|_| Vec::new()));
        places.into_iter().zip(found).for_each(|((_, number), found)| links[number] = found);
        Ok(links)
    }

    /// `None` if the pair is sure to be the other document's to give.
    fn link(&self, doc: DocAddress, objects: &[Query], neighbour: &Entry) -> Result<Option<Link>> {
        let (Sides { left, right, wish, .. }, &Entry { address: other, cost, key, .. }) = (&self.sides, neighbour);
        if !(self.is_undirected && left.contains(other) && right.contains(doc)) {
            return Ok(Some(Link { other, distance: cost, turn: Turn::Never }));
        }
        let turn = if key < left.key(doc)? { Turn::Earlier } else { Turn::Later };
        let back = if left.is_symmetric() { cost } else { left.distance(objects, &left.objects(other)?) };
        let is_given = turn == Turn::Earlier && !self.has_limit() && back <= wish.radius;
        Ok((!is_given).then_some(Link { other, distance: cost.min(back), turn }))
    }

    /// Takes the links of the document whose turn it is.
    fn accept(&mut self, doc: DocAddress, links: Vec<Link>) {
        let mut paired = self.paired.remove(&doc).unwrap_or_default();
        paired.sort_unstable();
        for Link { other, distance, turn } in links {
            let pair = match turn {
                Turn::Earlier if paired.binary_search(&other).is_ok() => continue,
                Turn::Earlier => [other, doc],
                Turn::Later | Turn::Never => [doc, other],
            };
            if turn == Turn::Later && self.has_limit() {
                self.paired.entry(other).or_default().push(doc);
            }
            self.ready.push_back((pair, distance));
        }
    }

    fn next_pair(&mut self) -> Result<Option<Pair>> {
        while self.ready.is_empty() && self.pace.is_some() {
            self.step()?;
        }
        let Some(([left, right], distance)) = self.ready.pop_front() else { return Ok(None) };
        let (left, right) = (self.sides.left.key(left)?, self.sides.right.key(right)?);
        Ok(Some(Pair { left: Key::owned(left), right: Key::owned(right), distance }))
    }
}

impl Iterator for Pairs {
    type Item = Result<Pair>;

    fn next(&mut self) -> Option<Result<Pair>> {
        self.next_pair().inspect_err(|_| (self.pace, self.ready) = Default::default()).transpose()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.ready.len(), None)
    }
}

impl fmt::Debug for Pairs {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Pairs").field("ready", &self.ready.len()).finish_non_exhaustive()
    }
}
