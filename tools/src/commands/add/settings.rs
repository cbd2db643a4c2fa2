//! What the flags and the schema file say about an index.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use pivotry::{Distance, Element, KeyKind, Kind, Method, Permutations, Schema, Similarity};
use serde::Deserialize;

use super::Add;
use super::sample::find_in_records;
use crate::arguments::{ForField, WrongCall, require_distinct_fields};
use crate::input::{Position, Wanted, text};
use crate::keys;

/// The `DISTANCE[:METHOD]` of `--similar`.
#[derive(Clone, Copy)]
pub struct DistanceAndMethod(Distance, Option<Method>);

impl FromStr for DistanceAndMethod {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.split_once(':') {
            Some((distance, method)) => Self(distance.parse()?, Some(method.parse()?)),
            None => Self(text.parse()?, None),
        })
    }
}

/// Whatever is left unsaid comes from the index, or for a new one from the data.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub key: Option<String>,
    pub key_type: Option<KeyKind>,
    pub similar: BTreeMap<String, FieldSettings>,
    /// Whether a flag asks that every field be compact.
    #[serde(skip)]
    all_compact: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct FieldSettings {
    pub distance: Option<Distance>,
    pub method: Option<Method>,
    pub element: Option<Element>,
    pub width: Option<usize>,
    pub compact: Option<bool>,
    pub matrix: Option<Vec<Vec<f64>>>,
    /// Holds the matrix, and is found from the schema file's folder.
    matrix_file: Option<PathBuf>,
    pub permutations: Option<Permutations>,
}

impl Settings {
    /// Joins the flags to the schema file, which they must not contradict.
    pub fn gather(Add { key, similar, schema: file, compact, .. }: &Add) -> Result<Self> {
        require_distinct_fields("--similar", similar)?;
        let mut settings = match file {
            Some(path) => Self::read(path).with_context(|| path.display().to_string())?,
            None => Self::default(),
        };
        join("the key", &mut settings.key, key.clone())?;
        for ForField { field, value: DistanceAndMethod(distance, method) } in similar {
            let known = settings.similar.entry(field.clone()).or_default();
            join(&format!("the distance of {field:?}"), &mut known.distance, Some(*distance))?;
            join(&format!("the method of {field:?}"), &mut known.method, *method)?;
        }
        settings.all_compact = *compact;
        for (field, known) in &mut settings.similar {
            join(&format!("compact for {field:?}"), &mut known.compact, compact.then_some(true))?;
        }
        if let Some(key) = settings.key.as_ref().filter(|&key| settings.similar.contains_key(key)) {
            bail!(WrongCall(format!("the field {key:?} cannot be both the key and a similarity field")));
        }
        Ok(settings)
    }

    fn read(path: &Path) -> Result<Self> {
        let text = text::read_whole(path)?;
        let mut settings: Self = toml::from_str(&text).map_err(|error| {
            let before = text.bytes().take(error.span().unwrap_or_default().start);
            let line = before.filter(|&byte| byte == b'\n').count() as u64 + 1;
            anyhow!("{}: {}", Position::Line(line), error.message())
        })?;
        for (name, field) in &mut settings.similar {
            let Some(file) = &field.matrix_file else { continue };
            ensure!(field.matrix.is_none(), "field {name:?} has both a matrix and a matrix-file");
            field.matrix = Some(read_matrix(path.parent().unwrap_or(path).join(file))?);
        }
        Ok(settings)
    }

    /// Refuses settings that an existing index does not have.
    pub fn check_against(&self, schema: &Schema) -> Result<()> {
        let keys = keys::describe(schema);
        if let Some(key) = &self.key {
            ensure!(schema.key_field() == Some(key), "the index's keys are {keys}, and cannot change to {key:?}");
        }
        let same_type = self.key_type.is_none_or(|kind| kind == schema.key_kind());
        ensure!(same_type, "the index's keys are {keys}, and their type cannot change");
        for (name, wanted) in &self.similar {
            let fixed = "similarity fields are fixed when an index is created";
            let stored =
                schema.similarity(name).with_context(|| format!("the index has no field {name:?}; {fixed}"))?;
            wanted.check_against(stored).with_context(|| format!("field {name:?}"))?;
        }
        if let Some((name, _)) = schema.similarities().find(|(_, stored)| self.all_compact && !stored.is_compact()) {
            bail!("the index's field {name:?} is not compact, and that cannot change");
        }
        Ok(())
    }
}

impl FieldSettings {
    fn check_against(&self, stored: &Similarity) -> Result<()> {
        require_same("distance", stored.distance(), self.distance)?;
        require_same("method", stored.method(), self.method)?;
        require_same("element type", stored.element(), self.element)?;
        require_same("width", stored.width(), self.width)?;
        require_same("setting compact", stored.is_compact(), self.compact)?;
        let same_matrix = self.matrix.as_deref().is_none_or(|matrix| Some(matrix) == stored.matrix());
        ensure!(same_matrix, "the index has another matrix, which cannot change");
        let same_permutations = self.permutations.is_none_or(|wanted| wanted == stored.permutations());
        ensure!(same_permutations, "the index has other settings for its permutations, which cannot change");
        Ok(())
    }
}

fn read_matrix(path: PathBuf) -> Result<Vec<Vec<f64>>> {
    let (mut rows, wanted) = (Vec::new(), Wanted { named: Vec::new(), bare: Some(Kind::Vector) });
    find_in_records(&[path], &wanted, |_, record| {
        ensure!(rows.len() < Similarity::MAX_MATRIX, "a matrix has at most {} rows", Similarity::MAX_MATRIX);
        rows.extend(record.into_objects().iter().map(|row| row.to_f64s()));
        Ok(None::<()>)
    })?;
    Ok(rows)
}

fn join<T: PartialEq + Display>(setting: &str, in_file: &mut Option<T>, in_flag: Option<T>) -> Result<(), WrongCall> {
    match (&in_file, in_flag) {
        (Some(file), Some(flag)) if *file != flag => {
            return Err(WrongCall(format!("{setting} is {file} in the schema file, but {flag} in a flag")));
        }
        (None, flag) => *in_file = flag,
        _ => {}
    }
    Ok(())
}

fn require_same<T: PartialEq + Display>(setting: &str, stored: T, wanted: Option<T>) -> Result<()> {
    match wanted {
        Some(wanted) if wanted != stored => bail!("the index's {setting} is {stored}, and cannot change to {wanted}"),
        _ => Ok(()),
    }
}
