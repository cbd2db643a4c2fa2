//! Crashes and failures at every operation of a history.

use std::sync::Arc;

use crate::contents::Contents;
use crate::recovery::{Context, Crashes, INDEX, Promise};
use crate::rig::{Fault, Operation};
use crate::run::Run;
use crate::steps::{Model, State, Step};

/// Steps, and the disk on which they start.
pub struct Sweep {
    pub start: Contents,
    state: Arc<State>,
    steps: Vec<Step>,
}

/// Each failure that suits each of the operations, with that operation's number.
pub fn every_failure(log: &[Operation]) -> impl Iterator<Item = (Fault, usize)> {
    let suitable = |(number, operation): (usize, &Operation)| {
        let kind = operation.kind;
        Fault::FAILURES.into_iter().filter(move |fault| fault.suits(kind)).map(move |fault| (fault, number))
    };
    log.iter().enumerate().flat_map(suitable)
}

pub fn describe((fault, number): (Fault, usize), log: &[Operation]) -> Context {
    let Operation { kind, path, .. } = &log[number];
    Context(format!("with {fault:?} at operation {number}, which without it was {kind:?} of {path:?}"))
}

impl Sweep {
    pub fn new(model: &Model, setup: &[Step], steps: &[Step]) -> Self {
        let mut run = Run::create(model);
        setup.iter().chain([&Step::Close]).for_each(|step| _ = run.take(step));
        Self { start: run.rig.contents(), state: run.model.committed, steps: steps.to_vec() }
    }

    /// Crashes, and then fails in every way. Returns the operations.
    pub fn fully(&self) -> Vec<Operation> {
        let log = self.crash(None);
        self.fail(&log, every_failure(&log));
        log
    }

    /// Runs once, and checks what a crash would have left after each operation and each step. Returns the operations.
    pub fn crash(&self, fault: Option<(Fault, usize)>) -> Vec<Operation> {
        let (mut run, mut crashes) = (self.begin(fault), Crashes::default());
        run.rig.drive().moments = Some(Vec::new());
        self.steps.iter().chain([&Step::Close]).for_each(|step| _ = run.take(step));
        for (operation, contents, promise) in &run.moments {
            crashes.at(*operation, contents, demand(promise), |image| _ = promise.check(image, INDEX));
        }
        run.rig.drive().log.clone()
    }

    /// Runs once for each fault, to the end, and checks the disk both as it is and after a crash.
    pub fn fail(&self, log: &[Operation], faults: impl Iterator<Item = (Fault, usize)>) {
        let (mut crashes, mut promises) = (Crashes::default(), Vec::new());
        for fault in faults {
            let (_context, mut run) = (describe(fault, log), self.begin(Some(fault)));
            self.steps.iter().chain([&Step::Close]).for_each(|step| _ = run.take(step));
            run.heal();
            let (contents, promise) = (run.rig.contents(), &run.promise);
            let check = |image: &Contents| _ = promise.check(image, INDEX);
            crashes.once(&contents, demand(promise), check);
            crashes.at(fault.1, &contents, demand(promise), check);
            promises.push(run.promise); // For `demand`.
        }
    }

    fn begin(&self, fault: Option<(Fault, usize)>) -> Run {
        let mut run = Run::resume(self.start.clone(), self.state.clone());
        run.rig.drive().fault = fault;
        run.read();
        run
    }
}

/// Tells promises apart, for as long as they live.
fn demand(promise: &Promise) -> (Vec<*const State>, bool) {
    (promise.states.iter().map(Arc::as_ptr).collect(), promise.is_purged)
}
