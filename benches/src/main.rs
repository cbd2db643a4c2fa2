//! Times searches and writes through pivotry's public API, for the harness in `benches/harness`.

mod black_box;
mod hybrid;
mod matrix;
mod passes;
mod pictures;
mod queries;
mod reader;
mod watch;
mod writes;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use pivotry::Analyser;

#[derive(Parser)]
enum Command {
    /// Prints the kernel level and the index's shape, then answers each JSON line on standard input with one timed pass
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
    /// Prints the kernel level, then writes as each JSON line on standard input says
    Write {
        /// An index of vectors under l2, which is created if it is absent
        index: PathBuf,
        field: String,
        width: usize,
        /// The keys and vectors to upsert
        feed: PathBuf,
    },
    /// Builds an index under an l2 that the engine knows only as a custom distance
    AddBlackBox {
        index: PathBuf,
        field: String,
        /// A .npy matrix of f32, an object a row
        vectors: PathBuf,
    },
    /// Builds an index of records with texts and vectors
    AddRecords {
        index: PathBuf,
        /// JSON lines, each with the `fields` of a record and the `rows` of its vectors
        records: PathBuf,
        /// A .npy matrix of f32
        vectors: PathBuf,
        analyser: Analyser,
    },
    /// Prints the kernel level and the filter cache's budget, then times the searches that each JSON line describes
    Hybrid {
        /// An index of records
        index: PathBuf,
        /// A .npy matrix of f32, a query a row
        vectors: PathBuf,
    },
    /// Indexes the records' texts with plain tantivy, prints the kernel level, then times each JSON line's searches
    Tantivy {
        /// An empty folder
        index: PathBuf,
        records: PathBuf,
    },
    /// Times decoding some pictures and indexing them, then answers some queries
    Pictures {
        /// An empty folder
        index: PathBuf,
        /// JSON with the `recipe`, the `documents` and the `queries`
        job: PathBuf,
    },
    /// Prints the descriptors of `image`, and each picture's vector
    Describe { pictures: Vec<PathBuf> },
}

fn main() -> Result<()> {
    black_box::register();
    match Command::parse() {
        Command::Search { index, field, queries, threads } => passes::serve(&index, &field, &queries, threads),
        Command::Write { index, field, width, feed } => writes::serve(&index, &field, width, &feed),
        Command::AddBlackBox { index, field, vectors } => black_box::add(&index, &field, &vectors),
        Command::AddRecords { index, records, vectors, analyser } => {
            hybrid::records::add(&index, &records, &vectors, analyser)
        }
        Command::Hybrid { index, vectors } => hybrid::serve(&index, &vectors),
        Command::Tantivy { index, records } => hybrid::tantivy::serve(&index, &records),
        Command::Pictures { index, job } => pictures::run(&index, &job),
        Command::Describe { pictures } => pictures::describe(&pictures),
    }
}
