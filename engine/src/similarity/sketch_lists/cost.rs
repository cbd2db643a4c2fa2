//! What the steps of a query cost, in about nanoseconds. Choices rest on these figures and not on a clock, so that a
//! busy machine builds the same index as an idle one.

use pivotry_codecs::sketch::Format;

pub(super) const LIST: f32 = 25.0;

pub(super) fn block(format: Format) -> f32 {
    7.0 + 0.5 * format.bytes() as f32
}

/// Keeping a pivot in the pool, measuring it and sorting it.
pub(super) fn pivot(format: Format) -> f32 {
    18.0 + 0.03 * format.width as f32
}

/// Keeping a row in the pool, and fetching its first `bytes` from anywhere in memory.
pub(super) fn candidate(bytes: usize) -> f32 {
    25.0 + 0.07 * bytes as f32
}

/// Reading as much of a row in a scan.
pub(in crate::similarity) fn scanned_row(bytes: usize) -> f32 {
    5.0 + 0.05 * bytes as f32
}

pub(super) fn projection(from: usize, to: usize) -> f32 {
    0.025 * (from * to) as f32
}

/// A query for ten neighbours. `blur` and `dropped` are the errors of rounding and of cutting dimensions, as shares
/// of the variance of the inner products between near objects.
pub(super) fn typical_query(format: Format, blur: f32, dropped: f32, row_bytes: usize) -> f32 {
    let scanning = 250.0 * block(format) + 60.0 * pivot(format);
    scanning * (1.0 + 3.0 * dropped) + 15.0 * (5.0 * (blur + dropped)).exp() * candidate(row_bytes)
}
