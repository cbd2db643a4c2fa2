//! What a method has to do. Deletes, the recall target, refinement and collection are done for it.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::thread::LocalKey;

use pivotry_codecs::container::{Container, ContainerWriter, Section};
use pivotry_codecs::sketch::Excerpt;
use pivotry_codecs::{Damage, Pool};
use tantivy::SegmentReader;

use super::bounds::Sweep;
use super::frame::Frame;
use super::recall::Knobs;
use super::refine::Sink;
use super::shown::Shown;
use super::sieve::Estimated;
use super::store::{Reading, Store};
use super::team::Lineup;
use super::{ColumnStats, Method, Similarity};
use crate::Result;
use crate::meter::Meter;
use crate::spaces::Space;

pub(crate) type Out<'a> = ContainerWriter<&'a mut dyn Write>;

/// A method's data in one column, or in several that share a [`Frame`]. A column's rows are numbered in the order that its
/// build chose, on from those of the columns before.
pub(super) trait Finder: Send + Sync {
    fn method(&self) -> Method;

    /// Writes all but the frame.
    fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()>;

    /// What later segments can share, if anything.
    fn frame(&self) -> Option<Arc<dyn Frame>> {
        None
    }

    /// Reads all of one column's postings, and fails unless they hold each row. An exact search is checked by its answers.
    fn check(&self, _stored: &Stored) -> Result<(), Damage> {
        Ok(())
    }

    /// Adds what the method chose.
    fn describe(&self, _stats: &mut ColumnStats) {}

    /// Does the work on a query that no knob changes, so that calibration does it once. `place` starts empty.
    fn place(&self, _query: &[u8], _place: &mut Vec<f32>, _meter: &Meter) -> Result<()> {
        Ok(())
    }

    /// Whether queries that resemble no row are to be expected, and [`Proposal::familiarity`] tells them.
    fn meets_strangers(&self) -> bool {
        false
    }

    /// Settings that are too low for any useful recall at `k`. Each is above zero, and buys recall with time as it is
    /// multiplied. A method that is only exact has none.
    fn least_knobs(&self, _k: usize) -> Vec<f32> {
        Vec::new()
    }

    /// The setting that finds `times` the neighbours that `knobs` do, for about that many times the work.
    fn widened(&self, knobs: Knobs, times: f32) -> Knobs {
        knobs.map(|knob| knob * times)
    }

    /// Sets `pool` to the rows to refine, each once, with estimates that rank them. `None` leaves the query to the
    /// exact search.
    fn propose(&self, _ask: &Ask, _knobs: &Knobs, _pool: &mut Pool) -> Result<Option<Proposal>> {
        Ok(None)
    }

    /// About how many rows [`Self::propose`] gives, among as many as the calibration had.
    fn candidates(&self, knobs: &Knobs) -> f32 {
        knobs[0]
    }

    /// Starts `estimates` with one for each visible row. `None` leaves the query to the exact search.
    fn estimate<'a>(&self, _ask: &Ask, _lineup: &Lineup<'a>, _estimates: &mut [f32]) -> Result<Option<Estimated<'a>>> {
        Ok(None)
    }

    /// About the nanoseconds of [`Self::estimate`] for so many visible rows, if the method has it.
    fn estimating_cost(&self, _rows: usize) -> Option<f32> {
        None
    }

    /// A posting for each of one column's `rows`, if the method estimates from such a copy.
    fn excerpt(&self, _rows: &[u32], _meter: &Meter) -> Result<Option<Excerpt>> {
        Ok(None)
    }

    /// Gives the sink every row that is shown and could be within its bound, ties included. Returns false, having
    /// given none, if a scan is as good.
    fn exact(&self, _query: &[u8], _shown: &Shown, _sink: &mut Sink) -> Result<bool> {
        Ok(false)
    }

    /// Has the sweep visit the rows of one column that the method's own metric bounds cannot rule out. Returns false,
    /// having visited none, if it has no such bounds.
    fn cells(&self, _query: &[u8], _sweep: &mut Sweep) -> Result<bool> {
        Ok(false)
    }

    /// About the nanoseconds of [`Self::exact`], if it is better than a scan. No dearer setting is used.
    fn exact_cost(&self) -> Option<f32> {
        None
    }
}

/// An approximate query.
pub(super) struct Ask<'a> {
    pub(super) query: &'a [u8],
    /// From [`Finder::place`].
    pub(super) place: &'a [f32],
    /// A few rows to treat as if they were not there. Only calibration has any.
    pub(super) absent: &'a [u32],
    /// How many rows a permutation method must propose, and how many of them its sketches must keep.
    pub(super) fixed: Option<(usize, usize)>,
    pub(super) meter: &'a Meter,
}

pub(super) struct Proposal {
    /// About the nanoseconds of placing the query and finding the rows, but not of refining them.
    pub(super) cost: f32,
    /// From 0 to 1. It is low if the query has no neighbours that stand out.
    pub(super) familiarity: f32,
}

/// What a method is built from.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub(super) similarity: &'a Similarity,
    pub(super) space: &'a Arc<dyn Space>,
    /// In the order of their documents.
    pub(super) rows: &'a Store,
    /// Each row's document.
    pub(super) docs: &'a [u32],
    /// What a row will cost to read, once it is stored.
    pub(super) reading: Reading,
    /// The rows that calibration hides, sorted. The method should not learn from them.
    pub(super) held_out: &'a [u32],
    pub(super) scratch_folder: &'a Path,
}

/// Where a method finds what it wrote for a column.
#[derive(Clone)]
pub(super) struct Stored {
    pub(super) documents: u32,
    /// Only surrogate texts need it.
    pub(super) segment: Option<SegmentReader>,
    pub(super) file: Container,
    pub(super) prefix: String,
    pub(super) rows: usize,
}

impl Stored {
    pub(super) fn section(&self, name: &str) -> Result<Section, Damage> {
        self.file.section(&format!("{}/{name}", self.prefix))
    }

    /// An error that names the file and the column.
    pub(super) fn damage(&self, cause: impl Display) -> Damage {
        self.file.damage(format_args!("in {}, {cause}", self.prefix))
    }
}

/// Buffers that a thread keeps from one query to the next.
pub(super) type Kept<T> = Cell<Option<Box<T>>>;

/// Lends a thread's buffers. A custom distance may search in its turn, and then gets new ones.
pub(super) fn reuse<T: Default, R>(home: &'static LocalKey<Kept<T>>, work: impl FnOnce(&mut T) -> R) -> R {
    let mut buffers = home.take().unwrap_or_default();
    let result = work(&mut buffers);
    home.set(Some(buffers));
    result
}
