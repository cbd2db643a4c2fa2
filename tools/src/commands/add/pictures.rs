//! Pictures' files as documents, of which only the new and the changed ones are read.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use pivotry::extract::Notes;
use pivotry::tantivy::time::OffsetDateTime;
use pivotry::tantivy::time::format_description::well_known::Rfc3339;
use pivotry::{Document, Key, KeyKind, Medium, Searcher};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::extraction::{Annotate, Extractors, Made};
use crate::input::has_extension;

/// The key of an index that starts with pictures.
pub const PATH: &str = "path";

const READABLE: &[&str] = &["jpg", "jpeg", "jpe", "jfif", "png", "webp", "gif", "tif", "tiff"];
/// Named alone they are refused with advice, and in a folder they are counted.
const UNREADABLE: &[&str] = &["pdf", "heic", "heif", "avif", "jxl", "bmp", "dng", "cr2", "cr3", "nef", "arw"];

/// The fields that tell whether a file has changed.
pub const STAMP: [&str; 2] = ["bytes", "modified"];

/// The field that says what came from where: a digest of each note that the file gave, and the link that led to it.
pub const ORIGIN: &str = "#origin";
/// In Base64, so that no search finds the words of its folders.
const LINK: &str = "link";
const NOTES: [&str; 2] = ["caption", "taken"];
/// The fields that a new picture gets from its path.
const NAME: &str = "name";
const FOLDER: &str = "folder";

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
    searcher: &'a Searcher,
    fields: Vec<&'a Made>,
    known: HashMap<PathBuf, Known>,
    keys: HashMap<Key, PathBuf>,
    /// What [`Self::held`] gives for the documents that this add has changed, which the searcher does not see.
    changed: HashMap<Key, Map<String, Value>>,
    seen: HashSet<PathBuf>,
    /// This add's folders and files, and the files outside them that its links lead to.
    roots: HashSet<PathBuf>,
    linked: HashSet<PathBuf>,
}

struct Known {
    key: Key,
    stamp: [Value; 2],
    /// Whether each field has its objects.
    is_whole: bool,
    /// Unless it has ever been added by a path of its own.
    link: Option<PathBuf>,
}

impl<'a> Album<'a> {
    pub fn new(searcher: &'a Searcher, extractors: &'a Extractors, added: &[Pictures]) -> Result<Self> {
        let fields = Vec::from_iter(extractors.of(Medium::Pictures));
        let has_text_keys = searcher.schema().key_kind() == KeyKind::Text;
        ensure!(has_text_keys, "a picture's key is its path, but the index has integer keys; name it in a record");
        let roots = added.iter().filter(|one| one.root.is_dir() || !one.root.is_symlink());
        let roots = HashSet::<_>::from_iter(roots.filter_map(|one| one.root.canonicalize().ok()));
        let links = added.iter().flat_map(|one| &one.files).filter(|path| path.is_symlink());
        let targets = links.filter_map(|link| link.canonicalize().ok());
        let linked = targets.filter(|file| !file.ancestors().any(|above| roots.contains(above))).collect();
        let (known, keys, changed, seen) = Default::default();
        let mut album = Self { searcher, fields, known, keys, changed, seen, roots, linked };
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
        let link = document.fields().get(ORIGIN).and_then(|origin| BASE64.decode(origin[LINK].as_str()?).ok());
        let link = link.and_then(|bytes| String::from_utf8(bytes).ok()).map(PathBuf::from);
        self.known.insert(file.into(), Known { key: key.clone(), stamp: [bytes, modified], is_whole, link });
        self.keys.insert(key.clone(), file.into());
    }

    /// Notes a record that this add writes before the pictures.
    pub fn follow(&mut self, record: &Document, is_update: bool) -> Result<()> {
        let Some(key) = record.key() else { return Ok(()) };
        let mut held = if is_update { self.held(key)? } else { Map::new() };
        held.extend(described(record));
        self.changed.insert(key.clone(), held);
        Ok(())
    }

    /// Those of a document's fields that its file must not overwrite.
    fn held(&self, key: &Key) -> Result<Map<String, Value>> {
        match self.changed.get(key) {
            Some(held) => Ok(held.clone()),
            None => Ok(self.searcher.get(key)?.iter().flat_map(described).collect()),
        }
    }

