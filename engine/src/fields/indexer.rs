use std::collections::HashMap;

use serde_json::Value;
use tantivy::TantivyDocument;

use super::catalogue::{Catalogue, News};
use super::{FieldType, Kinds, Scalar, walk};
use crate::storage::{StoredFields, TextPlace};
use crate::{Document, Error, Object, Result, Schema};

/// Each value's term repeats its path.
pub(crate) const MAX_PATH_BYTES: usize = 1024;

/// What tantivy holds beside the bytes of a term that is new to the segment: its slot, its record and its first posting.
const BYTES_PER_TERM: usize = 64;

/// Keeps one document well within the 32-bit addresses of tantivy's arenas.
const MAX_TERM_BYTES: usize = 2 << 30;

/// An error shows this many characters of a name or a value.
const SHOWN: usize = 40;

/// Among the places that have words, that of the undeclared strings.
const SHARED: usize = 0;

/// Turns ordinary fields into terms. It keeps its buffers from one document to the next.
pub(crate) struct Indexer {
    /// Each declared field's type, and its number among the places if it has words.
    declared: HashMap<String, (FieldType, Option<usize>)>,
    terms: Terms,
}

struct Terms {
    /// Each with the number of words that the document has there so far.
    places: Vec<(TextPlace, usize)>,
    bytes: usize,
    term: Vec<u8>,
    words: String,
}

impl Indexer {
    pub fn new(schema: &Schema) -> Self {
        let mut declared = HashMap::from_iter(schema.fields().map(|(name, kind)| (name.to_owned(), (kind, None))));
        let mut places = Vec::new();
        for (name, place) in StoredFields::text_places(schema) {
            if let Some((_, number)) = name.and_then(|name| declared.get_mut(name)) {
                *number = Some(places.len());
            }
            places.push((place, 0));
        }
        Self { declared, terms: Terms { places, bytes: 0, term: Vec::new(), words: String::new() } }
    }

    /// Adds the terms to `indexed`. Returns what the catalogue lacks, and the most memory that the terms can take.
    pub fn index(
        &mut self,
        document: &Document,
        catalogue: &Catalogue,
        indexed: &mut TantivyDocument,
    ) -> Result<(News, usize)> {
        let (Self { declared, terms }, mut news) = (self, News::default());
        terms.bytes = 0;
        terms.places.iter_mut().for_each(|(_, length)| *length = 0);
        walk(document.fields(), |name, path, value| {
            if path.len() > MAX_PATH_BYTES {
                return Err(Error::InvalidDocument(format!(
                    "the name that starts {:?} has {} bytes, but the limit is {MAX_PATH_BYTES}",
                    String::from_iter(path.chars().take(SHOWN)),
                    path.len()
                )));
            }
            let (scalar, place) = match declared.get(path) {
                Some(&(kind, place)) => (kind.read(value).map_err(|cause| refusal(path, kind, value, cause))?, place),
                None => (Scalar::of(value), Some(SHARED)),
            };
            let Some(scalar) = scalar else {
                return news.note(catalogue, name, path, if value.is_object() { Kinds::OBJECT } else { 0 });
            };
            terms.add(path, scalar, place, indexed)?;
            news.note(catalogue, name, path, scalar.kind())
        })?;
        for (name, object) in &document.objects {
            if let (Object::Text(text), Some(&(_, place))) = (object, declared.get(&**name)) {
                terms.add(name, Scalar::Text(text), place, indexed)?;
            }
        }
        for (place, length) in terms.places.iter().filter(|(_, length)| *length > 0) {
            indexed.add_u64(place.length(), *length as u64);
        }
        Ok((news, terms.bytes))
    }
}

impl Terms {
    fn add(&mut self, path: &str, scalar: Scalar, place: Option<usize>, indexed: &mut TantivyDocument) -> Result<()> {
        self.term.clear();
        scalar.append_term(path, &mut self.term);
        indexed.add_bytes(StoredFields::VALUES, &self.term);
        self.count(path, self.term.len() + BYTES_PER_TERM)?;
        let (Scalar::Text(text), Some(number)) = (scalar, place) else { return Ok(()) };
        let (place, length) = &mut self.places[number];
        self.words.clear();
        let (words, field) = (place.analyser.push_words(text, &mut self.words), place.words);
        *length += words;
        self.count(path, self.words.len() + BYTES_PER_TERM * words)?;
        if words > 0 {
            // tantivy leaves a gap between texts, so no phrase runs from one into the next.
            indexed.add_text(field, &self.words);
        }
        Ok(())
    }

    fn count(&mut self, path: &str, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > MAX_TERM_BYTES {
            return Err(Error::InvalidDocument(format!(
                "with field {path:?}, its values and words need over {MAX_TERM_BYTES} bytes to index; split it"
            )));
        }
        Ok(())
    }
}

fn refusal(path: &str, kind: FieldType, value: &Value, cause: &str) -> Error {
    let mut shown = value.to_string();
    if let Some((end, _)) = shown.char_indices().nth(SHOWN) {
        shown.replace_range(end.., "…");
    }
    Error::InvalidDocument(format!("field {path:?} is declared as {kind}, but {shown} is {cause}"))
}
