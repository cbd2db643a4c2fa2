use serde::{Deserialize, Serialize};

use super::{Encoding, GROUP, PreviewBuffers, VectorStore};
use crate::simd::{dispatch, round};

/// A distance between dense vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// The Euclidean distance.
    #[default]
    L2,
    /// One minus the cosine. A zero vector is at 1 from everything.
    Cosine,
    /// Minus the inner product.
    Dot,
}

/// A query in the forms that one store's kernels read. It keeps its buffers from one query to the next.
#[derive(Default)]
pub struct Probe {
    /// Whether later queries are likely to read the same rows, which should then stay in the caches.
    pub revisits: bool,
    pub(super) metric: Metric,
    pub(super) values: Vec<[f32; GROUP]>,
    /// The same values, if the store holds bytes and they are such bytes too. Otherwise empty.
    pub(super) words: Vec<[i16; GROUP]>,
    /// Room for the values as [`Miniatures`](super::Miniatures) round them.
    pub(super) coarse: Vec<[i16; GROUP]>,
    /// Room for the values as [`Previews`](super::Previews) read them.
    pub(super) previewed: PreviewBuffers,
    /// The squared length.
    pub(super) square: f64,
    /// Room for what lower bounds are made of.
    pub(super) sums: Vec<[f32; 2]>,
    /// Room for a decoded row.
    pub(super) row: Vec<[f32; GROUP]>,
}

impl Probe {
    /// A query of finite values, for [`Self::distance_of`].
    pub fn new(metric: Metric, query: &[f32]) -> Self {
        let mut probe = Self::default();
        probe.aim_at(Encoding::F32, metric, query);
        probe
    }

    /// Takes a query of finite values, as wide as `store`.
    pub fn aim(&mut self, store: &VectorStore, metric: Metric, query: &[f32]) {
        self.aim_at(store.encoding, metric, query);
    }

    /// Whether rows and query are bytes, whose distances cost no more than their lower bounds.
    pub fn is_whole(&self) -> bool {
        !self.words.is_empty()
    }

    fn aim_at(&mut self, encoding: Encoding, metric: Metric, query: &[f32]) {
        self.metric = metric;
        for buffer in [&mut self.values, &mut self.row] {
            buffer.resize(query.len().div_ceil(GROUP), [0.0; GROUP]);
            buffer.as_flattened_mut()[query.len()..].fill(0.0);
        }
        self.values.as_flattened_mut()[..query.len()].copy_from_slice(query);
        let whole = matches!(encoding, Encoding::U8 | Encoding::I8) && encoding.holds(query);
        self.words.resize(if whole { self.values.len() } else { 0 }, [0; GROUP]);
        self.square = dispatch!(|_| {
            for (word, &value) in self.words.as_flattened_mut().iter_mut().zip(self.values.as_flattened()) {
                *word = round(value) as i16;
            }
            if whole {
                f64::from(self.words.as_flattened().iter().map(|&word| i32::from(word) * i32::from(word)).sum::<i32>())
            } else {
                super::exact::sum(&self.values, &self.values, |a, b| a * b)
            }
        });
    }
}
