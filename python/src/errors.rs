//! Errors as the exceptions of `pivotry.errors`.

use std::io;

use pivotry::Error;
use pyo3::prelude::*;

/// The exception for a fault that the engine has no name for.
#[derive(Clone, Copy)]
pub enum Blame {
    Query,
    Document,
    Schema,
}

impl Blame {
    /// An exception of Python's own comes back as it was raised.
    pub fn raise(self, py: Python, error: impl Into<anyhow::Error>) -> PyErr {
        let error = error.into();
        let ours = error.chain().find_map(|cause| cause.downcast_ref::<Error>()).map(within_batch);
        let foreign = match ours {
            Some(Error::Distance(cause) | Error::Reranker(cause)) => cause.downcast_ref::<PyErr>(),
            _ => error.chain().find_map(|cause| cause.downcast_ref()),
        };
        let message = format!("{error:#}");
        match (foreign, ours, error.chain().find_map(|cause| cause.downcast_ref::<io::Error>())) {
            (Some(raised), ..) => raised.clone_ref(py),
            (_, None, Some(failed)) => io::Error::new(failed.kind(), message).into(),
            _ => exception(py, ours.and_then(class).unwrap_or(self.class()), message),
        }
    }

    fn class(self) -> &'static str {
        match self {
            Self::Query => "QueryError",
            Self::Document => "DocumentError",
            Self::Schema => "SchemaError",
        }
    }
}

fn within_batch(error: &Error) -> &Error {
    if let Error::InBatch { cause, .. } = error { cause } else { error }
}

fn class(error: &Error) -> Option<&'static str> {
    Some(match error {
        Error::UnknownField { .. } | Error::UnfitObject { .. } | Error::InvalidKey(_) | Error::InvalidPicture(_) => {
            return None;
        }
        Error::NoIndex(_) => "NoIndexError",
        Error::NotEmpty(_) => "NotEmptyError",
        Error::Locked(_) => "LockedError",
        Error::InvalidSchema(_) | Error::SchemaMismatch(_) | Error::MissingDistance { .. } => "SchemaError",
        Error::KeyNotFound(_) => "KeyNotFoundError",
        Error::InvalidDocument(_) => "DocumentError",
        Error::InvalidSearch(_) | Error::InvalidFilter(_) => "QueryError",
        Error::Model { .. } => "ModelError",
        Error::DeadlinePassed(_) => "DeadlineError",
        Error::Refused(_) | Error::WriterStopped | Error::Stopped => "StateError",
        Error::Damaged(_) | Error::FormatVersion(_) => "DamageError",
        Error::Io(_) => "StorageError",
        _ => "Error",
    })
}

pub fn exception(py: Python, class: &str, message: impl Into<String>) -> PyErr {
    let made = py.import("pivotry.errors").and_then(|errors| errors.getattr(class)?.call1((message.into(),)));
    made.map_or_else(|error| error, PyErr::from_value)
}

pub fn warn(py: Python, messages: Vec<String>) -> PyResult<()> {
    messages
        .into_iter()
        .try_for_each(|message| py.import("pivotry.errors")?.call_method1("_warn", (message,)).map(drop))
}
