//! Where each pack lies. A line of 64 bytes holds the start of one pack, and the lengths of that and the next few.

use std::io;
use std::ops::Range;

use crate::Damage;
use crate::container::Section;

const LINE: usize = 64;
const START: usize = size_of::<u64>();

pub(super) struct Places {
    lines: Section,
    length_bytes: usize,
}

impl Places {
    /// The lines for packs of these lengths, and the bytes of each length.
    pub(super) fn encode(lengths: &[usize]) -> io::Result<(Vec<u8>, usize)> {
        let longest = lengths.iter().copied().max().unwrap_or(0) as u64;
        let length_bytes = [1, 2, 4].into_iter().find(|bytes| longest >> (8 * bytes) == 0);
        let length_bytes = length_bytes.ok_or_else(|| io::Error::other("a compressed row takes over 4 GiB"))?;
        let (mut lines, mut start) = (Vec::new(), 0u64);
        for lengths in lengths.chunks((LINE - START) / length_bytes) {
            lines.extend(start.to_le_bytes());
            lines.extend(lengths.iter().flat_map(|length| length.to_le_bytes().into_iter().take(length_bytes)));
            lines.resize(lines.len().next_multiple_of(LINE), 0);
            start += lengths.iter().sum::<usize>() as u64;
        }
        Ok((lines, length_bytes))
    }

    pub(super) fn open(lines: Section, length_bytes: usize) -> Result<Self, Damage> {
        if ![1, 2, 4].contains(&length_bytes) {
            return Err(lines.damage(format_args!("its packs have lengths of {length_bytes} bytes")));
        }
        Ok(Self { lines, length_bytes })
    }

    pub(super) fn prefetch(&self, pack: u32) {
        let start = self.line_and_place(pack).0 * LINE;
        self.lines.prefetch(start..start + LINE);
    }

    pub(super) fn span(&self, pack: u32) -> Result<Range<usize>, Damage> {
        let (line, place) = self.line_and_place(pack);
        let [start, lengths @ ..]: [u64; LINE / START] = self.lines.read(line)?;
        let (before, length) = match self.length_bytes {
            1 => sum_before::<u8>(&lengths, place),
            2 => sum_before::<u16>(&lengths, place),
            _ => sum_before::<u32>(&lengths, place),
        };
        let start = start.saturating_add(before);
        Ok(start as usize..start.saturating_add(length) as usize)
    }

    /// The pack's line, and the byte at which its length starts among the others.
    fn line_and_place(&self, pack: u32) -> (usize, usize) {
        // Counted in bytes, so that the divisor is a constant.
        let at = pack as usize * self.length_bytes;
        (at / (LINE - START), at % (LINE - START))
    }
}

/// The sum of the lengths before the byte `at`, and the one there.
fn sum_before<T: bytemuck::Pod + Into<u64>>(lengths: &[u64], at: usize) -> (u64, u64) {
    let (lengths, place): (&[T], _) = (bytemuck::cast_slice(lengths), at / size_of::<T>());
    (lengths[..place].iter().map(|&length| length.into()).sum(), lengths[place].into())
}
