//! .npz files: SciPy's sparse matrices as `save_npz` writes them, and NumPy's archives of arrays.

mod archive;
mod matrix;

use std::iter::{self, Peekable};

use anyhow::{Context, Result, ensure};
use pivotry::{Kind, Object, Similarity};

use self::archive::{Archive, Stream};
use self::matrix::{Entry, Matrix};
use super::{Content, Position, Reader, Source, Wanted, npy, single};

pub(super) fn open(source: &Source, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    let mut archive = Archive::open(source)?;
    let names = archive.names();
    if ["format", "shape", "data"].iter().all(|part| names.iter().any(|name| name == part)) {
        let matrix = Matrix::open(archive)?;
        return Ok(Box::new(NpzReader { matrix, kind: wanted.bare, entries: None, next_row: 0 }));
    }
    let field = wanted.bare_slot.map(|slot| &wanted.named[slot].0);
    // With no field to fill, any array shows that the objects are bare.
    let chosen = names.iter().find(|&name| names.len() == 1 || field.is_none_or(|field| field == name));
    let name = chosen.with_context(|| format!("it holds the arrays {names:?}; give the field the name of one"))?;
    archive.unpacked(name).and_then(|file| npy::open_file(file, wanted)).with_context(|| archive::place(name))
}

struct NpzReader {
    matrix: Matrix,
    kind: Option<Kind>,
    /// Opened for the first record, since some files are opened only to be checked.
    entries: Option<Peekable<Stream<Entry>>>,
    next_row: u32,
}

impl NpzReader {
    fn object(&self, entries: &[Entry]) -> Result<Object<'static>> {
        let columns = entries.iter().map(|entry| entry.column);
        Ok(match self.kind {
            Some(Kind::Set) => {
                ensure!(!entries.iter().any(|entry| entry.value.is_nan()), "it holds NaN, which is not a number");
                Object::Integers(columns.map(i64::from).collect())
            }
            Some(Kind::Vector) => {
                let (width, most) = (self.matrix.columns, Similarity::MAX_WIDTH);
                ensure!(
                    width <= most as u64,
                    "the field takes dense vectors of up to {most} values, and the matrix has {width} columns; \
                     sparse rows go with cosine, dot or jaccard"
                );
                let mut values = vec![0.0; width as usize];
                entries.iter().for_each(|entry| values[entry.column as usize] = entry.value);
                values.into()
            }
            _ => Object::Sparse {
                indices: columns.collect(),
                values: entries.iter().map(|entry| single(entry.value)).collect::<Result<_>>()?,
            },
        })
    }
}

impl Reader for NpzReader {
    fn next_entry(&mut self) -> Result<Option<super::Entry<'_>>> {
        let (row, position) = (self.next_row, Position::Row(self.next_row.into()));
        if row == self.matrix.rows {
            return Ok(None);
        }
        let entries = match &mut self.entries {
            Some(entries) => entries,
            unopened => unopened.insert(self.matrix.entries()?.peekable()),
        };
        let own = iter::from_fn(|| entries.next_if(|entry| !matches!(entry, Ok(entry) if entry.row != row)));
        let own = matrix::summed(own.collect::<Result<_>>()?);
        let content = self.object(&own).map(|object| Content::Bare(vec![object]));
        self.next_row += 1;
        Ok(Some(super::Entry { position, content }))
    }

    fn share_read(&self) -> Option<f64> {
        Some(f64::from(self.next_row) / f64::from(self.matrix.rows.max(1)))
    }
}
