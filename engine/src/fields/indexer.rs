use serde_json::{Map, Value};
use tantivy::TantivyDocument;

use super::catalogue::{Catalogue, News};
use super::{Kinds, Scalar, push_words, walk};
use crate::storage::StoredFields;
use crate::{Error, Result};

/// Each value's term repeats its path.
const MAX_PATH_BYTES: usize = 1024;

/// What tantivy holds beside the bytes of a term that is new to the segment: its slot, its record and its first posting.
const BYTES_PER_TERM: usize = 64;

/// Keeps one document well within the 32-bit addresses of tantivy's arenas.
const MAX_TERM_BYTES: usize = 2 << 30;

/// Turns ordinary fields into terms. It keeps its buffers from one document to the next.
#[derive(Default)]
pub(crate) struct Indexer {
    term: Vec<u8>,
    words: String,
}

impl Indexer {
    /// Adds the terms to `document`. Returns what the catalogue lacks, and the most memory that the terms can take.
    pub fn index(
        &mut self,
        fields: &Map<String, Value>,
        catalogue: &Catalogue,
        document: &mut TantivyDocument,
    ) -> Result<(News, usize)> {
        let (mut news, mut bytes, mut length) = (News::default(), 0, 0);
        walk(fields, |name, path, value| {
            if path.len() > MAX_PATH_BYTES {
                return Err(Error::InvalidDocument(format!(
                    "the name that starts {:?} has {} bytes, but the limit is {MAX_PATH_BYTES}",
                    path.chars().take(40).collect::<String>(),
                    path.len()
                )));
            }
            let Some(scalar) = Scalar::of(value) else {
                return news.note(catalogue, name, path, if value.is_object() { Kinds::OBJECT } else { 0 });
            };
            self.term.clear();
            self.words.clear();
            scalar.append_term(path, &mut self.term);
            let words = if let Scalar::Text(text) = scalar { push_words(text, &mut self.words) } else { 0 };
            length += words;
            bytes += self.term.len() + self.words.len() + BYTES_PER_TERM * (1 + words);
            if bytes > MAX_TERM_BYTES {
                return Err(Error::InvalidDocument(format!(
                    "with field {name:?}, its values and words need over {MAX_TERM_BYTES} bytes to index; split it"
                )));
            }
            document.add_bytes(StoredFields::VALUES, &self.term);
            if words > 0 {
                // tantivy leaves a gap between texts, so no phrase runs from one into the next.
                document.add_text(StoredFields::WORDS, &self.words);
            }
            news.note(catalogue, name, path, scalar.kind())
        })?;
        if length > 0 {
            document.add_u64(StoredFields::LENGTH, length as u64);
        }
        Ok((news, bytes))
    }
}
