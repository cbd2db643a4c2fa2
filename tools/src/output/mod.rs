//! Results on standard output; progress and messages on standard error.

pub mod documents;
mod draft;
mod escape;
pub mod host;
mod leftovers;
mod progress;
pub mod table;

use std::fmt::{self, Display};
use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::Value;

pub use self::draft::Draft;
pub use self::escape::{shell_word, visible};
pub use self::leftovers::Leftover;
pub use self::progress::Progress;

/// Whoever was reading standard output has read enough, which is no failure.
#[derive(Debug)]
pub struct ClosedPipe;

impl Display for ClosedPipe {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("standard output is closed")
    }
}

impl std::error::Error for ClosedPipe {}

/// Buffered standard output.
pub struct Output {
    writer: BufWriter<Box<dyn Write>>,
    is_terminal: bool,
    /// What a host takes in place of lines of JSON.
    kept: Option<Vec<Value>>,
}

impl Output {
    pub fn lock() -> Self {
        let writer = BufWriter::with_capacity(1 << 16, Box::new(io::stdout().lock()) as _);
        Self { writer, is_terminal: io::stdout().is_terminal(), kept: None }
    }

    pub fn keeping_json() -> Self {
        Self { writer: BufWriter::new(Box::new(io::sink())), is_terminal: false, kept: Some(Vec::new()) }
    }

    pub fn into_json(self) -> Option<Value> {
        self.kept?.pop()
    }

    pub fn line(&mut self, line: impl Display) -> Result<()> {
        writeln!(self.writer, "{line}").map_err(write_error)
    }

    /// A user's text as a line, unchanged unless it could act on a terminal.
    pub fn text(&mut self, text: &str) -> Result<()> {
        if self.is_terminal { self.line(visible(text)) } else { self.line(text) }
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        if let Some(kept) = &mut self.kept {
            kept.push(serde_json::to_value(value)?);
            return Ok(());
        }
        let json = serde_json::to_string(value)?;
        if self.is_terminal { self.line(escape::visible_json(&json)) } else { self.line(json) }
    }

    /// What a command did, for a program or for a person.
    pub fn outcome(&mut self, as_json: bool, facts: impl Serialize, sentence: impl Display) -> Result<()> {
        if as_json { self.json(&facts) } else { self.line(sentence) }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.writer.flush().map_err(write_error)
    }
}

fn write_error(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => anyhow!(ClosedPipe),
        _ => anyhow!(error).context("cannot write to standard output"),
    }
}

/// Writes an error or a warning to standard error, on one line whatever text it quotes.
pub fn report(kind: &str, message: &str) {
    if host::is_hosted() {
        return host::tell(kind, message);
    }
    // If standard error is closed, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{kind}: {}", escape::message_line(message));
}

/// A number of things, such as "1 row" or "2 rows".
pub fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
