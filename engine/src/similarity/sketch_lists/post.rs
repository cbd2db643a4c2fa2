//! Posts each point under its nearest pivot, and under a few more that are near and lie in other directions.

use std::io;

use pivotry_codecs::container::Section;
use pivotry_codecs::sketch::{BLOCK, BlockWriter, Lists, Pivots, Postings};
use pivotry_codecs::{Damage, split_key};
use rayon::prelude::*;

use super::points::{List, Points};
use super::router::{Build, RANKED, Router};
use super::splice::ListSpool;
use super::transform::Buffers;
use super::walk::Walker;
use crate::similarity::census::Home;
use crate::similarity::owners::inverse;

/// A copy is of no use if its pivot is so many times farther, in squares, than the point's nearest.
const USELESS: f32 = 16.0;
/// A list takes no copies once it is this many times as long as the mean.
const HUB: f32 = 4.0;
/// How many points are read at once.
const BATCH: usize = 512;

/// The members of each list.
pub(super) struct Placement {
    lists: Vec<Vec<u32>>,
    /// The points in the order of their nearest pivots.
    pub(super) order: Vec<u32>,
    pub(super) homes: Vec<Home>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rounding {
    /// For all the points that the pivots were chosen for. An empty lane costs as much as a full one.
    WholeBlocks,
    /// For points that come later, and may be few for each list.
    None,
}

impl Placement {
    /// All of `count` points in one list.
    pub(super) fn together(count: usize) -> Self {
        let order = Vec::from_iter(0..count as u32);
        Self { lists: vec![order.clone()], order, homes: Vec::new() }
    }
}

#[derive(Clone, Copy)]
struct Offer {
    pivot: u32,
    /// Zero for a point's nearest pivot, and higher the less a copy is needed.
    reluctance: f32,
}

/// Places each point in about `copies` lists.
pub(super) fn place(points: Points, router: &Router, copies: f32, rounding: Rounding) -> Result<Placement, Damage> {
    let most = copies.round() as usize + 1;
    let mut offers = vec![Offer { pivot: 0, reluctance: f32::INFINITY }; most * points.count()];
    let mut homes = vec![Home::default(); points.count()];
    let mut turns = Vec::from_iter(0..points.count() as u32);
    router.regions.sort(&mut turns);
    offers.par_chunks_mut(most).zip(&mut homes).enumerate().with_min_len(64).try_for_each_init(
        Default::default,
        |(buffers, walker): &mut (Buffers, Walker), (turn, (offers, home))| {
            points.prefetch(turns.get(turn + 2));
            *home = router.home(points, turns[turn], buffers, walker)?;
            choose_pivots(router, walker, &mut buffers.point, offers)
        },
    )?;
    let sample = offers.chunks(most).step_by((points.count() / 1_000).clamp(1, 7));
    let mut reluctances: Vec<f32> = sample.flatten().map(|offer| offer.reluctance).collect();
    let taken = (copies / most as f32 * (reluctances.len() - 1) as f32) as usize;
    let limit = *reluctances.select_nth_unstable_by(taken, f32::total_cmp).1;
    let offered = by_pivot(offers, &turns, router.pivots.count());
    let homes = inverse(&turns).into_iter().map(|turn| homes[turn as usize]).collect();
    let at_home = |offered: &[(f32, u32)]| offered.partition_point(|&(reluctance, _)| reluctance == 0.0);
    let order = offered.iter().flat_map(|offered| &offered[..at_home(offered)]).map(|&(_, point)| point).collect();
    let longest = (HUB * copies * points.count() as f32 / offered.len() as f32) as usize;
    let lists = offered.into_iter().map(|offered| {
        let mut wanted = offered.partition_point(|&(reluctance, _)| reluctance <= limit);
        if rounding == Rounding::WholeBlocks {
            wanted = BLOCK * ((wanted.min(longest) + BLOCK / 2) / BLOCK).max(at_home(&offered).div_ceil(BLOCK));
        }
        offered.iter().take(wanted).map(|&(_, point)| point).collect()
    });
    Ok(Placement { lists: lists.collect(), order, homes })
}

/// For each pivot, the points that are offered to it with their reluctances, the most willing first. The points made
/// their `offers` in these `turns`.
fn by_pivot(offers: Vec<Offer>, turns: &[u32], pivots: usize) -> Vec<Vec<(f32, u32)>> {
    let per_point = offers.len() / turns.len();
    let made = || offers.iter().enumerate().filter(|(_, offer)| offer.reluctance.is_finite());
    let mut counts = vec![0; pivots];
    made().for_each(|(_, offer)| counts[offer.pivot as usize] += 1);
    let mut offered = Vec::from_iter(counts.into_iter().map(Vec::with_capacity));
    made().for_each(|(at, offer)| offered[offer.pivot as usize].push((offer.reluctance, turns[at / per_point])));
    offered.par_iter_mut().with_min_len(BATCH).for_each(|offered| offered.sort_by(|a, b| a.0.total_cmp(&b.0)));
    offered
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

/// Encodes the lists. Postings carry `ids`, or the points' numbers. Takes and returns each list's share, as
/// [`Points::read_list`] does.
pub(super) fn write(
    (points, shares): (Points, Option<&Section>),
    pivots: &Pivots,
    Placement { lists, .. }: Placement,
    ids: Option<&[u32]>,
    Build { format, scratch_folder, .. }: Build,
) -> io::Result<(Lists, Vec<f32>)> {
    let encode = |list: &mut List, run: &[usize]| {
        let (mut writer, mut centre, mut learnt) = (BlockWriter::new(format), vec![0.0; format.width], Vec::new());
        for &pivot in run {
            let fine = pivots.read(pivot as u32, &mut centre)?;
            let (given, mut share) = (shares.map(|shares| shares.read(pivot)).transpose()?, None);
            for members in lists[pivot].chunks(BATCH) {
                share.get_or_insert(points.read_list(members, given, list)?);
                // In a loop of their own, these reads wait for memory side by side.
                let ids = Vec::from_iter(members.iter().map(|&member| ids.map_or(member, |ids| ids[member as usize])));
                for ((id, point), &extra) in ids.into_iter().zip(list.points.rows()).zip(&list.extras) {
                    writer.push(id, point, extra, &centre, fine);
                }
            }
            learnt.extend(share);
        }
        Ok::<_, Damage>((writer.finish(), learnt))
    };
    let (mut spool, mut shares) = (ListSpool::new(format, scratch_folder), vec![0.0; lists.len()]);
    let occupied = Vec::from_iter((0..lists.len()).filter(|&pivot| !lists[pivot].is_empty()));
    // Short lists go many to a task.
    let run = (BATCH * occupied.len() / lists.iter().map(Vec::len).sum::<usize>().max(1)).max(1);
    for batch in occupied.chunks(128 * run) {
        let encoded: Vec<_> = batch.par_chunks(run).map_init(List::default, encode).collect::<Result<_, _>>()?;
        for (run, (blocks, learnt)) in batch.chunks(run).zip(encoded) {
            let mut postings = Postings::whole(format, &blocks);
            for (&pivot, share) in run.iter().zip(learnt) {
                spool.list_of(pivot)?.extend(&postings.take_first(lists[pivot].len()), Some);
                shares[pivot] = share;
            }
        }
    }
    Ok((spool.finish(lists.len())?, shares))
}
