//! Subsequence search, against a brute force that follows the definitions.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use pivotry::{
    Distance, Document, Error, Fusion, Hit, Index, Key, Method, Near, Object, Schema, Search, Searcher, Similarity,
};
use tempfile::TempDir;

use crate::support::{assert_refused, integers, keys, new_index, schema};

const DTW: Distance = Distance::Dtw { band: 0.1 };

/// Distance, key, object and offset.
type Found = (f64, i64, usize, usize);
type Model = BTreeMap<i64, Vec<Vec<f64>>>;

fn normalised(values: &[f64]) -> Vec<f64> {
    let (values, count) = (Vec::from_iter(values.iter().map(|value| value - values[0])), values.len() as f64);
    let mean = values.iter().sum::<f64>() / count;
    let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    values.iter().map(|value| if deviation == 0.0 { 0.0 } else { (value - mean) / deviation }).collect()
}

fn warped(window: &[f64], query: &[f64], band: usize) -> f64 {
    let (window, query, length) = (normalised(window), normalised(query), query.len());
    let mut costs = vec![vec![f64::INFINITY; length + 1]; length + 1];
    costs[0][0] = 0.0;
    for i in 0..length {
        for j in (0..length).filter(|j| j.abs_diff(i) <= band) {
            costs[i + 1][j + 1] =
                (window[i] - query[j]).powi(2) + costs[i][j].min(costs[i][j + 1]).min(costs[i + 1][j]);
        }
    }
    costs[length][length].sqrt()
}

/// All the windows that overlap no better one that is listed.
fn brute_force(model: &Model, query: &[f64], band: usize) -> Vec<Found> {
    let (mut all, mut listed) = (Vec::new(), Vec::<Found>::new());
    for (&key, objects) in model {
        for (object, series) in objects.iter().enumerate() {
            let windows = series.windows(query.len()).enumerate();
            all.extend(windows.map(|(offset, window)| (warped(window, query, band), key, object, offset)));
        }
    }
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    for found in all {
        let overlaps =
            |other: &Found| (other.1, other.2) == (found.1, found.2) && other.3.abs_diff(found.3) < query.len();
        listed.extend((!listed.iter().any(overlaps)).then_some(found));
    }
    listed
}

fn found(hits: &[Hit]) -> Vec<Found> {
    let key = |hit: &Hit| if let Key::Integer(key) = hit.key { key } else { panic!("{hit:?}") };
    hits.iter().map(|hit| (hit.distance, key(hit), hit.object.unwrap_or(0), hit.offset().unwrap())).collect()
}

#[track_caller]
fn assert_finds(searcher: &Searcher, search: Search, expected: &[Found]) -> Vec<Found> {
    let found = found(&searcher.search(&search).unwrap());
    let agree = |(a, b): (&Found, &Found)| (a.0 - b.0).abs() < 1e-9 && (a.1, a.2, a.3) == (b.1, b.2, b.3);
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(agree), "{found:?}\nis not {expected:?}");
    found
}

fn walk(rng: &mut Rng, length: usize) -> Vec<f64> {
    let mut level = 0.0;
    Vec::from_iter((0..length).map(|_| {
        level += rng.f64() - 0.5;
        level
    }))
}

fn document(key: i64, objects: &[Vec<f64>]) -> Document<'_> {
    let document = Document::new().with_key(key).with_field("even", key % 2 == 0).with_field("note", "a pump");
    objects.iter().fold(document, |document, series| document.with_object("v", series))
}

/// Each series is a document, with the keys 0, 1, 2…
fn index_of(distance: Distance, series: &[Vec<f64>]) -> (TempDir, Searcher) {
    let (folder, index) = new_index(schema(Similarity::new(distance)));
    let mut writer = index.writer().unwrap();
    series.chunks(1).zip(0..).for_each(|(objects, key)| _ = writer.upsert(document(key, objects)).unwrap());
    writer.commit().unwrap();
    (folder, index.searcher().unwrap())
}

fn check(searcher: &Searcher, model: &Model, query: &[f64], band: usize) -> Vec<Found> {
    let (windows, near) = (brute_force(model, query, band), || Search::near("v", query));
    let first = assert_finds(searcher, near().windows().limit(25), &windows[..25]);
    assert_finds(searcher, near().windows().offset(4).limit(3), &windows[4..7]);
    assert_finds(searcher, near().windows().limit(usize::MAX), &windows);
    assert_finds(searcher, near().windows().radius(first[14].0), &windows[..15]);
    assert_finds(searcher, near().windows().radius(first[14].0.next_down()), &windows[..14]);
    let even = Vec::from_iter(windows.iter().copied().filter(|found| found.1 % 2 == 0).take(10));
    assert_finds(searcher, near().windows().filter("even:true"), &even);
    assert_finds(&searcher.restricted("even:true").unwrap(), near().windows(), &even);

    let mut documents = Vec::<Found>::new();
    for window in windows {
        documents.extend(documents.iter().all(|other| other.1 != window.1).then_some(window));
    }
    let nearest = assert_finds(searcher, near().limit(5), &documents[..5]);
    assert_finds(searcher, near().limit(1000), &documents);
    assert_finds(searcher, near().radius(nearest[2].0), &documents[..3]);
    for hits in searcher.search_batch(&vec![near().exact().limit(1000); 40]).unwrap() {
        assert_eq!((hits.len(), &found(&hits)[..5]), (documents.len(), &nearest[..]));
    }
    first
}

