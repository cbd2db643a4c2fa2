use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use fastrand::Rng;
use pivotry::{Document, Error, Index, Interrupt, Method, Search, Similarity};

use crate::support::{assert_no_stray_files, new_index, random_vector, schema};

/// Enough to get pivots.
const ROWS: i64 = 4100;

/// Due from this asking on. The counter tells how often it was asked.
fn due_at(asking: usize) -> (Interrupt, Arc<AtomicUsize>) {
    let asked = Arc::new(AtomicUsize::new(0));
    let counter = asked.clone();
    (Interrupt::new(move || counter.fetch_add(1, SeqCst) >= asking), asked)
}

fn fill(index: &Index, interrupt: &Interrupt, upserted: impl FnOnce() + Send) -> pivotry::Result<()> {
    interrupt.pool(2)?.install(|| {
        interrupt.over(|| {
            let (mut writer, mut random) = (index.writer()?, Rng::with_seed(1));
            for key in 0..ROWS {
                writer.upsert(Document::new().with_key(key).with_object("v", random_vector(&mut random, 8)))?;
            }
            upserted();
            writer.commit().map(drop)
        })
    })
}

#[test]
fn an_interrupted_commit_lands_whole_or_not_at_all() {
    for method in [Method::SketchLists, Method::Napp] {
        let new = || new_index(schema(Similarity::l2(8).with_method(method)));
        let ((never, asked), mut first) = (due_at(usize::MAX), 0);
        fill(&new().1, &never, || first = asked.load(SeqCst)).unwrap();
        let in_commit = asked.load(SeqCst) - first;
        assert!(in_commit > 100, "the build of {method} asked only {in_commit} times");
        for asking in [0, first, first + in_commit / 10, first + in_commit / 2] {
            let (_folder, index) = new();
            assert!(matches!(fill(&index, &due_at(asking).0, || {}), Err(Error::Stopped)), "{method} at {asking}");
            assert!(index.searcher().unwrap().is_empty());
            drop(index.writer().unwrap());
            assert_no_stray_files(&index);
        }
    }
}

#[test]
fn an_interrupt_ends_only_the_reading_that_runs_over_it() {
    let (folder, index) = new_index(schema(Similarity::l2(8)));
    fill(&index, &due_at(usize::MAX).0, || {}).unwrap();
    let (searcher, search, due) = (index.searcher().unwrap(), Search::like("v", 3).exact(), due_at(0).0);
    let copy = folder.path().join("copy");
    assert!(matches!(due.over(|| searcher.search(&search)), Err(Error::Stopped)));
    assert!(matches!(due.over(|| index.check()), Err(Error::Stopped)));
    assert!(matches!(due.over(|| index.backup(&copy)), Err(Error::Stopped)));
    assert_eq!(searcher.search(&search).unwrap().len(), 10);
    index.backup(&copy).unwrap();
}
