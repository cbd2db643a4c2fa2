//! `pivotry export`

mod array;
mod companions;
mod shape;
mod survey;
mod table;
mod vectors;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use pivotry::{Document, Index, Interrupt, Key, Method, Searcher};
use serde_json::json;

use self::array::Array;
use self::companions::{Companions, HEADING};
pub use self::companions::{RECORDS, SCHEMA, is_exported_schema};
use self::survey::Survey;
use self::table::Table;
use crate::arguments::WrongCall;
use crate::input::{MAX_RECORD_BYTES, has_extension};
use crate::keys;
use crate::output::documents::Record;
use crate::output::{self, Draft, Output, counted, shell_word};
use crate::settings::Settings;

const EXAMPLES: &str = "\
Examples:
  pivotry export shop out.jsonl
  pivotry add copy out.jsonl --schema out.schema.toml

  pivotry export shop out.parquet
  pivotry add copy out.parquet --schema out.schema.toml

  pivotry export shop out.npy --field embedding
  pivotry add copy out.records.jsonl --attach embedding=out.npy --schema out.schema.toml";

/// Write the documents and the schema to files that add reads back, also while a writer runs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Export {
    /// The index's folder
    index: PathBuf,
    /// A record for each document (.jsonl, .ndjson, .parquet), or the vectors of one field (.npy), in key order
    file: PathBuf,
    /// Where the schema goes [default: NAME.schema.toml, beside FILE]
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// With .npy, the field that the array holds, if the index has several of vectors
    #[arg(long, value_name = "FIELD")]
    field: Option<String>,
    /// With .npy, where the keys and the other fields go [default: NAME.records.jsonl, beside FILE]
    #[arg(long, value_name = "FILE")]
    records: Option<PathBuf>,
    /// Write only {"key", "text"} for each object of a field under surrogate-text, for any text engine to index
    #[arg(long, value_name = "FIELD", conflicts_with_all = ["schema", "field", "records"])]
    surrogate: Option<String>,
    /// Print {"exported"}, and the names of the files as {"records", "array", "schema"}
    #[arg(long)]
    json: bool,
}

impl Export {
    pub fn run(self, output: &mut Output) -> Result<()> {
        if let Some(field) = &self.surrogate {
            let lines = write_surrogates(&Index::inspect(&self.index)?.searcher()?, field, &self.file)?;
            return output.outcome(
                self.json,
                json!({"exported": lines}),
                format!("Exported {}.", counted(lines, "line")),
            );
        }
        let is_array = self.is_array()?;
        let searcher = Index::inspect(&self.index)?.searcher()?;
        let array_field = is_array.then(|| array::field(searcher.schema(), self.field.as_deref())).transpose()?;
        let files = Companions::of(&self, is_array)?;
        self.write(&searcher, array_field, &files)?;
        files.warn_of_replaced();

        let [file, records, schema] = [&self.file, &files.records, &files.schema].map(|path| path.to_string_lossy());
        let exported = searcher.len() as u64;
        let attach = array_field.map(|field| format!(" --attach {}={}", shell_word(field), shell_word(&file)));
        let sentence = format!(
            "Exported {}. To read the files back:\npivotry add INDEX {}{} --schema {}",
            counted(exported, "document"),
            shell_word(&records),
            attach.unwrap_or_default(),
            shell_word(&schema)
        );
        let array = is_array.then_some(file);
        let facts = json!({"exported": exported, "records": records, "array": array, "schema": schema});
        output.outcome(self.json, facts, sentence)
    }

    fn is_array(&self) -> Result<bool, WrongCall> {
        let is_array = has_extension(&self.file, &["npy"]);
        let records = if is_array { self.records.as_ref() } else { Some(&self.file) };
        if let Some(path) = records.filter(|path| !has_extension(path, &["jsonl", "ndjson", "parquet"])) {
            let endings = "records end in .jsonl, .ndjson or .parquet, and an array in .npy";
            return Err(WrongCall(format!("cannot tell what to write to {}: {endings}", path.display())));
        }
        if is_array && records.is_some_and(|path| has_extension(path, &["parquet"])) {
            return Err(WrongCall("a Parquet file holds the vectors too; export to it alone".to_owned()));
        }
        if !is_array && (self.field.is_some() || self.records.is_some()) {
            return Err(WrongCall("--field and --records go with a .npy file; records hold every field".to_owned()));
        }
        Ok(is_array)
    }

