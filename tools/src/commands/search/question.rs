//! What to find. The command reads it from flags and the server from JSON, so each comment is both help and schema.

use std::path::PathBuf;

use pivotry::{Filter, Fusion, Search};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::forms::{self, Distinct, Given, KeyText, Rerank, Spelling};
use crate::arguments::{ForField, by_field, parse_filter};

const CANDIDATES: usize = 100;
const FACET_VALUES: usize = 10;
const VOTES: usize = 3;

/// A search, and what to show of its hits
#[derive(clap::Args, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object that describes a search")]
pub struct Question {
    /// A picture's path, words, a string or a tree as it is, and any other object or a list of them as JSON; may repeat
    #[arg(long, value_name = "FIELD=VALUE", value_parser = forms::parse_near)]
    #[serde(deserialize_with = "by_field")]
    #[schemars(with = "Map<String, Value>", description = forms::NEAR_IN_JSON)]
    pub near: Vec<ForField<Given>>,
    /// A query for each row, line or record of a file
    #[arg(long, value_name = "FIELD=FILE")]
    #[serde(skip)]
    pub queries: Option<ForField<PathBuf>>,
    /// A document whose neighbours to find; it is left out of the hits; may repeat
    #[arg(long, value_name = "KEY", allow_negative_numbers = true)]
    #[serde(deserialize_with = "forms::list")]
    pub(crate) like: Vec<KeyText>,
    /// A document whose neighbours to move down; it is left out of the hits; may repeat
    #[arg(long, value_name = "KEY", allow_negative_numbers = true)]
    #[serde(deserialize_with = "forms::list")]
    pub(crate) dislike: Vec<KeyText>,
    /// The fields that --like and --dislike compare [default: those of the query's objects, or else all that they have]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    #[serde(deserialize_with = "forms::list")]
    pub(crate) like_field: Vec<String>,
    /// How a query's several objects count [default: best, and on a sub-image field votes]
    #[arg(long = "match", value_name = "HOW")]
    #[serde(rename = "match")]
    pub(crate) matching: Option<Match>,
    /// For how many documents each object votes, under --match votes [default: 3]
    #[arg(long, value_name = "N")]
    pub(crate) votes: Option<usize>,
    /// Plain words; the documents that have any of them rank by BM25
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    pub text: Option<String>,
    /// The declared text fields that --text searches [default: all texts]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    #[serde(deserialize_with = "forms::list")]
    pub(crate) text_fields: Vec<String>,
    /// The weight of a similarity field's part, or of "text"; the others have 1; may repeat
    #[arg(long, value_name = "PART=W")]
    #[serde(deserialize_with = "by_field")]
    #[schemars(with = "std::collections::BTreeMap<String, f64>")]
    pub(crate) weight: Vec<ForField<f64>>,
    /// Order the first --candidates documents by their distance from this value, or else from those of --like
    #[arg(long, value_name = "FIELD[=VALUE]")]
    pub rerank: Option<Rerank>,
    /// Consider only the documents that match, such as 'price:<40 AND brand:acme'; alone, it lists them by key
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true, value_parser = parse_filter)]
    #[serde(deserialize_with = "forms::filter")]
    #[schemars(with = "Option<String>")]
    pub filter: Vec<Filter>,
    /// How several parts make one ranking [default: ranks, or weights if --weight is given]
    #[arg(long, value_name = "HOW")]
    pub(crate) fuse: Option<Fuse>,
    /// How many hits to give for each query [default: 10, or all within --radius]
    #[arg(short, value_name = "N")]
    pub k: Option<usize>,
    /// Skip this many hits first
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(crate) offset: usize,
    /// Fit the work to -k alone, which is faster unless it is 10; another page may then overlap this one
    #[arg(long)]
    pub(crate) single_page: bool,
    /// Consider only the documents at this distance or less
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    pub(crate) radius: Option<f64>,
    /// List the nearest windows of series, several in a document but none that overlap, in place of documents
    #[arg(long)]
    pub windows: bool,
    /// The share of the true nearest documents to find, on average [default: 0.95]
    #[arg(long, value_name = "R")]
    pub recall: Option<f64>,
    /// Find the true nearest documents
    #[arg(long)]
    pub exact: bool,
    /// How many documents --rerank orders, or a sub-image search checks [default: 100]
    #[arg(long, value_name = "N")]
    pub(crate) candidates: Option<usize>,
    /// Keep only the best document of those that have the same value in this field
    #[arg(long, value_name = "FIELD")]
    pub(crate) group_by: Option<String>,
    /// Leave out each document that is closer than this to a better hit
    #[arg(long, value_name = "FIELD=DISTANCE")]
    pub(crate) distinct: Option<Distinct>,
    /// Count the commonest values of this field among all the matches; may repeat
    #[arg(long, value_name = "FIELD")]
    #[serde(deserialize_with = "forms::list")]
    pub(crate) facet: Vec<String>,
    /// How many values each --facet gives [default: 10]
    #[arg(long, value_name = "N")]
    pub(crate) facet_values: Option<usize>,
    /// Fail if a query takes more seconds than this
    #[arg(long, value_name = "SECONDS")]
    pub(crate) deadline: Option<f64>,
    /// Show the plan, the lists and postings read, the distances computed and each stage's time
    #[arg(long)]
    pub(crate) explain: bool,
    /// The fields to show [default: the ordinary ones, and in a table the strings too]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    #[schemars(description = "The fields to show [default: the ordinary ones]")]
    #[serde(deserialize_with = "forms::optional_list")]
    pub(crate) fields: Option<Vec<String>>,
    /// Show the passages that have the words of --text
    #[arg(long)]
    pub(crate) snippets: bool,
    #[arg(skip = Spelling::Flags)]
    #[serde(skip)]
    pub(crate) spelling: Spelling,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Match {
    /// The least of their distances
    Best,
    /// The sum of their distances (late interaction)
    Sum,
    /// The number of them that have the document among their nearest
    Votes,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Fuse {
    /// Reciprocal ranks
    Ranks,
    /// A weighted sum of scores, scaled so that each part's best hit has 1
    Weights,
    /// A weighted sum of distances, each over the spread of its field
    Distances,
}

impl Question {
    /// The most hits that a query can have, unless only the radius says.
    pub fn limit(&self) -> Option<usize> {
        self.k.or(self.radius.is_none().then_some(Search::DEFAULT_LIMIT))
    }

    pub(crate) fn recall(&self) -> f64 {
        if self.exact { 1.0 } else { self.recall.unwrap_or(Search::DEFAULT_RECALL) }
    }

    pub(crate) fn candidates(&self) -> usize {
        self.candidates.unwrap_or(CANDIDATES)
    }

    /// For a host that re-ranks by itself.
    pub fn take_candidates(&mut self) -> usize {
        self.candidates.take().unwrap_or(CANDIDATES)
    }

    pub(crate) fn facet_values(&self) -> usize {
        self.facet_values.unwrap_or(FACET_VALUES)
    }

    pub(crate) fn votes(&self) -> usize {
        self.votes.unwrap_or(VOTES)
    }

    pub(crate) fn counts_votes(&self) -> bool {
        self.matching == Some(Match::Votes)
    }

    pub(crate) fn sums_distances(&self) -> bool {
        self.fuse == Some(Fuse::Distances)
    }

    /// Whether an answer has more to show than its hits.
    pub(crate) fn has_extras(&self) -> bool {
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
