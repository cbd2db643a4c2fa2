//! One merge, from its sources to the commit that has its result.

use std::sync::Arc;

use tantivy::SegmentMeta;
use tantivy::index::SegmentId;
use tantivy::indexer::merge_filtered_segments;

use super::deletions::Deletions;
use super::job::{Built, Job};
use super::segment_list::{Edit, Published, SegmentList};
use crate::search::Segment;
use crate::similarity::Pace;
use crate::storage::{Commit, View};
use crate::{Error, Result};

/// tantivy numbers a segment's documents in 31 bits.
const MAX_DOCUMENTS: u64 = (1 << 31) - 1;

pub(super) struct Merge {
    /// The sources are merged with the deletes that they have here.
    pub base: Arc<Published>,
    pub sources: Vec<SegmentId>,
    pub threads: usize,
    pub pace: Pace,
}

impl Merge {
    /// Merges in a pool of its own, so that neither a search nor another merge queues behind it, and publishes.
    pub fn run(self, list: &SegmentList) -> Result<()> {
        let (built, sources) = list.folder().interrupt.pool(self.threads)?.install(|| self.build(list))?;
        // Before its turn, so that no commit waits for this.
        built.files.sync()?;
        let mut turn = list.merges();
        let deletions = deleted_meanwhile(&sources, &list.current().commit, built.meta.id())?;
        let removed = sources.iter().map(Segment::id).collect();
        list.publish(&mut turn, Edit { payload: None, added: vec![built], removed, deletions })
    }

    /// Returns the sources too, in the order in which the result has their documents.
    fn build(self, list: &SegmentList) -> Result<(Built, Vec<Segment>)> {
        let commit = self.base.commit.clone();
        let estates = list.searcher_of(&self.base)?.snapshot().estates(self.pace);
        let job = Job::new(list, &commit.payload.schema, estates)?;
        let base = job.base(&self.base)?;
        let chosen = base.snapshot().segments.iter().filter(|segment| self.sources.contains(&segment.id()));
        let sources = Vec::from_iter(Segment::by_first_key(chosen)?.into_iter().cloned());
        let metas = Vec::from_iter(sources.iter().filter_map(|source| commit.segment(source.id())));
        check_size(metas.iter().map(|meta| u64::from(meta.num_docs())).sum())?;

        // tantivy does not always pass on which file it failed to read.
        metas.iter().try_for_each(|meta| commit.verify_terms(meta))?;
        // A commit may empty a source, or replace its deletes, before tantivy has opened it.
        job.files.hold(metas.iter().copied().flat_map(Commit::files_of));
        drop(self.base);
        Ok((job.build(&base, |job| write(job, &metas))?, sources))
    }
}

fn write(job: &Job, sources: &[&SegmentMeta]) -> Result<SegmentMeta> {
    let sources = Vec::from_iter(sources.iter().map(|&source| job.index.segment(source.clone())));
    let (settings, filters) = (job.index.settings().clone(), vec![None; sources.len()]);
    let merged = merge_filtered_segments(&sources, settings, filters, View::for_writing(&job.files))?;
    merged.searchable_segment_metas()?.pop().ok_or_else(|| Error::Internal("a merge made no segment".to_owned()))
}

fn check_size(documents: u64) -> Result<()> {
    if documents <= MAX_DOCUMENTS {
        return Ok(());
    }
    Err(Error::Refused(format!("cannot merge {documents} documents: one segment holds at most {MAX_DOCUMENTS}")))
}

/// The documents of a merged segment that commits have deleted in its sources by `now`.
fn deleted_meanwhile(sources: &[Segment], now: &Commit, merged: SegmentId) -> Result<Deletions> {
    let (mut deletions, mut first) = (Deletions::default(), 0);
    for source in sources {
        // A source that is gone was emptied.
        let entry = now.segment(source.id());
        if entry.is_none_or(|entry| entry.num_docs() != source.reader.num_docs()) {
            let live = entry.map(|entry| now.live_documents(entry)).transpose()?;
            for (doc, new_number) in source.reader.doc_ids_alive().zip(first..) {
                if live.as_ref().is_none_or(|live| !live.contains(doc)) {
                    deletions.insert(merged, new_number);
                }
            }
        }
        first += source.reader.num_docs();
    }
    Ok(deletions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_past_the_limit_of_a_segment_is_refused() {
        assert!(check_size(i32::MAX as u64).is_ok());
        // tantivy's own sum is in 32 bits, and would wrap to 1.
        assert!(check_size((1 << 32) + 1).unwrap_err().to_string().contains("4294967297 documents"));
    }
}
