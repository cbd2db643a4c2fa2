//! What makes a document another's neighbour, read from flags or from JSON.

use anyhow::Result;
use pivotry::{Filter, Join, Schema, Search, Searcher};
use serde::Deserialize;

use crate::arguments::{WrongCall, parse_filter};
use crate::commands::only_similarity_field;
use crate::commands::search::{self, Layout, Question, Spelling, bad_reach};
use crate::settings::measure;

/// A join, and what to show of its documents
#[derive(clap::Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pairing {
    /// The similarity field [default: the only one]
    #[arg(long, value_name = "FIELD")]
    field: Option<String>,
    /// The right side's field, if it has another name
    #[arg(long, value_name = "FIELD")]
    right_field: Option<String>,
    /// Pair the documents at this distance or less
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    radius: Option<f64>,
    /// Pair each left document with its N nearest
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    /// The share of the true pairs to find, on average [default: 0.95]
    #[arg(long, value_name = "R")]
    recall: Option<f64>,
    /// Find all the true pairs
    #[arg(long)]
    exact: bool,
    /// Consider only the documents that match, on both sides
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true, value_parser = parse_filter)]
    #[serde(deserialize_with = "search::filter")]
    filter: Vec<Filter>,
    #[arg(skip)]
    #[serde(deserialize_with = "search::filter")]
    pub(super) left_filter: Vec<Filter>,
    #[arg(skip)]
    #[serde(deserialize_with = "search::filter")]
    pub(super) right_filter: Vec<Filter>,
    /// In a self-join, give every document's neighbours with that document on the left, and not each pair once
    #[arg(long)]
    directed: bool,
    /// The fields to show of each document [default: none, or in a table the ordinary ones and the strings]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fields: Option<Vec<String>>,
    #[arg(skip = Spelling::Flags)]
    #[serde(skip)]
    spelling: Spelling,
}

impl Pairing {
    /// As a question reaches in one field.
    pub(crate) fn of(question: &Question, field: &str) -> Self {
        Self {
            field: Some(field.to_owned()),
            radius: question.radius,
            k: question.limit(),
            recall: Some(question.recall()),
            filter: question.filter.clone(),
            fields: question.fields.clone(),
            ..Self::default()
        }
    }

    /// Refuses what is wrong whatever the indexes hold.
    pub fn check(&self) -> Result<(), WrongCall> {
        let unbounded = (self.k.is_none() && self.radius.is_none()).then_some("give -k, --radius or both");
        let fault = unbounded.or_else(|| bad_reach(self.k, self.radius, self.recall, self.exact));
        fault.map_or(Ok(()), |fault| Err(WrongCall(self.spelling.of(fault))))
    }

    /// The similarity fields of the left side and of the right.
    pub fn compared(&self, left: &Schema, right: &Schema) -> Result<[String; 2]> {
        let field = self.field.clone().map_or_else(|| only_similarity_field(left, &self.spelling.of("--field")), Ok)?;
        let right_field = self.right_field.clone().unwrap_or_else(|| field.clone());
        measure(left, &field).and(measure(right, &right_field))?;
        Ok([field, right_field])
    }

    /// The join of a searcher with an `other`, or with itself.
    pub fn join(&self, left: &Searcher, other: Option<&Searcher>) -> Result<Join> {
        let [field, _] = self.compared(left.schema(), other.unwrap_or(left).schema())?;
        let mut join = Join::nearest(field, self.k.unwrap_or(usize::MAX));
        join = join.recall(if self.exact { 1.0 } else { self.recall.unwrap_or(Search::DEFAULT_RECALL) });
        join = self.radius.into_iter().fold(join, Join::radius);
        join = other.into_iter().fold(join, Join::with);
        join = self.right_field.iter().fold(join, Join::right_field);
        join = self.filter.iter().fold(join, Join::filter);
        join = self.left_filter.iter().fold(join, Join::left_filter);
        join = self.right_filter.iter().fold(join, Join::right_filter);
        Ok(if self.directed { join.directed() } else { join })
    }

    /// What to show of each document.
    pub fn layout(&self) -> Layout {
        Layout::of_distances(self.fields.clone())
    }
}
