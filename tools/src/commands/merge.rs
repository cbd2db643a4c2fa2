//! `pivotry merge`

use std::path::PathBuf;

use anyhow::{Context, Result};
use pivotry::Index;

use super::stats::print_shape;
use super::writing::{Wait, close_committed};
use crate::arguments::Threads;
use crate::output::{Output, Progress};

/// Merge the segments, and give back the space of deleted documents
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pivotry merge shop\n  pivotry merge shop --purge")]
pub struct Merge {
    /// The index's folder
    index: PathBuf,
    /// Build the index anew, pivots included, so that no byte of a deleted document is left
    #[arg(long)]
    purge: bool,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    threads: Threads,
    /// Print {"documents", "segments", "bytes"}
    #[arg(long)]
    json: bool,
}

impl Merge {
    pub fn run(self, output: &mut Output) -> Result<()> {
        self.threads.start()?;
        let index = Index::open(&self.index)?;
        let mut writer = self.wait.writer(&index)?;
        Progress::over_bytes(0)?.during("merging segments", || {
            let merged = if self.purge { writer.purge() } else { writer.merge() };
            merged.map(|()| close_committed(writer)).context("the merge failed, which loses no commit")
        })?;
        print_shape(&index, if self.purge { "Purged" } else { "Merged" }, self.json, output)
    }
}
