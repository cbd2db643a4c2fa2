//! `surrogate-text`: a prefix is a text in which the closest pivot's word comes most often. The inner product of two
//! such texts' word counts ranks as Spearman's rho does, so a text engine can find the candidates.

use std::sync::OnceLock;

use pivotry_codecs::Damage;
use pivotry_codecs::postings::Tally;
use tantivy::query::{Bm25StatisticsProvider, BooleanQuery, BoostQuery, EnableScoring, Query, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, TextFieldIndexing, TextOptions};
use tantivy::{ReloadPolicy, Searcher, SegmentReader, Term};

use super::mi_file::MiFile;
use super::{Effort, Postings};
use crate::Error;
use crate::similarity::finder::Stored;
use crate::similarity::owners::Owners;
use crate::similarity::sorter::Sorter;

/// The options of the tantivy field that holds the texts.
pub(crate) fn text_options() -> TextOptions {
    let indexing = TextFieldIndexing::default().set_tokenizer("whitespace").set_fieldnorms(false);
    TextOptions::default().set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqs))
}

pub(super) fn text(prefix: &[u32]) -> String {
    let repeated = |(position, &pivot): (usize, &u32)| format!("{} ", word(pivot)).repeat(prefix.len() - position);
    let mut text: String = prefix.iter().enumerate().map(repeated).collect();
    text.pop();
    text
}

fn word(pivot: u32) -> String {
    format!("p{pivot}")
}

/// Searches a segment's texts with a Boolean query.
pub(super) struct Texts {
    segment: SegmentReader,
    field: Field,
    owners: Owners,
    /// Of a row's prefix.
    length: usize,
    /// tantivy scores only in a searcher's name, though it asks this one for nothing but the schema.
    empty: OnceLock<Searcher>,
}

impl Texts {
    pub(super) fn open(stored: &Stored, length: usize) -> Result<Self, Damage> {
        let segment = stored.segment.clone().ok_or_else(|| stored.damage("there are no surrogate texts"))?;
        let field = segment.schema().get_field(&stored.prefix).map_err(|error| stored.damage(error))?;
        Ok(Self { segment, field, owners: Owners::open(&stored.file, &stored.prefix)?, length, empty: OnceLock::new() })
    }

    fn each_match(&self, closest: &[u32], visit: &mut dyn FnMut(u32, f32)) -> tantivy::Result<()> {
        let clause = |(position, &pivot): (usize, &u32)| -> Box<dyn Query> {
            let term = TermQuery::new(Term::from_field_text(self.field, &word(pivot)), IndexRecordOption::WithFreqs);
            Box::new(BoostQuery::new(Box::new(term), 1.0 - position as f32 / closest.len() as f32))
        };
        let query = BooleanQuery::union(closest.iter().enumerate().map(clause).collect());
        let empty = match self.empty.get() {
            Some(empty) => empty,
            None => {
                let index = tantivy::Index::create_in_ram(self.segment.schema().clone());
                let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
                self.empty.get_or_init(|| reader.searcher())
            }
        };
        query.weight(EnableScoring::enabled_from_statistics_provider(&Flat, empty))?.for_each(&self.segment, visit)
    }
}

impl Postings for Texts {
    fn least_reach(&self, _: usize) -> f32 {
        1.0
    }

    fn tally(&self, distances: &[f32], effort: Effort, sorter: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage> {
        let unit = f32::from(u16::MAX) / Flat::score(self.length * (self.length + 1) / 2);
        let (closest, mut damage) = (sorter.closest(distances, effort.reach.ceil() as usize), None);
        tally.lists += closest.len();
        let mut credit = |doc, score: f32| {
            let rows = self.owners.rows(doc).and_then(|mut rows| {
                rows.try_for_each(|row| row.map(|row| tally.add([row].into_iter(), ((unit * score) as u16).max(1))))
            });
            damage = damage.take().or(rows.err());
        };
        match self.each_match(closest, &mut credit).map_err(Error::from) {
            Ok(()) => damage.map_or(Ok(0.0), Err),
            Err(Error::Damaged(damage)) => Err(damage),
            Err(other) => Err(Damage::new(&self.segment.segment_id().uuid_string(), other)),
        }
    }
}

/// Statistics under which BM25 is as good as linear in a word's count, and weighs all words alike.
struct Flat;

impl Flat {
    const DOCUMENTS: u64 = 100_000;

    /// For so many occurrences: the weight of a word that is in one document, times k₁ + 1, over k₁ b `DOCUMENTS`.
    fn score(occurrences: usize) -> f32 {
        let documents = Self::DOCUMENTS as f32;
        occurrences as f32 * (documents / 1.5).ln() * 2.2 / (0.9 * documents)
    }
}

impl Bm25StatisticsProvider for Flat {
    fn total_num_tokens(&self, _: Field) -> tantivy::Result<u64> {
        Ok(1)
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        Ok(Self::DOCUMENTS)
    }

    fn doc_freq(&self, _: &Term) -> tantivy::Result<u64> {
        Ok(1)
    }
}

/// Scores as [`Texts`] will, for calibration, since the segment cannot be searched until it is finished.
pub(super) struct Rehearsal {
    file: MiFile,
    /// How many rows each document has, unless none has several.
    sizes: Vec<usize>,
}

impl Rehearsal {
    /// `docs` has each row's document.
    pub(super) fn new(file: MiFile, docs: &[u32]) -> Self {
        let sizes = Vec::from_iter(docs.chunk_by(u32::eq).map(<[u32]>::len));
        Self { file, sizes: if sizes.len() == docs.len() { Vec::new() } else { sizes } }
    }
}

impl Postings for Rehearsal {
    fn least_reach(&self, k: usize) -> f32 {
        self.file.least_reach(k)
    }

    fn tally(&self, distances: &[f32], effort: Effort, sorter: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage> {
        /// How much dearer a posting is in a Boolean query.
        const DEARER: f32 = 8.0;
        Ok(DEARER * self.file.tally(distances, effort, sorter, tally)?)
    }

    /// A document's texts are one to tantivy. A hidden row's must not count for the others.
    fn hide(&self, rows: &[u32], tally: &mut Tally) {
        tally.clear(rows);
        self.sizes.iter().fold(tally.scores(), |scores, &size| {
            let (own, rest) = scores.split_at_mut(size);
            own.fill(own.iter().fold(0, |sum, &score| score.saturating_add(sum)));
            rest
        });
        tally.clear(rows);
    }
}
