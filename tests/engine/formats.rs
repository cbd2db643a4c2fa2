//! A stored index of each format version must open whole. Once a version is released, its folder never changes.

use std::fs;
use std::path::{Path, PathBuf};

use pivotry::{Analyser, Distance, Document, Element, Index, Method, Permutations, Schema, Search, Similarity};
use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

const VERSIONS: [u32; 1] = [1];
const FIRST: i64 = 4_000;
const ALL: i64 = 4_100;
const FIELDS: [&str; 4] = ["v", "prefixed", "word", "tags"];

fn stored(version: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../tests/formats/{version}"))
}

/// By arithmetic alone, so that no library's random numbers can change it.
fn document(number: i64) -> Document<'static> {
    let bytes = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes();
    let mut document = Document::new().with_key(number).with_object("v", bytes[..4].to_vec());
    if number % 4 == 0 {
        let word = String::from_iter(bytes[..5].iter().map(|byte| char::from(b'a' + byte % 7)));
        let tags = vec![i64::from(bytes[0] % 16), 16 + i64::from(bytes[1] % 16)];
        document =
            document.with_object("prefixed", bytes[..2].to_vec()).with_object("word", word).with_object("tags", tags);
    }
    if number % 100 == 0 {
        document =
            document.with_field("title", format!("tea number {number}")).with_field("size", json!({"n": number}));
        document = document.with_field("note", format!("kettles {number}")).with_field("shelf", "2026-01-01");
    }
    document
}

fn is_live(number: i64) -> bool {
    number % 50 != 7
}

fn write(path: &Path) -> Index {
    let bytes = |width| Similarity::l2(width).with_element(Element::U8);
    let short = Permutations { prefix: Some(4), ..Permutations::default() };
    let fields = [
        bytes(4).with_compact(true),
        bytes(2).with_method(Method::Napp).with_permutations(short),
        Similarity::new(Distance::Levenshtein),
        Similarity::new(Distance::Jaccard),
    ];
    let schema =
        FIELDS.into_iter().zip(fields).fold(Schema::builder(), |schema, (name, field)| schema.similar(name, field));
    let index =
        Index::create(path, schema.text_in("note", Analyser::English).keyword("shelf").build().unwrap()).unwrap();
    let mut writer = index.writer().unwrap();
    for numbers in [0..FIRST, FIRST..ALL] {
        numbers.for_each(|number| drop(writer.upsert(document(number)).unwrap()));
        writer.commit().unwrap();
    }
    (0..ALL).filter(|&number| !is_live(number)).for_each(|number| assert!(writer.delete(number).unwrap()));
    writer.commit_with_marker("stored").unwrap();
    writer.close().unwrap();
    index
}

#[track_caller]
fn assert_same_as(index: &Index, fresh: &Index) {
    assert_eq!((index.check().unwrap(), index.schema()), (vec![], fresh.schema()));
    let (searcher, fresh) = (index.searcher().unwrap(), fresh.searcher().unwrap());
    assert_eq!(searcher.marker(), Some("stored"));
    (0..ALL).for_each(|number| assert_eq!(searcher.get(number).unwrap(), is_live(number).then(|| document(number))));
    for field in FIELDS {
        let mut found = 0;
        for search in (0..50).map(|query| Search::like(field, 80 * query)) {
            let exact = searcher.search(&search.clone().exact()).unwrap();
            assert_eq!(exact, fresh.search(&search.clone().exact()).unwrap());
            found += searcher.search(&search).unwrap().iter().filter(|hit| hit.distance <= exact[9].distance).count();
        }
        assert!(found >= 450, "{found} of 500 in {field}");
    }
    let tea = Search::words("tea").filter("size.n:[200 TO 400]");
    assert_eq!(keys(&searcher.search(&tea).unwrap()), integers([200, 300, 400]));
    assert_eq!(keys(&searcher.search(&Search::matching("note:\"kettle 500\" shelf:2026*")).unwrap()), integers([500]));
}

#[test]
fn a_stored_index_of_each_version_is_read_and_merged() {
    let folder = TempDir::new().unwrap();
    let fresh = write(folder.path());
    for version in VERSIONS {
        let copy = TempDir::new().unwrap();
        for name in file_names(&stored(version)) {
            fs::copy(stored(version).join(&name), copy.path().join(name)).unwrap();
        }
        let index = Index::open(copy.path()).unwrap();
        let stats = index.searcher().unwrap().stats().unwrap();
        let methods = Vec::from_iter(stats.fields.iter().map(|field| field.segments[0].method));
        assert_eq!(methods, [Method::SketchLists, Method::Napp, Method::SketchLists, Method::InvertedFile]);
        assert_same_as(&index, &fresh);

        let mut writer = index.writer().unwrap();
        writer.merge().unwrap();
        assert_same_as(&index, &fresh);
        assert_eq!(writer.upsert(Document::new()).unwrap(), ALL.into());
    }
}

#[test]
#[ignore = "writes the newest version's folder, which must be absent"]
fn store_the_newest_version() {
    let path = stored(VERSIONS[VERSIONS.len() - 1]);
    assert_eq!(write(&path).check().unwrap(), []);
    file_names(&path)
        .iter()
        .filter(|name| name.ends_with(".lock"))
        .for_each(|name| fs::remove_file(path.join(name)).unwrap());
}
