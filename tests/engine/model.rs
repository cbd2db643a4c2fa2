//! Random changes against a brute-force model.

use fastrand::Rng;
use pivotry::{Key, Method, Object, Searcher, Similarity};

use crate::support::*;

const WIDTH: usize = 6;

fn put_random(fixture: &mut Fixture, random: &mut Rng, key: i64) {
    let rows = random.choice([0, 1, 1, 1, 1, 2, 3]).unwrap();
    fixture.put_rows(key, (0..rows).map(|_| random_vector(random, WIDTH)).collect());
}

fn check(model: &Model, searcher: &Searcher, random: &mut Rng, keys: i64) {
    model.check(searcher, &random_vector(random, WIDTH), random.choice([1, 10, 100]).unwrap());
    for _ in 0..10 {
        let key = Key::from(random.i64(0..keys));
        let expected = model.documents.get(&key).map(|rows| rows.iter().map(Object::from).collect::<Vec<_>>());
        let found = searcher.get(&key).unwrap();
        assert_eq!(found.map(|document| document.objects("v").cloned().collect()), expected, "key {key}");
    }
}

fn run(similarity: Similarity, seed: u64) {
    println!("seed {seed}");
    let mut random = Rng::with_seed(seed);
    let keys = if similarity.method() == Method::SketchLists { MANY + 1_000 } else { 300 };
    let mut fixture = Fixture::new(similarity);
    (0..keys).for_each(|key| put_random(&mut fixture, &mut random, key));
    let mut snapshots = vec![(fixture.commit(), fixture.model.clone())];

    for _ in 0..150 {
        let committed = &snapshots[snapshots.len() - 1].1;
        // Half of the steps go to a few keys, which so change again and again.
        let pool = if random.bool() { 12 } else { keys };
        match random.u8(0..100) {
            0..35 => (0..random.u8(1..30)).for_each(|_| {
                let key = random.i64(0..pool);
                put_random(&mut fixture, &mut random, key);
            }),
            35..60 => (0..random.u8(1..20)).for_each(|_| fixture.delete(random.i64(0..pool))),
            60..88 => snapshots.push((fixture.commit(), fixture.model.clone())),
            88..92 => {
                fixture.writer.rollback().unwrap();
                fixture.model = committed.clone();
            }
            92..96 => assert!(fixture.merge().stats().unwrap().segments <= 1),
            _ => {
                fixture = fixture.reopen();
                fixture.model = committed.clone();
                assert_no_stray_files(&fixture.index);
            }
        }
        check(&snapshots[snapshots.len() - 1].1, &fixture.index.searcher().unwrap(), &mut random, pool);
    }
    for (searcher, model) in &snapshots {
        check(model, searcher, &mut random, keys);
    }
}

/// `PIVOTRY_TEST_SEED` tries other histories.
#[test]
fn every_snapshot_matches_its_model() {
    let mut seeds = std::env::var("PIVOTRY_TEST_SEED").map_or(0, |seed| seed.parse().unwrap())..;
    for_each_similarity(WIDTH, |similarity| run(similarity, seeds.next().unwrap()));
}
