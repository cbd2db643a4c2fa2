//! Finding the damage in one commit: by checksums, and then by what its files say of each other.

mod keys;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pivotry_codecs::container::Container;
use pivotry_codecs::keys::KeyColumn;
use tantivy::index::SegmentComponent;
use tantivy::{BitSet, DocId, SegmentMeta, SegmentReader};

use crate::similarity::{Column, Objects, PivotSet};
use crate::storage::{Commit, CommitFiles, SHARED, SegmentFile, StoreFile, pivot_set, prefix, terms_file};
use crate::{Damage, Error, Interrupt, Result};

/// What is wrong with a commit.
#[derive(Default)]
pub(crate) struct Findings {
    /// The first fault of each damaged file, by its name.
    pub damage: BTreeMap<String, Damage>,
    /// In the commit's order.
    pub segments: Vec<Verdict>,
    /// The commit's own, unless a key has reached that.
    pub next_automatic_key: u64,
}

pub(crate) struct Verdict {
    /// The damaged files that the segment needs.
    pub damaged: BTreeSet<String>,
    /// Absent if neither of its files of deletes can be read.
    pub live: Option<BitSet>,
    /// Its live documents whose keys other documents have taken.
    pub duplicates: Vec<DocId>,
    /// Present if it is in order.
    keys: Option<KeyColumn>,
}

impl Findings {
    pub fn of(files: &CommitFiles) -> Result<Self> {
        let mut findings = Self { next_automatic_key: files.commit.payload.next_automatic_key, ..Self::default() };
        findings.damage.extend(files.damage().map(|damage| (damage.file().to_owned(), damage)));
        let mut sets = Vec::new();
        for segment in &files.commit.segments {
            let verdict = Verdict { damaged: BTreeSet::new(), live: None, duplicates: Vec::new(), keys: None };
            let mut check = SegmentCheck { files, segment, sets: &mut sets, damage: &mut findings.damage, verdict };
            check.run()?;
            findings.segments.push(check.verdict);
        }
        findings.check_keys_together(&files.commit)?;
        // Last, since one segment may find the fault in a file that others share.
        for (segment, verdict) in files.commit.segments.iter().zip(&mut findings.segments) {
            verdict.damaged.extend(needed(&files.commit, segment).filter(|name| findings.damage.contains_key(name)));
        }
        Ok(findings)
    }

    pub fn note(&mut self, damage: Damage) {
        self.damage.entry(damage.file().to_owned()).or_insert(damage);
    }
}

struct SegmentCheck<'a> {
    files: &'a CommitFiles,
    segment: &'a SegmentMeta,
    /// The pivot sets that are open.
    sets: &'a mut Vec<Arc<PivotSet>>,
    damage: &'a mut BTreeMap<String, Damage>,
    verdict: Verdict,
}

impl SegmentCheck<'_> {
    fn run(&mut self) -> Result<()> {
        let Self { files, segment, .. } = *self;
        let [own, spare] = Commit::files_of_deletes(segment).map(|name| files.live_documents(segment, &name));
        self.verdict.live = self.passes(own)?.or(self.passes(spare)?);
        let name = Commit::file_of(segment, SegmentFile::component());
        let file = if self.is_whole(&name) { self.passes(files.container(&name))? } else { None };
        let Some(file) = file else { return Ok(()) };
        if self.is_whole(&Commit::file_of(segment, SegmentComponent::Store))
            && self.passes(files.check_seal(segment, &file))?.is_some()
        {
            let decode_all = |store: StoreFile| (0..segment.max_doc()).try_for_each(|doc| store.fields(doc).map(drop));
            self.passes(files.store(segment, Some(&file)).and_then(decode_all))?;
        }
        self.verdict.keys = self.passes(keys::check(&file, segment, files.commit.payload.schema.key_kind()))?;
        self.passes(self.check_objects(&file))?;
        self.passes(self.check_shared_files(&file))?;
        let terms = terms_file(&segment.id().uuid_string());
        let open = || Ok(SegmentReader::open(&files.commit.index.segment(segment.clone()))?);
        if self.verdict.damaged.is_empty()
            && needed(&files.commit, segment).all(|name| self.is_whole(&name))
            && let Some(reader) = self.passes(CommitFiles::parsing(&terms, open))?
        {
            let postings = self.check_postings(&file, &reader);
            self.passes(postings)?;
        }
        Ok(())
    }

    fn check_objects(&self, file: &Container) -> Result<(), Damage> {
        for (field, (_, similarity)) in self.files.commit.payload.schema.similarities().enumerate() {
            Objects::check(similarity, self.segment.max_doc(), (file, &prefix(field)))?;
        }
        Ok(())
    }

    fn check_shared_files(&self, file: &Container) -> Result<(), Damage> {
        let named: BTreeSet<String> = file.section(SHARED)?.json()?;
        let listed = BTreeSet::from_iter(shared(&self.files.commit, self.segment));
        if named == listed {
            return Ok(());
        }
        let id = self.segment.id().uuid_string();
        Err(Damage::new(CommitFiles::META, format_args!("it gives segment {id} the files {listed:?}, not {named:?}")))
    }

    fn check_postings(&mut self, file: &Container, reader: &SegmentReader) -> Result<()> {
        let Self { files, segment, .. } = *self;
        for (field, (_, similarity)) in files.commit.payload.schema.similarities().enumerate() {
            let open_pivots = |name: &str| {
                if !shared(&files.commit, segment).any(|listed| listed == name) {
                    return Err(file.damage(format_args!("it uses {name}, but does not list it")).into());
                }
                pivot_set(self.sets, name, similarity, || files.container(name))
            };
            Column::open(similarity, reader, (file, &prefix(field)), open_pivots)?.check_postings()?;
        }
        Ok(())
    }

    fn is_whole(&self, name: &str) -> bool {
        !self.damage.contains_key(name)
    }

    /// The result of a check that found no damage.
    fn passes<T>(&mut self, outcome: Result<T, impl Into<Error>>) -> Result<Option<T>> {
        Interrupt::check()?;
        let noted = CommitFiles::apart(outcome.map_err(Into::into))?.map_err(|damage| {
            self.verdict.damaged.insert(damage.file().to_owned());
            self.damage.entry(damage.file().to_owned()).or_insert(damage);
        });
        Ok(noted.ok())
    }
}

fn shared(commit: &Commit, segment: &SegmentMeta) -> impl Iterator<Item = String> {
    commit.payload.shared_files.get(&segment.id().uuid_string()).into_iter().flatten().cloned()
}

fn needed(commit: &Commit, segment: &SegmentMeta) -> impl Iterator<Item = String> {
    Commit::files_of(segment).chain(shared(commit, segment))
}
