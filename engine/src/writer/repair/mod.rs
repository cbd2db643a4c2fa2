//! Replacing damaged segments with ones that are built anew from what is left of their documents.

mod deletes;
mod rebuild;
mod report;
mod wreck;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use self::report::{Loss, Lost, Repair};
use self::wreck::Wreck;
use super::Writer;
use super::segment_list::Edit;
use crate::check::Findings;
use crate::search::{Segment, Snapshot};
use crate::storage::{CommitFiles, Payload};
use crate::{Damage, Result, Searcher};

impl Writer {
    /// Checks the index, and rebuilds each damaged segment that has lost nothing, all in one commit. It leaves the other
    /// damaged ones as they are, and reports what rebuilding them would give up.
    ///
    /// It is refused while there are uncommitted changes.
    pub fn repair(&mut self) -> Result<Repair> {
        self.repair_segments(false)
    }

    /// Rebuilds every damaged segment, and gives up what [`repair`](Self::repair) reports as lost.
    pub fn repair_accepting_losses(&mut self) -> Result<Repair> {
        self.repair_segments(true)
    }

    fn repair_segments(&mut self, accepts_losses: bool) -> Result<Repair> {
        self.require_committed("repair")?;
        // No merge starts before the next commit. One that failed on damage has nothing to add to the report.
        let merged = self.segments.wait_while(|merges| merges.are_running()).end_settling();
        let _ = CommitFiles::apart(merged)?;
        let (current, folder) = (self.segments.current(), self.folder.readable());
        let files = CommitFiles::of(folder, current.commit.sealed.clone())?;
        let mut findings = Findings::of(&files)?;
        match CommitFiles::apart(folder.read_meta())? {
            Ok(sealed) if sealed == current.commit.sealed => {}
            Ok(_) => findings.note(Damage::new(CommitFiles::META, "it is not the writer's last commit")),
            Err(damage) => findings.note(damage),
        }

        deletes::derive(&files, &mut findings)?;
        let (edit, losses, left) = self.rebuild_damaged(&files, &findings, accepts_losses)?;
        let (remaining, rebuilt): (Vec<_>, Vec<_>) =
            findings.damage.into_values().partition(|damage| left.contains(damage.file()));
        if !rebuilt.is_empty() || !edit.removed.is_empty() {
            let payload = Payload { next_automatic_key: findings.next_automatic_key, ..self.payload.clone() };
            self.segments.publish(&mut self.segments.merges(), Edit { payload: Some(payload.clone()), ..edit })?;
            self.restart_transaction();
            self.go_on_from(payload);
            drop(current);
            self.folder.remove_unused()?;
            if remaining.is_empty() {
                self.segments.merges().after_commit(&self.segments, 0);
            }
        }
        Ok(Repair { rebuilt, remaining, losses })
    }

    /// Returns what to publish, the losses, and the damaged files of the segments that stay.
    fn rebuild_damaged(
        &self,
        files: &CommitFiles,
        findings: &Findings,
        accepts_losses: bool,
    ) -> Result<(Edit, Vec<Loss>, BTreeSet<String>)> {
        let (mut edit, mut losses, mut left) = (Edit::default(), Vec::new(), BTreeSet::new());
        let numbered = files.commit.segments.iter().zip(&findings.segments).enumerate();
        let (sound, damaged): (Vec<_>, Vec<_>) = numbered.partition(|(_, (_, verdict))| verdict.damaged.is_empty());
        // Only these have pivots to adopt, so no damaged set is taken over.
        let mut donors = Vec::from_iter(sound.into_iter().map(|(_, (segment, _))| segment.clone()));
        let mut opened = Vec::<Segment>::new();
        for (number, (segment, verdict)) in damaged {
            let wreck = Wreck::open(files, segment)?;
            let (docs, doubt) = deletes::to_keep(&wreck, number, files, findings)?;
            let own_losses = Vec::from_iter(doubt.into_iter().chain(wreck.losses(&docs)));
            if own_losses.is_empty() || accepts_losses {
                edit.removed.push(segment.id());
                let mut survivors = docs.iter().filter_map(|&doc| wreck.survivor(doc)).peekable();
                while survivors.peek().is_some() {
                    let commit = files.commit.next(donors.clone(), self.payload.clone())?;
                    let base =
                        Searcher::new(Snapshot::open(Arc::new(commit), &Vec::from_iter(&opened))?, Arc::default());
                    let built = self.rebuild(&mut survivors, &base)?;
                    opened = base.snapshot().segments.iter().chain([&built.segment]).cloned().collect();
                    donors.push(built.meta.clone());
                    edit.added.push(built);
                }
            } else {
                left.extend(verdict.damaged.iter().cloned());
            }
            losses.extend(own_losses);
        }
        Ok((edit, losses, left))
    }
}
