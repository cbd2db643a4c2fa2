//! What one pass over a list learns, which spares later searches most of its blocks.

use tantivy::DocId;

/// A table stands for this many repeats and more alike.
pub(super) const MANY_REPEATS: u32 = 15;

pub(super) struct Outline {
    /// One for each block. tantivy's own need its rounded lengths, and hold only for one mean length.
    pub peaks: Vec<Peak>,
    /// Only for the commonest words, whose every block a search would otherwise unpack.
    pub table: Option<Table>,
}

/// The best that a block of postings has.
#[derive(Clone, Copy)]
pub(super) struct Peak {
    pub last_doc: DocId,
    /// The least, under the segment's own totals.
    pub drag: f32,
}

/// How often each document has a word, in four bits.
pub(super) struct Table(Box<[u8]>);

impl Table {
    pub fn new(documents: usize) -> Self {
        Self(vec![0; documents.div_ceil(2)].into())
    }

    pub fn set(&mut self, doc: DocId, repeats: u32) {
        if let Some(pair) = self.0.get_mut(doc as usize / 2) {
            *pair |= (repeats.min(MANY_REPEATS) as u8) << (doc % 2 * 4);
        }
    }

    #[inline]
    pub fn get(&self, doc: DocId) -> u32 {
        self.0.get(doc as usize / 2).map_or(0, |&pair| u32::from(pair >> (doc % 2 * 4)) & MANY_REPEATS)
    }
}
