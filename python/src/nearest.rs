//! The commonest search, by one array, which is worth sparing the reading of a whole question.

use std::sync::{Arc, LazyLock};

use pivotry::{Filter, Kind, Near, Object, Search, Searcher};
use pivotry_tools::hosting::Layout;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

use crate::datum;
use crate::hits::Found;
use crate::question::Usual;

pub struct Nearest {
    field: Option<PyBackedStr>,
    vector: Object<'static>,
}

impl Nearest {
    /// `None` unless `near` is an array, or a dict of one.
    pub fn of(near: &Bound<PyAny>) -> Option<Self> {
        let Ok(parts) = near.cast_exact::<PyDict>() else {
            return datum::vector(near).map(|vector| Self { field: None, vector });
        };
        let (field, value) = parts.iter().next().filter(|_| parts.len() == 1)?;
        Some(Self { field: Some(field.extract().ok()?), vector: datum::vector(&value)? })
    }

    /// `None` leaves the search to the general way, which also puts any error in words.
    pub fn find(&self, searcher: Searcher, usual: &Usual) -> Option<Found> {
        static LAYOUT: LazyLock<Arc<Layout>> = LazyLock::new(|| Arc::new(Layout::of_distances(None).with_strings()));
        let mut fields =
            searcher.schema().similarities().filter(|(name, _)| self.field.as_deref().is_none_or(|own| own == *name));
        let (Some((name, field)), None) = (fields.next(), fields.next()) else { return None };
        drop(fields);
        if field.kind() != Kind::Vector || field.recipe().is_some() || usual.text.is_some() {
            return None;
        }
        let limit = usual.k.map_or(Some(Search::DEFAULT_LIMIT), |k| k.try_into().ok()).filter(|&limit| limit > 0)?;
        let recall = match (usual.recall, usual.exact) {
            (Some(_), true) => return None,
            (None, true) => 1.0,
            (recall, false) => recall.unwrap_or(Search::DEFAULT_RECALL),
        };
        let mut search = Search::of(Near::new(name, &self.vector)).limit(limit).recall(recall);
        if let Some(filter) = usual.filter {
            search = search.filter(Filter::parse(filter).ok()?);
        }
        let answer = searcher.answer(&search).ok()?;
        drop(search);
        Some(Found::Live { searcher, layout: LAYOUT.clone(), answer })
    }
}
