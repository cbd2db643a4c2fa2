//! What every reader yields.

use std::fmt::{self, Display};
use std::path::Path;

use anyhow::{Context, Result};
use pivotry::Object;
use serde_json::{Map, Value};

/// A record, or what is wrong with it.
pub struct Entry<'a> {
    pub position: Position,
    pub content: Result<Content<'a>>,
}

impl<'a> Entry<'a> {
    pub fn into_record(self) -> Result<Record<'a>> {
        Ok(Record { position: self.position, content: self.content.context(self.position)? })
    }
}

pub struct Record<'a> {
    pub position: Position,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    /// Objects with no field name and no key, such as an array's row.
    Bare(Vec<Object<'a>>),
    Named {
        /// The objects of each similarity field that is wanted, in that order. `None` if the record lacks it.
        objects: Vec<Option<Vec<Object<'a>>>>,
        /// All other fields, as they were written.
        fields: Map<String, Value>,
    },
}

impl Content<'_> {
    pub fn into_owned(self) -> Content<'static> {
        let owned = |objects: Vec<Object>| objects.into_iter().map(Object::into_owned).collect();
        match self {
            Self::Bare(objects) => Content::Bare(owned(objects)),
            Self::Named { objects, fields } => {
                Content::Named { objects: objects.into_iter().map(|given| given.map(owned)).collect(), fields }
            }
        }
    }
}

impl<'a> Record<'a> {
    /// The objects of a record that was read for one field.
    pub fn into_objects(self) -> Vec<Object<'a>> {
        self.into_given().unwrap_or_default()
    }

    /// The same, with `None` for a field that is absent and not null.
    pub fn into_given(self) -> Option<Vec<Object<'a>>> {
        match self.content {
            Content::Bare(objects) => Some(objects),
            Content::Named { objects, .. } => objects.into_iter().next().flatten(),
        }
    }
}

/// Where a record is, counted as the tools that show its file count.
#[derive(Clone, Copy)]
pub enum Position {
    /// From 0, as in NumPy.
    Row(u64),
    /// From 1, as in an editor.
    Line(u64),
    /// In a list that may lie on a single line. Both count from 1.
    Listed { record: u64, line: u64 },
}

impl Position {
    pub fn in_file(self, path: &Path) -> String {
        format!("{}: {self}", super::shown(path))
    }
}

impl Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Row(row) => write!(formatter, "row {row}"),
            Self::Line(line) => write!(formatter, "line {line}"),
            Self::Listed { record, line } => write!(formatter, "record {record} (line {line})"),
        }
    }
}
