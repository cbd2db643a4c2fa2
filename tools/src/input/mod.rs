//! Readers of users' files. A format is a [`Reader`] and a line in [`FORMATS`].

mod json;
mod lines;
mod npy;
mod npz;
mod record;
pub mod text;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pivotry::{Kind, Object};

pub use self::json::{form, parse_field};
pub use self::record::{Content, Position, Record};

type Open = fn(File, &Wanted) -> Result<Box<dyn Reader>>;

const FORMATS: &[(&str, Open)] = &[
    ("npy", npy::open),
    ("npz", npz::open),
    ("txt", lines::open),
    ("jsonl", json::open),
    ("ndjson", json::open),
    ("json", json::open),
];

/// The most that a JSON record, a line of strings or a settings file may hold.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

/// The objects to read from a file's records.
#[derive(Clone, Default)]
pub struct Wanted {
    /// Similarity fields, with their kinds.
    pub named: Vec<(String, Kind)>,
    /// The kind of the field that takes bare objects. Without one, a bare record comes with no objects.
    pub bare: Option<Kind>,
}

impl Wanted {
    /// The objects of one field, whether they come bare or in records.
    pub fn one(field: &str, kind: Kind) -> Self {
        Self { named: vec![(field.to_owned(), kind)], bare: Some(kind) }
    }
}

/// Streams the records of one format. Its errors give the position; [`Input`] adds the file.
trait Reader {
    fn next_record(&mut self) -> Result<Option<Record<'_>>>;

    /// How far the reader has come through the file, for progress bars.
    fn bytes_read(&self) -> u64;

    /// The objects of up to `limit` records, and none only at the end.
    ///
    /// Formats that hold vectors side by side lend them out instead of copying each.
    fn next_queries(&mut self, limit: usize) -> Result<Vec<(Position, Vec<Object<'_>>)>> {
        let (mut queries, mut values) = (Vec::new(), 0);
        while queries.len() < limit && values < VALUES_IN_A_BLOCK {
            let Some(record) = self.next_record()? else { break };
            let position = record.position;
            let query = Vec::from_iter(record.into_objects().into_iter().map(Object::into_owned));
            ensure!(!query.is_empty(), "{position}: there is no value in the field to search");
            values += query.iter().map(Object::len).sum::<usize>();
            queries.push((position, query));
        }
        Ok(queries)
    }
}

/// About how many numbers a reader holds at once.
const VALUES_IN_A_BLOCK: usize = 1 << 19;

/// Whether objects of this kind are written as strings.
pub fn is_text(kind: Kind) -> bool {
    matches!(kind, Kind::Text | Kind::Tree)
}

/// Rounds a value that is kept as a single float.
fn single(value: f64) -> Result<f32> {
    ensure!((value as f32).is_finite() || !value.is_finite(), "the value {value:e} is too large for f32");
    Ok(value as f32)
}

/// A file of records, in any format.
pub struct Input {
    path: PathBuf,
    reader: Box<dyn Reader>,
    takes_bare: bool,
}

impl Input {
    /// Opens `path` in the format that its extension names.
    pub fn open(path: &Path, wanted: &Wanted) -> Result<Self> {
        let reader = open_reader(path, wanted).with_context(|| path.display().to_string())?;
        Ok(Self { path: path.to_owned(), reader, takes_bare: wanted.bare.is_some() })
    }

    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        let mut record = self.reader.next_record().with_context(|| self.path.display().to_string())?;
        if let (false, Some(Record { content: Content::Bare(objects), .. })) = (self.takes_bare, &mut record) {
            objects.clear();
        }
        Ok(record)
    }

    /// The objects of up to `limit` records, and none only at the end.
    pub fn next_queries(&mut self, limit: usize) -> Result<Vec<(Position, Vec<Object<'_>>)>> {
        self.reader.next_queries(limit).with_context(|| self.path.display().to_string())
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

/// Reads only as far as the first record in which `find` finds something.
pub fn find_in_records<T>(
    files: &[PathBuf],
    wanted: &Wanted,
    mut find: impl FnMut(&Path, Record<'_>) -> Result<Option<T>>,
) -> Result<Option<T>> {
    for path in files {
        let mut input = Input::open(path, wanted)?;
        while let Some(record) = input.next_record()? {
            let position = record.position;
            if let Some(found) = find(path, record).with_context(|| position.in_file(path))? {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

fn open_reader(path: &Path, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    // A pipe would lose the records that `add` reads ahead to learn the schema.
    ensure!(fs::metadata(path)?.is_file(), "this is a folder, pipe or device, not a file");
    let extension = path.extension().unwrap_or_default();
    let (_, open) = FORMATS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).with_context(|| {
        let known: Vec<_> = FORMATS.iter().map(|(known, _)| format!(".{known}")).collect();
        format!("unknown kind of file; its name must end in one of {}", known.join(", "))
    })?;
    open(File::open(path)?, wanted)
}
