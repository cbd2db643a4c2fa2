//! Pictures' files as documents, of which only the new and the changed ones are read.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pivotry::extract::Notes;
use pivotry::tantivy::time::OffsetDateTime;
use pivotry::tantivy::time::format_description::well_known::Rfc3339;
use pivotry::{Document, Key, KeyKind, Medium, Searcher};
use serde_json::Value;

use crate::extraction::{Annotate, Extractors, Made};
use crate::input::has_extension;

/// The key of an index that starts with pictures.
pub const PATH: &str = "path";

const READABLE: &[&str] = &["jpg", "jpeg", "jpe", "jfif", "png", "webp", "gif", "tif", "tiff"];
/// Named alone they are refused with advice, and in a folder they are counted.
const UNREADABLE: &[&str] = &["pdf", "heic", "heif", "avif", "jxl", "bmp", "dng", "cr2", "cr3", "nef", "arw"];

/// The fields that tell whether a file has changed.
pub const STAMP: [&str; 2] = ["bytes", "modified"];

/// The pictures that one argument stands for.
pub struct Pictures {
    /// The folder or the file.
    pub root: PathBuf,
    pub files: Vec<PathBuf>,
}

pub fn is_readable(path: &Path) -> bool {
    has_extension(path, READABLE)
}

pub fn is_picture(path: &Path) -> bool {
    is_readable(path) || has_extension(path, UNREADABLE)
}

/// The pictures that an index has, by their files.
pub struct Album<'a> {
    fields: Vec<&'a Made>,
    known: HashMap<PathBuf, Known>,
    keys: HashMap<Key, PathBuf>,
    seen: HashSet<PathBuf>,
}

struct Known {
    key: Key,
    stamp: [Value; 2],
    /// Whether each field has its objects.
    is_whole: bool,
}

impl<'a> Album<'a> {
    pub fn new(searcher: &Searcher, extractors: &'a Extractors) -> Result<Self> {
        let fields = Vec::from_iter(extractors.of(Medium::Pictures));
        let has_text_keys = searcher.schema().key_kind() == KeyKind::Text;
        ensure!(has_text_keys, "a picture's key is its path, but the index has integer keys; name it in a record");
        let mut album = Self { fields, known: HashMap::new(), keys: HashMap::new(), seen: HashSet::new() };
        for document in searcher.documents() {
            album.learn(&document?);
        }
        Ok(album)
    }

    fn learn(&mut self, document: &Document) {
        let file = self.fields.iter().find_map(|made| made.source(document)?.as_str());
        let [Some(bytes), Some(modified)] = STAMP.map(|name| document.fields().get(name).cloned()) else { return };
        let Some((key, file)) = document.key().zip(file) else { return };
        let is_whole = self.fields.iter().all(|made| document.objects(&made.name).next().is_some());
        self.known.insert(file.into(), Known { key: key.clone(), stamp: [bytes, modified], is_whole });
        self.keys.insert(key.clone(), file.into());
    }

    /// The changes to make for the file at `path`, which was found under `root`. `None` if there are none.
    pub fn changes(&mut self, path: &Path, root: &Path) -> Result<Option<(Document<'static>, Option<Annotate>)>> {
        let (file, metadata) = (path.canonicalize()?, path.metadata()?);
        let modified = OffsetDateTime::from(metadata.modified()?).format(&Rfc3339)?;
        let stamp = [Value::from(metadata.len()), Value::from(modified)];
        let known = self.known.get(&file);
        let unchanged = known.filter(|known| known.stamp == stamp);
        if !self.seen.insert(file.clone()) || unchanged.is_some_and(|known| known.is_whole) {
            return Ok(None);
        }
        let as_given = Key::from(text(path.strip_prefix(".").unwrap_or(path))?);
        let key = match known {
            Some(known) => known.key.clone(),
            // The same path led to another picture from another working folder.
            None if self.keys.get(&as_given).is_some_and(|other| other.exists()) => Key::from(text(&file)?),
            None => as_given,
        };
        let mut document = Document::new().with_key(key);
        if known.is_none() {
            document = document.with_field("name", text(Path::new(path.file_stem().unwrap_or_default()))?);
            let within = path.strip_prefix(root).ok().and_then(Path::parent).map(text).transpose()?;
            if let Some(folder) = within.filter(|folder| !folder.is_empty()) {
                document = document.with_field("folder", folder);
            }
        }
        for made in &self.fields {
            document = document.with_field(made.source_field(), text(&file)?);
        }
        let stamped =
            STAMP.into_iter().zip(stamp).fold(document, |document, (name, value)| document.with_field(name, value));
        Ok(Some((stamped, Some(if unchanged.is_none() { annotate } else { |document, _, _, _| document }))))
    }

    /// The keys of the pictures under `folder` whose files are gone.
    pub fn vanished(&self, folder: &Path) -> Result<Vec<Key>> {
        let folder = folder.canonicalize().with_context(|| folder.display().to_string())?;
        let is_gone = |file: &Path| file.starts_with(&folder) && file.try_exists().is_ok_and(|exists| !exists);
        Ok(self.known.iter().filter(|(file, _)| is_gone(file)).map(|(_, known)| known.key.clone()).collect())
    }
}

/// Gives a file's document what only its bytes tell. A note that they lack may be the user's own, and stays.
fn annotate(document: Document<'static>, bytes: &[u8], size: (u32, u32), pages: usize) -> Document<'static> {
    let Notes { caption, taken, .. } = Notes::read(bytes);
    let notes = [("caption", caption), ("taken", taken)].into_iter().filter_map(|(name, note)| Some((name, note?)));
    let noted = notes.fold(document, |document, (name, note)| document.with_field(name, note));
    noted.with_field("width", size.0).with_field("height", size.1).with_field("pages", pages)
}

/// Makes the paths in a record absolute. They start from the folder of its file or, if nothing is there, from the working one.
pub fn anchored<'r>(document: Document<'r>, records: &Path, extractors: &Extractors) -> Document<'r> {
    let anchor = |value: &Value| {
        let given = value.as_str().filter(|given| !given.trim().is_empty());
        let found = given.and_then(|given| {
            let beside = records.with_file_name("").join(given).canonicalize();
            beside.or_else(|_| Path::new(given).canonicalize()).ok()
        });
        found.as_deref().and_then(Path::to_str).map_or_else(|| value.clone(), Value::from)
    };
    extractors.of(Medium::Pictures).fold(document, |document, made| {
        let anchored = match made.source(&document) {
            Some(Value::Array(pages)) => pages.iter().map(anchor).collect(),
            // In a table's cell, a list is text.
            Some(Value::String(cell)) if let Ok(pages) = serde_json::from_str::<Vec<Value>>(cell) => {
                pages.iter().map(anchor).collect()
            }
            Some(path) => anchor(path),
            None => return document,
        };
        document.with_field(made.source_field(), anchored)
    })
}

fn text(path: &Path) -> Result<&str> {
    path.to_str().context("its path is not valid Unicode; rename it")
}
