//! The objects that a question's values stand for.

use anyhow::{Context, Result};
use pivotry::{Object, Similarity};

use super::forms::Given;
use crate::input;

impl Given {
    /// An argument gives text as it is, and other objects as JSON.
    pub fn objects(&self, field: &str, similarity: &Similarity) -> Result<Vec<Object<'_>>> {
        let kind = similarity.kind();
        let json = match self {
            Self::Argument(text) if input::is_text(kind) => return Ok(vec![Object::Text(text.into())]),
            Self::Argument(text) => text.trim_ascii(),
            Self::Json(json) => json.get(),
        };
        let takes = || format!("the field {field:?} takes {}", input::form(kind));
        Some(input::parse_field(json, kind).with_context(takes)?).filter(|all| !all.is_empty()).with_context(takes)
    }
}
