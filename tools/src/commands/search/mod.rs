//! `pivotry search`

mod excerpt;
mod extras;
mod forms;
mod keys_file;
mod layout;
mod objects;
mod parts;
mod printer;
mod question;
mod rules;
mod shown;

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::builder::{PathBufValueParser, TypedValueParser};
use pivotry::{Answer, Index, Searcher};

pub use self::forms::{Given, KeyText, Spelling, filter};
use self::keys_file::KeysFile;
pub use self::layout::Layout;
pub use self::parts::Parts;
pub use self::printer::{Format, Printer};
pub use self::question::Question;
pub use self::rules::bad_reach;
pub use self::shown::ShownAnswer;
use crate::arguments::{Threads, WrongCall};
use crate::extraction::Extractors;
use crate::output::{ClosedPipe, Output};

const EXAMPLES: &str = "\
Examples:
  pivotry search shop --near 'embedding=[0.1, 0.7, 0.2]'
  pivotry search shop --near name=ketle --radius 2
  pivotry search album --near picture=photo.jpg --text sunset
  pivotry search shop --like A-17 --text 'blue kettle' --filter 'price:<40 AND brand:acme' -k 20
  pivotry search shop --like A-17 --dislike B-02 --group-by brand --facet colour
  pivotry search shop --near name=ketle --text steel --weight text=2 --explain
  pivotry search ecg --queries signal=beat.npy --windows -k 20
  pivotry search sift --queries v=query.npy --recall 0.99 --out keys.npy";

/// Find documents by similarity, words and filters, in any combination
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct SearchCommand {
    /// The index's folder
    index: PathBuf,
    #[command(flatten)]
    question: Question,
    #[command(flatten)]
    threads: Threads,
    /// Write the hits' integer keys to this file instead of a table: a row a query, padded with -1
    #[arg(long, value_name = "FILE.npy", conflicts_with = "windows", value_parser = PathBufValueParser::new().try_map(require_npy))]
    out: Option<PathBuf>,
    /// Print {"hits": [{"key", "distance", "score", "fields"}]} on a line for each query
    #[arg(long)]
    json: bool,
}

impl SearchCommand {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let question = &self.question;
        question.check()?;
        if let (Some(out), Some(queries)) = (&self.out, &question.queries)
            && out.canonicalize().is_ok_and(|out| queries.value.canonicalize().is_ok_and(|queries| queries == out))
        {
            bail!(WrongCall(format!("--out would overwrite the queries in {}", out.display())));
        }
        let needs_k = || WrongCall("--out has rows of one length, so with --radius it needs -k".to_owned());
        let out =
            self.out.as_deref().map(|path| question.limit().map(|k| (path, k)).ok_or_else(needs_k)).transpose()?;
        let searcher = Index::inspect(&self.index)?.searcher()?;
        // Before a model can start the pool at its default size.
        question.queries.iter().try_for_each(|_| self.threads.join())?;
        let parts = Parts::new(question, &searcher, &Extractors::new(searcher.schema()))?;
        let mut keys_file = out.map(|(path, columns)| KeysFile::create(path, &searcher, columns)).transpose()?;
        let prints = self.json || self.out.is_none() || question.has_extras();
        let mut printer = prints.then(|| self.printer(&searcher, &parts)).transpose()?;

        let mut deliver = |answer: &Answer| {
            keys_file.iter_mut().try_for_each(|keys_file| keys_file.push(&answer.hits))?;
            match printer.as_mut().map(|printer| printer.print(answer, output)) {
                // The file is still wanted when nobody reads the rest of the text.
                Some(Err(error)) if error.is::<ClosedPipe>() && keys_file.is_some() => printer = None,
                printed => printed.unwrap_or(Ok(()))?,
            }
            Ok(())
        };
        match &question.queries {
            Some(queries) => super::query_file::answer(
                &searcher,
                (question, &parts),
                queries,
                |all| searcher.answer_batch(all),
                deliver,
            )?,
            None => deliver(&searcher.answer(&parts.search([])?)?)?,
        }
        printer.iter().for_each(Printer::warn_of_fields_never_found);
        keys_file.map_or(Ok(()), KeysFile::finish)
    }

    fn printer<'a>(&self, searcher: &'a Searcher, parts: &Parts) -> Result<Printer<'a>> {
        let format =
            if self.out.is_some() && !self.json { Format::NoHits } else { Format::of(&self.question, self.json) };
        Ok(Printer::new(searcher, format, Layout::new(&self.question, parts, searcher)?))
    }
}

fn require_npy(path: PathBuf) -> Result<PathBuf, &'static str> {
    let is_npy = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
    if is_npy { Ok(path) } else { Err("the keys are written as a NumPy array, so the name must end in .npy") }
}
