//! What a segment's own file records of tantivy's, which name no segment and have one checksum each.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use pivotry_codecs::container::Container;
use tantivy::directory::{FileHandle, OwnedBytes};
use tantivy::index::SegmentComponent::{self, FastFields, FieldNorms, Positions, Postings, Store, Terms};
use tantivy::store::StoreReader;
use tantivy::{HasLen, Segment};

use crate::Damage;
use crate::similarity::Out;

pub(super) const SEALED: [SegmentComponent; 6] = [Store, Terms, Postings, Positions, FastFields, FieldNorms];

const SEALS: &str = "seals";
const CHECKSUMS: &str = "store/checksums";
const TAIL: &str = "store/tail";
const BLOCK: usize = 4096;

/// Each file's length and checksum without its footer, by its extension.
type Seals = BTreeMap<String, (usize, u32)>;

/// tantivy finishes its files before it calls a plugin, in a merge too.
pub(super) fn write(segment: &Segment, out: &mut Out) -> tantivy::Result<()> {
    let mut seals = Seals::new();
    for component in SEALED {
        let file = segment.open_read(component.clone())?;
        let bytes = file.read_bytes()?;
        seals.insert(component.to_string(), (bytes.len(), crc32fast::hash(&bytes)));
        if component == Store {
            let (documents, tail) =
                bytes.split_at(StoreReader::open(file, 0)?.space_usage().data_usage().get_bytes() as usize);
            out.add(CHECKSUMS, bytemuck::cast_slice(&Vec::from_iter(documents.chunks(BLOCK).map(crc32fast::hash))))?;
            out.add(TAIL, tail)?;
        }
    }
    Ok(out.add_json(SEALS, &seals)?)
}

/// The length and checksum that one of tantivy's files had.
pub(super) fn seal(file: &Container, component: &SegmentComponent) -> Result<(usize, u32), Damage> {
    let seal = file.section(SEALS)?.json::<Seals>()?.remove(&component.to_string());
    seal.ok_or_else(|| file.damage(format_args!("it has no seal for .{component}")))
}

/// A store that may be damaged. It gives only the blocks that pass, and a copy of its index and footer.
#[derive(Debug)]
pub(super) struct StoreRemains {
    bytes: OwnedBytes,
    checksums: Vec<u32>,
    tail_start: usize,
    tail: OwnedBytes,
}

impl StoreRemains {
    pub fn open(file: &Container, bytes: OwnedBytes) -> Result<Self, Damage> {
        let (checksums, tail) = (file.section(CHECKSUMS)?.to_vec()?, file.section(TAIL)?.to_vec::<u8>()?);
        let tail_start = seal(file, &Store)?.0.saturating_sub(tail.len());
        Ok(Self { bytes, checksums, tail_start, tail: OwnedBytes::new(tail) })
    }

    fn passes(&self, block: usize) -> bool {
        let bytes = self.bytes.get(block * BLOCK..self.tail_start.min((block + 1) * BLOCK));
        bytes.is_some_and(|bytes| self.checksums.get(block) == Some(&crc32fast::hash(bytes)))
    }
}

impl FileHandle for StoreRemains {
    fn read_bytes(&self, Range { start, end }: Range<usize>) -> io::Result<OwnedBytes> {
        if start >= self.tail_start {
            Ok(self.tail.slice(start - self.tail_start..end - self.tail_start))
        } else if end <= self.tail_start && (start / BLOCK..end.div_ceil(BLOCK)).all(|block| self.passes(block)) {
            Ok(self.bytes.slice(start..end))
        } else {
            Err(io::ErrorKind::InvalidData.into())
        }
    }
}

impl HasLen for StoreRemains {
    fn len(&self) -> usize {
        self.tail_start + self.tail.len()
    }
}
