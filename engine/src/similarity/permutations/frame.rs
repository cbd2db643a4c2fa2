//! The pivots and the sketches' bits, which segments share, and the postings that each method makes of the rows' codes.

use std::io;
use std::sync::Arc;

use pivotry_codecs::Damage;
use pivotry_codecs::container::{Container, Section};
use pivotry_codecs::postings::{Buckets, PositionLists, RoaringLists, Trie};
use pivotry_codecs::vectors::Metric;

use super::codes::Code;
use super::lsh::{Hashing, Lsh};
use super::m_index::MIndex;
use super::marks::Marks;
use super::mi_file::MiFile;
use super::napp::Napp;
use super::permutation_scan::{PermutationScan, Positions};
use super::pp_index::{LEAF, PpIndex};
use super::ppp_codes::PppCodes;
use super::projections::Projections;
use super::sketches::Sketcher;
use super::surrogate::{Rehearsal, Texts};
use super::tries::{Deal, Tries};
use super::{Member, Permuted, Pivots, Postings, Shape};
use crate::similarity::census::Home;
use crate::similarity::finder::{Finder, Job, Out, Stored};
use crate::similarity::frame::{Frame, GONE, Legacy, unposted};
use crate::similarity::owners::inverse;
use crate::similarity::store::Store;
use crate::spaces::Space;
use crate::{Kind, Method, Permutations, Ranking, Similarity};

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
    pub(super) sketcher: Sketcher,
}

impl PrefixFrame {
    pub(in crate::similarity) fn open(
        method: Method,
        (field, space): (&Similarity, &Arc<dyn Space>),
        file: &Container,
        prefix: &str,
    ) -> Result<Self, Damage> {
        let (shape, settings) = (file.section(&format!("{prefix}/shape"))?, field.permutations());
        let pinned = field.pinned().map_err(|unfit| shape.damage(unfit))?;
        let own = || match method {
            Method::Lsh => Projections::open(space, Hashing::new(settings), file, prefix).map(Pivots::Projections),
            _ => Pivots::open(space, field.kind(), file, prefix),
        };
        let (pivots, Shape { length, deal }) =
            (pinned.cloned().map_or_else(|| own().map(Arc::new), Ok)?, shape.json()?);
        if ![length, deal.sets.saturating_mul(deal.depth)].iter().all(|size| (1..=pivots.count()).contains(size)) {
            return Err(shape.damage(format_args!("its prefixes do not fit its {} pivots", pivots.count())));
        }
        Ok(Self {
            method,
            settings,
            pivots,
            pinned: pinned.is_some(),
            inner: space.metric() == Some(Metric::Dot),
            shape: Shape { length, deal },
            sketcher: Sketcher::open(field.kind() == Kind::Vector, file, prefix)?,
        })
    }

    pub(super) fn code(&self, method: Method) -> Code {
        match method {
            Method::PpIndex | Method::PppCodes => Code::Dealt(self.shape.deal),
            Method::MIndex => Code::Keyed(self.shape.deal),
            Method::PermutationScan => Code::Positions(Positions::new(self.pivots.count(), self.settings.ranking)),
            Method::Lsh => Code::Hashes(Hashing::new(self.settings)),
            _ => Code::Prefix(self.shape.length),
        }
    }

