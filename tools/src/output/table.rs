//! Tables for people.

use comfy_table::{ContentArrangement, Table, presets};
use serde_json::Value;

use super::visible;

/// Longer values are cut; `--json` gives them whole.
const MAX_CELL_CHARACTERS: usize = 200;

/// Lays out rows in columns, which wrap to fit a terminal.
pub fn render(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|text| cell(text)).collect::<Vec<_>>()));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

fn cell(text: &str) -> String {
    match text.char_indices().nth(MAX_CELL_CHARACTERS) {
        Some((end, _)) => visible(&text[..end]) + "…",
        None => visible(text),
    }
}

/// A field's value as a cell shows it: strings without quotes, and the rest as JSON.
pub fn value_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
