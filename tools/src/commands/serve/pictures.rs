//! The index's pictures. A request gives a key and never a path, and gets pixels that are encoded anew and never a file.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};
use axum::body::Bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use lru::LruCache;
use pivotry::extract::Picture;
use pivotry::{Document, Schema};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Reply;
use super::failure::{Failure, Outcome};
use super::limits::Due;
use super::{Server, reads};
use crate::extraction::{picture_fields, read_picture_file, texts_in};
use crate::lock;

const USUAL_SIZE: u32 = 400;
const MAX_SIZE: u32 = 4096;
/// Together these bound the cache at 128 MiB. A thumbnail usually takes a fifth of its share.
const CACHED: NonZeroUsize = NonZeroUsize::new(1024).expect("it is not 0");
const MAX_CACHED_BYTES: usize = 128 << 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    key: String,
    /// A similarity field that is made from pictures [default: the first that the document has]
    field: Option<String>,
    /// From 0, and on through all the document's files
    #[serde(default)]
    page: usize,
    /// The most pixels along a side [default: 400]
    #[schemars(range(min = 1, max = MAX_SIZE))]
    size: Option<u32>,
}

pub struct Jpeg(Bytes);

/// The last ones that were made.
pub struct Thumbnails(Mutex<LruCache<Thumbnail, Bytes>>);

#[derive(PartialEq, Eq, Hash)]
struct Thumbnail {
    files: Vec<File>,
    page: usize,
    size: u32,
}

/// With what tells that it has changed.
#[derive(PartialEq, Eq, Hash)]
struct File {
    path: PathBuf,
    bytes: u64,
    modified: SystemTime,
}

pub async fn picture(server: Arc<Server>, which: Which) -> Outcome<Jpeg> {
    let (due, shared, size) = (server.limits.due(), server.clone(), which.size.unwrap_or(USUAL_SIZE));
    if !(1..=MAX_SIZE).contains(&size) {
        return Err(anyhow!("`size` must be from 1 to {MAX_SIZE}").into());
    }
    let work = move || {
        let searcher = shared.index.searcher()?;
        let (key, document) = reads::document(&searcher, &which.key)?;
        let paths = paths(searcher.schema(), &document, which.field.as_deref());
        if paths.is_empty() {
            return Err(Failure::new(StatusCode::NOT_FOUND, format!("document {key} has no such picture")));
        }
        let files = paths.into_iter().map(File::at).collect::<Result<_>>().map_err(not_found)?;
        shared.thumbnails.get(Thumbnail { files, page: which.page, size }, due).map(Jpeg)
    };
    server.lanes.pictures.run(due, work).await
}

fn paths<'d>(schema: &Schema, document: &'d Document, field: Option<&str>) -> Vec<&'d Path> {
    let is_wanted = |name: &str| field.is_none_or(|field| field == name);
    let sources = picture_fields(schema)
        .filter(|(name, _)| is_wanted(name))
        .filter_map(|(_, source)| document.fields().get(source));
    let paths = sources.filter_map(|source| texts_in(source).ok()).find(|paths| !paths.is_empty());
    paths.into_iter().flatten().map(Path::new).collect()
}

impl File {
    fn at(path: &Path) -> Result<Self> {
        let read = || {
            // `add` stores the real path, so a link in it was put there since, and may lead anywhere.
            ensure!(path.canonicalize()? == path, "this is no longer the file's own path; add the picture again");
            let metadata = fs::metadata(path)?;
            Ok(Self { path: path.to_owned(), bytes: metadata.len(), modified: metadata.modified()? })
        };
        read().with_context(|| path.display().to_string())
    }
}

impl Thumbnails {
    pub fn new() -> Self {
        Self(Mutex::new(LruCache::new(CACHED)))
    }

    fn get(&self, thumbnail: Thumbnail, due: Due) -> Outcome<Bytes> {
        if let Some(jpeg) = lock(&self.0).get(&thumbnail) {
            return Ok(jpeg.clone());
        }
        let jpeg = Bytes::from(thumbnail.page(due)?.thumbnail(thumbnail.size)?.into_boxed_slice());
        if jpeg.len() <= MAX_CACHED_BYTES {
            lock(&self.0).put(thumbnail, jpeg.clone());
        }
        Ok(jpeg)
    }
}

impl Thumbnail {
    fn page(&self, due: Due) -> Outcome<Picture> {
        let mut passed = 0;
        for File { path, .. } in &self.files {
            let bytes = read_picture_file(path).map_err(|error| not_found(error).at(path.display()))?;
            let unreadable = |error| not_found(anyhow::Error::from(error)).at(path.display());
            let mut pages = Picture::pages(&bytes).map_err(unreadable)?;
            // A file that is known to have one page need not be decoded to be passed.
            if passed < self.page && pages.size_hint() == (1, Some(1)) {
                passed += 1;
                continue;
            }
            while let Some(page) = due.time_left().map(|_| pages.next())? {
                if passed == self.page {
                    return page.map_err(unreadable);
                }
                passed += 1;
            }
        }
        Err(not_found(anyhow!("there is no such page: the document has {passed}")))
    }
}

fn not_found(error: anyhow::Error) -> Failure {
    Failure::new(StatusCode::NOT_FOUND, format!("{error:#}"))
}

impl IntoResponse for Jpeg {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "image/jpeg")], self.0).into_response()
    }
}

impl Reply for Jpeg {
    fn content(_: &mut SchemaGenerator) -> Value {
        json!({"image/jpeg": {}})
    }
}
