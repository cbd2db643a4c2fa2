//! Documents by key, and facts about the index.

use std::sync::Arc;

use axum::Json;
use pivotry::{Document, Error, Key, Kind, Medium, Recipe, Searcher, Similarity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Server;
use super::failure::Outcome;
use crate::commands::search::KeyText;
use crate::commands::stats;
use crate::extraction::source_field;
use crate::keys;
use crate::output::documents::{self, Fields};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ByKey {
    key: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Document")]
pub struct Found {
    #[schemars(with = "KeyText")]
    key: Key,
    fields: Fields,
}

#[derive(Serialize, JsonSchema)]
pub struct About {
    /// That of the index's folder
    name: String,
    /// Null if keys are automatic
    key_field: Option<String>,
    similar: Vec<SimilarField>,
    allows_writes: bool,
    max_k: usize,
    /// The most that `offset` and `k` may add up to
    max_depth: usize,
    max_body_bytes: usize,
}

#[derive(Serialize, JsonSchema)]
struct SimilarField {
    name: String,
    takes: Takes,
    /// The ordinary field that holds its pictures' paths or its sentences
    source: Option<String>,
    /// Whether it is searched for parts of pictures. A list then ends at `candidates`, and a hit's `object` is no page
    finds_parts: bool,
}

/// What `near` may give, beside objects in their JSON form
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Takes {
    Pictures,
    Sentences,
    Strings,
    Objects,
}

pub async fn get(server: Arc<Server>, ByKey { key }: ByKey) -> Outcome<Json<Found>> {
    read(server, move |_, searcher| {
        let (key, document) = document(searcher, &key)?;
        Ok(Found { key, fields: documents::all_fields(searcher.schema(), &document)? })
    })
    .await
}

pub async fn stats(server: Arc<Server>, _: Nothing) -> Outcome<Json<Value>> {
    read(server, |_, searcher| Ok(stats::json(&searcher.stats()?)?)).await
}

pub async fn about(server: Arc<Server>, _: Nothing) -> Outcome<Json<About>> {
    read(server, |Server { index, limits, allows_writes, .. }, searcher| {
        let folder = std::path::absolute(index.path()).map_err(Error::from)?;
        Ok(About {
            name: folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            key_field: searcher.schema().key_field().map(str::to_owned),
            similar: searcher.schema().similarities().map(|(name, field)| SimilarField::new(name, field)).collect(),
            allows_writes: *allows_writes,
            max_k: limits.hits(),
            max_depth: limits.depth(),
            max_body_bytes: limits.body_bytes(),
        })
    })
    .await
}

pub fn document(searcher: &Searcher, key: &str) -> Outcome<(Key, Document<'static>)> {
    let key = keys::parse(key, searcher.schema().key_kind())?;
    let document = searcher.get(&key)?.ok_or_else(|| Error::KeyNotFound(key.clone()))?;
    Ok((key, document))
}

async fn read<T: Send + 'static>(
    server: Arc<Server>,
    work: impl FnOnce(&Server, &Searcher) -> Outcome<T> + Send + 'static,
) -> Outcome<Json<T>> {
    let shared = server.clone();
    server.lanes.searches.run(server.limits.due(), move || work(&shared, &shared.index.searcher()?)).await.map(Json)
}

impl SimilarField {
    fn new(name: &str, field: &Similarity) -> Self {
        let takes = match field.recipe().map(|recipe| recipe.medium()) {
            Some(Medium::Pictures) => Takes::Pictures,
            Some(Medium::Sentences) => Takes::Sentences,
            None if field.kind() == Kind::Text => Takes::Strings,
            None => Takes::Objects,
        };
        let source = field.recipe().map(|_| source_field(name, field).to_owned());
        Self { name: name.to_owned(), takes, source, finds_parts: field.recipe() == Some(&Recipe::SubImage) }
    }
}
