//! The `pivotry` command, and what the Python package shares with it.

mod arguments;
mod commands;
mod extraction;
pub mod hosting;
mod input;
mod keys;
mod output;
mod settings;

use std::error::Error;
use std::ffi::OsString;
use std::hint::black_box;

use clap::Parser;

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

/// Runs the command as the whole process, and returns its exit code. The first argument is the program's name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // With a handler in place, a write past the limit on a file's size is an error like any other, and no sudden death.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
    // Once glibc has freed a block this large, it stops giving memory back after each batch only to fault it in for the next.
    drop(black_box(Vec::<u8>::with_capacity(16 << 20)));
    match CommandLine::parse_from(arguments).command.run(&mut Output::lock()) {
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
