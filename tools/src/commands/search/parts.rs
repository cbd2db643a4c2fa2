//! The flags that say what to rank by. They make one part for each similarity field, and one for the words.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use pivotry::{Key, Kind, Matching, Near, Object, Search, Searcher, Words};

use super::question::parse_count;
use crate::arguments::{ForField, WrongCall, require_distinct_fields};
use crate::commands::similarity;
use crate::{input, keys};

/// What `--weight` and the output call the part of `--text`, and that of a similarity field which has the same name.
const WORDS: &str = "text";
const FIELD_CALLED_TEXT: &str = "near:text";
/// Starts the name of the part of `--rerank`.
pub const RERANK: &str = "rerank:";

const VOTES: usize = 3;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("query").multiple(true), group = clap::ArgGroup::new("similar").multiple(true))]
pub struct PartFlags {
    /// A string or a tree as it is, and any other object or a list of them as JSON; may repeat
    #[arg(long, groups = ["query", "similar"], value_name = "FIELD=VALUE", value_parser = parse_near)]
    near: Vec<ForField<String>>,
    /// A query for each row of a .npy or .npz file, line of a .txt file, or JSON record
    #[arg(long, groups = ["query", "similar"], value_name = "FIELD=FILE")]
    pub queries: Option<ForField<PathBuf>>,
    /// A document whose neighbours to find; it is left out of the hits; may repeat
    #[arg(long, groups = ["query", "similar"], value_name = "KEY", allow_negative_numbers = true)]
    like: Vec<String>,
    /// A document whose neighbours to move down; it is left out of the hits; may repeat
    #[arg(long, value_name = "KEY", requires = "similar", allow_negative_numbers = true)]
    dislike: Vec<String>,
    /// The fields that --like and --dislike compare [default: those of --near and --queries, or else all that they have]
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "similar")]
    like_field: Vec<String>,
    /// How a query's several objects count
    #[arg(long = "match", value_name = "HOW", default_value = "best", requires = "similar")]
    matching: Match,
    /// For how many documents each object votes, under --match votes [default: 3]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    votes: Option<usize>,
    /// Plain words; the documents that have any of them rank by BM25
    #[arg(long, group = "query", value_name = "WORDS", allow_hyphen_values = true)]
    pub text: Option<String>,
    /// The declared text fields that --text searches [default: all texts]
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "text")]
    pub text_fields: Vec<String>,
    /// The weight of a similarity field's part, or of "text"; the others have 1; may repeat
    #[arg(long, value_name = "PART=W", requires = "query", value_parser = parse_weight)]
    weight: Vec<ForField<f64>>,
    /// Order the first --candidates documents by their distance from this value, or else from those of --like
    #[arg(long, value_name = "FIELD[=VALUE]")]
    rerank: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Match {
    /// The least of their distances
    Best,
    /// The sum of their distances (late interaction)
    Sum,
    /// The number of them that have the document among their nearest
    Votes,
}

impl PartFlags {
    pub fn reranks(&self) -> bool {
        self.rerank.is_some()
    }

    /// Refuses flags that contradict each other.
    pub fn check(&self, sums_distances: bool) -> Result<(), WrongCall> {
        let fault =
            if sums_distances && (self.text.is_some() || !self.dislike.is_empty() || self.matching == Match::Votes) {
                "--fuse distances takes no --text, --dislike or votes; use --fuse weights"
            } else if self.like.is_empty() && self.rerank.as_ref().is_some_and(|rerank| !rerank.contains('=')) {
                "--rerank needs a value, as in FIELD=VALUE, or else --like"
            } else if self.like.is_empty() && self.dislike.is_empty() && !self.like_field.is_empty() {
                "--like-field needs --like or --dislike"
            } else if self.votes.is_some() && self.matching != Match::Votes {
                "--votes needs --match votes"
            } else {
                return require_distinct_fields("--weight", &self.weight);
            };
        Err(WrongCall(fault.to_owned()))
    }
}

/// Those flags, read for one index.
pub struct Parts<'a> {
    flags: &'a PartFlags,
    similar: Vec<Similar<'a>>,
    rerank: Option<Similar<'a>>,
    liked: Vec<Key>,
    disliked: Vec<Key>,
}

struct Similar<'a> {
    field: &'a str,
    objects: Vec<Object<'a>>,
    takes_examples: bool,
}

impl<'a> Parts<'a> {
    pub fn new(flags: &'a PartFlags, searcher: &'a Searcher) -> Result<Self> {
        let schema = searcher.schema();
        let keys =
            |texts: &[String]| texts.iter().map(|text| keys::parse(text, schema.key_kind())).collect::<Result<_>>();
        let (liked, disliked) = (keys(&flags.like)?, keys(&flags.dislike)?);
        let mut parts = Self { flags, similar: Vec::new(), rerank: None, liked, disliked };
        flags.queries.iter().for_each(|queries| _ = parts.of_field(&queries.field));
        for ForField { field, value } in &flags.near {
            parts.of_field(field).objects.extend(objects(searcher, "--near", field, value)?);
        }
        if let Some(rerank) = &flags.rerank {
            let (field, value) =
                rerank.split_once('=').map_or((&**rerank, None), |(field, value)| (field, Some(value)));
            let objects = value.map(|value| objects(searcher, "--rerank", field, value)).transpose()?;
            parts.rerank =
                Some(Similar { field, takes_examples: objects.is_none(), objects: objects.unwrap_or_default() });
        }
        for field in parts.like_fields(searcher)? {
            parts.of_field(field).takes_examples = true;
        }
        parts.check_weights().map(|()| parts)
    }

