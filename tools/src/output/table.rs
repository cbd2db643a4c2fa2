//! Tables for people.

use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};
use serde_json::Value;

use super::visible;

/// Longer values are cut; `--json` gives them whole.
const MAX_CELL_CHARACTERS: usize = 200;

/// A column is wrapped only if it is wider than this, so that numbers and dates stay whole.
const NARROWEST: u16 = 12;
const GAP: u16 = 2;

/// Lays out rows in columns, which wrap to fit a terminal.
pub fn render(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    render_fitting(rows, usize::MAX)
}

/// The same, but after the first `needed` columns it has only those that a terminal has room for.
pub fn render_fitting(rows: impl IntoIterator<Item = Vec<String>>, needed: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|text| cell(text)).collect::<Vec<_>>()));
    let (room, widths, mut taken) = (table.width(), table.column_max_content_widths(), 0u16);
    for (place, (column, width)) in table.column_iter_mut().zip(widths).enumerate() {
        column.set_padding((0, GAP));
        taken = taken.saturating_add(width.min(2 * NARROWEST) + GAP);
        if place >= needed && room.is_some_and(|room| taken > room) {
            column.set_constraint(ColumnConstraint::Hidden);
        } else if width <= NARROWEST && room.is_some_and(|room| taken <= room) {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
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
