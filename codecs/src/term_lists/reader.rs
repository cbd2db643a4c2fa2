use std::io::{self, Write};
use std::ops::Range;

use bytemuck::pod_read_unaligned;

use super::{TERM_BYTES, WINDOW, bucket, is_dense, window_len};
use crate::Damage;
use crate::container::{Container, ContainerWriter, Section};

/// An inverted file, read in place.
pub struct TermLists {
    pub(super) rows: usize,
    pub(super) lists: Section,
    pub(super) terms: Section,
    pub(super) directory: Section,
}

pub(super) type Words<'a> = &'a [[u8; 2]];

/// What is left of a term's list.
#[derive(Clone, Copy)]
pub(super) struct List<'a>(Words<'a>);

/// A term's postings in one window.
pub(super) enum Run<'a> {
    Sparse {
        rows: Words<'a>,
        weights: Words<'a>,
    },
    /// A weight for each row of the window, and the lowest and the highest of those that are not zero.
    Dense {
        extremes: Words<'a>,
        weights: Words<'a>,
    },
}

impl TermLists {
    /// Opens the sections whose names begin with `prefix`. Reads none of them.
    pub fn open(file: &Container, prefix: &str, rows: usize) -> Result<Self, Damage> {
        let section = |name| file.section(&format!("{prefix}/{name}"));
        Ok(Self { rows, lists: section("lists")?, terms: section("terms")?, directory: section("directory")? })
    }

    /// The number of terms.
    pub fn terms(&self) -> usize {
        (self.terms.len() / TERM_BYTES).saturating_sub(1)
    }

    /// Writes the sections that [`Self::open`] reads.
    pub fn write(&self, prefix: &str, out: &mut ContainerWriter<impl Write>) -> io::Result<()> {
        let sections = [("lists", &self.lists), ("terms", &self.terms), ("directory", &self.directory)];
        sections.into_iter().try_for_each(|(name, section)| out.add(&format!("{prefix}/{name}"), section.all()?))
    }

    /// The bytes in the lists of these terms.
    pub fn bytes_of(&self, terms: &[(u32, f32)]) -> Result<usize, Damage> {
        Ok(self.lists(terms)?.iter().map(|(list, _)| size_of_val(list.0)).sum())
    }

    /// The lists of those terms that have one, each with its factor.
    pub(super) fn lists(&self, terms: &[(u32, f32)]) -> Result<Vec<(List<'_>, f32)>, Damage> {
        // A step for all the terms at a time, so that their misses in the cache overlap.
        for &(term, _) in terms {
            self.terms.prefetch(self.entries(term)?);
        }
        let mut lists = Vec::with_capacity(terms.len());
        for &(term, factor) in terms {
            let entries = self.terms.get(self.entries(term)?)?.as_chunks::<TERM_BYTES>().0;
            if let Some([entry, next]) = entries.windows(2).find(|pair| pair[0][..4] == term.to_le_bytes()) {
                let [start, end] = [entry, next].map(|entry| pod_read_unaligned::<u64>(&entry[4..]) as usize);
                self.lists.prefetch(start..end.min(start.saturating_add(512)));
                lists.push((List(self.lists.get(start..end)?.as_chunks().0), factor));
            }
        }
        Ok(lists)
    }

    /// The bytes of the entries in the term's bucket, and of one more.
    fn entries(&self, term: u32) -> Result<Range<usize>, Damage> {
        let bucket = bucket(term, (self.directory.len() / 4).saturating_sub(1));
        let (start, end) = (self.directory.read::<u32>(bucket)?, self.directory.read::<u32>(bucket + 1)?);
        Ok(start as usize * TERM_BYTES..(end as usize + 1) * TERM_BYTES)
    }
}

impl<'a> List<'a> {
    #[inline(always)]
    fn header(self) -> Option<usize> {
        self.0.first_chunk::<2>().map(|&header| bytemuck::cast::<_, u32>(header) as usize)
    }

    /// The first row of the next run's window.
    #[inline(always)]
    pub(super) fn window(self) -> Option<usize> {
        self.header().map(|header| header / WINDOW * WINDOW)
    }

    /// Takes the next run. One that is cut short ends the list.
    #[inline(always)]
    pub(super) fn take(&mut self, rows: usize) -> Option<Run<'a>> {
        let (count, len) = (self.header()? % WINDOW + 1, window_len(self.window()?, rows));
        let (head, weights) = if is_dense(count, len) { (2, len) } else { (count, count) };
        let (run, rest) = std::mem::take(&mut self.0)[2..].split_at_checked(head + weights)?;
        self.0 = rest;
        // The next run is likely to be as long as this one.
        crate::simd::prefetch::<false>(rest[..rest.len().min(2 * head + 32)].as_flattened());
        let (head, weights) = run.split_at(head);
        Some(if is_dense(count, len) {
            Run::Dense { extremes: head, weights }
        } else {
            Run::Sparse { rows: head, weights }
        })
    }
}
