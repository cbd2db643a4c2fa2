//! What a segment's own file records of tantivy's store, which names no segment and has a single checksum.

use std::io;
use std::ops::Range;

use pivotry_codecs::container::Container;
use tantivy::directory::{FileHandle, OwnedBytes};
use tantivy::index::SegmentComponent;
use tantivy::store::StoreReader;
use tantivy::{HasLen, Segment};

use crate::Damage;
use crate::similarity::Out;

const SEAL: &str = "store/seal";
const CHECKSUMS: &str = "store/checksums";
const TAIL: &str = "store/tail";
const BLOCK: usize = 4096;

/// tantivy finishes its files before it calls a plugin, in a merge too.
pub(super) fn write(segment: &Segment, out: &mut Out) -> tantivy::Result<()> {
    let file = segment.open_read(SegmentComponent::Store)?;
    let bytes = file.read_bytes()?;
    let (documents, tail) = bytes.split_at(StoreReader::open(file, 0)?.space_usage().data_usage().get_bytes() as usize);
    out.add(CHECKSUMS, bytemuck::cast_slice(&Vec::from_iter(documents.chunks(BLOCK).map(crc32fast::hash))))?;
    out.add(TAIL, tail)?;
    Ok(out.add_json(SEAL, &(bytes.len(), crc32fast::hash(&bytes)))?)
}

/// The length and checksum that the store had, without its footer.
pub(super) fn seal(file: &Container) -> Result<(usize, u32), Damage> {
    file.section(SEAL)?.json()
}

/// A store that may be damaged. It gives only the blocks that pass, and a copy of its index and footer.
#[derive(Debug)]
pub(super) struct SealedStore {
    name: String,
    bytes: OwnedBytes,
    checksums: Vec<u32>,
    tail_start: usize,
    tail: OwnedBytes,
}

impl SealedStore {
    pub fn open(file: &Container, name: &str, bytes: OwnedBytes) -> Result<Self, Damage> {
        let (checksums, tail) = (file.section(CHECKSUMS)?.to_vec()?, file.section(TAIL)?.to_vec::<u8>()?);
        let tail_start = seal(file)?.0.saturating_sub(tail.len());
        Ok(Self { name: name.to_owned(), bytes, checksums, tail_start, tail: OwnedBytes::new(tail) })
    }

    fn passes(&self, block: usize) -> bool {
        let bytes = self.bytes.get(block * BLOCK..self.tail_start.min((block + 1) * BLOCK));
        bytes.is_some_and(|bytes| self.checksums.get(block) == Some(&crc32fast::hash(bytes)))
    }
}

impl FileHandle for SealedStore {
    fn read_bytes(&self, Range { start, end }: Range<usize>) -> io::Result<OwnedBytes> {
        if start >= self.tail_start {
            Ok(self.tail.slice(start - self.tail_start..end - self.tail_start))
        } else if end <= self.tail_start && (start / BLOCK..end.div_ceil(BLOCK)).all(|block| self.passes(block)) {
            Ok(self.bytes.slice(start..end))
        } else {
            Err(Damage::new(&self.name, format_args!("bytes {start}..{end} fail their checksums")).into())
        }
    }
}

impl HasLen for SealedStore {
    fn len(&self) -> usize {
        self.tail_start + self.tail.len()
    }
}
