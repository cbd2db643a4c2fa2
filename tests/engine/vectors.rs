//! Awkward vectors, under each distance and method.

use fastrand::Rng;
use pivotry::{Distance, Document, Error, Key, Method, Object, Search, Similarity};

use crate::support::*;

#[test]
fn the_ballast_of_these_tests_engages_each_method() {
    for_each_similarity(8, |similarity| {
        let mut fixture = Fixture::with_ballast(similarity.clone());
        fixture.put(0, &[1.0; 8]);
        assert_eq!(fixture.commit().stats().unwrap().fields[0].segments[0].method, similarity.method());
    });
}

#[test]
fn under_cosine_a_zero_vector_is_at_distance_one_from_everything() {
    for_each_method(Distance::Cosine, 2, |similarity| {
        let mut fixture = Fixture::with_ballast(similarity);
        for (key, row) in (0..).zip([[0.0, 0.0], [0.0, 2.0], [1.0, 1.0]]) {
            fixture.put(key, &row);
        }
        for hits in fixture.check_stages(&[0.0, 1.0], 3) {
            assert_eq!((keys(&hits), hits[2].distance), (integers([1, 2, 0]), 1.0));
        }
        let batch = [[0f32, 1.0], [0.0, 0.0], [0.0, 1.0]].map(|query| Search::near("v", query).limit(3).exact());
        let answers = fixture.commit().search_batch(&batch).unwrap();
        assert_eq!(
            answers.iter().map(|hits| keys(hits)).collect::<Vec<_>>(),
            [[1, 2, 0], [0, 1, 2], [1, 2, 0]].map(integers)
        );
        for hits in fixture.check_stages(&[0.0, 0.0], 3) {
            assert!(hits.iter().all(|hit| hit.distance == 1.0));
        }
    });
}

#[test]
fn what_is_not_a_number_is_refused_and_changes_nothing() {
    for_each_similarity(2, |similarity| {
        let mut fixture = Fixture::with_ballast(similarity);
        fixture.put(7, &[1.0, 1.0]);
        let searcher = fixture.commit();
        for bad in [Object::from([f32::NAN, 1.0]), [f32::INFINITY, 1.0].into(), [1e300f64, 1.0].into()] {
            let document = Document::new().with_key(7).with_object("v", [5f32, 5.0]).with_object("v", &bad);
            assert_refused(fixture.writer.upsert(document), &["\"v\"", "key 7"]);
            assert_refused(searcher.search(&Search::near("v", &bad)), &["\"v\""]);
            let batch = [Search::near("v", [1f32, 0.0]), Search::near("v", &bad), Search::near("v", &bad)];
            assert_refused(searcher.search_batch(&batch), &["query 1 ", "\"v\""]);
        }
        fixture.put(8, &[2.0, 1.0]);
        fixture.check_stages(&[5.0, 5.0], 3);
    });
}

#[test]
fn huge_values_have_their_true_distances_or_are_refused() {
    for_each_method(Distance::L2, 2, |similarity| {
        let mut fixture = Fixture::with_ballast(similarity);
        if let Err(refusal) = fixture.writer.upsert(point(0, 6e19)) {
            return assert!(matches!(refusal, Error::UnfitObject { .. }), "{refusal}");
        }
        fixture.put(0, &[6e19, 0.0]);
        fixture.put(1, &[3e19, 0.0]);
        for hits in fixture.check_stages(&[0.0, 0.0], usize::MAX) {
            assert_eq!(keys(&hits[hits.len() - 2..]), integers([1, 0]));
        }
        for hits in fixture.check_stages(&[5e19, 0.0], 2) {
            assert_eq!(keys(&hits), integers([0, 1]));
        }
    });
}

