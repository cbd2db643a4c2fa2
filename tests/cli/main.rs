//! The `pivotry` command, run as users run it.

#![allow(clippy::unwrap_used, reason = "a helper's panic fails its test")]

mod add;
mod arrays;
mod demo;
mod documents;
mod examples;
mod json_files;
mod manners;
mod npy;
mod sandbox;
mod search;