    /// Builds the inverted file of the job's rows, whose `marks` are in the order of the store.
    pub(super) fn member(&self, marks: &Marks, job: Job) -> io::Result<Member> {
        let (code, count) = (self.code(self.method), self.pivots.count());
        let (all, each) = (marks.codes(code), || marks.codes(code).chunks(code.size()));
        let is_kept = !job.similarity.is_compact() || self.method == Method::PermutationScan;
        let codes = Section::of_values(if is_kept { all } else { &[] });
        let postings: Box<dyn Postings> = match code {
            Code::Prefix(length) => {
                let prefixes: Vec<u16> = bytemuck::pod_collect_to_vec(all);
                let positions = || self.mi_file(PositionLists::new(&prefixes, length, count));
                match self.method {
                    Method::Napp => Box::new(Napp { lists: RoaringLists::new(&prefixes, length, count)?, length }),
                    Method::MiFile => Box::new(positions()),
                    _ => Box::new(Rehearsal::new(
                        MiFile { ranking: Ranking::Rho, window: None, ..positions() },
                        job.docs,
                    )),
                }
            }
            Code::Dealt(deal) => self.reader_of(Tries::new(each(), deal, LEAF)?, 1.0),
            Code::Keyed(deal) => Box::new(MIndex::new(each(), deal)?),
            Code::Positions(positions) => Box::new(PermutationScan { codes: codes.clone(), positions }),
            Code::Hashes(Hashing { tables, .. }) => {
                let table = |table| Buckets::new(each().map(|code| u32::from_le_bytes(code.as_chunks().0[table])));
                Box::new(Lsh { tables: (0..tables).map(table).collect(), probes: self.settings.probes })
            }
        };
        Ok(Member { postings, rows: job.rows.len(), sketches: Section::of_values(&marks.sketches), codes })
    }

    /// Opens a column that has `share` times the rows that the pivots were chosen for.
    fn open_member(&self, stored: &Stored, share: f32) -> Result<Member, Damage> {
        let part = |number: usize| stored.section(&format!("postings{number}"));
        let pair = |number: usize| Ok::<_, Damage>([part(2 * number)?, part(2 * number + 1)?]);
        let tries = |deal: Deal| {
            let tries = (0..deal.sets).map(|set| pair(set).map(Trie::open)).collect::<Result<_, _>>();
            tries.map(|tries| Tries { tries, deal })
        };
        let (sketches, codes) = (stored.section("sketches")?, stored.section("prefixes")?);
        let postings: Box<dyn Postings> = match (self.code(self.method), self.method) {
            (Code::Prefix(length), Method::Napp) => Box::new(Napp { lists: RoaringLists::open(pair(0)?), length }),
            (Code::Prefix(length), Method::MiFile) => Box::new(self.mi_file(PositionLists::open(pair(0)?, length))),
            (Code::Prefix(length), _) => Box::new(Texts::open(stored, length)?),
            (Code::Dealt(deal), _) => self.reader_of(tries(deal)?, share),
            (Code::Keyed(deal), _) => Box::new(MIndex { tries: tries(deal)?, keys: part(2 * deal.sets)? }),
            (Code::Positions(positions), _) => Box::new(PermutationScan { codes: codes.clone(), positions }),
            (Code::Hashes(Hashing { tables, .. }), _) => {
                let tables = (0..tables).map(|table| pair(table).map(Buckets::open)).collect::<Result<_, _>>()?;
                Box::new(Lsh { tables, probes: self.settings.probes })
            }
        };
        Ok(Member { postings, rows: stored.rows, sketches, codes })
    }

    fn reader_of(&self, tries: Tries, share: f32) -> Box<dyn Postings> {
        match self.method {
            Method::PpIndex => Box::new(PpIndex { tries, share }),
            _ => Box::new(PppCodes::new(tries, self.settings.percentile)),
        }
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
        self.sketcher.save(prefix, out)
    }

    fn homes(&self, rows: &Store, _: Job) -> io::Result<Vec<Home>> {
        Ok(Marks::of_rows(rows, self)?.1)
    }

    fn post(&self, job: Job, legacies: &[Legacy], prefix: &str, out: &mut Out) -> io::Result<Vec<u32>> {
        let (mut marks, mut entries, mut copied) = (Marks::new(self), Vec::new(), Vec::new());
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
        let order = marks.order(self)?;
        self.member(&marks.in_order(&order), job)?.write(prefix, out).map(|()| order)
    }

    fn finder(self: Arc<Self>, members: &[&Stored], growth: f32) -> Result<Box<dyn Finder>, Damage> {
        let rows = members.iter().map(|member| member.rows).sum::<usize>().max(1) as f32;
        let members = members.iter().map(|member| self.open_member(member, growth * member.rows as f32 / rows));
        Ok(Box::new(Permuted { members: members.collect::<Result<_, _>>()?, frame: self, growth }))
    }
}
