//! `pivotry reindex`

mod stored;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use pivotry::{Document, Error, FieldType, Index, Interrupt, Kind, Schema, Searcher, Similarity, Writer};

use self::stored::{InIndex, with_objects_from_json, with_objects_made_anew};
use super::stats::print_shape;
use super::writing::{Wait, close_committed};
use crate::arguments::{Threads, WrongCall};
use crate::extraction::{Extractors, source_field, source_type};
use crate::output::{self, Output, Progress};
use crate::settings::{FieldSettings, SettingFlags, Settings, keyed};

const EXAMPLES: &str = "\
Examples:
  pivotry reindex shop --similar embedding=dot:napp
  pivotry reindex shop --similar name=levenshtein --drop price
  pivotry reindex shop --language english --field brand=keyword
  pivotry reindex shop --compact";

/// Build the index anew with other settings, and switch to it in one commit; what is not named stays as it is
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Reindex {
    /// The index's folder
    index: PathBuf,
    #[command(flatten)]
    settings: SettingFlags,
    /// Remove this field, with its values, from every document
    #[arg(long, value_name = "FIELD")]
    drop: Vec<String>,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    threads: Threads,
    /// Print {"documents", "segments", "bytes"}
    #[arg(long)]
    json: bool,
}

/// What a reindex changes.
pub struct Reindexing {
    settings: Settings,
    drop: Vec<String>,
}

impl Reindex {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let reindexing = Reindexing::new(Settings::gather(&self.settings, None)?, self.drop)?;
        self.threads.start()?;
        let index = Index::open(&self.index)?;
        let mut writer = self.wait.writer(&index)?;
        Progress::over_bytes(0)?.during("building the index anew", || {
            reindexing.run(&index, &mut writer).map(|()| close_committed(writer))
        })?;
        print_shape(&index, "Reindexed", self.json, output)
    }
}

impl Reindexing {
    /// Takes up the `settings`, and removes the fields to `drop`.
    pub fn new(settings: Settings, drop: Vec<String>) -> Result<Self> {
        if let Some(name) = drop.iter().find(|name| settings.field(name).is_some()) {
            bail!(WrongCall(format!("the field {name:?} cannot be both dropped and a similarity field")));
        }
        if let Some((name, _)) = settings.declared().find(|(name, _)| drop.iter().any(|dropped| dropped == name)) {
            bail!(WrongCall(format!("the field {name:?} cannot be both dropped and declared")));
        }
        Ok(Self { settings, drop })
    }

    /// Builds the index anew with its writer, and commits.
    pub fn run(&self, index: &Index, writer: &mut Writer) -> Result<()> {
        ensure!(writer.schema().draft().is_none(), "the index has had no document yet; create it anew");
        let (old, new) = (writer.schema().clone(), self.new_schema(&self.settings, &index.searcher()?)?);

        let from_json =
            new.similarities().filter(|(name, field)| old.similarity(name).is_none() && field.recipe().is_none());
        let from_json = Vec::from_iter(from_json.map(|(name, field)| (name.to_owned(), field.kind())));
        let is_made_alike = |name: &str| {
            let making = |schema: &Schema| {
                schema.similarity(name).map(|field| (field.recipe().cloned(), field.source().map(str::to_owned)))
            };
            making(&old) == making(&new)
        };
        let mut extractors = Extractors::new(&new);
        extractors.retain(|made| !is_made_alike(&made.name));
        Ok(writer.reindex_in_batches(new, extractors.batch_size(), |documents| {
            Interrupt::check()?;
            let kept = |document| self.drop.iter().fold(document, |document: Document, name| document.without(name));
            let parsed = |document| {
                from_json
                    .iter()
                    .try_fold(document, |document, (name, kind)| with_objects_from_json(document, name, *kind))
            };
            let made = with_objects_made_anew(documents.into_iter().map(kept), &extractors);
            made.map_err(|error| Error::InvalidDocument(format!("{error:#}")))?.into_iter().map(parsed).collect()
        })?)
    }

    fn new_schema(&self, settings: &Settings, searcher: &Searcher) -> Result<Schema> {
        let old = searcher.schema();
        settings.check_keys(old)?;
        for name in &self.drop {
            ensure!(old.key_field() != Some(name), "the field {name:?} is the key, which cannot be dropped");
            let is_declared = old.similarity(name).is_some() || old.field_type(name).is_some();
            let is_known = is_declared || InIndex { searcher, name }.is_in_any_document()?;
            ensure!(is_known, "no document has a field {name:?} to drop");
        }

        let mut schema = keyed(old.key_field(), old.key_kind()).analyser(settings.language.unwrap_or(old.analyser()));
        for (name, stored) in old.similarities().filter(|(name, _)| !self.drops(name)) {
            let stated = settings.field(name).cloned().unwrap_or(FieldSettings::unnamed(settings.all_compact));
            schema = schema.similar(name, stated.over(stored)?.similarity(name, &InIndex { searcher, name })?);
        }
        for (name, stated) in settings.similar.iter().filter(|(name, _)| old.similarity(name).is_none()) {
            ensure!(old.key_field() != Some(name), "the field {name:?} is the key, and cannot be a similarity field");
            let examples = InIndex { searcher, name };
            let similarity = stated.clone().similarity(name, &examples)?;
            let source = source_field(name, &similarity);
            if !(InIndex { searcher, name: source }).is_in_any_document()? {
                output::report("warning", &format!("no document has a field {source:?}, so it starts empty"));
            }
            schema = schema.similar(name, similarity);
        }
        let new = &schema.clone().build()?;
        for (name, source) in new.similarities().filter_map(|(name, field)| Some((name, field.source()?))) {
            ensure!(!self.drops(source), "the field {source:?} cannot be dropped, since {name:?} is made from it");
        }
        let fields = self.ordinary_fields(settings, old, new);
        Ok(fields.into_iter().fold(schema, |schema, (name, field_type)| schema.field(name, field_type)).build()?)
    }

    /// Those that are stated, and those of the `old` schema that still suit the `new` one's similarity fields.
    fn ordinary_fields(&self, settings: &Settings, old: &Schema, new: &Schema) -> Vec<(String, FieldType)> {
        let suits = |name: &str, field_type: FieldType| {
            let takes_words = |similarity: &Similarity| similarity.kind() == Kind::Text && field_type.is_text();
            new.similarity(name).is_none_or(|similarity| similarity.shares_its_name() || takes_words(similarity))
        };
        let kept = old.fields().filter(|&(name, field_type)| !self.drops(name) && suits(name, field_type));
        // An undeclared string that becomes an object keeps its words.
        let was_undeclared = |name: &str| old.similarity(name).is_none() && old.field_type(name).is_none();
        let words = |field: &Similarity| (field.kind() == Kind::Text).then_some(FieldType::Text);
        let strings = new.similarities().filter_map(|(name, field)| Some((name, words(field).or(source_type(field))?)));
        let strings = strings.filter(|&(name, _)| was_undeclared(name));
        let unstated = kept.chain(strings).filter(|(name, _)| settings.declaration(name).is_none());
        unstated.chain(settings.declared()).map(|(name, field_type)| (name.to_owned(), field_type)).collect()
    }

    fn drops(&self, name: &str) -> bool {
        self.drop.iter().any(|dropped| dropped == name)
    }
}
