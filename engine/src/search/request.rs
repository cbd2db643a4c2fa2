use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::{Filter, Hit, Key, Near, Object, SearchPart, Words};

/// A question for a [`Searcher`](crate::Searcher). It borrows its names, objects and words.
///
/// On one commit it stands for one list of documents, of which [`offset`](Self::offset) and [`limit`](Self::limit) take
/// a page.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Search<'a> {
    pub(super) parts: Vec<SearchPart<'a>>,
    pub(super) fusion: Option<Fusion>,
    pub(super) filter: Option<Filter>,
    pub(super) limit: Option<usize>,
    pub(super) offset: usize,
    pub(super) recall: Option<f64>,
    pub(super) uncalibrated: bool,
    pub(super) single_page: bool,
    pub(super) candidates: Option<(usize, usize)>,
    pub(super) radius: Option<f64>,
    pub(super) windows: bool,
    pub(super) rerank: Option<Box<(Reranker<'a>, usize)>>,
    pub(super) group_by: Option<&'a str>,
    pub(super) distinct: Option<(&'a str, f64)>,
    pub(super) facets: Vec<(&'a str, usize)>,
    pub(super) deadline: Option<Duration>,
    pub(super) explain: bool,
}

/// How several parts make one ranking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fusion {
    /// By the sum of the reciprocals of a document's ranks. The default, unless a part has a weight.
    Ranks,
    /// By the weighted sum of its scores, each scaled so that the part's best hit has 1 and an unrelated document 0.
    Weights,
    /// By the weighted sum of its distances, each divided by the spread of its field's. That sum is a hit's distance.
    Distances,
}

/// What a function for [`Search::rerank_with`] may fail with.
pub type RerankError = Box<dyn std::error::Error + Send + Sync>;

type Scorer<'a> = dyn Fn(&[Hit]) -> Result<Vec<f64>, RerankError> + Send + Sync + 'a;

#[derive(Clone)]
pub(super) enum Reranker<'a> {
    Part(SearchPart<'a>),
    Function(Arc<Scorer<'a>>),
}

impl<'a> Search<'a> {
    /// The number of hits, unless [`limit`](Self::limit) or [`radius`](Self::radius) says otherwise.
    pub const DEFAULT_LIMIT: usize = 10;

    /// The recall target, unless [`recall`](Self::recall) says otherwise.
    pub const DEFAULT_RECALL: f64 = 0.95;

    /// The most parts in a search.
    pub const MAX_PARTS: usize = 64;

    /// The most objects in a part, with those of its examples.
    pub const MAX_OBJECTS: usize = 65_536;

    /// Short for a search [`of`](Self::of) [`Near::new`].
    pub fn near(field: &'a str, object: impl Into<Object<'a>>) -> Self {
        Self::of(Near::new(field, object))
    }

    /// Short for a search [`of`](Self::of) [`Near::like`].
    pub fn like(field: &'a str, key: impl Into<Key>) -> Self {
        Self::of(Near::like(field, key))
    }

    /// Short for a search [`of`](Self::of) [`Words::new`].
    pub fn words(words: &'a str) -> Self {
        Self::of(Words::new(words))
    }

    /// The documents that match a filter, by rising key unless parts are added.
    pub fn matching(filter: impl Into<Filter>) -> Self {
        Self::default().filter(filter)
    }

    /// The documents as one part ranks them.
    pub fn of(part: impl Into<SearchPart<'a>>) -> Self {
        Self { parts: vec![part.into()], ..Self::default() }
    }

    /// Adds a part. A document that any part ranks is in the list.
    pub fn and(mut self, part: impl Into<SearchPart<'a>>) -> Self {
        self.parts.push(part.into());
        self
    }

    /// Adds [`Words`] as a part. They only rank: to require a word, put it in the filter.
    pub fn text(self, words: &'a str) -> Self {
        self.and(Words::new(words))
    }

    /// Sets how the parts are fused.
    pub fn fuse(self, fusion: Fusion) -> Self {
        Self { fusion: Some(fusion), ..self }
    }

    /// Considers, in every part, only the documents that match this filter and any that was given before.
    pub fn filter(self, filter: impl Into<Filter>) -> Self {
        let filter = match self.filter {
            Some(earlier) => earlier.and(filter.into()),
            None => filter.into(),
        };
        Self { filter: Some(filter), ..self }
    }

    /// Asks for this many hits. Fewer come back only if fewer documents qualify.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Skips this many hits first. On one commit, pages neither repeat nor skip a document.
    pub fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// Fits the work to this page alone. That is faster for a limit other than 10, but another page may overlap it.
    pub fn single_page(self) -> Self {
        Self { single_page: true, ..self }
    }

    /// Asks for this share of the true nearest documents, on average over queries: above 0, and at most 1, which is
    /// [`exact`](Self::exact).
    pub fn recall(self, recall: impl Into<f64>) -> Self {
        Self { recall: Some(recall.into()), ..self }
    }

    /// Ignores the [`Calibration`](crate::Calibration) of every field, as the searches that measure one must.
    pub fn uncalibrated(self) -> Self {
        Self { uncalibrated: true, ..self }
    }

    /// Asks for the true nearest documents.
    pub fn exact(self) -> Self {
        self.recall(1.0)
    }

    /// Considers only the documents at this distance or less, by the first similarity part or by
    /// [`Fusion::Distances`]. All of them are hits, unless there is a [`limit`](Self::limit).
    pub fn radius(self, radius: f64) -> Self {
        Self { radius: Some(radius), ..self }
    }

    /// Lists windows of series in place of documents, so that a key can come several times. Windows are taken by rising
    /// distance, key, object and offset, and each that shares a value with one taken before is left out.
    ///
    /// The search has one part with one object, and no re-ranking, groups, distinct hits or facets.
    pub fn windows(self) -> Self {
        Self { windows: true, ..self }
    }

    /// Keeps only the best document of those that have the same value in an ordinary field.
    pub fn group_by(self, field: &'a str) -> Self {
        Self { group_by: Some(field), ..self }
    }

    /// Leaves out each document that is closer than `distance` to a better hit, in a similarity field.
    pub fn distinct(self, field: &'a str, distance: f64) -> Self {
        Self { distinct: Some((field, distance)), ..self }
    }

    /// Orders the first `candidates` documents by another part. The list ends with them.
    pub fn rerank(self, part: impl Into<SearchPart<'a>>, candidates: usize) -> Self {
        Self { rerank: Some(Box::new((Reranker::Part(part.into()), candidates))), ..self }
    }

    /// The same by the scores that a function gives them, highest first. It is called once, and gives one for each.
    pub fn rerank_with(
        self,
        candidates: usize,
        scores: impl Fn(&[Hit]) -> Result<Vec<f64>, RerankError> + Send + Sync + 'a,
    ) -> Self {
        Self { rerank: Some(Box::new((Reranker::Function(Arc::new(scores)), candidates))), ..self }
    }

    /// Has the [`Answer`](crate::Answer) count the `most` commonest values of an ordinary field, over the whole list as
    /// it is before grouping, thinning and re-ranking.
    pub fn facet(mut self, field: &'a str, most: usize) -> Self {
        self.facets.push((field, most));
        self
    }

    /// Fails with [`Error::DeadlinePassed`](crate::Error::DeadlinePassed) rather than go on for longer than this.
    pub fn deadline(self, allowed: Duration) -> Self {
        Self { deadline: Some(allowed), ..self }
    }

    /// Has the [`Answer`](crate::Answer) tell the plan, and each stage's work and time.
    pub fn explain(self) -> Self {
        Self { explain: true, ..self }
    }

    /// For experiments: in each segment, a permutation method proposes `proposed` rows, and the `measured` of them whose
    /// sketches are nearest get true distances. Both are raised to the limit. The recall target then sets only how many
    /// lists are read, and no longer holds. Other methods ignore this. It implies [`single_page`](Self::single_page)
    /// and [`uncalibrated`](Self::uncalibrated).
    pub fn candidates(self, proposed: usize, measured: usize) -> Self {
        Self { candidates: Some((proposed, measured)), ..self.single_page().uncalibrated() }
    }

    /// How its parts are fused, if it has several.
    pub(super) fn chosen_fusion(&self) -> Fusion {
        let has_weights = self.parts.iter().any(|part| part.weight().is_some());
        self.fusion.unwrap_or(if has_weights { Fusion::Weights } else { Fusion::Ranks })
    }
}

impl fmt::Debug for Reranker<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Part(part) => part.fmt(formatter),
            Self::Function(_) => formatter.write_str("a function"),
        }
    }
}
