//! What the plugin refuses, and what it does with damage.

use std::fs;

use pivotry::plugin::{Closeness, Nearest, Plugin, SimilarityField};
use pivotry::{Error, Method, Similarity};
use tantivy::collector::TopDocs;
use tantivy::directory::RamDirectory;
use tantivy::indexer::merge_filtered_segments;
use tantivy::query::Query;
use tantivy::schema::{OwnedValue, Schema};
use tantivy::{DocAddress, Index, IndexSettings, IndexSortByField, IndexWriter, Order, Searcher, TantivyDocument, doc};
use tempfile::TempDir;

use super::app::*;
use super::line;
use crate::support::{assert_refused, file_names};

fn ours<T>(result: tantivy::Result<T>) -> pivotry::Result<()> {
    result.map(drop).map_err(Error::from)
}

/// What each query finds around the origin.
fn search_both(field: &SimilarityField, searcher: &Searcher) -> [pivotry::Result<Vec<(f32, DocAddress)>>; 2] {
    let origin = vec![0f32; field.similarity().width()];
    let (nearest, closeness) = (Nearest::new(field, &origin, 5_000).unwrap(), Closeness::new(field, &origin).unwrap());
    [&nearest as &dyn Query, &closeness]
        .map(|query| Ok(searcher.search(query, &TopDocs::with_limit(5_000).order_by_score())?))
}

#[test]
fn a_sorted_index_is_refused_wherever_it_appears() {
    let sort_by_field = Some(IndexSortByField { field: "id".to_owned(), order: Order::Desc });
    let sorted = IndexSettings { sort_by_field, ..IndexSettings::default() };
    let (words, (schema, _)) = (&["sorted index", "by \"id\""], schema_of(Similarity::l2(1)));

    let folder = TempDir::new().unwrap();
    assert_refused(Plugin::new().open_or_create(on_disk(&folder), schema.clone(), sorted.clone()), words);
    let manual = IndexSettings { manual_doc_id_mapping: true, ..IndexSettings::default() };
    assert_refused(Plugin::new().open_or_create(on_disk(&folder), schema.clone(), manual), &["sorted index"]);
    assert!(file_names(folder.path()).is_empty());

    Index::create(on_disk(&folder), schema.clone(), sorted.clone()).unwrap();
    assert_refused(Plugin::new().open(on_disk(&folder)), words);
    assert_refused(Plugin::new().open_or_create(on_disk(&folder), schema, IndexSettings::default()), words);

    let mut app = line();
    app.commit();
    let segments = app.index.searchable_segments().unwrap();
    assert_refused(ours(merge_filtered_segments(&segments, sorted.clone(), vec![None], RamDirectory::create())), words);

    drop(app.writer);
    *app.index.settings_mut() = sorted;
    let mut writer: IndexWriter = app.index.writer_with_num_threads(1, BUDGET).unwrap();
    writer.add_document(doc!(ID => 11u64)).unwrap();
    assert_refused(ours(writer.commit()), words);
}

#[test]
fn an_unfit_object_is_refused_before_tantivy_sees_it() {
    let (mut app, mut document) = (line(), doc!(ID => 11u64));
    assert_refused(app.field.add(&mut document, [1f32, 2.0]), &["\"v\"", "2 values"]);
    assert_refused(app.field.value([f32::NAN]), &["\"v\"", "not a finite number"]);
    assert_refused(Nearest::new(&app.field, "tea", 1), &["\"v\"", "a string"]);
    assert_refused(Closeness::new(&app.field, "tea"), &["\"v\"", "a string"]);
    app.writer.add_document(document).unwrap();
    app.model.0.insert(11, Vec::new());
    let searcher = app.commit();
    app.model.check_objects(&app.field, &searcher);

    let nearest = Nearest::new(&app.field, [0f32], 1).unwrap();
    for recall in [0.0, 1.5, f64::NAN] {
        assert_refused(ours(nearest.clone().recall(recall).count(&searcher)), &["recall"]);
    }
    assert_refused(ours(app.writer.delete_query(Box::new(nearest))), &["needs a searcher"]);
    for address in [DocAddress::new(0, 12), DocAddress::new(1, 0)] {
        assert_refused(app.field.objects(&searcher, address), &["no live document"]);
    }
}

