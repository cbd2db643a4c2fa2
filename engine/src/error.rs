use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pivotry_codecs::container::{FORMAT_VERSION, OpenError};
use tantivy::TantivyError;
use tantivy::directory::error::{LockError, OpenReadError, OpenWriteError};

use crate::suggestion::did_you_mean;
use crate::{Damage, Key, Unfit};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that can go wrong. Each message is whole: it includes its cause.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The folder holds no index.
    #[error("there is no index in {}", .0.display())]
    NoIndex(PathBuf),
    /// An index cannot be created in a folder that holds anything, another index included.
    #[error("cannot create an index in {}: the folder is not empty", .0.display())]
    NotEmpty(PathBuf),
    /// The index has a writer already, in this process or another.
    #[error("another writer has {} open; try again once it has closed", .0.display())]
    Locked(PathBuf),
    /// The schema contradicts itself or passes a limit.
    #[error("invalid schema: {0}")]
    InvalidSchema(String),
    /// The index was created with another schema.
    #[error("the index has another schema: {0}")]
    SchemaMismatch(String),
    /// The schema has no similarity field of this name.
    #[error("there is no similarity field {field:?}{}; the index has {known:?}", did_you_mean(field, known.iter().map(String::as_str)))]
    UnknownField {
        /// The name that was asked for.
        field: String,
        /// The schema's similarity fields.
        known: Vec<String>,
    },
    /// A field has a custom distance that this process has not registered.
    #[error("field {field:?} uses the custom distance {name:?}, which this program has not registered")]
    MissingDistance {
        /// The similarity field.
        field: String,
        /// The name to give [`register_distance`](crate::register_distance).
        name: String,
    },
    /// A key is absent, too long or of the wrong kind.
    #[error("invalid key: {0}")]
    InvalidKey(String),
    /// No live document has this key.
    #[error("there is no document with key {0}")]
    KeyNotFound(Key),
    /// A document's ordinary fields cannot be stored.
    #[error("invalid document: {0}")]
    InvalidDocument(String),
    /// A document's object or a query does not suit its similarity field.
    #[error("field {field:?} refuses the object{}: {cause}", of_key(key.as_ref()))]
    UnfitObject {
        /// The similarity field.
        field: String,
        /// The document's key, if it came with one.
        key: Option<Key>,
        /// What is wrong with the object.
        cause: Unfit,
    },
    /// Some bytes or pixels are no picture that can be read.
    #[error("cannot read the picture: {0}")]
    InvalidPicture(String),
    /// A model cannot be fetched, read or run, or is not the one that made a field.
    #[error("model {name:?}: {cause}")]
    Model {
        /// Its name on a model hub, or its folder.
        name: String,
        /// What went wrong.
        cause: String,
    },
    /// A search cannot be answered as it stands.
    #[error("invalid search: {0}")]
    InvalidSearch(String),
    /// A filter cannot be read, or could match more than it says.
    #[error("invalid filter: {0}")]
    InvalidFilter(String),
    /// A search took longer than it was allowed. It gives no hits, since they might not be the best.
    #[error("the search did not finish within its deadline of {0:?}")]
    DeadlinePassed(Duration),
    /// An [`Interrupt`](crate::Interrupt), or the function that [watches](crate::Join::watch) a join, asked for the end.
    #[error("the work was stopped")]
    Stopped,
    /// A [custom distance](crate::CustomDistance) failed, with this.
    #[error("a custom distance failed: {0}")]
    Distance(Arc<dyn std::error::Error + Send + Sync>),
    /// The function that was to re-rank the hits failed, with this.
    #[error("re-ranking failed: {0}")]
    Reranker(Arc<dyn std::error::Error + Send + Sync>),
    /// One search of a batch is at fault.
    #[error("query {number} (counting from 0): {cause}")]
    InBatch {
        /// Its index in the batch.
        number: usize,
        /// Its error.
        cause: Box<Error>,
    },
    /// The writer cannot do this as things stand. Nothing has changed.
    #[error("{0}")]
    Refused(String),
    /// Building a segment panicked, most likely in a custom distance.
    #[error("building a segment panicked: {0}")]
    Panicked(String),
    /// An earlier failure to write has ended this writer.
    #[error(
        "this writer stopped after a failed or interrupted write; drop it and open another, which starts from the last commit"
    )]
    WriterStopped,
    /// A file is missing, or is not what was written.
    #[error(transparent)]
    Damaged(#[from] Damage),
    /// The index is whole, but in a format that this build does not know.
    #[error("the index has format version {0}, but this build of pivotry reads version {FORMAT_VERSION}")]
    FormatVersion(u32),
    /// The operating system refused a read or a write.
    #[error("could not read or write the index: {0}")]
    Io(Arc<io::Error>),
    /// tantivy failed in a way that has no other name here.
    #[error("the segment layer failed: {0}")]
    Internal(String),
}

fn of_key(key: Option<&Key>) -> String {
    key.map(|key| format!(" of key {key}")).unwrap_or_default()
}

/// Adds the path, which the operating system's errors lack.
pub(crate) fn at_path(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

impl From<Arc<io::Error>> for Error {
    /// Unwraps those of our errors that had to cross tantivy as I/O errors.
    fn from(error: Arc<io::Error>) -> Self {
        let ours = error.get_ref().and_then(|inner| {
            inner.downcast_ref::<Self>().cloned().or_else(|| inner.downcast_ref().cloned().map(Self::Damaged))
        });
        ours.unwrap_or(Self::Io(error))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Arc::new(error).into()
    }
}

impl From<OpenError> for Error {
    fn from(error: OpenError) -> Self {
        match error {
            OpenError::Damaged(damage) => Self::Damaged(damage),
            OpenError::Version { found } => Self::FormatVersion(found),
        }
    }
}

impl From<TantivyError> for Error {
    fn from(error: TantivyError) -> Self {
        match error {
            TantivyError::IoError(io_error)
            | TantivyError::OpenReadError(OpenReadError::IoError { io_error, .. })
            | TantivyError::OpenWriteError(OpenWriteError::IoError { io_error, .. })
            | TantivyError::LockFailure(LockError::IoError(io_error), _) => io_error.into(),
            TantivyError::OpenReadError(OpenReadError::FileDoesNotExist(path)) => {
                Damage::new(&path.file_name().unwrap_or_default().to_string_lossy(), "it is missing").into()
            }
            other => Self::Internal(other.to_string()),
        }
    }
}

/// Wraps an error so that it comes out of tantivy unchanged.
pub(crate) fn through_tantivy(error: impl Into<Error>) -> TantivyError {
    io::Error::other(error.into()).into()
}

/// Makes an error of a panic, unless it carries one. What the work was changing must not be used after one.
pub(crate) fn catching_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        if let Some(error) = panic.downcast_ref::<Error>() {
            return Err(error.clone());
        }
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Panicked(message.unwrap_or("it left no message").to_owned()))
    })
}
