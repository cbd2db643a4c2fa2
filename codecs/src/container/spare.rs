//! A second copy of all that the rest of a file depends on, so that no one damaged block costs more than its own bytes.

use std::collections::BTreeMap;

use bytemuck::pod_read_unaligned;
use serde::{Deserialize, Serialize};

use super::{BLOCK, Contents, FOOTER, Owner};

/// A section of JSON up to this size is copied. Such sections tell how to read the large ones.
pub(super) const LONGEST_COPY: usize = 512;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Spare {
    pub owner: Owner,
    pub contents: Contents,
    pub copies: BTreeMap<String, String>,
}

/// Where the parts of a file lie.
#[derive(Clone, Copy)]
pub(super) struct Footer {
    pub contents_start: usize,
    /// Of the body.
    pub length: usize,
}

impl Spare {
    pub fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(self).map(|json| with_checksum(&json))
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(without_checksum(bytes)?).ok()
    }
}

impl Footer {
    pub fn to_bytes(self) -> Vec<u8> {
        with_checksum(bytemuck::bytes_of(&[self.contents_start as u64, self.length as u64]))
    }

    /// The footer that starts at this byte of a file, if one does, and if its body and checksums fit before it.
    pub fn at(start: usize, file: &[u8]) -> Option<Self> {
        let bytes = file.get(start..)?.first_chunk::<FOOTER>()?;
        let [contents_start, length] = pod_read_unaligned::<[u64; 2]>(&bytes[..16]).map(|place| place as usize);
        let footer = Self { contents_start, length };
        let fits = contents_start < length && length <= start && length + footer.checksums_size() <= start;
        (fits && without_checksum(bytes).is_some()).then_some(footer)
    }

    pub fn checksums_size(self) -> usize {
        4 * self.length.div_ceil(BLOCK)
    }

    /// Where the second copies start: in a block of their own, unless the body is one block and is lost whole anyway.
    pub fn copies_start(self) -> usize {
        let end = self.length + self.checksums_size() + FOOTER;
        if self.length <= BLOCK { end } else { end.next_multiple_of(BLOCK) }
    }
}

fn with_checksum(bytes: &[u8]) -> Vec<u8> {
    [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat()
}

fn without_checksum(bytes: &[u8]) -> Option<&[u8]> {
    let (bytes, &checksum) = bytes.split_last_chunk()?;
    (crc32fast::hash(bytes) == u32::from_le_bytes(checksum)).then_some(bytes)
}
