//! The plugin as one opened index has it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock, Weak};

use tantivy::schema::Schema;
use tantivy::{Index, PluginMergeContext, PluginWriter, PluginWriterContext, SegmentPlugin, SegmentReader};

use super::directory::Keeping;
use super::segment::OpenColumn;
use super::writer::{self, Writer};
use super::{SimilarityField, require_unsorted};
use crate::error::through_tantivy;
use crate::storage::EXTENSION;
use crate::{Error, Result};

/// By address. A query can reach its index's plugins, but tantivy gives no way to downcast one.
static ALL: RwLock<BTreeMap<usize, Weak<Registered>>> = RwLock::new(BTreeMap::new());

pub(super) struct Registered {
    fields: Vec<SimilarityField>,
    directory: Keeping,
    scratch_folder: PathBuf,
}

impl Registered {
    pub fn new(schema: &Schema, directory: Keeping, scratch_folder: PathBuf) -> Result<Arc<Self>> {
        let fields = SimilarityField::all(schema)?;
        if fields.is_empty() {
            return Err(Error::InvalidSchema("it has no field from SimilarityField::declare".to_owned()));
        }
        let plugin = Arc::new(Self { fields, directory, scratch_folder });
        ALL.write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(Arc::as_ptr(&plugin).addr(), Arc::downgrade(&plugin));
        Ok(plugin)
    }

    fn of(index: &Index) -> Result<Arc<Self>> {
        let all = ALL.read().unwrap_or_else(PoisonError::into_inner);
        let mut plugins = index.custom_plugins().iter();
        plugins.find_map(|plugin| all.get(&Arc::as_ptr(plugin).addr())?.upgrade()).ok_or_else(not_opened)
    }

    /// Fails unless the index has the plugin and this very field.
    pub fn require(wanted: &SimilarityField, index: &Index) -> Result<()> {
        Self::of(index)?.own(wanted).map(drop)
    }

    /// A field's column in a segment of any index.
    pub fn open(wanted: &SimilarityField, reader: &SegmentReader) -> Result<Arc<OpenColumn>> {
        let plugin = Self::of(reader.index())?;
        plugin.directory.segment(reader.segment_id()).ok_or_else(not_opened)?.column(plugin.own(wanted)?, reader)
    }

    fn own(&self, wanted: &SimilarityField) -> Result<&SimilarityField> {
        let name = wanted.name();
        match self.fields.iter().find(|own| own.name() == name) {
            Some(own) if own.stamp == wanted.stamp => Ok(own),
            Some(own) => Err(Error::SchemaMismatch(own.similarity().difference(name, wanted.similarity()))),
            None => {
                let known = self.fields.iter().map(|field| field.name().to_owned()).collect();
                Err(Error::UnknownField { field: name.to_owned(), known })
            }
        }
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        ALL.write().unwrap_or_else(PoisonError::into_inner).remove(&std::ptr::from_mut(self).addr());
    }
}

fn not_opened() -> Error {
    Error::Refused("the index was not opened with pivotry's plugin; use Plugin::open".to_owned())
}

impl SegmentPlugin for Registered {
    fn extensions(&self) -> &[&str] {
        &[EXTENSION]
    }

    fn create_writer(&self, context: &PluginWriterContext) -> tantivy::Result<Box<dyn PluginWriter>> {
        require_unsorted(context.segment.index().settings()).map_err(through_tantivy)?;
        Ok(Box::new(Writer::new(&self.fields, &self.scratch_folder)))
    }

    fn merge(&self, context: PluginMergeContext) -> tantivy::Result<()> {
        require_unsorted(context.settings).map_err(through_tantivy)?;
        writer::merge(&self.fields, context.readers, context.target_segment, &self.scratch_folder)
    }
}
