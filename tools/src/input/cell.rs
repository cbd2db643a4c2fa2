//! Objects in a table's cell: in JSON, or as NumPy, Python, PostgreSQL or a person writes them.

use anyhow::{Context, Result, bail, ensure};
use pivotry::{Kind, Object};

use super::{form, is_text, parse_field, takes_numbers};
use crate::keys::plain_integer;

pub fn parse(text: &str, kind: Kind) -> Result<Vec<Object<'_>>> {
    if is_text(kind) {
        return Ok(vec![text.into()]);
    }
    let text = text.trim();
    let is_record = text.strip_prefix('{').is_some_and(|members| members.contains(':'));
    let as_json = (text.starts_with('[') || is_record || text == "null").then(|| parse_field(text, kind));
    match as_json {
        Some(Ok(objects)) => Ok(objects),
        _ if !is_record && takes_numbers(kind) => vectors(text, kind),
        _ if !is_record && kind == Kind::Set => Ok(vec![set(text)?]),
        Some(failed) => failed,
        None => bail!("expected {}", form(kind)),
    }
}

/// The object that a row of numbers is.
pub fn vector(numbers: Vec<f64>, kind: Kind) -> Result<Object<'static>> {
    if kind != Kind::Bits {
        return Ok(numbers.into());
    }
    let byte = |&number: &f64| Some(number as u8).filter(|&byte| f64::from(byte) == number);
    let bytes = numbers.iter().map(|number| byte(number).with_context(|| format!("{number} is not a byte")));
    Ok(bytes.collect::<Result<Vec<u8>>>()?.into())
}

fn vectors(text: &str, kind: Kind) -> Result<Vec<Object<'static>>> {
    ensure!(
        !text.contains("...") && !text.contains('…'),
        "the vector was cut short with ... when it was printed; save it again with .tolist(), or as Parquet"
    );
    // array([1, 2], dtype=float32), tensor([1, 2]) and c(1, 2)
    let call = text.trim_start_matches(|letter: char| letter.is_ascii_alphabetic() || letter == '.');
    let call = call.strip_prefix('(').and_then(|call| call.strip_suffix(')'));
    let text = call.map_or(text, |call| call.rfind(']').map_or(call, |end| &call[..=end]));
    let inside = unbracketed(text).unwrap_or(text);
    if !inside.starts_with('[') {
        return Ok(vec![vector(numbers(inside)?, kind)?]);
    }
    let rows = inside.split_inclusive(']').map(|row| row.trim_start_matches(',').trim());
    rows.map(|row| vector(numbers(unbracketed(row).context("its brackets do not match")?)?, kind)).collect()
}

fn numbers(text: &str) -> Result<Vec<f64>> {
    let number = |(at, item): (usize, &str)| {
        // np.float32(0.5)
        let digits = item.strip_suffix(')').and_then(|call| call.split_once('(')).map_or(item, |(_, digits)| digits);
        let number = digits.parse().or_else(|_| digits.replace(',', ".").parse());
        number.ok().with_context(|| format!("at index {at}: {:?} is a string, not a number", excerpt(item)))
    };
    match separator(text) {
        Some(mark) => text.split_terminator(mark).map(str::trim).enumerate().map(number).collect(),
        None => text.split_whitespace().enumerate().map(number).collect(),
    }
}

/// Members are integers only between brackets, so that the 1984 of `1984` is that of `1984; drama`.
fn set(text: &str) -> Result<Object<'static>> {
    let inside = unbracketed(text);
    if let Some(quoted) = inside.filter(|inside| inside.starts_with(['\'', '"'])) {
        return Ok(quoted_members(quoted).with_context(|| format!("expected {}", form(Kind::Set)))?.into());
    }
    ensure!(inside.is_some() || !text.starts_with(['[', '{']), "its brackets do not match");
    let list = inside.unwrap_or(text);
    let mark = separator(list).unwrap_or(if inside.is_some() { ' ' } else { ',' });
    let members = list.split(mark).map(str::trim).filter(|member| !member.is_empty());
    Ok(match inside.and_then(|_| members.clone().map(plain_integer).collect::<Option<Vec<_>>>()) {
        Some(integers) => integers.into(),
        None => Vec::from_iter(members.map(str::to_owned)).into(),
    })
}

/// Python's strings, unless they have escapes.
fn quoted_members(mut rest: &str) -> Option<Vec<String>> {
    let mut members = Vec::new();
    while let Some(quote) = rest.chars().next() {
        let (member, after) = rest.strip_prefix(['\'', '"'])?.split_once(quote)?;
        members.push((!member.contains('\\')).then(|| member.to_owned())?);
        rest = after.trim_start_matches([',', ' ', '\n']);
    }
    Some(members)
}

fn separator(list: &str) -> Option<char> {
    [';', '|', ','].into_iter().find(|&mark| list.contains(mark))
}

fn unbracketed(text: &str) -> Option<&str> {
    let pairs = [('[', ']'), ('{', '}'), ('(', ')')];
    pairs.into_iter().find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close)).map(str::trim)
}

/// As much of a cell as a message quotes.
pub fn excerpt(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(40)];
    if start.len() < text.len() { format!("{start}…") } else { text.to_owned() }
}
