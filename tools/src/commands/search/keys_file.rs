//! The .npy file of `--out`.

use std::fs::File;
use std::io::BufWriter;
use std::iter;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use npyz::{NpyWriter, WriteOptions, WriterBuilder};
use pivotry::{Hit, Key, KeyKind, Searcher};

use crate::output::Draft;

const PADDING: i64 = -1;

/// Keeps a huge `-k`, which means "all" elsewhere, from filling the disk with padding.
const MAX_PADDING_IN_A_ROW: usize = 1 << 20;

/// An array of keys with a row a query. It takes its name only once it is whole.
pub struct KeysFile {
    writer: NpyWriter<i64, BufWriter<File>>,
    draft: Draft,
    columns: usize,
}

impl KeysFile {
    pub fn create(path: &Path, searcher: &Searcher, columns: usize) -> Result<Self> {
        let has_integer_keys = searcher.schema().key_kind() != KeyKind::Text;
        ensure!(has_integer_keys, "--out writes integer keys, and this index's keys are text; use --json");
        ensure!(
            columns.saturating_sub(searcher.len()) <= MAX_PADDING_IN_A_ROW,
            "--out pads each row to -k, which may pass the number of documents, {}, by at most {MAX_PADDING_IN_A_ROW}",
            searcher.len()
        );
        let (draft, file) = Draft::create(path)?;
        let options = WriteOptions::new().default_dtype().writer(file);
        let writer = options.begin_2d(columns as u64).with_context(|| draft.failure())?;
        Ok(Self { writer, draft, columns })
    }

    pub fn push(&mut self, hits: &[Hit]) -> Result<()> {
        ensure!(
            hits.iter().all(|hit| hit.key != Key::Integer(PADDING)),
            "a hit has the key {PADDING}, with which --out pads its rows; use --json"
        );
        let keys = hits.iter().map(|hit| if let Key::Integer(key) = hit.key { key } else { PADDING });
        let row = keys.chain(iter::repeat(PADDING)).take(self.columns);
        self.writer.extend(row).with_context(|| self.draft.failure())
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish().with_context(|| self.draft.failure())?;
        self.draft.publish()
    }
}
