//! `pivotry join`

mod groups;
mod pairing;
mod pairs;
pub mod sides;

use anyhow::Result;

pub use self::pairing::Pairing;
use self::sides::Sides;
use crate::arguments::Threads;
use crate::output::{Output, Progress};

const EXAMPLES: &str = "\
Examples:
  pivotry join shop --field name --radius 1 --exact
  pivotry join shop catalogue --field embedding -k 1 --left-filter 'brand:acme'
  pivotry join docs --field v -k 10 --directed
  pivotry join album --field picture --radius 0.1 --groups
  pivotry join album --field picture --radius 0.1 --groups --extras > extras.txt";

/// Find the pairs of similar documents in one index or between two, or groups of near-duplicates
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct JoinCommand {
    #[command(flatten)]
    sides: Sides,
    #[command(flatten)]
    pairing: Pairing,
    /// Show the groups of documents that chains of pairs connect, the largest first
    #[arg(long, conflicts_with_all = ["other", "right_field", "directed"])]
    groups: bool,
    /// Print all but the lowest key of each group, one a line, as `delete --keys` reads them
    #[arg(long, requires = "groups", conflicts_with_all = ["json", "fields"])]
    extras: bool,
    #[command(flatten)]
    threads: Threads,
    /// Print {"keys", "distances"} on a line for each group. A pair is always a line of {"left", "right", "distance"}
    #[arg(long)]
    json: bool,
}

impl JoinCommand {
    pub fn run(self, output: &mut Output) -> Result<()> {
        self.pairing.check()?;
        let searchers = self.sides.open()?;
        self.threads.join()?;
        let (left, layout, progress) = (&searchers[0], self.pairing.layout(), Progress::over_documents()?);
        let join = self.sides.join(self.pairing, &searchers)?.watch(progress.watcher());
        if self.groups {
            let groups = left.groups(&join)?;
            drop(progress);
            match (self.extras, self.json) {
                (true, _) => groups::print_extras(&groups, output)?,
                (_, true) => groups::print_json(&groups, left, &layout, output)?,
                _ => return groups::print_tables(groups, left, layout, output),
            }
        } else {
            pairs::print(left.join(&join)?, &searchers, &layout, &progress, output)?;
            drop(progress);
        }
        layout.warn_of_fields_never_found();
        Ok(())
    }
}
