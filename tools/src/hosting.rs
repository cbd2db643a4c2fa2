//! The command's readers, settings and questions, for the Python package. Other programs should use the crate `pivotry`.

use std::ffi::OsString;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::CommandLine;
pub use crate::arguments::ForField;
use crate::arguments::WrongCall;
pub use crate::commands::add::hosted::{Addition, OWN_KEY};
pub use crate::commands::join::Pairing;
pub use crate::commands::query_file::queries_in_a_chunk;
pub use crate::commands::reindex::Reindexing;
pub use crate::commands::search::{Given, Layout, Parts, Question, ShownAnswer};
pub use crate::commands::stats::json as stats_json;
pub use crate::commands::{only_similarity_field, similarity};
pub use crate::extraction::{Extractors, objects_field};
pub use crate::input::{Chunk, Datum};
use crate::output::Output;
pub use crate::output::documents::all_fields;
pub use crate::output::host::hosted;
pub use crate::settings::{Settings, distances, field_of_bare, kind_in_records};

/// Runs a command whose arguments ask for JSON, and returns what it would have printed. Call it within [`hosted`].
pub fn run(arguments: Vec<OsString>) -> Result<Value> {
    let line = CommandLine::read(["pivotry".into()].into_iter().chain(arguments));
    let first_line = |error: clap::Error| error.to_string().lines().next().unwrap_or_default().replace("error: ", "");
    let mut output = Output::keeping_json();
    line.map_err(|error| WrongCall(first_line(error)))?.run(&mut output)?;
    output.into_json().context("the command gave no result")
}
