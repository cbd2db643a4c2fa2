//! `pivotry delete`

use std::path::PathBuf;

use anyhow::Result;
use pivotry::{Filter, Index};
use serde_json::json;

use super::writing::{Marker, Wait, clear_up_after, close_committed};
use crate::arguments::parse_filter;
use crate::input::text;
use crate::keys;
use crate::output::{self, Output, counted};

/// Delete documents by key or by a filter, in one commit
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pivotry delete shop A-17 B-02\n  pivotry delete shop --keys sold.txt\n  pivotry delete shop --filter 'stock:0'"
)]
pub struct Delete {
    /// The index's folder
    index: PathBuf,
    /// The documents' keys
    #[arg(required_unless_present_any = ["keys_file", "filter"], value_name = "KEY", allow_negative_numbers = true)]
    keys: Vec<String>,
    /// A text file of keys, one a line
    #[arg(long = "keys", value_name = "FILE")]
    keys_file: Option<PathBuf>,
    /// Delete the documents that match, such as 'price:<40 AND brand:acme'
    #[arg(long, value_name = "QUERY", conflicts_with_all = ["keys", "keys_file"])]
    #[arg(allow_hyphen_values = true, value_parser = parse_filter)]
    filter: Option<Filter>,
    #[command(flatten)]
    marker: Marker,
    #[command(flatten)]
    wait: Wait,
    /// Print {"deleted"}
    #[arg(long)]
    json: bool,
}

impl Delete {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let index = Index::open(&self.index)?;
        let deleted = self.delete(&index).inspect_err(|error| clear_up_after(error, &index))?;
        let sentence = format!("Deleted {}.", counted(deleted as u64, "document"));
        output.outcome(self.json, json!({"deleted": deleted}), sentence)
    }

    fn delete(&self, index: &Index) -> Result<usize> {
        let mut writer = self.wait.writer(index)?;
        let before = index.searcher()?;
        let (mut unknown, mut first_unknown) = (0, None);
        let mut delete = |key: &str| {
            let key = keys::parse(key, before.schema().key_kind())?;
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
        if let Some(filter) = &self.filter {
            writer.delete_matching(filter)?;
        }
        let deleted = self.marker.commit(&mut writer)?.deleted;
        drop(before);
        close_committed(writer);

        if let Some(key) = first_unknown {
            let (unknown, first) = (counted(unknown, "key"), keys::quoted(&key));
            output::report("warning", &format!("{unknown} named no document, the first being {first}"));
        }
        Ok(deleted)
    }
}
