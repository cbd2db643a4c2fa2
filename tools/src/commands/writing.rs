//! What the commands that change an index share.

use std::time::Duration;

use anyhow::{Result, anyhow};
use pivotry::{Changes, Document, Error, Index, Object, Writer};

use crate::output;

#[derive(Default, clap::Args)]
pub struct Wait {
    /// If another writer has the index, wait this long for it to close [default: fail at once]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    wait: Option<Duration>,
}

impl Wait {
    /// Tells a second writer about the flag.
    pub fn writer(&self, index: &Index) -> Result<Writer> {
        index.writer_within(self.wait.unwrap_or_default()).map_err(|error| match (&error, self.wait) {
            (Error::Locked(_), None) => anyhow!("{error}, or give --wait SECONDS"),
            (Error::Locked(_), Some(waited)) => {
                anyhow!("{error}, or give a longer --wait than {}", waited.as_secs_f64())
            }
            _ => error.into(),
        })
    }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds >= 0.0).ok_or("expected a number, at least 0")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

#[derive(Default, clap::Args)]
pub struct Marker {
    /// A text to record with the last commit, such as a place in a log; stats shows it
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true, value_parser = parse_marker)]
    pub marker: Option<String>,
}

impl Marker {
    pub fn commit(&self, writer: &mut Writer) -> Result<Changes, Error> {
        match &self.marker {
            Some(marker) => writer.commit_with_marker(marker),
            None => writer.commit(),
        }
    }
}

/// The writer would refuse a long marker only once all the work is done.
fn parse_marker(text: &str) -> Result<String, String> {
    let limit = Writer::MAX_MARKER_BYTES;
    if text.len() <= limit { Ok(text.to_owned()) } else { Err(format!("a marker has at most {limit} bytes")) }
}

/// Gives a document the objects that its record has for each field. In an update, none take away those that are stored.
pub fn with_objects<'r>(
    mut document: Document<'r>,
    fields: impl Iterator<Item = (&'r str, Option<Vec<Object<'r>>>)>,
    is_update: bool,
) -> Document<'r> {
    for (field, objects) in fields {
        if is_update && objects.as_ref().is_some_and(Vec::is_empty) {
            document = document.without_objects(field);
        }
        document = objects.into_iter().flatten().fold(document, |document, object| document.with_object(field, object));
    }
    document
}

/// Gives back the room that a failed write took. A writer that has stopped removes nothing, but the next one does.
pub fn clear_up_after(error: &anyhow::Error, index: &Index) {
    if matches!(error.downcast_ref(), Some(Error::Io(_))) {
        drop(index.writer());
    }
}

/// Waits for merges. Their failure is only a warning: the commit stands, and a retry would repeat it.
pub fn close_committed(writer: Writer) {
    if let Err(error) = writer.close() {
        output::report("warning", &format!("the changes are committed, but merging segments failed: {error}"));
    }
}
