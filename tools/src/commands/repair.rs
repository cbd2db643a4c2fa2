//! `pivotry repair`

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use pivotry::{Error, Index, Key, Repair};
use serde::Serialize;

use super::writing::{Wait, close_committed};
use crate::arguments::Threads;
use crate::keys;
use crate::output::{Output, Progress, counted, visible};

/// `--json` gives them all.
const KEYS_SHOWN: usize = 20;

/// Rebuild what is damaged; if that would lose anything, say what, and leave it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pivotry repair shop\n  pivotry repair shop --accept-loss")]
pub struct RepairCommand {
    /// The index's folder
    index: PathBuf,
    /// Rebuild every damaged segment, and give up what is lost
    #[arg(long)]
    accept_loss: bool,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    threads: Threads,
    /// Print {"ok", "rebuilt", "remaining", "losses"}
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    #[serde(flatten)]
    repair: &'a Repair,
}

impl RepairCommand {
    pub fn run(self, output: &mut Output) -> Result<()> {
        self.threads.start()?;
        let index = Index::open(&self.index).map_err(|error| match error {
            Error::Damaged(_) => anyhow!("{error}; nothing can rebuild it, so restore the index from a backup"),
            _ => error.into(),
        })?;
        let mut writer = self.wait.writer(&index)?;
        let repair = Progress::over_bytes(0)?.during("checking and rebuilding", || {
            let repaired = if self.accept_loss { writer.repair_accepting_losses() } else { writer.repair() };
            repaired.inspect(|_| close_committed(writer))
        })?;

        let ok = repair.remaining.is_empty();
        let printed = output.outcome(self.json, Report { ok, repair: &repair }, describe(&repair));
        let remaining = counted(repair.remaining.len() as u64, "damaged file");
        ensure!(ok, "the index still has {remaining}; restore a backup, or give up what is lost with --accept-loss");
        printed
    }
}

fn describe(Repair { rebuilt, remaining, losses, .. }: &Repair) -> String {
    let verdict = if remaining.is_empty() { "Given up" } else { "Cannot be rebuilt" };
    let lines = (rebuilt.iter().map(|damage| format!("Rebuilt: {damage}")))
        .chain(remaining.iter().map(|damage| format!("Left as it is: {damage}")))
        .chain(losses.iter().map(|loss| format!("{verdict}: {loss}{}", listed(&loss.keys))));
    let lines = Vec::from_iter(lines.map(|line| visible(&line)));
    if lines.is_empty() { "No damage found.".to_owned() } else { lines.join("\n") }
}

fn listed(keys: &[Key]) -> String {
    let shown = Vec::from_iter(keys.iter().take(KEYS_SHOWN).map(keys::quoted)).join(", ");
    match keys.len() {
        0 => shown,
        1..=KEYS_SHOWN => format!(": {shown}"),
        all => format!(": {shown} and {} more, which --json lists", all - KEYS_SHOWN),
    }
}
