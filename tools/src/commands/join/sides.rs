//! The two sides, as `join` and `reverse` take them.

use std::path::PathBuf;

use anyhow::Result;
use pivotry::{Filter, Index, Join, Searcher};

use crate::arguments::parse_filter;

#[derive(clap::Args)]
pub struct Sides {
    /// The folder of the index on the left side, whose documents have neighbours
    index: PathBuf,
    /// The folder of the one on the right side, whose documents are those neighbours [default: the same]
    other: Option<PathBuf>,
    /// On the left side, consider only the documents that match
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true, value_parser = parse_filter)]
    left_filter: Vec<Filter>,
    /// On the right side, consider only the documents that match
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true, value_parser = parse_filter)]
    right_filter: Vec<Filter>,
}

impl Sides {
    /// The left searcher and the right.
    pub fn open(&self) -> Result<[Searcher; 2]> {
        let open = |folder| Index::inspect(folder)?.searcher();
        let left = open(&self.index)?;
        let right = self.other.as_ref().map_or_else(|| Ok(left.clone()), open)?;
        Ok([left, right])
    }

    pub fn of(&self, mut join: Join, right: &Searcher) -> Join {
        join = self.left_filter.iter().fold(join, Join::left_filter);
        join = self.right_filter.iter().fold(join, Join::right_filter);
        if self.other.is_some() { join.with(right) } else { join }
    }
}
