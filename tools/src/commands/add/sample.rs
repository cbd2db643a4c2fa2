//! The objects that a field will get, read ahead of the add.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::input::{Input, Record, Wanted};

/// Reads only as far as the first record in which `find` finds something.
pub fn find_in_records<'a, T>(
    files: &'a [PathBuf],
    wanted: &Wanted,
    mut find: impl FnMut(&'a Path, Record<'_>) -> Result<Option<T>>,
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
