//! The method `sketch-lists` under `hausdorff`. A set's sketch is its profile, the distances from some anchor points, and
//! a list is a block of similar profiles. They give lower bounds, so they serve exact searches too.

mod build;

use std::io;

pub(super) use build::build;
use pivotry_codecs::container::{Container, Section};
use pivotry_codecs::points::profiles::{ANCHORS, BLOCK_BYTES, BLOCK_ROWS, Frame, Profile};
use pivotry_codecs::points::{Cloud, Points, gaps_to};
use pivotry_codecs::{Damage, Pool, sort_key};

use super::finder::{Ask, Finder, Out, Proposal};
use super::recall::Knobs;
use super::refine::Sink;
use super::{ColumnStats, ListStats, Method};
use crate::Result;
use crate::meter::{Meter, Work};
use crate::similarity::shown::Shown;
use crate::spaces::points::points;

/// Up to this width the bounds are so close that an exact search is as quick as an approximate one.
const WIDEST_EXACT: usize = 3;
/// Among fewer, one block more or less changes the recall by too much for the ladder to interpolate.
const FEWEST_BLOCKS: usize = 8;

/// About the nanoseconds of ranking a frame, of preparing to read its block, and of reading a line of codes.
const FRAME_COST: f32 = 35.0;
const BLOCK_COST: f32 = 80.0;
const LINE_COST: f32 = 3.0;

pub(super) struct AnchorBlocks {
    width: usize,
    rows: usize,
    /// Of the anchors, as they are stored.
    coordinates: Section,
    anchors: Cloud,
    frames: Vec<Frame>,
    codes: Section,
}

/// Rows, and a lower bound for each.
#[derive(Default)]
struct Found {
    rows: Vec<u32>,
    lows: Vec<f32>,
}

impl Found {
    fn clear(&mut self) {
        self.rows.clear();
        self.lows.clear();
    }
}

impl AnchorBlocks {
    pub(super) fn open(width: usize, rows: usize, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let section = |name| file.section(&format!("{prefix}/{name}"));
        let (coordinates, frames) = (section("anchors")?, section("frames")?.to_vec()?);
        if coordinates.len() != ANCHORS * width * size_of::<f32>() || frames.len() != rows.div_ceil(BLOCK_ROWS) {
            return Err(coordinates.damage("its anchors do not fit the field"));
        }
        let anchors = Cloud::new(Points { width, coordinates: coordinates.all()?.as_chunks().0, weights: &[] });
        Ok(Self { width, rows, coordinates, anchors, frames, codes: section("codes")? })
    }

    fn profile(&self, query: &[u8]) -> Profile {
        let mut profile = [0.0; ANCHORS];
        gaps_to(points(query, self.width), &self.anchors, &mut profile);
        profile
    }

    /// The `count` blocks that are likeliest to hold neighbours, the likeliest first.
    fn ranked_blocks(&self, profile: &Profile, count: usize) -> impl Iterator<Item = usize> + use<> {
        let keys = self.frames.iter().zip(0..).map(|(frame, block)| sort_key(frame.remoteness(profile), block));
        let mut keys = Vec::from_iter(keys);
        if count < keys.len() {
            keys.select_nth_unstable(count);
            keys.truncate(count);
        }
        keys.sort_unstable();
        keys.into_iter().map(|key| key as u32 as usize)
    }

    /// Adds to `found` the block's `wanted` rows that may be within `bound`, and returns the cost.
    fn read(
        &self,
        block: usize,
        (profile, bound): (&Profile, f32),
        wanted: impl Fn(u32) -> bool,
        (found, meter): (&mut Found, &Meter),
    ) -> Result<f32> {
        if self.frames[block].least_gap(profile) > bound {
            return Ok(0.0);
        }
        meter.check()?;
        meter.add(Work { lists: 1, postings: BLOCK_ROWS.min(self.rows - block * BLOCK_ROWS) as u64, distances: 0 });
        let codes = self.codes.get(block * BLOCK_BYTES..(block + 1) * BLOCK_BYTES)?;
        let lines = self.frames[block].near(codes, profile, bound, &mut |place, low| {
            let row = block * BLOCK_ROWS + place;
            if row < self.rows && wanted(row as u32) {
                found.rows.push(row as u32);
                found.lows.push(low);
            }
        });
        Ok(BLOCK_COST + LINE_COST * lines as f32)
    }
}

impl Finder for AnchorBlocks {
    fn method(&self) -> Method {
        Method::SketchLists
    }

    fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        out.add(&format!("{prefix}/anchors"), self.coordinates.all()?)?;
        out.add(&format!("{prefix}/frames"), bytemuck::cast_slice(&self.frames))?;
        out.add(&format!("{prefix}/codes"), self.codes.all()?)
    }

    fn describe(&self, stats: &mut ColumnStats) {
        stats.lists = Some(ListStats { pivots: self.frames.len(), postings: self.rows });
    }

    fn place(&self, query: &[u8], place: &mut Vec<f32>, _: &Meter) -> Result<()> {
        place.extend(self.profile(query));
        Ok(())
    }

    /// The blocks to read, and the rows to keep.
    fn least_knobs(&self, k: usize) -> Vec<f32> {
        if self.width <= WIDEST_EXACT { Vec::new() } else { vec![(FEWEST_BLOCKS + k / BLOCK_ROWS) as f32, k as f32] }
    }

    fn propose(&self, ask: &Ask, knobs: &Knobs, pool: &mut Pool) -> Result<Option<Proposal>> {
        let Some(profile) = ask.place.first_chunk() else { return Ok(None) };
        let [blocks, keep] = [knobs[0], knobs[1]].map(|knob| (knob.ceil() as usize).min(self.rows));
        let (mut found, mut cost) = (Found::default(), FRAME_COST * self.frames.len() as f32);
        pool.reset(f32::INFINITY);
        for block in self.ranked_blocks(profile, blocks) {
            cost +=
                self.read(block, (profile, pool.bound()), |row| !ask.absent.contains(&row), (&mut found, ask.meter))?;
            pool.offer(&found.lows, &found.rows);
            found.clear();
            pool.tighten(keep, keep / 4);
        }
        pool.tighten(keep, 0);
        Ok(Some(Proposal { cost, familiarity: 0.0 }))
    }

    fn candidates(&self, knobs: &Knobs) -> f32 {
        knobs[1]
    }

    fn exact(&self, query: &[u8], shown: &Shown, sink: &mut Sink) -> Result<bool> {
        if !shown.is_all() && sink.scanning_cost(shown) < FRAME_COST * self.frames.len() as f32 {
            return Ok(false);
        }
        let (profile, mut found) = (&self.profile(query), Found::default());
        for (block, read) in self.ranked_blocks(profile, usize::MAX).zip(1usize..) {
            if shown.has_any((block * BLOCK_ROWS) as u32..((block + 1) * BLOCK_ROWS) as u32) {
                let bound = (sink.bound() as f32).next_up();
                self.read(block, (profile, bound), |row| shown.contains(row), (&mut found, sink.meter))?;
            }
            // Rows wait ever longer, so that the best of many lower the bound before the others are measured.
            if read.is_power_of_two() || read == self.frames.len() {
                sink.settle(&found.rows, &found.lows)?;
                found.clear();
            }
        }
        Ok(true)
    }
}
