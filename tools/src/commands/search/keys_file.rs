//! The .npy file of `--out`.

use std::fs::File;
use std::io::BufWriter;
use std::iter;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use npyz::{NpyWriter, WriteOptions, WriterBuilder};
use pivotry::{Hit, Key, KeyKind, Searcher};
use tempfile::TempPath;

use crate::output::draft::{self, cannot_write};

const PADDING: i64 = -1;

/// Keeps a huge `-k`, which means "all" elsewhere, from filling the disk with padding.
const MAX_PADDING_IN_A_ROW: usize = 1 << 20;

/// An array of keys with a row a query. It takes its name only once it is whole.
pub struct KeysFile<'a> {
    path: &'a Path,
    writer: NpyWriter<i64, BufWriter<File>>,
    draft: TempPath,
    columns: usize,
}

impl<'a> KeysFile<'a> {
    pub fn create(path: &'a Path, searcher: &Searcher, columns: usize) -> Result<Self> {
        let has_integer_keys = searcher.schema().key_kind() != KeyKind::Text;
        ensure!(has_integer_keys, "--out writes integer keys, and this index's keys are text; use --json");
        ensure!(
            columns.saturating_sub(searcher.len()) <= MAX_PADDING_IN_A_ROW,
            "--out pads each row to -k, which may pass the number of documents, {}, by at most {MAX_PADDING_IN_A_ROW}",
            searcher.len()
        );
        let (file, draft) = draft::create(path).with_context(|| cannot_write(path))?;
        let options = WriteOptions::new().default_dtype().writer(file);
        let writer = options.begin_2d(columns as u64).with_context(|| cannot_write(path))?;
        Ok(Self { path, writer, draft, columns })
    }

    pub fn push(&mut self, hits: &[Hit]) -> Result<()> {
        let keys = hits.iter().map(|hit| if let Key::Integer(key) = hit.key { key } else { PADDING });
        let row = keys.chain(iter::repeat(PADDING)).take(self.columns);
        self.writer.extend(row).with_context(|| cannot_write(self.path))
    }

    pub fn finish(self) -> Result<()> {
        let written = self.writer.finish().and_then(|()| Ok(self.draft.persist(self.path)?));
        written.with_context(|| cannot_write(self.path))
    }
}
