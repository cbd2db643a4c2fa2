use fastrand::Rng;

use super::*;
use crate::container::Section;
use crate::floats::{dot, squared_gap};
use crate::simd::at_each_level;
use crate::{OwnedBytes, Pool, sort_key};

/// Nearly normal values.
fn around(rng: &mut Rng, centre: &[f32], spread: f32) -> Vec<f32> {
    centre.iter().map(|centre| centre + spread * ((0..12).map(|_| rng.f32()).sum::<f32>() - 6.0)).collect()
}

fn sections<const N: usize>(parts: [Vec<u8>; N]) -> [Section; N] {
    parts.map(|bytes| Section::trusted(OwnedBytes::new(bytes)))
}

fn splice(format: Format, lists: u32, fill: impl Fn(u32, &mut ListsWriter)) -> Lists {
    let (mut writer, mut blocks) = (ListsWriter::new(format), Vec::new());
    for list in 0..lists {
        fill(list, &mut writer);
        writer.end_list();
        blocks.extend(writer.take_blocks());
    }
    let (spans, rest) = writer.finish();
    let spans = Spans::open(spans.sections().map(Section::clone)).unwrap();
    Lists::open(spans, Section::of_values(&[blocks, rest].concat()), format).unwrap()
}

/// One pivot, with a list that ends inside a block.
struct Cluster {
    format: Format,
    pivots: Pivots,
    lists: Lists,
    centre: Vec<f32>,
    points: Vec<Vec<f32>>,
}

impl Cluster {
    fn new(rng: &mut Rng, format: Format, spread: f32, fine: bool) -> Self {
        let (mut centre, mut writer) = (around(rng, &vec![0.0; format.width], 1.0), PivotsWriter::default());
        writer.push(&centre, 0.0, fine);
        let pivots = Pivots::open(sections(writer.finish()), format.width).unwrap();
        assert_eq!(pivots.read(0, &mut centre).unwrap(), fine);
        let points: Vec<_> = (0..300).map(|_| around(rng, &centre, spread)).collect();
        let mut writer = BlockWriter::new(format);
        points.iter().zip(0..).for_each(|(point, id)| writer.push(id, point, 0.0, &centre, fine));
        let blocks = writer.finish();
        let lists = splice(format, 1, |_, writer| writer.extend(&Postings::whole(format, &blocks), Some));
        Self { format, pivots, lists, centre, points }
    }

    fn scan(&self, point: &[f32], inner: bool, keep: usize) -> Pool {
        let (mut query, mut pool) = (Query::default(), Pool::default());
        query.aim(point, inner);
        query.tabulate(self.format);
        self.pivots.measure(&query, &[0], &mut pool).unwrap();
        let chosen = [sort_key(pool.values()[0], 0)];
        pool.reset(f32::INFINITY);
        let mut scanner = Scanner::default();
        scanner.plan(&self.pivots, &self.lists, &query, &chosen).unwrap();
        scanner.scan((&self.pivots, &self.lists), &query, keep, &mut pool).unwrap();
        pool
    }

    /// The estimates' mean error, as a share of the deviation of twice the inner product of `reference` and a residual.
    fn error(&self, point: &[f32], inner: bool, reference: &[f32]) -> f32 {
        let pool = self.scan(point, inner, 1000);
        assert_eq!(pool.ids(), Vec::from_iter(0..self.points.len() as u32));
        let truth = |other: &Vec<f32>| if inner { -2.0 * dot(point, other) } else { squared_gap(point, other) };
        let error = squared_gap(pool.values(), &Vec::from_iter(self.points.iter().map(truth)));
        let residuals: f32 = self.points.iter().map(|other| squared_gap(other, &self.centre)).sum();
        (error / (4.0 * residuals * squared_gap(point, reference) / point.len() as f32)).sqrt()
    }
}

const FORMATS: [(usize, usize); 7] = [(32, 2), (64, 1), (128, 1), (96, 2), (128, 2), (384, 1), (4096, 1)];

