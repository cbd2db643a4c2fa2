//! `pivotry check`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pivotry::{Error, Index};
use serde_json::json;

use crate::output::{Output, counted};

/// Verify the checksums of every file of the last commit
#[derive(clap::Args)]
pub struct Check {
    /// The index's folder
    index: PathBuf,
    /// Print {"ok", "damaged": [{"file", "cause"}]}
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let damaged = match Index::inspect(&self.index).and_then(|index| index.check()) {
            Err(Error::Damaged(damage)) => vec![damage],
            checked => checked?,
        };
        if self.json {
            let files = damaged.iter().map(|damage| json!({"file": damage.file(), "cause": damage.cause()}));
            output.json(&json!({"ok": damaged.is_empty(), "damaged": Vec::from_iter(files)}))?;
        } else if damaged.is_empty() {
            output.line("No damage found.")?;
        } else {
            damaged.iter().try_for_each(|damage| output.line(damage))?;
        }
        ensure!(damaged.is_empty(), "the index has {}", counted(damaged.len() as u64, "damaged file"));
        Ok(())
    }
}
