//! Groups as tables, as JSON, or as the keys to delete.

use anyhow::{Result, bail};
use pivotry::{Hit, Key, Searcher};
use serde::Serialize;

use crate::commands::search::{Format, Layout, Printer};
use crate::keys;
use crate::output::documents::Fields;
use crate::output::{Output, counted};

/// A table shows so many of a group's documents.
const MOST_ROWS: usize = 20;

#[derive(Serialize)]
struct ShownGroup<'a> {
    keys: Vec<&'a Key>,
    distances: Vec<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fields: Vec<Fields>,
}

pub fn print_json(groups: &[Vec<Hit>], searcher: &Searcher, layout: &Layout, output: &mut Output) -> Result<()> {
    groups.iter().try_for_each(|hits| {
        let (keys, distances) = hits.iter().map(|hit| (&hit.key, hit.distance)).unzip();
        let shown = layout.hits(searcher, if layout.named_fields.is_some() { hits } else { &[] })?;
        output.json(&ShownGroup { keys, distances, fields: shown.into_iter().map(|hit| hit.fields).collect() })
    })
}

pub fn print_tables(groups: Vec<Vec<Hit>>, searcher: &Searcher, layout: Layout, output: &mut Output) -> Result<()> {
    let (count, documents) = (groups.len() as u64, groups.iter().map(|hits| hits.len() as u64).sum::<u64>());
    let mut printer = Printer::new(searcher, Format::Table { first_rank: 1 }, layout);
    for (mut hits, number) in groups.into_iter().zip(1..) {
        let size = hits.len();
        output.line(format_args!("Group {number}: {size} documents"))?;
        hits.truncate(MOST_ROWS);
        printer.print(&hits.into(), output)?;
        if size > MOST_ROWS {
            output.line(format_args!("… and {} more, which --json lists", size - MOST_ROWS))?;
        }
        output.line("")?;
    }
    printer.warn_of_fields_never_found();
    if count == 0 {
        return output.line("No groups.");
    }
    let (groups, extras) = (counted(count, "group"), counted(documents - count, "extra"));
    output.line(format_args!("{documents} documents in {groups}: one for each group, and {extras}."))
}

pub fn print_extras(groups: &[Vec<Hit>], output: &mut Output) -> Result<()> {
    let mut extras = groups.iter().flat_map(|hits| &hits[1..]).map(|hit| &hit.key);
    // It would be read back as other keys, and their documents deleted.
    let is_no_line = |text: &str| text.contains(['\n', '\r']) || text.starts_with('\u{feff}') || text.trim().is_empty();
    if let Some(key) = extras.clone().find(|key| matches!(key, Key::Text(text) if is_no_line(text))) {
        bail!("the key {} cannot stand on a line of its own; use --json", keys::quoted(key));
    }
    extras.try_for_each(|key| output.text(&key.to_string()))
}
