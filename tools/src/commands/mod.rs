//! A module for each command.

mod add;
mod backup;
mod check;
mod completions;
mod delete;
mod demo;
mod eval;
mod export;
mod get;
mod merge;
mod query_file;
mod reindex;
mod repair;
mod search;
mod serve;
mod stats;
mod writing;

use anyhow::Result;
use pivotry::{Error, Schema, Similarity};

use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    Add(add::Add),
    Search(Box<search::SearchCommand>),
    Serve(serve::Serve),
    Get(get::Get),
    Delete(delete::Delete),
    Stats(stats::StatsCommand),
    Check(check::Check),
    Repair(repair::RepairCommand),
    Merge(merge::Merge),
    Reindex(reindex::Reindex),
    Backup(backup::Backup),
    Export(export::Export),
    Eval(eval::Eval),
    Demo(demo::Demo),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self) -> Result<()> {
        let output = &mut Output::lock();
        let outcome = match self {
            Self::Add(command) => command.run(output),
            Self::Search(command) => command.run(output),
            Self::Serve(command) => command.run(output),
            Self::Get(command) => command.run(output),
            Self::Delete(command) => command.run(output),
            Self::Stats(command) => command.run(output),
            Self::Check(command) => command.run(output),
            Self::Repair(command) => command.run(output),
            Self::Merge(command) => command.run(output),
            Self::Reindex(command) => command.run(output),
            Self::Backup(command) => command.run(output),
            Self::Export(command) => command.run(output),
            Self::Eval(command) => command.run(output),
            Self::Demo(command) => command.run(output),
            Self::Completions(command) => command.run(output),
        };
        outcome.and(output.flush())
    }
}

fn similarity_fields(schema: &Schema) -> Vec<String> {
    schema.similarities().map(|(name, _)| name.to_owned()).collect()
}

/// The similarity field that a flag names.
fn similarity<'a>(schema: &'a Schema, field: &str) -> Result<&'a Similarity, Error> {
    let unknown = || Error::UnknownField { field: field.to_owned(), known: similarity_fields(schema) };
    schema.similarity(field).ok_or_else(unknown)
}
