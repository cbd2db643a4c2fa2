//! Labelling by the votes of a search's hits.

use rayon::prelude::*;
use roaring::RoaringBitmap;
use serde::Serialize;
use serde_json::Value;

use super::plan::require;
use super::scope::Scope;
use super::values::Values;
use crate::fields::Scalar;
use crate::meter::Meter;
use crate::{Distance, Filter, Hit, Result, Search, SearchPart, Searcher};

/// How the hits of a search vote for the values that they have in an ordinary field.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Vote<'a> {
    field: &'a str,
    is_weighted: bool,
}

/// A value that got votes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Label {
    /// A string, number or boolean.
    #[serde(rename = "label")]
    pub value: Value,
    /// The share of the voters that have it, by their weights: from 0 to 1.
    pub confidence: f64,
    /// How many of them have it.
    pub votes: usize,
}

impl<'a> Vote<'a> {
    /// Each hit has one vote, for its value in this field or for each that it has in a list.
    pub fn on(field: &'a str) -> Self {
        Self { field, is_weighted: false }
    }

    /// Weighs each vote by one over the hit's distance. If any hits are at 0 or less, they alone have weight.
    pub fn by_distance(self) -> Self {
        Self { is_weighted: true, ..self }
    }

    fn weights(&self, hits: &[Hit]) -> Vec<f64> {
        let least = hits.iter().map(|hit| hit.distance).fold(f64::INFINITY, f64::min);
        let weight = |hit: &Hit| match least {
            _ if !self.is_weighted || least == f64::INFINITY => 1.0,
            ..=0.0 => f64::from(hit.distance <= 0.0),
            // Scaled so that no weight overflows.
            _ => least / hit.distance,
        };
        hits.iter().map(weight).collect()
    }
}

impl Searcher {
    /// The values that a search's hits vote for, by falling confidence and then by rising value. The first is the label.
    ///
    /// Only the documents that have the field are searched, so no other takes a voter's place.
    ///
    /// # Errors
    ///
    /// Those of the search, and [`InvalidSearch`](crate::Error::InvalidSearch) if the field is unknown or holds
    /// objects, or if votes by distance have no similarity part or one under `dot`.
    pub fn label(&self, search: &Search, vote: Vote) -> Result<Vec<Label>> {
        self.check_field(vote)?;
        self.tally(&self.search(&self.for_voters(search, vote)?)?, vote)
    }

    /// The same for many searches, as [`search_batch`](Self::search_batch) answers them.
    pub fn label_batch(&self, searches: &[Search], vote: Vote) -> Result<Vec<Vec<Label>>> {
        self.check_field(vote)?;
        let searches = searches.iter().map(|search| self.for_voters(search, vote)).collect::<Result<Vec<_>>>()?;
        self.search_batch(&searches)?.par_iter().map(|hits| self.tally(hits, vote)).collect()
    }

    /// Else the fault would be laid to a filter that the caller never wrote.
    fn check_field(&self, vote: Vote) -> Result<()> {
        self.binder(&Meter::default()).source_of_values(vote.field).map(drop)
    }

    fn for_voters<'a>(&self, search: &Search<'a>, vote: Vote) -> Result<Search<'a>> {
        if vote.is_weighted {
            let field = search
                .parts
                .iter()
                .find_map(|part| if let SearchPart::Near(near) = part { Some(near.field) } else { None });
            require(field.is_some(), || "votes by distance need a similarity part".to_owned())?;
            let distance = field.and_then(|field| self.schema().similarity(field)).map(|field| field.distance());
            let fault = "votes by distance need distances from 0 up, which dot does not give";
            require(distance != Some(Distance::Dot), || fault.to_owned())?;
        }
        Ok(search.clone().filter(Filter::exists(vote.field)).single_page())
    }

    fn tally(&self, hits: &[Hit], vote: Vote) -> Result<Vec<Label>> {
        let meter = &Meter::default();
        let (values, mut ballots) = (Values::of(&Scope::new(self, None, meter)?, vote.field, meter)?, Vec::new());
        let weights = vote.weights(hits);
        for (hit, &weight) in hits.iter().zip(&weights) {
            let mut docs = vec![RoaringBitmap::new(); hit.address.segment_ord as usize];
            docs.push(RoaringBitmap::from([hit.address.doc_id]));
            ballots.extend(values.count(&docs, usize::MAX)?.into_iter().map(|(value, _)| (value, weight)));
        }
        // Both sorts are stable, so sums keep the order of the hits, and ties that of the values.
        ballots.sort_by(|a, b| Scalar::of(&a.0).cmp(&Scalar::of(&b.0)));
        let total = weights.iter().sum::<f64>();
        let mut labels =
            Vec::from_iter(ballots.chunk_by(|a, b| Scalar::of(&a.0) == Scalar::of(&b.0)).map(|same| Label {
                value: same[0].0.clone(),
                confidence: same.iter().map(|&(_, weight)| weight).sum::<f64>() / total,
                votes: same.len(),
            }));
        labels.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        Ok(labels)
    }
}
