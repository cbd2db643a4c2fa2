//! Every kind of query against brute force, with deletes and several segments.

mod cases;
mod model;
mod pages;
mod shaping;

use fastrand::Rng;
use pivotry::{Filter, Fusion, Hit, Matching, Near, Search, Searcher, Words};

use self::model::{Costs, Library, WIDTH, assert_best, colour, number, ranked, word};
use crate::support::{assert_close, assert_refused, random_vector};

const LIMITS: [usize; 4] = [1, 10, 150, 5000];

/// One round of a test.
struct Case<'a> {
    all: &'a Library,
    /// The documents that pass the filter.
    passing: &'a Library,
    searcher: &'a Searcher,
    filter: Filter,
    limit: usize,
    random: &'a mut Rng,
}

impl Case<'_> {
    fn ask(&self, search: Search) -> Vec<Hit> {
        self.searcher.search(&search.filter(&self.filter).limit(self.limit).exact()).unwrap()
    }

    fn vector(&mut self) -> Vec<f32> {
        random_vector(self.random, WIDTH)
    }

    fn text(&mut self) -> String {
        [(); 3].map(|()| word(self.random)).join(" ")
    }

    /// Word statistics count all documents, whatever the filter.
    fn words(&self, text: &str) -> Costs {
        self.passing.own(self.all.words(text))
    }
}

/// Runs a test for each limit, with and without a filter.
fn for_each_case(mut test: impl FnMut(&mut Case)) {
    let ((all, _folder, searcher), random) = (Library::build(900, 1), &mut Rng::with_seed(2));
    for (passing, filter) in [(&all, Filter::everything()), (&all.of_owner(1), Filter::equals("owner", 1))] {
        for limit in LIMITS {
            test(&mut Case { all: &all, passing, searcher: &searcher, filter: filter.clone(), limit, random });
        }
    }
}

fn by_distance(hit: &Hit) -> f64 {
    hit.distance
}

fn by_score(hit: &Hit) -> f64 {
    -hit.score
}

#[test]
fn a_hit_says_which_of_its_objects_matched() {
    for_each_case(|case| {
        let query = case.vector();
        let hits = case.ask(Search::near("v", &query));
        assert_best(&hits, &case.passing.near("v", &query), case.limit, by_distance);
        for hit in &hits {
            let record = &case.all.0[&number(hit)];
            assert_eq!(
                hit.object,
                record.nearest("v", &query).filter(|_| record.passages.len() > 1).map(|best| best.1)
            );
        }
    });
}

#[test]
fn several_objects_count_by_their_best_or_their_sum() {
    for_each_case(|case| {
        let queries = [(); 3].map(|()| case.vector());
        for (matching, fold) in [(Matching::Best, f64::min as fn(f64, f64) -> f64), (Matching::Sum, |a, b| a + b)] {
            let hits = case.ask(Search::of(Near::any("v", &queries).by(matching)));
            let costs = case
                .passing
                .costs(|record| queries.iter().filter_map(|q| Some(record.nearest("v", q)?.0)).reduce(fold));
            assert_best(&hits, &costs, case.limit, by_distance);
            for hit in &hits {
                let truth = queries.iter().map(|query| case.all.0[&number(hit)].nearest("v", query).unwrap().1);
                assert!(hit.parts[0].matches.iter().map(|found| found.object).eq(truth));
            }
        }
    });
}

#[test]
fn objects_vote_for_their_nearest_documents() {
    for_each_case(|case| {
        let queries = [(); 12].map(|()| case.vector());
        let each = queries.each_ref().map(|query| case.passing.near("v", query));
        let ballots = each.each_ref().map(|costs| ranked(costs)[..20].to_vec());
        let standing = |key: i64| {
            let votes = Vec::from_iter((0..12).filter(|&voter| ballots[voter].contains(&key)));
            let counted = (0..12).filter(|voter| votes.is_empty() || votes.contains(voter));
            (-(votes.len() as f64), counted.map(|voter| each[voter][&key]).fold(f64::MAX, f64::min), key)
        };
        let mut truth = Vec::from_iter(each[0].keys().copied().map(standing));
        truth.sort_by(|a, b| a.partial_cmp(b).unwrap());
        truth.truncate(case.limit);
        let hits = case.ask(Search::of(Near::any("v", &queries).by(Matching::Votes(20))));
        assert!(hits[0].score > 1.0);
        assert!(hits.iter().map(|hit| (-hit.score, number(hit))).eq(truth.iter().map(|best| (best.0, best.2))));
    });
}

