//! Searches over several indexes, against one index of the same documents.

use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use pivotry::shards::{Gathered, Reply, Request, gather};
use pivotry::{
    Distance, Document, Error, Facet, Fusion, Hit, Key, Matching, Method, Near, Result, Schema, SchemaBuilder, Search,
    Searcher, Similarity, Words,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::support::{MANY, assert_refused, keys, new_index, point, random_vector, schema};

const WORDS: [&str; 8] = ["red", "blue", "green", "kettle", "pot", "steel", "glass", "lid"];
const QUERY: [f32; 3] = [1.0, 2.0, 0.0];

/// The same documents in one index and in shards.
struct Split {
    whole: Searcher,
    shards: Vec<Searcher>,
    _folders: Vec<TempDir>,
}

impl Split {
    /// Each document comes with its shard. The documents with `deleted` keys stay in their segments.
    fn new(schema: &Schema, count: usize, documents: &[(usize, Document)], deleted: &[Key]) -> Self {
        let build = |only: Option<usize>| {
            let (folder, index) = new_index(schema.clone());
            let mut writer = index.writer().unwrap();
            let own = documents.iter().filter(|(shard, _)| only.is_none_or(|only| only == *shard));
            own.for_each(|(_, document)| drop(writer.upsert(document.clone()).unwrap()));
            writer.commit().unwrap();
            deleted.iter().for_each(|key| _ = writer.delete(key).unwrap());
            writer.commit().unwrap();
            writer.close().unwrap();
            (folder, index.searcher().unwrap())
        };
        let (_folders, mut shards): (_, Vec<_>) = (0..count).map(Some).chain([None]).map(build).unzip();
        Self { whole: shards.pop().unwrap(), shards, _folders }
    }

    /// Returns the number of rounds.
    #[track_caller]
    fn assert_equal(&self, searches: &[Search]) -> usize {
        let (gathered, rounds) = ask(&self.shards, searches).unwrap();
        assert_eq!(gathered.len(), searches.len());
        for (search, Gathered { hits, facets, .. }) in searches.iter().zip(gathered) {
            let single = self.whole.answer(search).unwrap();
            let expected = Vec::from_iter(single.hits.iter().map(|hit| (hit.key.clone(), format!("{hit:?}"))));
            assert_eq!((hits, facets), (expected, single.facets), "{search:?}");
        }
        rounds
    }
}

fn through_json<T: Serialize + DeserializeOwned>(message: &T) -> T {
    serde_json::from_slice(&serde_json::to_vec(message).unwrap()).unwrap()
}

/// A hit is shown with every digit of all its numbers.
fn serve(shard: &Searcher, searches: &[Search], request: &Request) -> Result<Reply<String>> {
    let reply = shard.serve(searches, &through_json(request))?;
    reply.show(|hit: Hit| Ok(format!("{hit:?}"))).map(|reply| through_json(&reply))
}

/// The answers, and the number of rounds.
fn ask(shards: &[Searcher], searches: &[Search]) -> Result<(Vec<Gathered<String>>, usize)> {
    let mut rounds = 0;
    let answers = gather(|request| {
        rounds += 1;
        shards.iter().map(|shard| serve(shard, searches, request)).collect::<Result<_>>()
    })?;
    Ok((answers, rounds))
}

fn keys_of(shards: &[Searcher], search: Search) -> Vec<Key> {
    ask(shards, &[search]).unwrap().0.remove(0).hits.into_iter().map(|(key, _)| key).collect()
}

/// Few different points and titles make ties everywhere. Shard 0 alone has notes, the field "rare" and numbers in "mixed",
/// shard 2 is small and shard 3 is emptied.
fn shop(keyed: SchemaBuilder, key: fn(i64) -> Key) -> Split {
    let schema = keyed.text("title").text("note").similar("v", Similarity::l2(3));
    let schema = schema.similar("name", Similarity::new(Distance::Levenshtein)).build().unwrap();
    let random = &mut Rng::with_seed(8);
    let documents = Vec::from_iter((0..500).map(|number| {
        let shard = match number {
            400 => 3,
            _ if number % 50 == 7 => 2,
            _ => random.usize(..2),
        };
        let title = Vec::from_iter((0..random.usize(1..4)).map(|_| WORDS[random.usize(..WORDS.len())]));
        let mut document = Document::new().with_key(key(number)).with_field("title", title.join(" "));
        document = document.with_field("price", random.u8(..40)).with_field("brand", format!("b{}", random.u8(..25)));
        for _ in 0..if number % 9 == 8 { 0 } else { 1 + usize::from(number % 5 == 0) } {
            document = document.with_object("v", [(); 3].map(|()| f32::from(random.u8(..4))));
        }
        if number % 11 != 10 {
            document = document.with_object("name", String::from_iter((0..5).map(|_| random.char('a'..'e'))));
        }
        let document = match shard {
            0 if number % 4 == 0 => document.with_field("rare", number % 3).with_field("note", "blue enamel"),
            0 => document.with_field("mixed", number),
            _ => document.with_field("mixed", "many"),
        };
        (shard, document)
    }));
    Split::new(&schema, 4, &documents, &[key(400), key(401), key(457)])
}

fn shop_with_integer_keys() -> Split {
    shop(Schema::builder().integer_key("id"), Key::from)
}

/// With the rounds that each takes.
fn rankings(key: fn(i64) -> Key) -> Vec<(Search<'static>, usize)> {
    let (near, name) = (|| Near::new("v", QUERY), || Near::new("name", "abcda"));
    vec![
        (Search::matching("price:<30"), 1),
        (Search::of(near()), 1),
        (Search::of(name()), 1),
        (Search::of(near().also([3f32, 3.0, 3.0])), 1),
        (Search::of(near().also([3f32, 3.0, 3.0]).by(Matching::Sum)), 1),
        (Search::like("v", key(7)), 2),
        (Search::like("name", key(1)), 2),
        (Search::of(near().liked(key(5)).liked(key(57)).disliked(key(2))), 2),
        (Search::words("blue kettle enamel unheard"), 2),
        (Search::of(Words::new("blue").field("note")), 2),
        (Search::of(near()).and(name()), 2),
        (Search::of(near()).text("blue kettle"), 3),
        (Search::of(near().weight(3.0)).and(name().weight(0.0)).text("lid").fuse(Fusion::Ranks), 3),
        (Search::like("v", key(3)).text("red"), 3),
        (Search::of(near().weight(2.0)).and(name()), 2),
        (Search::of(near()).and(Words::new("steel pot").weight(0.5)), 3),
        (Search::of(Near::like("v", key(5)).disliked(key(6)).weight(1.5)).text("enamel"), 3),
    ]
}

#[test]
fn every_ranking_equals_a_single_indexs_in_few_rounds() {
    let by_text: fn(i64) -> Key = |number| format!("k{number}").into();
    for (split, key) in
        [(shop(Schema::builder().text_key("id"), by_text), by_text), (shop_with_integer_keys(), Key::from)]
    {
        for (search, rounds) in rankings(key) {
            let search = search.exact();
            let variants = [
                search.clone(),
                search.clone().limit(0),
                search.clone().offset(45).limit(30),
                search.clone().limit(usize::MAX),
                search.clone().offset(usize::MAX),
                search.filter("price:>=25 -brand:b3").facet("brand", 4).facet("id", 3).facet("title", 5),
            ];
            variants.into_iter().for_each(|variant| assert_eq!(split.assert_equal(&[variant]), rounds));
        }
    }
}

#[test]
fn radius_groups_and_reranking_equal_a_single_indexs() {
    let (split, near) = (shop_with_integer_keys(), || Search::near("v", QUERY));
    let weighted = || near().and(Words::new("blue pot").weight(2.0));
    for search in [near(), near().text("blue pot"), weighted(), Search::like("v", 5)] {
        split.assert_equal(&[search.clone().radius(1.5).facet("brand", 3)]);
        split.assert_equal(&[search.clone().radius(1.0).limit(7).offset(2)]);
        for part in [Near::new("name", "abcda"), Near::like("name", 7)] {
            split.assert_equal(&[search.clone().rerank(part.clone(), 60).offset(5).facet("price", 2)]);
            split.assert_equal(&[search.clone().rerank(part, 60).group_by("brand").radius(2.0)]);
        }
        split.assert_equal(&[search.rerank(Words::new("green lid"), 20).limit(20)]);
    }
    for search in [near(), weighted(), Search::words("blue"), Search::matching("price:>3")] {
        split.assert_equal(&[search.clone().group_by("brand").offset(3)]);
        split.assert_equal(&[search.clone().group_by("brand").limit(100)]);
        split.assert_equal(&[search.group_by("rare").limit(40)]);
    }
}

#[test]
fn a_batch_takes_the_rounds_of_its_longest_search() {
    let (split, random) = (shop_with_integer_keys(), &mut Rng::with_seed(1));
    let plain = Vec::from_iter((0..100).map(|_| Search::near("v", random_vector(random, 3)).exact()));
    assert_eq!(split.assert_equal(&plain), 1);
    assert_eq!(split.assert_equal(&[]), 1);
    let mixed = Vec::from_iter(rankings(Key::from).into_iter().map(|(search, _)| search).chain(plain));
    assert_eq!(split.assert_equal(&mixed), 3);
    let faulty = [mixed[0].clone(), mixed[11].clone(), Search::near("v", [1f32])];
    assert_refused(ask(&split.shards, &faulty), &["query 2", "\"v\""]);
}

#[test]
fn a_field_is_known_if_any_shard_has_seen_it() {
    let (mut split, near) = (shop_with_integer_keys(), || Search::near("v", QUERY));
    let unused = Split::new(split.whole.schema(), 0, &[], &[]);
    split.shards.push(unused.whole);
    for filter in ["price:<9", "rare:1", "-rare:1", "mixed:<100", "mixed:many", "rare:* OR price:3"] {
        assert_eq!(split.assert_equal(&[near().filter(filter)]), 3);
        split.assert_equal(&[near().text("blue").filter(filter).facet("rare", 2), near().filter(filter)]);
    }
    // What the shards accepted together has not got into the cache of one alone.
    assert_refused(split.shards[1].search(&near().filter("rare:1")), &["no document has had"]);

    let faulty =
        [near().filter("rarer:1"), near().filter("rare:x*"), near().facet("brands", 1), Search::like("v", 400)];
    for search in faulty.into_iter().chain([Search::like("v", 8), Search::like("v", "x"), Search::near("w", QUERY)]) {
        let expected = split.whole.search(&search).unwrap_err().to_string();
        assert_eq!(ask(&split.shards, &[search]).unwrap_err().to_string(), expected);
    }
}

#[test]
fn restricted_shards_equal_a_restricted_index() {
    let split = shop_with_integer_keys();
    let restricted = |searcher: &Searcher| searcher.restricted("id:<300").unwrap();
    let shards = split.shards[..3].iter().map(restricted).collect();
    let split = Split { whole: restricted(&split.whole), shards, ..split };
    split.assert_equal(&Vec::from_iter(rankings(Key::from).into_iter().map(|(search, _)| search)));
    assert_refused(ask(&split.shards, &[Search::like("v", 301)]), &["no document with key 301"]);
}

#[test]
fn windows_equal_a_single_indexs() {
    let random = &mut Rng::with_seed(2);
    let mut series = |length| Vec::from_iter((0..length).map(|_| f64::from(random.u8(..3))));
    let documents = Vec::from_iter(
        (0..20).map(|key| (key as usize % 3, Document::new().with_key(key).with_object("v", series(40)))),
    );
    let split = Split::new(&schema(Similarity::new(Distance::ZEuclidean)), 3, &documents, &[]);
    let search = Search::near("v", series(4));
    split.assert_equal(&[search.clone(), search.clone().windows().offset(4).limit(60), search.windows().radius(1.0)]);
}

#[test]
fn approximate_searches_reach_their_target_and_their_pages_are_slices_of_one_list() {
    let random = &mut Rng::with_seed(3);
    let documents = Vec::from_iter((0..2 * MANY).map(|key| {
        let document = Document::new().with_key(key).with_object("v", random_vector(random, 16));
        (key as usize % 2, document.with_field("title", WORDS[random.usize(..WORDS.len())]))
    }));
    let split = Split::new(&schema(Similarity::l2(16).with_method(Method::SketchLists)), 2, &documents, &[]);
    let queries = Vec::from_iter((0..100).map(|_| random_vector(random, 16)));
    let kinds: [fn(Search) -> Search; 3] =
        [|near| near, |near| near.text("blue"), |near| near.text("blue").fuse(Fusion::Weights)];
    for (number, kind) in kinds.into_iter().enumerate() {
        let mut found = 0;
        for query in &queries {
            let search = kind(Search::near("v", query));
            let truth = keys(&split.whole.search(&search.clone().exact()).unwrap());
            found += keys_of(&split.shards, search.recall(0.8)).iter().filter(|key| truth.contains(key)).count();
        }
        assert!(found >= 800 && (number > 0 || found < 1000), "{found} of 1000 in kind {number}");

        let search = kind(Search::near("v", &queries[0])).recall(0.5);
        let pages = (0..8).flat_map(|page| keys_of(&split.shards, search.clone().offset(25 * page).limit(25)));
        assert_eq!(Vec::from_iter(pages), keys_of(&split.shards, search.limit(200)), "kind {number}");
    }
}

#[test]
fn empty_shards_give_empty_answers() {
    let split = Split::new(&schema(Similarity::l2(3)), 2, &[], &[]);
    let hybrid = Search::near("v", QUERY).text("blue").facet("id", 3);
    let (answers, _) = ask(&split.shards, &[hybrid.clone(), hybrid.fuse(Fusion::Weights)]).unwrap();
    let is_empty = |answer: &Gathered<_>| matches!(&answer.facets[..], [Facet { counts, .. }] if counts.is_empty());
    assert_eq!(answers.iter().filter(|answer| answer.hits.is_empty() && is_empty(answer)).count(), 2);
}

#[test]
fn what_would_differ_from_a_single_index_is_refused() {
    let documents = [(0, point(1, 1.0)), (1, point(2, 2.0))];
    let split = Split::new(&schema(Similarity::l2(2)), 2, &documents, &[]);
    let near = || Search::near("v", [0f32, 0.0]);
    for (search, word) in [
        (Search::of(Near::new("v", [0f32, 0.0]).by(Matching::Votes(2))), "votes"),
        (near().fuse(Fusion::Distances), "distances"),
        (near().distinct("v", 1.0), "distinct"),
        (near().text("blue").group_by("id"), "fuse by weights"),
        (near().rerank_with(10, |hits| Ok(vec![0.0; hits.len()])), "function"),
        (near().explain(), "explain"),
    ] {
        assert_refused(ask(&split.shards, &[search]), &["over shards", word]);
    }

    let other = Split::new(&schema(Similarity::dot(2)), 0, &documents[1..], &[]);
    assert_refused(ask(&[split.shards[0].clone(), other.whole], &[near()]), &["shard 1 differs"]);
    assert_refused(ask(&[], &[near()]), &["no shard"]);

    // In the last round, one shard is lost, or is replaced by one without its document.
    let hybrid = [near().text("blue")];
    let empty = Split::new(split.whole.schema(), 0, &[], &[]);
    for (last, word) in [(&split.shards[..1], "replied"), (&[split.shards[0].clone(), empty.whole], "changed")] {
        let mut rounds = [&split.shards[..], &split.shards, last].into_iter();
        let ask =
            |request: &Request| rounds.next().unwrap().iter().map(|shard| serve(shard, &hybrid, request)).collect();
        assert_refused(gather(ask), &[word]);
    }
    let searches = [[near()], [near().and(Near::new("v", [1f32, 0.0]))]];
    let ask = |request: &Request| (0..2).map(|shard| serve(&split.shards[shard], &searches[shard], request)).collect();
    assert_refused(gather(ask), &["same searches"]);
}

#[test]
fn a_deadline_covers_all_rounds() {
    let split = Split::new(&schema(Similarity::l2(2)), 1, &[(0, point(1, 1.0))], &[]);
    let (allowed, hybrid) = (Duration::from_millis(100), Search::near("v", [0f32, 0.0]).text("blue"));
    split.assert_equal(&[hybrid.clone().deadline(Duration::from_secs(600))]);
    let searches = [hybrid.deadline(allowed)];
    let late = gather(|request| {
        serve(&split.shards[0], &searches, request).map(|reply| vec![reply]).inspect(|_| sleep(allowed))
    });
    assert!(matches!(late, Err(Error::DeadlinePassed(told)) if told == allowed), "{late:?}");
}

#[test]
fn a_restriction_may_name_a_field_that_only_other_shards_have() {
    let documents = [(0, point(1, 0.0).with_field("secret", true)), (0, point(2, 0.0)), (1, point(3, 0.0))];
    let (split, mut last) = (Split::new(&schema(Similarity::l2(2)), 2, &documents, &[]), Request::default());
    assert_refused(split.shards[1].restricted("-secret:true"), &["\"secret\""]);
    let _ = gather(|request| {
        last = request.clone();
        let search = [Search::matching("-secret:true")];
        split.shards.iter().map(|shard| serve(shard, &search, request)).collect::<Result<_>>()
    });
    let shards =
        Vec::from_iter(split.shards.iter().map(|shard| shard.restricted_among("-secret:true", &last).unwrap()));
    assert_eq!(keys_of(&shards, Search::matching("*")), [2, 3].map(Key::from));
    assert_refused(split.shards[1].restricted_among("-secert:true", &last), &["\"secert\""]);
}
