//! `pivotry stats`

use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanBytes;
use pivotry::{FieldStats, Index, Kind, Similarity};
use serde_json::Value;

use crate::output::{Output, counted, table};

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
        let searcher = Index::inspect(&self.index)?.searcher()?;
        let stats = searcher.stats()?;
        if self.json {
            return output.json(&with_pivots_counted(serde_json::to_value(&stats)?));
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
        let header = ["field", "distance", "objects", "method"].map(str::to_owned).to_vec();
        output.line(table::render([header].into_iter().chain(stats.fields.iter().map(field_row))))?;
        if stats.segments > 0 {
            output.line("")?;
            let header = ["field", "segment", "holds"].map(str::to_owned).to_vec();
            output.line(table::render([header].into_iter().chain(stats.fields.iter().flat_map(segment_rows))))?;
        }
        Ok(())
    }
}

/// Pinned pivots are stored rows, which mean nothing outside the index.
fn with_pivots_counted(mut stats: Value) -> Value {
    let fields = stats["fields"].as_array_mut().into_iter().flatten();
    for pivots in fields.filter_map(|field| field.pointer_mut("/similarity/pivots")) {
        *pivots = pivots.as_array().map(Vec::len).into();
    }
    stats
}

fn field_row(field: &FieldStats) -> Vec<String> {
    let similarity = &field.similarity;
    vec![
        field.name.clone(),
        similarity.custom_name().map_or_else(|| similarity.distance().to_string(), |name| format!("custom: {name}")),
        objects(similarity),
        format!("{}{}", similarity.method(), if similarity.is_compact() { ", compact" } else { "" }),
    ]
}

fn objects(similarity: &Similarity) -> String {
    let width = similarity.width() as u64;
    match similarity.kind() {
        Kind::Vector => format!("vectors of {width} {}", similarity.element()),
        Kind::Bits => format!("{} of bits", counted(width, "byte")),
        Kind::Points => format!("points of {}", counted(width, "coordinate")),
        Kind::Sparse => "sparse vectors".to_owned(),
        Kind::Set => "sets".to_owned(),
        Kind::Text => "strings".to_owned(),
        Kind::Tree => "trees".to_owned(),
        _ => "bytes".to_owned(),
    }
}

fn segment_rows(field: &FieldStats) -> impl Iterator<Item = Vec<String>> {
    field
        .segments
        .iter()
        .zip(1..)
        .map(|(column, number)| vec![field.name.clone(), number.to_string(), column.to_string()])
}
