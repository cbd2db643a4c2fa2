//! Distances between vectors, histograms and packed bits, beyond those that a store of vectors measures itself.
//!
//! Each type is a prepared query. Its `distance` first estimates in single floats, and returns infinity if the estimate,
//! less all that rounding can add, is above the bound. Otherwise it sums doubles in one order, so that the result is the
//! same for every instruction set. Rows are finite, and as wide as the query.

mod angle;
mod divergence;
mod hamming;
mod lanes;
mod linear_map;
mod minkowski;
mod quadratic;
mod real;
mod running_sums;
mod shares;
mod shipping;
#[cfg(test)]
mod tests;
mod transport;

pub use angle::Angle;
pub use divergence::{Divergence, Formula, kl_logs, kl_weights};
pub use hamming::{WeightedHamming, hamming, unpack_bits};
pub use linear_map::LinearMap;
pub use minkowski::Minkowski;
pub use quadratic::{Quadratic, QuadraticForm};
pub use running_sums::{RunningSums, running_shares};
pub use shares::{root_shares, shares};
pub use transport::{Ground, Transport};
