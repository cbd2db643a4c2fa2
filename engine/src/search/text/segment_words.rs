//! What searches learn about a segment's words. None of it depends on deletes, so it lasts as long as the segment.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use tantivy::columnar::Column;
use tantivy::postings::{BlockSegmentPostings, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, InvertedIndexReader, SegmentReader};

use super::formula::Damping;
use super::totals::Totals;
use crate::meter::Meter;
use crate::storage::{TextPlace, lock};
use crate::{Result, Schema};

/// The postings in one of tantivy's blocks.
pub(super) const BLOCK: u32 = 128;

/// How many blocks are read between looks at the deadline.
pub(super) const BLOCKS_PER_CHECK: usize = 256;

/// For each place that has words. Made on first use.
pub(crate) struct SegmentWords(Vec<OnceLock<Words>>);

impl SegmentWords {
    pub fn new(schema: &Schema) -> Self {
        Self(schema.text_fields().map(|_| OnceLock::new()).collect())
    }

    pub(super) fn of(&self, number: usize, place: TextPlace, reader: &SegmentReader) -> Result<&Words> {
        if let Some(words) = self.0[number].get() {
            return Ok(words);
        }
        let words = Words::open(place, reader)?;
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
    /// For each list that fills a block and has been searched, by its offset. They take less room than the lists do.
    peaks: Mutex<FxHashMap<usize, Arc<[Peak]>>>,
}

/// The best that a block of postings has.
#[derive(Clone, Copy)]
pub(super) struct Peak {
    pub last_doc: DocId,
    /// The least, under the segment's own totals.
    pub drag: f32,
}

impl Words {
    fn open(place: TextPlace, reader: &SegmentReader) -> Result<Self> {
        let (column, mut lengths, mut totals) = (place.lengths(reader)?, Vec::new(), Totals::default());
        let documents = if column.values.num_vals() > 0 { reader.max_doc() } else { 0 };
        for (doc, length) in (0..documents).filter_map(|doc| Some((doc, column.first(doc)?))) {
            lengths.resize(doc as usize, 0);
            lengths.push(length.try_into().unwrap_or(u16::MAX));
            totals.count(length);
        }
        lengths.shrink_to_fit();
        Ok(Self { index: reader.inverted_index(place.words)?, column, lengths, totals, peaks: Mutex::default() })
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

    /// Reads a whole list the first time. tantivy's own block maxima need its rounded lengths, and hold only for one mean.
    pub fn peaks(&self, postings: &TermInfo, meter: &Meter) -> Result<Arc<[Peak]>> {
        let offset = postings.postings_range.start;
        if let Some(peaks) = lock(&self.peaks).get(&offset) {
            return Ok(peaks.clone());
        }
        let mut peaks = Vec::with_capacity(postings.doc_freq.div_ceil(BLOCK) as usize);
        self.for_each_block(postings, |docs, repeats| {
            peaks.push(self.peak(docs, repeats));
            if peaks.len().is_multiple_of(BLOCKS_PER_CHECK) { meter.check() } else { Ok(()) }
        })?;
        Ok(lock(&self.peaks).entry(offset).or_insert(peaks.into()).clone())
    }

    pub fn peak(&self, docs: &[DocId], repeats: &[u32]) -> Peak {
        let damping = Damping::new(self.totals);
        let drags = docs.iter().zip(repeats).map(|(&doc, &repeats)| damping.drag(repeats, self.length(doc)));
        // The bits of positive floats are in order, and integers compare faster.
        let least = drags.map(|drag| (drag as f32).to_bits()).min().unwrap_or_default();
        Peak { last_doc: docs.last().copied().unwrap_or_default(), drag: f32::from_bits(least) }
    }
}
