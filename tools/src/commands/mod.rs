//! A module for each command.

pub mod add;
mod backup;
mod check;
mod completions;
mod delete;
mod demo;
mod eval;
mod export;
mod get;
pub mod join;
mod label;
mod merge;
pub mod query_file;
pub mod reindex;
mod repair;
mod reverse;
pub mod search;
mod serve;
pub mod stats;
mod writing;

use anyhow::{Result, bail};
use clap::{Arg, Args};
use pivotry::{Error, Schema, Similarity};

use crate::output::Output;
use crate::settings::measures;

#[derive(clap::Subcommand)]
pub enum Command {
    Add(add::Add),
    Search(Box<search::SearchCommand>),
    Join(Box<join::JoinCommand>),
    Reverse(Box<reverse::ReverseCommand>),
    Label(Box<label::LabelCommand>),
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
    pub fn run(self, output: &mut Output) -> Result<()> {
        let outcome = match self {
            Self::Add(command) => command.run(output),
            Self::Search(command) => command.run(output),
            Self::Join(command) => command.run(output),
            Self::Reverse(command) => command.run(output),
            Self::Label(command) => command.run(output),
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
pub fn similarity<'a>(schema: &'a Schema, field: &str) -> Result<&'a Similarity, Error> {
    let unknown = || match schema.draft() {
        Some(_) => Error::Refused("the index has had no document yet".to_owned()),
        None => Error::UnknownField { field: field.to_owned(), known: similarity_fields(schema) },
    };
    schema.similarity(field).ok_or_else(unknown)
}

/// The field that is meant when `flag` names none.
pub fn only_similarity_field(schema: &Schema, flag: &str) -> Result<String> {
    match <[String; 1]>::try_from(Vec::from_iter(measures(schema)?.into_iter().map(|(name, _)| name))) {
        Ok([name]) => Ok(name),
        Err(names) if names.is_empty() => bail!("the index has no similarity field"),
        Err(names) => bail!("the index has the similarity fields {names:?}; name one with {flag}"),
    }
}

/// For a command that takes only these flags of a search's question, some with a help of their own. It hides the rest.
fn with_question_flags(flags: &'static [(&str, Option<&str>)]) -> impl FnMut(Arg) -> Arg {
    let question = search::Question::augment_args(clap::Command::new("search"));
    move |arg| match flags.iter().find(|(id, _)| arg.get_id() == id) {
        Some(&(_, help)) => help.into_iter().fold(arg, Arg::help),
        None if question.get_arguments().any(|own| own.get_id() == arg.get_id()) => arg.hide(true),
        None => arg,
    }
}
