//! Histograms from a new family are far from every row. Trials are made as far.

use fastrand::Rng;
use pivotry_codecs::distances;

use super::trials::bell;
use crate::similarity::Query;
use crate::spaces::floats;

/// A share's factor has a logarithm of this many times a [`bell`].
const SPREAD: f32 = 2.6;
/// The most that a histogram takes from another.
const BORROWED: f32 = 0.1;

/// Each histogram takes a little from the next, and each of its shares is multiplied by a random factor.
pub(super) fn estrange(rows: &[Query], rng: &mut Rng) -> Vec<Query<'static>> {
    let stranger = |(row, next): (&Query, &Query)| {
        let ((mut shares, empty), (others, others_empty)) = (shares_of(row), shares_of(next));
        let least = shares.iter().copied().filter(|&share| share > empty).reduce(f32::min).unwrap_or(0.0);
        let borrowed = BORROWED * rng.f32().powi(2);
        for (share, other) in shares.iter_mut().zip(others) {
            let changed = (*share + borrowed * (other - others_empty)) * (SPREAD * bell(rng)).exp();
            // Less than any bin holds is like less than one count.
            *share = if changed < least { empty } else { changed };
        }
        Query::Floats(shares.into())
    };
    rows.iter().zip(rows.iter().cycle().skip(1)).map(stranger).collect()
}

/// The shares, and that of an empty bin. It is the lowest, since the histogram may have been smoothed.
fn shares_of(row: &Query) -> (Vec<f32>, f32) {
    let bins = floats(row.row());
    let mut shares = vec![0.0; bins.len()];
    distances::shares(bins, &mut shares);
    let empty = shares.iter().copied().fold(1.0, f32::min);
    (shares, empty)
}
