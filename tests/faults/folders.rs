//! Making a folder into an index, by creating one and by backing one up.

use std::path::Path;

use pivotry::{Error, Index, Result};

use crate::contents::Contents;
use crate::histories::{segment, small_model};
use crate::recovery::{Crashes, INDEX, Promise};
use crate::rig::{INJECTED, Kind, Rig};
use crate::run::Run;
use crate::steps::Step;
use crate::sweep::{describe, every_failure};

/// Neither folder exists at first.
const TARGET: &str = "new/target";

/// Whatever interrupts `make`, the target has no index or a whole one, and `check_absent` sees the former.
fn sweep(start: &Contents, whole: &Promise, make: impl Fn(&Rig) -> Result<()>, check_absent: impl Fn(&Rig)) {
    let check = |contents: &Contents, has_returned: bool| {
        let rig = Rig::new(contents.clone());
        match Index::open(rig.path(TARGET)) {
            Err(Error::NoIndex(_)) if !has_returned => check_absent(&rig),
            _ => _ = whole.check(contents, TARGET),
        }
    };
    let (rig, mut crashes) = (Rig::new(start.clone()), Crashes::default());
    rig.drive().moments = Some(Vec::new());
    make(&rig).unwrap();
    let (log, moments) = {
        let mut drive = rig.drive();
        (drive.log.clone(), drive.moments.take().unwrap())
    };
    for (operation, contents) in moments {
        crashes.at(operation, &contents, false, |image| check(image, false));
    }
    crashes.at(log.len(), &rig.contents(), true, |image| check(image, true));

    for fault in every_failure(&log) {
        let (_context, rig) = (describe(fault, &log), Rig::new(start.clone()));
        rig.drive().fault = Some(fault);
        let outcome = make(&rig);
        match &outcome {
            Ok(()) => {
                assert!(rig.failures().iter().all(|failure| failure.kind == Kind::Look), "a failure is unreported")
            }
            Err(error) => assert!(matches!(error, Error::Io(_)) && error.to_string().contains(INJECTED), "{error:?}"),
        }
        let (contents, has_returned) = (rig.contents(), outcome.is_ok());
        crashes.once(&contents, has_returned, |image| check(image, has_returned));
        crashes.at(fault.1, &contents, has_returned, |image| check(image, has_returned));
    }
}

#[test]
fn an_interrupted_creation_is_whole_or_can_be_repeated() {
    let empty = Promise { states: vec![small_model().committed], is_purged: false };
    let create = |rig: &Rig| Index::create(rig.path(TARGET), empty.states[0].schema()).map(|_| ());
    sweep(&Contents::default(), &empty, create, |rig| {
        create(rig).unwrap();
        empty.check(&rig.contents().after_a_crash(0), TARGET);
    });
}

#[test]
fn an_interrupted_backup_is_whole_or_never_opens() {
    let mut run = Run::create(&small_model());
    let steps = [segment(0..12), vec![Step::Delete(3), Step::CommitWithMarker("5".into()), Step::Close]];
    steps.concat().iter().for_each(|step| _ = run.take(step));
    let source = |contents: &Contents| {
        let files = contents.entries().filter(|(path, _)| path.starts_with(Path::new(INDEX)));
        Vec::from_iter(files.map(|(path, bytes)| (path.to_owned(), bytes.to_vec())))
    };
    let start = run.rig.contents();
    let back_up = |rig: &Rig| Index::open(rig.path(INDEX))?.backup(rig.path(TARGET));
    sweep(&start, &run.promise, back_up, |rig| assert!(source(&rig.contents()) == source(&start)));
}
