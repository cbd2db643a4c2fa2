//! Closed indexes of each kind of column, to copy and damage.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use pivotry::{Distance, Document, Filter, Index, Key, Method, Object, Result, Schema, Search, Similarity};
use tempfile::TempDir;

use crate::support::*;

pub const BLOCK: usize = 4096;

/// How many of each segment's documents the next commit deletes, and how many of the first's the second replaces.
pub const DELETED: usize = 2;
const REPLACED: i64 = 3;

pub static SMALL: LazyLock<Sample> = LazyLock::new(|| Sample::of_vectors(Similarity::l2(4), 30));
pub static SCANNED: LazyLock<Sample> = LazyLock::new(|| Sample::of_vectors(Similarity::l2(8), 500));
pub static DENSE: LazyLock<Sample> = LazyLock::new(|| Sample::of_vectors(Similarity::l2(4), 3_400));
pub static NAPP: LazyLock<Sample> = LazyLock::new(|| Sample::of_vectors(by(Method::Napp), 900));

pub static STRINGS: LazyLock<Sample> = LazyLock::new(|| {
    Sample::new(Similarity::new(Distance::Levenshtein), 900, |random| {
        String::from_iter((0..random.usize(5..12)).map(|_| random.lowercase())).into()
    })
});

pub static SPARSE: LazyLock<Sample> = LazyLock::new(|| {
    Sample::new(Similarity::sparse(Distance::Dot), 900, |random| {
        let indices = Vec::from_iter((0..3).map(|band| 20 * band + random.u32(..20)));
        Object::sparse(indices, vec![random.f32() + 0.1; 3])
    })
});

pub static COMPACT: LazyLock<Sample> = LazyLock::new(|| {
    Sample::new(Similarity::l2(32).with_compact(true), 600, |random| {
        Vec::from_iter((0..32).map(|_| 0.1 * f32::from(random.u8(..4)))).into()
    })
});

pub fn by(method: Method) -> Similarity {
    Similarity::l2(4).with_method(method)
}

pub type Documents = BTreeMap<Key, Document<'static>>;

/// Two segments with deletes, text keys, ordinary fields, and none, one or two objects a document.
pub struct Sample {
    pub files: BTreeMap<String, Vec<u8>>,
    /// The live ones.
    pub documents: Documents,
    /// From the larger down: each one's id, and all the documents that it was given.
    pub segments: Vec<(String, Vec<Document<'static>>)>,
    pub query: Object<'static>,
}

/// All that can be read from an index: its documents, and the keys and distances that some searches find.
#[derive(PartialEq)]
pub struct Answers {
    pub documents: Documents,
    pub exact: Vec<Vec<(Key, f64)>>,
    pub approximate: Vec<Key>,
}

impl Sample {
    pub fn of_vectors(similarity: Similarity, documents: i64) -> Self {
        let width = similarity.width();
        Self::new(similarity, documents, |random| random_vector(random, width).into())
    }

    pub fn new(similarity: Similarity, first: i64, object: impl Fn(&mut Rng) -> Object<'static>) -> Self {
        let (folder, index) = new_index(Schema::builder().text_key("name").similar("v", similarity).build().unwrap());
        let (mut writer, mut random) = (index.writer().unwrap(), Rng::with_seed(7));
        let (mut documents, mut given) = (Documents::new(), Vec::new());
        for numbers in [0..first, first - REPLACED..first + 20 + first / 50] {
            let document = |number: i64| {
                let note = format!("{} word{}", ["red fox", "fox red"][random.usize(..2)], random.u32(..));
                let document = Document::new().with_key(format!("k{number}")).with_field("number", number);
                let objects = 0..[1, 2, 1, 0, 2, 2][number as usize % 6];
                objects.fold(document.with_field("note", note), |document, _| {
                    document.with_object("v", object(&mut random))
                })
            };
            let batch = Vec::from_iter(numbers.rev().map(document));
            for document in &batch {
                documents.insert(writer.upsert(document.clone()).unwrap(), document.clone());
            }
            for key in batch[5..5 + DELETED].iter().flat_map(Document::key) {
                assert!(writer.delete(key).unwrap() && documents.remove(key).is_some());
            }
            writer.commit_with_marker("here").unwrap();
            given.push(batch);
        }
        let ids = index.searcher().unwrap().stats().unwrap().segment_list.into_iter().map(|segment| segment.id);
        let segments = Vec::from_iter(ids.zip(given));
        // Before the writer closes, which may merge.
        let sample = Self { files: files_of(folder.path()), documents, segments, query: object(&mut random) };
        assert_eq!(sample.files.keys().filter(|name| name.ends_with(".del")).count(), 2);
        sample
    }

