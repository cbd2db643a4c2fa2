//! Pivots with their calibration, in a file of their own that any number of segments can name.

use std::io;
use std::sync::Arc;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::container::Container;
use serde::{Deserialize, Serialize};

use super::census::Census;
use super::finder::{Job, Out, Stored};
use super::frame::Frame;
use super::shortlist::{Shortlister, Tuned};
use super::sketch_lists::sample;
use super::{Method, Similarity, finders};

/// Starts the names of the file's sections.
const PREFIX: &str = "set";

pub(crate) struct PivotSet {
    /// Of its file, if it has one. No other set has this name.
    pub(crate) name: String,
    pub(super) similarity: Similarity,
    pub(super) header: Header,
    pub(super) frame: Arc<dyn Frame>,
    pub(super) tuned: Arc<Tuned>,
    pub(super) census: Census,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) method: Method,
    /// How many rows the pivots were chosen for.
    pub(super) rows: usize,
}

impl PivotSet {
    pub(crate) fn open(name: &str, file: &Container, similarity: &Similarity) -> Result<Self, Damage> {
        Self::open_at(name, (file, PREFIX), similarity)
    }

    /// Opens a set that lies among the sections of its `column`.
    pub(super) fn open_within(
        name: &str,
        (file, column): (&Container, &str),
        similarity: &Similarity,
    ) -> Result<Self, Damage> {
        Self::open_at(name, (file, &format!("{column}/{PREFIX}")), similarity)
    }

    fn open_at(name: &str, (file, prefix): (&Container, &str), similarity: &Similarity) -> Result<Self, Damage> {
        let section = file.section(&format!("{prefix}/header"))?;
        let (header, space) = (section.json::<Header>()?, similarity.space().map_err(|unfit| section.damage(unfit))?);
        let frame = finders::open_frame(header.method, (similarity, space), file, prefix)?;
        let (tuned, census) = (Arc::new(Tuned::open(file, prefix)?), Census::open(file, prefix)?);
        Ok(Self { name: name.to_owned(), similarity: similarity.clone(), header, frame, tuned, census })
    }

    pub(crate) fn write(&self, out: &mut Out) -> io::Result<()> {
        self.write_at(PREFIX, out)
    }

    pub(super) fn write_within(&self, column: &str, out: &mut Out) -> io::Result<()> {
        self.write_at(&format!("{column}/{PREFIX}"), out)
    }

    fn write_at(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        out.add_json(&format!("{prefix}/header"), &self.header)?;
        self.frame.write(prefix, out)?;
        self.tuned.write(prefix, out)?;
        self.census.write(prefix, out)
    }

    /// Searches these columns as one. `newcomers` of their rows came after the pivots were chosen.
    pub(super) fn shortlister(&self, members: &[&Stored], newcomers: usize) -> Result<Shortlister, Damage> {
        let rows = members.iter().map(|member| member.rows).sum::<usize>().max(1) as f32;
        let growth = rows / self.header.rows.max(1) as f32;
        let finder = self.frame.clone().finder(members, growth)?;
        Ok(Shortlister::shared(finder, self.tuned.clone(), growth, newcomers as f32 / rows))
    }

    /// Whether the job's rows are like those that the pivots were chosen for. `unposted` of them will be measured against
    /// the pivots anyway, and the sample costs little beside that and copying the others.
    pub(super) fn suits(&self, job: Job, unposted: usize) -> io::Result<bool> {
        let rows = job.rows.len();
        let size = (128 + rows / 256).min(8 + unposted + rows / 64).min(2_048).min(rows);
        let homes = self.frame.homes(&job.rows.only(&sample(rows, size, &mut Rng::with_seed(0))), job)?;
        Ok(self.census.fits(homes, rows, self.header.rows)?)
    }
}
