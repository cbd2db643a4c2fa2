//! Sets of points, and the blocks of their profiles.
#![no_main]

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::points::profiles::{ANCHORS, BLOCK_BYTES, BLOCK_ROWS, Frame};
use pivotry_codecs::points::{Cloud, Points, add_waves, gaps_to, overlap, squared_hausdorff};
use pivotry_fuzz::{Case, Out, add_all, random_floats};

/// The coordinates of a point, and the points.
const SAMPLES: [(usize, usize); 3] = [(1, 1), (3, 9), (2, 40)];

pivotry_fuzz::target!(SAMPLES.len(), write, read);

fn write(sample: usize, rng: &mut Rng, out: &mut Out) -> io::Result<()> {
    let (width, count) = SAMPLES[sample];
    let values = [width * count, count, width * ANCHORS].map(|count| random_floats(rng, count));
    add_all("points", values.iter().map(|values| bytemuck::cast_slice(values)), out)?;
    let (frame, codes) = Frame::encode(bytemuck::cast_slice(&random_floats(rng, 3 * ANCHORS)));
    add_all("block", [bytemuck::bytes_of(&frame), &codes], out)
}

fn read(case: &Case) -> Result<(), Damage> {
    let ([coordinates, weights, anchors], width) = (case.sections("points"), SAMPLES[case.sample].0);
    let stored = Points { width, coordinates: coordinates.all()?.as_chunks().0, weights: weights.all()?.as_chunks().0 };
    let (values, bound) = (case.floats(10 * width), case.setting as f32);
    let query = Points { width, coordinates: bytemuck::cast_slice(&values), weights: &[] };
    // A stored set can be the query too.
    for (points, cloud) in [(stored, Cloud::new(query)), (query, Cloud::new(stored))] {
        squared_hausdorff(points, &cloud, bound.powi(2).into(), &mut Cloud::default());
        overlap(points, &cloud, 0.1);
        add_waves(points, &cloud, &mut [0.0; 32]);
    }
    let (coordinates, mut profile) = (anchors.get(0..4 * width * ANCHORS)?.as_chunks().0, [0.0; ANCHORS]);
    gaps_to(stored, &Cloud::new(Points { coordinates, ..query }), &mut profile);
    let [frame, codes] = case.sections("block");
    let frame: Frame = frame.read(0)?;
    frame.remoteness(&profile);
    frame.near(codes.get(0..BLOCK_BYTES)?, &profile, bound, &mut |place, _| assert!(place < BLOCK_ROWS));
    Frame::encode(&[profile]);
    Ok(())
}
