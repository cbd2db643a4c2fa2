//! The `pivotry` command, run as users run it.

#![allow(clippy::unwrap_used, reason = "a helper's panic fails its test")]

mod add;
mod arrays;
mod bad_records;
mod changes;
mod csv_files;
mod csv_types;
mod demo;
mod documents;
mod eval;
mod examples;
mod export;
mod fields;
mod hybrid;
mod joins;
mod json_files;
mod kinds;
mod maintenance;
mod manners;
mod mishaps;
mod models;
mod npy;
mod parquet_files;
mod pictures;
mod rewrites;
mod round_trips;
mod sandbox;
mod search;
mod series;
mod serve;
mod sources;
mod sparse_files;
mod text_files;
