//! Documents that wait for their objects, which are made for many at once.

use anyhow::{Context, Result};
use pivotry::Document;

use crate::extraction::{Annotate, Extractors};

/// Where a document came from, and how it is to be written.
pub struct Origin {
    pub place: String,
    /// Whether it changes only the fields that it has.
    pub is_update: bool,
}

pub struct Backlog<'a> {
    pub extractors: &'a Extractors,
    documents: Vec<(Document<'static>, Option<Annotate>)>,
    origins: Vec<Origin>,
    capacity: usize,
}

impl<'a> Backlog<'a> {
    pub fn new(extractors: &'a Extractors) -> Self {
        Self { extractors, documents: Vec::new(), origins: Vec::new(), capacity: extractors.batch_size() }
    }

    /// Whether any field makes its objects. If none does, no document need wait.
    pub fn is_in_use(&self) -> bool {
        !self.extractors.are_unused()
    }

    pub fn is_full(&self) -> bool {
        self.documents.len() >= self.capacity
    }

    pub fn push(&mut self, document: Document<'static>, annotate: Option<Annotate>, origin: Origin) {
        self.documents.push((document, annotate));
        self.origins.push(origin);
    }

    /// Each document with its objects, or else its fault, in the order that they came.
    pub fn drain(&mut self) -> Result<Vec<(Result<Document<'static>>, Origin)>> {
        let filled = self.extractors.fill(std::mem::take(&mut self.documents))?;
        let each = filled.into_iter().zip(self.origins.drain(..));
        Ok(each.map(|(document, origin)| (document.with_context(|| origin.place.clone()), origin)).collect())
    }
}
