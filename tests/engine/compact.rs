//! Compressed objects, and `compact` fields.

use fastrand::Rng;
use pivotry::{ColumnStats, Distance, Document, Index, Method, Object, Search, Searcher, Similarity};

use crate::support::{Fixture, MANY, keys, new_index, schema};

fn column(searcher: &Searcher) -> ColumnStats {
    searcher.stats().unwrap().fields.remove(0).segments.remove(0)
}

/// Bytes that are mostly small, and follow four hidden values.
fn small_bytes(random: &mut Rng) -> Vec<f32> {
    let hidden = [(); 4].map(|()| random.f32());
    (0..64).map(|at| (40.0 * hidden[at % 4] * hidden[at / 16] + 4.0 * random.f32()).round()).collect()
}

#[test]
fn a_compact_field_is_half_the_size_and_meets_its_recall() {
    for distance in [Distance::L2, Distance::Cosine, Distance::Dot] {
        let [plain, mut compact] = [false, true].map(|compact| {
            let mut fixture = Fixture::new(Similarity::vectors(distance, 64).with_compact(compact));
            let random = &mut Rng::with_seed(0);
            (0..MANY).for_each(|key| fixture.put(key, &small_bytes(random)));
            fixture.commit();
            fixture
        });
        let [large, small] = [&plain, &compact].map(|fixture| fixture.index.searcher().unwrap());
        assert_eq!((column(&large).compressed, column(&small).compressed), (false, true));
        assert!(column(&small).sketches.unwrap().postings < MANY as usize * 6 / 5);
        assert!(2 * small.stats().unwrap().bytes < large.stats().unwrap().bytes * 11 / 10, "{distance}");

        let (random, mut found) = (&mut Rng::with_seed(1), 0);
        for _ in 0..100 {
            let query = small_bytes(random);
            let [exact, approximate] = compact.model.check(&small, &query, 10);
            assert_eq!(exact, large.search(&Search::near("v", &query).exact()).unwrap());
            found += approximate.iter().filter(|hit| hit.distance <= exact[9].distance).count();
        }
        assert!(found >= 930, "{distance}: {found}");

        (0..MANY).step_by(20).for_each(|key| compact.delete(key));
        compact.put_rows(1, vec![small_bytes(random), vec![0.5; 64]]);
        compact.check_stages(&small_bytes(random), 10);
        compact.reopen().check_stages(&[0.5; 64], 10);
    }
}

fn phrase(random: &mut Rng, words: usize) -> String {
    (0..words).map(|_| ["kettle ", "teapot ", "é", "blue ", "steel "][random.usize(..5)]).collect()
}

fn any_object(similarity: &Similarity, random: &mut Rng) -> Object<'static> {
    let count = random.usize(1..6);
    let fractions = |random: &mut Rng, count| Vec::from_iter((0..count).map(|_| f32::from(random.u8(1..4)) / 7.0));
    let rising = Vec::from_iter((0..count as u32).map(|place| 5 * place + random.u32(..5)));
    match similarity.distance() {
        Distance::Levenshtein => Object::Text(phrase(random, count - 1).into()),
        Distance::TreeEdit => Object::Text(format!("{{root{{{}}}{{leaf}}}}", phrase(random, count)).into()),
        Distance::Jaccard => Object::Integers(rising.into_iter().map(i64::from).collect()),
        Distance::Cosine => Object::sparse(rising, fractions(random, count)),
        Distance::Hamming => Vec::from_iter((0..16).map(|_| random.u8(..8))).into(),
        Distance::Hausdorff => {
            Object::Points { width: 2, coordinates: fractions(random, 2 * count).into(), weights: Vec::new().into() }
        }
        _ => fractions(random, similarity.width()).into(),
    }
}

#[test]
fn every_kind_comes_back_from_a_compact_field_and_gives_the_same_hits() {
    for similarity in [
        Similarity::new(Distance::Levenshtein),
        Similarity::new(Distance::TreeEdit).with_method(Method::Scan),
        Similarity::new(Distance::Jaccard),
        Similarity::sparse(Distance::Cosine),
        Similarity::vectors(Distance::Hamming, 16),
        Similarity::vectors(Distance::Hausdorff, 2).with_method(Method::Napp),
        Similarity::vectors(Distance::Kl, 300),
    ] {
        let random = &mut Rng::with_seed(2);
        let objects = Vec::from_iter((0..1500).map(|_| any_object(&similarity, random)));
        let [plain, compact] = [false, true].map(|compact| {
            let (folder, index) = new_index(schema(similarity.clone().with_compact(compact)));
            let mut writer = index.writer().unwrap();
            for (object, key) in objects.iter().zip(0i64..) {
                writer.upsert(Document::new().with_key(key).with_object("v", object)).unwrap();
                if key % 750 == 749 {
                    assert!(writer.delete(key - 1).unwrap());
                    writer.commit().unwrap();
                }
            }
            writer.merge().unwrap();
            writer.close().unwrap();
            (Index::open(folder.path()).unwrap().searcher().unwrap(), folder)
        });
        let (plain, compact) = (&plain.0, &compact.0);
        assert!(column(compact).compressed && column(compact).row_bytes < column(plain).row_bytes, "{similarity}");
        for (object, key) in objects.iter().zip(0i64..) {
            let stored = compact.get(key).unwrap().map(|document| Vec::from_iter(document.objects("v").cloned()));
            assert_eq!(stored, (key % 750 != 748).then(|| vec![object.clone()]), "{similarity}");
        }
        let searches = Vec::from_iter(objects.iter().take(20).map(|object| Search::near("v", object).exact()));
        assert_eq!(compact.search_batch(&searches).unwrap(), plain.search_batch(&searches).unwrap(), "{similarity}");
        assert_eq!(keys(&compact.search(&Search::like("v", 0)).unwrap()).len(), 10);
    }
}

#[test]
fn other_columns_are_compressed_only_where_it_pays() {
    let random = &mut Rng::with_seed(3);
    let mut compressed = |similarity: Similarity, object: fn(&mut Rng) -> Object<'static>| {
        let (_folder, index) = new_index(schema(similarity.with_method(Method::Scan)));
        let mut writer = index.writer().unwrap();
        for key in 0..400 {
            writer.upsert(Document::new().with_key(key).with_object("v", object(random))).unwrap();
        }
        writer.commit().unwrap();
        column(&index.searcher().unwrap()).compressed
    };
    // A dear distance, a cheap one, and rows that do not shrink.
    assert!(compressed(Similarity::new(Distance::Levenshtein), |random| Object::Text(phrase(random, 200).into())));
    assert!(!compressed(Similarity::l2(1000), |_| vec![1u8; 1000].into()));
    let noise = |random: &mut Rng| Vec::from_iter((0..100).map(|_| random.u8(..))).into();
    assert!(!compressed(Similarity::l2(100).with_compact(true), noise));
}
