//! The method `inverted-file`, for sparse vectors and sets. Its lists bound the score of every row that shares a term
//! with the query, and only the rows whose bounds are high enough are measured. It is always exact.

mod scoring;
mod search;

use std::io;

use pivotry_codecs::Damage;
use pivotry_codecs::container::Container;
use pivotry_codecs::keys::KeyColumn;
use pivotry_codecs::term_lists::{Posting, TermLists, TermListsWriter};
use rayon::prelude::*;
use scoring::{Scoring, largest_value};

use super::finder::{Finder, Job, Out};
use super::refine::Sink;
use super::{ColumnStats, Distance, ListStats, Method};
use crate::Result;
use crate::similarity::shown::Shown;
use crate::spool::Spool;

/// The build sorts about so many postings at a time.
const POSTINGS_IN_MEMORY: usize = 16 << 20;

/// About the nanoseconds of reading a byte of a list.
const BYTE_COST: f32 = 0.1;

pub(super) struct InvertedFile {
    scoring: Scoring,
    lists: TermLists,
    postings: usize,
    /// The segment's keys, which settle ties. Absent while it is being built.
    keys: Option<KeyColumn>,
}

impl InvertedFile {
    pub(super) fn build(job: Job) -> io::Result<(Self, Vec<u32>)> {
        let scoring = match job.similarity.distance() {
            Distance::Cosine => Scoring::Cosine,
            Distance::Dot => {
                let mut largest = 0.0;
                job.rows.for_each(|_, row| largest = largest_value(row).max(largest))?;
                Scoring::Dot { largest }
            }
            _ => Scoring::Jaccard,
        };
        let mut count = 0usize;
        job.rows.for_each(|_, row| scoring.terms(row, |_, _| count += 1))?;

        let (mut writer, mut lists) = (TermListsWriter::new(job.rows.len()), Spool::new(job.scratch_folder));
        let shares = count.div_ceil(POSTINGS_IN_MEMORY) as u64;
        let mut postings = Vec::with_capacity(count.min(POSTINGS_IN_MEMORY));
        for share in 0..shares {
            postings.clear();
            job.rows.for_each(|number, row| {
                scoring.terms(row, |term, weight| {
                    if (u64::from(term) * shares) >> 32 == share {
                        postings.push(Posting::new(term, number, weight));
                    }
                });
            })?;
            postings.par_sort_unstable_by_key(Posting::key);
            // Members of a set that share a term have one posting, which a query counts for each of its own.
            postings.dedup_by_key(|posting| posting.key());
            writer.extend(&postings, |list| lists.push(list))?;
        }
        let file = Self { scoring, lists: writer.finish(lists.finish()?), postings: count, keys: None };
        Ok((file, (0..job.rows.len() as u32).collect()))
    }

    pub(super) fn open(rows: usize, max_doc: u32, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let (scoring, postings) = file.section(&format!("{prefix}/scoring"))?.json()?;
        let keys = Some(KeyColumn::open(file, max_doc)?);
        Ok(Self { scoring, lists: TermLists::open(file, prefix, rows)?, postings, keys })
    }
}

impl Finder for InvertedFile {
    fn method(&self) -> Method {
        Method::InvertedFile
    }

    fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        out.add_json(&format!("{prefix}/scoring"), &(self.scoring, self.postings))?;
        self.lists.write(prefix, out)
    }

    fn describe(&self, stats: &mut ColumnStats) {
        stats.lists = Some(ListStats { pivots: self.lists.terms(), postings: self.postings });
    }

    fn exact(&self, query: &[u8], shown: &Shown, sink: &mut Sink) -> Result<bool> {
        let Some(keys) = &self.keys else { return Ok(false) };
        let terms = &self.scoring.query(query);
        // Looking the terms up twice is worth it only if a scan has a chance.
        if shown.len() < sink.source.store.len() / 4
            && sink.scanning_cost(shown) < BYTE_COST * self.lists.bytes_of(&terms.factors)? as f32
        {
            return Ok(false);
        }
        search::search((&self.lists, keys), (query, terms), shown, sink).map(|()| true)
    }
}
