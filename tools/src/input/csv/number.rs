//! Numbers as spreadsheets write them.

use serde_json::Number;

/// No-break spaces and the Swiss apostrophe, which can only stand between thousands.
const SURE_GROUPING: [char; 3] = ['\u{a0}', '\u{202f}', '’'];

const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '₽'];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// Keeps every digit. Without a `decimal`, a point is taken for it and a comma for nothing.
pub fn parse(text: &str, decimal: Option<Decimal>) -> Option<Number> {
    let (sign, unsigned) = split_sign(text)?;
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

/// Also takes off a currency's symbol, which may stand on either side of the sign or of the digits.
fn split_sign(text: &str) -> Option<(&'static str, &str)> {
    fn bare(text: &str) -> &str {
        text.strip_prefix(CURRENCIES).or_else(|| text.strip_suffix(CURRENCIES)).map_or(text, str::trim)
    }
    let amount = bare(text);
    let (sign, unsigned) = match amount.strip_prefix(['-', '−']).or_else(|| as_in_accounts(amount)) {
        Some(unsigned) => ("-", unsigned),
        None => ("", amount.strip_prefix('+').unwrap_or(amount)),
    };
    (text.matches(CURRENCIES).count() <= 1).then(|| (sign, bare(unsigned)))
}

/// The digits of a negative number that is written as (1.50) or 1.50-. Without decimals it is more likely a footnote.
fn as_in_accounts(text: &str) -> Option<&str> {
    let digits = text.strip_suffix('-').or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    digits.filter(|digits| digits.contains(['.', ',']))
}

pub fn currency(text: &str) -> Option<char> {
    text.chars().find(|letter| CURRENCIES.contains(letter))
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

/// Whether it could be a number, but by itself is more likely a label: the well 1E5, the remark (0.5).
pub fn is_label(text: &str) -> bool {
    let lacks_marks = text.contains(['e', 'E']) && !text.contains(['.', ',', '+', '-']);
    (lacks_marks || text.starts_with('(')) && looks_numeric(text)
}

/// The marks under which all of a column's numbers can be read.
pub fn possible_marks(cells: &[&str]) -> Vec<Decimal> {
    let fits =
        |&decimal: &Decimal| cells.iter().all(|cell| parse(cell, Some(decimal)).is_some() || !looks_numeric(cell));
    [Decimal::Point, Decimal::Comma].into_iter().filter(fits).collect()
}
