//! Files that take their names only once they are whole.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use tempfile::TempPath;

/// A new file beside `path`. It is removed unless the [`TempPath`] is persisted.
pub fn create(path: &Path) -> io::Result<(BufWriter<File>, TempPath)> {
    let folder = path.parent().unwrap_or(Path::new("."));
    // tempfile's own way of creating a file would hide it from other users.
    let (file, draft) = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?.into_parts();
    Ok((BufWriter::with_capacity(1 << 18, file), draft))
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
