//! `pivotry stats`

use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanBytes;
use pivotry::{Analyser, FieldStats, Index, Kind, SegmentStats, Similarity, Stats};
use serde_json::{Value, json};

use super::eval::describe_calibration;
use crate::output::{Output, counted, table};

/// Show an index's size, marker, fields and segments
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pivotry stats shop\n  pivotry stats shop --json")]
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
            return output.json(&json(&stats)?);
        }
        let counts = [
            ("documents", stats.documents.to_string()),
            ("deleted", stats.deleted.to_string()),
            ("segments", stats.segments.to_string()),
            ("size", HumanBytes(stats.bytes).to_string()),
            ("keys", crate::keys::describe(searcher.schema())),
        ];
        let marker = stats.marker.clone().map(|marker| ("marker", marker));
        let analyser = searcher.schema().analyser();
        let language = (analyser != Analyser::Plain).then(|| ("language", analyser.to_string()));
        output.line(table::render(
            counts.into_iter().chain(language).chain(marker).map(|(name, value)| vec![name.to_owned(), value]),
        ))?;
        print_table(&["field", "distance", "objects", "method"], stats.fields.iter().map(field_row).collect(), output)?;
        print_table(&["field", "calibration"], stats.fields.iter().filter_map(calibration_row).collect(), output)?;
        let declared =
            searcher.schema().fields().map(|(name, field_type)| vec![name.to_owned(), field_type.to_string()]);
        print_table(&["field", "type"], declared.collect(), output)?;
        let segments = stats.segment_list.iter().map(segment_row).collect();
        print_table(&["segment", "documents", "deleted", "size"], segments, output)?;
        let columns = stats.fields.iter().flat_map(|field| column_rows(field, &stats)).collect();
        print_table(&["field", "segment", "size", "holds"], columns, output)
    }
}

/// Says what was `done`, and what the index that came of it is like.
pub fn print_shape(index: &Index, done: &str, as_json: bool, output: &mut Output) -> Result<()> {
    let stats = index.searcher()?.stats()?;
    let (documents, segments) =
        (counted(stats.documents as u64, "document"), counted(stats.segments as u64, "segment"));
    output.outcome(
        as_json,
        json!({"documents": stats.documents, "segments": stats.segments, "bytes": stats.bytes}),
        format_args!("{done}. The index has {documents} in {segments}, and takes {}.", HumanBytes(stats.bytes)),
    )
}

/// Prints nothing if there are no rows.
pub fn print_table(header: &[&str], rows: Vec<Vec<String>>, output: &mut Output) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let header = header.iter().map(|&name| name.to_owned()).collect();
    output.line(format_args!("\n{}", table::render([header].into_iter().chain(rows))))
}

/// Pinned pivots are only counted: they are stored rows, which mean nothing outside the index.
pub fn json(stats: &Stats) -> Result<Value> {
    let mut stats = serde_json::to_value(stats)?;
    let fields = stats["fields"].as_array_mut().into_iter().flatten();
    for pivots in fields.filter_map(|field| field.pointer_mut("/similarity/pivots")) {
        *pivots = pivots.as_array().map(Vec::len).into();
    }
    Ok(stats)
}

fn field_row(field: &FieldStats) -> Vec<String> {
    let similarity = &field.similarity;
    vec![
        field.name.clone(),
        match (similarity.custom_name(), similarity.recipe()) {
            (Some(name), _) => format!("custom: {name}"),
            (None, Some(recipe)) => format!("{recipe}, by {}", similarity.distance()),
            (None, None) => similarity.distance().to_string(),
        },
        objects(similarity),
        format!("{}{}", similarity.method(), if similarity.is_compact() { ", compact" } else { "" }),
    ]
}

fn calibration_row(field: &FieldStats) -> Option<Vec<String>> {
    Some(vec![field.name.clone(), describe_calibration(field.calibration.as_ref()?)])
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
        Kind::Series => "series".to_owned(),
        _ => "bytes".to_owned(),
    }
}

fn segment_row(segment: &SegmentStats) -> Vec<String> {
    let size = HumanBytes(segment.bytes).to_string();
    vec![short_id(segment), segment.documents.to_string(), segment.deleted.to_string(), size]
}

fn column_rows(field: &FieldStats, stats: &Stats) -> impl Iterator<Item = Vec<String>> {
    field.segments.iter().zip(&stats.segment_list).map(|(column, segment)| {
        let size = HumanBytes(segment.bytes_by_field.get(&field.name).copied().unwrap_or_default());
        vec![field.name.clone(), short_id(segment), size.to_string(), column.to_string()]
    })
}

/// Enough to find the segment's files.
fn short_id(segment: &SegmentStats) -> String {
    segment.id.chars().take(8).collect()
}
