//! Times searches through pivotry's public API, for the harness in `benches/harness`.

mod black_box;
mod passes;
mod queries;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
enum Command {
    /// Prints the kernel level, then answers each JSON line on standard input with one timed pass
    Search {
        /// An index with integer keys
        index: PathBuf,
        /// Its similarity field
        field: String,
        /// A JSON array of objects
        queries: PathBuf,
        /// Threads that share the searches
        threads: usize,
    },
    /// Builds an index under an l2 that the engine knows only as a custom distance
    AddBlackBox {
        index: PathBuf,
        field: String,
        /// A .npy matrix of f32, an object a row
        vectors: PathBuf,
    },
}

fn main() -> Result<()> {
    black_box::register();
    match Command::parse() {
        Command::Search { index, field, queries, threads } => passes::serve(&index, &field, &queries, threads),
        Command::AddBlackBox { index, field, vectors } => black_box::add(&index, &field, &vectors),
    }
}
