//! Checks a field against a twin that holds the same objects and is scanned.

use fastrand::Rng;
use pivotry::{Document, Hit, Index, Key, Method, Object, Schema, Search, Searcher, Similarity};

use crate::support::{MANY, assert_refused, new_index, schema};

fn pairs(hits: Vec<Hit>) -> Vec<(Key, f64)> {
    hits.into_iter().map(|hit| (hit.key, hit.distance)).collect()
}

/// An index of these objects, whose keys count from 0.
pub fn index_of<'a>(
    similarity: Similarity,
    objects: impl IntoIterator<Item: Into<Object<'a>>>,
) -> (tempfile::TempDir, Index) {
    let (folder, index) = new_index(schema(similarity));
    let mut writer = index.writer().unwrap();
    for (object, key) in objects.into_iter().zip(0i64..) {
        writer.upsert(Document::new().with_key(key).with_object("v", object)).unwrap();
    }
    writer.commit().unwrap();
    (folder, index)
}

pub fn searcher_of(similarity: Similarity, objects: &[Object]) -> (tempfile::TempDir, Searcher) {
    let (folder, index) = index_of(similarity, objects);
    (folder, index.searcher().unwrap())
}

/// Checks the distance of each pair of objects, in both directions. `expected` has the pairs in the order of SciPy's
/// `pdist`. Each object must be at `own` from itself.
#[track_caller]
pub fn assert_distances(similarity: Similarity, objects: &[Object], own: Option<f64>, expected: &[f64]) {
    let (_folder, searcher) = searcher_of(similarity, objects);
    let from = |query| {
        let mut hits = pairs(searcher.search(&Search::near("v", query).limit(usize::MAX)).unwrap());
        hits.sort_by(|a, b| a.0.cmp(&b.0));
        Vec::from_iter(hits.into_iter().map(|(_, distance)| distance))
    };
    let table = Vec::from_iter(objects.iter().map(from));
    let places = Vec::from_iter((0..objects.len()).flat_map(|a| (a + 1..objects.len()).map(move |b| (a, b))));
    assert_eq!(places.len(), expected.len());
    for ((a, b), &expected) in places.into_iter().zip(expected) {
        let close = |found: f64| (found - expected).abs() <= 1e-7 * expected.abs();
        assert!(close(table[a][b]) && close(table[b][a]), "{a} to {b}: {} is not {expected}", table[a][b]);
    }
    assert!((0..objects.len()).all(|a| own.is_none_or(|own| table[a][a] == own)), "{table:?}");
}

#[track_caller]
pub fn assert_comes_back(similarity: Similarity, given: Object, expected: Object) {
    let (_folder, searcher) = searcher_of(similarity, &[given]);
    assert_eq!(Vec::from_iter(searcher.get(0).unwrap().unwrap().objects("v")), [&expected]);
}

/// Each object is refused with its words, both in a document and as a query.
#[track_caller]
pub fn assert_unfit(similarity: Similarity, cases: &[(Object, &str)]) {
    let (_folder, index) = new_index(schema(similarity));
    let (mut writer, searcher) = (index.writer().unwrap(), index.searcher().unwrap());
    for (object, words) in cases {
        assert_refused(writer.upsert(Document::new().with_key(1).with_object("v", object)), &["\"v\"", words]);
        assert_refused(searcher.search(&Search::near("v", object)), &["\"v\"", words]);
    }
}

/// Takes objects from `draw` through adds, deletes, replacements, a merge and reopening. At each stage, exact answers
/// must be the twin's to the bit, and others must meet the recall target with true distances.
pub fn check_life(
    similarity: Similarity,
    method: Method,
    odd_queries: &[Object],
    draw: impl Fn(&mut Rng) -> Object<'static>,
) {
    let twin = similarity.clone().with_method(Method::Scan);
    let schema = Schema::builder().integer_key("id").similar("v", similarity).similar("twin", twin);
    let (folder, index) = new_index(schema.build().unwrap());
    let (mut writer, random) = (index.writer().unwrap(), &mut Rng::with_seed(1));
    let queries = Vec::from_iter((0..100).map(|_| draw(random)));
    let check = |index: &Index| {
        let searcher = index.searcher().unwrap();
        assert!(searcher.stats().unwrap().fields[0].segments.iter().any(|segment| segment.method == method));
        compare(&searcher, &queries, odd_queries);
    };
    // The order of the keys is not that of the documents.
    let mut keys = Vec::from_iter(0..MANY);
    random.shuffle(&mut keys);
    let mut document = |key: i64, objects: i64| {
        let with = |document: Document<'static>, object: Object<'static>| {
            document.with_object("v", object.clone()).with_object("twin", object)
        };
        (0..objects).map(|_| draw(random)).fold(Document::new().with_key(key), with)
    };

    keys.iter().for_each(|&key| _ = writer.upsert(document(key, 1)).unwrap());
    writer.commit().unwrap();
    check(&index);

    (0..MANY).step_by(17).for_each(|key| assert!(writer.delete(key).unwrap()));
    (-600..600).step_by(2).for_each(|key: i64| _ = writer.upsert(document(key, key.rem_euclid(5))).unwrap());
    writer.commit().unwrap();
    check(&index);

    writer.merge().unwrap();
    writer.close().unwrap();
    check(&Index::open(folder.path()).unwrap());
}

fn compare(searcher: &Searcher, queries: &[Object], odd_queries: &[Object]) {
    let answer = |search: Search| pairs(searcher.search(&search).unwrap());
    for (number, query) in queries[..8].iter().chain(odd_queries).enumerate() {
        let all = answer(Search::near("twin", query).limit(usize::MAX));
        for limit in [1, 10, if number % 4 == 0 { usize::MAX } else { 150 }] {
            let exact = answer(Search::near("v", query).limit(limit).exact());
            assert_eq!(exact, all[..limit.min(all.len())], "{limit} near {query:?}");
        }
        let hits = answer(Search::near("v", query));
        assert!(hits.len() == 10 && hits.iter().all(|hit| all.contains(hit)), "{hits:?}");
    }
    let found = queries.iter().map(|query| {
        let tenth = answer(Search::near("twin", query))[9].1;
        answer(Search::near("v", query)).iter().filter(|hit| hit.1 <= tenth).count()
    });
    let recall = found.sum::<usize>() as f64 / (10 * queries.len()) as f64;
    assert!(recall > 0.92, "the recall is {recall}");
}
