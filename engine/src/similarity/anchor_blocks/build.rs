//! Chooses the anchors, and cuts the rows into blocks whose profiles are alike.

use std::io;

use fastrand::Rng;
use pivotry_codecs::container::Section;
use pivotry_codecs::points::profiles::{ANCHORS, BLOCK_ROWS, Frame, Profile};
use pivotry_codecs::points::{Cloud, Points, gaps_to};
use pivotry_codecs::{Damage, OwnedBytes, floats, sort_key};

use super::AnchorBlocks;
use crate::similarity::finder::Job;
use crate::spaces::points::points;
use crate::spool::Spool;

/// Anchors are chosen among so many points. Among more, outliers would take too many of the places.
const CANDIDATES: usize = 16 * ANCHORS;
/// So many pairs of rows show in which direction a range spreads most.
const PAIRS: usize = 128;

pub(in crate::similarity) fn build(job: Job, rng: &mut Rng) -> io::Result<(AnchorBlocks, Vec<u32>)> {
    let (width, rows) = (job.similarity.width(), job.rows.len());
    let coordinates = choose_anchors(job, rng)?;
    let anchors = Cloud::new(Points { width, coordinates: &coordinates, weights: &[] });

    let (mut profiles, mut profile, mut pushed) = (Spool::new(job.scratch_folder), [0.0; ANCHORS], Ok(()));
    job.rows.for_each(|_, row| {
        gaps_to(points(row, width), &anchors, &mut profile);
        if pushed.is_ok() {
            pushed = profiles.push(bytemuck::bytes_of(&profile));
        }
    })?;
    let (profiles, mut order) = (pushed.and_then(|()| profiles.finish())?, Vec::from_iter(0..rows as u32));
    divide(&profiles, &mut order, rng)?;

    let (mut frames, mut codes) = (Vec::new(), Spool::new(job.scratch_folder));
    for block in order.chunks(BLOCK_ROWS) {
        let block = block.iter().map(|&row| profiles.read(row as usize)).collect::<Result<Vec<Profile>, _>>()?;
        let (frame, bytes) = Frame::encode(&block);
        frames.push(frame);
        codes.push(&bytes)?;
    }
    let coordinates = Section::trusted(OwnedBytes::new(coordinates.into_flattened()));
    Ok((AnchorBlocks { width, rows, coordinates, anchors, frames, codes: codes.finish()? }, order))
}

/// Points of the rows, each the farthest from those before it. So the first few already cover the data.
fn choose_anchors(job: Job, rng: &mut Rng) -> Result<Vec<[u8; 4]>, Damage> {
    let (width, mut candidates) = (job.similarity.width(), Vec::new());
    for _ in 0..CANDIDATES {
        let row = job.rows.query(rng.u32(..job.rows.len() as u32))?;
        candidates.extend_from_slice(rng.choice(points(row.row(), width).coordinates.chunks(width)).unwrap_or(&[]));
    }
    let cloud = Cloud::new(Points { width, coordinates: &candidates, weights: &[] });
    let (mut anchors, mut gaps, mut nearest) = (Vec::new(), [0.0; CANDIDATES], [f32::MAX; CANDIDATES]);
    for _ in 0..ANCHORS {
        let farthest = candidates.chunks(width).zip(nearest).max_by(|a, b| a.1.total_cmp(&b.1));
        let coordinates = farthest.map_or(&[][..], |(point, _)| point);
        anchors.extend_from_slice(coordinates);
        gaps_to(Points { width, coordinates, weights: &[] }, &cloud, &mut gaps);
        nearest.iter_mut().zip(gaps).for_each(|(nearest, gap)| *nearest = nearest.min(gap));
    }
    Ok(anchors)
}

/// Halves the rows across their main axis, again and again, until they are blocks.
fn divide(profiles: &Section, rows: &mut [u32], rng: &mut Rng) -> Result<(), Damage> {
    if rows.len() <= BLOCK_ROWS {
        return Ok(());
    }
    let axis = main_axis(profiles, rows, rng)?;
    let key = |&row: &u32| Ok(sort_key(floats::dot(&profiles.read::<Profile>(row as usize)?, &axis), row));
    let mut keys = rows.iter().map(key).collect::<Result<Vec<u64>, Damage>>()?;
    let half = rows.len().div_ceil(BLOCK_ROWS) / 2 * BLOCK_ROWS;
    keys.select_nth_unstable(half);
    rows.iter_mut().zip(keys).for_each(|(row, key)| *row = key as u32);
    let (low, high) = rows.split_at_mut(half);
    divide(profiles, low, rng)?;
    divide(profiles, high, rng)
}

/// By power iteration. Each pair has the same say, so that outliers have little.
fn main_axis(profiles: &Section, rows: &[u32], rng: &mut Rng) -> Result<Profile, Damage> {
    let mut draw = || profiles.read::<Profile>(rows[rng.usize(..rows.len())] as usize);
    let mut gaps = vec![[0.0; ANCHORS]; PAIRS];
    for gap in &mut gaps {
        *gap = draw()?;
        floats::add_scaled(gap, -1.0, &draw()?);
        floats::normalise(gap);
    }
    let mut axis: Profile = std::array::from_fn(|_| rng.f32() - 0.5);
    for _ in 0..8 {
        let last = std::mem::replace(&mut axis, [0.0; ANCHORS]);
        gaps.iter().for_each(|gap| floats::add_scaled(&mut axis, floats::dot(gap, &last), gap));
        floats::normalise(&mut axis);
    }
    Ok(axis)
}
