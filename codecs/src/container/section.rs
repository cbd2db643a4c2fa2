use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use bytemuck::Pod;
use serde::de::DeserializeOwned;

use super::BLOCK;
use crate::{Damage, OwnedBytes};

/// A part of a file. Each block's checksum is verified when a read first touches it. Cheap to clone.
#[derive(Clone)]
pub struct Section {
    bytes: OwnedBytes,
    /// Where `bytes` starts in the file.
    offset: usize,
    /// A bit for each block of the file, set once it is verified.
    verified: Arc<[AtomicU64]>,
    /// Set once all of this section is.
    whole: Arc<AtomicBool>,
    file: Arc<File>,
}

struct File {
    name: String,
    body: OwnedBytes,
    checksums: OwnedBytes,
}

impl Section {
    pub(super) fn checked(name: &str, body: OwnedBytes, checksums: OwnedBytes) -> Self {
        Self::new(File { name: name.to_owned(), body, checksums }, 0)
    }

    /// Bytes that this process has just produced, which need no checksums.
    pub fn trusted(bytes: OwnedBytes) -> Self {
        Self::new(File { name: "a section in memory".to_owned(), body: bytes, checksums: OwnedBytes::empty() }, !0)
    }

    /// A copy of values that this process has just produced.
    pub fn of_values<T: Pod>(values: &[T]) -> Self {
        Self::trusted(OwnedBytes::new(bytemuck::cast_slice(values).to_vec()))
    }

    fn new(file: File, verified: u64) -> Self {
        let verified = (0..=file.body.len() / BLOCK / 64).map(|_| AtomicU64::new(verified)).collect();
        Self { bytes: file.body.clone(), offset: 0, verified, whole: Arc::default(), file: Arc::new(file) }
    }

    /// The size in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Whether the size is zero.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The verified bytes in `range`.
    #[inline(always)]
    pub fn get(&self, range: Range<usize>) -> Result<&[u8], Damage> {
        let Some(bytes) = self.bytes.get(range.clone()) else { return Err(self.out_of_range(range)) };
        let (mut block, end) = ((self.offset + range.start) / BLOCK, self.offset + range.end);
        while block * BLOCK < end {
            // Relaxed: the bit publishes nothing, since the bytes never change.
            if self.verified[block / 64].load(Relaxed) >> (block % 64) & 1 == 0 {
                self.verify(block)?;
            }
            block += 1;
        }
        Ok(bytes)
    }

    /// The same, to keep.
    pub fn owned(&self, range: Range<usize>) -> Result<OwnedBytes, Damage> {
        self.get(range.clone()).map(|_| self.bytes.slice(range))
    }

    /// Asks for bytes that will be read soon.
    #[inline(always)]
    pub fn prefetch(&self, range: Range<usize>) {
        crate::simd::prefetch::<false>(self.bytes.get(range).unwrap_or_default());
    }

    /// The bytes as they are, for prefetching, and for reading what was verified before.
    #[inline(always)]
    pub(crate) fn unverified(&self) -> &[u8] {
        &self.bytes
    }

    /// All the bytes, verified.
    #[inline]
    pub fn all(&self) -> Result<&[u8], Damage> {
        if !self.whole.load(Relaxed) {
            self.get(0..self.len())?;
            self.whole.store(true, Relaxed);
        }
        Ok(&self.bytes)
    }

    /// Item `index`, taking the section as an array of `T`.
    #[inline(always)]
    pub fn read<T: Pod>(&self, index: usize) -> Result<T, Damage> {
        let start = index.saturating_mul(size_of::<T>());
        self.get(start..start.saturating_add(size_of::<T>())).map(bytemuck::pod_read_unaligned)
    }

    /// A copy of the section as an array of `T`.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>, Damage> {
        self.all().map(bytemuck::pod_collect_to_vec)
    }

    /// The section parsed as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Damage> {
        serde_json::from_slice(self.all()?).map_err(|error| self.damage(error))
    }

    /// A smaller section. Nothing is verified yet.
    pub fn slice(&self, range: Range<usize>) -> Result<Self, Damage> {
        if self.bytes.get(range.clone()).is_none() {
            return Err(self.out_of_range(range));
        }
        Ok(Self {
            offset: self.offset + range.start,
            bytes: self.bytes.slice(range),
            whole: Arc::default(),
            ..self.clone()
        })
    }

    /// An error that names this section's file.
    pub fn damage(&self, cause: impl ToString) -> Damage {
        Damage::new(&self.file.name, cause)
    }

    #[cold]
    fn out_of_range(&self, range: Range<usize>) -> Damage {
        self.damage(format_args!("it refers to bytes {range:?} of a section of {}", self.len()))
    }

    #[cold]
    fn verify(&self, block: usize) -> Result<(), Damage> {
        let File { body, checksums, .. } = &*self.file;
        let place = block * BLOCK..body.len().min((block + 1) * BLOCK);
        let expected: u32 = bytemuck::pod_read_unaligned(&checksums[4 * block..][..4]);
        let found = crc32fast::hash(&body[place.clone()]);
        if found != expected {
            return Err(self.damage(format_args!("bytes {place:?} have checksum {found:08x}, not {expected:08x}")));
        }
        self.verified[block / 64].fetch_or(1 << (block % 64), Relaxed);
        Ok(())
    }
}
