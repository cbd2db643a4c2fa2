//! A search as the harness describes it.

use anyhow::{Context, Result};
use pivotry::{Filter, Matching, Near, Search, Words};
use serde::Deserialize;
use serde_json::Value;

use super::{TEXT, VECTOR};
use crate::matrix::Matrix;

/// A field has one of some values.
#[derive(Deserialize)]
struct Condition {
    field: String,
    values: Vec<Value>,
}

/// What it leaves out stays at the engine's default.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Question {
    /// Rows of the matrix of queries. Several count by the sum of their distances.
    near: Vec<usize>,
    liked: Vec<i64>,
    disliked: Vec<i64>,
    text: Option<String>,
    /// Fuses by weights, and the vector has what this lacks of 1.
    text_weight: Option<f64>,
    /// The vector only re-ranks this many of the text's hits.
    rerank: Option<usize>,
    filter: Option<Condition>,
    restriction: Option<Condition>,
    limit: Option<usize>,
    offset: usize,
    single_page: bool,
    exact: bool,
    radius: Option<f64>,
    group_by: Option<String>,
    distinct: Option<f64>,
    facet: Option<String>,
}

impl Condition {
    fn filter(&self) -> Filter {
        match &self.values[..] {
            [value] => Filter::equals(&self.field, value.clone()),
            values => Filter::one_of(&self.field, values.iter().cloned()),
        }
    }
}

/// Applies a builder's call if there is a value for it.
fn with<B, T>(builder: B, value: Option<T>, call: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => call(builder, value),
        None => builder,
    }
}

impl Question {
    pub fn restriction(&self) -> Option<Filter> {
        self.restriction.as_ref().map(Condition::filter)
    }

    pub fn search<'a>(&'a self, vectors: &'a Matrix) -> Result<Search<'a>> {
        let words =
            self.text.as_deref().map(|text| with(Words::new(text).field(TEXT), self.text_weight, Words::weight));
        let mut search = match (self.near(vectors)?, words, self.rerank) {
            (Some(near), Some(words), Some(candidates)) => Search::of(words).rerank(near, candidates),
            (Some(near), words, _) => with(Search::of(near), words, Search::and),
            (None, words, _) => Search::of(words.context("a question needs a vector or a text")?),
        };
        search = with(search, self.filter.as_ref().map(Condition::filter), Search::filter);
        search = with(search, self.limit, Search::limit).offset(self.offset);
        search = with(search, self.single_page.then_some(()), |search, ()| search.single_page());
        search = with(search, self.exact.then_some(()), |search, ()| search.exact());
        search = with(search, self.radius, Search::radius);
        search = with(search, self.group_by.as_deref(), Search::group_by);
        search = with(search, self.distinct, |search, distance| search.distinct(VECTOR, distance));
        Ok(with(search, self.facet.as_deref(), |search, field| search.facet(field, Search::DEFAULT_LIMIT)))
    }

    fn near<'a>(&self, vectors: &'a Matrix) -> Result<Option<Near<'a>>> {
        let Some((&first, others)) = self.near.split_first() else { return Ok(None) };
        let mut near = Near::new(VECTOR, vectors.row(first)?);
        for &row in others {
            near = near.also(vectors.row(row)?).by(Matching::Sum);
        }
        near = self.liked.iter().copied().fold(near, Near::liked);
        near = self.disliked.iter().copied().fold(near, Near::disliked);
        Ok(Some(with(near, self.text_weight.map(|weight| 1.0 - weight), Near::weight)))
    }
}
