//! The pivots and the planes of the sketches, which segments share.

use std::io;
use std::sync::{Arc, OnceLock};

use pivotry_codecs::Damage;
use pivotry_codecs::container::{Container, Section};
use pivotry_codecs::postings::{PositionLists, RoaringLists, Trie};
use pivotry_codecs::vectors::Metric;

use super::hyperplanes::Plane;
use super::marks::Marks;
use super::mi_file::MiFile;
use super::napp::Napp;
use super::pp_index::PpIndex;
use super::surrogate::{Rehearsal, Texts};
use super::{Member, Permuted, Pivots, Postings, Shape};
use crate::similarity::census::Home;
use crate::similarity::finder::{Finder, Job, Out, Stored};
use crate::similarity::frame::{Frame, GONE, Legacy, unposted};
use crate::similarity::owners::{Owners, inverse};
use crate::similarity::store::Store;
use crate::spaces::Space;
use crate::{Method, Permutations, Ranking, Similarity};

#[derive(Clone)]
pub(in crate::similarity) struct PrefixFrame {
    /// `auto`, while the methods compete.
    pub(super) method: Method,
    pub(super) settings: Permutations,
    pub(super) pivots: Arc<Pivots>,
    /// Pinned pivots are stored with the schema.
    pub(super) pinned: bool,
    /// Whether the distance is an inner product.
    pub(super) inner: bool,
    pub(super) shape: Shape,
    pub(super) planes: Vec<Plane>,
}

impl PrefixFrame {
    pub(in crate::similarity) fn open(
        method: Method,
        (field, space): (&Similarity, &Arc<dyn Space>),
        file: &Container,
        prefix: &str,
    ) -> Result<Self, Damage> {
        let (shape, planes) = (file.section(&format!("{prefix}/shape"))?, file.section(&format!("{prefix}/planes"))?);
        let pinned = field.pinned().map_err(|unfit| shape.damage(unfit))?;
        let own = || Pivots::open(space, field.kind(), file, prefix).map(Arc::new);
        let (pivots, Shape { length, deal }) = (pinned.cloned().map_or_else(own, Ok)?, shape.json()?);
        if ![length, deal.sets.saturating_mul(deal.depth)].iter().all(|size| (1..=pivots.count()).contains(size)) {
            return Err(shape.damage(format_args!("its prefixes do not fit its {} pivots", pivots.count())));
        }
        Ok(Self {
            method,
            settings: field.permutations(),
            pivots,
            pinned: pinned.is_some(),
            inner: space.metric() == Some(Metric::Dot),
            shape: Shape { length, deal },
            planes: planes.to_vec()?,
        })
    }

    /// Builds the inverted file of the job's rows, whose `marks` are in the order of the store.
    pub(super) fn member(&self, marks: &Marks, job: Job) -> io::Result<Member> {
        let (Shape { length, deal }, count) = (self.shape, self.pivots.count());
        let positions = || self.mi_file(PositionLists::new(&marks.prefixes, length, count));
        let postings: Box<dyn Postings> = match self.method {
            Method::Napp => Box::new(Napp { lists: RoaringLists::new(&marks.prefixes, length, count)?, length }),
            Method::PpIndex => Box::new(PpIndex::new(&marks.dealt, deal)?),
            Method::SurrogateText => {
                let sizes = Vec::from_iter(job.docs.chunk_by(u32::eq).map(<[u32]>::len));
                let sizes = if sizes.len() == job.docs.len() { Vec::new() } else { sizes };
                Box::new(Rehearsal { file: MiFile { ranking: Ranking::Rho, window: None, ..positions() }, sizes })
            }
            _ => Box::new(positions()),
        };
        let compact = job.similarity.is_compact();
        let prefixes = if compact { Section::of_values::<u8>(&[]) } else { marks.prefix_section(self.method) };
        Ok(Member { postings, sketches: Section::of_values(&marks.sketches), prefixes })
    }

    /// Opens a column that has `share` times the rows that the pivots were chosen for.
    fn open_member(&self, stored: &Stored, share: f32) -> Result<Member, Damage> {
        let part = |number: usize| stored.section(&format!("postings{number}"));
        let pair = |first: usize| Ok([part(first)?, part(first + 1)?]);
        let (Shape { length, deal }, sketches) = (self.shape, stored.section("sketches")?);
        let postings: Box<dyn Postings> = match self.method {
            Method::Napp => Box::new(Napp { lists: RoaringLists::open(pair(0)?), length }),
            Method::MiFile => Box::new(self.mi_file(PositionLists::open(pair(0)?, length))),
            Method::PpIndex => {
                let tries = (0..deal.sets).map(|set| pair(2 * set).map(Trie::open)).collect::<Result<_, Damage>>()?;
                Box::new(PpIndex { tries, deal, share })
            }
            _ => {
                let Stored { segment, file, prefix, .. } = stored;
                let segment = segment.as_ref().ok_or_else(|| stored.damage("there are no surrogate texts"))?;
                let field = segment.schema().get_field(prefix).map_err(|error| sketches.damage(error))?;
                let owners = Owners::open(file, prefix)?;
                Box::new(Texts { segment: segment.clone(), field, owners, length, empty: OnceLock::new() })
            }
        };
        Ok(Member { postings, sketches, prefixes: stored.section("prefixes")? })
    }

    fn mi_file(&self, lists: PositionLists) -> MiFile {
        MiFile { lists, length: self.shape.length, ranking: self.settings.ranking(), window: self.settings.window }
    }
}

impl Frame for PrefixFrame {
    fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        if !self.pinned {
            self.pivots.write(prefix, out)?;
        }
        out.add_json(&format!("{prefix}/shape"), &self.shape)?;
        out.add(&format!("{prefix}/planes"), bytemuck::cast_slice(&self.planes))
    }

    fn homes(&self, rows: &Store, _: Job) -> io::Result<Vec<Home>> {
        Ok(Marks::of_rows(rows, self)?.1)
    }

    fn post(&self, job: Job, legacies: &[Legacy], prefix: &str, out: &mut Out) -> io::Result<Vec<u32>> {
        let (mut marks, mut entries, mut copied) = (Marks::default(), Vec::new(), Vec::new());
        for legacy in legacies {
            let Some(kept) = Marks::read(legacy.stored, self)? else { continue };
            let live = (0..legacy.entries.len() as u32).filter(|&row| legacy.entries[row as usize] != GONE);
            marks.append(kept.in_order(&Vec::from_iter(live)));
            entries.extend(legacy.entries.iter().filter(|&&entry| entry != GONE));
            copied.push(legacy.clone());
        }
        let newcomers = unposted(job, &copied);
        marks.append(Marks::of_rows(&job.rows.only(&newcomers), self)?.0);
        entries.extend(newcomers);
        let marks = marks.in_order(&inverse(&entries));
        let order = marks.order(self);
        self.member(&marks.in_order(&order), job)?.write(prefix, out).map(|()| order)
    }

    fn finder(self: Arc<Self>, members: &[&Stored], growth: f32) -> Result<Box<dyn Finder>, Damage> {
        let rows = members.iter().map(|member| member.rows).sum::<usize>().max(1) as f32;
        let members = members.iter().map(|member| self.open_member(member, growth * member.rows as f32 / rows));
        Ok(Box::new(Permuted { members: members.collect::<Result<_, _>>()?, frame: self, growth }))
    }
}
