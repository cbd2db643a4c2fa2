use fastrand::Rng;

use super::*;
use crate::{Document, Filter, Index};

#[test]
fn scores_and_members_agree_with_the_best_to_the_bit() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let index =
        Index::create(folder.path(), Schema::builder().integer_key("id").text("title").build().unwrap()).unwrap();
    let mut text = |words| String::from_iter((0..words).map(|_| format!("w{} ", 500f64.powf(random.f64()) as u32)));
    let mut writer = index.writer().unwrap();
    for keys in [0..5_000, 4_500..5_500] {
        for key in keys {
            let document = Document::new().with_key(key).with_field("title", text(2)).with_field("n", key % 3);
            writer.upsert(document.with_field("body", text(key % 13))).unwrap();
        }
        writer.commit().unwrap();
    }
    let (searcher, meter) = (index.searcher().unwrap(), &Meter::default());
    let scope = Scope::new(&searcher, Some(&Filter::range("n", 1..)), meter).unwrap();
    let docs_of = |segment: u32| scope.visible(segment as usize).iter().map(move |doc| DocAddress::new(segment, doc));
    let docs = Vec::from_iter((0..2).flat_map(docs_of));
    for words in [0, 1, 3, 20] {
        let query = TextQuery::new(&scope, &text(words), &[], meter).unwrap();
        let scored = query.scores(&docs, meter).unwrap().into_iter().zip(docs.iter().copied());
        let scored = Vec::from_iter(scored.filter(|&(score, _)| score > 0.0));
        let mut all = query.top(usize::MAX, meter).unwrap();
        assert_eq!(query.top(10, meter).unwrap(), all[..all.len().min(10)]);
        all.sort_by_key(|&(_, address)| address);
        assert_eq!((scored.is_empty(), &scored), (words == 0, &all));
        let members = (0..2).flat_map(|segment| query.members(segment, &Meter::default()).unwrap());
        assert!(members.eq(all.iter().map(|(_, address)| address.doc_id)));

        let postings = |count| {
            let meter = Meter::default();
            query.top(count, &meter).map(|_| meter.work().postings).unwrap()
        };
        assert!(words < 20 || postings(1) < postings(usize::MAX), "the best one was found without pruning");
    }
}
