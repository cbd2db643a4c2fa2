//! `pivotry check`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pivotry::Index;
use serde_json::json;

use crate::output::{Output, counted, visible};

/// Verify the checksums and the structure of every file of the last commit
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pivotry check shop\n  pivotry check shop --json")]
pub struct Check {
    /// The index's folder
    index: PathBuf,
    /// Print {"ok", "damaged": [{"file", "cause"}]}
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let damaged = Index::check_folder(&self.index)?;
        let (ok, count) = (damaged.is_empty(), counted(damaged.len() as u64, "damaged file"));
        let lines = Vec::from_iter(damaged.iter().map(|damage| visible(&damage.to_string()))).join("\n");
        let facts = json!({"ok": ok, "damaged": damaged});
        // A closed pipe must not hide the verdict.
        let printed = output.outcome(self.json, facts, if ok { "No damage found." } else { &lines });
        ensure!(ok, "the index has {count}; see `pivotry repair --help`");
        printed
    }
}
