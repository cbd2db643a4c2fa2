//! What the coordinator and the shards tell each other.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tantivy::DocAddress;

use super::pool::{Pool, Survey};
use crate::fields::catalogue::Catalogue;
use crate::search::rank::{Cost, Entry, Sampled, Scale};
use crate::search::values::Count;
use crate::{Hit, Key};

/// One round's question, the same for every shard. It holds all that earlier rounds have found, so shards keep no state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub(super) pool: Arc<Pool>,
    /// This round is only for the names of the fields.
    pub(super) asks_for_catalogue: bool,
    /// For each search, once a round has got that far.
    pub(super) progress: Vec<Progress>,
    /// Since the first round began.
    pub(super) elapsed: Duration,
}

/// One shard's answer to a [`Request`], with a `T` for each hit that it offers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply<T> {
    /// Equal for schemas that give equal answers.
    pub(super) schema: u32,
    pub(super) body: Body,
    /// One for each [`Offer`], in order.
    pub(super) shown: Vec<T>,
}

impl Request {
    /// Whether a round has found that this example has no object in a field.
    pub fn lacks(&self, example: &Key, field: &str) -> bool {
        self.pool.rows(example, field).is_some_and(<[_]>::is_empty)
    }
}

impl Reply<Hit> {
    /// Turns each hit into what the coordinator is to get of it, such as its distance and fields.
    pub fn show<T, E>(self, show: impl FnMut(Hit) -> Result<T, E>) -> Result<Reply<T>, E> {
        let shown = self.shown.into_iter().map(show).collect::<Result<_, E>>()?;
        Ok(Reply { schema: self.schema, body: self.body, shown })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// For each part of a fusion by weights.
    pub scales: Vec<Scale>,
    /// The page of a fusion by ranks, or the candidates to re-rank.
    pub chosen: Option<Vec<Choice>>,
    pub is_done: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Choice {
    pub place: Place,
    /// For each part of a fusion by ranks, the rank that counted and what it added.
    pub shares: Vec<Option<(usize, Cost)>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Body {
    /// A search is refused, perhaps only because this shard has not seen a field or a kind of value in it.
    Unsure,
    Catalogue(Catalogue),
    Survey(Survey),
    /// One for each search.
    Steps(Vec<Step>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Step {
    /// One for each part.
    Scales(Vec<Sampled>),
    Lists(Lists),
    Page(Page),
    Done,
}

/// What a shard has of the rankings from which the coordinator chooses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Lists {
    /// One for each part of a fusion by ranks, or else the search's own.
    pub lists: Vec<Vec<Listed>>,
    /// For each of those parts.
    pub weights: Vec<Cost>,
    /// The places to choose.
    pub wanted: Range<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Listed {
    pub place: Place,
    /// Under each part, if it may be within a window.
    pub costs: Vec<Option<Cost>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Page {
    /// In the order of the shard's list.
    pub offers: Vec<Offer>,
    /// The places to take, once all shards' offers are merged.
    pub wanted: Range<usize>,
    /// How many of the chosen documents the shard has.
    pub held: usize,
    /// Each facet's field, the number of values that it asks for, and the counts.
    pub facets: Vec<(String, usize, Vec<Count>)>,
}

/// A hit's place, and its group if it has one. A tuple, since a batch sends many.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Offer(pub Place, pub Option<Vec<u8>>);

/// An [`Entry`] without its address: its cost, what settles ties, and its key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Place(pub Cost, pub Cost, pub Key);

impl Place {
    pub fn of(entry: &Entry) -> Self {
        Self(Cost::new(entry.cost), Cost::new(entry.tie), Key::owned(entry.key))
    }

    pub fn key(&self) -> &Key {
        &self.2
    }

    pub fn at(&self, address: DocAddress) -> Entry<'_> {
        Entry { cost: self.0.get(), tie: self.1.get(), key: self.2.borrowed(), address }
    }

    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        let nowhere = DocAddress::new(0, 0);
        self.at(nowhere).order(&other.at(nowhere))
    }
}
