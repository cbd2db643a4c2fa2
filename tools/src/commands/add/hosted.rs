//! Creating an index and adding to it, for a program that has the writer.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use pivotry::{Index, KeyKind, Writer};

use super::loader::Totals;
use super::{Add, inference};
use crate::extraction::Extractors;
use crate::input::{Chunk, Lent, Reading};
use crate::settings::Settings;

/// The field in which a record brings its own key, if the index's are automatic.
pub const OWN_KEY: &str = "#key";

/// What to add.
pub struct Addition(Add);

impl Addition {
    /// A file or a folder, as the command reads it.
    pub fn of_path(path: PathBuf) -> Self {
        Self(Add { files: vec![path], ..Add::default() })
    }

    /// Records in memory, which messages call by this name.
    pub fn of_chunks(name: &str, chunks: impl Iterator<Item = Result<Chunk>> + Send + 'static) -> Self {
        Self(Add { files: vec![name.into()], reading: Reading::with(Lent::new(chunks)), ..Add::default() })
    }

    /// Gives the records to the writer, which does not commit. Returns how many bad ones were skipped.
    ///
    /// The `extractors` are those of the last call, so that a model is loaded once.
    pub fn write(
        self,
        (index, writer): (&Index, &mut Writer),
        extractors: &mut Arc<Extractors>,
        (update, skip_bad): (bool, bool),
    ) -> Result<u64> {
        let (mut add, mut settings, mut totals) = (self.0, Settings::default(), Totals::default());
        (add.update, add.reading.skip_bad) = (update, skip_bad);
        if add.reading.lent.is_none() {
            let takes_pictures = inference::takes_pictures(&settings, Some(writer.schema()))?;
            add.expand_folders(takes_pictures)?;
        }
        if writer.schema().key_kind() == KeyKind::Automatic {
            (settings.key, settings.key_type) = (Some(OWN_KEY.to_owned()), Some(KeyKind::Automatic));
        }
        let was_draft = writer.schema().draft().is_some();
        let written = add.write(settings, (index, writer), extractors, &mut totals);
        if was_draft && written.is_err() {
            // Bad data must not settle the schema. Should this fail, the writer has stopped.
            _ = writer.rollback();
        }
        written.map(|()| totals.skipped)
    }
}

impl Settings {
    /// Creates an index. If only data can show a width or the type of the keys, the first add settles its schema.
    pub fn create(&self, folder: &Path) -> Result<Index> {
        let make = |settings: &Self| inference::schema(settings, &Add::default());
        let index = Index::create(folder, if self.are_complete() { make(self)? } else { self.draft(make)? })?;
        if let Some(highest) = self.highest_key {
            let mut writer = index.writer()?;
            writer.reserve_keys_through(highest);
            writer.commit()?;
        }
        Ok(index)
    }

    /// Refuses an index that contradicts them, and gives it the fields that it lacks.
    pub fn apply_to(&self, index: &Index) -> Result<()> {
        let schema = index.searcher()?.schema().clone();
        if let Some(drafted) = Self::drafted(&schema)? {
            return drafted.require_same(self);
        }
        self.check_keys(&schema)?;
        self.check_fields(&schema)?;
        let lacks_similar = self.similar.iter().any(|(name, _)| schema.similarity(name).is_none());
        if lacks_similar || self.declared().any(|(name, _)| schema.field_type(name).is_none()) {
            let mut writer = index.writer()?;
            Add::default().declare(self, &mut writer)?;
            writer.commit()?;
            writer.close()?;
        }
        Ok(())
    }
}
