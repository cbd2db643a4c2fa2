//! Checks that a column's parts agree. Checksums cannot tell that: they hold for whatever was written.

use pivotry_codecs::container::Container;
use pivotry_codecs::{Damage, RowSet};

use super::collector::Collector;
use super::finder::Stored;
use super::objects::is_finite;
use super::refine::{Buffers, Sink};
use super::scan::scan;
use super::shown::Shown;
use super::{Column, Objects, Similarity};
use crate::meter::Meter;
use crate::{Error, Result};

/// A method's exact search is compared with a scan for so many rows.
const PROBES: usize = 3;

impl Objects {
    /// Checks that each object can be read, and has one owner.
    pub(crate) fn check(
        similarity: &Similarity,
        documents: u32,
        (file, prefix): (&Container, &str),
    ) -> Result<(), Damage> {
        let Self { store, owners, .. } = Self::open(similarity, documents, (file, prefix))?;
        let fault = |cause: String| Err(file.damage(format_args!("in {prefix}, {cause}")));
        let (rows, mut owned, mut unfit) = (store.len(), RowSet::default(), None);
        for doc in 0..documents {
            for row in owners.rows(doc)? {
                let row = row?;
                if row as usize >= rows || owned.contains(row) || owners.doc(row)? != doc {
                    return fault(format!("row {row} is not document {doc}'s"));
                }
                owned.insert(row);
            }
        }
        if owned.len() != rows {
            return fault(format!("only {} of {rows} rows have a document", owned.len()));
        }
        store.for_each(|row, object| unfit = unfit.or((!is_finite(object, similarity)).then_some(row)))?;
        unfit.map_or(Ok(()), |row| fault(format!("row {row} is not finite")))
    }
}

impl Column {
    /// Checks that the method can find every object.
    pub(crate) fn check_postings(&self) -> Result<()> {
        let Some(method) = &self.shortlister else { return Ok(()) };
        method.finder.check(&self.stored)?;
        let sweeps = self.sweeping_cost(&Shown::all(self.store.len())).is_some();
        for row in
            (0..PROBES).filter(|_| method.answers_exactly || sweeps).map(|probe| probe * self.store.len() / PROBES)
        {
            let (query, all) = (self.store.query(row as u32)?, &Shown::all(self.store.len()));
            let distances = |search: &dyn Fn(&mut Sink) -> Result<()>| {
                let mut collector = Collector::keeping(10, 10);
                collector.repeats = true;
                let (buffers, meter) = (&mut Buffers::default(), &Meter::default());
                search(&mut Sink::new(self.source(0), query.row(), buffers, &mut collector, meter))?;
                Ok::<_, Error>(Vec::from_iter(collector.finish().iter().map(|found| found.distance)))
            };
            if distances(&|sink| self.search_exactly(query.row(), all, sink))? != distances(&|sink| scan(all, sink))? {
                return Err(self.stored.damage(format_args!("the index and a scan disagree on row {row}")).into());
            }
        }
        Ok(())
    }
}

/// Fails on the first row that is in no list.
pub(super) fn all_posted(posted: impl IntoIterator<Item = bool>, stored: &Stored) -> Result<(), Damage> {
    let lost = posted.into_iter().position(|posted| !posted);
    lost.map_or(Ok(()), |row| Err(stored.damage(format_args!("row {row} is in no list"))))
}
