//! What a search ranks by.

use crate::{Key, Object};

/// One ranking of a [`Search`](crate::Search), which fuses those that it has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum SearchPart<'a> {
    /// By distance.
    Near(Near<'a>),
    /// By BM25.
    Words(Words<'a>),
}

/// Ranks by the distance in one similarity field, from a query's objects or from example documents.
#[derive(Clone, Debug)]
#[must_use]
pub struct Near<'a> {
    pub(super) field: &'a str,
    pub(super) objects: Vec<Object<'a>>,
    pub(super) liked: Vec<Key>,
    pub(super) disliked: Vec<Key>,
    pub(super) matching: Matching,
    pub(super) weight: Option<f64>,
    pub(super) scale: Option<f64>,
}

/// How the several objects of a query, or of an example document, count. Each meets a document's nearest object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Matching {
    /// The least of their distances.
    #[default]
    Best,
    /// The sum of their distances: late interaction.
    Sum,
    /// Each votes for this many nearest documents. The most votes come first, and of equal counts the nearest vote.
    Votes(usize),
}

impl<'a> Near<'a> {
    /// The documents whose objects in `field` are nearest to `object`.
    pub fn new(field: &'a str, object: impl Into<Object<'a>>) -> Self {
        Self::any(field, [object])
    }

    /// The same for a query of several objects, which count as [`by`](Self::by) says.
    pub fn any(field: &'a str, objects: impl IntoIterator<Item: Into<Object<'a>>>) -> Self {
        let (objects, liked, disliked) = (objects.into_iter().map(Into::into).collect(), Vec::new(), Vec::new());
        Self { field, objects, liked, disliked, matching: Matching::Best, weight: None, scale: None }
    }

    /// The other documents that are nearest to the objects that the document `key` has in `field`.
    pub fn like(field: &'a str, key: impl Into<Key>) -> Self {
        Self::any(field, Vec::<Object>::new()).liked(key)
    }

    /// Adds an object to the query.
    pub fn also(mut self, object: impl Into<Object<'a>>) -> Self {
        self.objects.push(object.into());
        self
    }

    /// Adds an example, which is left out of the hits. The distance is the mean of those to the query and to each example.
    pub fn liked(mut self, key: impl Into<Key>) -> Self {
        self.liked.push(key.into());
        self
    }

    /// Adds a counter-example, which is left out of the hits. Documents rank by their distance, less half of their mean
    /// distance to these.
    pub fn disliked(mut self, key: impl Into<Key>) -> Self {
        self.disliked.push(key.into());
        self
    }

    /// Sets how several objects count.
    pub fn by(self, matching: Matching) -> Self {
        Self { matching, ..self }
    }

    /// Sets its weight among the parts, which is otherwise 1. The search then fuses by weights, unless it says otherwise.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight: Some(weight), ..self }
    }

    /// Under [`Fusion::Distances`](crate::Fusion::Distances), divides its distances by this, and not by the field's spread.
    pub fn scale(self, scale: f64) -> Self {
        Self { scale: Some(scale), ..self }
    }
}

/// Ranks the documents that have any of some words, by BM25.
#[derive(Clone, Debug)]
#[must_use]
pub struct Words<'a> {
    pub(super) text: &'a str,
    pub(super) fields: Vec<&'a str>,
    pub(super) weight: Option<f64>,
}

impl<'a> Words<'a> {
    /// The words are plain: all but letters and digits only parts them, so they may come straight from a search box.
    pub fn new(text: &'a str) -> Self {
        Self { text, fields: Vec::new(), weight: None }
    }

    /// Searches this declared text field, and any that was named before, instead of all texts.
    pub fn field(mut self, name: &'a str) -> Self {
        self.fields.push(name);
        self
    }

    /// Sets its weight among the parts, which is otherwise 1. The search then fuses by weights, unless it says otherwise.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight: Some(weight), ..self }
    }
}

impl SearchPart<'_> {
    pub(super) fn weight(&self) -> Option<f64> {
        match self {
            Self::Near(near) => near.weight,
            Self::Words(words) => words.weight,
        }
    }
}

impl<'a> From<Near<'a>> for SearchPart<'a> {
    fn from(near: Near<'a>) -> Self {
        Self::Near(near)
    }
}

impl<'a> From<Words<'a>> for SearchPart<'a> {
    fn from(words: Words<'a>) -> Self {
        Self::Words(words)
    }
}
