//! What a search gives.

use std::fmt;

use serde::Serialize;
use serde_json::Value;
use tantivy::DocAddress;

use crate::{Explanation, Key};

/// The hits of a search, with what else it asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// The page.
    pub hits: Vec<Hit>,
    /// One for each [`Search::facet`](crate::Search::facet).
    pub facets: Vec<Facet>,
    /// If [`Search::explain`](crate::Search::explain) asked for it.
    pub explanation: Option<Explanation>,
}

/// The commonest values of a field.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Facet {
    /// Its name.
    pub field: String,
    /// Each value and the number of documents that have it, by falling number and then by value.
    pub counts: Vec<(Value, u64)>,
}

/// A document that a search found, or one of its [`windows`](crate::Search::windows). Hits come best first, and ties by rising key.
#[derive(Clone)]
pub struct Hit {
    /// The document's key.
    pub key: Key,
    /// Its true distance, also in an approximate search: by the part that re-ranks, by
    /// [`Fusion::Distances`](crate::Fusion::Distances), or else by the first similarity part. Infinite if there is none,
    /// or the document lacks its field.
    pub distance: f64,
    /// Rises with relevance. For words alone it is BM25, and by a filter alone 0.
    pub score: f64,
    /// If it has several objects in that part's field, the place of the nearest among them.
    pub object: Option<usize>,
    /// One for each of the search's parts, and last for one that re-ranks. Empty if there is just one, with at most one
    /// object and that no series: the fields above then say it all.
    pub parts: Vec<HitPart>,
    /// Where the searcher that found it has it.
    pub(super) address: DocAddress,
}

/// What one part of a search makes of a hit.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HitPart {
    /// The score that a search of this part alone would give, unless the document lacks its field or all of its words.
    pub score: Option<f64>,
    /// Likewise the distance.
    pub distance: Option<f64>,
    /// Where the nearest window starts, if the part's field holds series.
    pub offset: Option<usize>,
    /// Its rank from 1, if that counted in a fusion by ranks.
    pub rank: Option<usize>,
    /// What the part added to the fused score.
    pub share: Option<f64>,
    /// For each object of the query, and then of the liked examples, the document's nearest.
    pub matches: Vec<ObjectMatch>,
}

/// The object of a document that is nearest to one of the query's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ObjectMatch {
    /// Its place among the document's objects in the field. Of equally near ones it is the first.
    pub object: usize,
    /// The true distance of the two.
    pub distance: f64,
}

impl Hit {
    /// One that tells nothing of objects or parts.
    pub(super) fn bare(key: Key, address: DocAddress, distance: f64, score: f64) -> Self {
        Self { key, distance, score, object: None, parts: Vec::new(), address }
    }

    /// The place of the window's first value in its series, from 0, by the first part that has a window.
    pub fn offset(&self) -> Option<usize> {
        self.parts.iter().find_map(|part| part.offset)
    }
}

impl PartialEq for Hit {
    /// Equal answers are equal however their segments lie.
    fn eq(&self, other: &Self) -> bool {
        (&self.key, self.distance, self.score, self.object, &self.parts)
            == (&other.key, other.distance, other.score, other.object, &other.parts)
    }
}

impl fmt::Debug for Hit {
    /// Without the address, which would tell how many hidden documents come before it.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { key, distance, score, object, parts, address: _ } = self;
        let mut hit = formatter.debug_struct("Hit");
        hit.field("key", key).field("distance", distance).field("score", score).field("object", object);
        hit.field("parts", parts).finish()
    }
}
