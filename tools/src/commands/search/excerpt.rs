//! A stretch of a stored series, as a query.

use anyhow::{Context, Result, bail};
use pivotry::{Error, Object, Searcher};
use serde::Deserialize;

use super::forms::KeyText;
use crate::keys;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Excerpt {
    key: KeyText,
    #[serde(default)]
    object: usize,
    offset: usize,
    length: usize,
}

pub fn read(json: &str, field: &str, searcher: &Searcher) -> Result<Object<'static>> {
    let Excerpt { key, object, offset, length } =
        serde_json::from_str(json).context(r#"a part of a stored series is {"key", "offset", "length"}"#)?;
    let key = keys::parse(&key.0, searcher.schema().key_kind())?;
    let document = searcher.get(&key)?.ok_or_else(|| Error::KeyNotFound(key.clone()))?;
    let Some(Object::F64(values)) = document.objects(field).nth(object) else {
        bail!("document {} has no series number {object} in the field {field:?}", keys::quoted(&key));
    };
    let excerpt = values.get(offset..offset.saturating_add(length));
    let too_short = || format!("the series has {} values, so not {length} from offset {offset} on", values.len());
    Ok(excerpt.with_context(too_short)?.to_vec().into())
}
