//! The schema file.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use pivotry::{Kind, Similarity};

use super::Settings;
use crate::input::{Position, Wanted, find_in_records, text};

impl Settings {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let text = text::read_whole(path)?;
        let mut settings: Self = toml::from_str(&text).map_err(|error| {
            let before = text.bytes().take(error.span().unwrap_or_default().start);
            let line = before.filter(|&byte| byte == b'\n').count() as u64 + 1;
            anyhow!("{}: {}", Position::Line(line), error.message())
        })?;
        for (name, field) in &mut settings.similar {
            let Some(file) = field.matrix_file.take() else { continue };
            ensure!(field.matrix.is_none(), "field {name:?} has both a matrix and a matrix-file");
            field.matrix = Some(read_matrix(path.parent().unwrap_or(path).join(file))?);
        }
        Ok(settings)
    }
}

fn read_matrix(path: PathBuf) -> Result<Vec<Vec<f64>>> {
    let (mut rows, wanted) = (Vec::new(), Wanted { bare: Some(Kind::Vector), ..Wanted::default() });
    find_in_records(&[path], &wanted, |_, record| {
        ensure!(rows.len() < Similarity::MAX_MATRIX, "a matrix has at most {} rows", Similarity::MAX_MATRIX);
        rows.extend(record.into_objects().iter().map(|row| row.to_f64s()));
        Ok(None::<()>)
    })?;
    Ok(rows)
}

/// A table of fields in the order of the file, which is their order in the schema.
pub(super) mod in_order {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::arguments::by_field;

    pub fn serialize<S: Serializer>(fields: &[(String, impl Serialize)], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(fields.iter().map(|(name, field)| (name, field)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: Deserialize<'de>>(table: D) -> Result<Vec<(String, T)>, D::Error> {
        Ok(by_field(table)?.into_iter().map(|named| (named.field, named.value)).collect())
    }
}
