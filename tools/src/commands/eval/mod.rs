//! `pivotry eval`

mod calibrate;
mod plot;
mod queries;
mod report;
mod rival;
mod trial;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};
use pivotry::{Index, Method, Searcher, Similarity};
use serde_json::json;

pub use self::calibrate::describe_calibration;
use self::plot::Plot;
use self::queries::Query;
use self::report::{Curve, Report};
use self::rival::Rival;
use self::trial::Trial;
use super::writing::{Wait, close_committed};
use super::{only_similarity_field, similarity};
use crate::arguments::{ForField, Threads};
use crate::output::{Output, Progress};

const EXAMPLES: &str = "\
Examples:
  pivotry eval shop
  pivotry eval sift --queries v=query.npy --method sketch-lists,napp,pp-index --plot recall.svg
  pivotry eval sift --queries v=query.npy --calibrate
  pivotry eval sift --uncalibrate";

/// Measure recall against speed on an index's own data, and make its recall targets hold for your queries
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Eval {
    /// The index's folder
    index: PathBuf,
    /// The queries, in a file that search takes [default: some of the documents, each left out of its own hits]
    #[arg(long, value_name = "FIELD=FILE")]
    queries: Option<ForField<PathBuf>>,
    /// The similarity field, if there are several and no --queries
    #[arg(long, value_name = "FIELD", conflicts_with = "queries")]
    field: Option<String>,
    /// The methods to measure; any but the field's own gets a temporary index [default: its own]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    method: Vec<Method>,
    /// The recall targets to measure
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = parse_recall, default_value = "0.5,0.8,0.9,0.95,0.99,0.999")]
    recall: Vec<f64>,
    /// How many hits each search asks for
    #[arg(short, value_name = "N", default_value = "10")]
    k: NonZeroUsize,
    /// Measure at most this many queries, drawn at random but the same each time
    #[arg(long, value_name = "N", default_value = "1000", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    sample: u32,
    /// Draw recall against speed in this file
    #[arg(long, value_name = "FILE.svg", value_parser = PathBufValueParser::new().try_map(plot::require_svg))]
    plot: Option<PathBuf>,
    /// First store a calibration in the index, after which the field's recall targets hold for queries like these
    #[arg(long)]
    calibrate: bool,
    /// Remove the field's calibration, and measure nothing
    #[arg(long, conflicts_with_all = ["calibrate", "queries", "method", "recall", "k", "sample", "plot"])]
    uncalibrate: bool,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    threads: Threads,
    /// Print {"field", "k", "queries", "calibration", "methods": [{"method", "points"}], "exact"}
    #[arg(long)]
    json: bool,
}

impl Eval {
    pub fn run(mut self, output: &mut Output) -> Result<()> {
        self.recall.sort_by(f64::total_cmp);
        self.recall.dedup();
        self.threads.start()?;
        let index = Index::inspect(&self.index)?;
        // Held from the start, so that the calibration goes to the index that was measured.
        let writer = (self.calibrate || self.uncalibrate).then(|| self.wait.writer(&index)).transpose()?;
        let mut searcher = index.searcher()?;
        let field = &self.field(&searcher)?;
        let (mut calibration, own) = rival::own_state(&searcher, field)?;
        let writer = match writer {
            Some(mut writer) if self.uncalibrate => {
                writer.commit_calibration(field, None)?;
                close_committed(writer);
                let done = if calibration.is_some() { "no longer has a" } else { "had no" };
                let facts = json!({"removed": calibration.is_some()});
                return output.outcome(self.json, facts, format_args!("The field {field:?} {done} calibration."));
            }
            writer => writer,
        };

        let plot = self.plot.as_deref().map(Plot::create).transpose()?;
        let methods = self.methods(&searcher, field, own)?;
        let (progress, queries) = (Progress::over_bytes(0)?, self.queries(&searcher, field)?);
        let enough = calibrate::FEWEST_QUERIES;
        ensure!(
            !self.calibrate || queries.len() >= enough,
            "a calibration needs {enough} queries, not {}",
            queries.len()
        );
        let trial =
            progress.during("finding the true neighbours", || Trial::new(&searcher, field, &queries, self.k.get()))?;
        if let Some(mut writer) = writer {
            calibration = Some(progress.during("calibrating", || calibrate::measure(&trial, &searcher))?);
            writer.commit_calibration(field, calibration.clone())?;
            searcher = index.searcher()?;
            close_committed(writer);
        }

        let mut curves = Vec::new();
        for (method, settings) in methods {
            let build =
                |settings| progress.during("building a temporary index", || Rival::build(&searcher, field, settings));
            let rival = settings.map(build).transpose()?;
            let measured = rival.as_ref().map_or(&searcher, |rival| &rival.searcher);
            let points = self.recall.iter().map(|&target| trial.point(measured, target));
            let points = progress.during("measuring", || points.collect::<Result<_>>())?;
            curves.push(Curve::new(method, measured, field, rival.as_ref().map(|rival| rival.seconds), points)?);
        }
        let exact = progress.during("measuring", || trial.point(&searcher, 1.0))?;
        drop(progress);
        let report = Report { field, k: trial.k, queries: queries.len(), calibration, methods: curves, exact };
        plot.map(|plot| plot.draw(&report)).transpose()?;
        if self.json { output.json(&report) } else { report.print(output) }
    }

    fn field(&self, searcher: &Searcher) -> Result<String> {
        let named = self.queries.as_ref().map(|queries| &queries.field).or(self.field.as_ref());
        let field = named.cloned().map_or_else(|| only_similarity_field(searcher.schema(), "--field"), Ok)?;
        similarity(searcher.schema(), &field)?;
        Ok(field)
    }

    fn queries(&self, searcher: &Searcher, field: &str) -> Result<Vec<Query>> {
        match &self.queries {
            Some(queries) => queries::from_file(searcher, field, &queries.value, self.sample as usize),
            None => queries::from_index(searcher, field, self.sample as usize),
        }
    }

    /// Each once, with its settings unless it is the field's `own`. One that does not suit is refused before any work.
    fn methods(&self, searcher: &Searcher, field: &str, own: Method) -> Result<Vec<(Method, Option<Similarity>)>> {
        let (declared, mut methods) = (similarity(searcher.schema(), field)?.method(), Vec::new());
        for &method in self.method.iter().chain(self.method.is_empty().then_some(&own)) {
            let method = if method == declared { own } else { method };
            if methods.iter().all(|&(earlier, _)| earlier != method) {
                methods.push((method, (method != own).then(|| rival::settings(searcher, field, method)).transpose()?));
            }
        }
        Ok(methods)
    }
}

fn parse_recall(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&recall| recall > 0.0 && recall <= 1.0).ok_or("expected a number above 0 and at most 1")
}
