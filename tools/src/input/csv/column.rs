//! What an ordinary column's cells are read as.

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::date::{self, DateOrder};
use super::number::{self, Decimal};
use crate::input::cell::excerpt;
use crate::input::known::Ground;
use crate::output::shell_word;

/// What stands for no value, except among texts, where NA is Namibia.
const MISSING: [&str; 9] = ["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-"];

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Boolean,
    Number,
    Date,
    /// Lists and objects.
    Json,
    Text,
}

impl Class {
    pub fn of_value(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::Bool(_) => Self::Boolean,
            Value::Number(_) => Self::Number,
            Value::String(text) if date::is_standard(text) => Self::Date,
            Value::String(_) => Self::Text,
            Value::Array(_) | Value::Object(_) => Self::Json,
        })
    }

    /// The class that a cell suggests by itself.
    pub fn of_cell(cell: &str) -> Self {
        if cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false") {
            Self::Boolean
        } else if number::looks_numeric(cell) && !number::is_code(cell) || infinity(cell).is_some() {
            Self::Number
        } else if date::ORDERS.into_iter().any(|order| date::parse(cell, Some(order)).is_some()) {
            Self::Date
        } else if json(cell).is_some() {
            Self::Json
        } else {
            Self::Text
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Number => "number",
            Self::Date => "date",
            Self::Json => "JSON",
            Self::Text => "text",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Column {
    pub class: Class,
    pub ground: Ground,
    pub decimal: Option<Decimal>,
    /// Amounts in another would not compare.
    pub currency: Option<char>,
    pub order: Option<DateOrder>,
}

impl Column {
    pub fn plain(class: Class, ground: Ground) -> Self {
        Self { class, ground, decimal: None, currency: None, order: None }
    }

    /// The value of a cell that is not empty, unless it stands for none.
    pub fn read(self, name: &str, cell: &str) -> Result<Option<Value>> {
        let bare = cell.trim();
        let value = match self.class {
            Class::Text => Some(cell.into()),
            _ if is_missing(bare) => return Ok(None),
            Class::Boolean => boolean(bare).map(Value::from),
            Class::Number if number::is_code(bare) && self.ground != Ground::Declared => None,
            Class::Number if number::currency(bare).is_some_and(|symbol| self.currency != Some(symbol)) => None,
            Class::Number => number::parse(bare, self.decimal).map(Value::from).or_else(|| infinity(bare)),
            Class::Date => date::parse(bare, self.order).map(Value::from),
            Class::Json => json(bare),
        };
        value.map(Some).ok_or_else(|| self.contradiction(name, bare))
    }

    pub fn describe(self) -> String {
        let manner = match (self.class, self.decimal, self.order) {
            (Class::Number, Some(Decimal::Comma), _) => ", decimal comma",
            (Class::Date, _, Some(DateOrder::DayFirst)) => ", day first",
            (Class::Date, _, Some(DateOrder::MonthFirst)) => ", month first",
            _ => "",
        };
        let currency = self.currency.map(|symbol| format!(" in {symbol}")).unwrap_or_default();
        format!("{}{currency}{manner}", self.class.name())
    }

    pub fn hint_for_marks(self, cell: &str) -> &'static str {
        let has_other_marks = number::looks_numeric(cell) && number::parse(cell, self.decimal).is_none();
        if has_other_marks { "; --decimal says which mark is which" } else { "" }
    }

    fn contradiction(self, name: &str, cell: &str) -> anyhow::Error {
        let (class, field) = (self.describe(), shell_word(name));
        let (reason, remedy) = match self.ground {
            Ground::Declared => ("it is declared so", String::new()),
            Ground::Held => ("the index holds such values", as_typed(&field, "undeclared")),
            Ground::Guessed => ("the first rows are", as_typed(&field, "keyword")),
        };
        let spelling = match self.class {
            Class::Number => self.hint_for_marks(cell),
            Class::Date if Class::of_cell(cell) == Class::Date => "; --dates says which part is the day",
            _ => "",
        };
        anyhow!("{:?} does not fit a column that is read as {class}, since {reason}{spelling}{remedy}", excerpt(cell))
    }
}

pub fn as_typed(field: &str, declaration: &str) -> String {
    format!("; to keep the cells as typed, give --field {field}={declaration}")
}

pub fn is_missing(cell: &str) -> bool {
    cell.is_empty() || MISSING.iter().any(|marker| marker.eq_ignore_ascii_case(cell))
}

fn boolean(cell: &str) -> Option<bool> {
    match cell.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

fn infinity(cell: &str) -> Option<Value> {
    let is_word = cell.ends_with(|last: char| last.is_ascii_alphabetic());
    cell.parse().ok().filter(|number: &f64| is_word && number.is_infinite()).map(crate::input::arrow::float)
}

fn json(cell: &str) -> Option<Value> {
    cell.starts_with(['[', '{']).then(|| crate::input::json::parse_value(cell).ok())?
}
