//! One similarity field of one segment: the stored objects, their documents, and the method's own data.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use pivotry_codecs::Damage;
use pivotry_codecs::container::{Container, ContainerWriter};
use pivotry_codecs::vectors::{Encoding, VectorStore};
use serde::{Deserialize, Serialize};

use super::owners::Owners;
use super::shortlist::Shortlister;
use super::sketch_lists::{FEWEST_ROWS, SketchStats};
use super::spool::Spool;
use super::{Method, Similarity};

#[derive(Serialize, Deserialize)]
struct Layout {
    encoding: Encoding,
    method: Method,
}

/// Gathers rows, and builds the column when it has them all.
pub(crate) struct ColumnWriter {
    similarity: Similarity,
    rows: Spool,
    docs: Vec<u32>,
}

impl ColumnWriter {
    pub(crate) fn new(similarity: &Similarity, scratch_folder: &Path) -> Self {
        Self { similarity: similarity.clone(), rows: Spool::new(scratch_folder), docs: Vec::new() }
    }

    /// Takes a row from [`Similarity::encode`]. Documents must not descend.
    pub(crate) fn push(&mut self, doc: u32, row: &[u8]) -> io::Result<()> {
        self.docs.push(doc);
        self.rows.push(row)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn finish<W: Write>(self, max_doc: u32, prefix: &str, out: &mut ContainerWriter<W>) -> io::Result<()> {
        let Self { similarity, rows, docs } = self;
        let folder = rows.folder().to_owned();
        let given = VectorStore::open(rows.finish()?, similarity.encoding(), similarity.width())?;
        let encoding = narrowest(&given)?;
        out.begin(&format!("{prefix}/rows"))?;
        let mut store = |order: &[u32]| write_rows(&given, order, encoding, out);
        let (method, order) = if similarity.method() == Method::Scan || given.len() < FEWEST_ROWS {
            let order = Vec::from_iter(0..given.len() as u32);
            store(&order)?;
            (Method::Scan, order)
        } else {
            let (shortlister, order) = Shortlister::build(&given, encoding, similarity.metric(), &folder, store)?;
            shortlister.write(prefix, out)?;
            (Method::SketchLists, order)
        };
        out.add_json(&format!("{prefix}/layout"), &Layout { encoding, method })?;
        Owners::write(&docs, &order, max_doc, prefix, out)
    }
}

fn write_rows(rows: &VectorStore, order: &[u32], encoding: Encoding, out: &mut impl Write) -> io::Result<()> {
    let (mut values, mut record) = (vec![0.0; rows.width()], Vec::new());
    for (place, &row) in order.iter().enumerate() {
        order.get(place + 4).into_iter().for_each(|&next| rows.prefetch(next));
        rows.read(row, &mut values)?;
        record.clear();
        encoding.encode(&values, &mut record);
        out.write_all(&record)?;
    }
    Ok(())
}

/// The smallest encoding that loses no bit of any row.
fn narrowest(rows: &VectorStore) -> Result<Encoding, Damage> {
    let mut values = vec![0.0; rows.width()];
    'encodings: for encoding in [Encoding::U8, Encoding::I8, Encoding::F16] {
        for row in (0..rows.len() as u32).filter(|_| encoding != rows.encoding()) {
            rows.read(row, &mut values)?;
            if !encoding.holds(&values) {
                continue 'encodings;
            }
        }
        return Ok(encoding);
    }
    Ok(Encoding::SplitF32)
}

pub(crate) struct Column {
    similarity: Similarity,
    pub(super) store: VectorStore,
    pub(super) owners: Owners,
    /// Absent if the column is scanned.
    pub(super) shortlister: Option<Shortlister>,
}

impl Column {
    pub(crate) fn open(similarity: &Similarity, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let layout: Layout = file.section(&format!("{prefix}/layout"))?.json()?;
        let store = VectorStore::open(file.section(&format!("{prefix}/rows"))?, layout.encoding, similarity.width())?;
        let open = || Shortlister::open(similarity.width(), file, prefix);
        let shortlister = (layout.method == Method::SketchLists).then(open).transpose()?;
        Ok(Self { similarity: similarity.clone(), store, owners: Owners::open(file, prefix)?, shortlister })
    }

    /// A document's rows as they were pushed.
    pub(crate) fn rows_of(&self, doc: u32) -> Result<Vec<Vec<u8>>, Damage> {
        let mut values = vec![0.0; self.store.width()];
        let original = |row: Result<u32, Damage>| {
            let mut bytes = Vec::new();
            self.store.read(row?, &mut values)?;
            self.similarity.encoding().encode(&values, &mut bytes);
            Ok(bytes)
        };
        self.owners.rows(doc)?.map(original).collect()
    }

    pub(crate) fn stats(&self) -> ColumnStats {
        ColumnStats {
            rows: self.store.len(),
            method: if self.shortlister.is_some() { Method::SketchLists } else { Method::Scan },
            sketches: self.shortlister.as_ref().map(Shortlister::stats),
            row_bytes: self.store.width() * self.store.encoding().size(),
        }
    }
}

/// What one segment holds for a similarity field, and what its method chose.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnStats {
    /// The number of objects, those of deleted documents among them.
    pub rows: usize,
    /// The method in use.
    pub method: Method,
    /// The size of a stored object.
    pub row_bytes: usize,
    /// The choices of [`Method::SketchLists`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sketches: Option<SketchStats>,
}

impl fmt::Display for ColumnStats {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let rows = if self.rows == 1 { "row" } else { "rows" };
        write!(formatter, "{}, {} {rows} of {} bytes", self.method, self.rows, self.row_bytes)?;
        let Some(SketchStats { dimensions, bits, projected, pivots, postings }) = &self.sketches else { return Ok(()) };
        let (kind, pivots) = (if *projected { "axes" } else { "dimensions" }, pivots.last().unwrap_or(&0));
        write!(formatter, ", {pivots} pivots, {postings} postings, {bits}-bit sketches of {dimensions} {kind}")
    }
}
