//! Gathers a segment's documents in any order.

use roaring::RoaringBitmap;
use tantivy::DocId;
use tantivy::postings::TermInfo;

use crate::Result;
use crate::search::postings::Lists;

/// From one document in this many, a bit for each is faster than sorting.
const DENSE: usize = 256;

/// A seek in a list takes about as long as reading this many of its postings.
const POSTINGS_PER_SEEK: u64 = 64;

/// Its time and memory go by the number of documents that it is given.
pub(super) struct Found<'a> {
    max_doc: DocId,
    /// Only these count, and so many are they.
    within: Option<(&'a RoaringBitmap, u64)>,
    few: Vec<DocId>,
    /// Empty while they are few.
    bits: Vec<u8>,
}

impl<'a> Found<'a> {
    pub fn new(max_doc: DocId, within: Option<&'a RoaringBitmap>) -> Self {
        Self { max_doc, within: within.map(|docs| (docs, docs.len())), few: Vec::new(), bits: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, docs: &[DocId]) {
        if self.bits.is_empty() {
            if (self.few.len() + docs.len()) * DENSE <= self.max_doc as usize {
                return self.few.extend_from_slice(docs);
            }
            self.bits = vec![0; self.max_doc as usize / 8 + 1];
            set(&mut self.bits, &self.few);
        }
        set(&mut self.bits, docs);
    }

    pub fn add_list(&mut self, lists: &mut Lists, list: &TermInfo) -> Result<()> {
        match self.within.filter(|(_, count)| count * POSTINGS_PER_SEEK < list.doc_freq.into()) {
            Some((within, _)) => lists.probe(list, within.iter(), |doc| self.add(&[doc])),
            None => lists.read(list, |docs| self.add(docs)),
        }
    }

    pub fn finish(mut self) -> RoaringBitmap {
        let mut docs = if self.bits.is_empty() {
            self.few.sort_unstable();
            RoaringBitmap::from_iter(self.few)
        } else {
            RoaringBitmap::from_lsb0_bytes(0, &self.bits)
        };
        // An app's own query can give any number.
        docs.remove_range(self.max_doc..);
        self.within.inspect(|&(within, _)| docs &= within);
        docs
    }
}

#[inline]
fn set(bits: &mut [u8], docs: &[DocId]) {
    for &doc in docs {
        if let Some(byte) = bits.get_mut(doc as usize / 8) {
            *byte |= 1 << (doc % 8);
        }
    }
}
