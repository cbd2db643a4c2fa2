//! `pivotry search`

mod keys_file;
mod printer;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::{PathBufValueParser, TypedValueParser};
use pivotry::{Error, Filter, Hit, Index, Kind, Object, Schema, Search, Searcher};

use self::keys_file::KeysFile;
pub use self::printer::{Format, Measure, Printer};
use super::{similarity, similarity_fields};
use crate::arguments::{ForField, Threads, WrongCall, parse_filter};
use crate::input::{self, Input, Wanted};
use crate::keys;
use crate::output::{ClosedPipe, Output};

/// An exact batch is answered in chunks of at most this many queries, and fewer if they would bring more hits than this.
const QUERIES_IN_A_CHUNK: usize = 4096;
const HITS_IN_A_CHUNK: usize = 1 << 20;
/// Approximate searches share no work, and gain from queries and hits that stay in the cache.
const APPROXIMATE_QUERIES_A_THREAD: usize = 64;

const EXAMPLES: &str = "\
Examples:
  pivotry search shop --near 'embedding=[0.1, 0.7, 0.2]'
  pivotry search shop --near name=ketle
  pivotry search shop --like A-17 -k 20 --fields name,price
  pivotry search shop --like A-17 --filter 'price:<40 AND brand:acme'
  pivotry search shop --text 'blue kettle'
  pivotry search sift --queries v=query.npy --recall 0.99 --out keys.npy";

/// Find the documents nearest to an object or a document, those that have some words, or those that match a filter
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("query"))]
pub struct SearchCommand {
    /// The index's folder
    index: PathBuf,
    /// One query: a string or a tree as it is, and any other object as JSON
    #[arg(long, group = "query", value_name = "FIELD=VALUE", value_parser = parse_near)]
    near: Option<ForField<String>>,
    /// A query for each row of a .npy or .npz file, line of a .txt file, or JSON record
    #[arg(long, group = "query", value_name = "FIELD=FILE")]
    queries: Option<ForField<PathBuf>>,
    /// The document whose neighbours to find; it is left out of the hits
    #[arg(long, group = "query", value_name = "KEY", allow_negative_numbers = true)]
    like: Option<String>,
    /// Plain words; the documents that have any of them in an ordinary field come best first
    #[arg(long, group = "query", value_name = "WORDS", allow_hyphen_values = true)]
    text: Option<String>,
    /// Consider only the documents that match, such as 'price:<40 AND brand:acme'; alone, it lists them by key
    #[arg(long, value_name = "QUERY", required_unless_present = "query")]
    #[arg(allow_hyphen_values = true, value_parser = parse_filter)]
    filter: Option<Filter>,
    /// The field that --like compares, if the index has several
    #[arg(long, value_name = "FIELD", requires = "like", conflicts_with_all = ["near", "queries", "text"])]
    like_field: Option<String>,
    /// How many hits to give for each query
    #[arg(short, value_name = "N", default_value_t = Search::DEFAULT_LIMIT, value_parser = parse_limit)]
    k: usize,
    /// Skip this many hits first
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
    /// The share of the true nearest documents to find, on average
    #[arg(long, value_name = "R", default_value_t = Search::DEFAULT_RECALL, value_parser = parse_recall)]
    recall: f64,
    /// Find the true nearest documents
    #[arg(long, conflicts_with = "recall")]
    exact: bool,
    /// The fields to show [default: the ordinary ones, and in a table the strings too]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fields: Option<Vec<String>>,
    #[command(flatten)]
    threads: Threads,
    /// Write the hits' integer keys to this file instead of a table: a row a query, padded with -1
    #[arg(long, value_name = "FILE.npy", value_parser = PathBufValueParser::new().try_map(require_npy))]
    out: Option<PathBuf>,
    /// Print {"hits": [{"key", "distance", "score", "fields"}]} on a line for each query
    #[arg(long)]
    json: bool,
}

impl SearchCommand {
    pub fn run(self, output: &mut Output) -> Result<()> {
        if let (Some(out), Some(queries)) = (&self.out, &self.queries)
            && out.canonicalize().is_ok_and(|out| queries.value.canonicalize().is_ok_and(|queries| queries == out))
        {
            bail!(WrongCall(format!("--out would overwrite the queries in {}", out.display())));
        }
        let searcher = Index::inspect(&self.index)?.searcher()?;
        let mut keys_file = self.out.as_deref().map(|path| KeysFile::create(path, &searcher, self.k)).transpose()?;
        let format = match (self.json, &self.queries) {
            (true, _) => Format::Json,
            (false, Some(_)) => Format::NumberedTables { first_rank: self.offset.saturating_add(1) },
            (false, None) => Format::Table { first_rank: self.offset.saturating_add(1) },
        };
        let measure = match (&self.text, self.near.is_some() || self.queries.is_some() || self.like.is_some()) {
            (_, true) => Measure::Distance,
            (Some(_), _) => Measure::Score,
            (None, _) => Measure::None,
        };
        let mut printer =
            (self.json || self.out.is_none()).then(|| Printer::new(&searcher, format, measure, self.fields.as_deref()));

        self.answer(&searcher, |hits| {
            let page = hits.get(self.offset..).unwrap_or_default();
            if let Some(keys_file) = &mut keys_file {
                keys_file.push(page)?;
            }
            match printer.as_mut().map(|printer| printer.print(page, output)) {
                // The file is still wanted when nobody reads the rest of the text.
                Some(Err(error)) if error.is::<ClosedPipe>() && keys_file.is_some() => printer = None,
                printed => printed.unwrap_or(Ok(()))?,
            }
            Ok(())
        })?;
        printer.iter().for_each(Printer::warn_of_fields_never_found);
        keys_file.map_or(Ok(()), KeysFile::finish)
    }

