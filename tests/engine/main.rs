//! Tests of the engine through its public API.

#![allow(clippy::unwrap_used)] // Helpers fail a test as its own body would.

mod access;
mod bounds;
mod compact;
mod custom;
mod damage;
mod documents;
mod fields;
mod filtered_recall;
mod filters;
mod folders;
mod formats;
mod growth;
mod histograms;
mod hybrid;
mod interrupts;
mod joins;
mod keys;
mod labels;
mod merges;
mod model;
mod permutations;
mod plugin;
mod processes;
mod purges;
mod recall;
mod repair;
mod schemas;
mod searches;
mod series;
mod shapes;
mod shards;
mod snippets;
mod spaces;
mod sparse;
mod spy;
mod strings;
mod support;
mod text;
mod traps;
mod twins;
mod updates;
mod vector_distances;
mod vectors;
