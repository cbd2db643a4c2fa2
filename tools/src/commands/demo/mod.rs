//! `pivotry demo`

mod towns;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use pivotry::{Document, Hit, Index, Schema, Search, Searcher, Similarity};

use super::search::{Format, Layout, Printer};
use crate::output::{Output, shell_word};

const FIELD: &str = "spelling";
const MISSPELT_TOWN: &str = "Litle Wilowbrige";
const SHOWN_HITS: usize = 5;
const TIMED_QUERIES: usize = 200;

/// Index 20,000 made-up towns, and find one from a misspelling; needs no download
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pivotry demo\n  pivotry demo towns")]
pub struct Demo {
    /// An absent or empty folder for the index [default: a new temporary one]
    index: Option<PathBuf>,
}

impl Demo {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let folder = match self.index {
            Some(folder) => folder,
            None => tempfile::TempDir::with_prefix("pivotry-demo-").context("cannot create a temporary folder")?.keep(),
        };
        let names = towns::names();
        let started = Instant::now();
        let searcher = build(&folder, &names)?;
        output.line(format_args!(
            "Indexed {} made-up towns in {:.2} s. Each has {} numbers that say how its name is spelled.\n",
            names.len(),
            started.elapsed().as_secs_f64(),
            towns::WIDTH
        ))?;

        output.line(format_args!("Which town is {MISSPELT_TOWN:?}?\n"))?;
        let answer = searcher.answer(&Search::near(FIELD, towns::spelling(MISSPELT_TOWN)).limit(SHOWN_HITS))?;
        let layout = Layout::of_distances(None);
        Printer::new(&searcher, Format::Table { first_rank: 1 }, layout).print(&answer, output)?;

        compare_with_exact(&searcher, &names, output)?;

        let folder = shell_word(&folder.to_string_lossy());
        let town = shell_word(&answer.hits.first().context("the demo's query found nothing")?.key.to_string());
        output.line(format_args!(
            "\nThe index stays in {folder}. Try next:\n\n  \
             pivotry search {folder} --like {town}\n  \
             pivotry get {folder} {town}\n  \
             pivotry stats {folder}\n  \
             pivotry add --help"
        ))
    }
}

fn build(folder: &Path, names: &[String]) -> Result<Searcher> {
    let schema = Schema::builder().text_key("town").similar(FIELD, Similarity::cosine(towns::WIDTH)).build()?;
    let index = Index::create(folder, schema)?;
    let mut writer = index.writer()?;
    for name in names {
        writer.upsert(Document::new().with_key(name.as_str()).with_object(FIELD, towns::spelling(name)))?;
    }
    writer.commit()?;
    writer.close()?;
    Ok(index.searcher()?)
}

fn compare_with_exact(searcher: &Searcher, names: &[String], output: &mut Output) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let misspellings = (0..TIMED_QUERIES).map(|_| towns::misspell(&names[random.usize(..names.len())], &mut random));
    let searches: Vec<_> = misspellings.map(|name| Search::near(FIELD, towns::spelling(&name))).collect();
    let exact_searches: Vec<_> = searches.iter().cloned().map(Search::exact).collect();
    let (found, microseconds) = timed(searcher, &searches)?;
    let (nearest, exact_microseconds) = timed(searcher, &exact_searches)?;

    let shared = found
        .iter()
        .zip(&nearest)
        .map(|(found, nearest)| found.iter().filter(|hit| nearest.iter().any(|near| near.key == hit.key)).count());
    let recall = shared.sum::<usize>() as f64 / nearest.iter().map(Vec::len).sum::<usize>() as f64;
    output.line(format_args!(
        "\nOn {TIMED_QUERIES} more misspellings, a search for {} towns took {microseconds:.0} µs on one thread.\n\
         Its recall was {recall:.3} (the target is {}), against an exact search that took {exact_microseconds:.0} µs.",
        Search::DEFAULT_LIMIT,
        Search::DEFAULT_RECALL
    ))
}

/// Each search's hits, and the mean time of one in microseconds.
fn timed(searcher: &Searcher, searches: &[Search<'_>]) -> Result<(Vec<Vec<Hit>>, f64)> {
    let answer_all = || searches.iter().map(|search| searcher.search(search)).collect::<Result<Vec<_>, _>>();
    // The first touch of a block maps it and verifies its checksum, which a running app has behind it.
    answer_all()?;
    let started = Instant::now();
    Ok((answer_all()?, started.elapsed().as_secs_f64() * 1e6 / searches.len() as f64))
}
