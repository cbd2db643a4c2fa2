//! Similarity search in a tantivy index that your program creates and writes itself.
//!
//! [`SimilarityField`] declares a field and adds objects to documents. [`Plugin`] creates or opens the index, which is
//! then tantivy's in every way. [`Nearest`] and [`Closeness`] are queries like any other of tantivy's.
//!
//! Where one of this crate's errors comes out of tantivy, [`Error::from`] gives it back.

mod closeness;
mod directory;
mod field;
mod nearest;
mod probe;
mod registered;
mod segment;
mod writer;

use std::path::PathBuf;
use std::sync::Arc;

pub use closeness::Closeness;
use directory::Keeping;
pub use field::SimilarityField;
pub use nearest::Nearest;
use registered::Registered;
use tantivy::schema::Schema;
use tantivy::{Directory, Index, IndexSettings, SegmentPlugin, TantivyError};

use crate::storage::EXTENSION;
use crate::{Error, Result};

/// Creates and opens tantivy indexes that have similarity fields.
///
/// tantivy would open a plugin's files only on first use, when a merge may have removed them. So this also wraps the
/// index's directory, and every reader of the index is safe as it is.
#[derive(Clone, Default)]
#[must_use]
pub struct Plugin {
    scratch_folder: Option<PathBuf>,
    others: Vec<Arc<dyn SegmentPlugin>>,
}

impl Plugin {
    /// A plugin that spills to the system's temporary folder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets where large segments keep their objects while they are built, in files that have no name.
    pub fn with_scratch_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { scratch_folder: Some(folder.into()), ..self }
    }

    /// Registers another plugin as well. tantivy fixes an index's plugins when it is created.
    pub fn beside(mut self, other: Arc<dyn SegmentPlugin>) -> Self {
        self.others.push(other);
        self
    }

    /// Opens the index in `directory`, which must have this schema, or creates it with these settings.
    ///
    /// # Errors
    ///
    /// [`Refused`](crate::Error::Refused) for sorted settings, [`InvalidSchema`](crate::Error::InvalidSchema) without a
    /// similarity field, and [`SchemaMismatch`](crate::Error::SchemaMismatch).
    pub fn open_or_create(
        &self,
        directory: impl Into<Box<dyn Directory>>,
        schema: Schema,
        settings: IndexSettings,
    ) -> Result<Index> {
        let directory = directory.into();
        require_unsorted(&settings)?;
        if Index::exists(directory.as_ref()).map_err(TantivyError::from)? {
            let index = self.open(directory)?;
            return field::require_same_fields(&index.schema(), &schema).map(|()| index);
        }
        let directory = Keeping::new(directory);
        let plugins = self.plugins(&schema, &directory)?;
        let builder = Index::builder().schema(schema).settings(settings);
        Ok(plugins.fold(builder, |builder, plugin| builder.register_plugin(plugin)).open_or_create(directory)?)
    }

    /// Opens an index that [`open_or_create`](Self::open_or_create) made. Its schema has the fields' settings.
    ///
    /// # Errors
    ///
    /// [`Refused`](crate::Error::Refused) if there is no index, or one that is sorted or was created without the
    /// plugin. [`MissingDistance`](crate::Error::MissingDistance).
    pub fn open(&self, directory: impl Into<Box<dyn Directory>>) -> Result<Index> {
        let directory = Keeping::new(directory.into());
        if !Index::exists(&directory).map_err(TantivyError::from)? {
            return Err(Error::Refused("the directory holds no tantivy index".to_owned()));
        }
        let mut index = Index::open(directory.clone())?;
        require_unsorted(index.settings())?;
        if !index.load_metas()?.persisted_custom_extensions.iter().any(|extension| extension == EXTENSION) {
            return Err(Error::Refused(
                "the index was created without pivotry's plugin, and tantivy cannot add one later".to_owned(),
            ));
        }
        self.plugins(&index.schema(), &directory)?.for_each(|plugin| index.register_plugin(plugin));
        Ok(index)
    }

    fn plugins(
        &self,
        schema: &Schema,
        directory: &Keeping,
    ) -> Result<impl Iterator<Item = Arc<dyn SegmentPlugin>> + use<>> {
        let scratch_folder = self.scratch_folder.clone().unwrap_or_else(std::env::temp_dir);
        let own: Arc<dyn SegmentPlugin> = Registered::new(schema, directory.clone(), scratch_folder)?;
        Ok([own].into_iter().chain(self.others.clone()))
    }
}

/// tantivy does not tell a plugin where a sorted merge puts each document.
fn require_unsorted(settings: &IndexSettings) -> Result<()> {
    let how = match &settings.sort_by_field {
        Some(sort) => format!("by {:?}", sort.field),
        None if settings.manual_doc_id_mapping => "by a manual mapping".to_owned(),
        None => return Ok(()),
    };
    Err(Error::Refused(format!("a sorted index cannot have similarity fields, and this one is sorted {how}")))
}
