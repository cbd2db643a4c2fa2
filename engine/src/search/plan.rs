//! Checks a search, and turns its objects and examples into queries.

use std::ops::Range;

use pivotry_codecs::series::Series;
use tantivy::DocAddress;

use super::rank::{Field, Recall};
use super::request::Reranker;
use crate::similarity::{Query, recall_target};
use crate::{Error, Fusion, Key, Matching, Near, Result, Search, SearchPart, Searcher, Words};

/// A search that its searcher accepts.
pub(super) struct Plan<'a> {
    pub search: &'a Search<'a>,
    pub parts: Vec<BoundPart<'a>>,
    /// Absent if there is nothing to fuse.
    pub fusion: Option<Fusion>,
    pub rerank: Option<Box<BoundPart<'a>>>,
    pub distinct: Option<(Field<'a>, f64)>,
    /// The liked and disliked documents of all parts, sorted.
    pub examples: Vec<DocAddress>,
    pub recall: Recall,
    /// The places of the page in the list.
    pub page: Range<usize>,
}

pub(super) enum BoundPart<'a> {
    Near(BoundNear<'a>),
    Words(&'a Words<'a>),
}

pub(super) struct BoundNear<'a> {
    pub near: &'a Near<'a>,
    pub field: Field<'a>,
    /// The objects of the query, if it has any, and of each liked document.
    pub liked: Vec<Vec<Query<'a>>>,
    pub disliked: Vec<Vec<Query<'a>>>,
}

impl<'a> Plan<'a> {
    pub fn new(searcher: &'a Searcher, search: &'a Search<'a>) -> Result<Self> {
        let recall = recall_target(search.recall.unwrap_or(Search::DEFAULT_RECALL))?;
        let count = search.parts.len();
        require(count <= Search::MAX_PARTS, || {
            format!("it has {count} parts, but the limit is {}", Search::MAX_PARTS)
        })?;

        let mut examples = Vec::new();
        let mut bind = |part| BoundPart::new(searcher, part, &mut examples);
        let parts = search.parts.iter().map(&mut bind).collect::<Result<Vec<_>>>()?;
        let rerank = match search.rerank.as_deref() {
            Some((Reranker::Part(part), _)) => Some(Box::new(bind(part)?)),
            _ => None,
        };
        examples.sort_unstable();
        examples.dedup();

        if let Some(radius) = search.radius {
            require(!radius.is_nan(), || "the radius is not a number".to_owned())?;
            let measures = parts.iter().any(|part| part.near().is_some());
            require(measures, || "a radius needs a similarity part".to_owned())?;
        }
        if search.windows {
            check_windows(search, &parts)?;
        }
        let distinct = search.distinct.map(|(name, distance)| {
            require(!distance.is_nan(), || "the distance between distinct hits is not a number".to_owned())?;
            Result::<_>::Ok((Field::new(searcher.snapshot(), name)?, distance))
        });
        let (distinct, fusion, page) = (distinct.transpose()?, fusion(search, &parts)?, page(search)?);
        Ok(Self { search, parts, fusion, rerank, distinct, examples, recall, page })
    }

    /// Its part, if the search is only for the documents that are nearest to some objects, and those are no series.
    pub fn plain(&self) -> Option<&BoundNear<'a>> {
        let Search { radius, rerank, group_by, distinct, deadline, explain, .. } = self.search;
        let has_steps = radius.is_some() || rerank.is_some() || group_by.is_some() || distinct.is_some();
        let is_plain = !has_steps && deadline.is_none() && !explain && self.fusion.is_none();
        self.parts.first()?.near().filter(|part| is_plain && part.is_nearest() && !part.field.holds_series())
    }
}

impl<'a> BoundPart<'a> {
    fn new(searcher: &'a Searcher, part: &'a SearchPart<'a>, examples: &mut Vec<DocAddress>) -> Result<Self> {
        let weight = part.weight().unwrap_or(1.0);
        require((0.0..=1e12).contains(&weight), || format!("a weight must be from 0 to 1e12, not {weight}"))?;
        Ok(match part {
            SearchPart::Near(near) => Self::Near(BoundNear::new(searcher, near, examples)?),
            SearchPart::Words(words) => Self::Words(words),
        })
    }

    pub fn near(&self) -> Option<&BoundNear<'a>> {
        if let Self::Near(near) = self { Some(near) } else { None }
    }
}

