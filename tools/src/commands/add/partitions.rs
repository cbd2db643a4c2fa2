//! Columns that a table's writer moved into the names of folders, as in `year=2026/part-0.parquet`.

use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::keys;

/// What Hive, Spark and pyarrow write for a null.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The fields that the folders between `root` and `file` name.
pub fn fields(root: &Path, file: &Path) -> Map<String, Value> {
    let folders = file.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
    let named = folders.filter_map(|folder| folder.to_str()?.split_once('='));
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let field =
        |(name, text)| (decoded(name), keys::plain_integer(text).map_or_else(|| decoded(text).into(), Value::from));
    named.filter(|&(name, text)| !name.is_empty() && text != NULL).map(field).collect()
}
