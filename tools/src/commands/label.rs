//! `pivotry label`

use std::path::PathBuf;

use anyhow::{Result, bail};
use pivotry::{Index, Label, Vote};
use serde::Serialize;
use serde_json::Value;

use super::search::{Parts, Question};
use super::{query_file, with_question_flags};
use crate::arguments::{Threads, WrongCall};
use crate::extraction::Extractors;
use crate::output::{Output, table};

const EXAMPLES: &str = "\
Examples:
  pivotry label shop --by category --near 'name=steel ketle'
  pivotry label shop --by category --like A-17 -k 5 --weigh distance
  pivotry label fashion --by class --queries v=test.npy -k 5 --exact --json";

const FLAGS: &[(&str, Option<&str>)] = &[
    ("near", Some("The object to label, written as for `search`; may repeat, for other fields")),
    ("queries", Some("Label each row, line or record of a file")),
    ("like", Some("A document to label; it has no vote itself")),
    ("like_field", None),
    ("text", Some("Plain words to label; the documents that have any of them rank by BM25")),
    ("k", Some("How many neighbours vote [default: 10, or all within --radius]")),
    ("radius", None),
    ("recall", None),
    ("exact", None),
    ("filter", Some("Only the documents that match may vote")),
];

/// Label an object or a document by the votes of its nearest documents
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_args = with_question_flags(FLAGS))]
pub struct LabelCommand {
    /// The index's folder
    index: PathBuf,
    /// The ordinary field whose values are the labels; documents that lack it are passed over
    #[arg(long, value_name = "FIELD")]
    by: String,
    /// What a vote weighs
    #[arg(long, value_name = "HOW", default_value = "uniform")]
    weigh: Weigh,
    #[command(flatten)]
    question: Question,
    #[command(flatten)]
    threads: Threads,
    /// Print {"label", "confidence", "labels": [{"label", "confidence", "votes"}]} on a line for each query
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Weigh {
    /// All the same
    Uniform,
    /// One over the voter's distance
    Distance,
}

#[derive(Serialize)]
struct Verdict<'a> {
    label: Option<&'a Value>,
    confidence: f64,
    labels: &'a [Label],
}

impl LabelCommand {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let question = &self.question;
        if question.near.is_empty() && question.like.is_empty() && question.queries.is_none() && question.text.is_none()
        {
            bail!(WrongCall("there is nothing to label; give --near, --like, --queries or --text".to_owned()));
        }
        question.check()?;
        let searcher = &Index::inspect(&self.index)?.searcher()?;
        self.threads.join()?;
        let parts = &Parts::new(question, searcher, &Extractors::new(searcher.schema()))?;
        let vote = match self.weigh {
            Weigh::Uniform => Vote::on(&self.by),
            Weigh::Distance => Vote::on(&self.by).by_distance(),
        };
        let Some(file) = &question.queries else {
            let labels = searcher.label(&parts.search([])?, vote)?;
            return if self.json { output.json(&Verdict::of(&labels)) } else { output.line(self.table(&labels)) };
        };
        let mut rows = vec![["query", &self.by, "confidence", "votes"].map(str::to_owned).to_vec()];
        let deliver = |labels: &Vec<Label>| {
            if self.json {
                return output.json(&Verdict::of(labels));
            }
            rows.push(
                [(rows.len() - 1).to_string()].into_iter().chain(labels.iter().take(1).flat_map(cells)).collect(),
            );
            Ok(())
        };
        query_file::answer(
            searcher,
            (question, parts),
            file,
            |searches| searcher.label_batch(searches, vote),
            deliver,
        )?;
        if self.json { Ok(()) } else { output.line(table::render(rows)) }
    }

    fn table(&self, labels: &[Label]) -> String {
        if labels.is_empty() {
            return "No votes.".to_owned();
        }
        let header = [&self.by, "confidence", "votes"].map(str::to_owned);
        table::render([header].into_iter().chain(labels.iter().map(cells)).map(Vec::from))
    }
}

impl<'a> Verdict<'a> {
    fn of(labels: &'a [Label]) -> Self {
        let first = labels.first();
        Self { label: first.map(|label| &label.value), confidence: first.map_or(0.0, |label| label.confidence), labels }
    }
}

fn cells(label: &Label) -> [String; 3] {
    [table::value_text(&label.value), format!("{:.2}", label.confidence), label.votes.to_string()]
}
