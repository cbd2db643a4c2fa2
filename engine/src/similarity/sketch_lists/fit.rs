//! Chooses a transform from a sample: its centre and scale, how many dimensions to keep, and the bits of each.

use faer::{Mat, Side};
use fastrand::Rng;
use pivotry_codecs::sketch::{Format, Rotation, push_bytes};
use pivotry_codecs::vectors::{Metric, VectorStore};
use pivotry_codecs::{Damage, floats};

use super::cost;
use super::transform::{Transform, Turn};
use crate::similarity::finder::Job;
use crate::similarity::matrix::Matrix;

const SAMPLE: usize = 3072;
/// So many rows of the sample are kept from the search for axes, to judge them.
const JUDGES: usize = 512;
/// A projection on more axes than this costs a query more than it saves.
const MOST_AXES: usize = 384;

pub(super) fn fit(store: &VectorStore, job: Job, metric: Metric, rng: &mut Rng) -> Result<Transform, Damage> {
    let metric = if metric == Metric::Dot && have_one_length(store)? { Metric::Cosine } else { metric };
    let width = store.width();
    let mut sample = Matrix::zeros(SAMPLE, width);
    for (row, values) in super::sample(store.len(), SAMPLE, rng).into_iter().zip(sample.rows_mut()) {
        store.read(row, values)?;
        if metric == Metric::Cosine {
            floats::normalise(values);
        }
    }
    let (centre, scale) = centre_and_scale(&sample);
    let (format, turn) = (Format { width, bits: 1 }, Turn::rotation(0, 0));
    let frame = Transform { metric, centre, scale, stretches: job.space.weighs_extremes(), format, turn };
    for values in sample.rows_mut() {
        frame.centre(values);
    }
    let gaps = neighbour_gaps(&mut sample);
    // Queries by inner product need not resemble the objects, so no direction is safe to drop.
    let most_axes = if metric == Metric::Dot { 0 } else { MOST_AXES.min(width * 3 / 4) / Format::STEP * Format::STEP };
    let axes = main_axes(sample, most_axes, rng);
    let (format, projected) = cheapest(&gaps, &axes, job);
    let turn = if projected { projection(&axes, format.width) } else { Turn::rotation(width, format.width) };
    Ok(Transform { format, turn, ..frame })
}

