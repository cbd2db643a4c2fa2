//! Up to 512 strings, sliced into lines of one bit from each.
//!
//! ```text
//! characters  for each position up to the longest length, a line for each bit of the codes there, the lowest first
//! presence    for each position past the shortest length, a line that marks the strings that reach it
//! ```

use bytemuck::{Pod, Zeroable};

use super::Alphabet;
use crate::simd::Line;

/// The most strings in a block.
pub const BLOCK_STRINGS: usize = 8 * size_of::<Line>();

/// The bits that a code may take. Each has its own copy of the kernel, and the last holds all of Unicode.
const DEPTHS: [u32; 9] = [2, 3, 5, 6, 7, 8, 10, 13, 21];

/// Fewer strings than this are not sliced if they are long. They take less time and space one by one.
const FEW: u32 = 32;
const LONG: u32 = 64;

/// What is needed to read a block.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Shape {
    /// How many strings there are.
    pub strings: u32,
    /// The least of their lengths, in characters.
    pub shortest: u32,
    /// The greatest.
    pub longest: u32,
    /// The bits of a character's code. Zero if the strings are not sliced, and the block has no bytes.
    pub depth: u32,
}

impl Shape {
    /// How many of the first of some strings, sorted by `length`, can share a block with little waste.
    pub fn fitting<T>(by_length: &[T], length: impl Fn(&T) -> usize) -> usize {
        let longest = by_length.first().map_or(0, |shortest| 2 * length(shortest) + 16);
        by_length.partition_point(|string| length(string) <= longest).min(BLOCK_STRINGS)
    }

    fn unsliced(strings: &[&str]) -> Self {
        let lengths = strings.iter().map(|string| string.chars().count() as u32);
        let (shortest, longest) = (lengths.clone().min().unwrap_or(0), lengths.max().unwrap_or(0));
        Self { strings: strings.len() as u32, shortest, longest, depth: 0 }
    }

    /// Whether the block holds its strings.
    pub fn is_sliced(self) -> bool {
        self.depth > 0
    }

    /// The block's size.
    #[inline]
    pub fn bytes(self) -> usize {
        let presence = if self.is_sliced() { self.longest.saturating_sub(self.shortest) } else { 0 };
        self.character_lines().saturating_add(presence as usize).saturating_mul(size_of::<Line>())
    }

    /// The fewest edits that lie between any of the strings and one of `length` characters.
    #[inline]
    pub fn gap(self, length: usize) -> usize {
        length.saturating_sub(self.longest as usize).max((self.shortest as usize).saturating_sub(length))
    }

    fn character_lines(self) -> usize {
        self.longest as usize * self.depth as usize
    }
}

/// A view of a block's bytes.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub(super) shape: Shape,
    pub(super) characters: &'a [Line],
    pub(super) presence: &'a [Line],
}

impl<'a> Block<'a> {
    /// Slices up to [`BLOCK_STRINGS`] strings, whose characters are all in `alphabet`, unless they are few and long.
    pub fn encode(strings: &[&str], alphabet: &Alphabet) -> (Shape, Vec<u8>) {
        let shape = Shape::unsliced(strings);
        if shape.strings < FEW && shape.longest > LONG {
            return (shape, Vec::new());
        }
        let used = strings.iter().flat_map(|string| alphabet.codes(string)).fold(0, |used, code| used | code);
        let depth = DEPTHS[DEPTHS.partition_point(|&depth| used >> depth != 0)];
        let shape = Shape { depth, ..shape };
        let mut bytes = vec![0; shape.bytes()];
        let (characters, presence) =
            bytes.as_chunks_mut::<{ size_of::<Line>() }>().0.split_at_mut(shape.character_lines());
        for (lane, string) in strings.iter().enumerate() {
            let mark = |line: &mut Line, bit: u32| line[lane / 8] |= (bit as u8 & 1) << (lane % 8);
            for (code, lines) in alphabet.codes(string).zip(characters.chunks_mut(depth as usize)) {
                lines.iter_mut().enumerate().for_each(|(bit, line)| mark(line, code >> bit));
            }
            presence[..string.chars().count() - shape.shortest as usize].iter_mut().for_each(|line| mark(line, 1));
        }
        (shape, bytes)
    }

    /// `None` unless [`Block::encode`] can have sliced strings into this shape and so many bytes.
    #[inline]
    pub fn new(shape: Shape, bytes: &'a [u8]) -> Option<Self> {
        let sound = DEPTHS.contains(&shape.depth) && shape.shortest <= shape.longest && bytes.len() == shape.bytes();
        let (characters, presence) = bytes.as_chunks().0.split_at_checked(shape.character_lines())?;
        (sound && shape.strings as usize <= BLOCK_STRINGS).then_some(Self { shape, characters, presence })
    }

    /// The length of the string in `lane`.
    #[inline]
    pub fn length(&self, lane: usize) -> usize {
        self.shape.shortest as usize + self.presence.partition_point(|line| line[lane / 8] >> (lane % 8) & 1 == 1)
    }
}