#[test]
fn a_wrong_length_is_refused_with_the_field_and_both_lengths() {
    for_each_similarity(8, |similarity| {
        let mut fixture = Fixture::with_ballast(similarity);
        fixture.put(1, &[1.0; 8]);
        for searcher in [fixture.index.searcher().unwrap(), fixture.commit()] {
            for length in [0, 7, 9, 16] {
                let (row, words) = (vec![1f32; length], ["\"v\"", &length.to_string(), "8"]);
                assert_refused(fixture.writer.upsert(Document::new().with_key(1).with_object("v", &row)), &words);
                assert_refused(searcher.search(&Search::near("v", &row)), &words);
            }
        }
        fixture.check_stages(&[1.0; 8], 2);
    });
}

#[test]
fn thousands_of_duplicates_neither_stall_the_build_nor_hide_single_vectors() {
    for_each_similarity(16, |similarity| {
        // Axes, so that each is its own nearest under every distance.
        let axis = |axis: i64| -> Vec<f32> { (0..16).map(|place| f32::from(place == axis)).collect() };
        let mut fixture = Fixture::new(similarity);
        (0..6_000).for_each(|key| fixture.put(key, &axis(key % 3)));
        (0..10).for_each(|single| fixture.put(6_000 + single, &axis(3 + single)));
        let searcher = fixture.commit();

        let [exact, approximate] = fixture.model.check(&searcher, &axis(1), 20);
        assert_eq!(keys(&exact), integers((1..).step_by(3).take(20)), "ties break by key");
        assert!(approximate.iter().all(|hit| hit.distance == exact[0].distance));
        for single in 0..10 {
            for hits in fixture.model.check(&searcher, &axis(3 + single), 20) {
                assert_eq!(hits[0].key, Key::from(6_000 + single));
            }
        }
    });
}

#[test]
fn a_limit_above_the_count_gives_every_live_document() {
    for_each_similarity(2, |similarity| {
        let mut fixture = Fixture::with_ballast(similarity);
        (0..4).for_each(|key| fixture.put(key, &[key as f32, 1.0]));
        fixture.commit();
        fixture.delete(2);
        let searcher = fixture.commit();
        for limit in [0, 10, 1_000_000_000, usize::MAX] {
            let [_, hits] = fixture.model.check(&searcher, &[1.0, 1.0], limit);
            assert_eq!(hits.len(), limit.min(searcher.len()));
        }
    });
}

#[test]
fn a_replaced_vector_is_gone_before_and_after_a_merge() {
    for_each_similarity(2, |similarity| {
        let mut fixture = Fixture::with_ballast(similarity.clone());
        fixture.put(0, &[0.0, 0.0]);
        fixture.put(1, &[1.0, 0.0]);
        fixture.commit();
        fixture.put(0, &[9.0, 0.0]);
        for hits in fixture.check_stages(&[0.0, 0.0], 2) {
            if similarity.distance() == Distance::L2 {
                assert_eq!((keys(&hits), hits[0].distance, hits[1].distance), (integers([1, 0]), 1.0, 9.0));
            }
        }
        fixture.check_stages(&[1.0, 0.5], 3);
    });
}

/// The share of the exact hits, over some of the fixture's own rows, that the default search finds.
fn recall_near(fixture: &mut Fixture, rows: impl Iterator<Item = i64>) -> f64 {
    let searcher = fixture.commit();
    let (mut found, mut wanted) = (0, 0);
    for key in rows {
        let [exact, approximate] = fixture.model.check(&searcher, &fixture.model.documents[&key.into()][0], 10);
        found += approximate.iter().filter(|hit| hit.distance <= exact[9].distance).count();
        wanted += 10;
    }
    found as f64 / wanted as f64
}

fn add_cloud(fixture: &mut Fixture, keys: std::ops::Range<i64>, centre: f32, radius: f32) {
    let mut random = Rng::with_seed(keys.start as u64);
    for key in keys {
        let offsets = random_vector(&mut random, fixture.similarity.width());
        fixture.put(key, &offsets.iter().map(|offset| centre + radius * offset).collect::<Vec<_>>());
    }
}

#[test]
fn an_outlier_does_not_blur_the_rest() {
    for_each_similarity(12, |similarity| {
        let mut fixture = Fixture::new(similarity);
        add_cloud(&mut fixture, 0..MANY, 0.0, 1.0);
        fixture.put(MANY, &[&[1e9][..], &[0.0; 11]].concat());
        assert!(recall_near(&mut fixture, 0..30) >= 0.85);
    });
}

