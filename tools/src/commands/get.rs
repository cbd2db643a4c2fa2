//! `pivotry get`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pivotry::Index;
use serde_json::json;

use crate::keys;
use crate::output::{Output, documents, table};

/// Print documents by key
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pivotry get shop A-17\n  pivotry get shop A-17 B-02 --json")]
pub struct Get {
    /// The index's folder
    index: PathBuf,
    /// The documents' keys
    #[arg(required = true, value_name = "KEY", allow_negative_numbers = true)]
    keys: Vec<String>,
    /// Print {"key", "fields"} on a line for each document, with every value whole
    #[arg(long)]
    json: bool,
}

impl Get {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let searcher = Index::inspect(&self.index)?.searcher()?;
        let schema = searcher.schema();
        let keys = self.keys.iter().map(|key| keys::parse(key, schema.key_kind())).collect::<Result<Vec<_>>>()?;
        let mut missing = Vec::new();
        for (number, key) in keys.iter().enumerate() {
            let Some(document) = searcher.get(key)? else {
                missing.push(keys::quoted(key));
                continue;
            };
            let fields = documents::all_fields(schema, &document)?;
            if self.json {
                output.json(&json!({"key": key, "fields": fields}))?;
                continue;
            }
            if number > missing.len() {
                output.line("")?;
            }
            let automatic_key = schema.key_field().is_none().then(|| vec!["key".to_owned(), key.to_string()]);
            let rows = fields.into_iter().map(|(name, value)| vec![name, table::value_text(&value)]);
            output.line(table::render(automatic_key.into_iter().chain(rows)))?;
        }
        ensure!(missing.is_empty(), "there is no document with key {}", missing.join(", "));
        Ok(())
    }
}
