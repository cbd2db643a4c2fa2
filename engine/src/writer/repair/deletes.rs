//! Which of a damaged segment's documents are live.
//!
//! Without both of its files of deletes, a document is known to be dead only if another has its key. The commit says how many
//! are dead, and so whether those are all.

use pivotry_codecs::keys::KeyColumn;
use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::{BitSet, DocId, SegmentMeta};

use super::wreck::Wreck;
use super::{Loss, Lost};
use crate::check::Findings;
use crate::storage::{Commit, CommitFiles, SegmentFile};
use crate::{Key, Result};

/// Fills in the lost deletes that follow from the keys. The smallest segments go first: they replaced the others' keys.
pub(super) fn derive(files: &CommitFiles, findings: &mut Findings) -> Result<()> {
    for (number, segment) in files.commit.segments.iter().enumerate().rev() {
        if findings.segments[number].live.is_none() {
            let Candidates { named, nameless, .. } = Candidates::of(number, files, findings)?;
            let mut live = BitSet::with_max_value(segment.max_doc());
            for doc in named.into_values().chain(nameless) {
                live.insert(doc);
            }
            findings.segments[number].live = (live.len() == segment.num_docs() as usize).then_some(live);
        }
    }
    Ok(())
}

/// The documents to keep of the commit's segment of this `number`, rising, and what is in doubt about them.
pub(super) fn to_keep(
    wreck: &Wreck,
    number: usize,
    files: &CommitFiles,
    findings: &Findings,
) -> Result<(Vec<DocId>, Option<Loss>)> {
    let (segment, verdict) = (&files.commit.segments[number], &findings.segments[number]);
    if let Some(mut live) = verdict.live.clone() {
        verdict.duplicates.iter().for_each(|&doc| live.remove(doc));
        let keys = Vec::from_iter(verdict.duplicates.iter().filter_map(|&doc| wreck.key(doc)));
        let loss = (!keys.is_empty()).then(|| wreck.loss(Lost::Duplicates, keys));
        return Ok(((0..segment.max_doc()).filter(|&doc| live.contains(doc)).collect(), loss));
    }
    let Candidates { named, nameless, contested } = Candidates::of(number, files, findings)?;
    let count = (named.len() + nameless.len()).saturating_sub(segment.num_docs() as usize);
    let mut kept = Vec::from_iter(named.values().copied().filter(|doc| !contested.contains(doc)).chain(nameless));
    kept.sort_unstable();
    Ok((kept, Some(wreck.loss(Lost::Deletes { count }, named.into_keys().collect()))))
}

/// The documents of a segment that may be live.
#[derive(Default)]
struct Candidates {
    named: FxHashMap<Key, DocId>,
    nameless: Vec<DocId>,
    /// A smaller segment, likely a newer one, has their keys too, and has also lost its deletes.
    contested: FxHashSet<DocId>,
}

impl Candidates {
    fn of(number: usize, files: &CommitFiles, findings: &Findings) -> Result<Self> {
        let mut found = Self::default();
        for (doc, key) in keys(files, &files.commit.segments[number])? {
            match key {
                Some(key) => _ = found.named.insert(key, doc),
                None => found.nameless.push(doc),
            }
        }
        for (place, (other, verdict)) in files.commit.segments.iter().zip(&findings.segments).enumerate() {
            for (doc, key) in keys(files, other)?.filter_map(|(doc, key)| Some((doc, key?))) {
                match &verdict.live {
                    Some(live) if live.contains(doc) => _ = found.named.remove(&key),
                    None if place > number => found.contested.extend(found.named.get(&key)),
                    _ => {}
                }
            }
        }
        Ok(found)
    }
}

fn keys(files: &CommitFiles, segment: &SegmentMeta) -> Result<impl Iterator<Item = (DocId, Option<Key>)>> {
    let file = CommitFiles::apart(files.remains(&Commit::file_of(segment, SegmentFile::component())))?;
    let keys = file.and_then(|file| KeyColumn::open(&file, segment.max_doc())).ok();
    Ok((0..segment.max_doc()).map(move |doc| (doc, keys.as_ref().and_then(|keys| keys.key(doc).ok().map(Key::owned)))))
}
