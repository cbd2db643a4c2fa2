//! Gathers a column's rows, from documents or from the columns of a merge, and builds it when it has them all.

use std::io;
use std::path::Path;
use std::sync::Arc;

use pivotry_codecs::vectors::Encoding;

use super::column::Layout;
use super::finder::{Job, Out};
use super::frame::{GONE, Legacy};
use super::newcomers::Newcomers;
use super::owners::Owners;
use super::pivot_set::Header;
use super::shortlist::Shortlister;
use super::store::{Plan, Store, Tile};
use super::{Column, Estate, Method, PivotSet, Similarity, bounds, finders, previews};
use crate::spaces::floats;
use crate::spool::Spool;

pub(crate) struct ColumnWriter {
    similarity: Similarity,
    /// Of the spooled rows, if they are vectors.
    encoding: Option<Encoding>,
    rows: Spool,
    /// Where each row ends, unless they are vectors.
    ends: Vec<u64>,
    docs: Vec<u32>,
    /// The columns that rows were taken from, and the entry that each of their rows became, or [`GONE`].
    sources: Vec<(Arc<Column>, Vec<u32>)>,
}

/// What a finished column has its rows posted under.
pub(crate) enum Posting {
    /// Nothing that is shared.
    Alone,
    Adopted(Arc<PivotSet>),
    /// A set that has yet to be written.
    Chosen(Box<PivotSet>),
}

impl Posting {
    /// The name of the set's file.
    pub(crate) fn file(&self) -> Option<&str> {
        self.set().map(|set| set.name.as_str())
    }

    fn set(&self) -> Option<&PivotSet> {
        match self {
            Self::Alone => None,
            Self::Adopted(set) => Some(set),
            Self::Chosen(set) => Some(set),
        }
    }
}

impl ColumnWriter {
    pub(crate) fn new(similarity: &Similarity, scratch_folder: &Path) -> Self {
        let (encoding, rows) = (similarity.encoding(), Spool::new(scratch_folder));
        Self { similarity: similarity.clone(), encoding, rows, ends: Vec::new(), docs: Vec::new(), sources: Vec::new() }
    }

    /// Starts with the rows of a merge. Each column comes with the documents to take, their old and new numbers rising.
    pub(crate) fn merging(
        similarity: &Similarity,
        scratch_folder: &Path,
        sources: Vec<(Arc<Column>, impl Iterator<Item = (u32, u32)>)>,
    ) -> io::Result<Self> {
        let mut writer = Self::new(similarity, scratch_folder);
        let mut encodings = sources.iter().map(|(column, _)| &column.store).filter(|store| store.len() > 0);
        let first = encodings.next().and_then(Store::encoding);
        if first.is_some() && encodings.all(|store| store.encoding() == first) {
            writer.encoding = first;
        }
        sources.into_iter().try_for_each(|(column, docs)| writer.take(column, docs)).map(|()| writer)
    }

    /// Takes a row from [`Similarity::encode`]. Documents must not descend.
    pub(crate) fn push(&mut self, doc: u32, row: &[u8]) -> io::Result<()> {
        self.docs.push(doc);
        self.spool(row)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.rows.len()
    }

    fn spool(&mut self, row: &[u8]) -> io::Result<()> {
        self.ends.extend(self.encoding.is_none().then(|| (self.rows.len() + row.len()) as u64));
        self.rows.push(row)
    }

    fn take(&mut self, column: Arc<Column>, docs: impl Iterator<Item = (u32, u32)>) -> io::Result<()> {
        let (mut entries, mut taken) = (vec![GONE; column.store.len()], Vec::new());
        for (old, new) in docs {
            for row in column.owners.rows(old)? {
                let row = row?;
                match entries.get_mut(row as usize) {
                    Some(entry @ &mut GONE) => *entry = self.docs.len() as u32,
                    _ => return Err(column.stored.damage(format_args!("row {row} is absent or owned twice")).into()),
                }
                self.docs.push(new);
                taken.push(row);
            }
        }
        let (mut tile, mut record) = (Tile::default(), Vec::new());
        for rows in taken.chunks(32) {
            for row in column.store.read(rows, &mut tile)? {
                record.clear();
                self.encoding.inspect(|encoding| encoding.encode(floats(row), &mut record));
                self.spool(if self.encoding.is_some() { &record } else { row })?;
            }
        }
        self.sources.push((column, entries));
        Ok(())
    }