    fn write(&self, searcher: &Searcher, array_field: Option<&str>, files: &Companions) -> Result<()> {
        let (schema_draft, mut schema_file) = Draft::create(&files.schema)?;
        let (records_draft, records_file) = Draft::create(&files.records)?;
        let (array_draft, array_file) = array_field.map(|_| Draft::create(&self.file)).transpose()?.unzip();
        let drafts = [Some(&schema_draft), Some(&records_draft), array_draft.as_ref()];
        let targets = Vec::from_iter(drafts.iter().flatten().map(|draft| draft.target()));
        if let Some(twice) = (1..targets.len()).find(|&at| targets[..at].contains(&targets[at])) {
            bail!(WrongCall(format!("two of the export's files would be {}", targets[twice].display())));
        }

        let (schema, survey) = (searcher.schema(), Survey::of(searcher, array_field)?);
        let settings = toml::to_string(&Settings::of(searcher, &survey.key_field, array_field)?)?;
        warn_if_too_long(settings.len(), || "the schema".to_owned());
        for (field, name) in schema.similarities().filter_map(|(field, known)| Some((field, known.custom_name()?))) {
            output::report("warning", &format!("add cannot read field {field:?} back: it lacks the distance {name:?}"));
        }
        let written = write!(schema_file, "{HEADING}{settings}").and_then(|()| schema_file.flush());
        written.with_context(|| schema_draft.failure())?;

        let array_failure = || array_draft.as_ref().map(Draft::failure).unwrap_or_default();
        let array = array_field.zip(array_file).map(|(field, file)| Array::start(file, schema, field, &survey));
        let mut array = array.transpose().with_context(array_failure)?;
        if has_extension(&files.records, &["parquet"]) {
            Table::plan(searcher, &survey)?.write(records_file, || records_draft.failure())?;
        } else {
            write_lines(searcher, &survey, array_field, (&records_draft, records_file), |document| {
                array.iter_mut().try_for_each(|array| array.push(document)).with_context(array_failure)
            })?;
        }
        array.map_or(Ok(()), Array::finish).with_context(array_failure)?;

        // The file that was asked for comes last, so that its companions are there once it is.
        drafts.into_iter().flatten().try_for_each(Draft::sync)?;
        [Some(schema_draft), Some(records_draft), array_draft].into_iter().flatten().try_for_each(Draft::publish)
    }
}

fn document(searcher: &Searcher, key: &Key) -> Result<Document<'static>> {
    Interrupt::check()?;
    Ok(searcher.get(key)?.ok_or_else(|| pivotry::Error::KeyNotFound(key.clone()))?)
}

/// Writes JSON Lines, and shows each document to `visit`.
fn write_lines(
    searcher: &Searcher,
    survey: &Survey,
    array_field: Option<&str>,
    (draft, mut file): (&Draft, BufWriter<File>),
    mut visit: impl FnMut(&Document) -> Result<()>,
) -> Result<()> {
    let names = searcher.schema().similarities().map(|(name, _)| name);
    let object_fields = &Vec::from_iter(names.filter(|&name| Some(name) != array_field));
    let mut line = Vec::new();
    for key in &survey.keys {
        let document = &document(searcher, key)?;
        line.clear();
        serde_json::to_writer(
            &mut line,
            &Record { schema: searcher.schema(), key_field: Some(&survey.key_field), object_fields, document },
        )?;
        warn_if_too_long(line.len(), || format!("the record of key {}", keys::quoted(key)));
        line.push(b'\n');
        file.write_all(&line).with_context(|| draft.failure())?;
        visit(document)?;
    }
    file.flush().with_context(|| draft.failure())
}

fn warn_if_too_long(bytes: usize, what: impl Fn() -> String) {
    if bytes > MAX_RECORD_BYTES {
        output::report(
            "warning",
            &format!("add cannot read {} back: it passes {} MiB", what(), MAX_RECORD_BYTES >> 20),
        );
    }
}

/// Returns the number of lines.
fn write_surrogates(searcher: &Searcher, field: &str, path: &Path) -> Result<u64> {
    let similarity = super::similarity(searcher.schema(), field)?;
    let hint = || format!("field {field:?} needs the method {}, which reindex can give it", Method::SurrogateText);
    let (draft, mut file) = Draft::create(path)?;
    let mut lines = 0;
    for document in searcher.documents() {
        let document = document?;
        for object in document.objects(field) {
            let text = similarity.surrogate_text(object).with_context(hint)?;
            writeln!(file, "{}", json!({"key": document.key(), "text": text})).with_context(|| draft.failure())?;
            lines += 1;
        }
    }
    file.flush().with_context(|| draft.failure())?;
    draft.sync()?;
    draft.publish().map(|()| lines)
}
