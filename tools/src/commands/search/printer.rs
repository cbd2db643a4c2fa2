//! Hits as tables or as JSON.

use anyhow::Result;
use pivotry::{Hit, Key, Searcher};
use serde::Serialize;

use crate::input;
use crate::output::documents::{self, Fields};
use crate::output::{self, Output, table};

/// A table shows no more fields than these unless they are named, since records may each have their own.
const MAX_UNNAMED_COLUMNS: usize = 12;

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Table {
        first_rank: usize,
    },
    /// A table for each query of a batch, under the query's number.
    NumberedTables {
        first_rank: usize,
    },
}

/// What a search ranks by.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Distance,
    Score,
    None,
}

pub struct Printer<'a> {
    searcher: &'a Searcher,
    format: Format,
    measure: Measure,
    named_fields: Option<&'a [String]>,
    /// The named fields that every hit so far has lacked; `None` before the first hit.
    never_found: Option<Vec<&'a String>>,
    queries_printed: u64,
}

#[derive(Serialize)]
struct Answer<'a> {
    hits: Vec<ShownHit<'a>>,
}

#[derive(Serialize)]
struct ShownHit<'a> {
    key: &'a Key,
    distance: Option<f64>,
    score: f64,
    fields: Fields,
}

impl<'a> Printer<'a> {
    pub fn new(searcher: &'a Searcher, format: Format, measure: Measure, named_fields: Option<&'a [String]>) -> Self {
        Self { searcher, format, measure, named_fields, never_found: None, queries_printed: 0 }
    }

    /// Prints one query's hits.
    pub fn print(&mut self, hits: &[Hit], output: &mut Output) -> Result<()> {
        let shown = hits.iter().map(|hit| {
            let distance = (self.measure == Measure::Distance).then_some(hit.distance);
            Ok(ShownHit { key: &hit.key, distance, score: hit.score, fields: self.fields(hit)? })
        });
        let hits = shown.collect::<Result<Vec<_>>>()?;
        for hit in &hits {
            let names = self.never_found.get_or_insert_with(|| self.named_fields.into_iter().flatten().collect());
            names.retain(|&name| !hit.fields.contains_key(name));
        }
        let query = self.queries_printed;
        self.queries_printed += 1;
        match self.format {
            Format::Json => output.json(&Answer { hits }),
            Format::Table { first_rank } => output.line(self.table(&hits, first_rank)),
            Format::NumberedTables { first_rank } => {
                let gap = if query == 0 { "" } else { "\n" };
                output.line(format_args!("{gap}Query {query}\n{}", self.table(&hits, first_rank)))
            }
        }
    }

    /// Ordinary fields are not declared, so only the hits can show that a name was mistyped.
    pub fn warn_of_fields_never_found(&self) {
        for name in self.never_found.iter().flatten() {
            output::report("warning", &format!("no hit has the field {name:?}"));
        }
    }

    /// Objects are left out unless they are named. A table has the strings too, since a key alone tells a person little.
    fn shows(&self, field: &str) -> bool {
        match (self.named_fields, self.searcher.schema().similarity(field)) {
            (Some(names), _) => names.iter().any(|name| name == field),
            (None, Some(similarity)) => !matches!(self.format, Format::Json) && input::is_text(similarity.kind()),
            (None, None) => true,
        }
    }

    fn fields(&self, hit: &Hit) -> Result<Fields> {
        let schema = self.searcher.schema();
        let mut fields = if schema.similarities().any(|(name, _)| self.shows(name)) {
            documents::all_fields(schema, &self.searcher.document(hit)?)?
        } else {
            documents::with_key_field(schema, &hit.key, self.searcher.fields(hit)?)
        };
        fields.retain(|name, _| self.shows(name));
        Ok(match self.named_fields {
            Some(names) => names.iter().filter_map(|name| fields.remove_entry(name)).collect(),
            None => fields,
        })
    }

    fn table(&self, hits: &[ShownHit<'_>], first_rank: usize) -> String {
        if hits.is_empty() {
            return "No hits.".to_owned();
        }
        let key_field = self.searcher.schema().key_field();
        let columns = self.columns(hits, key_field);
        let measure = match self.measure {
            Measure::Distance => Some("distance"),
            Measure::Score => Some("score"),
            Measure::None => None,
        };
        let header = ["#", key_field.unwrap_or("key")].into_iter().chain(measure).chain(columns.iter().copied());
        let rows = hits.iter().zip(first_rank..).map(|(hit, rank)| {
            let values = columns.iter().map(|&name| hit.fields.get(name).map(table::value_text).unwrap_or_default());
            let number = measure.map(|_| number_text(hit.distance.unwrap_or(hit.score)));
            [rank.to_string(), hit.key.to_string()].into_iter().chain(number).chain(values).collect()
        });
        table::render([header.map(str::to_owned).collect()].into_iter().chain(rows))
    }

    fn columns<'h>(&'h self, hits: &'h [ShownHit<'_>], key_field: Option<&str>) -> Vec<&'h str> {
        let is_ordinary = |name: &&str| Some(*name) != key_field;
        if let Some(names) = self.named_fields {
            return names.iter().map(String::as_str).filter(is_ordinary).collect();
        }
        let mut columns = Vec::new();
        let strings = self.searcher.schema().similarities().map(|(name, _)| name).filter(|name| self.shows(name));
        let stored = hits.iter().flat_map(|hit| hit.fields.keys()).map(String::as_str);
        for name in strings.chain(stored).filter(is_ordinary) {
            if columns.len() < MAX_UNNAMED_COLUMNS && !columns.contains(&name) {
                columns.push(name);
            }
        }
        columns
    }
}

fn number_text(number: f64) -> String {
    let is_plain = number == 0.0 || (1e-3..1e9).contains(&number.abs());
    if is_plain { format!("{number:.4}") } else { format!("{number:.3e}") }
}
