//! `pivotry join`

mod groups;
mod pairs;
pub mod sides;

use anyhow::{Result, bail};
use clap::ArgGroup;
use clap::builder::RangedU64ValueParser;
use pivotry::{Filter, Join, Search};

use self::sides::Sides;
use super::only_similarity_field;
use super::search::Layout;
use crate::arguments::{Threads, WrongCall, parse_filter};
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
#[command(after_help = EXAMPLES, group = ArgGroup::new("reach").required(true).multiple(true))]
pub struct JoinCommand {
    #[command(flatten)]
    sides: Sides,
    /// The similarity field [default: the only one]
    #[arg(long, value_name = "FIELD")]
    field: Option<String>,
    /// The right side's field, if it has another name
    #[arg(long, value_name = "FIELD")]
    right_field: Option<String>,
    /// Pair the documents at this distance or less
    #[arg(long, value_name = "R", allow_hyphen_values = true, group = "reach")]
    radius: Option<f64>,
    /// Pair each left document with its N nearest
    #[arg(short, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..), group = "reach")]
    k: Option<usize>,
    /// The share of the true pairs to find, on average
    #[arg(long, value_name = "R", default_value_t = Search::DEFAULT_RECALL)]
    recall: f64,
    /// Find all the true pairs
    #[arg(long, conflicts_with = "recall")]
    exact: bool,
    /// Consider only the documents that match, on both sides
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true, value_parser = parse_filter)]
    filter: Vec<Filter>,
    /// In a self-join, give every document's neighbours with that document on the left, and not each pair once
    #[arg(long)]
    directed: bool,
    /// Show the groups of documents that chains of pairs connect, the largest first
    #[arg(long, conflicts_with_all = ["other", "right_field", "directed"])]
    groups: bool,
    /// Print all but the lowest key of each group, one a line, as `delete --keys` reads them
    #[arg(long, requires = "groups", conflicts_with_all = ["json", "fields"])]
    extras: bool,
    /// The fields to show of each document [default: none, or in a table the ordinary ones and the strings]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fields: Option<Vec<String>>,
    #[command(flatten)]
    threads: Threads,
    /// Print {"keys", "distances"} on a line for each group. A pair is always a line of {"left", "right", "distance"}
    #[arg(long)]
    json: bool,
}

impl JoinCommand {
    pub fn run(self, output: &mut Output) -> Result<()> {
        if !(self.recall > 0.0 && self.recall <= 1.0) {
            bail!(WrongCall("--recall must be above 0 and at most 1".to_owned()));
        }
        if self.radius.is_some_and(f64::is_nan) {
            bail!(WrongCall("--radius must be a number".to_owned()));
        }
        let searchers = self.sides.open()?;
        let [left, right] = &searchers;
        let field = self.field.as_deref().map_or_else(|| only_similarity_field(left.schema(), "--field"), Ok)?;
        self.threads.join()?;
        let progress = Progress::over_documents()?;
        let join = self.sides.of(self.join(field), right).watch(progress.watcher());
        let layout = Layout::of_distances(self.fields.clone());
        if !self.groups {
            return pairs::print(left.join(&join)?, &searchers, &layout, &progress, output);
        }
        let groups = left.groups(&join)?;
        drop(progress);
        match self {
            Self { extras: true, .. } => groups::print_extras(&groups, output),
            Self { json: true, .. } => groups::print_json(&groups, left, &layout, output),
            _ => groups::print_tables(groups, left, layout, output),
        }
    }

    fn join(&self, field: &str) -> Join {
        let mut join = Join::nearest(field, self.k.unwrap_or(usize::MAX));
        join = self.radius.into_iter().fold(join, Join::radius);
        join = self.right_field.iter().fold(join, Join::right_field);
        join = self.filter.iter().fold(join, Join::filter);
        join = if self.exact { join.exact() } else { join.recall(self.recall) };
        if self.directed { join.directed() } else { join }
    }
}
