//! What a filter matches in a snapshot, in the form that the cache keeps.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use roaring::RoaringBitmap;

use super::cache::{Kept, Serial};
use super::scope::Memo;
use super::visible::{Docs, Visible, bitmap_bytes};
use super::{Segment, Snapshot};
use crate::Result;
use crate::similarity::Part;

/// An allocation's counts and the allocator's share.
const BYTES_PER_ARC: usize = 32;

/// Some live documents of each segment.
pub(super) struct Selection {
    pieces: Box<[Arc<Piece>]>,
    /// For each similarity field, the pieces' parts side by side. Made on first use.
    parts: Box<[OnceLock<Box<[Part]>>]>,
    /// Used if it is a restriction.
    pub memo: Memo,
    /// The bytes that never change.
    fixed_bytes: usize,
    /// What `bytes` last came to.
    weighed: AtomicUsize,
}

/// The share of one segment. Selections of later snapshots go on using it until one of its documents is deleted.
struct Piece {
    content: Serial,
    live: Docs,
    /// The matches that are deleted. An older snapshot, or one of a folder that was restored, may have them live.
    deleted: RoaringBitmap,
    parts: Box<[OnceLock<Part>]>,
}

impl Selection {
    /// `matches` gives those of a segment by its number, deleted ones included. Only segments that `earlier` lacks ask.
    pub fn new(
        snapshot: &Snapshot,
        earlier: Option<&Self>,
        mut matches: impl FnMut(usize) -> Result<RoaringBitmap>,
    ) -> Result<Self> {
        let piece = |(number, segment): (usize, &Segment)| {
            let mut known = earlier.into_iter().flat_map(|earlier| &earlier.pieces);
            Ok(match known.find(|piece| piece.content == segment.content.serial) {
                Some(piece) if piece.suits(segment) => piece.clone(),
                Some(piece) => Piece::new(segment, &piece.matches()),
                None => Piece::new(segment, &matches(number)?),
            })
        };
        let pieces = snapshot.segments.iter().enumerate().map(piece).collect::<Result<_>>()?;
        Ok(Self::of(pieces, snapshot.schema.similarities().count()))
    }

    fn of(pieces: Box<[Arc<Piece>]>, fields: usize) -> Self {
        let parts: Box<[_]> = (0..fields).map(|_| OnceLock::new()).collect();
        let own = 3 * BYTES_PER_ARC + size_of::<Self>() + size_of_val(&*pieces) + size_of_val(&*parts);
        let fixed_bytes = own + pieces.iter().map(|piece| piece.fixed_bytes()).sum::<usize>();
        Self { pieces, parts, memo: Memo::default(), fixed_bytes, weighed: AtomicUsize::new(0) }
    }

    pub fn visible(&self, segment: usize) -> Visible<'_> {
        self.pieces[segment].live.visible()
    }

    /// A segment's matches, deleted ones included.
    pub fn matches(&self, segment: usize) -> RoaringBitmap {
        self.pieces[segment].matches()
    }

    /// A similarity field's columns, which show only the rows of these documents.
    pub fn parts(&self, snapshot: &Snapshot, field: usize) -> Result<&[Part]> {
        if let Some(parts) = self.parts[field].get() {
            return Ok(parts);
        }
        let parts = self.pieces.iter().zip(&snapshot.segments).map(|(piece, segment)| piece.part(segment, field));
        let parts = parts.collect::<Result<_>>()?;
        Ok(self.parts[field].get_or_init(|| parts))
    }

    /// Whether it takes more memory than when it was last weighed.
    pub fn has_grown(&self) -> bool {
        self.weighed.load(Ordering::Relaxed) != self.present_bytes()
    }

    fn present_bytes(&self) -> usize {
        let listed = self.parts.iter().filter_map(OnceLock::get).map(|parts| size_of_val(&**parts));
        let parts = self.pieces.iter().flat_map(|piece| &piece.parts).filter_map(OnceLock::get);
        self.fixed_bytes
            + self.memo.bytes()
            + listed.chain(parts.map(|part| BYTES_PER_ARC + part.bytes())).sum::<usize>()
    }
}

impl Kept for Selection {
    fn bytes(&self) -> usize {
        let bytes = self.present_bytes();
        self.weighed.store(bytes, Ordering::Relaxed);
        bytes
    }

    fn remains(self: Arc<Self>, is_open: &dyn Fn(Serial) -> bool) -> Option<Arc<dyn Kept>> {
        let open = || self.pieces.iter().filter(|piece| is_open(piece.content));
        match open().count() {
            0 => None,
            count if count == self.pieces.len() => Some(self),
            _ => Some(Arc::new(Self::of(open().cloned().collect(), 0))),
        }
    }
}

impl Piece {
    fn new(segment: &Segment, matches: &RoaringBitmap) -> Arc<Self> {
        // Clones have no spare capacity.
        let (live, deleted) = match segment.deleted() {
            Some(deleted) if !matches.is_disjoint(deleted) => (&(matches - deleted), &(matches & deleted)),
            _ => (matches, &RoaringBitmap::new()),
        };
        Arc::new(Self {
            content: segment.content.serial,
            live: Docs::new(live.clone(), segment.reader.max_doc()),
            deleted: deleted.clone(),
            parts: segment.content.columns.iter().map(|_| OnceLock::new()).collect(),
        })
    }

    /// Whether the segment has deleted just the same matches.
    fn suits(&self, segment: &Segment) -> bool {
        match segment.deleted() {
            Some(deleted) => self.deleted.is_subset(deleted) && self.live.bitmap.is_disjoint(deleted),
            None => self.deleted.is_empty(),
        }
    }

    fn matches(&self) -> RoaringBitmap {
        &self.live.bitmap | &self.deleted
    }

    fn part(&self, segment: &Segment, field: usize) -> Result<Part> {
        if let Some(part) = self.parts[field].get() {
            return Ok(part.clone());
        }
        let part = match self.live.visible().len() == segment.reader.num_docs() as usize {
            true => segment.part(field)?,
            false => Part::only(segment.content.columns[field].clone(), &self.live.bitmap)?,
        };
        Ok(self.parts[field].get_or_init(|| part).clone())
    }

    fn fixed_bytes(&self) -> usize {
        let own = 2 * BYTES_PER_ARC + size_of::<Self>() + size_of_val(&*self.parts);
        own + self.live.bytes() + bitmap_bytes(&self.deleted)
    }
}
