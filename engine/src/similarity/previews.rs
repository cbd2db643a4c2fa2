//! Which columns keep previews of their rows, and how far a search trusts them.

use std::io::{self, Write};

use pivotry_codecs::vectors::{Metric, PreviewBuffers, Previewer, Previews, VectorStore};
use pivotry_codecs::{Damage, floats};
use rayon::prelude::*;

use super::finder::{Job, Out, Stored};
use super::store::Store;

/// A narrower row comes from memory nearly as soon as its preview.
const LEAST_WIDTH: usize = 448;
/// A smaller column is scanned, or has few of a query's candidates.
const FEWEST_ROWS: usize = 1_000;
/// The centre is the median of so many rows, so that outliers have no say.
const SAMPLE: usize = 255;
/// So many rows make a task, and so many tasks are held at once.
const RUN: usize = 256;
const RUNS: usize = 16;

/// The size of a row's preview, if `rows` get any when their lower bounds read `front` bytes.
pub(super) fn bytes(rows: &VectorStore, front: usize) -> Option<usize> {
    let repay = rows.len() >= FEWEST_ROWS && rows.width() >= LEAST_WIDTH && front >= 2 * rows.width();
    repay.then(|| Previewer::record_bytes(rows.width()))
}

/// How many deviations an estimate may be off. The neighbours that this loses are a hundredth or so of those that `recall`
/// lets a search miss, since only those near the last place are at risk.
pub(super) fn deviations(recall: f32) -> f32 {
    (-2.0 * (1.0 - recall).min(0.05).ln()).sqrt()
}

/// Writes the previews of the rows in `order`, if the job has them.
pub(super) fn write(job: Job, order: &[u32], prefix: &str, out: &mut Out) -> io::Result<()> {
    let (Store::Vectors(rows), Some(metric), Some(_)) = (job.rows, job.space.metric(), job.reading.preview) else {
        return Ok(());
    };
    let centre = centre(rows, metric)?;
    out.add(&format!("{prefix}/preview-centre"), bytemuck::cast_slice(&centre))?;
    out.begin(&format!("{prefix}/previews"))?;
    let previewer = Previewer::new(metric, centre);
    let encode = |run: &[u32]| {
        let (mut values, mut buffers, mut records) = (vec![0.0; rows.width()], PreviewBuffers::default(), Vec::new());
        for (at, &row) in run.iter().enumerate() {
            run.get(at + 1).inspect(|&&next| rows.prefetch(next));
            rows.read(row, &mut values)?;
            previewer.encode(&values, &mut buffers, &mut records);
        }
        Ok::<_, Damage>(records)
    };
    for runs in order.chunks(RUN * RUNS) {
        let encoded: Vec<Vec<u8>> = runs.par_chunks(RUN).map(encode).collect::<Result<_, _>>()?;
        encoded.iter().try_for_each(|records| out.write_all(records))?;
    }
    Ok(())
}

pub(super) fn open(store: &Store, metric: Option<Metric>, stored: &Stored) -> Result<Option<Previews>, Damage> {
    let is_present = stored.file.has(&format!("{}/previews", stored.prefix));
    let (Store::Vectors(rows), Some(metric), true) = (store, metric, is_present) else { return Ok(None) };
    let centre = stored.section("preview-centre")?.to_vec()?;
    if centre.len() != rows.width() {
        return Err(stored.damage("the centre of the previews does not fit the field"));
    }
    Previews::open(Previewer::new(metric, centre), stored.section("previews")?, rows.len()).map(Some)
}

fn centre(rows: &VectorStore, metric: Metric) -> Result<Vec<f32>, Damage> {
    let (width, count) = (rows.width(), SAMPLE.min(rows.len()));
    let mut sample = vec![0.0; count * width];
    for (at, values) in sample.chunks_exact_mut(width).enumerate() {
        rows.read((at * rows.len() / count) as u32, values)?;
        if metric == Metric::Cosine {
            floats::normalise(values);
        }
    }
    let column = |at: usize| sample.iter().skip(at).step_by(width).map(|&value| value.into()).collect();
    Ok((0..width).map(|at| floats::median(column(at)).unwrap_or(0.0) as f32).collect())
}
