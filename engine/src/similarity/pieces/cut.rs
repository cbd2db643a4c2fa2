//! How a string is cut into pieces, and which of them another string must share to be within some edits of it.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

/// A string, and where each of its characters starts.
pub(super) struct Characters<'a> {
    bytes: &'a [u8],
    /// With the end of the last. Empty if each is one byte.
    starts: Vec<usize>,
}

impl<'a> Characters<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        let starts = (0..=bytes.len()).filter(|&at| bytes.get(at).is_none_or(|byte| byte & 0xc0 != 0x80));
        Self { bytes, starts: if bytes.is_ascii() { Vec::new() } else { starts.collect() } }
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len().checked_sub(1).unwrap_or(self.bytes.len())
    }

    fn get(&self, start: usize, end: usize) -> Option<&[u8]> {
        match &self.starts[..] {
            [] => self.bytes.get(start..end),
            starts => self.bytes.get(*starts.get(start)?..*starts.get(end)?),
        }
    }
}

/// Cuts the strings of one length into `edits + kept` pieces. An edit touches one piece, so `kept` stay whole.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    length: usize,
    edits: usize,
    kept: usize,
}

/// Part of a way to lay the pieces over a text.
struct Laid {
    /// The next piece, and how many more must be whole.
    piece: usize,
    wanted: usize,
    /// How far the last whole piece has moved.
    shift: isize,
    /// The edits that are not used up.
    edits: usize,
    hash: FxHasher,
}

impl Cut {
    /// The ways to lay the pieces grow as the cube of the edits.
    pub(super) const MOST_EDITS: usize = 8;

    /// More whole pieces make rarer signatures, but more of them. These give a string at most ten.
    pub(super) fn new(length: usize, edits: usize) -> Self {
        let kept = match edits {
            1 | 2 => 3,
            3 => 2,
            _ => 1,
        };
        Self { length, edits, kept }
    }

    /// Gives `each` a hash for every choice of pieces to keep. The text has the cut's length.
    pub(super) fn sign(self, text: &Characters, each: &mut impl FnMut(u32)) {
        self.lay(text, self.start(self.edits), false, each);
    }

    /// Gives `each` hashes among which is a signature of every string of the cut's length within `edits` of the text.
    pub(super) fn probe(self, text: &Characters, edits: usize, each: &mut impl FnMut(u32)) {
        self.lay(text, self.start(edits.min(self.edits)), true, each);
    }

    fn start(self, edits: usize) -> Laid {
        Laid { piece: 0, wanted: self.kept, shift: 0, edits, hash: FxHasher::with_seed(self.length) }
    }

    /// It is enough to look for the first pieces that stay whole, so each one that is passed over uses up an edit.
    fn lay(self, text: &Characters, laid: Laid, may_shift: bool, each: &mut impl FnMut(u32)) {
        let (pieces, growth) = (self.edits + self.kept, text.len() as isize - self.length as isize);
        if laid.wanted == 0 {
            return each(laid.hash.finish() as u32);
        }
        for passed in 0..=laid.edits.min(pieces - laid.wanted - laid.piece) {
            let (piece, reach) = (laid.piece + passed, if may_shift && passed > 0 { laid.edits as isize } else { 0 });
            for step in -reach..=reach {
                let (shift, edits) = (laid.shift + step, laid.edits - passed.max(step.unsigned_abs()));
                if shift.abs_diff(growth) > if piece + 1 == pieces { 0 } else { edits } {
                    continue;
                }
                let border = |piece: usize| (piece * self.length / pieces).checked_add_signed(shift);
                if let Some(bytes) = border(piece).zip(border(piece + 1)).and_then(|(start, end)| text.get(start, end))
                {
                    let mut hash = laid.hash.clone();
                    piece.hash(&mut hash);
                    hash.write(bytes);
                    let laid = Laid { piece: piece + 1, wanted: laid.wanted - 1, shift, edits, hash };
                    self.lay(text, laid, may_shift, each);
                }
            }
        }
    }
}
