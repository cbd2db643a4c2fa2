//! Reading pictures, describing them and finding them again.

mod decoding;
#[allow(dead_code)] // Its `main`.
#[path = "../../engine/examples/document_search.rs"]
mod example;
mod finding;
mod notes;
mod support;
mod tiffs;
