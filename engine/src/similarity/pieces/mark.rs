//! What a posting tells of its string, so that most candidates are turned down before they are read.

/// A bit for each class of character that the string has, and above those the low bits of a signature.
#[derive(Clone, Copy)]
pub(super) struct Mark(pub(super) u32);

impl Mark {
    /// Each Latin letter is a class of its own.
    const CLASSES: u32 = 26;

    pub(super) fn of(string: &[u8]) -> Self {
        let class = |character| 1 << (u32::from(character) % Self::CLASSES);
        Self(String::from_utf8_lossy(string).chars().fold(0, |classes, character| classes | class(character)))
    }

    pub(super) fn signed(self, signature: u32) -> Self {
        Self(self.0 | signature << Self::CLASSES)
    }

    /// An edit takes away at most one class, and brings at most one.
    #[inline]
    pub(super) fn may_be_within(self, other: Self, edits: usize) -> bool {
        let (lost, gained) = ((self.0 & !other.0).count_ones(), (other.0 & !self.0).count_ones());
        (self.0 ^ other.0) >> Self::CLASSES == 0 && lost.max(gained) as usize <= edits
    }
}
