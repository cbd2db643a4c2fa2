//! The two sides, as `join` and `reverse` take them.

use std::path::PathBuf;

use anyhow::Result;
use pivotry::{Filter, Index, Join, Searcher};

use super::Pairing;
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

    pub fn join(&self, mut pairing: Pairing, [left, right]: &[Searcher; 2]) -> Result<Join> {
        (pairing.left_filter, pairing.right_filter) = (self.left_filter.clone(), self.right_filter.clone());
        pairing.join(left, self.other.as_ref().map(|_| right))
    }
}
