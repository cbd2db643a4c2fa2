//! The pivots that sketch lists would choose, for a method that measures them all.

use std::io;
use std::sync::Arc;

use fastrand::Rng;
use pivotry_codecs::container::Container;
use pivotry_codecs::sketch::{Pivots, Query};
use pivotry_codecs::{Damage, Pool};

use super::frame::write_sections;
use super::points::Points;
use super::router::Build;
use super::transform::{Buffers, Transform};
use super::{PIVOT_SECTIONS, cost, fit, kmeans};
use crate::similarity::finder::{Job, Kept, Out, reuse};
use crate::similarity::stand_ins;
use crate::spaces::Space;

thread_local!(static SCRATCH: Kept<(Vec<f32>, Buffers, Query, Pool)> = Kept::default());

/// The centres of even clusters of a column's vectors or stand-ins.
pub(in crate::similarity) struct Means {
    space: Arc<dyn Space>,
    transform: Transform,
    pivots: Pivots,
    /// 0, 1, 2…
    numbers: Vec<u32>,
}

impl Means {
    /// About `count` of them. The column has at least [`FEWEST_ROWS`](super::FEWEST_ROWS).
    pub(in crate::similarity) fn train(job: Job, count: usize, rng: &mut Rng) -> io::Result<Self> {
        let Job { space, held_out, scratch_folder, .. } = job;
        let (rows, metric) = &stand_ins::of(space.as_ref(), job.rows, scratch_folder)?;
        let transform = fit::fit(rows, job, *metric, rng)?;
        let build = Build::new(&transform, job);
        let pivots = kmeans::train(Points::Rows(rows, &transform), held_out, count, build, rng)?.pivots;
        Ok(Self::new(space, transform, pivots))
    }

    pub(in crate::similarity) fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        self.transform.write(prefix, out)?;
        write_sections(prefix, PIVOT_SECTIONS.into_iter().zip(self.pivots.sections()), out)
    }

    pub(in crate::similarity) fn open(space: &Arc<dyn Space>, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let transform = Transform::open(space.as_ref(), file, prefix)?;
        let [heads, bytes, floats] = PIVOT_SECTIONS.map(|name| file.section(&format!("{prefix}/{name}")));
        let pivots = Pivots::open([heads?, bytes?, floats?], transform.format.width)?;
        Ok(Self::new(space, transform, pivots))
    }

    pub(in crate::similarity) fn count(&self) -> usize {
        self.pivots.count()
    }

    pub(in crate::similarity) fn cost(&self) -> f32 {
        let width = self.transform.format.width;
        cost::projection(self.transform.centre.len(), width) + self.count() as f32 * (1.5 + 0.02 * width as f32)
    }

    /// Fills `out` with scores that rise with the pivots' distances. Returns false if they say nothing of this row.
    pub(in crate::similarity) fn measure(&self, row: &[u8], out: &mut [f32]) -> Result<bool, Damage> {
        reuse(&SCRATCH, |(place, buffers, query, pool)| {
            place.resize(self.transform.centre.len(), 0.0);
            self.space.place(row, place);
            let fits = self.transform.place_query(place, buffers);
            query.aim(&buffers.point, self.transform.is_inner());
            self.pivots.measure(query, &self.numbers, pool)?;
            out.copy_from_slice(pool.values());
            Ok(fits)
        })
    }

    fn new(space: &Arc<dyn Space>, transform: Transform, pivots: Pivots) -> Self {
        Self { space: space.clone(), transform, numbers: (0..pivots.count() as u32).collect(), pivots }
    }
}