#[test]
fn a_value_that_was_not_checked_fails_the_commit() {
    let for_other_settings = schema_of(Similarity::dot(1)).1.value([1f32]).unwrap();
    let raw = [Vec::new(), f32::NAN.to_le_bytes().into(), vec![7; 8]].map(OwnedValue::Custom);
    for value in raw.into_iter().chain([for_other_settings, "tea".into()]) {
        let (mut app, mut document) = (line(), TantivyDocument::new());
        app.commit();
        document.add_field_value(app.field.field(), &value);
        app.writer.add_document(document).unwrap();
        assert_refused(ours(app.writer.commit()), &["\"v\"", "not made by"]);
        app.model.check_objects(&app.field, &searcher_of(&app.index));
    }
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let declare = |name, similarity| SimilarityField::declare(&mut Schema::builder(), name, similarity);
    assert_refused(declare("v", Similarity::l2(0)), &["\"v\"", "not 0"]);
    assert_refused(declare("-v", Similarity::l2(1)), &["hyphen"]);
    assert_refused(declare("v", Similarity::l2(1).with_method(Method::SurrogateText)), &["own indexes"]);
    assert_refused(declare("v", Similarity::custom("nobody's")), &["not registered"]);
    let create =
        Plugin::new().open_or_create(RamDirectory::create(), Schema::builder().build(), IndexSettings::default());
    assert_refused(create, &["no field"]);
}

#[test]
fn an_index_needs_the_plugin_and_the_settings_that_it_was_written_with() {
    let folder = TempDir::new().unwrap();
    assert_refused(Plugin::new().open(on_disk(&folder)), &["no tantivy index"]);
    let mut app = App::new(on_disk(&folder), Similarity::l2(1), 1);
    let (other_schema, other) = schema_of(Similarity::dot(1));
    for searcher in [app.commit(), (app.put(0, [[1f32]]), app.commit()).1] {
        search_both(&other, &searcher).into_iter().for_each(|found| assert_refused(found, &["\"v\" is l2", "not dot"]));
    }
    drop(app.writer);
    let reopened = Plugin::new().open_or_create(on_disk(&folder), other_schema.clone(), IndexSettings::default());
    assert_refused(reopened, &["\"v\" is l2", "not dot"]);
    assert_refused(SimilarityField::of(&app.index.schema(), "id"), &["no similarity field \"id\"", "[\"v\"]"]);
    assert!(pivotry::Index::open(folder.path()).is_err());

    let bare = Index::open(on_disk(&folder)).unwrap();
    assert_refused(ours(bare.writer::<TantivyDocument>(BUDGET)), &["pivotry"]);
    search_both(&app.field, &searcher_of(&bare)).into_iter().for_each(|found| assert_refused(found, &["Plugin::open"]));

    let meta = folder.path().join("meta.json");
    fs::write(&meta, fs::read_to_string(&meta).unwrap().replace("\"l2\"", "\"dot\"")).unwrap();
    let edited = searcher_of(&Plugin::new().open(on_disk(&folder)).unwrap());
    search_both(&other, &edited).into_iter().for_each(|found| assert_refused(found, &["other settings", "\"v\""]));

    let directory = RamDirectory::create();
    Index::create(directory.clone(), other_schema, IndexSettings::default()).unwrap();
    assert_refused(Plugin::new().open(directory), &["created without"]);
}

#[test]
fn damage_is_an_error_and_never_another_answer() {
    let (folder, random) = (TempDir::new().unwrap(), &mut fastrand::Rng::with_seed(6));
    let mut app = App::new(on_disk(&folder), Similarity::l2(super::WIDTH).with_method(Method::Napp), 1);
    super::put_vectors(&mut app, random, 0..1_200);
    let (searcher, App { field, writer, .. }) = (app.commit(), app);
    let name = format!("{}.pivotry", searcher.segment_reader(0).segment_id().uuid_string());
    let (path, sound) = (folder.path().join(&name), search_both(&field, &searcher).map(Result::unwrap));
    drop((searcher, writer));

    let (whole, mut failures) = (fs::read(&path).unwrap(), [0; 2]);
    let flips = (0..whole.len()).step_by(4_001).filter_map(|at| crate::damage::sample::flipped(&whole, at));
    for bytes in flips.chain([0, 5, whole.len() / 2].map(|length| whole[..length].to_vec())) {
        fs::write(&path, bytes).unwrap();
        let searcher = searcher_of(&Plugin::new().open(on_disk(&folder)).unwrap());
        for (query, found) in search_both(&field, &searcher).into_iter().enumerate() {
            match found {
                Ok(hits) => assert!(hits == sound[query]),
                Err(Error::Damaged(damage)) if damage.file() == name => failures[query] += 1,
                Err(other) => panic!("{other}"),
            }
        }
    }
    assert!(failures.iter().all(|&count| count > 10), "{failures:?}");

    let index = Plugin::new().open(on_disk(&folder)).unwrap();
    let mut writer: IndexWriter = index.writer_with_num_threads(1, BUDGET).unwrap();
    assert_refused(ours(writer.merge(&index.searchable_segment_ids().unwrap()).wait()), &[&name]);
    fs::remove_file(path).unwrap();
    assert_refused(ours(Plugin::new().open(on_disk(&folder)).unwrap().reader()), &[&name, "missing"]);
}
