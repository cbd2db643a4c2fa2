//! Similarity joins: a search for each document of one side, among the documents of the other.

mod crowds;
mod forest;
mod groups;
mod pace;
mod pairs;
mod request;
mod reverse;
mod side;
mod sides;

pub use self::pairs::{Pair, Pairs};
pub use self::request::Join;
pub use self::reverse::Reverse;
