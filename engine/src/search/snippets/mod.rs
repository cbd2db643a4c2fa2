//! The passages of a hit that show why words found it.

mod passage;

use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;

use self::passage::{Passage, Sought};
use crate::fields::{Scalar, analysed, catalogue, walk, written_words};
use crate::{Analyser, Error, FieldType, Hit, Object, Result, Searcher};

const DEFAULT_LENGTH: usize = 160;

/// A piece of a field's text, with the places of the words that were sought.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Snippet {
    /// The field's name, with dots if it lies in an object.
    pub field: String,
    /// Exactly as the document has it.
    pub text: String,
    /// Ranges of bytes in `text`. They are in order, and none touches the next.
    pub highlights: Vec<Range<usize>>,
    /// Whether the field's text has more before this piece.
    pub cut_before: bool,
    /// Whether it has more after it.
    pub cut_after: bool,
}

impl Snippet {
    /// The text in pieces, each with whether it is highlighted.
    pub fn pieces(&self) -> impl Iterator<Item = (&str, bool)> {
        let (mut start, ends) = (0, self.highlights.iter().flat_map(|range| [(range.start, false), (range.end, true)]));
        ends.chain([(self.text.len(), false)]).filter_map(move |(end, is_highlighted)| {
            let piece = self.text.get(std::mem::replace(&mut start, end)..end)?;
            (!piece.is_empty()).then_some((piece, is_highlighted))
        })
    }

    /// The text escaped for HTML, with `<mark>` around each highlight and an ellipsis where it is cut.
    pub fn to_html(&self) -> String {
        let ellipsis = |is_cut| if is_cut { "…" } else { "" };
        let mut html = ellipsis(self.cut_before).to_owned();
        for (piece, is_highlighted) in self.pieces() {
            let (opening, closing) = if is_highlighted { ("<mark>", "</mark>") } else { ("", "") };
            html.push_str(opening);
            piece.chars().for_each(|character| match character {
                '&' => html.push_str("&amp;"),
                '<' => html.push_str("&lt;"),
                '>' => html.push_str("&gt;"),
                '"' => html.push_str("&quot;"),
                '\'' => html.push_str("&#39;"),
                _ => html.push(character),
            });
            html.push_str(closing);
        }
        html + ellipsis(self.cut_after)
    }
}

/// Makes the [`Snippet`]s of hits for some words. [`Searcher::highlighter`] gives one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Highlighter {
    searcher: Searcher,
    /// For each declared field, its analyser if it has words.
    declared: HashMap<String, Option<Analyser>>,
    sought: HashMap<Analyser, Sought>,
    /// None stands for all.
    fields: Vec<String>,
    length: usize,
}

impl Searcher {
    /// Highlights plain words, as a search for them matches them. It fails if they are more than a search takes.
    pub fn highlighter(&self, words: &str) -> Result<Highlighter> {
        let (schema, written, mut sought) = (self.schema(), written_words(words)?, HashMap::new());
        for (_, analyser) in schema.text_fields() {
            sought.entry(analyser).or_insert_with(|| Sought::new(analyser, analysed(&written, analyser)));
        }
        let declared = schema.fields().filter(|&(_, field_type)| field_type != FieldType::Json);
        let declared = declared.map(|(name, field_type)| (name.to_owned(), schema.analyser_of(field_type))).collect();
        Ok(Highlighter { searcher: self.clone(), declared, sought, fields: Vec::new(), length: DEFAULT_LENGTH })
    }
}

impl Highlighter {
    /// Looks only in these fields, and in those nested in them. It fails if one is unknown, or is declared without words.
    pub fn fields(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        self.fields = names.into_iter().map(Into::into).collect();
        let known = &self.searcher.snapshot().commit.payload.fields;
        let has_no_words = |name: &&String| match self.declared.get(*name) {
            Some(analyser) => analyser.is_none(),
            None => catalogue::kinds(known, name).is_none(),
        };
        match self.fields.iter().find(has_no_words) {
            Some(name) => Err(Error::InvalidSearch(format!("there is no field {name:?} with words to highlight"))),
            None => Ok(self),
        }
    }

    /// The most characters in a snippet: 160 by default, and at least 1.
    pub fn length(self, characters: usize) -> Self {
        Self { length: characters.max(1), ..self }
    }

    /// A snippet for each of a hit's fields that has any of the words: its similarity fields first, and then the others in
    /// the document's order. It is the passage with most of the different words, and of a list the best item's.
    pub fn snippets(&self, hit: &Hit) -> Result<Vec<Snippet>> {
        let schema = self.searcher.schema();
        let has_texts_as_objects = schema.similarities().any(|(name, _)| self.declared.contains_key(name));
        let document = match has_texts_as_objects {
            true => self.searcher.document(hit)?,
            false => crate::Document::new().with_fields(self.searcher.fields(hit)?),
        };
        let (mut best, mut numbers) = (Vec::<(String, Passage)>::new(), HashMap::new());
        let mut consider = |path: &str, text, analyser| {
            let sought = self.sought.get(&analyser).filter(|_| self.is_chosen(path));
            let Some(passage) = sought.and_then(|sought| sought.best_passage(text, self.length)) else { return };
            match *numbers.entry(path.to_owned()).or_insert(best.len()) {
                new if new == best.len() => best.push((path.to_owned(), passage)),
                known if passage.merit > best[known].1.merit => best[known].1 = passage,
                _ => {}
            }
        };
        for (name, object) in &document.objects {
            if let (Object::Text(text), Some(&Some(analyser))) = (object, self.declared.get(&**name)) {
                consider(name, text, analyser);
            }
        }
        walk(document.fields(), |_, path, value| {
            match (self.declared.get(path), value.as_str(), Scalar::of(value)) {
                (Some(&Some(analyser)), Some(text), _) => consider(path, text, analyser),
                (None, _, Some(Scalar::Text(text))) => consider(path, text, schema.analyser()),
                _ => {}
            }
            Ok(())
        })?;
        Ok(best.into_iter().map(|(field, passage)| passage.snippet(field, self.length)).collect())
    }

    fn is_chosen(&self, path: &str) -> bool {
        let holds =
            |name: &String| path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        self.fields.is_empty() || self.fields.iter().any(holds)
    }
}
