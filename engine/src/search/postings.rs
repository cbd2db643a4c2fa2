//! Reads posting lists as sets of documents.

use std::ops::Range;
use std::sync::Arc;

use tantivy::postings::{BlockSegmentPostings, SegmentPostings, TermInfo};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocId, InvertedIndexReader};

use super::Segment;
use crate::Result;
use crate::meter::Meter;

/// The deadline is looked at once in this many terms, blocks of postings, or seeks.
const STEPS: u32 = 256;

/// The lists of one of tantivy's fields in one segment.
pub(super) struct Lists<'a> {
    index: Arc<InvertedIndexReader>,
    /// Used for one list after another, since it is costly to set up.
    blocks: Option<Box<BlockSegmentPostings>>,
    meter: &'a Meter,
    steps: u32,
}

impl<'a> Lists<'a> {
    pub fn of(segment: &Segment, field: Field, meter: &'a Meter) -> Result<Self> {
        // A writer may have declared the field since it opened the segment.
        let index = match (field.field_id() as usize) < segment.reader.schema().num_fields() {
            true => segment.reader.inverted_index(field)?,
            false => Arc::new(InvertedIndexReader::empty(IndexRecordOption::Basic)),
        };
        Ok(Self { index, blocks: None, meter, steps: 0 })
    }

    pub fn find(&mut self, term: &[u8]) -> Result<Option<TermInfo>> {
        self.step()?;
        Ok(self.index.terms().get(term)?)
    }

    /// The places of these terms among all of the field's.
    pub fn ordinals(&self, terms: &Range<Vec<u8>>) -> Result<Range<u64>> {
        let place = |term: &[u8]| -> Result<u64> {
            let mut stream = self.index.terms().range().ge(term).into_stream()?;
            Ok(if stream.advance() { stream.term_ord() } else { self.index.terms().num_terms() as u64 })
        };
        let first = place(&terms.start)?;
        Ok(first..place(&terms.end)?.max(first))
    }

    pub fn for_each_term(
        &mut self,
        terms: &Range<Vec<u8>>,
        mut visit: impl FnMut(&mut Self, &[u8], &TermInfo) -> Result<()>,
    ) -> Result<()> {
        if !terms.is_empty() {
            let index = self.index.clone();
            let mut stream = index.terms().range().ge(&terms.start).lt(&terms.end).into_stream()?;
            while let Some((term, list)) = stream.next() {
                self.step()?;
                visit(self, term, list)?;
            }
        }
        Ok(())
    }

    /// Gives a list's documents, a block at a time.
    pub fn read(&mut self, list: &TermInfo, mut take: impl FnMut(&[DocId])) -> Result<()> {
        let (mut blocks, mut left) = (self.open(list)?, list.doc_freq as usize);
        while !blocks.docs().is_empty() {
            take(blocks.docs());
            left = left.saturating_sub(blocks.docs().len());
            if left == 0 {
                break;
            }
            self.step()?;
            blocks.advance();
        }
        self.blocks = Some(blocks);
        Ok(())
    }

    /// Gives those of some rising documents that are in a list, and decodes only their blocks.
    pub fn probe(
        &mut self,
        list: &TermInfo,
        docs: impl Iterator<Item = DocId>,
        mut take: impl FnMut(DocId),
    ) -> Result<()> {
        let mut blocks = self.open(list)?;
        for doc in docs {
            self.step()?;
            let place = blocks.seek(doc);
            if blocks.doc(place) == doc {
                take(doc);
            }
        }
        self.blocks = Some(blocks);
        Ok(())
    }

    pub fn with_positions(&self, list: &TermInfo) -> Result<SegmentPostings> {
        Ok(self.index.read_postings_from_terminfo(list, IndexRecordOption::WithFreqsAndPositions)?)
    }

    /// Counts a small piece of work towards the next look at the deadline.
    #[inline]
    pub fn step(&mut self) -> Result<()> {
        self.steps = (self.steps + 1) % STEPS;
        if self.steps == 0 { self.meter.check() } else { Ok(()) }
    }

    fn open(&mut self, list: &TermInfo) -> Result<Box<BlockSegmentPostings>> {
        Ok(match self.blocks.take() {
            Some(mut blocks) => self.index.reset_block_postings_from_terminfo(list, &mut blocks).map(|()| blocks)?,
            None => Box::new(self.index.read_block_postings_from_terminfo(list, IndexRecordOption::Basic)?),
        })
    }
}