#[test]
fn windows_and_documents_are_those_of_brute_force_however_the_segments_lie() {
    for (distance, band, compact) in [(Distance::ZEuclidean, 0, true), (DTW, 2, false)] {
        let (folder, index) = new_index(schema(Similarity::new(distance).with_compact(compact)));
        let (mut writer, mut model, rng) = (index.writer().unwrap(), Model::new(), &mut Rng::with_seed(1));
        for _ in 0..3 {
            for _ in 0..15 {
                let (key, lengths) = (rng.i64(0..30), [rng.usize(2..400), rng.usize(2..40)]);
                let objects = Vec::from_iter(lengths[rng.usize(..=2)..].iter().map(|&length| walk(rng, length)));
                writer.upsert(document(key, &objects)).unwrap();
                model.insert(key, objects);
            }
            let key = rng.i64(0..30);
            assert_eq!(writer.delete(key).unwrap(), model.remove(&key).is_some());
            writer.commit().unwrap();
        }
        let query = walk(rng, 24);
        let before = check(&index.searcher().unwrap(), &model, &query, band);
        writer.merge().unwrap();
        writer.close().unwrap();
        let searcher = Index::open(folder.path()).unwrap().searcher().unwrap();
        assert_eq!(check(&searcher, &model, &query, band), before);
        for (&key, objects) in &model {
            let stored = searcher.get(key).unwrap().unwrap();
            assert!(stored.objects("v").cloned().eq(objects.iter().map(Object::from)));
        }
    }
}

#[test]
fn offsets_spikes_and_extreme_scales_hide_no_shape() {
    let rng = &mut Rng::with_seed(2);
    let shape = Vec::from_iter((0..40).map(|_| f64::from(rng.u8(..))));
    let mut counter = Vec::from_iter((0..20_000).map(|tick| 1e9 + f64::from(tick) * 1000.0 + f64::from(rng.u8(..))));
    counter.splice(15_000..15_040, shape.iter().map(|value| 4e15 + value));
    let mut spiky = walk(rng, 500);
    spiky.splice(301..342, [1e200].into_iter().chain(shape.iter().map(|value| value / 1024.0)));
    let scaled = |power: i32| Vec::from_iter([7.0].iter().chain(&shape).map(|value| value * 2f64.powi(power)));
    for distance in [Distance::ZEuclidean, DTW] {
        let (_folder, searcher) = index_of(distance, &[counter.clone(), spiky.clone(), scaled(-1000), scaled(900)]);
        let expected = [(0.0, 0, 0, 15_000), (0.0, 1, 0, 302), (0.0, 2, 0, 1), (0.0, 3, 0, 1)];
        assert_finds(&searcher, Search::near("v", &shape).windows().radius(0.0), &expected);
    }
}

#[test]
fn constants_have_a_distance_and_ties_go_by_key_and_offset() {
    let (flat, ramp) = (vec![0.1; 9], Vec::from_iter((0..9).map(f64::from)));
    for distance in [Distance::ZEuclidean, Distance::Dtw { band: 0.5 }] {
        let (_folder, searcher) = index_of(distance, &[flat.clone(), ramp.clone()]);
        let windows = |query| found(&searcher.search(&Search::near("v", query).windows()).unwrap());
        assert_eq!(windows([5.0; 4]), [(0.0, 0, 0, 0), (0.0, 0, 0, 4), (2.0, 1, 0, 0), (2.0, 1, 0, 4)]);
        assert_eq!(windows([2.0, 4.0, 6.0, 8.0]), [(0.0, 1, 0, 0), (0.0, 1, 0, 4), (2.0, 0, 0, 0), (2.0, 0, 0, 4)]);
    }
}

#[test]
fn the_band_is_the_share_of_the_length_rounded_down() {
    let pulse = |at: usize| Vec::from_iter((0..100).map(|place| f64::from(place == at)));
    for (band, reach) in [(0.29, 29), (0.299, 29), (0.009, 0)] {
        let (_folder, searcher) = index_of(Distance::Dtw { band }, &[pulse(10 + reach), pulse(11 + reach)]);
        let hits = searcher.search(&Search::near("v", pulse(10))).unwrap();
        assert!(hits[0].distance < 1e-9 && hits[1].distance > 10.0, "{band}: {hits:?}");
    }
}

