//! The flags that say what to find, and the search that they make.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Result;
use pivotry::{Filter, Fusion, Object, Search};

use super::parts::{PartFlags, Parts};
use crate::arguments::{ForField, WrongCall, parse_filter};

#[derive(clap::Args)]
pub struct Question {
    #[command(flatten)]
    pub parts: PartFlags,
    /// Consider only the documents that match, such as 'price:<40 AND brand:acme'; alone, it lists them by key
    #[arg(long, value_name = "QUERY", required_unless_present_any = ["query", "dislike"])]
    #[arg(allow_hyphen_values = true, value_parser = parse_filter)]
    filter: Vec<Filter>,
    /// How several parts make one ranking [default: ranks, or weights if --weight is given]
    #[arg(long, value_name = "HOW", requires = "query")]
    fuse: Option<Fuse>,
    /// How many hits to give for each query [default: 10, or all within --radius]
    #[arg(short, value_name = "N", value_parser = parse_count)]
    k: Option<usize>,
    /// Skip this many hits first
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub offset: usize,
    /// Fit the work to -k alone, which is faster unless it is 10; another page may then overlap this one
    #[arg(long, conflicts_with = "offset")]
    single_page: bool,
    /// Consider only the documents at this distance or less
    #[arg(long, value_name = "R", requires = "similar", allow_hyphen_values = true, value_parser = parse_number)]
    radius: Option<f64>,
    /// The share of the true nearest documents to find, on average
    #[arg(long, value_name = "R", default_value_t = Search::DEFAULT_RECALL, value_parser = parse_recall)]
    recall: f64,
    /// Find the true nearest documents
    #[arg(long, conflicts_with = "recall")]
    exact: bool,
    /// How many documents --rerank orders
    #[arg(long, value_name = "N", default_value_t = 100, requires = "rerank", value_parser = parse_count)]
    candidates: usize,
    /// Keep only the best document of those that have the same value in this field
    #[arg(long, value_name = "FIELD")]
    group_by: Option<String>,
    /// Leave out each document that is closer than this to a better hit
    #[arg(long, value_name = "FIELD=DISTANCE", value_parser = parse_distinct)]
    distinct: Option<ForField<f64>>,
    /// Count the commonest values of this field among all the matches; may repeat
    #[arg(long, value_name = "FIELD")]
    facet: Vec<String>,
    /// How many values each --facet gives
    #[arg(long, value_name = "N", default_value_t = 10, requires = "facet", value_parser = parse_count)]
    facet_values: usize,
    /// Fail if a query takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    deadline: Option<Duration>,
    /// Show the plan, the lists and postings read, the distances computed and each stage's time
    #[arg(long)]
    pub explain: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Fuse {
    /// Reciprocal ranks
    Ranks,
    /// A weighted sum of scores, scaled so that each part's best hit has 1
    Weights,
    /// A weighted sum of distances, each over the spread of its field
    Distances,
}

impl Question {
    /// Refuses flags that contradict each other.
    pub fn check(&self) -> Result<(), WrongCall> {
        let end = self.offset.saturating_add(self.k.unwrap_or(0));
        if self.parts.reranks() && end > self.candidates {
            return Err(WrongCall(format!(
                "--rerank orders {} documents; raise --candidates to {end}",
                self.candidates
            )));
        }
        self.parts.check(self.sums_distances())
    }

    /// The search, with the objects of one of `--queries` if there are any.
    pub fn search<'a>(&'a self, parts: &'a Parts, from_file: impl IntoIterator<Item = &'a Object<'a>>) -> Search<'a> {
        let mut search = parts.search(from_file).offset(self.offset).recall(if self.exact { 1.0 } else { self.recall });
        search = self.filter.iter().fold(search, Search::filter);
        search = self.k.into_iter().fold(search, Search::limit);
        search = self.radius.into_iter().fold(search, Search::radius);
        search = self.deadline.into_iter().fold(search, Search::deadline);
        search = self.group_by.as_deref().into_iter().fold(search, Search::group_by);
        search = self.fuse.map(Fusion::from).into_iter().fold(search, Search::fuse);
        search = parts.reranker().into_iter().fold(search, |search, part| search.rerank(part, self.candidates));
        search = self.distinct.iter().fold(search, |search, apart| search.distinct(&apart.field, apart.value));
        search = self.facet.iter().fold(search, |search, field| search.facet(field, self.facet_values));
        search = if self.single_page { search.single_page() } else { search };
        if self.explain { search.explain() } else { search }
    }

    /// The most hits that a query can have, unless only the radius says.
    pub fn limit(&self) -> Option<usize> {
        self.k.or(self.radius.is_none().then_some(Search::DEFAULT_LIMIT))
    }

    pub fn is_exact(&self) -> bool {
        self.exact || self.recall == 1.0
    }

    pub fn sums_distances(&self) -> bool {
        matches!(self.fuse, Some(Fuse::Distances))
    }

    /// Whether an answer has more to show than its hits.
    pub fn has_extras(&self) -> bool {
        self.explain || !self.facet.is_empty()
    }
}

impl From<Fuse> for Fusion {
    fn from(fuse: Fuse) -> Self {
        match fuse {
            Fuse::Ranks => Self::Ranks,
            Fuse::Weights => Self::Weights,
            Fuse::Distances => Self::Distances,
        }
    }
}

pub fn parse_count(text: &str) -> Result<usize, &'static str> {
    text.parse().map(NonZeroUsize::get).map_err(|_| "expected a whole number, at least 1")
}

fn parse_number(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| !number.is_nan()).ok_or("expected a number")
}

fn parse_distinct(text: &str) -> Result<ForField<f64>, String> {
    let ForField { field, value } = text.parse::<ForField<String>>()?;
    Ok(ForField { field, value: parse_number(&value)? })
}

fn parse_recall(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&recall| recall > 0.0 && recall <= 1.0).ok_or("expected a number above 0 and at most 1")
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("expected a number of seconds above 0")
}
