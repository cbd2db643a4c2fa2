//! The files that an export writes beside the one that was asked for.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Export;
use crate::output;

/// Opens each schema file, and tells the files of an earlier export from the user's own.
pub const HEADING: &str = "# Written by pivotry export.\n";

/// What takes the place of the exported file's extension.
pub const SCHEMA: &str = "schema.toml";
pub const RECORDS: &str = "records.jsonl";

pub struct Companions {
    pub schema: PathBuf,
    /// Unless an array was asked for, this is the export's own file.
    pub records: PathBuf,
    /// Those that exist, although the user did not name them.
    replaced: Vec<PathBuf>,
}

impl Companions {
    /// Refuses to replace a file that was not named, unless an earlier export left it.
    pub fn of(command: &Export, is_array: bool) -> Result<Self> {
        let beside = |ending| command.file.with_extension(ending);
        let schema = command.schema.clone().unwrap_or_else(|| beside(SCHEMA));
        let named_records = if is_array { command.records.clone() } else { Some(command.file.clone()) };
        let records = named_records.clone().unwrap_or_else(|| beside(RECORDS));
        let exported_before = is_exported_schema(&schema);
        let mut replaced = Vec::new();
        for (flag, path, is_named, is_ours) in [
            ("--schema", &schema, command.schema.is_some(), exported_before),
            ("--records", &records, named_records.is_some(), exported_before && command.file.exists()),
        ] {
            if !is_named && path.symlink_metadata().is_ok() {
                let path_text = path.display();
                ensure!(is_ours, "{path_text} is in the way; name it with {flag} to replace it, or name another file");
                replaced.push(path.clone());
            }
        }
        Ok(Self { schema, records, replaced })
    }

    pub fn warn_of_replaced(&self) {
        for path in &self.replaced {
            output::report("warning", &format!("replaced {}, from an earlier export", path.display()));
        }
    }
}

pub fn is_exported_schema(path: &Path) -> bool {
    let mut start = [0; HEADING.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == HEADING.as_bytes()
}
