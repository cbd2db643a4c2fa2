//! Changes. Each request is one commit, and has the writer only for that long, so that `add` can run beside the server.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use axum::Json;
use axum::http::StatusCode;
use pivotry::{Changes, Document, Filter, Key, Schema, Searcher, Writer};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Server;
use super::failure::{Failure, Outcome};
use super::posted::Posted;
use crate::arguments::at_most;
use crate::commands::search::KeyText;
use crate::commands::writing::{Marker, clear_up_after, close_committed, with_objects};
use crate::extraction::{objects_fields, picture_fields};
use crate::input::{self, Content, Wanted};
use crate::keys;
use crate::output::documents::Fields;

const MAX_RECORDS: usize = 100_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Records {
    /// As in a JSON file for `add`
    #[schemars(with = "Vec<Fields>", length(max = MAX_RECORDS))]
    #[serde(deserialize_with = "at_most::<MAX_RECORDS, _, _>")]
    records: Vec<Box<RawValue>>,
    /// A text to record with the commit, such as a place in a log
    marker: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    keys: Option<Vec<KeyText>>,
    /// Takes the place of `keys`
    filter: Option<String>,
    /// A text to record with the commit, such as a place in a log
    marker: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Written {
    added: usize,
    replaced: usize,
    /// The key of each record, which tells the automatic ones
    #[schemars(with = "Vec<KeyText>")]
    keys: Vec<Key>,
}

#[derive(Serialize, JsonSchema)]
pub struct Deleted {
    deleted: usize,
}

pub async fn upsert(server: Arc<Server>, posted: Posted<Records>) -> Outcome<Json<Written>> {
    write(server, posted, |server, writer, records| put(server, writer, records, false)).await
}

pub async fn update(server: Arc<Server>, posted: Posted<Records>) -> Outcome<Json<Written>> {
    write(server, posted, |server, writer, records| put(server, writer, records, true)).await
}

pub async fn delete(server: Arc<Server>, posted: Posted<Deletion>) -> Outcome<Json<Deleted>> {
    write(server, posted, |_, writer, Deletion { keys, filter, marker }| {
        match (keys, filter) {
            (Some(texts), None) => {
                for KeyText(text) in texts {
                    writer.delete(keys::parse(&text, writer.schema().key_kind())?)?;
                }
            }
            (None, Some(filter)) => _ = writer.delete_matching(&Filter::parse(&filter)?)?,
            _ => bail!("give either `keys` or `filter`"),
        }
        Ok(Deleted { deleted: Marker { marker }.commit(writer)?.deleted })
    })
    .await
}

async fn write<In: DeserializeOwned + 'static, Out: Send + 'static>(
    server: Arc<Server>,
    posted: Posted<In>,
    change: fn(&Server, &mut Writer, In) -> Result<Out>,
) -> Outcome<Json<Out>> {
    if !server.allows_writes {
        return Err(Failure::new(StatusCode::FORBIDDEN, "this server only reads; start it with --allow-writes"));
    }
    let (due, shared) = (server.limits.due(), server.clone());
    let work = move || {
        let asked = posted.parse()?;
        let mut writer = shared.index.writer_within(due.time_left().unwrap_or_default())?;
        match change(&shared, &mut writer, asked) {
            Ok(done) => {
                close_committed(writer);
                Ok(Json(done))
            }
            Err(error) => {
                drop(writer);
                clear_up_after(&error, &shared.index);
                Err(error.into())
            }
        }
    };
    // Once begun it has no deadline: a client must learn whether its commit stands.
    server.lanes.writes.finish(due, work).await
}

fn put(server: &Server, writer: &mut Writer, Records { records, marker }: Records, updates: bool) -> Result<Written> {
    let (before, schema) = (server.index.searcher()?, writer.schema().clone());
    let wanted = Wanted { named: objects_fields(&schema), ..Wanted::default() };
    let of_record = |number: usize| move |error: anyhow::Error| error.context(format!("records[{number}]"));
    let documents = records.iter().enumerate().map(|(number, record)| {
        let document = document(record, &wanted, &schema, updates);
        document
            .and_then(|document| check_paths(&document, &before).map(|()| (document, None)))
            .map_err(of_record(number))
    });
    let documents = server.extractors(&schema).fill(documents.collect::<Result<_>>()?)?;
    let keys = documents.into_iter().enumerate().map(|(number, document)| {
        let written =
            document.and_then(|document| Ok(if updates { writer.update(document) } else { writer.upsert(document) }?));
        written.map_err(of_record(number))
    });
    let keys = keys.collect::<Result<_>>()?;
    let Changes { added, replaced, .. } = Marker { marker }.commit(writer)?;
    Ok(Written { added, replaced, keys })
}

/// An automatic key may be given under the name that filters have for it.
fn document(record: &RawValue, wanted: &Wanted, schema: &Schema, updates: bool) -> Result<Document<'static>> {
    let Content::Named { objects, mut fields } = input::parse_record(record.get().as_bytes(), wanted)? else {
        bail!("a record is a JSON object of fields");
    };
    let (key_field, mut document) = (schema.key_field().unwrap_or("_key"), Document::new());
    if updates || schema.key_field().is_some() || fields.contains_key(key_field) {
        document = document.with_key(keys::take(&mut fields, key_field)?);
    }
    let objects = schema.similarities().map(|(name, _)| name).zip(objects);
    Ok(with_objects(document.with_fields(fields), objects, updates).into_owned())
}

/// The server reads and shows the files that these fields name, so a record may only keep or clear what is stored.
fn check_paths(document: &Document, before: &Searcher) -> Result<()> {
    for (_, source) in picture_fields(before.schema()) {
        let Some(paths) = document.fields().get(source).filter(|paths| !paths.is_null()) else { continue };
        let stored = document.key().map(|key| before.get(key)).transpose()?.flatten();
        ensure!(
            stored.is_some_and(|stored| stored.fields().get(source) == Some(paths)),
            "field {source:?} holds the paths of pictures, which a request cannot set; use `pivotry add`"
        );
    }
    Ok(())
}