#[test]
fn vectors_far_from_the_origin_keep_their_small_distances() {
    for_each_method(Distance::L2, 12, |similarity| {
        let mut fixture = Fixture::new(similarity);
        add_cloud(&mut fixture, 0..MANY, 1e5, 1.0);
        assert!(recall_near(&mut fixture, 0..30) >= 0.85);
    });
}

#[test]
fn data_that_drifts_from_the_first_batch_is_found_before_and_after_a_merge() {
    for_each_similarity(12, |similarity| {
        let mut fixture = Fixture::new(similarity);
        add_cloud(&mut fixture, 0..MANY, 0.0, 1.0);
        fixture.commit();
        add_cloud(&mut fixture, MANY..2 * MANY, 50.0, 10.0);
        let from_both = MANY - 15..MANY + 15;
        assert!(recall_near(&mut fixture, from_both.clone()) >= 0.85);
        fixture.merge();
        assert!(recall_near(&mut fixture, from_both) >= 0.85);
    });
}

#[test]
fn deleted_neighbours_do_not_crowd_out_live_ones() {
    for_each_similarity(12, |similarity| {
        let mut fixture = Fixture::new(similarity);
        add_cloud(&mut fixture, 0..MANY, 0.0, 1.0);
        // A fifth, which is too little for a merge to step in.
        let search = Search::near("v", [0.5f32; 12]).limit(MANY as usize / 5).exact();
        for key in keys(&fixture.commit().search(&search).unwrap()) {
            assert!(fixture.writer.delete(&key).unwrap());
            fixture.model.documents.remove(&key);
        }
        let searcher = fixture.commit();
        let [exact, approximate] = fixture.model.check(&searcher, &[0.5; 12], 50);
        assert!(approximate.iter().filter(|hit| exact.contains(hit)).count() >= 35);
    });
}

#[test]
fn the_narrowest_and_widest_vectors_work() {
    for (width, count, method) in [(1, MANY, Method::SketchLists), (Similarity::MAX_WIDTH, 20, Method::Auto)] {
        let mut fixture = Fixture::new(Similarity::l2(width).with_method(method));
        add_cloud(&mut fixture, 0..count, 0.0, 1.0);
        assert!(recall_near(&mut fixture, 0..10) >= 0.85);
    }
}

#[test]
fn rows_that_are_all_equal_or_all_zero_tie() {
    for distance in [Distance::L2, Distance::Cosine, Distance::Dot] {
        for value in [0.0, 0.3] {
            let mut fixture = Fixture::new(Similarity::vectors(distance, 8));
            (0..MANY).for_each(|key| fixture.put(key, &[value; 8]));
            let searcher = fixture.commit();
            for query in [[value; 8], [-1.0; 8]] {
                let [exact, _] = fixture.model.check(&searcher, &query, 10);
                assert_eq!(keys(&exact), integers(0..10));
            }
        }
    }
}

#[test]
fn the_largest_and_the_subnormal_floats_keep_their_neighbours() {
    for distance in [Distance::L2, Distance::Cosine, Distance::Dot] {
        for radius in [1e38, 1e-40] {
            println!("{distance}, {radius:e}");
            let mut fixture = Fixture::new(Similarity::vectors(distance, 12));
            add_cloud(&mut fixture, 0..MANY, 0.0, radius);
            assert!(recall_near(&mut fixture, 0..20) >= 0.85);
        }
    }
}

#[test]
fn a_small_far_cluster_is_found() {
    for size in [5, 20] {
        let mut fixture = Fixture::new(Similarity::l2(12));
        add_cloud(&mut fixture, 0..MANY, 0.0, 1.0);
        add_cloud(&mut fixture, MANY..MANY + size, 100.0, 1.0);
        let searcher = fixture.commit();
        let [exact, approximate] = fixture.model.check(&searcher, &[100.0; 12], size as usize);
        assert_eq!(keys(&approximate), keys(&exact));
    }
}
