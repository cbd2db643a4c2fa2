//! Pinned pivots, surrogate text, and the settings of the permutation methods.

use fastrand::Rng;
use pivotry::{Distance, Document, Index, Method, Permutations, Ranking, Schema, Search, Selection, Similarity};

use crate::support::*;
use crate::twins::index_of;

const LISTING: [Method; 5] = [Method::Napp, Method::MiFile, Method::PpIndex, Method::MIndex, Method::PppCodes];

fn corners() -> Similarity {
    let whole = Permutations { prefix: Some(4), ..Permutations::default() };
    let field = Similarity::l2(2).with_method(Method::SurrogateText).with_permutations(whole);
    field.with_pivots([[0f32, 0.0], [10.0, 0.0], [0.0, 10.0], [10.0, 10.0]]).unwrap()
}

#[test]
fn a_text_repeats_each_pivot_by_its_rank_and_ties_go_to_the_first() {
    assert_eq!(corners().surrogate_text(&[9f32, 2.0].into()).unwrap(), "p1 p1 p1 p1 p3 p3 p3 p0 p0 p2");
    assert_eq!(corners().surrogate_text(&[5f32, 5.0].into()).unwrap(), "p0 p0 p0 p0 p1 p1 p1 p2 p2 p3");
    assert!(corners().surrogate_text(&[1f32].into()).is_err());
    assert!(Similarity::l2(2).surrogate_text(&[1f32, 1.0].into()).is_err());
}

#[test]
fn the_texts_are_terms_that_tantivy_alone_can_search() {
    let (folder, index) = new_index(schema(corners()));
    let mut writer = index.writer().unwrap();
    for (key, point) in [[1f32, 2.0], [8.0, 1.0], [9.0, 8.0]].into_iter().enumerate() {
        writer.upsert(Document::new().with_key(key as i64).with_object("v", point)).unwrap();
    }
    writer.commit().unwrap();
    assert_eq!(Index::open(&folder).unwrap().schema().similarity("v"), Some(&corners()));

    let pack = folder.path().join(file_names(folder.path()).iter().find(|name| name.ends_with(".terms")).unwrap());
    let bytes = std::fs::read(&pack).unwrap();
    for (extension, place) in crate::damage::sample::sections(&bytes).0 {
        std::fs::write(pack.with_extension(extension), &bytes[place]).unwrap();
    }
    let plain = tantivy::Index::open_in_dir(&folder).unwrap();
    let parser = tantivy::query::QueryParser::for_index(&plain, vec![plain.schema().get_field("field0").unwrap()]);
    let query = parser.parse_query("p1^4 p0^3 p3^2 p2").unwrap();
    let best = tantivy::collector::TopDocs::with_limit(1).order_by_score();
    assert_eq!(plain.reader().unwrap().searcher().search(&query, &best).unwrap()[0].1.doc_id, 1);
}

