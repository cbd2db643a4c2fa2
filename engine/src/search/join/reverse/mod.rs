//! Reverse neighbours: the left documents of a join that have a given object among their neighbours.
//!
//! A document does not have it if `limit` others are nearer. Any such *witnesses* will do, however they were found and
//! whatever the distance is, so cheap ones are tried first and few documents need a search of their own.

mod depth;
mod witnesses;

use std::fmt;

use pivotry_codecs::keys::KeyRef;
use rayon::prelude::*;
use tantivy::DocAddress;

use self::witnesses::Witnesses;
use super::pace::Pace;
use super::side::Wish;
use super::sides::Sides;
use crate::search::plan::require;
use crate::search::rank::Recall;
use crate::similarity::Query;
use crate::{Error, Hit, Join, Key, Object, Result, Search, Searcher};

/// Finds the documents that have an object or a document among their nearest. Make it once for any number of questions.
pub struct Reverse {
    sides: Sides,
    /// The right side without its filter, which a target need not pass.
    targets: Searcher,
    way: Way,
}

/// How to come by the documents that may have a target among their nearest.
enum Way {
    /// So many of those nearest to it meet the recall target.
    Nearest(Wish),
    /// All of the left side, in the order of its rows, but for those that have witnesses.
    Sweep(Vec<DocAddress>, Witnesses),
}

struct Target<'a> {
    objects: &'a [Query<'a>],
    /// If it is a document on the right side.
    address: Option<DocAddress>,
    /// Without one it wins every tie.
    key: Option<KeyRef<'a>>,
}

impl Searcher {
    /// Prepares to ask which of a join's left documents have a given neighbour. Work runs in the current rayon pool.
    ///
    /// # Errors
    ///
    /// Those of [`Searcher::join`].
    pub fn reverse(&self, join: &Join) -> Result<Reverse> {
        let sides = Sides::new(self, join)?;
        let docs = sides.left.documents()?;
        let way = match depth::for_recall(&sides, &docs)? {
            Some(wish) => Way::Nearest(wish),
            None => Way::Sweep(docs, Witnesses::new(&sides)?),
        };
        Ok(Reverse { sides, targets: join.other.as_ref().unwrap_or(self).clone(), way })
    }
}

impl Reverse {
    /// The documents that would have `object` as a neighbour if it were on the right side and won every tie. They come by
    /// their distance from it, and then by key.
    ///
    /// # Errors
    ///
    /// [`UnfitObject`](crate::Error::UnfitObject).
    pub fn near<'a>(&self, object: impl Into<Object<'a>>) -> Result<Vec<Hit>> {
        self.near_any([object])
    }

    /// The same for a document with these objects.
    pub fn near_any<'a>(&self, objects: impl IntoIterator<Item: Into<Object<'a>>>) -> Result<Vec<Hit>> {
        let (field, objects) = (self.sides.right.field()?, Vec::from_iter(objects.into_iter().map(Into::into)));
        let fault = || format!("a query has from 1 to {} objects, not {}", Search::MAX_OBJECTS, objects.len());
        require((1..=Search::MAX_OBJECTS).contains(&objects.len()), fault)?;
        let objects = &objects.iter().map(|object| field.query(object)).collect::<Result<Vec<_>>>()?;
        self.find(&Target { objects, address: None, key: None })
    }

    /// The documents that have the one with this key as a neighbour, or would if it passed the right side's filter.
    ///
    /// # Errors
    ///
    /// [`KeyNotFound`](crate::Error::KeyNotFound), or [`InvalidSearch`](crate::Error::InvalidSearch) if the document
    /// has no object in the field.
    pub fn like(&self, key: impl Into<Key>) -> Result<Vec<Hit>> {
        let (key, name) = (key.into(), self.sides.right.field()?.name);
        let address = self.targets.locate(&key)?.ok_or_else(|| Error::KeyNotFound(key.clone()))?;
        let objects = &self.sides.right.objects(address)?;
        require(!objects.is_empty(), || format!("document {key} has no object in field {name:?}"))?;
        self.find(&Target { objects, address: Some(address), key: Some(key.borrowed()) })
    }

    fn find(&self, target: &Target) -> Result<Vec<Hit>> {
        let Sides { left, is_self_join, wish, watcher, .. } = &self.sides;
        let mut docs = Vec::new();
        match &self.way {
            Way::Nearest(wish) => docs = depth::nearest(left, target.objects, *wish)?,
            Way::Sweep(all, witnesses) => Pace::through(all, watcher, |step| {
                let runs = step.par_chunks(Witnesses::RUN).map(|run| witnesses.sift(&self.sides, run, target));
                runs.collect::<Result<Vec<_>>>().map(|runs| docs.extend(runs.into_iter().flatten()))
            })?,
        }
        docs.retain(|&doc| !is_self_join || Some(doc) != target.address);
        // What an approximate search finds are true witnesses too.
        let found = self.verify(&docs, target, wish.recall.or(Some(Search::DEFAULT_RECALL as f32)))?;
        // One witness that it missed would make a wrong hit.
        let found = self.verify(&Vec::from_iter(found.iter().map(|&(doc, _)| doc)), target, None)?;
        let mut hits = found.into_iter().map(|(doc, distance)| left.hit(doc, distance)).collect::<Result<Vec<_>>>()?;
        hits.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance).then_with(|| a.key.cmp(&b.key)));
        Ok(hits)
    }

    /// Those of `docs` for which a search finds too few witnesses, with their distances.
    fn verify(&self, docs: &[DocAddress], target: &Target, recall: Recall) -> Result<Vec<(DocAddress, f64)>> {
        let (Sides { left, wish, watcher, .. }, mut kept) = (&self.sides, Vec::new());
        Pace::through(docs, watcher, |docs| {
            let verdicts = self.sides.search(docs, recall, |doc, objects, neighbours| {
                let distance = left.distance(target.objects, objects);
                let others = neighbours.filter(|other| Some(other.address) != target.address);
                let witnesses = others.filter(|other| (other.cost, Some(other.key)) < (distance, target.key)).count();
                Ok((distance <= wish.radius && witnesses < wish.limit).then_some((doc, distance)))
            });
            verdicts.map(|verdicts| kept.extend(verdicts.into_iter().flatten()))
        })?;
        Ok(kept)
    }
}

impl fmt::Debug for Reverse {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Reverse").finish_non_exhaustive()
    }
}
