//! `pivotry delete`

use std::path::PathBuf;

use anyhow::Result;
use pivotry::Index;
use serde_json::json;

use crate::input::text;
use crate::keys;
use crate::output::{self, Output, counted};

/// Delete documents by key, in one commit
#[derive(clap::Args)]
pub struct Delete {
    /// The index's folder
    index: PathBuf,
    /// The documents' keys
    #[arg(required_unless_present = "keys_file", value_name = "KEY", allow_negative_numbers = true)]
    keys: Vec<String>,
    /// A text file of keys, one a line
    #[arg(long = "keys", value_name = "FILE")]
    keys_file: Option<PathBuf>,
    /// Print {"deleted"}
    #[arg(long)]
    json: bool,
}

impl Delete {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let index = Index::open(&self.index)?;
        let mut writer = index.writer()?;
        let before = index.searcher()?;
        let (mut unknown, mut first_unknown) = (0, None);
        let mut delete = |key: &str| {
            let key = keys::parse(key, index.schema().key_kind())?;
            // A key that is listed twice did name a document.
            if !writer.delete(&key)? && before.get(&key)?.is_none() {
                unknown += 1;
                first_unknown.get_or_insert(key);
            }
            Ok(())
        };
        self.keys.iter().try_for_each(|key| delete(key))?;
        if let Some(path) = &self.keys_file {
            text::for_each_line(path, delete)?;
        }
        let deleted = writer.commit()?.deleted;
        super::close_committed(writer);

        if let Some(key) = first_unknown {
            let (unknown, first) = (counted(unknown, "key"), keys::quoted(&key));
            output::report("warning", &format!("{unknown} named no document, the first being {first}"));
        }
        if self.json {
            output.json(&json!({"deleted": deleted}))
        } else {
            output.line(format_args!("Deleted {}.", counted(deleted as u64, "document")))
        }
    }
}
