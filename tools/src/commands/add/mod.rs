//! `pivotry add`

mod attachment;
mod backlog;
mod exported;
mod files;
mod gaps;
pub mod hosted;
mod inference;
mod loader;
mod new_index;
mod partitions;
pub mod pictures;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use pivotry::{Index, KeyKind, Searcher, Writer};
use serde_json::{Map, Value, json};

use self::loader::{Loader, Totals};
use self::new_index::NewIndex;
use self::pictures::Pictures;
use super::writing::{Marker, Wait, clear_up_after, close_committed};
use crate::arguments::{ForField, Threads, WrongCall, require_distinct_fields};
use crate::extraction::Extractors;
use crate::input::{Known, Reading};
use crate::output::{Output, Progress, counted};
use crate::settings::{SettingFlags, Settings};

const EXAMPLES: &str = "\
Examples:
  pivotry add shop products.jsonl --key sku --similar embedding=cosine
  pivotry add album ~/Pictures --similar picture=image
  pivotry add notes notes.csv --similar 'text=model(sentence-transformers/all-MiniLM-L6-v2)'
  pivotry add shop more.csv parts/ --skip-bad
  zcat dump.gz | pivotry add shop - --format jsonl
  pivotry add places places.csv --similar at=l2 --columns at=lat,lon
  pivotry add shop prices.jsonl --update
  pivotry add notes notes.jsonl --language english --field title=text --field tag=keyword
  pivotry add sift base.npy --similar v=l2
  pivotry add words words.txt --similar word=levenshtein
  pivotry add ecg recording.csv --similar 'signal=dtw(band=0.05)'
  pivotry add odd base.npy --similar 'v=lp(p=0.5):napp'
  pivotry add docs base.jsonl --key id --attach v=base.npy --similar v=cosine";

/// Add files of documents in one commit, creating the index if need be
#[derive(Default, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Add {
    /// The index's folder
    index: PathBuf,
    /// Records (.jsonl, .json, .csv, .tsv, .parquet, .arrow, .fasta) or bare objects (.npy, .npz, .fvecs, .bvecs, .txt),
    /// also as .gz or .zst; pictures; a folder of either; or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[arg(skip)]
    pictures: Vec<Pictures>,
    /// The fields that all the records of a file get from its folders.
    #[arg(skip)]
    partitions: HashMap<PathBuf, Map<String, Value>>,
    /// The field that names each record; a known key replaces its document [default: automatic keys]
    #[arg(long, value_name = "FIELD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    key: Option<String>,
    /// The type of a new index's keys [default: as the first records have them]
    #[arg(long, value_name = "TYPE", requires = "key", value_parser = key_kinds())]
    key_type: Option<KeyKind>,
    #[command(flatten)]
    settings: SettingFlags,
    /// Take a field's objects from another file, whose row i joins record i
    #[arg(long, value_name = "FIELD=FILE")]
    attach: Vec<ForField<PathBuf>>,
    /// Change only the fields that a record gives; a similarity field that is null loses its objects
    #[arg(long)]
    update: bool,
    /// Delete the pictures of these folders whose files are gone
    #[arg(long)]
    prune: bool,
    /// Commit after every N records; a failure then keeps the earlier commits
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    commit_every: Option<u64>,
    #[command(flatten)]
    marker: Marker,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    threads: Threads,
    /// Print {"added", "replaced", "skipped"}
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

fn key_kinds() -> impl TypedValueParser<Value = KeyKind> {
    let kind = |name: String| if name == "text" { KeyKind::Text } else { KeyKind::Integer };
    PossibleValuesParser::new(["text", "integer"]).map(kind)
}

