//! Tests of the engine through its public API.

#![allow(clippy::unwrap_used)] // Helpers fail a test as its own body would.

mod compact;
mod custom;
mod damage;
mod documents;
mod filters;
mod folders;
mod growth;
mod histograms;
mod keys;
mod merges;
mod model;
mod permutations;
mod processes;
mod recall;
mod searches;
mod shapes;
mod spaces;
mod sparse;
mod strings;
mod support;
mod twins;
mod vector_distances;
mod vectors;
