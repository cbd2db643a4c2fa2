//! What the spaces of histograms share.

use crate::Unfit;

pub(super) fn check(bins: &[f32]) -> Result<(), Unfit> {
    // Has no early exit, so that it vectorises.
    if bins.iter().fold(true, |all, &bin| all & (bin >= 0.0)) {
        return Ok(());
    }
    let at = bins.iter().take_while(|&&bin| bin >= 0.0).count();
    Err(Unfit::new(format!("its value at index {at} is {}, but a histogram has no negative values", bins[at])))
}
