//! Hits as tables or as JSON.

use anyhow::Result;
use pivotry::{Answer, Searcher, Snippet};

use super::extras;
use super::layout::Layout;
use super::parts::RERANK;
use super::question::Question;
use super::shown::{ShownAnswer, ShownHit};
use crate::commands::add::pictures::STAMP;
use crate::extraction::picture_fields;
use crate::input;
use crate::output::{Output, table};

/// A table shows no more fields than these unless they are named, since records may each have their own.
const MAX_UNNAMED_COLUMNS: usize = 12;

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Table {
        first_rank: usize,
    },
    /// Only the facets and the explanation.
    NoHits,
    /// A table for each query of a batch, under the query's number.
    NumberedTables {
        first_rank: usize,
    },
}

impl Format {
    /// As a command's flags ask.
    pub fn of(question: &Question, as_json: bool) -> Self {
        let first_rank = question.offset.saturating_add(1);
        match (as_json, &question.queries) {
            (true, _) => Self::Json,
            (false, Some(_)) => Self::NumberedTables { first_rank },
            (false, None) => Self::Table { first_rank },
        }
    }
}

pub struct Printer<'a> {
    searcher: &'a Searcher,
    format: Format,
    layout: Layout,
    queries_printed: u64,
}

impl<'a> Printer<'a> {
    pub fn new(searcher: &'a Searcher, format: Format, layout: Layout) -> Self {
        let layout = if matches!(format, Format::Json) { layout } else { layout.with_strings() };
        Self { searcher, format, layout, queries_printed: 0 }
    }

    /// Prints one query's answer.
    pub fn print(&mut self, answer: &Answer, output: &mut Output) -> Result<()> {
        let hits = if matches!(self.format, Format::NoHits) { &[][..] } else { &answer.hits };
        let hits = self.layout.hits(self.searcher, hits)?;
        let query = self.queries_printed;
        self.queries_printed += 1;
        match self.format {
            Format::Json => return output.json(&ShownAnswer::new(hits, answer)),
            Format::NoHits => {}
            Format::Table { first_rank } => output.line(self.table(&hits, first_rank))?,
            Format::NumberedTables { first_rank } => {
                let gap = if query == 0 { "" } else { "\n" };
                output.line(format_args!("{gap}Query {query}\n{}", self.table(&hits, first_rank)))?;
            }
        }
        extras::paragraphs(answer).iter().try_for_each(|paragraph| output.line(format_args!("\n{paragraph}")))
    }

    pub fn warn_of_fields_never_found(&self) {
        self.layout.warn_of_fields_never_found();
    }

    fn table(&self, hits: &[ShownHit<'_>], first_rank: usize) -> String {
        if hits.is_empty() {
            return "No hits.".to_owned();
        }
        let key_field = self.searcher.schema().key_field();
        let columns = self.columns(hits, key_field);
        let (measures, key) = (self.measures(hits), key_field.unwrap_or("key"));
        let header =
            ["#", key].into_iter().chain(measures.iter().map(|column| &*column.0)).chain(columns.iter().copied());
        let rows = hits.iter().enumerate().map(|(place, hit)| {
            let values = columns.iter().map(|&name| hit.fields.get(name).map(table::value_text).unwrap_or_default());
            let numbers = measures.iter().map(|column| column.1[place].clone());
            [(first_rank + place).to_string(), hit.key.to_string()].into_iter().chain(numbers).chain(values).collect()
        });
        let needed = if self.layout.named_fields.is_some() { usize::MAX } else { 2 + measures.len() };
        table::render_fitting([header.map(str::to_owned).collect()].into_iter().chain(rows), needed)
    }

    /// The heading and cells of each column that says how the hits match.
    fn measures(&self, hits: &[ShownHit<'_>]) -> Vec<(String, Vec<String>)> {
        let (Layout { distance, score, parts, .. }, mut columns) = (&self.layout, Vec::new());
        let mut add = |heading: String, cell: &dyn Fn(&ShownHit) -> Option<String>| {
            if hits.iter().any(|hit| cell(hit).is_some()) {
                columns.push((heading, hits.iter().map(|hit| cell(hit).unwrap_or_default()).collect()));
            }
        };
        let is_reranked = parts.last().is_some_and(|name| name.starts_with(RERANK));
        add("score".to_owned(), &|hit| score.then(|| number_text(hit.score)));
        // Of several parts, each has a column that shows it.
        add("distance".to_owned(), &|hit| {
            (*distance && (parts.len() < 2 || !score && !is_reranked)).then(|| number_text(hit.distance))
        });
        for (place, name) in parts.iter().enumerate().filter(|_| parts.len() > 1) {
            let facts = |hit: &ShownHit| hit.parts.get(place).map(|part| (part.distance, part.score));
            add(format!("{name} distance"), &|hit| facts(hit)?.0.map(number_text));
            add(format!("{name} score"), &|hit| facts(hit).filter(|facts| facts.0.is_none())?.1.map(number_text));
        }
        add("object".to_owned(), &|hit| hit.object.map(|object| object.to_string()));
        add("offset".to_owned(), &|hit| hit.offset.map(|offset| offset.to_string()));
        add("snippet".to_owned(), &|hit| Some(Vec::from_iter(hit.snippets.as_ref()?.iter().map(marked)).join(" | ")));
        columns
    }

    fn columns<'h>(&'h self, hits: &'h [ShownHit<'_>], key_field: Option<&str>) -> Vec<&'h str> {
        let is_ordinary = |name: &&str| Some(*name) != key_field;
        if let Some(names) = &self.layout.named_fields {
            return names.iter().map(String::as_str).filter(is_ordinary).collect();
        }
        let mut columns = Vec::new();
        let similarities = self.searcher.schema().similarities();
        let strings = similarities.filter(|(_, similarity)| input::is_text(similarity.kind())).map(|(name, _)| name);
        let stored = hits.iter().flat_map(|hit| hit.fields.keys()).map(String::as_str);
        // A picture's whole path and its file's stamp tell a person least.
        let (last, others): (Vec<_>, Vec<_>) = stored.partition(|&name| {
            picture_fields(self.searcher.schema()).any(|(_, source)| source == name || STAMP.contains(&name))
        });
        for name in strings.chain(others).chain(last).filter(is_ordinary) {
            if columns.len() < MAX_UNNAMED_COLUMNS && !columns.contains(&name) {
                columns.push(name);
            }
        }
        columns
    }
}

/// With brackets around the words that were sought.
fn marked(snippet: &Snippet) -> String {
    let pieces =
        snippet.pieces().flat_map(|(text, is_sought)| if is_sought { ["[", text, "]"] } else { ["", text, ""] });
    let [before, after] = [snippet.cut_before, snippet.cut_after].map(|is_cut| if is_cut { "…" } else { "" });
    [before].into_iter().chain(pieces).chain([after]).collect()
}

fn number_text(number: f64) -> String {
    let is_plain = number == 0.0 || (1e-3..1e9).contains(&number.abs());
    if is_plain { format!("{number:.4}") } else { format!("{number:.3e}") }
}