#[test]
fn estimates_are_as_near_as_their_bits_allow() {
    for (width, bits) in FORMATS {
        for (spread, fine) in [(0.7, false), (1e-4, true)] {
            let errors = at_each_level(|| {
                let rng = &mut Rng::with_seed(1);
                let cluster = Cluster::new(rng, Format { width, bits }, spread, fine);
                cluster.error(&around(rng, &cluster.centre, spread), false, &cluster.centre)
            });
            // For normal values, an unbiased sketch of one bit errs by √(π/2 − 1), or 0.76.
            let most = if bits == 1 { 0.8 } else { 0.45 };
            assert!(
                errors.iter().all(|error| *error < most && (error - errors[0]).abs() < 0.01),
                "{width}: {errors:?}"
            );
        }
    }
}

#[test]
fn inner_products_are_estimated_from_the_same_lists() {
    at_each_level(|| {
        let rng = &mut Rng::with_seed(2);
        let (cluster, origin) = (Cluster::new(rng, Format { width: 128, bits: 2 }, 0.7, false), [0.0; 128]);
        assert!(cluster.error(&around(rng, &origin, 1.0), true, &origin) < 0.45);
    });
}

#[test]
fn a_scan_that_keeps_few_keeps_the_best() {
    at_each_level(|| {
        let cluster = Cluster::new(&mut Rng::with_seed(3), Format { width: 128, bits: 1 }, 0.7, false);
        let [all, few] = [1000, 10].map(|keep| {
            let mut keys = Vec::new();
            cluster.scan(&cluster.points[77], false, keep).rank(&mut keys);
            keys
        });
        assert!(few.len() < 100);
        assert_eq!((&few[..10], few[0] as u32), (&all[..10], 77));
    });
}

#[test]
fn an_excerpt_estimates_as_the_list_does() {
    for ((width, bits), fine, inner) in
        FORMATS.into_iter().flat_map(|format| [(format, false, true), (format, true, false)])
    {
        at_each_level(|| {
            let rng = &mut Rng::with_seed(4);
            let cluster = Cluster::new(rng, Format { width, bits }, 0.1, fine);
            let (point, go_on) = (around(rng, &vec![0.0; width], 1.0), || Ok::<_, crate::Damage>(()));
            let addresses = cluster.lists.addresses((300, 1), go_on).unwrap();
            assert!(cluster.lists.addresses((301, 1), go_on).is_err());
            let rows = (0..300).rev().step_by(7).map(|row| (addresses[row as usize], row)).collect();
            let excerpt = Excerpt::new((&cluster.pivots, &cluster.lists), rows, go_on).unwrap();
            let (mut query, mut estimates) = (Query::default(), vec![0.0; 43 + Excerpt::SPARE]);
            query.aim(&point, inner);
            query.tabulate(cluster.format);
            excerpt.estimate(&cluster.pivots, &query, &mut Pool::default(), &mut estimates).unwrap();
            let listed = cluster.scan(&point, inner, 1000);
            let expected = Vec::from_iter(excerpt.rows().iter().map(|&row| listed.values()[row as usize]));
            let mean = [expected.iter().sum::<f32>() / 43.0; 43];
            // A fine pivot's list is read with another table, which rounds differently.
            let most = if fine { 0.05 * squared_gap(&expected, &mean) } else { 0.0 };
            assert!(squared_gap(&estimates[..43], &expected) <= most, "{width}: {estimates:?}, {expected:?}");
        });
    }
}

#[test]
fn a_point_that_a_damaged_centre_left_not_finite_finds_nothing() {
    let cluster = Cluster::new(&mut Rng::with_seed(6), Format { width: 64, bits: 1 }, 0.7, false);
    for value in [f32::from_bits(u32::MAX), f32::NAN, f32::INFINITY] {
        at_each_level(|| assert!(cluster.scan(&[value; 64], false, 10).is_empty()));
    }
}

#[test]
fn lists_out_of_order_are_damage() {
    let spans = Spans::open([Section::of_values(&[0u32, 9, 0, 5]), Section::of_values::<u32>(&[])]).unwrap();
    assert_eq!([0, 1, 2].map(|pivot| spans.get(pivot).ok()), [None, None, Some(0..5)]);
}

