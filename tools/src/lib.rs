//! The `pivotry` command, and what the Python package shares with it.

mod arguments;
mod commands;
mod extraction;
pub mod hosting;
mod input;
mod keys;
mod models;
mod output;
mod settings;

use std::error::Error;
use std::ffi::OsString;
use std::hint::black_box;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, CommandFactory, FromArgMatches, Parser};

use crate::arguments::WrongCall;
use crate::commands::Command;
use crate::output::{ClosedPipe, Output};

/// Similarity search over an index in a folder
#[derive(Parser)]
#[command(name = "pivotry", version, after_help = "New here? Run `pivotry demo`.")]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

impl CommandLine {
    /// Refuses hidden flags, which are those of a search's question that a command does not take.
    fn read(arguments: impl IntoIterator<Item = OsString>) -> Result<Command, clap::Error> {
        let mut line = Self::command();
        let matches = line.try_get_matches_from_mut(arguments)?;
        if let Some((name, given)) = matches.subcommand()
            && let Some(command) = line.find_subcommand_mut(name)
        {
            let is_refused = |flag: &&Arg| {
                flag.is_hide_set() && given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
            };
            let refused = command.get_arguments().find(is_refused).and_then(Arg::get_long).map(str::to_owned);
            if let Some(flag) = refused {
                let fault = format!("{name} takes no --{flag}; that is a flag of search");
                return Err(command.error(ErrorKind::UnknownArgument, fault));
            }
        }
        Self::from_arg_matches(&matches).map(|line| line.command)
    }
}

/// Runs the command as the whole process, and returns its exit code. The first argument is the program's name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // With a handler in place, a write past the limit on a file's size is an error like any other, and no sudden death.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
    // Once glibc has freed a block this large, it stops giving memory back after each batch only to fault it in for the next.
    drop(black_box(Vec::<u8>::with_capacity(16 << 20)));
    let command = CommandLine::read(arguments).unwrap_or_else(|error| error.exit());
    match as_one_call(|| command.run(&mut Output::lock())) {
        Ok(()) => 0,
        Err(error) if error.is::<ClosedPipe>() => 0,
        Err(error) => {
            let is_damage =
                |cause: &(dyn Error + 'static)| matches!(cause.downcast_ref(), Some(pivotry::Error::Damaged(_)));
            let advice = if error.chain().any(is_damage) { "; `pivotry repair` says what can be saved" } else { "" };
            output::report("error", &format!("{error:#}{advice}"));
            if error.is::<WrongCall>() { 2 } else { 1 }
        }
    }
}

/// Models and copies of files last as long as the work, since a later call may find other bytes under their names.
fn as_one_call<T>(work: impl FnOnce() -> T) -> T {
    let outcome = models::sharing(work);
    input::forget_copies();
    outcome
}

/// What this crate keeps under a lock is whole between any two statements, so a panic elsewhere spoils nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
