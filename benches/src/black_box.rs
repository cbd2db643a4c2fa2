//! The Euclidean distance as a custom one, which counts its calls.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use pivotry::{CustomDistance, Document, Index, Object, Schema, Similarity};

use crate::matrix::Matrix;

const NAME: &str = "black-box-l2";
/// Separate sums, which the compiler may keep in vector registers.
const LANES: usize = 16;

static CALLS: AtomicU64 = AtomicU64::new(0);

struct CountedL2;

impl CustomDistance for CountedL2 {
    fn distance(&self, object: &[u8], query: &[u8]) -> f64 {
        CALLS.fetch_add(1, Ordering::Relaxed);
        let square = |x: &[u8; 4], y: &[u8; 4]| (f32::from_le_bytes(*x) - f32::from_le_bytes(*y)).powi(2);
        let [(xs, x_rest), (ys, y_rest)] = [object, query].map(|bytes| bytes.as_chunks().0.as_chunks::<LANES>());
        let mut sums = [0.0; LANES];
        for (x, y) in xs.iter().zip(ys) {
            sums = std::array::from_fn(|lane| sums[lane] + square(&x[lane], &y[lane]));
        }
        let rest = x_rest.iter().zip(y_rest).map(|(x, y)| square(x, y));
        sums.into_iter().chain(rest).map(f64::from).sum::<f64>().sqrt()
    }
}

pub fn register() {
    pivotry::register_distance(NAME, CountedL2);
}

/// The distances computed since this was last asked.
pub fn take_calls() -> u64 {
    CALLS.swap(0, Ordering::Relaxed)
}

pub fn object(vector: &[f32]) -> Object<'static> {
    Object::U8(vector.iter().flat_map(|value| value.to_le_bytes()).collect())
}

pub fn add(index: &Path, field: &str, vectors: &Path) -> Result<()> {
    let vectors = Matrix::read(vectors)?;
    let index = Index::create(index, Schema::builder().similar(field, Similarity::custom(NAME)).build()?)?;
    let mut writer = index.writer()?;
    for vector in vectors.rows() {
        writer.upsert(Document::new().with_object(field, object(vector)))?;
    }
    writer.commit()?;
    Ok(writer.close()?)
}