#[test]
fn feedback_moves_towards_the_liked_and_away_from_the_disliked() {
    for_each_case(|case| {
        // The examples need not pass the filter.
        let (query, examples) = (colour(case.random), case.all.examples());
        let to = |example: usize| case.passing.near("w", &case.all.0[&examples[example]].colour[0]);
        let (own, [first, second, third, fourth]) = (case.passing.near("w", &query), [0, 1, 2, 3].map(to));
        let others = own.keys().filter(|key| !examples[..4].contains(key));
        let distance = |key: &i64| (own[key] + first[key] + second[key]) / 3.0;
        let costs = others.map(|key| (*key, distance(key) - 0.5 * (third[key] + fourth[key]) / 2.0)).collect();
        let near = Near::new("w", &query).liked(examples[0]).liked(examples[1]);
        let hits = case.ask(Search::of(near.disliked(examples[2]).disliked(examples[3])));
        assert_best(&hits, &costs, case.limit, by_score);
        hits.iter().for_each(|hit| assert_close(hit.distance, distance(&number(hit))));
    });
}

#[test]
fn ranks_fuse_by_their_reciprocals() {
    for_each_case(|case| {
        let (query, shade, text) = (case.vector(), colour(case.random), case.text());
        let parts = [case.passing.near("v", &query), case.passing.near("w", &shade), case.words(&text)];
        let (weights, lists) = ([1.0, 0.2, 2.0], parts.each_ref().map(ranked));
        let costs = case.passing.0.keys().filter_map(|key| {
            let worths = Vec::from_iter((0..3).filter_map(|part| {
                let (own, place) = (parts[part].get(key)?, lists[part].iter().position(|other| other == key)?);
                let rank = 1 + parts[part].values().filter(|&&other| other < own - 1e-9).count();
                let in_a_window = lists.iter().any(|list| list.iter().take(50).any(|other| other == key));
                let counts = place < 50 || rank <= 50 && in_a_window;
                let rank = if counts { rank } else { rank.max(51) };
                Some((counts, weights[part] / (10.0 + rank as f64)))
            }));
            let within = worths.iter().filter(|worth| worth.0).map(|worth| worth.1).sum();
            (!worths.is_empty()).then(|| (*key, -1000.0 * worths.iter().map(|worth| worth.1).fold(within, f64::max)))
        });
        let search =
            Search::near("v", &query).and(Near::new("w", &shade).weight(0.2)).and(Words::new(&text).weight(2.0));
        let hits = case.ask(search.fuse(Fusion::Ranks));
        assert_best(&hits, &costs.collect(), case.limit, |hit| -1000.0 * hit.score);
        for hit in &hits {
            assert_close(1000.0 * hit.parts.iter().map(|part| part.share.unwrap()).sum::<f64>(), 1000.0 * hit.score);
            assert_eq!(hit.distance, hit.parts[0].distance.unwrap_or(f64::INFINITY));
            let shown = [hit.parts[0].distance, hit.parts[1].distance, hit.parts[2].score.map(|score| -score)];
            for (shown, part) in shown.into_iter().zip(&parts) {
                assert_close(shown.unwrap_or(1e9), part.get(&number(hit)).copied().unwrap_or(1e9));
            }
        }
    });
}

/// What a part adds for each distance, read from two hits.
fn line_of(hits: &[Hit], part: usize) -> impl Fn(f64) -> f64 + use<> {
    let mut points = hits.iter().filter_map(|hit| Some((hit.parts[part].distance?, hit.parts[part].share?)));
    let (first, last) = (points.next().unwrap(), points.next_back().unwrap());
    move |distance| first.1 + (distance - first.0) * (last.1 - first.1) / (last.0 - first.0)
}

#[test]
fn weights_fuse_true_scores_on_one_scale() {
    for_each_case(|case| {
        let (query, text) = (case.vector(), case.text());
        let (near, words) = (case.passing.near("v", &query), case.words(&text));
        let search = Search::of(Near::new("v", &query).weight(0.7)).and(Words::new(&text).weight(0.3));
        let line = line_of(&case.searcher.search(&search.clone().filter(&case.filter).limit(50)).unwrap(), 0);
        assert_close(line(near[&ranked(&near)[0]]), 0.7);
        let everywhere = case.all.near("v", &query);
        assert!(line(everywhere.values().sum::<f64>() / everywhere.len() as f64).abs() < 0.15);

        let share = |key: &i64| near.get(key).map_or(0.0, |&distance| line(distance));
        let best = words[&ranked(&words)[0]];
        let cost = |key: &i64| (*key, -share(key) - 0.3 * words.get(key).unwrap_or(&0.0) / best);
        assert_best(&case.ask(search), &near.keys().chain(words.keys()).map(cost).collect(), case.limit, by_score);
    });
}

