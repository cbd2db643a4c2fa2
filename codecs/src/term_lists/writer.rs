use std::io;

use half::bf16;

use super::{TermLists, WINDOW, bucket, is_dense, window_len};
use crate::container::Section;

/// A row's weight for a term.
#[derive(Clone, Copy)]
pub struct Posting {
    term: u32,
    row: u32,
    weight: u16,
}

impl Posting {
    /// The weight is finite, far below the largest `f32`, and taken not to be zero.
    pub fn new(term: u32, row: u32, weight: f32) -> Self {
        let weight = bf16::from_f32(weight.abs().max(f32::MIN_POSITIVE).copysign(weight)).to_bits();
        Self { term, row, weight }
    }

    /// Its term and row, by which postings are sorted.
    pub fn key(&self) -> u64 {
        u64::from(self.term) << 32 | u64::from(self.row)
    }
}

/// Encodes the lists a share of the terms at a time, so that not all postings need be in memory at once.
pub struct TermListsWriter {
    rows: usize,
    terms: Vec<u32>,
    ends: Vec<u64>,
}

impl TermListsWriter {
    /// Starts a file for this many rows.
    pub fn new(rows: usize) -> Self {
        Self { rows, terms: Vec::new(), ends: vec![0] }
    }

    /// Takes all the postings of some terms, sorted, and gives `out` their lists. The terms follow those given before,
    /// and none has a row twice.
    pub fn extend(&mut self, postings: &[Posting], mut out: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut words = Vec::<u16>::new();
        for list in postings.chunk_by(|a, b| a.term == b.term) {
            words.clear();
            for run in list.chunk_by(|a, b| a.row as usize / WINDOW == b.row as usize / WINDOW) {
                self.encode(run, &mut words);
            }
            out(bytemuck::cast_slice(&words))?;
            self.ends.push(self.ends[self.terms.len()] + 2 * words.len() as u64);
            self.terms.push(list[0].term);
        }
        Ok(())
    }

    fn encode(&self, run: &[Posting], words: &mut Vec<u16>) {
        let first = run[0].row as usize / WINDOW * WINDOW;
        words.extend(bytemuck::cast::<u32, [u16; 2]>((first + run.len() - 1) as u32));
        let len = window_len(first, self.rows);
        if is_dense(run.len(), len) {
            let weights = run.iter().map(|posting| posting.weight);
            let order = |a: &u16, b: &u16| bf16::from_bits(*a).total_cmp(&bf16::from_bits(*b));
            words.extend(weights.clone().min_by(order).into_iter().chain(weights.max_by(order)));
            let start = words.len();
            words.resize(start + len, 0);
            run.iter().for_each(|posting| words[start + posting.row as usize - first] = posting.weight);
        } else {
            words.extend(run.iter().map(|posting| (posting.row as usize - first) as u16));
            words.extend(run.iter().map(|posting| posting.weight));
        }
    }

    /// The file, given all that [`Self::extend`] put out.
    pub fn finish(self, lists: Section) -> TermLists {
        let entries = self.terms.iter().chain([&0]).zip(&self.ends);
        let entries = entries.flat_map(|(&term, &start)| [term, start as u32, (start >> 32) as u32]);
        let buckets = self.terms.len() / 4 + 1;
        let mut directory = vec![0u32; buckets + 1];
        self.terms.iter().for_each(|&term| directory[bucket(term, buckets) + 1] += 1);
        (0..buckets).for_each(|bucket| directory[bucket + 1] += directory[bucket]);
        let [terms, directory] = [entries.collect(), directory].map(|words| Section::of_values(&words));
        TermLists { rows: self.rows, lists, terms, directory }
    }
}
