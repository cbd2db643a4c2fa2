//! Tests of the engine on a disk that fails and loses power.

#![allow(clippy::unwrap_used)] // Helpers fail a test as its own body would.

mod contents;
#[path = "../engine/model/dealer.rs"]
mod dealer;
mod folders;
mod histories;
mod random;
mod recovery;
mod rig;
mod run;
#[path = "../engine/model/steps.rs"]
mod steps;
mod sweep;