    /// Posts the rows under a set of the `estate` if one suits them. Otherwise they are scanned if they are few, or get
    /// pivots of their own, in a file of the name `new_set`.
    pub(crate) fn finish(
        self,
        max_doc: u32,
        (estate, new_set): (&Estate, &str),
        prefix: &str,
        out: &mut Out,
    ) -> io::Result<Posting> {
        let Self { similarity, encoding, rows, ends, docs, sources } = self;
        let (scratch_folder, space) = (&rows.folder().to_owned(), similarity.space().map_err(io::Error::other)?);
        let rows = &Store::of_encoded(encoding, similarity.width(), rows.finish()?, &ends)?;
        let plan = Plan::new(rows, space.as_ref(), similarity.is_compact())?;
        let reading = plan.reading(space.metric().is_some());
        let job = Job { similarity: &similarity, space, rows, docs: &docs, reading, held_out: &[], scratch_folder };
        let legacies = |set: &PivotSet| {
            let using = sources.iter().filter(|(column, _)| column.uses(set));
            using
                .map(|(column, entries)| Legacy { stored: &column.stored, newcomers: &column.newcomers, entries })
                .collect()
        };
        let (posting, method, order, newcomers) = match estate.choose(job, legacies)? {
            Some((set, are_new)) => {
                let (method, order) = (set.header.method, set.frame.post(job, &legacies(&set), prefix, out)?);
                plan.write(&order, prefix, out)?;
                let newcomers =
                    Newcomers::write(&Vec::from_iter(order.iter().map(|&entry| are_new[entry as usize])), prefix, out)?;
                (Posting::Adopted(set), method, order, newcomers)
            }
            None => {
                drop(sources); // The build wants the memory.
                let (posting, method, order) = build_anew(job, &plan, new_set, prefix, out)?;
                (posting, method, order, 0)
            }
        };
        if method != Method::Scan {
            previews::write(job, &order, prefix, out)?;
        }
        bounds::write((job, method), &order, prefix, out)?;
        let layout = Layout { packing: plan.packing, method, pivots: posting.file().map(str::to_owned), newcomers };
        out.add_json(&format!("{prefix}/layout"), &layout)?;
        Owners::write(&docs, &order, max_doc, prefix, out).map(|()| posting)
    }

    /// The same for a column that may depend on no other file: it gets a copy of its pivots.
    pub(crate) fn finish_whole(
        self,
        max_doc: u32,
        sets: (&Estate, &str),
        prefix: &str,
        out: &mut Out,
    ) -> io::Result<()> {
        self.finish(max_doc, sets, prefix, out)?.set().map_or(Ok(()), |set| set.write_within(prefix, out))
    }
}

/// Writes the rows and a method's data for them alone. Returns also that method, and the order of the rows.
fn build_anew(
    job: Job,
    plan: &Plan,
    new_set: &str,
    prefix: &str,
    out: &mut Out,
) -> io::Result<(Posting, Method, Vec<u32>)> {
    let (rows, asked) = (job.rows.len(), finders::choose(job.similarity, job.space.as_ref(), job.rows.len()));
    if asked == Method::Scan {
        let order = Vec::from_iter(0..rows as u32);
        return plan.write(&order, prefix, out).map(|()| (Posting::Alone, Method::Scan, order));
    }
    let (Shortlister { finder, tuned, .. }, order, census) =
        Shortlister::build(asked, job, |order| plan.write(order, prefix, out))?;
    finder.write(prefix, out)?;
    let Some((frame, census)) = finder.frame().zip(census) else {
        return tuned.write(prefix, out).map(|()| (Posting::Alone, finder.method(), order));
    };
    let (name, similarity, header) =
        (new_set.to_owned(), job.similarity.clone(), Header { method: finder.method(), rows });
    Ok((Posting::Chosen(Box::new(PivotSet { name, similarity, header, frame, tuned, census })), header.method, order))
}
