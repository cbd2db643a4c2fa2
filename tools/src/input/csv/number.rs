//! Numbers as spreadsheets write them.

use serde_json::Number;

/// No-break spaces and the Swiss apostrophe, which can only stand between thousands.
const SURE_GROUPING: [char; 3] = ['\u{a0}', '\u{202f}', '’'];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// Keeps every digit. Without a `decimal`, a point is taken for it and a comma for nothing.
pub fn parse(text: &str, decimal: Option<Decimal>) -> Option<Number> {
    let unsigned = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    let sign = if text.starts_with(['-', '−']) { "-" } else { "" };
    let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (mark, thousands) = match decimal {
        Some(Decimal::Comma) => (',', Some('.')),
        Some(Decimal::Point) => ('.', Some(',')),
        None => ('.', None),
    };
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let groups = Vec::from_iter(whole.split(|letter| Some(letter) == thousands || SURE_GROUPING.contains(&letter)));
    let is_grouped_well = match &groups[..] {
        [first, later @ ..] if !later.is_empty() => {
            (1..=3).contains(&first.len()) && !first.starts_with('0') && later.iter().all(|group| group.len() == 3)
        }
        _ => !whole.is_empty() || !fraction.is_empty(),
    };
    if !is_grouped_well || !groups.iter().chain([&fraction]).all(|part| part.bytes().all(|byte| byte.is_ascii_digit()))
    {
        return None;
    }
    let whole = groups.concat();
    let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
    format!("{sign}{whole}{}{fraction}{exponent}", if fraction.is_empty() { "" } else { "." }).parse().ok()
}

pub fn looks_numeric(text: &str) -> bool {
    [Decimal::Point, Decimal::Comma].into_iter().any(|decimal| parse(text, Some(decimal)).is_some())
}

/// Whether reading it as a number would lose something: 007, +4420.
pub fn is_code(text: &str) -> bool {
    match text.as_bytes() {
        [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..] => true,
        [b'+', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

/// Whether it is more likely a label, such as the well 1E5, than the number that it could be.
pub fn is_label(text: &str) -> bool {
    text.contains(['e', 'E']) && !text.contains(['.', ',', '+', '-'])
}

/// The marks under which all of a column's numbers can be read.
pub fn possible_marks(cells: &[&str]) -> Vec<Decimal> {
    let fits =
        |&decimal: &Decimal| cells.iter().all(|cell| parse(cell, Some(decimal)).is_some() || !looks_numeric(cell));
    [Decimal::Point, Decimal::Comma].into_iter().filter(fits).collect()
}
