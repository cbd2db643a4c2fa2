use fastrand::Rng;
use half::f16;

use super::*;
use crate::OwnedBytes;
use crate::simd::at_each_level;

const ENCODINGS: [Encoding; 5] = [Encoding::U8, Encoding::I8, Encoding::F16, Encoding::F32, Encoding::SplitF32];

fn store(encoding: Encoding, rows: &[Vec<f32>]) -> VectorStore {
    let mut bytes = Vec::new();
    rows.iter().for_each(|row| encoding.encode(row, &mut bytes));
    VectorStore::open(Section::trusted(OwnedBytes::new(bytes)), encoding, rows[0].len()).unwrap()
}

fn random_row(rng: &mut Rng, encoding: Encoding, width: usize, scale: f32) -> Vec<f32> {
    let value = |_| match encoding {
        Encoding::U8 => f32::from(rng.u8(..)),
        Encoding::I8 => f32::from(rng.i8(..)),
        Encoding::F16 => f16::from_f32(rng.f32() - 0.3).to_f32(),
        _ => (rng.f32() - 0.3) * scale,
    };
    (0..width).map(value).collect()
}

fn plainly(metric: Metric, a: &[f32], b: &[f32]) -> f64 {
    let sum = |term: fn(f64, f64) -> f64| a.iter().zip(b).map(|(&a, &b)| term(a.into(), b.into())).sum::<f64>();
    let lengths = sum(|a, _| a * a).sqrt() * sum(|_, b| b * b).sqrt();
    match metric {
        Metric::L2 => sum(|a, b| (a - b).powi(2)).sqrt(),
        Metric::Cosine if lengths == 0.0 => 1.0,
        Metric::Cosine => 1.0 - sum(|a, b| a * b) / lengths,
        Metric::Dot => -sum(|a, b| a * b),
    }
}

/// Each row's lower bounds, from the store and from a miniature, and its distance.
fn measure(store: &VectorStore, metric: Metric, query: &[f32]) -> Vec<([f32; 2], f64)> {
    let (rows, mut probe) = (Vec::from_iter(0..store.len() as u32), Probe::default());
    probe.aim(store, metric, query);
    let (mut lows, mut distances) = (vec![0.0; rows.len()], vec![0.0; rows.len()]);
    store.lower_bounds(&mut probe, &rows, &mut lows).unwrap();
    let mut others = lows.clone();
    Miniatures::new(store, metric, &rows).unwrap().lower_bounds(&mut probe, &mut others);
    store.distances(&mut probe, &rows, &mut distances).unwrap();
    lows.into_iter().zip(others).map(<[f32; 2]>::from).zip(distances).collect()
}

#[test]
fn values_come_back_bit_for_bit() {
    let halves = (0..=u16::MAX).map(f16::from_bits).map(f16::to_f32);
    let mut rng = Rng::with_seed(1);
    let singles = (0..20_000).map(|_| f32::from_bits(rng.u32(..)));
    let values: Vec<f32> = halves.chain(singles).chain([f32::MAX, f32::MIN, 1e-45]).collect();
    let finite = values.iter().filter(|value| value.is_finite()).count();
    for (encoding, least) in ENCODINGS.into_iter().zip([256, 256, 63_488, finite, finite]) {
        at_each_level(|| {
            let held: Vec<f32> = values.iter().copied().filter(|&value| encoding.holds(&[value])).collect();
            assert!((least..least + 10).contains(&held.len()), "{encoding:?} holds {}", held.len());
            for row in held.chunks(1000) {
                let mut back = vec![0.0; row.len()];
                store(encoding, &[row.to_vec()]).read(0, &mut back).unwrap();
                assert_eq!(bytemuck::cast_slice::<_, u32>(&back), bytemuck::cast_slice::<_, u32>(row));
            }
        });
    }
}

fn check_distances(store: &VectorStore, rows: &[Vec<f32>], metric: Metric, query: &[f32], tight: bool) {
    let levels = at_each_level(|| measure(store, metric, query));
    for ((row, &(lows, distance)), scalar) in levels.iter().flat_map(|level| rows.iter().zip(level).zip(&levels[0])) {
        let case = format!("{:?} {metric:?} from {query:?} to {row:?}: {lows:?} and {distance}", store.encoding());
        let [row_length, length] = [row, query].map(|values| plainly(Metric::Dot, values, values).abs().sqrt());
        let unit = [row_length + length, 1.0, row_length * length][metric as usize];
        assert_eq!(distance.to_bits(), scalar.1.to_bits(), "{case}");
        assert!((distance - plainly(metric, row, query)).abs() <= 1e-12 * unit, "{case}");
        for low in lows.map(f64::from) {
            assert!(low <= distance, "{case}");
            assert!(!tight || row_length * length == 0.0 || distance - low <= 0.02 * unit, "{case}");
        }
    }
}

