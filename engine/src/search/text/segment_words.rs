//! What searches learn about a segment's words. None of it depends on deletes, so it lasts as long as the segment.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use tantivy::columnar::Column;
use tantivy::postings::{BlockSegmentPostings, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, InvertedIndexReader, SegmentReader};

use super::formula::Damping;
use super::outline::{Outline, Peak, Table};
use super::totals::Totals;
use crate::meter::Meter;
use crate::storage::{TextPlace, lock};
use crate::{Result, Schema};

/// The postings in one of tantivy's blocks.
pub(super) const BLOCK: u32 = 128;

/// Finding one document in a list takes about as long as reading so many of its postings.
pub(super) const POSTINGS_PER_SEEK: usize = 16;

/// How many blocks are read between looks at the deadline.
pub(super) const BLOCKS_PER_CHECK: usize = 256;

/// A word gets a table if one document in so many has it, up to so many words. The commonest tend to be sought first.
const COMMON: usize = 32;
const MAX_TABLES: usize = 32;

/// For each place that has words. Made on first use.
pub(crate) struct SegmentWords(Vec<OnceLock<Words>>);

impl SegmentWords {
    pub fn new(schema: &Schema) -> Self {
        Self(schema.text_fields().map(|_| OnceLock::new()).collect())
    }

    pub(super) fn of(&self, number: usize, place: TextPlace, reader: &SegmentReader, meter: &Meter) -> Result<&Words> {
        if let Some(words) = self.0[number].get() {
            return Ok(words);
        }
        let words = Words::open(place, reader, meter)?;
        Ok(self.0[number].get_or_init(|| words))
    }
}

/// One place in one segment.
pub(super) struct Words {
    index: Arc<InvertedIndexReader>,
    column: Column<u64>,
    /// The column unpacked, up to the last document that has words. The highest value stands for any from there up.
    lengths: Vec<u16>,
    /// With the deleted documents.
    pub totals: Totals,
    pub damping: Damping,
    /// For each list of several blocks that has been searched, by its offset.
    outlines: Mutex<FxHashMap<usize, Arc<Outline>>>,
    /// How many of them have a table.
    tables: AtomicUsize,
}

impl Words {
    fn open(place: TextPlace, reader: &SegmentReader, meter: &Meter) -> Result<Self> {
        let (column, mut lengths, mut totals) = (place.lengths(reader)?, Vec::new(), Totals::default());
        let documents = if column.values.num_vals() > 0 { reader.max_doc() } else { 0 };
        for doc in 0..documents {
            if (doc as usize).is_multiple_of(BLOCK as usize * BLOCKS_PER_CHECK) {
                meter.check()?;
            }
            let Some(length) = column.first(doc) else { continue };
            lengths.resize(doc as usize, 0);
            lengths.push(length.try_into().unwrap_or(u16::MAX));
            totals.count(length);
        }
        lengths.shrink_to_fit();
        let (damping, (outlines, tables)) = (Damping::new(totals), Default::default());
        Ok(Self { index: reader.inverted_index(place.words)?, column, lengths, totals, damping, outlines, tables })
    }

    #[inline]
    pub fn length(&self, doc: DocId) -> u32 {
        match self.lengths.get(doc as usize) {
            Some(&u16::MAX) => self.great_length(doc),
            length => length.map_or(0, |&length| length.into()),
        }
    }

    #[cold]
    fn great_length(&self, doc: DocId) -> u32 {
        self.column.first(doc).unwrap_or_default() as u32
    }

    pub fn find(&self, word: &str) -> Result<Option<TermInfo>> {
        Ok(self.index.terms().get(word)?)
    }

    pub fn blocks(&self, postings: &TermInfo) -> Result<BlockSegmentPostings> {
        Ok(self.index.read_block_postings_from_terminfo(postings, IndexRecordOption::WithFreqs)?)
    }

    /// Shows each block's documents, and how often each has the word.
    pub fn for_each_block(
        &self,
        postings: &TermInfo,
        mut visit: impl FnMut(&[DocId], &[u32]) -> Result<()>,
    ) -> Result<()> {
        let mut blocks = self.blocks(postings)?;
        while !blocks.docs().is_empty() {
            visit(blocks.docs(), blocks.freqs())?;
            blocks.advance();
        }
        Ok(())
    }

    /// Reads a whole list the first time.
    pub fn outline(&self, postings: &TermInfo, meter: &Meter) -> Result<Arc<Outline>> {
        let offset = postings.postings_range.start;
        if let Some(outline) = lock(&self.outlines).get(&offset) {
            return Ok(outline.clone());
        }
        let has_room = || self.tables.load(Relaxed) < MAX_TABLES;
        let is_common = postings.doc_freq as usize >= self.lengths.len() / COMMON;
        let mut table = (is_common && has_room()).then(|| Table::new(self.lengths.len()));
        let mut peaks = Vec::with_capacity(postings.doc_freq.div_ceil(BLOCK) as usize);
        self.for_each_block(postings, |docs, repeats| {
            peaks.push(self.peak(docs, repeats));
            if let Some(table) = &mut table {
                docs.iter().zip(repeats).for_each(|(&doc, &repeats)| table.set(doc, repeats));
            }
            if peaks.len().is_multiple_of(BLOCKS_PER_CHECK) { meter.check() } else { Ok(()) }
        })?;
        let outline = || {
            // Another thread may have taken the room meanwhile.
            let table = table.filter(|_| has_room());
            self.tables.fetch_add(table.is_some().into(), Relaxed);
            Arc::new(Outline { peaks, table })
        };
        Ok(lock(&self.outlines).entry(offset).or_insert_with(outline).clone())
    }

    pub fn peak(&self, docs: &[DocId], repeats: &[u32]) -> Peak {
        let drags = docs.iter().zip(repeats).map(|(&doc, &repeats)| self.damping.drag(repeats, self.length(doc)));
        // The bits of positive floats are in order, and integers compare faster.
        let least = drags.map(|drag| (drag as f32).to_bits()).min().unwrap_or_default();
        Peak { last_doc: docs.last().copied().unwrap_or_default(), drag: f32::from_bits(least) }
    }
}
