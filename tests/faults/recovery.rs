//! What must hold of any disk that a failure or a crash has left.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use pivotry::{Document, Index, Key, Search};

use crate::contents::Contents;
use crate::dealer::first_seed;
use crate::rig::Rig;
use crate::steps::State;

/// The index's folder on a disk.
pub const INDEX: &str = "index";

/// Histories put this only in documents that they delete before a purge. Any four of its bytes are a modest float.
pub const SECRET: &str = "kqz?wxj@vhy?gpb@";

/// Is printed if the test fails while this lives.
pub struct Context(pub String);

impl Drop for Context {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}

/// What an index has promised at some moment.
#[derive(Clone)]
pub struct Promise {
    /// The last commit that was acknowledged, and any that is in flight.
    pub states: Vec<Arc<State>>,
    /// Whether a purge has returned.
    pub is_purged: bool,
}

impl Promise {
    /// Checks a disk, on a copy. Returns the state that it holds.
    pub fn check(&self, contents: &Contents, folder: &str) -> Arc<State> {
        assert!(!(self.is_purged && has_secret(contents)), "a purged document is on the disk");
        let rig = Rig::new(contents.clone());
        let index = Index::open(rig.path(folder)).unwrap();
        assert_eq!(index.check().unwrap(), []);
        let searcher = index.searcher().unwrap();
        let differences = Vec::from_iter(self.states.iter().map(|state| state.difference(&searcher).unwrap()));
        assert!(differences.contains(&None), "the index is not as it was promised: {differences:#?}");

        let mut writer = index.writer().unwrap();
        let key = writer.upsert(Document::new()).unwrap();
        let mut matching = self.states.iter().zip(differences).filter(|(_, difference)| difference.is_none());
        let found = matching.find(|(state, _)| key == Key::from(state.next_key));
        let (state, _) = found.unwrap_or_else(|| panic!("the next automatic key, {key}, is of another commit"));
        if let Some((key, _)) = state.documents.iter().find(|(_, record)| record.objects.contains_key("v")) {
            let hits = searcher.search(&Search::like("v", key)).unwrap();
            assert!(hits.iter().all(|hit| state.documents.contains_key(&hit.key)), "{hits:?}");
        }
        writer.commit().and_then(|_| writer.close()).unwrap();

        let stats = index.searcher().unwrap().stats().unwrap();
        assert_eq!(stats.documents, state.documents.len() + 1);
        let needed = stats.segment_list.iter().flat_map(|segment| segment.bytes_by_file.keys().cloned());
        let present = rig.contents().list(Path::new(folder)).unwrap();
        assert_eq!(BTreeSet::from_iter(present), needed.chain(["meta.json".to_owned()]).collect(), "a file is stray");
        state.clone()
    }
}

pub fn has_secret(contents: &Contents) -> bool {
    contents.entries().any(|(_, bytes)| bytes.windows(SECRET.len()).any(|window| window == SECRET.as_bytes()))
}

/// Crashes disks, and skips the images that it has given before.
#[derive(Default)]
pub struct Crashes(HashSet<u64>);

impl Crashes {
    /// Gives `check` some images of the disk after one operation. The same image recurs only under another `demand`.
    pub fn at(&mut self, operation: usize, contents: &Contents, demand: impl Hash, check: impl Fn(&Contents)) {
        // Only while a rename is in doubt does it matter which of the other changes go with it.
        let drawn = if contents.has_unsynced_rename() { 10 } else { 1 };
        let first = 2 + (first_seed() << 32) + 10 * operation as u64;
        for seed in [0, 1].into_iter().chain(first..first + drawn) {
            let _context = Context(format!("in the crash of seed {seed} after operation {operation}"));
            self.once(&contents.after_a_crash(seed), &demand, &check);
        }
    }

    pub fn once(&mut self, image: &Contents, demand: impl Hash, check: impl Fn(&Contents)) {
        let mut hasher = DefaultHasher::new();
        demand.hash(&mut hasher);
        image.entries().for_each(|(path, bytes)| (path, crc32fast::hash(bytes)).hash(&mut hasher));
        if self.0.insert(hasher.finish()) {
            check(image);
        }
    }
}
