//! Which method serves which space.

use std::io;
use std::sync::Arc;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::container::Container;
use pivotry_codecs::vectors::Metric;

use super::anchor_blocks::{self, AnchorBlocks};
use super::census::Home;
use super::finder::{Finder, Job, Stored};
use super::frame::Frame;
use super::inverted_file::InvertedFile;
use super::permutations::PrefixFrame;
use super::sketch_lists::{self, SketchFrame, SketchLists};
use super::string_lists::StringLists;
use super::{Distance, Kind, Method, Selection, Similarity, Unfit, permutations};
use crate::Object;
use crate::spaces::Space;

pub(super) struct Built {
    /// Calibration keeps the fastest.
    pub(super) rivals: Vec<Box<dyn Finder>>,
    /// In which they need the rows stored.
    pub(super) order: Vec<u32>,
    /// Of each of the job's rows, if the method has a [`Frame`].
    pub(super) homes: Vec<Home>,
}

/// A column with fewer rows chooses no pivots.
const FEWEST_ROWS: usize = 1_000;

impl Method {
    /// Whether a method that [`choose`] gave is a permutation method, or `lsh`, which is built as one.
    pub(super) fn permutes(self) -> bool {
        !matches!(self, Self::SketchLists | Self::InvertedFile | Self::Scan)
    }

    /// The methods to build in its name, of which calibration keeps the fastest.
    pub(super) fn rivals(self) -> Vec<Self> {
        match self {
            Self::Auto => vec![Self::MiFile, Self::Napp, Self::PpIndex, Self::PppCodes, Self::PermutationScan],
            method => vec![method],
        }
    }
}

pub(super) fn validate(field: &Similarity, space: &dyn Space) -> Result<(), Unfit> {
    let (method, settings, pins) = (field.method(), field.permutations(), &field.pivots);
    let chosen = choose(field, space, usize::MAX);
    let fault = match method {
        Method::SketchLists | Method::InvertedFile if own_method(field, space) != Some(method) => {
            format!("{method} does not index this distance; auto, scan and the permutation methods index any")
        }
        Method::SurrogateText if pins.is_empty() => {
            "surrogate-text needs pinned pivots, from with_pivots or with_pivots_from".to_owned()
        }
        Method::Lsh if !pins.is_empty() => "lsh has no pivots to pin".to_owned(),
        Method::Lsh if space.stand_in().is_none_or(|(metric, _)| metric == Metric::Dot) => {
            "lsh needs dense vectors or a dense stand-in, under another distance than dot".to_owned()
        }
        Method::MIndex if settings.pivots.unwrap_or(0).max(pins.0.len()) > permutations::MOST_IN_A_TRIE => {
            format!("m-index has at most {} pivots", permutations::MOST_IN_A_TRIE)
        }
        _ if !chosen.permutes() && pins.is_empty() && !settings.is_default() => {
            format!("{chosen} has no permutation settings; name a method that has, such as mi-file")
        }
        // Pivots that are pinned for a surrogate text have a prefix under any method.
        _ if let Some((name, owners)) = settings.idle_under(chosen)
            && (pins.is_empty() || !owners.contains(&Method::SurrogateText)) =>
        {
            format!(
                "{name} is only for {}, not {chosen}",
                Vec::from_iter(owners.iter().map(Method::to_string)).join(", ")
            )
        }
        _ if settings.selection == Some(Selection::Means) && (space.stand_in().is_none() || !pins.is_empty()) => {
            "means need a dense stand-in and cannot be pinned; select medoids or farthest-first".to_owned()
        }
        _ if space.missing().is_none() && !pins.0.iter().all(|row| is_row_of(field, space, row)) => {
            "a pinned pivot is not an object of the field".to_owned()
        }
        _ => return Ok(()),
    };
    Err(Unfit::new(fault))
}

fn is_row_of(field: &Similarity, space: &dyn Space, row: &[u8]) -> bool {
    let object = match field.kind() {
        Kind::Vector => Object::F32(bytemuck::pod_collect_to_vec(row).into()),
        _ => space.decode(row),
    };
    field.query(&object).is_ok_and(|query| query.row().len() == row.len())
}

/// The method that knows this kind of object, if there is one.
fn own_method(field: &Similarity, space: &dyn Space) -> Option<Method> {
    match field.kind() {
        Kind::Sparse | Kind::Set => Some(Method::InvertedFile),
        Kind::Series => Some(Method::Scan),
        _ if has_own_sketches(field) => Some(Method::SketchLists),
        _ => space.stand_in().map(|_| Method::SketchLists),
    }
}

/// Whether the field's sketch lists are of its own kind, and not those of dense vectors.
fn has_own_sketches(field: &Similarity) -> bool {
    field.kind() == Kind::Text || field.distance() == Distance::Hausdorff
}

/// The method for a column of so many rows. `auto` stays only if the permutation methods must compete.
pub(super) fn choose(field: &Similarity, space: &dyn Space, rows: usize) -> Method {
    let asked = Some(field.method()).filter(|&method| method != Method::Auto);
    match asked.or_else(|| own_method(field, space)).unwrap_or(Method::Auto) {
        Method::SketchLists if !has_own_sketches(field) && rows < sketch_lists::FEWEST_ROWS => Method::Scan,
        _ if rows < FEWEST_ROWS => Method::Scan,
        method => method,
    }
}

/// Whether the method has an exact search of its own, which then answers the trials of its calibration.
pub(super) fn answers_exactly(field: &Similarity, method: Method) -> bool {
    method == Method::InvertedFile || method == Method::SketchLists && has_own_sketches(field)
}

pub(super) fn build(method: Method, job: Job, rng: &mut Rng) -> io::Result<Built> {
    fn alone((finder, order): (impl Finder + 'static, Vec<u32>)) -> Built {
        Built { rivals: vec![Box::new(finder)], order, homes: Vec::new() }
    }
    match (method, job.similarity.kind()) {
        (Method::SketchLists, Kind::Text) => StringLists::build(job).map(alone),
        (Method::InvertedFile, _) => InvertedFile::build(job).map(alone),
        (Method::SketchLists, Kind::Points) if has_own_sketches(job.similarity) => {
            anchor_blocks::build(job, rng).map(alone)
        }
        (Method::SketchLists, _) => SketchLists::build(job, rng),
        _ => permutations::build(method, job, rng),
    }
}

/// Opens a method that has no frame.
pub(super) fn open(method: Method, field: &Similarity, stored: &Stored) -> Result<Box<dyn Finder>, Damage> {
    let &Stored { documents, ref file, ref prefix, rows, .. } = stored;
    Ok(match (method, field.kind()) {
        (Method::SketchLists, Kind::Text) => Box::new(StringLists::open(field, rows, file, prefix)?),
        (Method::SketchLists, Kind::Points) => Box::new(AnchorBlocks::open(field.width(), rows, file, prefix)?),
        (Method::InvertedFile, _) => Box::new(InvertedFile::open(rows, documents, file, prefix)?),
        _ => return Err(stored.damage("the layout names no pivots")),
    })
}

pub(super) fn open_frame(
    method: Method,
    (field, space): (&Similarity, &Arc<dyn Space>),
    file: &Container,
    prefix: &str,
) -> Result<Arc<dyn Frame>, Damage> {
    Ok(match method {
        Method::SketchLists => Arc::new(SketchFrame::open(space, file, prefix)?),
        _ => Arc::new(PrefixFrame::open(method, (field, space), file, prefix)?),
    })
}
