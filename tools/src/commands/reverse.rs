//! `pivotry reverse`

use anyhow::{Context, Result, bail};
use pivotry::{Hit, Schema};

use super::join::Pairing;
use super::join::sides::Sides;
use super::search::{Format, Printer, Question};
use super::{only_similarity_field, query_file, similarity, with_question_flags};
use crate::arguments::{Threads, WrongCall};
use crate::extraction::Extractors;
use crate::keys;
use crate::output::{Output, Progress};

const EXAMPLES: &str = "\
Examples:
  pivotry reverse shop --like A-17 -k 5
  pivotry reverse shop --near 'embedding=[0.1, 0.7, 0.2]' --exact
  pivotry reverse customers shops --queries place=sites.jsonl -k 1 --json";

const FLAGS: &[(&str, Option<&str>)] = &[
    ("near", Some("The object to look for among each document's neighbours, written as for `search`")),
    ("queries", None),
    ("like", Some("The document to look for among each document's neighbours")),
    ("like_field", Some("The field that --like compares [default: the only similarity field]")),
    ("k", Some("How many neighbours each document has [default: 10, or all within --radius]")),
    ("radius", Some("A document's neighbours are at this distance or less")),
    ("recall", Some("The share of the true documents to find, on average [default: 0.95]")),
    ("exact", Some("Find just the true documents")),
    ("filter", Some("Consider only the documents that match, on both sides")),
    ("fields", None),
];

/// So many queries are read at a time.
const CHUNK: usize = 256;

/// Find the documents that have an object or a document among their nearest
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_args = with_question_flags(FLAGS))]
pub struct ReverseCommand {
    #[command(flatten)]
    sides: Sides,
    #[command(flatten)]
    question: Question,
    #[command(flatten)]
    threads: Threads,
    /// Print {"hits": [{"key", "distance", "score", "fields"}]} on a line for each query
    #[arg(long)]
    json: bool,
}

impl ReverseCommand {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let question = &self.question;
        if question.near.len() + question.like.len() + question.queries.iter().len() != 1
            || question.like_field.len() > 1
        {
            bail!(WrongCall("give one --near, --queries or --like, in one field".to_owned()));
        }
        question.check()?;
        let searchers @ [left, right] = &self.sides.open()?;
        self.threads.join()?;
        let (schema, progress) = (right.schema(), Progress::over_documents()?);
        let field = &self.field(schema)?;
        let pairing = Pairing::of(question, field);
        let mut printer = Printer::new(left, Format::of(question, self.json), pairing.layout());
        let reverse = left.reverse(&self.sides.join(pairing, searchers)?.watch(progress.watcher()))?;
        let mut print =
            |hits: Vec<Hit>| progress.make_way(|| printer.print(&hits.into(), output).and_then(|()| output.flush()));
        for key in &question.like {
            print(reverse.like(keys::parse(&key.0, schema.key_kind())?)?)?;
        }
        for near in &question.near {
            let objects = near.value.objects(field, similarity(schema, field)?, &Extractors::new(schema));
            print(reverse.near_any(objects.context("--near")?)?)?;
        }
        if let Some(file) = &question.queries {
            query_file::in_chunks(schema, file, CHUNK, |queries| {
                queries.iter().try_for_each(|(place, objects)| {
                    print(reverse.near_any(objects).with_context(|| place.in_file(&file.value))?)
                })
            })?;
        }
        drop(progress);
        printer.warn_of_fields_never_found();
        Ok(())
    }

    fn field(&self, schema: &Schema) -> Result<String> {
        let Question { near, queries, like_field, .. } = &self.question;
        let named = near.iter().map(|near| &near.field).chain(queries.iter().map(|queries| &queries.field));
        named.chain(like_field).next().cloned().map_or_else(|| only_similarity_field(schema, "--like-field"), Ok)
    }
}
