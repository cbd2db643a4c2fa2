//! `pivotry stats`

use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanBytes;
use pivotry::{FieldStats, Index};

use crate::output::{Output, table};

/// Show an index's size and fields
#[derive(clap::Args)]
pub struct StatsCommand {
    /// The index's folder
    index: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl StatsCommand {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let searcher = Index::open(&self.index)?.searcher()?;
        let stats = searcher.stats()?;
        if self.json {
            return output.json(&stats);
        }
        let counts = [
            ("documents", stats.documents.to_string()),
            ("deleted", stats.deleted.to_string()),
            ("segments", stats.segments.to_string()),
            ("size", HumanBytes(stats.bytes).to_string()),
            ("keys", crate::keys::describe(searcher.schema())),
        ];
        output.line(table::render(counts.map(|(name, value)| vec![name.to_owned(), value])))?;
        output.line("")?;
        let header = ["field", "distance", "width", "element", "method"].map(str::to_owned).to_vec();
        output.line(table::render([header].into_iter().chain(stats.fields.iter().map(field_row))))?;
        if stats.segments > 0 {
            output.line("")?;
            let header = ["field", "segment", "holds"].map(str::to_owned).to_vec();
            output.line(table::render([header].into_iter().chain(stats.fields.iter().flat_map(segment_rows))))?;
        }
        Ok(())
    }
}

fn field_row(field: &FieldStats) -> Vec<String> {
    let similarity = &field.similarity;
    vec![
        field.name.clone(),
        similarity.distance().to_string(),
        similarity.width().to_string(),
        similarity.element().to_string(),
        similarity.method().to_string(),
    ]
}

fn segment_rows(field: &FieldStats) -> impl Iterator<Item = Vec<String>> {
    field
        .segments
        .iter()
        .zip(1..)
        .map(|(column, number)| vec![field.name.clone(), number.to_string(), column.to_string()])
}
