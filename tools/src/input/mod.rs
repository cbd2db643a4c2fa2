//! Readers of users' files. A format is a [`Reader`] and a line in [`FORMATS`].

mod json;
mod npy;
mod record;
pub mod text;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pivotry::Object;

pub use self::json::parse_vector;
pub use self::record::{Content, Position, Record};

/// Opens a file whose records hold vectors in the named fields.
type Open = fn(File, &[String]) -> Result<Box<dyn Reader>>;

const FORMATS: &[(&str, Open)] =
    &[("npy", npy::open), ("jsonl", json::open), ("ndjson", json::open), ("json", json::open)];

/// Streams the records of one format. Its errors give the position; [`Input`] adds the file.
trait Reader {
    fn next_record(&mut self) -> Result<Option<Record<'_>>>;

    /// How far the reader has come through the file, for progress bars.
    fn bytes_read(&self) -> u64;

    /// The single vectors of up to `limit` records, and none only at the end.
    ///
    /// Formats that hold vectors side by side lend them out instead of copying each.
    fn next_vectors(&mut self, limit: usize) -> Result<Vec<(Position, Object<'_>)>> {
        let (mut vectors, mut values) = (Vec::new(), 0);
        while vectors.len() < limit && values < VALUES_IN_A_BLOCK {
            let Some(record) = self.next_record()? else { break };
            let position = record.position;
            let vector = only_vector(record.into_objects()).with_context(|| position)?.into_owned();
            values += vector.len();
            vectors.push((position, vector));
        }
        Ok(vectors)
    }
}

/// About how many numbers a reader holds at once.
const VALUES_IN_A_BLOCK: usize = 1 << 19;

fn only_vector(objects: Vec<Object<'_>>) -> Result<Object<'_>> {
    let count = objects.len();
    ensure!(count > 0, "there is no vector in the field to search");
    objects.into_iter().next().filter(|_| count == 1).with_context(|| several_vectors(count))
}

fn several_vectors(count: usize) -> String {
    format!("a query is one vector, and this has {count}")
}

/// A file of records, in any format.
pub struct Input {
    path: PathBuf,
    reader: Box<dyn Reader>,
}

impl Input {
    /// Opens `path` in the format that its extension names. The `vector_fields` of its records are read as objects.
    pub fn open(path: &Path, vector_fields: &[String]) -> Result<Self> {
        let reader = open_reader(path, vector_fields).with_context(|| path.display().to_string())?;
        Ok(Self { path: path.to_owned(), reader })
    }

    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        self.reader.next_record().with_context(|| self.path.display().to_string())
    }

    /// The single vectors of up to `limit` records, and none only at the end.
    pub fn next_vectors(&mut self, limit: usize) -> Result<Vec<(Position, Object<'_>)>> {
        self.reader.next_vectors(limit).with_context(|| self.path.display().to_string())
    }

    /// Reads to the end, and says how many records were left.
    pub fn count_rest(&mut self) -> Result<u64> {
        let mut count = 0;
        while self.next_record()?.is_some() {
            count += 1;
        }
        Ok(count)
    }

    pub fn bytes_read(&self) -> u64 {
        self.reader.bytes_read()
    }
}

fn open_reader(path: &Path, vector_fields: &[String]) -> Result<Box<dyn Reader>> {
    // A pipe would lose the records that `add` reads ahead to learn the schema.
    ensure!(fs::metadata(path)?.is_file(), "this is a folder, pipe or device, not a file");
    let extension = path.extension().unwrap_or_default();
    let (_, open) = FORMATS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).with_context(|| {
        let known: Vec<_> = FORMATS.iter().map(|(known, _)| format!(".{known}")).collect();
        format!("unknown kind of file; its name must end in one of {}", known.join(", "))
    })?;
    open(File::open(path)?, vector_fields)
}