/// Whether the rows were normalised, give or take rounding. Their inner products then rank as their cosines do.
fn have_one_length(store: &VectorStore) -> Result<bool, Damage> {
    let (mut values, mut shortest, mut longest) = (vec![0.0; store.width()], f64::INFINITY, 0.0f64);
    for row in 0..store.len() as u32 {
        store.read(row, &mut values)?;
        let length = floats::length(&values);
        (shortest, longest) = (shortest.min(length), longest.max(length));
        if longest > 1.01 * shortest {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The mean of the rows that are not far out, and the inverse of their typical distance from it.
fn centre_and_scale(sample: &Matrix) -> (Vec<f32>, f64) {
    let distances = |from: &[f32]| -> Vec<f64> {
        let gap = |(a, b): (&f32, &f32)| (f64::from(*a) - f64::from(*b)).powi(2);
        sample.rows().map(|row| row.iter().zip(from).map(gap).sum::<f64>().sqrt()).collect()
    };
    let median = |values| floats::median(values).unwrap_or(1.0);
    let column = |at: usize| sample.rows().take(256).map(|row| row[at].into()).collect();
    let rough = distances(&Vec::from_iter((0..sample.width).map(|at| median(column(at)) as f32)));
    let far = 4.0 * median(rough.clone());
    let near = sample.rows().zip(rough).filter(|&(_, distance)| distance <= far);
    let centre = Matrix { values: near.flat_map(|(row, _)| row).copied().collect(), width: sample.width }.mean();
    let typical = median(distances(&centre).into_iter().filter(|&distance| distance > 0.0).collect());
    (centre, 1.0 / typical)
}

/// Takes the judges off the sample, and returns the direction from each to its nearest row among the rest. Sketches
/// have to tell such directions apart, however the collection spreads as a whole.
fn neighbour_gaps(sample: &mut Matrix) -> Matrix {
    let width = sample.width;
    let mut gaps = Matrix { values: sample.values.split_off((SAMPLE - JUDGES) * width), width };
    let products = Matrix::products(gaps.view(), sample.view());
    let squares: Vec<f32> = sample.rows().map(|row| floats::dot(row, row)).collect();
    for (gap, products) in gaps.rows_mut().zip(products.rows()) {
        let score = |&row: &usize| pivotry_codecs::sort_key(squares[row] - 2.0 * products[row], 0);
        floats::add_scaled(gap, -1.0, sample.row((0..sample.len()).min_by_key(score).unwrap_or(0)));
        floats::normalise(gap);
    }
    gaps
}

/// The `count` directions of most variance, the first first, by subspace iteration. None if that fails.
fn main_axes(mut sample: Matrix, count: usize, rng: &mut Rng) -> Matrix {
    let none = Matrix::zeros(0, sample.width);
    if count == 0 {
        return none;
    }
    // Rows that are far out must not own the axes.
    for row in sample.rows_mut() {
        floats::scale(row, 1.0 / floats::length(row).max(1.0));
    }
    let rows = sample.view();
    let mut basis = Mat::from_fn(sample.width, count + Format::STEP / 2, |_, _| rng.f32() - 0.5);
    for _ in 0..2 {
        basis = (rows.transpose() * (rows * &basis)).qr().compute_thin_Q();
    }
    let within = rows * &basis;
    let Ok(eigen) = (within.transpose() * &within).self_adjoint_eigen(Side::Lower) else { return none };
    let axes = &basis * eigen.U().reverse_cols().subcols(0, count);
    Matrix { values: axes.col_iter().flat_map(|axis| axis.iter().copied()).collect(), width: sample.width }
}

/// The format that should make a query cheapest, and whether it takes a projection.
fn cheapest(gaps: &Matrix, axes: &Matrix, job: Job) -> (Format, bool) {
    let whole = Matrix::products(gaps.view(), gaps.view());
    let signal = mean_square_between(&whole);
    let padded = gaps.width.next_multiple_of(Format::STEP);
    let mut choices = Vec::new();
    let mut consider = |width: usize, projected: bool, kept: f32, dropped: f32| {
        // A sketch's error as a share of what it encodes, for normal values.
        for (bits, error) in [(1, 0.363), (2, 0.118)] {
            let format = Format { width: width.next_multiple_of(64 / bits), bits };
            if format.is_valid() && (format.width == width || !projected) {
                let blur = error * kept * kept / format.width as f32 / signal;
                let setup = if projected { cost::projection(gaps.width, width) } else { 0.0 };
                let cost = setup + cost::typical_query(format, blur, dropped, job);
                let too_large = job.similarity.is_compact() && !cost::is_compact(format, job.reading.stored);
                choices.push((cost, format, projected, if too_large { format.bytes() } else { 0 }));
            }
        }
    };
    let width = padded.min(Format::MAX_BITS);
    consider(width, false, 1.0, (1.0 / width as f32 - 1.0 / padded as f32) / signal);
    if axes.len() > 0 {
        let along = Matrix::products(gaps.view(), axes.view());
        for width in (Format::STEP..=axes.len()).step_by(Format::STEP) {
            let mut rest = Matrix::products(along.view().subcols(0, width), along.view().subcols(0, width));
            let kept = (0..rest.len()).map(|gap| rest.row(gap)[gap]).sum::<f32>() / rest.len() as f32;
            floats::add_scaled(&mut rest.values, -1.0, &whole.values);
            consider(width, true, kept, mean_square_between(&rest) / signal);
        }
    }
    let best = choices.into_iter().min_by(|a, b| a.3.cmp(&b.3).then(a.0.total_cmp(&b.0)));
    best.map_or((Format { width: Format::MAX_BITS, bits: 1 }, false), |(_, format, projected, _)| (format, projected))
}

/// Of the values off the diagonal. Never zero.
fn mean_square_between(products: &Matrix) -> f32 {
    let rows = products.rows().enumerate().map(|(place, row)| floats::dot(&row[..place], &row[..place]));
    (rows.sum::<f32>() / (products.len() * (products.len() - 1) / 2) as f32).max(1e-9)
}

/// The first `width` axes, mixed so that each carries the same variance.
fn projection(axes: &Matrix, width: usize) -> Turn {
    let (rotation, mut spare) = (Rotation::new(width), Vec::new());
    let mut columns = Matrix::zeros(axes.width, width);
    for (at, column) in columns.rows_mut().enumerate() {
        column.iter_mut().zip(axes.rows()).for_each(|(value, axis)| *value = axis[at]);
        rotation.apply(column, &mut spare);
    }
    let mut rows = Vec::new();
    let row = |at: usize| push_bytes(&Vec::from_iter(columns.rows().map(|column| column[at])), &mut rows);
    Turn::Axes { steps: (0..width).map(row).collect(), rows }
}
