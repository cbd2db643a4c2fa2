//! `pivotry add`

mod attachment;
mod inference;
mod loader;
mod new_index;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use pivotry::Index;
use serde_json::json;

use self::loader::{Loader, Totals};
use self::new_index::NewIndex;
use crate::arguments::{ForField, Threads, require_distinct_fields};
use crate::output::{Output, counted};
use crate::settings::{SettingFlags, Settings};

const EXAMPLES: &str = "\
Examples:
  pivotry add shop products.jsonl --key sku --similar embedding=cosine
  pivotry add shop more.jsonl
  pivotry add sift base.npy --similar v=l2
  pivotry add words words.txt --similar word=levenshtein
  pivotry add odd base.npy --similar 'v=lp(p=0.5):napp'
  pivotry add docs base.jsonl --key id --attach v=base.npy --similar v=cosine";

/// Add files of documents in one commit, creating the index if need be
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Add {
    /// The index's folder
    index: PathBuf,
    /// Records (.jsonl, .ndjson, .json) or bare objects (.npy, .npz, .txt)
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The field that names each record; a known key replaces its document [default: automatic keys]
    #[arg(long, value_name = "FIELD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    key: Option<String>,
    #[command(flatten)]
    settings: SettingFlags,
    /// Take a field's objects from another file, whose row i joins record i
    #[arg(long, value_name = "FIELD=FILE")]
    attach: Vec<ForField<PathBuf>>,
    /// Commit after every N records; a failure then keeps the earlier commits
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    commit_every: Option<u64>,
    #[command(flatten)]
    threads: Threads,
    /// Print {"added", "replaced", "skipped"}
    #[arg(long)]
    json: bool,
}

impl Add {
    pub fn run(self, output: &mut Output) -> Result<()> {
        require_distinct_fields("--attach", &self.attach)?;
        let settings = Settings::gather(&self.settings, self.key.as_deref())?;
        self.threads.start()?;

        let (index, new_index) = if Index::exists(&self.index) {
            let index = Index::open(&self.index)?;
            settings.check_keys(&index.schema())?;
            settings.check_fields(&index.schema())?;
            (index, None)
        } else {
            let schema = inference::schema(&settings, &self)?;
            let (index, new_index) = NewIndex::create(&self.index, schema)?;
            (index, Some(new_index))
        };

        let mut committed = Totals::default();
        if let Err(error) = Loader::load(&self, settings.key.as_deref(), &index, &mut committed) {
            if committed.records() > 0 {
                return Err(anyhow!("{error:#}; earlier commits kept {}", counted(committed.records(), "record")));
            }
            if let Some(new_index) = new_index {
                new_index.remove(index);
            }
            return Err(error);
        }

        let Totals { added, replaced } = committed;
        if self.json {
            output.json(&json!({"added": added, "replaced": replaced, "skipped": 0}))
        } else {
            output.line(format_args!("Added {} and replaced {replaced}.", counted(added, "document")))
        }
    }
}
