//! The transform and the levels of pivots, which segments share.

use std::io;
use std::sync::Arc;

use pivotry_codecs::Damage;
use pivotry_codecs::container::{Container, Section};
use pivotry_codecs::sketch::{Format, Lists, Pivots, Spans};

use super::points::Points;
use super::post::{self, Rounding};
use super::router::{Build, Router};
use super::transform::Transform;
use super::walk::Level;
use super::{MOST_LEVELS, PIVOT_SECTIONS, SketchLists, cost, splice};
use crate::similarity::census::Home;
use crate::similarity::finder::{Finder, Job, Out, Stored};
use crate::similarity::frame::{Frame, Legacy, unposted};
use crate::similarity::owners::inverse;
use crate::similarity::stand_ins;
use crate::similarity::store::Store;
use crate::spaces::Space;

const SPAN_SECTIONS: [&str; 2] = ["list-starts", "occupied"];

pub(in crate::similarity) struct SketchFrame {
    pub(super) space: Arc<dyn Space>,
    pub(super) transform: Transform,
    /// From the top. Never empty. The last has no lists, since they are the segments'.
    pub(super) levels: Vec<Level>,
    /// For each of the last level's pivots, how much of what a projection drops counts in a posting's estimates.
    pub(super) shares: Section,
}

impl SketchFrame {
    pub(in crate::similarity) fn open(space: &Arc<dyn Space>, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let (transform, mut levels) = (Transform::open(space.as_ref(), file, prefix)?, Vec::new());
        let format = transform.format;
        loop {
            let level = format!("{prefix}/level{}", levels.len());
            let [heads, bytes, floats] = PIVOT_SECTIONS.map(|name| file.section(&format!("{level}/{name}")));
            let (heads, outline) = (heads?, open_spans(file, &level)?);
            if levels.len() == MOST_LEVELS {
                return Err(heads.damage("it has too many levels of pivots"));
            }
            let pivots = Pivots::open([heads, bytes?, floats?], format.width)?;
            let is_last = !file.has(&format!("{level}/blocks"));
            let lists = if is_last { Vec::new() } else { vec![open_lists(file, &level, format)?] };
            levels.push(Level { format, pivots, outline, lists });
            if is_last {
                return Ok(Self {
                    space: space.clone(),
                    transform,
                    levels,
                    shares: file.section(&format!("{prefix}/shares"))?,
                });
            }
        }
    }

    fn router(&self) -> Router {
        let last = self.levels.len() - 1;
        Router::of(self.levels[..last].to_vec(), self.levels[last].pivots.clone())
    }

    /// Lists for `entries`, and the entry that each of their rows is.
    fn post_anew(&self, job: Job, entries: Vec<u32>, build: Build) -> io::Result<(Lists, Vec<u32>)> {
        let (rows, _) = stand_ins::of(job.space.as_ref(), &job.rows.only(&entries), job.scratch_folder)?;
        let (points, router) = (Points::Rows(&rows, &self.transform), self.router());
        let mut placement = post::place(points, &router, cost::copies(build.format, job), Rounding::None)?;
        let order = std::mem::take(&mut placement.order);
        let (lists, _) =
            post::write((points, Some(&self.shares)), &router.pivots, placement, Some(&inverse(&order)), build)?;
        Ok((lists, order.into_iter().map(|point| entries[point as usize]).collect()))
    }
}

impl Frame for SketchFrame {
    fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        self.transform.write(prefix, out)?;
        out.add(&format!("{prefix}/shares"), self.shares.all()?)?;
        for (depth, Level { pivots, outline, lists, .. }) in self.levels.iter().enumerate() {
            let level = format!("{prefix}/level{depth}");
            write_sections(&level, PIVOT_SECTIONS.into_iter().zip(pivots.sections()), out)?;
            match lists.first() {
                Some(lists) => write_lists(lists, &level, out)?,
                None => write_sections(&level, SPAN_SECTIONS.into_iter().zip(outline.sections()), out)?,
            }
        }
        Ok(())
    }

    fn homes(&self, rows: &Store, job: Job) -> io::Result<Vec<Home>> {
        let (rows, _) = stand_ins::of(job.space.as_ref(), rows, job.scratch_folder)?;
        let (points, router) = (Points::Rows(&rows, &self.transform), self.router());
        let (mut buffers, mut walker) = Default::default();
        (0..rows.len() as u32).map(|row| Ok(router.home(points, row, &mut buffers, &mut walker)?)).collect()
    }

    fn post(&self, job: Job, legacies: &[Legacy], prefix: &str, out: &mut Out) -> io::Result<Vec<u32>> {
        let (build, pivots) = (Build::new(&self.transform, job), self.levels[self.levels.len() - 1].pivots.count());
        let open = |Legacy { stored, entries, .. }: &Legacy| {
            open_lists(&stored.file, &stored.prefix, build.format).map(|lists| (lists, entries.to_vec()))
        };
        let mut strands = legacies.iter().map(open).collect::<Result<Vec<_>, _>>()?;
        let newcomers = unposted(job, legacies);
        strands.extend((!newcomers.is_empty()).then(|| self.post_anew(job, newcomers, build)).transpose()?);
        let (lists, order) = match strands.pop() {
            Some(only) if legacies.is_empty() && !job.similarity.is_compact() => only,
            last => {
                strands.extend(last);
                let order = match job.similarity.is_compact() {
                    true => Vec::from_iter(0..job.rows.len() as u32),
                    false => splice::order(&strands, pivots)?,
                };
                (splice::join(&strands, &inverse(&order), pivots, build)?, order)
            }
        };
        write_lists(&lists, prefix, out).map(|()| order)
    }

    fn finder(self: Arc<Self>, members: &[&Stored], _: f32) -> Result<Box<dyn Finder>, Damage> {
        let (mut lists, mut rows) = (Vec::new(), 0);
        for member in members {
            lists.push(open_lists(&member.file, &member.prefix, self.transform.format)?.numbered_from(rows as u32));
            rows += member.rows;
        }
        Ok(Box::new(SketchLists::new(self, lists, rows)))
    }
}

pub(super) fn write_lists(lists: &Lists, prefix: &str, out: &mut Out) -> io::Result<()> {
    let sections = SPAN_SECTIONS.into_iter().zip(lists.spans().sections());
    write_sections(prefix, sections.chain([("blocks", lists.blocks())]), out)
}

pub(super) fn write_sections<'a>(
    prefix: &str,
    mut sections: impl Iterator<Item = (&'a str, &'a Section)>,
    out: &mut Out,
) -> io::Result<()> {
    sections.try_for_each(|(name, section)| out.add(&format!("{prefix}/{name}"), section.all()?))
}

fn open_spans(file: &Container, prefix: &str) -> Result<Spans, Damage> {
    let [starts, occupied] = SPAN_SECTIONS.map(|name| file.section(&format!("{prefix}/{name}")));
    Spans::open([starts?, occupied?])
}

fn open_lists(file: &Container, prefix: &str, format: Format) -> Result<Lists, Damage> {
    Lists::open(open_spans(file, prefix)?, file.section(&format!("{prefix}/blocks"))?, format)
}