#[test]
fn spliced_lists_keep_their_own_postings_and_estimates() {
    let format = Format { width: 96, bits: 2 };
    let cluster = Cluster::new(&mut Rng::with_seed(5), format, 0.7, false);
    let mut pivots = PivotsWriter::default();
    (0..100).for_each(|_| pivots.push(&cluster.centre, 0.0, false));
    let pivots = Pivots::open(sections(pivots.finish()), format.width).unwrap();
    for owner in [|id| id % 100, |id: u32| id.isqrt() * 5, |id| id / 127 * 33] {
        let lists = splice(format, 100, |list, writer| {
            writer.extend(&cluster.lists.list(0).unwrap(), |id| (owner(id) == list).then_some(2 * id));
        });
        let lists = lists.numbered_from(1_000);
        at_each_level(|| {
            let (whole, mut query) = (cluster.scan(&cluster.points[0], false, 1000), Query::default());
            let (mut scanner, mut pool) = (Scanner::default(), Pool::default());
            query.aim(&cluster.points[0], false);
            query.tabulate(format);
            for list in 0..100 {
                cluster.pivots.measure(&query, &[0], &mut pool).unwrap();
                scanner.plan(&pivots, &lists, &query, &[sort_key(pool.values()[0], list)]).unwrap();
                pool.reset(f32::INFINITY);
                scanner.scan((&pivots, &lists), &query, 1000, &mut pool).unwrap();
                let own = (0..300).filter(|&id| owner(id) == list);
                assert_eq!(pool.ids(), Vec::from_iter(own.clone().map(|id| 1_000 + 2 * id)));
                assert_eq!(pool.values(), Vec::from_iter(own.map(|id| whole.values()[id as usize])));
            }
        });
    }
}

#[test]
fn pivots_score_their_squared_distance_plus_their_handicap() {
    let rng = &mut Rng::with_seed(4);
    let (mut writer, point) = (PivotsWriter::default(), around(rng, &[0.0; 96], 1.0));
    (0..7).for_each(|pivot| writer.push(&around(rng, &[0.0; 96], 1.0), pivot as f32, pivot % 3 == 0));
    let pivots = Pivots::open(sections(writer.finish()), 96).unwrap();
    at_each_level(|| {
        let (mut query, mut pool, mut row) = (Query::default(), Pool::default(), [0.0; 96]);
        query.aim(&point, false);
        pivots.measure(&query, &[6, 1, 2, 3, 5], &mut pool).unwrap();
        assert_eq!(pool.ids(), [6, 1, 2, 3, 5]);
        for (&pivot, score) in pool.ids().iter().zip(pool.values()) {
            pivots.read(pivot, &mut row).unwrap();
            assert!((score - pivot as f32 - squared_gap(&point, &row)).abs() < 0.01);
        }
        assert!(pivots.measure(&query, &[7], &mut pool).is_err());
    });
}

#[test]
fn a_projection_is_a_matrix_product_even_where_sums_are_largest() {
    for width in [1, 33, crate::vectors::MAX_WIDTH] {
        let (mut rows, values) = (Vec::new(), vec![3.0; width]);
        let steps = [1.0, -2.0, 0.0, 1e-3].map(|value| push_bytes(&vec![value; width], &mut rows));
        at_each_level(|| {
            let mut out = [0.0; 4];
            Words::default().project(&values, &rows, &steps, &mut out);
            assert!(squared_gap(&out.map(|sum| sum / width as f32), &[3.0, -6.0, 0.0, 3e-3]) < 1e-9, "{out:?}");
        });
    }
}

#[test]
fn a_rotation_keeps_lengths_and_spreads_an_axis() {
    for width in [32, 96, 128, 800] {
        let rotation = Rotation::new(width);
        for axis in [0, 5, width - 1] {
            let rotated = at_each_level(|| {
                let mut values = Vec::from_iter((0..width).map(|at| f32::from(at == axis)));
                rotation.apply(&mut values, &mut Vec::new());
                values
            });
            assert!(rotated.iter().all(|values| *values == rotated[0]));
            assert!((dot(&rotated[0], &rotated[0]) - 1.0).abs() < 1e-5);
            assert!(rotated[0].iter().all(|value| value * value < 16.0 / width as f32), "{width}");
        }
    }
}
