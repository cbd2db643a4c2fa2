//! Readers of users' files. A format is a [`Reader`] and a line in the table of `format.rs`.

pub mod arrow;
mod cell;
mod csv;
mod datum;
mod fasta;
mod folder;
mod format;
mod json;
mod known;
mod layout;
mod lent;
mod lines;
mod npy;
mod npz;
mod record;
mod recordings;
mod source;
pub mod text;
mod vecs;
mod wanted;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pivotry::{Interrupt, Kind, Object};

pub use self::datum::Datum;
pub use self::folder::files_in;
pub use self::format::Format;
pub use self::json::{cause as json_fault, form, parse_field, parse_record};
pub use self::known::Known;
pub use self::lent::{Chunk, Lent};
pub use self::record::{Content, Entry, Position, Record};
use self::source::Source;
pub use self::source::{STANDARD_INPUT, file_bytes, forget_copies, shown};
pub use self::wanted::{KeyField, Reading, Wanted};

/// The most that a record, a line or a settings file may hold.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

/// Streams the records of one format. Its errors give the position; [`Input`] adds the file.
trait Reader {
    /// An error means that nothing more can be read. A record that is bad by itself is an entry like any other.
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>>;

    /// How far the reader has come, from 0 to 1, unless its file's cursor tells.
    fn share_read(&self) -> Option<f64> {
        None
    }

    /// How the file has been understood so far.
    fn remarks(&self) -> Remarks {
        Remarks::default()
    }

    /// The objects of up to `limit` records, and none only at the end.
    ///
    /// Formats that hold vectors side by side lend them out instead of copying each.
    fn next_queries(&mut self, limit: usize) -> Result<Vec<(Position, Vec<Object<'_>>)>> {
        let (mut queries, mut values) = (Vec::new(), 0);
        while queries.len() < limit && values < VALUES_IN_A_BLOCK {
            let Some(record) = self.next_entry()?.map(Entry::into_record).transpose()? else { break };
            let position = record.position;
            let query = Vec::from_iter(record.into_objects().into_iter().map(Object::into_owned));
            ensure!(!query.is_empty(), "{position}: there is no value in the field to search");
            values += query.iter().map(Object::len).sum::<usize>();
            queries.push((position, query));
        }
        Ok(queries)
    }
}

/// What the user should know of how a file was read.
#[derive(Default)]
pub struct Remarks {
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// About how many numbers a reader holds at once.
const VALUES_IN_A_BLOCK: usize = 1 << 19;

pub fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension().is_some_and(|extension| known.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// Whether objects of this kind are written as strings.
pub fn is_text(kind: Kind) -> bool {
    matches!(kind, Kind::Text | Kind::Tree)
}

/// Whether a row of numbers is an object of this kind. A field that may prove to be dense is first read as sparse.
fn takes_numbers(kind: Kind) -> bool {
    matches!(kind, Kind::Vector | Kind::Sparse | Kind::Bits | Kind::Series)
}

/// Rounds a value that is kept as a single float.
fn single(value: f64) -> Result<f32> {
    ensure!((value as f32).is_finite() || !value.is_finite(), "the value {value:e} is too large for f32");
    Ok(value as f32)
}

/// A file of records, in any format.
pub struct Input {
    path: PathBuf,
    /// Absent if the records are in memory.
    source: Option<Source>,
    reader: Box<dyn Reader>,
    takes_bare: bool,
}

impl Input {
    /// Opens `path` in the format that is asked for, or else in the one that its extension names.
    pub fn open(path: &Path, wanted: &Wanted) -> Result<Self> {
        let open = || -> Result<_> {
            let (reader, source) = match &wanted.reading.lent {
                Some(lent) => (lent.open(wanted), None),
                None => {
                    let source = Source::open(path, &wanted.reading)?;
                    (source.format.open(&source, wanted)?, Some(source))
                }
            };
            let reader = recordings::gathering(reader, wanted);
            Ok(Self { path: path.to_owned(), source, reader, takes_bare: wanted.bare.is_some() })
        };
        open().with_context(|| shown(path))
    }

    pub fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        let mut entry = self.reader.next_entry().with_context(|| shown(&self.path))?;
        if let (false, Some(Entry { content: Ok(Content::Bare(objects)), .. })) = (self.takes_bare, &mut entry) {
            objects.clear();
        }
        Ok(entry)
    }

    /// The objects of up to `limit` records, and none only at the end.
    pub fn next_queries(&mut self, limit: usize) -> Result<Vec<(Position, Vec<Object<'_>>)>> {
        self.reader.next_queries(limit).with_context(|| shown(&self.path))
    }

    /// Reads to the end, and says how many records were left, good or bad.
    pub fn count_rest(&mut self) -> Result<u64> {
        let mut count = 0;
        while self.next_entry()?.is_some() {
            count += 1;
        }
        Ok(count)
    }

    /// Of the file as it is stored, for progress bars.
    pub fn bytes_read(&self) -> u64 {
        let of_file = |share| (share * file_bytes(&self.path) as f64) as u64;
        self.reader.share_read().map_or_else(|| self.source.as_ref().map_or(0, Source::cursor), of_file)
    }

    pub fn remarks(&self) -> Remarks {
        self.reader.remarks()
    }
}

/// Reads only as far as the first record in which `find` finds something. An error of `find` makes its record bad.
pub fn find_in_records<T>(
    files: &[PathBuf],
    wanted: &Wanted,
    mut find: impl FnMut(&Path, Record<'_>) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let mut first_fault = None;
    let mut has_good_ones = false;
    for path in files {
        let mut input = Input::open(path, wanted)?;
        while let Some(Entry { position, content }) = input.next_entry()? {
            Interrupt::check()?;
            let found = content.and_then(|content| find(path, Record { position, content }));
            match found.with_context(|| position.in_file(path)) {
                Ok(Some(found)) => return Ok(Some(found)),
                Ok(None) => has_good_ones = true,
                Err(fault) if wanted.reading.skip_bad => first_fault = first_fault.or(Some(fault)),
                Err(fault) => return Err(fault),
            }
        }
    }
    first_fault.filter(|_| !has_good_ones).map_or(Ok(None), Err)
}