#[test]
fn settings_that_would_have_no_effect_are_refused() {
    let settings = |json| serde_json::from_str::<Permutations>(json).unwrap();
    let napp = Similarity::l2(2).with_method(Method::Napp);
    let by = |method, json| Similarity::l2(2).with_method(method).with_permutations(settings(json));
    for (field, cause) in [
        (Similarity::l2(2).with_method(Method::SurrogateText), "pinned pivots"),
        (Similarity::l2(2).with_method(Method::InvertedFile), "does not index"),
        (Similarity::custom("any").with_method(Method::SketchLists), "does not index"),
        (Similarity::l2(2).with_permutations(settings(r#"{"pivots": 9}"#)), "no permutation settings"),
        (napp.clone().with_permutations(settings(r#"{"window": 2}"#)), "window is only for mi-file, not napp"),
        (napp.clone().with_permutations(settings(r#"{"pivot-sets": 2}"#)), "only for pp-index, ppp-codes"),
        (by(Method::MiFile, r#"{"ranking": "hamming"}"#), "only for permutation-scan"),
        (by(Method::PermutationScan, r#"{"prefix": 3}"#), "prefix is only for"),
        (by(Method::Lsh, r#"{"pivots": 3}"#), "pivots is only for"),
        (by(Method::MIndex, r#"{"tables": 3}"#), "only for lsh"),
        (by(Method::MIndex, r#"{"pivots": 257}"#), "at most 256"),
        (by(Method::Lsh, r#"{"hashes": 33}"#), "from 1 to 32"),
        (by(Method::PppCodes, r#"{"percentile": 101}"#), "from 1 to 100"),
        (by(Method::Lsh, "{}").with_pivots([[1f32, 2.0]]).unwrap(), "no pivots to pin"),
        (Similarity::dot(2).with_method(Method::Lsh), "another distance than dot"),
        (Similarity::new(Distance::Levenshtein).with_method(Method::Lsh), "dense stand-in"),
        (napp.clone().with_permutations(settings(r#"{"prefix": 0}"#)), "from 1 to 128"),
        (Similarity::custom("any").with_permutations(settings(r#"{"selection": "means"}"#)), "stand-in"),
        (napp.with_matrix(vec![vec![0.0; 2]; 2]), "no matrix"),
        (Similarity::sparse(Distance::L2), "does not measure"),
        (Similarity::new(Distance::Custom), "Similarity::custom"),
    ] {
        assert_refused(Schema::builder().similar("v", field).build(), &["\"v\"", cause]);
    }
    assert!(Similarity::l2(2).with_permutations(settings(r#"{"pivots": 0}"#)).with_pivots_from([[1f32, 2.0]]).is_err());
    assert!(Similarity::l2(2).with_pivots([[1f32]]).is_err());
    assert!(Similarity::l2(2).with_pivots_from(Vec::<[f32; 2]>::new()).is_err());
}

/// Documents of which some have three rows, with the recall of the default target.
fn check(method: Method, settings: Permutations) {
    println!("{method}, {settings:?}");
    let random = &mut Rng::with_seed(3);
    let sample = Vec::from_iter((0..1_000).map(|_| random_vector(random, 6)));
    let field = Similarity::l2(6).with_method(method).with_permutations(settings);
    let mut fixture =
        Fixture::new(if method == Method::SurrogateText { field.with_pivots_from(&sample).unwrap() } else { field });
    for key in 0..MANY {
        fixture.put_rows(key, (0..if key % 20 == 0 { 3 } else { 1 }).map(|_| random_vector(random, 6)).collect());
    }
    fixture.commit();
    (0..MANY).step_by(9).for_each(|key| fixture.delete(key));
    let searcher = fixture.commit();
    fixture.model.check(&searcher, &sample[0], 10);
    let mut found = [0, 0];
    for query in (0..100).map(|_| random_vector(random, 6)) {
        let search = Search::near("v", &query);
        let tenth = searcher.search(&search.clone().exact()).unwrap()[9].distance;
        for (found, search) in found.iter_mut().zip([search.clone(), search.candidates(60, 40)]) {
            *found += searcher.search(&search).unwrap().iter().filter(|hit| hit.distance <= tenth).count();
        }
    }
    assert!(found[0] >= 920 && (300..1_000).contains(&found[1]), "{found:?} of 1,000");
}

#[test]
fn every_setting_keeps_the_recall_target() {
    let usual = Permutations::default();
    for selection in [Selection::Means, Selection::Medoids, Selection::FarthestFirst] {
        check(Method::Napp, Permutations { selection: Some(selection), ..usual });
    }
    check(
        Method::MiFile,
        Permutations { ranking: Some(Ranking::Footrule), window: Some(6), prefix: Some(24), ..usual },
    );
    check(Method::PpIndex, Permutations { pivot_sets: Some(1), pivots: Some(300), prefix: Some(3), ..usual });
    check(Method::SurrogateText, usual);
    check(Method::MIndex, Permutations { selection: Some(Selection::Means), prefix: Some(2), ..usual });
    check(Method::PppCodes, Permutations { pivot_sets: Some(5), percentile: Some(100), ..usual });
    check(Method::PermutationScan, Permutations { ranking: Some(Ranking::Footrule), pivots: Some(40), ..usual });
    check(Method::PermutationScan, Permutations { ranking: Some(Ranking::Rho), pivots: Some(270), ..usual });
    check(Method::Lsh, Permutations { tables: Some(40), hashes: Some(5), probes: Some(1), ..usual });
}

#[test]
fn the_least_settings_and_thousands_of_copies_still_give_whole_answers() {
    let least = Permutations { pivots: Some(1), prefix: Some(128), ..Permutations::default() };
    for method in LISTING.into_iter().chain([Method::PermutationScan, Method::Lsh]) {
        let least = match method {
            Method::PermutationScan => Permutations { prefix: None, ..least },
            Method::Lsh => Permutations { tables: Some(1), hashes: Some(1), ..Permutations::default() },
            _ => least,
        };
        for (settings, kinds) in [(least, MANY), (Permutations::default(), 3), (Permutations::default(), 1)] {
            let mut fixture = Fixture::new(Similarity::l2(2).with_method(method).with_permutations(settings));
            (0..MANY).for_each(|key| fixture.put(key, &[(key % kinds) as f32, 1.0]));
            let searcher = fixture.commit();
            let [exact, near] = fixture.model.check(&searcher, &[0.0, 1.0], 20);
            assert_eq!(near[0].distance, exact[0].distance, "{method}, {kinds} kinds");
        }
    }
}

#[test]
fn the_worked_example_of_the_manual_holds() {
    let two = Permutations { prefix: Some(2), ..Permutations::default() };
    let pivots = ["kettle", "bottle", "socks", "clock"];
    let field = Similarity::new(Distance::Levenshtein).with_method(Method::SurrogateText).with_permutations(two);
    let field = field.with_pivots(pivots).unwrap();
    let (_folder, index) = index_of(field.clone(), pivots);
    for word in ["metal", "nettle", "petals", "rocks"] {
        let mut hits = index.searcher().unwrap().search(&Search::near("v", word)).unwrap();
        hits.sort_by(|a, b| a.key.cmp(&b.key));
        let distances = Vec::from_iter(hits.iter().map(|hit| hit.distance.to_string())).join(", ");
        let page = include_str!("../../docs/methods.md");
        let row = page.lines().find(|row| row.starts_with(&format!("| `{word}`"))).unwrap();
        let text = field.surrogate_text(&word.into()).unwrap();
        assert!(row.contains(&format!("| {distances} |")) && row.contains(&format!("`{text}`")), "{row}");
    }
}

#[test]
fn one_mean_is_found_whichever_rows_calibration_hides() {
    let one = Permutations { pivots: Some(1), ..Permutations::default() };
    // The draws depend on the number of rows.
    for rows in 4_000..4_016 {
        let mut fixture = Fixture::new(Similarity::l2(2).with_method(Method::Napp).with_permutations(one));
        (0..rows).for_each(|key| fixture.put(key, &[(key / 2) as f32, 1.0]));
        let searcher = fixture.commit();
        fixture.model.check(&searcher, &[7.0, 1.0], 3);
    }
}

#[test]
fn other_methods_ignore_fixed_candidates() {
    let mut fixture = Fixture::with_ballast(Similarity::l2(2).with_method(Method::SketchLists));
    let searcher = fixture.commit();
    for limit in [10, usize::MAX] {
        let search = Search::near("v", [-25f32, -25.0]).limit(limit);
        assert_eq!(searcher.search(&search.clone().candidates(1, 1)).unwrap(), searcher.search(&search).unwrap());
    }
}

#[test]
fn sparse_products_with_heavy_tails_meet_the_target() {
    let random = &mut Rng::with_seed(5);
    let mut row = |_| {
        let indices = std::collections::BTreeSet::from_iter((0..8).map(|_| (3_000.0 * random.f32().powi(3)) as u32));
        let values = Vec::from_iter(indices.iter().map(|_| (4.0 * (random.f32() - random.f32())).exp()));
        pivotry::Object::sparse(Vec::from_iter(indices), values)
    };
    let (_folder, index) =
        index_of(Similarity::sparse(Distance::Dot).with_method(Method::Napp), (0..8_000).map(&mut row));
    let searcher = index.searcher().unwrap();
    let found = (0..200).map(row).map(|query| {
        let search = Search::near("v", query);
        let tenth = searcher.search(&search.clone().exact()).unwrap()[9].distance;
        searcher.search(&search).unwrap().iter().filter(|hit| hit.distance <= tenth).count()
    });
    let found: usize = found.sum();
    assert!(found >= 1_840, "{found} of 2,000");
}

/// The true neighbours that 50 searches find among so many clustered vectors, and the distances of one search.
fn yield_of(field: Similarity, rows: usize, proposed: usize, measured: usize) -> (usize, u64) {
    let random = &mut Rng::with_seed(6);
    let mut point = |_| {
        let centre = random_vector(&mut Rng::with_seed(random.u64(..20)), field.width());
        let own = random_vector(random, 12);
        Vec::from_iter(centre.iter().enumerate().map(|(at, value)| value + own[at % 12] * (at as f32).sin()))
    };
    let queries = Vec::from_iter((0..50).map(&mut point));
    let (_folder, index) = index_of(field.clone(), (0..rows).map(point));
    let (searcher, mut found, mut distances) = (index.searcher().unwrap(), 0, 0);
    for search in queries.iter().map(|query| Search::near("v", query)) {
        let tenth = searcher.search(&search.clone().exact()).unwrap()[9].distance;
        let (hits, measured) = crate::bounds::measured(&searcher, search.candidates(proposed, measured));
        (found, distances) = (found + hits.iter().filter(|hit| hit.distance <= tenth).count(), distances + measured);
    }
    (found, distances / 50)
}

#[test]
fn several_partitions_choose_better_candidates_than_one() {
    let [one, several] = [Method::MIndex, Method::PppCodes]
        .map(|method| yield_of(Similarity::l2(24).with_method(method), 20_000, 100, 100).0);
    assert!(several > one + 50, "{several} and {one} of 500");
}

#[test]
fn further_probes_make_up_for_tables() {
    let found = |tables, probes| {
        let settings = Permutations { tables: Some(tables), probes: Some(probes), ..Permutations::default() };
        yield_of(Similarity::l2(24).with_method(Method::Lsh).with_permutations(settings), 5_000, 5_000, 5_000)
    };
    let [few, probed, many] = [found(2, 1), found(2, 28), found(20, 1)];
    assert!(few.0 + 150 < many.0 && many.0 <= probed.0 && probed.1 < 1_000, "{few:?}, {probed:?}, {many:?}");
}

#[test]
fn sketches_alone_find_the_neighbours_under_l1() {
    // One pivot gives every row the same permutation.
    let blind = Permutations { pivots: Some(1), ..Permutations::default() };
    let field = Similarity::vectors(Distance::L1, 128).with_method(Method::PermutationScan).with_permutations(blind);
    let (found, distances) = yield_of(field, 8_000, 8_000, 80);
    assert!(found >= 450 && distances < 100, "{found} of 500 by {distances}");
}
