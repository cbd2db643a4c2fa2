//! What the spaces of histograms share.

use fastrand::Rng;

use crate::Unfit;

pub(super) fn check(bins: &[f32]) -> Result<(), Unfit> {
    // Has no early exit, so that it vectorises.
    if bins.iter().fold(true, |all, &bin| all & (bin >= 0.0)) {
        return Ok(());
    }
    let at = bins.iter().take_while(|&&bin| bin >= 0.0).count();
    Err(Unfit::new(format!("its value at index {at} is {}, but a histogram has no negative values", bins[at])))
}

/// Histograms tend to come in families, such as the patches of one picture. A row is then a far easier query than one
/// from a new family, so each of its bins is multiplied by a random factor.
pub(super) fn stray(bins: &mut [f32], rng: &mut Rng) {
    const SPREAD: f32 = 1.5;
    let given = bins.to_vec();
    pivotry_codecs::distances::shares(&given, bins);
    for bin in bins {
        let normal = (rng.f32() + rng.f32() - rng.f32() - rng.f32()) * 3f32.sqrt();
        *bin *= (SPREAD * normal).exp();
    }
}
