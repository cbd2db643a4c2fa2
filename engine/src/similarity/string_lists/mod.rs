//! `sketch-lists` for strings: blocks of similar strings, each measured whole, and a profile of each block that tells
//! which to read first.

mod best;
mod grouping;
mod walk;

use std::io;

use pivotry_codecs::container::{Container, Section};
use pivotry_codecs::strings::{Alphabet, Block, Shape};
use pivotry_codecs::{Damage, OwnedBytes, Pool};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::best::Best;
use self::walk::Visible;
use super::finder::{Ask, Finder, Job, Out, Proposal};
use super::recall::Knobs;
use super::refine::Sink;
use super::store::Tile;
use super::{ColumnStats, ListStats, Method, Similarity};
use crate::Result;
use crate::meter::Meter;
use crate::similarity::shown::Shown;
use crate::spaces::Levenshtein;
use crate::spool::Spool;

/// Where the mean character lies in a longer string than this, every search is exact. A distance takes time by the
/// square of the length, so calibration would take many times as long as the rest of the build.
const LONGEST_CALIBRATED: f64 = 256.0;
/// So many rows are searched for, to learn what an exact search costs.
const COSTED: usize = 32;
/// They ask for this many neighbours, which cost about as much as the usual ten with their ties.
const COSTED_NEIGHBOURS: usize = 30;
/// About how many times sooner a string is measured in its block than alone, where that has not been costed.
const SWEEP_GAIN: f32 = 16.0;
/// So many blocks are encoded at a time.
const BATCH: usize = 64;

#[derive(Serialize, Deserialize)]
struct Header {
    /// The characters, in the order of their codes.
    alphabet: String,
    /// Absent if there is no approximate search.
    exact_cost: Option<f32>,
}

/// A block, and where its rows and bytes start.
struct Entry {
    shape: Shape,
    row: u32,
    offset: usize,
}

pub(super) struct StringLists {
    space: Levenshtein,
    alphabet: Alphabet,
    exact_cost: Option<f32>,
    entries: Vec<Entry>,
    /// Each block's least and greatest length again, packed for ranking.
    lengths: Vec<[u16; 2]>,
    blocks: Section,
    profiles: Section,
}

impl StringLists {
    /// Returns the order in which the rows must be stored, too.
    pub(super) fn build(job: Job) -> io::Result<(Self, Vec<u32>)> {
        let mut tile = Tile::default();
        let rows = job.rows.read(&Vec::from_iter(0..job.rows.len() as u32), &mut tile)?;
        let strings = rows.into_iter().map(str::from_utf8).collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
        let (groups, alphabet) = (grouping::blocks(&strings), Alphabet::by_frequency(strings.iter().copied()));

        let (mut shapes, mut blocks) = (Vec::new(), Spool::new(job.scratch_folder));
        let encode = |rows: &Vec<u32>| Block::encode(&Vec::from_iter(grouping::members(&strings, rows)), &alphabet);
        for batch in groups.chunks(BATCH) {
            for (shape, bytes) in batch.par_iter().map(encode).collect::<Vec<_>>() {
                shapes.push(shape);
                blocks.push(&bytes)?;
            }
        }
        let profiles = Section::trusted(OwnedBytes::new(grouping::profiles(&strings, &groups)));
        let mut lists = Self::new(job.similarity, alphabet, &shapes, blocks.finish()?, profiles);

        let moment = |power| {
            shapes.iter().map(|shape| f64::from(shape.strings) * f64::from(shape.longest).powi(power)).sum::<f64>()
        };
        if moment(2) <= LONGEST_CALIBRATED * moment(1) {
            let queries = strings.par_iter().step_by(strings.len().div_ceil(COSTED));
            let costs =
                queries.map(|query| lists.read_all(query, &mut Best::new(COSTED_NEIGHBOURS, &[]), &Meter::default()));
            let costs = costs.collect::<Result<Vec<f32>>>().map_err(io::Error::other)?;
            lists.exact_cost = Some(costs.iter().sum::<f32>() / costs.len() as f32);
        }
        Ok((lists, groups.concat()))
    }

    pub(super) fn open(field: &Similarity, rows: usize, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let section = |name| file.section(&format!("{prefix}/{name}"));
        let Header { alphabet, exact_cost } = section("strings")?.json()?;
        let (shapes, blocks) = (section("shapes")?.to_vec::<Shape>()?, section("blocks")?);
        if shapes.iter().map(|shape| shape.strings as usize).sum::<usize>() != rows {
            return Err(blocks.damage(format_args!("its blocks do not hold its {rows} strings")));
        }
        let alphabet = Alphabet::new(alphabet.chars());
        Ok(Self { exact_cost, ..Self::new(field, alphabet, &shapes, blocks, section("profiles")?) })
    }

    fn new(field: &Similarity, alphabet: Alphabet, shapes: &[Shape], blocks: Section, profiles: Section) -> Self {
        let (mut row, mut offset) = (0, 0usize);
        let place = |&shape: &Shape| {
            let entry = Entry { shape, row, offset };
            (row, offset) = (row + shape.strings, offset.saturating_add(shape.bytes()));
            entry
        };
        let entries = shapes.iter().map(place).collect();
        let lengths =
            shapes.iter().map(|shape| [shape.shortest, shape.longest].map(|length| clipped(length as usize))).collect();
        Self { space: Levenshtein::of(field), alphabet, exact_cost: None, entries, lengths, blocks, profiles }
    }
}

fn clipped(length: usize) -> u16 {
    length.try_into().unwrap_or(u16::MAX)
}

impl Finder for StringLists {
    fn method(&self) -> Method {
        Method::SketchLists
    }

    fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        let header = Header { alphabet: self.alphabet.characters().iter().collect(), exact_cost: self.exact_cost };
        let shapes = Vec::from_iter(self.entries.iter().map(|entry| entry.shape));
        out.add_json(&format!("{prefix}/strings"), &header)?;
        out.add(&format!("{prefix}/shapes"), bytemuck::cast_slice(&shapes))?;
        out.add(&format!("{prefix}/blocks"), self.blocks.all()?)?;
        out.add(&format!("{prefix}/profiles"), self.profiles.all()?)
    }

    fn describe(&self, stats: &mut ColumnStats) {
        stats.lists = Some(ListStats { pivots: self.entries.len(), postings: stats.rows });
    }

    /// How many rows to keep, and after how many blocks that bring none to stop.
    fn least_knobs(&self, k: usize) -> Vec<f32> {
        if self.exact_cost.is_some() { vec![k as f32, 1.0] } else { Vec::new() }
    }

    fn propose(&self, ask: &Ask, &[keep, patience, ..]: &Knobs, pool: &mut Pool) -> Result<Option<Proposal>> {
        let mut best = Best::new(keep.round() as usize, ask.absent);
        let cost = self.read_likeliest(&String::from_utf8_lossy(ask.query), patience, &mut best, ask.meter)?;
        best.pour(pool);
        Ok(Some(Proposal { cost, familiarity: 1.0 }))
    }

    fn exact(&self, query: &[u8], shown: &Shown, sink: &mut Sink) -> Result<bool> {
        let sweeping = || sink.source.store.len() as f32 * sink.source.prices().scanned / SWEEP_GAIN;
        if !shown.is_all() && sink.scanning_cost(shown) < self.exact_cost.unwrap_or_else(sweeping) {
            return Ok(false);
        }
        let meter = sink.meter;
        self.read_all(&String::from_utf8_lossy(query), &mut Visible { shown, sink }, meter).map(|_| true)
    }

    fn exact_cost(&self) -> Option<f32> {
        self.exact_cost
    }
}
