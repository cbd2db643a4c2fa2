//! Chooses the anchors, and cuts the rows into blocks whose profiles are alike.

use std::io;

use fastrand::Rng;
use pivotry_codecs::container::Section;
use pivotry_codecs::points::profiles::{ANCHORS, BLOCK_ROWS, Frame, Profile};
use pivotry_codecs::points::{Cloud, Points, gaps_to};
use pivotry_codecs::{Damage, OwnedBytes, sort_key};

use super::AnchorBlocks;
use crate::similarity::finder::Job;
use crate::similarity::spool::Spool;
use crate::spaces::points::points;

/// Anchors are chosen among so many points. Among more, outliers would take too many of the places.
const CANDIDATES: usize = 16 * ANCHORS;
/// So many rows show which anchor divides a range best.
const JUDGES: usize = 64;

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

/// Halves the rows at the anchor whose entries spread most, again and again, until they are blocks.
fn divide(profiles: &Section, rows: &mut [u32], rng: &mut Rng) -> Result<(), Damage> {
    if rows.len() <= BLOCK_ROWS {
        return Ok(());
    }
    let mut spreads = [0.0; ANCHORS];
    for _ in 0..JUDGES {
        let mut draw = || profiles.read::<Profile>(rows[rng.usize(..rows.len())] as usize);
        let (a, b) = (draw()?, draw()?);
        (0..ANCHORS).for_each(|anchor| spreads[anchor] += f64::from((a[anchor] - b[anchor]).abs()));
    }
    let anchor = (0..ANCHORS).max_by(|&a, &b| spreads[a].total_cmp(&spreads[b])).unwrap_or(0);
    let key = |&row: &u32| Ok(sort_key(profiles.read(row as usize * ANCHORS + anchor)?, row));
    let mut keys = rows.iter().map(key).collect::<Result<Vec<u64>, Damage>>()?;
    let half = rows.len().div_ceil(BLOCK_ROWS) / 2 * BLOCK_ROWS;
    keys.select_nth_unstable(half);
    rows.iter_mut().zip(keys).for_each(|(row, key)| *row = key as u32);
    let (low, high) = rows.split_at_mut(half);
    divide(profiles, low, rng)?;
    divide(profiles, high, rng)
}
