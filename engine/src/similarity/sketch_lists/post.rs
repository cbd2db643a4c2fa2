//! Posts each point under its nearest pivot, and under a few more that are near and lie in other directions.

use std::io;

use pivotry_codecs::container::Section;
use pivotry_codecs::sketch::{BLOCK, BlockWriter, Lists};
use pivotry_codecs::{Damage, split_key};
use rayon::prelude::*;

use super::points::Points;
use super::router::{Build, RANKED, Router};
use super::transform::Buffers;
use super::walk::{Level, Walker};
use crate::similarity::matrix::Matrix;
use crate::similarity::spool::Spool;

/// The most lists that a point is offered to.
const OFFERS: usize = 6;
/// A copy is of no use if its pivot is so many times farther, in squares, than the point's nearest.
const USELESS: f32 = 16.0;
/// A list takes no copies once it is this many times as long as the mean.
const HUB: f32 = 4.0;
/// How many points are read at once, and how many lists are encoded at once.
const BATCH: usize = 512;

/// The members of each list.
pub(super) struct Placement {
    lists: Vec<Vec<u32>>,
    /// The points in the order of their nearest pivots.
    pub(super) order: Vec<u32>,
}

impl Placement {
    /// All of `count` points in one list.
    pub(super) fn together(count: usize) -> Self {
        let order = Vec::from_iter(0..count as u32);
        Self { lists: vec![order.clone()], order }
    }
}

#[derive(Clone, Copy)]
struct Offer {
    pivot: u32,
    /// Zero for a point's nearest pivot, and higher the less a copy is needed.
    reluctance: f32,
}

/// Places each point in about `copies` lists.
pub(super) fn place(points: Points, router: &Router, copies: f32) -> Result<Placement, Damage> {
    let mut offers = vec![[Offer { pivot: 0, reluctance: f32::INFINITY }; OFFERS]; points.count()];
    offers.par_iter_mut().enumerate().with_min_len(64).try_for_each_init(
        Default::default,
        |scratch, (point, offers)| {
            let (buffers, walker): &mut (Buffers, Walker) = scratch;
            points.read(point as u32, buffers)?;
            router.route(&buffers.point, walker)?;
            choose_pivots(router, walker, &mut buffers.point, &mut offers[..OFFERS.min(copies.round() as usize + 1)])
        },
    )?;
    let mut reluctances: Vec<f32> = offers.iter().step_by(7).flatten().map(|offer| offer.reluctance).collect();
    let taken = (copies / OFFERS as f32 * (reluctances.len() - 1) as f32) as usize;
    let limit = *reluctances.select_nth_unstable_by(taken, f32::total_cmp).1;
    let mut offered = vec![Vec::new(); router.pivots.count()];
    for (offers, point) in offers.into_iter().zip(0..) {
        for offer in offers.iter().filter(|offer| offer.reluctance.is_finite()) {
            offered[offer.pivot as usize].push((offer.reluctance, point));
        }
    }
    let homes = |offered: &[(f32, u32)]| offered.partition_point(|&(reluctance, _)| reluctance == 0.0);
    offered.par_iter_mut().for_each(|offered| offered.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let order = offered.iter().flat_map(|offered| &offered[..homes(offered)]).map(|&(_, point)| point).collect();
    let longest = (HUB * copies * points.count() as f32 / offered.len() as f32) as usize;
    let lists = offered.into_iter().map(|offered| {
        // Whole blocks, since an empty lane costs as much as a full one.
        let wanted = offered.partition_point(|&(reluctance, _)| reluctance <= limit).min(longest);
        let blocks = ((wanted + BLOCK / 2) / BLOCK).max(homes(&offered).div_ceil(BLOCK));
        offered.into_iter().take(blocks * BLOCK).map(|(_, point)| point).collect()
    });
    Ok(Placement { lists: lists.collect(), order })
}

/// After the nearest, takes the pivots whose distances are least once those along the ways to the pivots already taken
/// count extra (the loss of SOAR). A query that misses one such list has a fair chance at another.
fn choose_pivots(router: &Router, walker: &mut Walker, spare: &mut [f32], offers: &mut [Offer]) -> Result<(), Damage> {
    let (count, most) = (walker.ranked.len().min(RANKED), offers.len());
    let (mut pivots, [mut losses, mut handicaps, mut squares]) = ([0; RANKED], [[0.0; RANKED]; 3]);
    for (place, &key) in walker.ranked[..count].iter().enumerate() {
        (losses[place], pivots[place]) = split_key(key);
        handicaps[place] = router.pivots.handicap(pivots[place])?;
        squares[place] = (losses[place] - handicaps[place]).max(f32::MIN_POSITIVE);
    }
    let (least, mut last) = (losses[0].max(f32::MIN_POSITIVE), 0);
    offers[0] = Offer { pivot: pivots[0], reluctance: 0.0 };
    for (copy, offer) in offers.iter_mut().enumerate().take(count).skip(1) {
        // The last offer only fills blocks, and is not worth another round.
        if copy + 1 < most {
            router.pivots.read(pivots[last], spare)?;
            walker.query.aim(spare, false);
            router.pivots.measure(&walker.query, &pivots[..count], &mut walker.pool)?;
            for (place, score) in walker.pool.values().iter().enumerate() {
                let along = 0.5 * (squares[last] + squares[place] - (score - handicaps[place]));
                losses[place] += (along / squares[last] * along).min(squares[place]);
            }
        }
        losses[last] = f32::INFINITY;
        last = (0..count).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(last);
        if squares[last] < USELESS * least {
            *offer = Offer { pivot: pivots[last], reluctance: copy as f32 + 1.0 - least / losses[last].max(least) };
        }
    }
    Ok(())
}

/// Encodes the lists, and returns the router's levels with the new one. Postings carry `ids`, or the points' numbers.
pub(super) fn write(
    points: Points,
    Router { mut levels, pivots, .. }: Router,
    Placement { lists, .. }: Placement,
    ids: Option<&[u32]>,
    Build { format, scratch_folder, .. }: Build,
) -> io::Result<Vec<Level>> {
    let encode = |(buffers, read): &mut (Buffers, Matrix), pivot: usize| {
        let (mut writer, mut centre) = (BlockWriter::new(format), vec![0.0; format.width]);
        let fine = pivots.read(pivot as u32, &mut centre)?;
        for members in lists[pivot].chunks(BATCH) {
            let extras = points.read_list(members, buffers, read)?;
            for ((&member, point), extra) in members.iter().zip(read.rows()).zip(extras) {
                writer.push(ids.map_or(member, |ids| ids[member as usize]), point, extra, &centre, fine);
            }
        }
        Ok::<_, Damage>(writer.finish())
    };
    let (mut starts, mut blocks) = (vec![0u32], Spool::new(scratch_folder));
    for first in (0..lists.len()).step_by(BATCH) {
        let batch = (first..lists.len().min(first + BATCH)).into_par_iter();
        let scratch = || (Buffers::default(), Matrix::zeros(0, format.width));
        for list in batch.map_init(scratch, encode).collect::<Result<Vec<_>, _>>()? {
            blocks.push(&list)?;
            starts.push((blocks.len() / format.block_bytes()) as u32);
        }
    }
    let starts = Section::of_values(&starts);
    levels.push(Level { pivots, lists: Lists::open([starts, blocks.finish()?], format)? });
    Ok(levels)
}
