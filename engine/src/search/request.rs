use tantivy::DocAddress;

use crate::{Filter, Key, Object};

/// A question for a [`Searcher`](crate::Searcher). It borrows its field's name, and its object or words.
#[derive(Clone, Debug)]
#[must_use]
pub struct Search<'a> {
    pub(super) target: Target<'a>,
    pub(super) filter: Option<Filter>,
    pub(super) limit: usize,
    pub(super) recall: f64,
    pub(super) candidates: Option<(usize, usize)>,
}

#[derive(Clone, Debug)]
pub(super) enum Target<'a> {
    /// In the field of this name.
    Similar(&'a str, Example<'a>),
    Text(&'a str),
    Everything,
}

#[derive(Clone, Debug)]
pub(super) enum Example<'a> {
    Near(Object<'a>),
    Like(Key),
}

impl<'a> Search<'a> {
    /// The number of hits, unless [`limit`](Self::limit) says otherwise.
    pub const DEFAULT_LIMIT: usize = 10;

    /// The recall target, unless [`recall`](Self::recall) says otherwise.
    pub const DEFAULT_RECALL: f64 = 0.95;

    /// The documents whose objects in `field` are nearest to `object`.
    pub fn near(field: &'a str, object: impl Into<Object<'a>>) -> Self {
        Self::new(Target::Similar(field, Example::Near(object.into())))
    }

    /// The other documents that are nearest to any object that the document `key` has in `field`.
    pub fn like(field: &'a str, key: impl Into<Key>) -> Self {
        Self::new(Target::Similar(field, Example::Like(key.into())))
    }

    /// The documents that have any of these words in any ordinary field, best first by BM25.
    ///
    /// The words are plain: all but letters and digits only parts them, so they may come straight from a search box.
    pub fn text(words: &'a str) -> Self {
        Self::new(Target::Text(words))
    }

    /// The documents that match a filter, by rising key.
    pub fn matching(filter: impl Into<Filter>) -> Self {
        Self::new(Target::Everything).filter(filter)
    }

    /// Considers only the documents that match this filter, and any that was given before.
    pub fn filter(self, filter: impl Into<Filter>) -> Self {
        let filter = match self.filter {
            Some(earlier) => earlier.and(filter.into()),
            None => filter.into(),
        };
        Self { filter: Some(filter), ..self }
    }

    /// Asks for this many hits. Fewer come back only if fewer documents qualify.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Asks for this share of the true nearest documents, on average over queries: above 0, and at most 1, which is
    /// [`exact`](Self::exact).
    pub fn recall(self, recall: impl Into<f64>) -> Self {
        Self { recall: recall.into(), ..self }
    }

    /// Asks for the true nearest documents.
    pub fn exact(self) -> Self {
        self.recall(1.0)
    }

    /// For experiments: in each segment, a permutation method proposes `proposed` rows, and the `measured` of them whose
    /// sketches are nearest get true distances. Both are raised to the limit. The recall target then sets only how many
    /// lists are read, and no longer holds. Other methods ignore this.
    pub fn candidates(self, proposed: usize, measured: usize) -> Self {
        Self { candidates: Some((proposed, measured)), ..self }
    }

    fn new(target: Target<'a>) -> Self {
        Self { target, filter: None, limit: Self::DEFAULT_LIMIT, recall: Self::DEFAULT_RECALL, candidates: None }
    }
}

/// A document that a search found. Hits come best first, and ties by rising key.
#[derive(Clone, Debug)]
pub struct Hit {
    /// The document's key.
    pub key: Key,
    /// The true distance of its nearest object, also in an approximate search. Infinite if the search was for words or
    /// by a filter alone, which measure none.
    pub distance: f64,
    /// Rises as the distance falls. For words it is BM25, and by a filter alone 0.
    pub score: f64,
    /// Where the searcher that found it has it.
    pub(super) address: DocAddress,
}

impl PartialEq for Hit {
    /// Equal answers are equal however their segments lie.
    fn eq(&self, other: &Self) -> bool {
        (&self.key, self.distance, self.score) == (&other.key, other.distance, other.score)
    }
}
