//! The search for the pictures that share a part with a query: votes, then a geometric check.

use super::geometry::{Pair, agreeing};
use super::place::Place;
use crate::{Error, Filter, Hit, Key, Matching, Near, Object, Recipe, Result, Search, Searcher};

/// So many of a query's first objects are used.
const VOTERS: usize = 128;
/// Each votes for so many documents.
const VOTES: usize = 2;
/// Spots that are farther apart are not alike.
const MAX_DISTANCE: f64 = 160.0;
/// Fewer pairs agree by chance.
const LEAST_AGREEING: usize = 5;

/// A query on a `sub-image` field. A hit's score is the number of its spots that lie as the query's do, or else 0.
#[derive(Clone, Debug)]
pub struct SubImage<'a> {
    searcher: Searcher,
    field: &'a str,
    objects: Vec<Object<'a>>,
    places: Vec<Place>,
    /// Leaves out the document that the objects came from.
    others: Option<Filter>,
}

impl<'a> SubImage<'a> {
    /// At least this many documents are checked.
    const CHECKED: usize = 30;

    /// From the objects that [`Extractor::sub_image`](crate::extract::Extractor::sub_image) made of a picture.
    pub fn new(
        searcher: &Searcher,
        field: &'a str,
        objects: impl IntoIterator<Item: Into<Object<'a>>>,
    ) -> Result<Self> {
        if searcher.schema().similarity(field).and_then(|similarity| similarity.recipe()) != Some(&Recipe::SubImage) {
            return Err(Error::InvalidSearch(format!("there is no sub-image field {field:?}")));
        }
        let objects = Vec::from_iter(objects.into_iter().take(VOTERS).map(Into::into));
        if objects.is_empty() {
            return Err(Error::InvalidSearch("the picture is too small or too plain to be found by its parts".into()));
        }
        let places = objects.iter().map(place).collect::<Result<_>>()?;
        Ok(Self { searcher: searcher.clone(), field, objects, places, others: None })
    }

    /// From a document's objects. That document is no hit.
    pub fn like(searcher: &Searcher, field: &'a str, key: impl Into<Key>) -> Result<Self> {
        let key = key.into();
        let document = searcher.get(&key)?.ok_or_else(|| Error::KeyNotFound(key.clone()))?;
        let name = searcher.schema().key_field().unwrap_or("_key");
        let itself = match key {
            Key::Integer(key) => Filter::equals(name, key),
            Key::Text(key) => Filter::equals(name, key),
        };
        Ok(Self { others: Some(!itself), ..Self::new(searcher, field, document.objects(field).cloned())? })
    }

    /// The whole search, to which words, filters and a page may be added. That page must end by hit number `reach`.
    /// Pages with the same `reach`, or with any up to 30, are slices of one list.
    pub fn search(&self, reach: usize) -> Search<'a> {
        self.check(Search::of(self.votes()), 0, reach)
    }

    /// The part that proposes documents, for a search that is built from parts. Pass that to [`check`](Self::check).
    pub fn votes(&self) -> Near<'a> {
        Near::any(self.field, self.objects.clone()).by(Matching::Votes(VOTES))
    }

    /// Re-ranks a search whose part number `part`, counting from 0, is [`votes`](Self::votes). Hits that fail the check
    /// come last, in their earlier order.
    pub fn check(&self, search: Search<'a>, part: usize, reach: usize) -> Search<'a> {
        let search = self.others.iter().fold(search, Search::filter);
        let query = self.clone();
        search.rerank_with(reach.max(Self::CHECKED), move |hits| {
            Ok(hits.iter().map(|hit| query.score(hit, part)).collect::<Result<_>>()?)
        })
    }

    fn score(&self, hit: &Hit, part: usize) -> Result<f64> {
        let no_part = || Error::InvalidSearch(format!("it has no part {part} (counting from 0)"));
        let matches = &hit.parts.get(part).ok_or_else(no_part)?.matches;
        let alike = Vec::from_iter(self.places.iter().zip(matches).filter(|(_, found)| found.distance <= MAX_DISTANCE));
        if alike.len() < LEAST_AGREEING {
            return Ok(0.0);
        }
        let document = self.searcher.document(hit)?;
        let places = document.objects(self.field).map(place).collect::<Result<Vec<_>>>()?;
        let pairs =
            alike.iter().filter_map(|(from, found)| Some(Pair::new(**from, *places.get(found.object)?, found.object)));
        let count = agreeing(&Vec::from_iter(pairs));
        Ok(if count < LEAST_AGREEING { 0.0 } else { count as f64 })
    }
}

fn place(object: &Object) -> Result<Place> {
    let place = match object {
        Object::U8(values) => Place::of(values),
        // As from JSON.
        _ => Place::of(&Vec::from_iter(object.to_f64s().into_iter().map(|value| value as u8))),
    };
    place.ok_or_else(|| Error::InvalidSearch("a sub-image query takes the objects that its extractor makes".into()))
}