    /// A search of them all. The first also has the objects `from_file`.
    pub fn search(&'a self, from_file: impl IntoIterator<Item = &'a Object<'a>>) -> Search<'a> {
        let (mut search, mut from_file) = (Search::default(), from_file.into_iter());
        for part in &self.similar {
            let near = self.near(part, &mut from_file);
            search = search.and(self.weight(self.name(part)).into_iter().fold(near, Near::weight));
        }
        let words = self.flags.text.as_deref().map(|text| {
            let words = self.flags.text_fields.iter().fold(Words::new(text), |words, field| words.field(field));
            self.weight(WORDS).into_iter().fold(words, Words::weight)
        });
        words.into_iter().fold(search, Search::and)
    }

    pub fn reranker(&'a self) -> Option<Near<'a>> {
        self.rerank.as_ref().map(|part| self.near(part, []))
    }

    /// In the order of a hit's parts.
    pub fn names(&self) -> Vec<String> {
        let rerank = self.rerank.as_ref().map(|part| format!("{RERANK}{}", part.field));
        self.ranking_names().map(str::to_owned).chain(rerank).collect()
    }

    pub fn has_distances(&self) -> bool {
        !self.similar.is_empty() || self.rerank.is_some()
    }

    /// Whether the hits come in the order of their distances.
    pub fn ranks_by_distance(&self) -> bool {
        let alone = self.rerank.as_ref().or(self.similar.first().filter(|_| self.ranking_names().count() == 1));
        alone.is_some_and(|part| {
            self.flags.matching != Match::Votes && (self.disliked.is_empty() || !part.takes_examples)
        })
    }

    fn check_weights(&self) -> Result<()> {
        let names = Vec::from_iter(self.ranking_names());
        let fault = match self.flags.weight.iter().find(|weight| !names.contains(&&*weight.field)) {
            Some(weight) => format!("--weight names the part {:?}, but the search has {names:?}", weight.field),
            None if names.is_empty() || names.iter().any(|name| self.weight(name) != Some(0.0)) => return Ok(()),
            None => "--weight gives every part 0".to_owned(),
        };
        // With --like, the parts depend on the index.
        Err(if self.liked.is_empty() { WrongCall(fault).into() } else { anyhow::Error::msg(fault) })
    }

    fn ranking_names(&self) -> impl Iterator<Item = &str> {
        self.similar.iter().map(|part| self.name(part)).chain(self.flags.text.as_ref().map(|_| WORDS))
    }

    fn name(&self, part: &Similar<'a>) -> &'a str {
        if part.field == WORDS && self.flags.text.is_some() { FIELD_CALLED_TEXT } else { part.field }
    }

    fn weight(&self, name: &str) -> Option<f64> {
        self.flags.weight.iter().find(|weight| weight.field == name).map(|weight| weight.value)
    }

    fn near(&'a self, part: &'a Similar, more: impl IntoIterator<Item = &'a Object<'a>>) -> Near<'a> {
        let near = Near::any(part.field, more.into_iter().chain(&part.objects)).by(match self.flags.matching {
            Match::Best => Matching::Best,
            Match::Sum => Matching::Sum,
            Match::Votes => Matching::Votes(self.flags.votes.unwrap_or(VOTES)),
        });
        if !part.takes_examples {
            return near;
        }
        self.disliked.iter().fold(self.liked.iter().fold(near, Near::liked), Near::disliked)
    }

    fn of_field(&mut self, field: &'a str) -> &mut Similar<'a> {
        let place = self.similar.iter().position(|part| part.field == field).unwrap_or_else(|| {
            self.similar.push(Similar { field, objects: Vec::new(), takes_examples: false });
            self.similar.len() - 1
        });
        &mut self.similar[place]
    }

    fn like_fields(&self, searcher: &'a Searcher) -> Result<Vec<&'a str>> {
        let keys = Vec::from_iter(self.liked.iter().chain(&self.disliked));
        if !self.flags.like_field.is_empty() {
            return Ok(self.flags.like_field.iter().map(String::as_str).collect());
        }
        if keys.is_empty() || !self.similar.is_empty() {
            return Ok(self.similar.iter().map(|part| part.field).collect());
        }
        let mut fields = Vec::from_iter(searcher.schema().similarities().map(|(name, _)| name));
        if fields.len() > 1 {
            fields.retain(|&field| self.rerank.as_ref().is_none_or(|part| part.field != field));
        }
        for key in keys {
            let document = searcher.get(key)?.ok_or_else(|| pivotry::Error::KeyNotFound(key.clone()))?;
            let asked = fields.clone();
            fields.retain(|field| document.objects(field).next().is_some());
            if fields.is_empty() {
                bail!("document {key} has no object in the similarity fields {asked:?}");
            }
        }
        Ok(fields)
    }
}

/// The value of a `flag`: text as it is, and other objects as JSON.
fn objects<'a>(searcher: &Searcher, flag: &str, field: &str, value: &'a str) -> Result<Vec<Object<'a>>> {
    let kind: Kind = similarity(searcher.schema(), field)?.kind();
    if input::is_text(kind) {
        return Ok(vec![Object::Text(value.into())]);
    }
    let takes = || format!("{flag}: the field {field:?} takes {}", input::form(kind));
    Some(input::parse_field(value.trim_ascii(), kind).with_context(takes)?)
        .filter(|all| !all.is_empty())
        .with_context(takes)
}

fn parse_near(text: &str) -> Result<ForField<String>, String> {
    ForField::parse(text, true)
}

fn parse_weight(text: &str) -> Result<ForField<f64>, String> {
    let weight = text.parse::<ForField<f64>>()?;
    if weight.value.is_finite() && weight.value >= 0.0 {
        Ok(weight)
    } else {
        Err("expected a weight of 0 or more".to_owned())
    }
}