    /// Hands each query's hits to `deliver`, in order.
    fn answer(&self, searcher: &Searcher, mut deliver: impl FnMut(&[Hit]) -> Result<()>) -> Result<()> {
        let search = if let Some(ForField { field, value }) = &self.near {
            Search::near(field, near_object(field, similarity(searcher.schema(), field)?.kind(), value)?)
        } else if let Some(key) = &self.like {
            Search::like(self.like_field(searcher.schema())?, keys::parse(key, searcher.schema().key_kind())?)
        } else if let Some(queries) = &self.queries {
            return self.answer_file(searcher, queries, deliver);
        } else {
            self.text.as_deref().map_or_else(|| Search::matching(Filter::everything()), Search::text)
        };
        deliver(&searcher.search(&self.with_options(search))?)
    }

    fn answer_file(
        &self,
        searcher: &Searcher,
        ForField { field, value: path }: &ForField<PathBuf>,
        mut deliver: impl FnMut(&[Hit]) -> Result<()>,
    ) -> Result<()> {
        let wanted = Wanted::one(field, similarity(searcher.schema(), field)?.kind());
        self.threads.join()?;
        let mut input = Input::open(path, &wanted)?;
        let hits_a_query = self.limit().min(searcher.len()).max(1);
        let threads = rayon::current_num_threads();
        let most =
            if self.exact || self.recall == 1.0 { QUERIES_IN_A_CHUNK } else { APPROXIMATE_QUERIES_A_THREAD * threads };
        let chunk = (HITS_IN_A_CHUNK / hits_a_query).min(most).max(threads);
        loop {
            let queries = input.next_queries(chunk)?;
            if queries.is_empty() {
                return Ok(());
            }
            let searches: Vec<_> =
                queries.iter().map(|(_, query)| self.with_options(Search::near(field, query))).collect();
            let answers = searcher.search_batch(&searches).map_err(|error| match error {
                Error::InBatch { cause, .. } if matches!(*cause, Error::InvalidFilter(_)) => anyhow!(cause),
                Error::InBatch { number, cause } => anyhow!(cause).context(queries[number].0.in_file(path)),
                other => anyhow!(other),
            })?;
            answers.iter().try_for_each(|hits| deliver(hits))?;
        }
    }

    fn limit(&self) -> usize {
        self.offset.saturating_add(self.k)
    }

    fn with_options<'a>(&self, search: Search<'a>) -> Search<'a> {
        let search = self.filter.iter().fold(search, Search::filter).limit(self.limit());
        if self.exact { search.exact() } else { search.recall(self.recall) }
    }

    fn like_field<'a>(&'a self, schema: &'a Schema) -> Result<&'a str> {
        let mut fields = schema.similarities();
        match (&self.like_field, fields.next(), fields.next()) {
            (Some(field), ..) => Ok(field),
            (None, Some((only, _)), None) => Ok(only),
            _ => bail!(
                "the index has the similarity fields {:?}; choose one with --like-field",
                similarity_fields(schema)
            ),
        }
    }
}

/// The value of `--near`: text as it is, and any other object as JSON.
fn near_object<'a>(field: &str, kind: Kind, value: &'a str) -> Result<Object<'a>> {
    if input::is_text(kind) {
        return Ok(Object::Text(value.into()));
    }
    input::parse_object(value, kind).with_context(|| format!("--near: the field {field:?} takes {}", input::form(kind)))
}

fn parse_near(text: &str) -> Result<ForField<String>, String> {
    ForField::parse(text, true)
}

fn parse_limit(text: &str) -> Result<usize, &'static str> {
    text.parse().map(NonZeroUsize::get).map_err(|_| "expected a whole number, at least 1")
}

fn parse_recall(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&recall| recall > 0.0 && recall <= 1.0).ok_or("expected a number above 0 and at most 1")
}

fn require_npy(path: PathBuf) -> Result<PathBuf, &'static str> {
    let is_npy = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
    if is_npy { Ok(path) } else { Err("the keys are written as a NumPy array, so the name must end in .npy") }
}
