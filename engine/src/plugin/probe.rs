//! What both queries have: a field, an object that fits it, and a score for each distance.

use std::fmt;
use std::sync::Arc;

use tantivy::query::{EnableScoring, Explanation};
use tantivy::{DocId, Score, TantivyError};

use super::SimilarityField;
use super::registered::Registered;
use crate::similarity::Query;
use crate::{Object, Result};

#[derive(Clone)]
pub(super) struct Probe {
    pub field: SimilarityField,
    pub query: Arc<Query<'static>>,
}

impl Probe {
    pub fn new(field: &SimilarityField, object: &Object) -> Result<Self> {
        let query = field.similarity().query(object).map_err(|cause| field.unfit(cause))?;
        Ok(Self { field: field.clone(), query: Arc::new(query.into_owned()) })
    }

    /// Refuses another index's field even while there is no segment.
    pub fn check(&self, scoring: EnableScoring) -> Result<()> {
        scoring.searcher().map_or(Ok(()), |searcher| Registered::require(&self.field, searcher.index()))
    }

    /// Always finite, and above the least score, at which tantivy's collectors would drop the document.
    pub fn score(&self, distance: f64, boost: Score) -> Score {
        let finite = |score: Score| score.clamp(Score::MIN.next_up(), Score::MAX);
        finite(boost * finite(self.field.similarity().score(distance) as Score))
    }

    /// `distance` is absent if the document does not match.
    pub fn explain(&self, query: &str, doc: DocId, distance: Option<f64>) -> tantivy::Result<Explanation> {
        let distance =
            distance.ok_or_else(|| TantivyError::InvalidArgument(format!("document {doc} does not match")))?;
        let mut explanation = Explanation::new_with_string(format!("{query} in {self:?}"), self.score(distance, 1.0));
        explanation.add_const("distance", distance as Score);
        Ok(explanation)
    }
}

impl fmt::Debug for Probe {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.field.fmt(formatter)
    }
}
