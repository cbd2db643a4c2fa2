//! The other distances between vectors, on stored rows that need not be finite or positive.
#![no_main]

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::distances::*;
use pivotry_fuzz::{Case, Out, random_floats};

const WIDTHS: [usize; 3] = [2, 7, 35];
const FORMULAS: [Formula; 5] = [Formula::Kl, Formula::ReverseKl, Formula::Js, Formula::Hellinger, Formula::Chi2];

pivotry_fuzz::target!(WIDTHS.len(), write, read);

fn write(sample: usize, rng: &mut Rng, out: &mut Out) -> io::Result<()> {
    out.add("rows", bytemuck::cast_slice(&random_floats(rng, 4 * WIDTHS[sample])))
}

fn read(case: &Case) -> Result<(), Damage> {
    let (section, width) = (case.file.section("rows")?, WIDTHS[case.sample]);
    let (values, mut query) = (section.to_vec::<f32>()?, case.floats(width));
    // A scan lowers its bound as it goes.
    let scan = |distance: &mut dyn FnMut(&[f32], f64) -> f64| {
        _ = values.chunks_exact(width).fold(f64::INFINITY, |bound, row| bound.min(distance(row, bound)))
    };
    let matrix = |entry: fn(f64) -> f64| {
        Vec::from_iter((0..width).map(|a| Vec::from_iter((0..width).map(|b| entry(a.abs_diff(b) as f64)))))
    };
    let variant = case.setting / 8;
    match case.setting % 8 {
        0 => scan(&mut |row, bound| Angle::new(&query).distance(row, bound)),
        1 => {
            let p = [0.5, 1.0, 1.7, 2.0, 3.0, f64::INFINITY][variant % 6];
            scan(&mut |row, bound| Minkowski::new(&query, p).distance(row, bound))
        }
        2 => scan(&mut |row, bound| Divergence::new(&query, FORMULAS[variant % FORMULAS.len()]).distance(row, bound)),
        3 => scan(&mut |row, bound| RunningSums::new(&query).distance(row, bound)),
        4 => {
            let identity = matrix(|gap| f64::from(gap == 0.0));
            let form = QuadraticForm::new(&identity, 1.0, &identity, 0.0);
            scan(&mut |row, bound| Quadratic::new(&query, &form).distance(row, bound))
        }
        5 => {
            let ground = Ground::new(&matrix([f64::sqrt, f64::exp][variant % 2]));
            let mut transport = Transport::new(&query, &ground);
            scan(&mut |row, bound| transport.distance(row, bound))
        }
        6 => {
            let map = [shares, root_shares, running_shares, kl_logs, kl_weights][variant % 5];
            values.chunks_exact(width).for_each(|row| map(row, &mut query));
        }
        _ => {
            hamming(case.query, &[section.all()?], &mut [0.0]);
            unpack_bits(section.all()?, &mut query);
        }
    }
    Ok(())
}
