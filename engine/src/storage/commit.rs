use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use tantivy::directory::{ManagedDirectory, TerminatingWrite};
use tantivy::fastfield::{AliveBitSet, write_alive_bitset};
use tantivy::index::{SegmentComponent, SegmentId};
use tantivy::{BitSet, Directory, IndexMeta, SegmentMeta, TantivyError};

use super::pack::{PARTS, terms_file};
use super::{EXTENSION, Folder, NewFiles, Payload, SEGMENT_EXTENSIONS, SPARE_DELETES, View, meta};
use crate::{Damage, Result, Schema};

/// One `meta.json`. Having it opens no other file.
pub(crate) struct Commit {
    pub folder: Folder,
    /// The file's bytes.
    pub sealed: Vec<u8>,
    /// Rises with each commit and merge, and names their files of deletes. tantivy calls it the opstamp.
    pub generation: u64,
    /// From the largest down.
    pub segments: Vec<SegmentMeta>,
    pub payload: Payload,
    /// Reads the segments, under this commit's schema.
    pub index: tantivy::Index,
}

impl Commit {
    /// Makes an absent or empty folder into an index.
    pub fn create_first(path: &Path, schema: Schema) -> Result<()> {
        Folder::create(path, &[], None, |folder| {
            let index = View::for_reading(folder, Vec::new()).into_index(&schema)?;
            Ok(Self::new(folder, 0, Vec::new(), Payload::new(schema), index)?.sealed)
        })
    }

    pub fn parse(folder: &Folder, sealed: Vec<u8>, previous: Option<&Self>) -> Result<Self> {
        let unreadable = |error| Damage::new(meta::FILE, error);
        let index = tantivy::Index::open(View::for_reading(folder, sealed.clone())).map_err(unreadable)?;
        let meta = index.load_metas().map_err(unreadable)?;
        let payload = Payload::of(&meta, previous.map(|previous| &previous.payload.schema))?;
        Ok(Self { folder: folder.clone(), sealed, generation: meta.opstamp, segments: meta.segments, payload, index })
    }

    /// The commit that would follow this one.
    pub fn next(&self, segments: Vec<SegmentMeta>, payload: Payload) -> Result<Self> {
        let index = self.index_for(&payload.schema)?;
        Self::new(&self.folder, self.generation + 1, segments, payload, index)
    }

    /// Reads segments of this folder under a schema that may not be committed yet.
    pub fn index_for(&self, schema: &Schema) -> Result<tantivy::Index> {
        if *schema == self.payload.schema {
            return Ok(self.index.clone());
        }
        View::for_reading(&self.folder, Vec::new()).into_index(schema)
    }

    pub fn segment(&self, id: SegmentId) -> Option<&SegmentMeta> {
        self.segments.iter().find(|segment| segment.id() == id)
    }

    /// The names of all the commit's files but `meta.json`, each once.
    pub fn files(&self) -> impl Iterator<Item = String> {
        self.segments.iter().flat_map(Self::files_of).chain(self.shared_files())
    }

    pub fn file_of(segment: &SegmentMeta, component: SegmentComponent) -> String {
        segment.relative_path(component).to_string_lossy().into_owned()
    }

    /// The names of the files that are a segment's alone.
    pub fn files_of(segment: &SegmentMeta) -> impl Iterator<Item = String> + use<> {
        let id = segment.id().uuid_string();
        let always = SEGMENT_EXTENSIONS.map(|extension| format!("{id}.{extension}"));
        always.into_iter().chain(segment.has_deletes().then(|| Self::files_of_deletes(segment)).into_iter().flatten())
    }

    /// The one that tantivy reads, and a copy: without any, a repair could not tell which documents must stay deleted.
    pub fn files_of_deletes(segment: &SegmentMeta) -> [String; 2] {
        let own = segment.relative_path(SegmentComponent::Delete);
        [own.clone(), own.with_extension(SPARE_DELETES)].map(|path| path.to_string_lossy().into_owned())
    }

    pub fn shared_files(&self) -> BTreeSet<String> {
        self.payload.shared_files.values().flatten().cloned().collect()
    }

    /// Verifies all of a segment's inverted index and columns.
    pub fn verify_terms(&self, segment: &SegmentMeta) -> Result<()> {
        let pack = self.folder.open_pack(&terms_file(&segment.id().uuid_string()))?;
        Ok(PARTS.iter().try_for_each(|part| pack.section(part)?.all().map(drop))?)
    }

    pub fn live_documents(&self, segment: &SegmentMeta) -> Result<BitSet> {
        self.live_documents_by(segment, &Self::file_of(segment, SegmentComponent::Delete))
    }

    /// The same by either of the segment's files of deletes.
    pub(super) fn live_documents_by(&self, segment: &SegmentMeta, name: &str) -> Result<BitSet> {
        let mut live = BitSet::with_max_value_and_full(segment.max_doc());
        if segment.has_deletes() {
            let file = self.index.directory().open_read(name.as_ref()).map_err(TantivyError::from)?;
            let alive = AliveBitSet::open(file.read_bytes()?);
            require_own_deletes(segment, &alive, name)?;
            live.intersect_update(alive.bitset());
        }
        Ok(live)
    }

    pub fn check_deletes(segment: &SegmentMeta, alive: &AliveBitSet) -> Result<(), Damage> {
        require_own_deletes(segment, alive, &Self::file_of(segment, SegmentComponent::Delete))
    }

    /// Writes a segment's files of deletes for the next commit, and returns its entry in that commit.
    pub fn write_deletes(&self, segment: SegmentMeta, live: &BitSet, files: &Arc<NewFiles>) -> Result<SegmentMeta> {
        let deleted = segment.max_doc() - live.len() as u32;
        let segment = segment.with_delete_meta(deleted, self.generation + 1);
        // This wrapper adds tantivy's footer.
        let directory = ManagedDirectory::wrap(Box::new(View::for_writing(files)))?;
        for name in Self::files_of_deletes(&segment) {
            let mut file = directory.open_write(name.as_ref()).map_err(TantivyError::from)?;
            write_alive_bitset(live, &mut file)?;
            file.terminate()?;
        }
        Ok(segment)
    }

    fn new(
        folder: &Folder,
        generation: u64,
        mut segments: Vec<SegmentMeta>,
        mut payload: Payload,
        index: tantivy::Index,
    ) -> Result<Self> {
        segments.sort_by_key(|segment| Reverse(segment.max_doc()));
        let ids: BTreeSet<String> = segments.iter().map(|segment| segment.id().uuid_string()).collect();
        payload.shared_files.retain(|id, files| ids.contains(id) && !files.is_empty());
        let meta = IndexMeta {
            index_settings: index.settings().clone(),
            persisted_custom_extensions: vec![EXTENSION.to_owned()],
            segments,
            schema: index.schema(),
            opstamp: generation,
            payload: Some(serde_json::to_string(&payload).map_err(io::Error::from)?),
        };
        let sealed = meta::seal(&serde_json::to_vec_pretty(&meta).map_err(io::Error::from)?);
        Ok(Self { folder: folder.clone(), sealed, generation, segments: meta.segments, payload, index })
    }
}

fn require_own_deletes(segment: &SegmentMeta, alive: &AliveBitSet, name: &str) -> Result<(), Damage> {
    if (alive.bitset().max_value(), alive.num_alive_docs()) == (segment.max_doc(), segment.num_docs() as usize) {
        return Ok(());
    }
    Err(Damage::new(name, "it belongs to another segment or commit"))
}
