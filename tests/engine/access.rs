//! A restricted searcher acts as one of an index that has only its documents.

use fastrand::Rng;
use pivotry::{Distance, Document, Filter, Hit, Index, Method, Result, Search, Searcher, Similarity};
use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

const KEYS: i64 = 240;

/// An index through several commits, replacements and deletes, of the documents that are `kept`.
fn library(kept: impl Fn(&str, i64) -> bool) -> (TempDir, Index) {
    let ((folder, index), mut random) = (new_index(schema(Similarity::l2(2))), Rng::with_seed(6));
    let mut writer = index.writer().unwrap();
    for step in 1..=600 {
        let (key, owner, year) =
            (random.i64(0..KEYS), ["ann", "bob", "ann-marie"][random.usize(..3)], random.i64(0..4));
        let words = Vec::from_iter((0..random.u8(1..6)).map(|_| ["tea", "pot", "red", "cup"][random.usize(..4)]));
        // One instant, which each owner writes in another way.
        let day = format!("2026-01-0{}T00:00:00.{}Z", year + 1, "0".repeat(owner.len() + usize::from(owner == "bob")));
        let fields = json!({"owner": owner, "year": year, "note": words.join(" "), "day": day});
        if step % 6 == 0 || !kept(owner, year) {
            writer.delete(key).unwrap();
        } else {
            writer
                .upsert(point(key, (key * key % 97) as f32).with_fields(fields.as_object().unwrap().clone()))
                .unwrap();
        }
        if step % 200 == 0 {
            writer.commit().unwrap();
        }
    }
    (folder, index)
}

/// All that a searcher tells, as text. `hits` are of another searcher.
fn transcript(searcher: &Searcher, hits: &[Hit]) -> Vec<String> {
    let plain = |hits: Vec<Hit>| Vec::from_iter(hits.into_iter().map(|hit| (hit.key, hit.distance, hit.score)));
    let mut documents = searcher.documents().collect::<Result<Vec<Document>>>().unwrap();
    documents.sort_by_key(|document| document.key().cloned());
    let mut lines = vec![format!("{:?}", (searcher, searcher.len(), searcher.is_empty(), documents))];
    for key in 0..KEYS {
        lines.push(format!("{:?}", (searcher.get(key), searcher.search(&Search::like("v", key).exact()).map(plain))));
    }
    for hit in hits {
        lines
            .push(format!("{:?}", (searcher.fields(hit), searcher.document(hit), searcher.select(hit, ["v", "note"]))));
    }
    for filter in ["*", "owner:bob", "-owner:ann", "year:>1 OR owner:*", "\"red t\"* -id:<40", "note:/.*cup/"] {
        let searches = [Search::matching("*"), Search::near("v", [9f32, 0.0]).exact(), Search::words("tea bob cup")];
        let searches = searches.map(|search| search.filter(filter).limit(30));
        let batch = Vec::from_iter(searcher.search_batch(&searches).unwrap().into_iter().map(plain));
        lines.push(format!("{:?}", (searcher.count(filter), batch)));
        for search in searches {
            let answer = searcher.answer(&search.facet("owner", 5).facet("day", 5).group_by("note")).unwrap();
            lines.push(format!("{:?}", (plain(answer.hits), answer.facets)));
        }
    }
    lines
}

#[test]
fn every_read_is_as_if_the_hidden_documents_were_not_there() {
    let (_folder, whole) = library(|_, _| true);
    let searcher = whole.searcher().unwrap();
    let hits = searcher.search(&Search::matching("*").limit(usize::MAX)).unwrap();
    let same = |restricted: &Searcher, kept: &dyn Fn(&str, i64) -> bool| {
        let (_folder, alone) = library(kept);
        assert!((10..hits.len() / 2).contains(&restricted.len()));
        for (found, expected) in transcript(restricted, &hits).iter().zip(transcript(&alone.searcher().unwrap(), &hits))
        {
            assert_eq!(*found, expected);
        }
    };
    // Whatever the whole index has cached must not serve a restriction.
    transcript(&searcher, &[]);
    let ann = searcher.restricted(Filter::equals("owner", "ann")).unwrap();
    same(&ann, &|owner, _| owner == "ann");
    same(&ann.restricted("year:<2 OR owner:bob").unwrap(), &|owner, year| owner == "ann" && year < 2);
    whole.set_filter_cache(0);
    same(&searcher.restricted("owner:bob").unwrap(), &|owner, _| owner == "bob");
    assert!(ann.restricted("owner:bob").unwrap().restricted("*").unwrap().is_empty());
}

#[test]
fn errors_and_counts_tell_nothing_of_hidden_documents() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    writer.upsert(point(1, 0.0).with_field("owner", "ann")).unwrap();
    writer.upsert(point(2, 0.0).with_field("owner", "bob").with_field("salary", 9)).unwrap();
    writer.commit_with_marker("row 2").unwrap();
    let searcher = index.searcher().unwrap();
    let ann = searcher.restricted("owner:ann").unwrap();
    let hit = ann.search(&Search::matching("*")).unwrap().remove(0);
    let errors = [
        ann.count("x:1").unwrap_err(),
        ann.restricted("x:1").unwrap_err(),
        ann.term("x", 1).unwrap_err(),
        ann.select(&hit, ["x"]).unwrap_err(),
        ann.answer(&Search::matching("*").facet("x", 1)).unwrap_err(),
        ann.search(&Search::matching("*").group_by("x")).unwrap_err(),
    ];
    for error in errors.map(|error| error.to_string()) {
        assert!(error.contains("\"x\"") && !error.contains("salary"), "{error}");
    }
    assert_eq!(["salary:high", "salary:9"].map(|filter| ann.count(filter).unwrap()), [0, 0]);
    // A restriction is the app's own, so a value of the wrong kind must not pass, even after a search has used it.
    assert_eq!(ann.count("-salary:high").unwrap(), 1);
    assert_refused(searcher.restricted("-salary:high"), &["holds numbers"]);
    assert!(!ann.restricted("-salary:high").unwrap_err().to_string().contains("numbers"));
    assert_refused(ann.stats(), &["restricted"]);
    assert_eq!((searcher.highest_key(), searcher.marker()), (Some(2), Some("row 2")));
    assert_eq!((ann.highest_key(), ann.marker()), (None, None));
}

#[test]
fn the_schema_shows_no_pinned_pivot() {
    let words = Similarity::new(Distance::Levenshtein).with_method(Method::SurrogateText);
    let (_folder, index) = new_index(schema(words.with_pivots(["secret", "kettle"]).unwrap()));
    let mut writer = index.writer().unwrap();
    for (key, word) in [(1, "kettle"), (2, "secret")] {
        writer.upsert(Document::new().with_key(key).with_object("v", word)).unwrap();
    }
    writer.commit().unwrap();
    let searcher = index.searcher().unwrap();
    let ann = searcher.restricted("id:1").unwrap();
    // The hidden word in Base64.
    let shows = |searcher: &Searcher| json!(searcher.schema()).to_string().contains("c2VjcmV0");
    assert!(shows(&searcher) && !shows(&ann));
    assert_eq!(keys(&ann.search(&Search::near("v", "secret")).unwrap()), integers([1]));
}
