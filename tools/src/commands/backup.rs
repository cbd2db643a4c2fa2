//! `pivotry backup`

use std::path::PathBuf;

use anyhow::Result;
use pivotry::Index;

use super::stats::print_shape;
use crate::output::Output;

/// Copy the last commit to a new index, also while a writer runs
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pivotry backup shop backups/monday")]
pub struct Backup {
    /// The index's folder
    index: PathBuf,
    /// A folder that is absent or empty
    destination: PathBuf,
    /// Print {"documents", "segments", "bytes"}, of the copy
    #[arg(long)]
    json: bool,
}

impl Backup {
    pub fn run(self, output: &mut Output) -> Result<()> {
        Index::inspect(&self.index)?.backup(&self.destination)?;
        print_shape(&Index::inspect(&self.destination)?, "Copied the last commit", self.json, output)
    }
}