    /// The changes to make for the file at `path`, which was found under `root`. `None` if there are none.
    pub fn changes(&mut self, path: &Path, root: &Path) -> Result<Option<(Document<'static>, Option<Annotate>)>> {
        let (file, metadata) = (path.canonicalize()?, path.metadata()?);
        let modified = OffsetDateTime::from(metadata.modified()?).format(&Rfc3339)?;
        let stamp = [Value::from(metadata.len()), Value::from(modified)];
        let known = self.known.get(&file);
        let unchanged = known.filter(|known| known.stamp == stamp);
        let link = match known.map(|known| &known.link) {
            _ if !self.linked.contains(&file) => None,
            Some(earlier) if earlier.as_ref().is_none_or(|link| link.canonicalize().is_ok_and(|to| to == file)) => {
                earlier.clone()
            }
            _ => Some(path.with_file_name(".").canonicalize()?.join(path.file_name().unwrap_or_default())),
        };
        if !self.seen.insert(file.clone()) || unchanged.is_some_and(|known| known.is_whole && known.link == link) {
            return Ok(None);
        }
        let as_given = Key::from(text(path.strip_prefix(".").unwrap_or(path))?);
        let key = match known {
            Some(known) => known.key.clone(),
            // The same path led to another picture from another working folder.
            None if self.keys.get(&as_given).is_some_and(|other| other.exists()) => Key::from(text(&file)?),
            None => as_given,
        };
        let held = self.held(&key)?;
        let mut fields = Map::new();
        if known.is_none() {
            fields.insert(NAME.to_owned(), text(Path::new(path.file_stem().unwrap_or_default()))?.into());
            let within = path.strip_prefix(root).ok().and_then(Path::parent).map(text).transpose()?;
            fields.extend(within.filter(|folder| !folder.is_empty()).map(|folder| (FOLDER.to_owned(), folder.into())));
            fields.retain(|name, _| !held.contains_key(name));
        }
        fields.extend(held.into_iter().filter(|(name, _)| name == ORIGIN || NOTES.contains(&name.as_str())));
        let link = link.as_deref().map(text).transpose()?.map(|link| BASE64.encode(link).into());
        let mut document = with_origin(Document::new().with_key(key).with_fields(fields), LINK, link);
        for made in &self.fields {
            document = document.with_field(made.source_field(), text(&file)?);
        }
        let stamped =
            STAMP.into_iter().zip(stamp).fold(document, |document, (name, value)| document.with_field(name, value));
        Ok(Some((stamped, Some(if unchanged.is_none() { annotate } else { |document, _, _, _| document }))))
    }

    /// Forgets the pictures under `folder` whose files or links are gone, and returns their keys.
    pub fn prune(&mut self, folder: &Path) -> Result<Vec<Key>> {
        let folder = folder.canonicalize().with_context(|| folder.display().to_string())?;
        let is_gone = |file: &Path| file.starts_with(&folder) && file.try_exists().is_ok_and(|exists| !exists);
        // A link that leads nowhere may lead to a disk that is not mounted.
        let is_cut = |link: &Path, file: &Path| {
            let leads_elsewhere = || link.canonicalize().is_ok_and(|target| target != file);
            link.starts_with(&folder) && (is_gone(link) && !link.is_symlink() || leads_elsewhere())
        };
        let vanished = self.known.extract_if(|file, known| {
            let is_added = || self.linked.contains(file) || file.ancestors().any(|above| self.roots.contains(above));
            is_gone(file) || known.link.as_deref().is_some_and(|link| is_cut(link, file)) && !is_added()
        });
        let keys = Vec::from_iter(vanished.map(|(_, known)| known.key));
        for key in &keys {
            self.keys.remove(key);
            self.changed.insert(key.clone(), Map::new());
        }
        Ok(keys)
    }
}

/// The fields of `document` that both a user and a file can give.
fn described(document: &Document) -> Vec<(String, Value)> {
    let names = [NAME, FOLDER, ORIGIN].into_iter().chain(NOTES);
    names.filter_map(|name| Some((name.to_owned(), document.fields().get(name)?.clone()))).collect()
}

/// Gives a file's document what only its bytes tell. A note that did not come from them is the user's own, and stays.
fn annotate(mut document: Document<'static>, bytes: &[u8], size: (u32, u32), pages: usize) -> Document<'static> {
    let Notes { caption, taken, .. } = Notes::read(bytes);
    let digest =
        |note: &Value| Sha256::digest(note.to_string()).first_chunk().map(|&start| u32::from_be_bytes(start).into());
    for (name, note) in NOTES.into_iter().zip([caption, taken].map(Value::from)) {
        let noted = document.fields().get(ORIGIN).map(|origin| origin[name].clone());
        if document.fields().get(name).map_or(!note.is_null(), |held| digest(held) == noted) {
            document = with_origin(document, name, digest(&note)).with_field(name, note);
        }
    }
    document.with_field("width", size.0).with_field("height", size.1).with_field("pages", pages)
}

/// Sets or removes a member of [`ORIGIN`].
fn with_origin(document: Document<'static>, name: &str, member: Option<Value>) -> Document<'static> {
    let mut origin = document.fields().get(ORIGIN).and_then(Value::as_object).cloned().unwrap_or_default();
    let earlier = match member.clone() {
        Some(member) => origin.insert(name.to_owned(), member),
        None => origin.shift_remove(name),
    };
    if earlier == member { document } else { document.with_field(ORIGIN, origin) }
}

fn text(path: &Path) -> Result<&str> {
    path.to_str().context("its path is not valid Unicode; rename it")
}