    pub fn copy(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        self.files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        folder
    }

    /// A copy in which one file has other bytes, or is missing.
    pub fn with(&self, name: &str, bytes: Option<Vec<u8>>) -> TempDir {
        let folder = self.copy();
        let path = folder.path().join(name);
        bytes.map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
        folder
    }

    /// The name and bytes of a segment's file. Pivots count as the first segment's.
    pub fn file(&self, segment: usize, extension: &str) -> (&str, &[u8]) {
        let is_own = |name: &str| name.starts_with(&self.segments[segment].0) || extension == ".pivots";
        let (name, bytes) = self.files.iter().find(|(name, _)| is_own(name) && name.ends_with(extension)).unwrap();
        (name, bytes)
    }

    pub fn answers(&self, folder: &Path) -> Result<Answers> {
        let searcher = Index::open(folder)?.searcher()?;
        let near = Search::near("v", self.query.clone());
        let approximate = keys(&searcher.search(&near)?);
        let searches = [near.exact(), Search::matching(Filter::parse("number:[10 TO 40] AND \"red fox\"")?)];
        let mut exact = Vec::new();
        for hits in searcher.search_batch(&searches.map(|search| search.limit(usize::MAX)))? {
            exact.push(Vec::from_iter(hits.into_iter().map(|hit| (hit.key, hit.distance))));
        }
        let mut words = keys(&searcher.search(&Search::words("fox").limit(usize::MAX))?);
        words.sort();
        exact[1].iter_mut().for_each(|(_, distance)| *distance = 0.0);
        exact[1].sort_by(|a, b| a.0.cmp(&b.0));
        exact.push(words.into_iter().map(|key| (key, 0.0)).collect());
        let keyed = |document: Document<'static>| (document.key().unwrap().clone(), document);
        let documents: Documents = searcher.documents().map(|document| document.map(keyed)).collect::<Result<_>>()?;
        for key in documents.keys().step_by(7) {
            assert_eq!(searcher.get(key)?.as_ref(), documents.get(key));
        }
        Ok(Answers { documents, exact, approximate })
    }
}

pub fn files_of(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let names = file_names(folder).into_iter().filter(|name| !name.ends_with(".lock"));
    names.map(|name| (name.clone(), fs::read(folder.join(name)).unwrap())).collect()
}

pub fn flipped(bytes: &[u8], at: usize) -> Option<Vec<u8>> {
    let mut bytes = bytes.to_vec();
    bytes[at] ^= 1 << (at % 8);
    Some(bytes)
}

/// A file without tantivy's footer.
pub fn body(file: &[u8]) -> &[u8] {
    let length: u32 = bytemuck::pod_read_unaligned(&file[file.len() - 8..][..4]);
    &file[..file.len() - 8 - length as usize]
}

/// Where the sections of one of our own files lie, and where its checksums start.
pub fn sections(file: &[u8]) -> (BTreeMap<String, Range<usize>>, usize) {
    let [start, end]: [usize; 2] = bytemuck::pod_read_unaligned(&body(file).last_chunk::<20>().unwrap()[..16]);
    let contents: BTreeMap<String, (usize, usize)> = serde_json::from_slice(&file[start..end]).unwrap();
    (contents.into_iter().map(|(name, (start, length))| (name, start..start + length)).collect(), end)
}

/// The names of the files that a check blames.
pub fn blamed(folder: &Path) -> Vec<String> {
    Index::check_folder(folder).unwrap().iter().map(|damage| damage.file().to_owned()).collect()
}