#[test]
fn a_sum_of_distances_has_its_fields_on_one_scale() {
    for_each_case(|case| {
        let (query, shade) = (case.vector(), colour(case.random));
        let parts = [case.passing.near("v", &query), case.passing.near("w", &shade)];
        let search = Search::near("v", &query).and(Near::new("w", &shade).weight(2.0)).fuse(Fusion::Distances);
        let everything = case.searcher.search(&search.clone().filter(&case.filter).limit(5000)).unwrap();
        let lines = [0, 1].map(|part| line_of(&everything, part));
        // With equal weights, a thousand of one field's units would count about as one of the other's.
        assert!((1000.0..3000.0).contains(&(2.0 * lines[0](1.0) / lines[1](1.0))) && lines[0](0.0).abs() < 1e-9);

        let lacking = [0, 1].map(|part| everything.iter().find(|hit| hit.parts[part].distance.is_none()).unwrap());
        let share = |key, part: usize| {
            parts[part].get(key).map_or(lacking[part].parts[part].share.unwrap(), |&d| lines[part](d))
        };
        let costs = parts.iter().flat_map(Costs::keys).map(|key| (*key, -share(key, 0) - share(key, 1))).collect();
        assert_best(&case.ask(search), &costs, case.limit, by_distance);

        let scaled = Search::of(Near::new("w", &shade).weight(3.0).scale(500.0)).fuse(Fusion::Distances);
        let costs = parts[1].iter().map(|(&key, distance)| (key, 3.0 * distance / 500.0)).collect();
        assert_best(&case.ask(scaled), &costs, case.limit, by_distance);
    });
}

/// A search of each kind.
fn every_kind<'a>([query, other]: &'a [Vec<f32>; 2], shade: &'a [f32], examples: &[i64]) -> Vec<Search<'a>> {
    let (near, both) = (|| Search::near("v", query), || Near::any("v", [query, other]));
    vec![
        near(),
        Search::words("w1 w9"),
        Search::matching("book:>10"),
        Search::like("v", examples[0]).text("w3"),
        near().text("w1 w9").and(Near::new("w", shade)).filter("book:*"),
        near().and(Words::new("w1 w9").weight(0.5)),
        near().and(Near::new("w", shade)).fuse(Fusion::Distances),
        Search::of(both().by(Matching::Sum)),
        Search::of(both().by(Matching::Votes(5))),
        Search::of(Near::like("v", examples[0]).liked(examples[1]).disliked(examples[2])),
        near().text("w2").radius(0.8),
        near().group_by("book"),
        near().distinct("w", 900.0),
        near().rerank(Near::new("w", shade), 40),
    ]
}

#[test]
fn a_restricted_searcher_answers_as_an_index_of_its_documents_alone_would() {
    let ((all, _folder, searcher), random) = (Library::build(900, 3), &mut Rng::with_seed(4));
    let (own, searcher) = (all.of_owner(2), searcher.restricted(Filter::equals("owner", 2)).unwrap());
    let ((_twin_folder, twin), shade) = (own.twin(), colour(random));
    let queries = [(); 2].map(|()| random_vector(random, WIDTH));
    for search in every_kind(&queries, &shade, &own.examples()) {
        let search = search.limit(25).facet("book", 5).facet("owner", 5).exact().explain();
        let [answer, expected] = [&searcher, &twin].map(|searcher| searcher.answer(&search).unwrap());
        assert_eq!((&answer.hits, &answer.facets), (&expected.hits, &expected.facets), "{search:?}");
        assert!(!answer.hits.is_empty() && answer.facets[1].counts.len() == 1);
        assert!(answer.explanation.unwrap().stages.iter().all(|stage| stage.lists.or(stage.postings).is_none()));
    }
    let (hidden, shown) = (all.of_owner(0).examples()[0], own.examples()[0]);
    for near in [Near::like("v", hidden), Near::like("v", shown).disliked(hidden)] {
        for search in [Search::of(near.clone()), Search::words("w1").rerank(near, 10)] {
            let [refusal, expected] =
                [&searcher, &twin].map(|searcher| searcher.search(&search).unwrap_err().to_string());
            assert_eq!(refusal, expected);
        }
    }
}

#[test]
fn a_batch_answers_every_kind_as_single_searches_do() {
    let ((all, _folder, searcher), random) = (Library::build(300, 5), &mut Rng::with_seed(6));
    let (shade, queries) = (colour(random), [(); 2].map(|()| random_vector(random, WIDTH)));
    let mut searches = every_kind(&queries, &shade, &all.examples());
    // Enough alike for one pass over the data.
    searches.extend(
        all.examples().into_iter().map(|key| Search::like("v", key).filter("owner:0").offset(3).facet("book", 2)),
    );
    for (search, answer) in searches.iter().zip(searcher.answer_batch(&searches).unwrap()) {
        let alone = searcher.answer(search).unwrap();
        assert!(answer.hits.len() >= 10);
        assert_eq!((answer.hits, answer.facets), (alone.hits, alone.facets));
    }
    searches.push(Search::words("w1").group_by("boook"));
    assert_refused(searcher.search_batch(&searches), &[&format!("query {}", searches.len() - 1), "boook"]);
}
