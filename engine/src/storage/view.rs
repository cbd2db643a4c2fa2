use std::io::{self, BufWriter, ErrorKind};
use std::path::Path;
use std::sync::{Arc, Mutex};

use tantivy::directory::error::{DeleteError, OpenReadError, OpenWriteError};
use tantivy::directory::{FileHandle, WatchCallback, WatchHandle, WritePtr};
use tantivy::store::{Compressor, ZstdCompressor};
use tantivy::{Directory, IndexSettings};

use super::{Folder, NewFiles, StoredFields, lock, meta};
use crate::{Result, Schema};

/// A hit's fields cost the unpacking of one block. A compact index keeps tantivy's, which is four times as large.
const STORE_BLOCK: usize = 4 << 10;

/// A folder as tantivy sees it. It reads verified files and writes those of one job, and can commit, sync and remove
/// nothing: its `meta.json` is a copy in memory.
#[derive(Clone, Debug)]
pub(crate) struct View {
    folder: Folder,
    meta: Arc<Mutex<Vec<u8>>>,
    new_files: Option<Arc<NewFiles>>,
}

impl View {
    pub fn for_reading(folder: &Folder, meta: Vec<u8>) -> Self {
        Self { folder: folder.clone(), meta: Arc::new(Mutex::new(meta)), new_files: None }
    }

    pub fn for_writing(files: &Arc<NewFiles>) -> Self {
        Self { new_files: Some(files.clone()), ..Self::for_reading(files.folder(), Vec::new()) }
    }

    /// An index that has no segments, through which those of a schema are read or written.
    pub fn into_index(self, schema: &Schema) -> Result<tantivy::Index> {
        // Without that thread, a segment that is dropped unfinished has stopped writing.
        let mut settings = IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        // Even a document with no fields takes four bytes under LZ4.
        if schema.similarities().any(|(_, similarity)| similarity.is_compact()) {
            settings.docstore_compression = Compressor::Zstd(ZstdCompressor::default());
        } else {
            settings.docstore_blocksize = STORE_BLOCK;
        }
        Ok(tantivy::Index::create(self, StoredFields::tantivy_schema(schema), settings)?)
    }
}

impl Directory for View {
    /// A missing file is a plain error, or tantivy would take missing positions for empty ones.
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        let name = path.to_string_lossy();
        if let Some(file) = self.new_files.as_ref().and_then(|files| files.unpacked(&name)) {
            return Ok(Arc::new(file));
        }
        let file = self.folder.open_file(&name);
        file.map_err(|error| OpenReadError::wrap_io_error(io::Error::other(error), path.to_owned()))
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        let files = self.new_files.as_ref().ok_or(ErrorKind::Unsupported.into());
        let file = files.and_then(|files| files.create(&path.to_string_lossy()));
        Ok(BufWriter::new(Box::new(file.map_err(|error| OpenWriteError::wrap_io_error(error, path.to_owned()))?)))
    }

    /// The only other file that tantivy reads and writes whole is its list of those that it may remove.
    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        let meta = (path == Path::new(meta::FILE)).then(|| lock(&self.meta).clone());
        meta.ok_or_else(|| OpenReadError::FileDoesNotExist(path.to_owned()))
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        if path == Path::new(meta::FILE) {
            data.clone_into(&mut lock(&self.meta));
        }
        Ok(())
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        Ok(self.folder.size(&path.to_string_lossy()).is_ok())
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        Err(DeleteError::IoError { io_error: Arc::new(ErrorKind::Unsupported.into()), filepath: path.to_owned() })
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}
