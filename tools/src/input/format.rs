//! The formats, and the names of files that stand for them.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result};

use super::{Reader, Source, Wanted, arrow, csv, fasta, json, lines, npy, npz, vecs};

type Open = fn(&Source, &Wanted) -> Result<Box<dyn Reader>>;

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Records,
    BareObjects,
    /// Records whose strings are no words.
    Sequences,
}

const FORMATS: &[(&[&str], Holds, Open)] = &[
    (&["jsonl", "ndjson", "json"], Holds::Records, json::open),
    (&["csv", "tsv", "tab"], Holds::Records, csv::open),
    (&["parquet", "pq"], Holds::Records, arrow::open_parquet),
    (&["arrow", "arrows", "feather", "ipc"], Holds::Records, arrow::open_ipc),
    (&["npy"], Holds::BareObjects, npy::open),
    (&["npz"], Holds::BareObjects, npz::open),
    (&["fvecs"], Holds::BareObjects, vecs::open_floats),
    (&["bvecs"], Holds::BareObjects, vecs::open_bytes),
    (&["txt"], Holds::BareObjects, lines::open),
    (&["fasta", "fa", "fna", "faa", "fas"], Holds::Sequences, fasta::open),
];

#[derive(Clone, Copy)]
pub(super) enum Packing {
    Gzip,
    Zstd,
}

impl Packing {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "gz" | "gzip" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Format {
    /// Its place in [`FORMATS`].
    number: usize,
    pub(super) packing: Option<Packing>,
}

impl Format {
    /// The one that a file's name says.
    pub fn of(path: &Path) -> Option<Self> {
        let packing = Packing::of(path);
        let extension = if packing.is_some() { Path::new(path.file_stem()?).extension() } else { path.extension() }?;
        let is_named = |names: &[&str]| names.iter().any(|name| extension.eq_ignore_ascii_case(name));
        Some(Self { number: FORMATS.iter().position(|(names, ..)| is_named(names))?, packing })
    }

    /// Whether the two are one format, however they are compressed.
    pub fn is_like(self, other: Self) -> bool {
        self.number == other.number
    }

    pub fn has_fields(self) -> bool {
        FORMATS[self.number].1 != Holds::BareObjects
    }

    /// Whether its strings are likely to be made of words.
    pub fn has_words(self) -> bool {
        FORMATS[self.number].1 == Holds::Records
    }

    pub(super) fn open(self, source: &Source, wanted: &Wanted) -> Result<Box<dyn Reader>> {
        FORMATS[self.number].2(source, wanted)
    }

    /// The extensions, for messages.
    pub fn listed() -> String {
        let names = Vec::from_iter(FORMATS.iter().flat_map(|(names, ..)| *names).map(|name| format!(".{name}")));
        format!("{}, which .gz or .zst may follow", names.join(", "))
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(extension: &str) -> Result<Self> {
        Self::of(Path::new(&format!("file.{extension}"))).with_context(|| format!("expected one of {}", Self::listed()))
    }
}