#[test]
fn distances_are_true_at_every_level_and_bounds_lie_just_below() {
    let mut rng = Rng::with_seed(2);
    for (encoding, width) in ENCODINGS.into_iter().flat_map(|e| [1, 2, 31, 32, 100, 272].map(|width| (e, width))) {
        for scale in [1.0, 1e-42, 1e-22, 1e-12, 1e19, 3e38] {
            let mut rows: Vec<_> = (0..4).map(|_| random_row(&mut rng, encoding, width, scale)).collect();
            rows.push(vec![0.0; width]);
            for query in [rows[0].clone(), vec![0.0; width], random_row(&mut rng, Encoding::F32, width, scale)] {
                for metric in [Metric::L2, Metric::Cosine, Metric::Dot] {
                    check_distances(&store(encoding, &rows), &rows, metric, &query, scale == 1.0);
                }
            }
        }
    }
}

#[test]
fn the_widest_rows_of_bytes_do_not_overflow() {
    let store = store(Encoding::U8, &[vec![255.0; MAX_WIDTH], vec![0.0; MAX_WIDTH]]);
    for level in at_each_level(|| measure(&store, Metric::L2, &[255.0; MAX_WIDTH])) {
        assert_eq!([level[0].1, level[1].1], [0.0, 255.0 * 128.0]);
        assert!(level.iter().all(|&([_, low], distance)| (0.0..10.0).contains(&(distance - f64::from(low)))));
    }
}

/// The share of the rows whose previews put them too far from a query, and the mean share of a distance that is left open.
fn preview_faults(metric: Metric, rows: &[Vec<f32>], query: &[f32]) -> (f64, f64) {
    let (store, mut probe, mut records) = (store(Encoding::F32, rows), Probe::default(), Vec::new());
    let previewer = Previewer::new(metric, vec![0.0; query.len()]);
    rows.iter().for_each(|row| previewer.encode(row, &mut PreviewBuffers::default(), &mut records));
    let previews = Previews::open(previewer, Section::of_values(&records), rows.len()).unwrap();
    let (numbers, mut lows) = (Vec::from_iter(0..rows.len() as u32), vec![0.0; rows.len()]);
    probe.aim(&store, metric, query);
    previews.likely_bounds(&mut probe, 2.5, &numbers, &mut lows).unwrap();
    assert!(previews.likely_bounds(&mut probe, 2.5, &[rows.len() as u32], &mut [0.0]).is_err());
    let pairs = rows.iter().zip(lows).map(|(row, low)| (plainly(metric, row, query), f64::from(low)));
    let too_far = pairs.clone().filter(|(distance, low)| low > distance).count() as f64;
    let open = pairs.map(|(distance, low)| (distance - low) / distance.abs()).sum::<f64>();
    (too_far / rows.len() as f64, open / rows.len() as f64)
}

#[test]
fn previews_seldom_put_a_row_too_far_whatever_the_rows_are_like() {
    type Value = fn(usize, f32) -> f32;
    let shapes: [(&str, Value); 7] = [
        ("even", |_, chance| chance),
        ("in a plane", |at, chance| if at < 2 { chance } else { 0.0 }),
        ("beside a spike", |at, chance| if at == 7 { 100.0 } else { chance }),
        ("tight and far", |_, chance| 1000.0 + chance),
        ("mostly zero", |_, chance| f32::from(chance > 0.997)),
        ("tiny", |_, chance| chance * 1e-21),
        ("vast", |_, chance| chance * 3e38),
    ];
    for ((shape, value), metric) in
        shapes.iter().flat_map(|s| [Metric::L2, Metric::Cosine, Metric::Dot].map(|m| (s, m)))
    {
        let mut rng = Rng::with_seed(3);
        let rows = Vec::from_iter((0..400).map(|_| Vec::from_iter((0..450).map(|at| value(at, rng.f32())))));
        for query in [&rows[0], &vec![0.0; 450]] {
            for (too_far, open) in at_each_level(|| preview_faults(metric, &rows[1..], query)) {
                assert!(too_far < 0.025, "{shape}, {metric:?}: {too_far} are too far");
                assert!(*shape != "even" || query[0] == 0.0 || open < 0.06, "{metric:?}: {open} is left open");
            }
        }
    }
}

#[test]
fn a_row_past_the_end_is_damage() {
    assert!(store(Encoding::U8, &[vec![1.0; 3]]).read(1, &mut [0.0; 3]).is_err());
}
