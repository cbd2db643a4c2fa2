use roaring::RoaringBitmap;
use tantivy::DocId;

/// Some of a segment's documents.
#[derive(Clone, Copy)]
pub(crate) struct Visible<'a> {
    docs: &'a Docs,
    is_all: bool,
}

impl<'a> Visible<'a> {
    /// `doc` must be of the segment.
    #[inline]
    pub fn contains(self, doc: DocId) -> bool {
        self.is_all || self.docs.contains(doc)
    }

    pub fn len(self) -> usize {
        self.docs.len
    }

    /// Whether none is deleted or left out.
    pub fn is_all(self) -> bool {
        self.is_all
    }

    /// In rising order.
    pub fn iter(self) -> roaring::bitmap::Iter<'a> {
        self.docs.bitmap.iter()
    }

    pub fn bitmap(self) -> &'a RoaringBitmap {
        &self.docs.bitmap
    }

    pub fn to_bitmap(self) -> RoaringBitmap {
        self.docs.bitmap.clone()
    }
}

/// If at least one document in this many is in a set, it also gets a bit for each: at most 8 bytes a member.
const DENSE: usize = 64;

/// What roaring keeps for each of its containers, with the allocator's share.
const BYTES_PER_CONTAINER: usize = 56;

/// A set of a segment's documents, whose memory goes by their number.
pub(crate) struct Docs {
    pub bitmap: RoaringBitmap,
    len: usize,
    max_doc: DocId,
    /// Empty unless the set is dense. A search for words tests many documents, and this is faster than the bitmap.
    bits: Box<[u64]>,
}

impl Docs {
    pub fn new(bitmap: RoaringBitmap, max_doc: DocId) -> Self {
        let len = bitmap.len() as usize;
        let is_dense = len < max_doc as usize && len * DENSE >= max_doc as usize;
        let mut bits = vec![0u64; if is_dense { max_doc.div_ceil(64) as usize } else { 0 }];
        let (mut docs, mut run) = (bitmap.iter(), [0; 256]);
        while is_dense && let run @ [_, ..] = &*docs.next_many(&mut run) {
            run.iter().for_each(|&doc| bits[doc as usize / 64] |= 1 << (doc % 64));
        }
        Self { bitmap, len, max_doc, bits: bits.into() }
    }

    pub fn visible(&self) -> Visible<'_> {
        Visible { docs: self, is_all: self.len == self.max_doc as usize }
    }

    /// On the heap.
    pub fn bytes(&self) -> usize {
        bitmap_bytes(&self.bitmap) + size_of_val(&*self.bits)
    }

    #[inline]
    fn contains(&self, doc: DocId) -> bool {
        match self.bits.get(doc as usize / 64) {
            Some(word) => word >> (doc % 64) & 1 == 1,
            None => self.bitmap.contains(doc),
        }
    }
}

/// The heap of a bitmap that has no spare capacity, as a clone has none.
pub(super) fn bitmap_bytes(bitmap: &RoaringBitmap) -> usize {
    bitmap
        .max()
        .map_or(0, |_| bitmap.serialized_size() + BYTES_PER_CONTAINER * bitmap.statistics().n_containers as usize)
}

/// The members of one of tantivy's sets.
pub(super) fn bitmap_of(set: &tantivy::BitSet) -> RoaringBitmap {
    let words = Vec::from_iter((0..set.max_value().div_ceil(64)).map(|word| set.tinyset(word).into_bytes()));
    RoaringBitmap::from_lsb0_bytes(0, words.as_flattened())
}
