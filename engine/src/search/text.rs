//! BM25 over all of a document's words. Only live documents count, so no score depends on merges.

use std::sync::OnceLock;

use tantivy::postings::{Postings, SegmentPostings};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocAddress, DocSet, SegmentReader, TERMINATED, Term};

use super::best::Best;
use super::scope::Scope;
use super::snapshot::Snapshot;
use crate::fields::words;
use crate::storage::StoredFields;
use crate::{Hit, Result};

/// How soon more repeats of a word stop counting, and how much a document's length weighs against it.
const K1: f64 = 1.2;
const B: f64 = 0.75;

/// How many live documents of a snapshot have words, and how many words in all. Counted on first use.
#[derive(Default)]
pub(super) struct TextTotals(OnceLock<(u64, u64)>);

impl TextTotals {
    fn get(&self, snapshot: &Snapshot) -> Result<(u64, u64)> {
        if let Some(&totals) = self.0.get() {
            return Ok(totals);
        }
        let (mut documents, mut words) = (0, 0);
        for segment in &snapshot.segments {
            let lengths = crate::storage::TextPlace { words: StoredFields::WORDS, analyser: crate::Analyser::Plain }
                .lengths(&segment.reader)?;
            for length in segment.reader.doc_ids_alive().filter_map(|doc| lengths.first(doc)) {
                (documents, words) = (documents + 1, words + length);
            }
        }
        Ok(*self.0.get_or_init(|| (documents, words)))
    }
}

pub(super) fn search(scope: &Scope, text: &str, limit: usize) -> Result<Vec<Hit>> {
    let snapshot = scope.snapshot;
    let (documents, all_words) = scope.memo().text.get(snapshot)?;
    let (documents, mean_length) = (documents as f64, all_words as f64 / documents as f64);
    // In a fixed order, sums round alike in every segment.
    let mut words = words(text);
    words.sort_unstable();
    words.dedup();
    let mut weighted = Vec::new();
    for word in words {
        let term = Term::from_field_text(StoredFields::WORDS, &word);
        let holders = snapshot.segments.iter().map(|segment| live_holders(&segment.reader, &term));
        let holders = holders.sum::<Result<f64>>()?;
        if holders > 0.0 {
            weighted.push((term, (K1 + 1.0) * ((documents - holders + 0.5) / (holders + 0.5)).ln_1p()));
        }
    }

    let mut best = Best::new(snapshot, limit);
    for (number, segment) in snapshot.segments.iter().enumerate() {
        let (lengths, visible) = (
            crate::storage::TextPlace { words: StoredFields::WORDS, analyser: crate::Analyser::Plain }
                .lengths(&segment.reader)?,
            scope.visible(number),
        );
        let (mut scores, mut scored) = (vec![0.0; segment.reader.max_doc() as usize], Vec::new());
        for (term, weight) in &weighted {
            let mut postings = postings(&segment.reader, term)?;
            while let doc @ ..TERMINATED = postings.doc() {
                if visible.contains(doc) {
                    let (repeats, length) = (f64::from(postings.term_freq()), lengths.first(doc).unwrap_or(0) as f64);
                    let score = &mut scores[doc as usize];
                    scored.extend((*score == 0.0).then_some(doc));
                    *score += weight * repeats / (repeats + K1 * (1.0 - B + B * length / mean_length));
                }
                postings.advance();
            }
        }
        scored.into_iter().try_for_each(|doc| best.offer(scores[doc as usize], DocAddress::new(number as u32, doc)))?;
    }
    Ok(best.hits())
}

fn postings(segment: &SegmentReader, term: &Term) -> Result<SegmentPostings> {
    let postings = segment.inverted_index(StoredFields::WORDS)?.read_postings(term, IndexRecordOption::WithFreqs)?;
    Ok(postings.unwrap_or_else(SegmentPostings::empty))
}

fn live_holders(segment: &SegmentReader, term: &Term) -> Result<f64> {
    let postings = postings(segment, term)?;
    Ok(segment.alive_bitset().map_or(postings.doc_freq(), |alive| postings.doc_freq_given_deletes(alive)).into())
}