#[test]
fn a_series_shorter_than_the_query_is_no_hit_in_any_search() {
    let rng = &mut Rng::with_seed(3);
    let (series, query) = ([walk(rng, 90), walk(rng, 19), walk(rng, 20)], walk(rng, 20));
    let (_folder, searcher) = index_of(DTW, &series);
    let near = || Search::near("v", &query);
    let alone = searcher.search(&near()).unwrap();
    assert_eq!(keys(&alone), integers([0, 2]));
    let twice = near().and(Near::new("v", &query));
    for search in [near().radius(f64::INFINITY), twice.clone(), twice.fuse(Fusion::Weights)] {
        assert_eq!(found(&searcher.search(&search).unwrap()), found(&alone));
    }
    let counts = &searcher.answer(&near().facet("even", 5)).unwrap().facets[0].counts;
    assert_eq!(counts, &[(true.into(), 2)]);

    let hybrid = searcher.search(&Search::words("pump").and(Near::new("v", &query))).unwrap();
    let offsets = Vec::from_iter(hybrid.iter().map(|hit| (hit.offset(), hit.parts[1].offset)));
    assert_eq!(offsets, [alone[0].offset(), Some(0), None].map(|offset| (offset, offset)));
    let like = searcher.search(&Search::like("v", 2).windows().limit(100)).unwrap();
    assert!(!like.is_empty() && like.iter().all(|hit| hit.key == 0.into()));
}

#[test]
fn many_series_are_scanned_under_auto() {
    let rng = &mut Rng::with_seed(4);
    let series = Vec::from_iter((0..1200).map(|length| walk(rng, 5 + length % 20)));
    let (_folder, searcher) = index_of(Distance::ZEuclidean, &series);
    let answer = searcher.answer(&Search::near("v", &series[1019][7..20]).limit(1).explain()).unwrap();
    assert_eq!(found(&answer.hits), [(0.0, 1019, 0, 7)]);
    assert_eq!(answer.explanation.unwrap().plan, [r#"nearest in "v" by z-euclidean: scan"#]);
}

#[test]
fn a_deadline_ends_the_search_of_one_series() {
    let rng = &mut Rng::with_seed(5);
    let mut noise = |length| Vec::from_iter((0..length).map(|_| rng.f64()));
    // No bound rules out noise under so wide a band, so this would take many minutes.
    let (_folder, searcher) = index_of(Distance::Dtw { band: 1.0 }, &[noise(1_000_000)]);
    let search = Search::near("v", noise(2000)).deadline(Duration::from_millis(40));
    for search in [search.clone(), search.windows(), Search::words("pump").rerank(Near::new("v", noise(2000)), 1)] {
        let search = search.deadline(Duration::from_millis(40));
        assert!(matches!(searcher.search(&search), Err(Error::DeadlinePassed(_))));
    }
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    let field = |similarity| Schema::builder().similar("v", similarity).build();
    for method in [Method::Napp, Method::SketchLists, Method::SurrogateText] {
        assert_refused(field(Similarity::new(DTW).with_method(method)), &["auto or scan"]);
    }
    assert_refused(field(Similarity::new(Distance::Dtw { band: 8.0 })), &["band", "from 0 to 1, not 8"]);
    assert_eq!("dtw".parse(), Ok(DTW));

    let both = Schema::builder().similar("v", Similarity::new(DTW)).similar("w", Similarity::l2(2));
    let (_folder, index) = new_index(both.build().unwrap());
    let mut writer = index.writer().unwrap();
    let unfit: [(Object, &str); 5] = [
        ([1.0, f64::NAN].into(), "index 1 is NaN"),
        ([1.0, 2.0, -1e301].into(), "the limit is ±1e300"),
        ([1.0].into(), "at least 2 values, not 1"),
        ([0, i64::MAX].into(), "cannot hold exactly"),
        ("text".into(), "takes a series of numbers"),
    ];
    let searcher = index.searcher().unwrap();
    for (object, cause) in &unfit {
        assert_refused(writer.upsert(Document::new().with_object("v", object)), &["\"v\"", cause]);
        assert_refused(searcher.search(&Search::near("v", object)), &["\"v\"", cause]);
    }
    let near = || Near::new("v", [1i64, 2, 3]);
    for (search, cause) in [
        (Search::near("v", vec![0.0; 8193]), "at most 8192 values, not 8193"),
        (Search::of(near().also([1.0, 2.0])), "different lengths"),
        (Search::near("w", [1.0, 2.0]).windows(), "only series have windows"),
        (Search::of(near()).text("pump").windows(), "no other part"),
        (Search::of(near().also([3.0, 1.0, 2.0])).windows(), "one series"),
        (Search::of(near()).group_by("even").windows(), "groups"),
    ] {
        assert_refused(searcher.search(&search), &[cause]);
    }
}