impl<'a> BoundNear<'a> {
    fn new(searcher: &'a Searcher, near: &'a Near<'a>, examples: &mut Vec<DocAddress>) -> Result<Self> {
        let (snapshot, name) = (searcher.snapshot(), near.field);
        let (field, mut objects) = (Field::new(snapshot, name)?, near.objects.len());
        let too_many = || format!("the part on field {name:?} has over {} objects", Search::MAX_OBJECTS);
        require(objects <= Search::MAX_OBJECTS, too_many)?;
        require(objects + near.liked.len() > 0, || format!("the part on field {name:?} has no object and no example"))?;
        require(near.matching != Matching::Votes(0), || "each object must vote for at least one document".to_owned())?;
        let scale = near.scale.unwrap_or(1.0);
        require(scale.is_normal() && scale > 0.0, || format!("a scale must be finite and above 0, not {scale}"))?;

        let mut example = |key: &Key| {
            let address = searcher.locate(key)?;
            let elsewhere = || searcher.pool.as_ref()?.example(key, name);
            let queries = match address {
                Some(address) => field.queries_of(snapshot, address)?,
                None => elsewhere().ok_or_else(|| Error::KeyNotFound(key.clone()))?,
            };
            require(!queries.is_empty(), || format!("document {key} has no object in field {name:?}"))?;
            objects += queries.len();
            examples.extend(address);
            require(objects <= Search::MAX_OBJECTS, too_many).map(|()| queries)
        };
        let own = (!near.objects.is_empty()).then(|| near.objects.iter().map(|object| field.query(object)).collect());
        let liked = own.into_iter().chain(near.liked.iter().map(&mut example)).collect::<Result<_>>()?;
        let disliked = near.disliked.iter().map(&mut example).collect::<Result<_>>()?;
        let part = Self { near, field, liked, disliked };
        require(!field.holds_series() || part.has_one_length(), || {
            format!("the part on field {name:?} has series of different lengths, whose distances do not compare")
        })?;
        Ok(part)
    }

    fn has_one_length(&self) -> bool {
        let mut lengths =
            self.liked.iter().chain(&self.disliked).flatten().map(|query| Series::read(query.row()).len());
        let first = lengths.next();
        lengths.all(|length| Some(length) == first)
    }

    /// Whether it ranks by its distance, as votes and counter-examples do not.
    pub fn ranks_by_distance(&self) -> bool {
        self.disliked.is_empty() && !matches!(self.near.matching, Matching::Votes(_))
    }

    /// Whether that distance is the least from any of its objects.
    pub fn is_nearest(&self) -> bool {
        let takes_best = |objects: &[Query]| self.near.matching == Matching::Best || objects.len() == 1;
        self.ranks_by_distance() && matches!(&self.liked[..], [objects] if takes_best(objects))
    }
}

fn check_windows(search: &Search, parts: &[BoundPart]) -> Result<()> {
    let Search { fusion, rerank, group_by, distinct, facets, .. } = search;
    let fault = match parts {
        [BoundPart::Near(BoundNear { field, .. })] if !field.holds_series() => {
            format!("only series have windows, and field {:?} is of the kind {}", field.name, field.similarity.kind())
        }
        _ if fusion.is_some() || rerank.is_some() || group_by.is_some() || distinct.is_some() || !facets.is_empty() => {
            "a search for windows takes no fusion, re-ranking, groups, distinct hits or facets".to_owned()
        }
        [BoundPart::Near(part)] if part.is_nearest() && part.liked[0].len() == 1 => return Ok(()),
        _ => "a search for windows takes one series to look for, and no other part or example".to_owned(),
    };
    Err(Error::InvalidSearch(fault))
}

fn fusion(search: &Search, parts: &[BoundPart]) -> Result<Option<Fusion>> {
    let all_zero = !parts.is_empty() && search.parts.iter().all(|part| part.weight() == Some(0.0));
    require(!all_zero, || "all of its weights are 0".to_owned())?;
    if search.fusion == Some(Fusion::Distances) {
        let measure = parts.iter().all(|part| part.near().is_some_and(BoundNear::ranks_by_distance));
        let fault =
            "a sum of distances needs similarity parts, and takes no words, votes or disliked keys; fuse by weights";
        return require(measure && !parts.is_empty(), || fault.to_owned()).map(|()| search.fusion);
    }
    Ok((parts.len() > 1).then(|| search.chosen_fusion()))
}

fn page(search: &Search) -> Result<Range<usize>> {
    let Search { limit, offset, radius, .. } = *search;
    let usual = if radius.is_some() { usize::MAX } else { Search::DEFAULT_LIMIT };
    let end = offset.saturating_add(limit.unwrap_or(usual));
    if let Some((&(_, candidates), _)) = search.rerank.as_deref().zip(limit) {
        require(end <= candidates, || format!("it asks for hits up to number {end}, but re-ranks only {candidates}"))?;
    }
    Ok(offset..end)
}

pub(super) fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidSearch(fault())) }
}