impl Add {
    pub fn run(mut self, output: &mut Output) -> Result<()> {
        require_distinct_fields("--attach", &self.attach)?;
        require_distinct_fields("--columns", &self.reading.columns)?;
        let mut settings = Settings::gather(&self.settings, self.key.as_deref())?;
        if self.key_type.is_some_and(|kind| *settings.key_type.get_or_insert(kind) != kind) {
            bail!(WrongCall("--key-type contradicts the schema file".to_owned()));
        }
        self.threads.start()?;
        let stored = Index::exists(&self.index).then(|| Index::inspect(&self.index)?.searcher()).transpose()?;
        self.expand_folders(inference::takes_pictures(&settings, stored.as_ref().map(Searcher::schema))?)?;
        drop(stored);
        if !Index::exists(&self.index) {
            self.follow_export(&mut settings)?;
            if !self.pictures.is_empty() {
                settings.key.get_or_insert_with(|| pictures::PATH.to_owned());
                settings.key_type.get_or_insert(KeyKind::Text);
            }
        }

        let (index, new_index) = self.open_or_create(&settings)?;
        let mut committed = Totals::default();
        if let Err(error) = self.load(settings, &index, &mut committed) {
            clear_up_after(&error, &index);
            if committed.records() > 0 {
                return Err(anyhow!("{error:#}; earlier commits kept {}", counted(committed.records(), "record")));
            }
            if let Some(new_index) = new_index {
                new_index.remove(index);
            }
            return Err(error);
        }

        let Totals { added, replaced, skipped, unchanged, pruned } = committed;
        let mut sentence = format!("Added {} and replaced {replaced}.", counted(added, "document"));
        if skipped > 0 {
            sentence += &format!(" Skipped {}.", counted(skipped, "bad record"));
        }
        let mut facts = json!({"added": added, "replaced": replaced, "skipped": skipped + unchanged});
        if unchanged > 0 {
            sentence += &format!(" Found {} unchanged.", counted(unchanged, "picture"));
        }
        if self.prune {
            sentence += &format!(" Deleted {pruned}.");
            facts["deleted"] = pruned.into();
        }
        output.outcome(self.json, facts, sentence)
    }

    fn open_or_create(&self, settings: &Settings) -> Result<(Index, Option<NewIndex>)> {
        if !Index::exists(&self.index) {
            match NewIndex::create(&self.index, inference::meant_schema(settings, self)?) {
                // Another add has just created it.
                Err(_) if Index::exists(&self.index) => {}
                created => return Ok(created.map(|(index, new_index)| (index, Some(new_index)))?),
            }
        }
        Ok((Index::open(&self.index)?, None))
    }

    fn load(&self, settings: Settings, index: &Index, committed: &mut Totals) -> Result<()> {
        // The schema can change until the lock is ours.
        let mut writer = self.wait.writer(index)?;
        self.write(settings, (index, &mut writer), &mut Arc::default(), committed)?;
        let progress = Progress::over_bytes(0)?;
        // The marker stands for the whole add, so only the last commit has it.
        committed.count(progress.during(loader::COMMITTING, || self.marker.commit(&mut writer))?);
        progress.during("merging segments", || close_committed(writer));
        Ok(())
    }

    /// Everything but the last commit.
    fn write(
        &self,
        mut settings: Settings,
        (index, writer): (&Index, &mut Writer),
        extractors: &mut Arc<Extractors>,
        committed: &mut Totals,
    ) -> Result<()> {
        if let Some(drafted) = Settings::drafted(writer.schema())? {
            writer.settle_schema(inference::schema(&drafted, self)?)?;
        }
        if self.update && writer.schema().key_kind() == KeyKind::Automatic {
            ensure!(settings.key.is_some(), "--update needs keys; name the field that has them with --key");
            settings.key_type.get_or_insert(KeyKind::Automatic);
        }
        self.declare(&settings, writer)?;
        let extractors = extractors.follow(writer.schema());
        let undeclared = settings.fields.iter().filter(|(_, declared)| declared.0.is_none());
        let searcher = index.searcher()?;
        let known = Known::new(searcher.clone(), writer.schema(), undeclared.map(|(name, _)| name.as_str()));
        Loader::load(self, settings.key.as_deref(), (&searcher, known), (writer, extractors), committed)
    }

    /// Refuses settings that contradict the writer's schema, and adds their new fields to it.
    fn declare(&self, settings: &Settings, writer: &mut Writer) -> Result<()> {
        settings.check_keys(writer.schema())?;
        settings.check_fields(writer.schema())?;
        let new = inference::new_fields(settings, writer.schema(), self)?;
        new.similar.into_iter().try_for_each(|(name, similarity)| writer.add_similarity(name, similarity))?;
        new.ordinary.into_iter().try_for_each(|(name, field_type)| writer.add_field(name, field_type))?;
        writer.reserve_keys_through(settings.highest_key.unwrap_or(-1));
        Ok(())
    }
}
