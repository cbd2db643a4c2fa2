//! Lays lists end to end, a posting at a time. A posting depends only on its row and its pivot, so it can move from one
//! segment to another unchanged but for its id.

use std::ops::Range;

use bytemuck::pod_read_unaligned;

use super::{BLOCK, Format, Spans, begin_block, place_of};

/// Blocks of postings, and the lanes among them that make one list.
pub struct Postings<'a> {
    pub(super) format: Format,
    pub(super) blocks: &'a [u8],
    pub(super) lanes: Range<usize>,
}

impl<'a> Postings<'a> {
    /// All that a [`BlockWriter`](super::BlockWriter) wrote.
    pub fn whole(format: Format, blocks: &'a [u8]) -> Self {
        Self { format, blocks, lanes: 0..blocks.len() / format.block_bytes() * BLOCK }
    }

    /// Splits off the first `count`, if there are so many.
    pub fn take_first(&mut self, count: usize) -> Self {
        let first = self.lanes.start..self.lanes.end.min(self.lanes.start + count);
        self.lanes.start = first.end;
        Self { lanes: first, ..*self }
    }

    /// Their ids.
    pub fn ids(&self) -> impl Iterator<Item = u32> {
        self.each().map(|(_, _, [_, id])| id)
    }

    /// Each one's lane, counted from the first block, and its factors and id.
    #[inline]
    pub(super) fn words(&self) -> impl Iterator<Item = (usize, [u32; 2])> {
        self.each().map(|(_, lane, words)| (lane, words))
    }

    /// Each one's sketches, its lane, and its factors and id.
    #[inline]
    fn each(&self) -> impl Iterator<Item = (&'a [u8], usize, [u32; 2])> {
        let (size, blocks, format) = (self.format.block_bytes(), self.blocks, self.format);
        let posting = move |at: usize| {
            let (sketches, words) = blocks[at / BLOCK * size..][..size].split_at(BLOCK * format.bytes());
            let word = |place: usize| pod_read_unaligned(&words[4 * place..][..4]);
            (sketches, at, [word(at % BLOCK), word(BLOCK + at % BLOCK)])
        };
        self.lanes.clone().map(posting).filter(|(_, _, [factors, _])| *factors != f32::INFINITY.to_bits())
    }
}

/// Writes a list for each pivot in turn.
pub struct ListsWriter {
    format: Format,
    /// The blocks that have not been taken yet.
    bytes: Vec<u8>,
    postings: usize,
    starts: Vec<u32>,
}

impl ListsWriter {
    /// Starts the first pivot's list.
    pub fn new(format: Format) -> Self {
        Self { format, bytes: Vec::new(), postings: 0, starts: vec![0] }
    }

    /// Adds to the list those of `postings`, which have its format, that get a new id.
    pub fn extend(&mut self, postings: &Postings, renumber: impl Fn(u32) -> Option<u32>) {
        for (from, from_lane, [factors, id]) in postings.each() {
            let (Some(id), lane) = (renumber(id), self.postings % BLOCK) else { continue };
            if lane == 0 {
                begin_block(self.format, &mut self.bytes);
            }
            let start = self.bytes.len() - self.format.block_bytes();
            let (sketches, words) = self.bytes[start..].split_at_mut(from.len());
            for (to, from) in sketches.as_chunks_mut::<BLOCK>().0.iter_mut().zip(from.as_chunks::<BLOCK>().0) {
                to[place_of(lane)] = from[place_of(from_lane % BLOCK)];
            }
            let words = words.as_chunks_mut().0;
            (words[lane], words[BLOCK + lane]) = (factors.to_le_bytes(), id.to_le_bytes());
            self.postings += 1;
        }
    }

    /// Ends the list. The next starts in a new block, if that wastes little, since it then has one less to read.
    pub fn end_list(&mut self) {
        let length = self.postings - self.starts[self.starts.len() - 1] as usize;
        let padding = self.postings.next_multiple_of(BLOCK) - self.postings;
        self.postings += if padding <= length / 8 { padding } else { 0 };
        self.starts.push(self.postings as u32);
    }

    /// Takes the blocks that are complete.
    pub fn take_blocks(&mut self) -> Vec<u8> {
        let open = if self.postings.is_multiple_of(BLOCK) { 0 } else { self.format.block_bytes() };
        let rest = self.bytes.split_off(self.bytes.len() - open);
        std::mem::replace(&mut self.bytes, rest)
    }

    /// The spans, and the rest of the blocks.
    pub fn finish(self) -> (Spans, Vec<u8>) {
        (Spans::new(self.starts), self.bytes)
    }
}
