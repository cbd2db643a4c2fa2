//! A history on the rig that goes on after errors, as an app might, and knows what has been promised.

use std::sync::Arc;

use pivotry::{Document, Error, Index, Result};

use crate::contents::Contents;
use crate::recovery::{Context, INDEX, Promise};
use crate::rig::{Drive, INJECTED, Kind, Rig};
use crate::steps::{Model, Session, State, Step};

pub struct Run {
    /// Before the rig, so that its writer closes first.
    session: Session,
    pub rig: Rig,
    pub model: Model,
    pub promise: Promise,
    /// If the drive takes moments: an operation's number, the disk after it, and what was promised then.
    pub moments: Vec<(usize, Contents, Promise)>,
    /// How many errors have had the rig's fault as their cause.
    reported: usize,
}

impl Run {
    /// On a new index of an empty model.
    pub fn create(model: &Model) -> Self {
        let run = Self::resume(Contents::default(), model.committed.clone());
        Index::create(run.rig.path(INDEX), model.committed.schema()).unwrap();
        run
    }

    /// On a disk that holds this state.
    pub fn resume(contents: Contents, state: Arc<State>) -> Self {
        let (rig, promise) = (Rig::new(contents), Promise { states: vec![state.clone()], is_purged: false });
        Self {
            session: Session::new(&rig.path(INDEX)),
            rig,
            model: Model::at(state),
            promise,
            moments: Vec::new(),
            reported: 0,
        }
    }

    /// Opens the writer if need be. Returns whether there is one.
    pub fn open(&mut self) -> bool {
        if self.session.writer.is_none() {
            let opened = self.session.writer().map(|_| ());
            self.keep_moments();
            self.judge(opened).inspect(|()| self.settle());
        }
        self.session.writer.is_some()
    }

    /// Takes a step, which only the rig may fail. Returns whether it succeeded.
    pub fn take(&mut self, step: &Step) -> bool {
        let _context = Context(format!("in {step:?}, from operation {}", self.rig.drive().log.len()));
        if !self.open() {
            return false;
        }
        let (failures, was_stopped, mut next) = (self.rig.failures().len(), self.is_stopped(), self.model.clone());
        next.follow(step);
        if !was_stopped && !Arc::ptr_eq(&next.committed, &self.model.committed) {
            self.promise.states.push(next.committed.clone());
        }
        let outcome = self.session.take(step, &self.model);
        self.keep_moments();
        let succeeded = self.judge(outcome).is_some();
        if succeeded {
            assert!(!was_stopped, "a stopped writer has gone on");
            self.promise.states = vec![next.committed.clone()];
            self.promise.is_purged |= matches!(step, Step::Purge);
        }
        // These two discard the changes whatever they return.
        if succeeded || matches!(step, Step::Rollback | Step::Close) {
            self.model = next;
        } else if !self.is_stopped() {
            self.settle();
        }
        self.keep_moments();
        let has_failed_a_sync = self.rig.failures()[failures..].iter().any(|failure| failure.kind == Kind::Sync);
        if has_failed_a_sync && self.session.writer.is_some() {
            self.assert_stopped();
        }
        succeeded
    }

    /// Opens a searcher, and reads everything. Only the rig may fail it.
    pub fn read(&mut self) {
        let states = &self.promise.states;
        let searcher = self.session.index().and_then(Index::searcher);
        let differences =
            searcher.and_then(|searcher| states.iter().map(|state| state.difference(&searcher)).collect());
        let differences: Option<Vec<_>> = self.judge(differences);
        assert!(differences.as_ref().is_none_or(|found| found.contains(&None)), "a searcher has {differences:#?}");
    }

    /// Repairs the disk, and sees that every failure that matters was reported and that the same handle works again.
    pub fn heal(&mut self) {
        self.rig.drive().fault = None;
        if let Some(writer) = self.session.writer.take() {
            self.judge(writer.close());
        }
        // Whoever needs what a look or a removal was for tries it again.
        let grave = self.rig.failures().into_iter().find(|failure| !matches!(failure.kind, Kind::Look | Kind::Remove));
        assert!(grave.is_none() || self.reported > 0, "no call has reported {grave:?}");
        self.model.follow(&Step::Close);
        let reported = self.reported;
        self.read();
        assert_eq!(self.reported, reported, "an error has outlived its cause");
    }

    /// Puts the drive's moments, and the present one, under the present promise.
    fn keep_moments(&mut self) {
        let Drive { moments: Some(moments), contents, log, .. } = &mut *self.rig.drive() else { return };
        let moments = moments.drain(..).chain([(log.len() - 1, contents.clone())]);
        self.moments.extend(moments.map(|(operation, contents)| (operation, contents, self.promise.clone())));
    }

    fn judge<T>(&mut self, outcome: Result<T>) -> Option<T> {
        match &outcome {
            Err(Error::Io(error)) if error.to_string().contains(INJECTED) => self.reported += 1,
            Err(Error::WriterStopped) => assert!(!self.rig.failures().is_empty(), "the writer stopped for no reason"),
            Err(error) => panic!("the error does not give its cause: {error:?}"),
            Ok(_) => {}
        }
        outcome.ok()
    }

    /// A writer that is running has made up its mind about a commit that failed, for good.
    fn settle(&mut self) {
        if self.promise.states.len() > 1 {
            let state = self.promise.check(&self.rig.contents(), INDEX);
            if !Arc::ptr_eq(&state, &self.model.committed) {
                self.model = Model::at(state.clone());
            }
            self.promise.states = vec![state];
        }
    }

    /// An update without a key touches no file.
    fn is_stopped(&mut self) -> bool {
        let refusal = self.session.writer.as_mut().map(|writer| writer.update(Document::new()));
        matches!(refusal, Some(Err(Error::WriterStopped)))
    }

    fn assert_stopped(&mut self) {
        // The sync may be a merge's, whose thread has yet to learn of it.
        let waited = self.session.writer.as_mut().unwrap().wait_for_merges();
        self.judge(waited);
        assert!(self.is_stopped(), "the writer goes on after a failed sync");
    }
}
