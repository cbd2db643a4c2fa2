//! Kinds of argument that several commands share.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Context, Result};

/// A call that is wrong whatever the index holds, in a way that the argument parser cannot see.
#[derive(Debug)]
pub struct WrongCall(pub String);

impl Display for WrongCall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for WrongCall {}

/// An argument of the form `FIELD=VALUE`.
#[derive(Clone)]
pub struct ForField<T> {
    pub field: String,
    pub value: T,
}

impl<T: FromStr<Err: Display>> FromStr for ForField<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('=') {
            Some((field, value)) if !field.is_empty() && !value.is_empty() => {
                Ok(Self { field: field.to_owned(), value: value.parse().map_err(|error| format!("{error}"))? })
            }
            _ => Err("expected a field's name, then =, then a value".to_owned()),
        }
    }
}

/// Refuses a repeatable `flag` that names one field twice.
pub fn require_distinct_fields<T>(flag: &str, arguments: &[ForField<T>]) -> Result<(), WrongCall> {
    for (seen, argument) in arguments.iter().enumerate() {
        if arguments[..seen].iter().any(|earlier| earlier.field == argument.field) {
            return Err(WrongCall(format!("{flag} names the field {:?} twice", argument.field)));
        }
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct Threads {
    /// How many threads to use [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    /// Sizes the pool in which the engine builds indexes and answers batches.
    pub fn start(&self) -> Result<()> {
        let Some(threads) = self.threads else { return Ok(()) };
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global().context("cannot start the threads")
    }
}
