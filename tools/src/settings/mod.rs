//! What the flags and the schema file say about an index.

mod draft;
mod field;
mod file;
mod measure;
mod ordinary;
mod sample;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use pivotry::{Analyser, KeyKind, Medium, Method, Schema, SchemaBuilder, Searcher};
use serde::{Deserialize, Serialize};

pub use self::draft::{distances, field_of_bare, kind_in_records, measure, measures};
pub use self::field::FieldSettings;
pub use self::measure::Measure;
use self::ordinary::Declaration;
pub use self::sample::{Examples, Visit};
use crate::arguments::{ForField, WrongCall, require_distinct_fields};
use crate::keys;

/// The `DISTANCE[:METHOD]` of `--similar`.
#[derive(Clone)]
struct DistanceAndMethod(Measure, Option<Method>);

impl FromStr for DistanceAndMethod {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        // A model's folder may have a colon.
        Ok(match text.rsplit_once(':').filter(|(_, method)| !method.contains(')')) {
            Some((distance, method)) => Self(distance.parse()?, Some(method.parse()?)),
            None => Self(text.parse()?, None),
        })
    }
}

#[derive(Default, clap::Args)]
pub struct SettingFlags {
    /// A field to search by similarity. Distances: l2, l1, linf, lp(p=0.5), cosine, angular, dot, quadratic, hamming,
    /// kl, reverse-kl, js, hellinger, chi2, emd, jaccard, levenshtein, normalized-levenshtein, hausdorff, sqfd,
    /// tree-edit. For time series: z-euclidean, dtw(band=0.1). For pictures: image, sub-image. For pictures or sentences: model(NAME). Methods: auto, sketch-lists, inverted-file, napp, mi-file, pp-index, surrogate-text, m-index, ppp-codes, permutation-scan, lsh, scan
    #[arg(long, value_name = "FIELD=DISTANCE[:METHOD]")]
    similar: Vec<ForField<DistanceAndMethod>>,
    /// Declare an ordinary field, which then refuses other values. Types: text, text:LANGUAGE, keyword, integer, float,
    /// boolean, date, json, undeclared
    #[arg(long, value_name = "FIELD=TYPE")]
    field: Vec<ForField<Declaration>>,
    /// Match words by their stems in this language, such as english or german [default: plain]
    #[arg(long)]
    language: Option<Analyser>,
    /// Make every similarity field as small as it can be, at some cost in speed
    #[arg(long)]
    compact: bool,
    /// A TOML file of settings, for what flags cannot say
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
}

impl SettingFlags {
    pub fn name_a_file(&self) -> bool {
        self.schema.is_some()
    }
}

/// Whatever is left unsaid comes from the index, or else from the data.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// With automatic keys, the field in which a record may bring its own.
    pub(crate) key: Option<String>,
    pub(crate) key_type: Option<KeyKind>,
    /// Automatic keys go on after this one.
    pub(crate) highest_key: Option<i64>,
    /// The field that an export wrote to an array.
    pub(crate) array_field: Option<String>,
    /// The analyser of undeclared strings, and of the texts that name none.
    pub(crate) language: Option<Analyser>,
    #[serde(with = "file::in_order", skip_serializing_if = "Vec::is_empty")]
    pub(crate) fields: Vec<(String, Declaration)>,
    #[serde(with = "file::in_order")]
    pub(crate) similar: Vec<(String, FieldSettings)>,
    /// Whether a flag asks that every field be compact.
    #[serde(skip)]
    pub(crate) all_compact: bool,
}

impl Settings {
    /// Joins the flags to the schema file, which they must not contradict.
    pub(crate) fn gather(flags: &SettingFlags, key: Option<&str>) -> Result<Self> {
        let SettingFlags { similar, field: fields, language, compact, schema: file } = flags;
        require_distinct_fields("--field", fields)?;
        require_distinct_fields("--similar", similar)?;
        let mut settings = match file {
            Some(path) => Self::read_file(path)?,
            None => Self::default(),
        };
        join("the key", &mut settings.key, key.map(str::to_owned))?;
        join("the language", &mut settings.language, *language)?;
        for ForField { field, value } in fields {
            let mut in_file = settings.declaration(field);
            settings.fields.extend(in_file.is_none().then(|| (field.clone(), *value)));
            join(&format!("the type of {field:?}"), &mut in_file, Some(*value))?;
        }
        for ForField { field, .. } in similar {
            if settings.field(field).is_none() {
                settings.similar.push((field.clone(), FieldSettings::default()));
            }
        }
        for (name, known) in &mut settings.similar {
            let flag = similar.iter().find(|flag| flag.field == *name).map(|flag| &flag.value);
            join(&format!("the distance of {name:?}"), &mut known.distance, flag.map(|flag| flag.0.clone()))?;
            join(&format!("the method of {name:?}"), &mut known.method, flag.and_then(|flag| flag.1))?;
            join(&format!("compact for {name:?}"), &mut known.compact, compact.then_some(true))?;
        }
        settings.all_compact = *compact;
        Ok(settings.with_distinct_key()?)
    }

    fn with_distinct_key(self) -> Result<Self, WrongCall> {
        if let Some(key) = self.key.as_ref().filter(|key| self.field(key).is_some()) {
            return Err(WrongCall(format!("the field {key:?} cannot be both the key and a similarity field")));
        }
        if let Some(key) = self.key.as_ref().filter(|key| self.declared().any(|(name, _)| name == *key)) {
            return Err(WrongCall(format!(
                "the field {key:?} is the key, so it cannot be declared as an ordinary field"
            )));
        }
        Ok(self)
    }

    pub(crate) fn read_file(path: &Path) -> Result<Self> {
        Self::read(path).with_context(|| path.display().to_string())
    }

    /// All the settings of an index, whose records have their keys in the field `key`.
    pub(crate) fn of(searcher: &Searcher, key: &str, array_field: Option<&str>) -> Result<Self> {
        let schema = searcher.schema();
        let fields = schema.similarities().map(|(name, field)| Ok((name.to_owned(), FieldSettings::of(field)?)));
        Ok(Self {
            key: Some(key.to_owned()),
            key_type: Some(schema.key_kind()),
            highest_key: searcher.highest_key().filter(|_| schema.key_kind() == KeyKind::Automatic),
            array_field: array_field.map(str::to_owned),
            language: Some(schema.analyser()).filter(|&analyser| analyser != Analyser::Plain),
            fields: ordinary::declarations(schema),
            similar: fields.collect::<Result<_>>()?,
            all_compact: false,
        })
    }

    pub(crate) fn field(&self, name: &str) -> Option<&FieldSettings> {
        self.similar.iter().find(|(known, _)| known == name).map(|(_, field)| field)
    }

    /// Whether they name a field that is made from pictures.
    pub(crate) fn take_pictures(&self) -> Result<bool> {
        for (_, field) in &self.similar {
            if let Some(Measure::Made(maker, _)) = &field.distance
                && maker.similarity()?.recipe().is_some_and(|recipe| recipe.medium() == Medium::Pictures)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Refuses keys that an existing index does not have.
    pub(crate) fn check_keys(&self, schema: &Schema) -> Result<()> {
        let keys = keys::describe(schema);
        let same_type = self.key_type.is_none_or(|kind| kind == schema.key_kind());
        ensure!(same_type, "the index's keys are {keys}, and their type cannot change");
        if let Some(key) = self.key.as_ref().filter(|_| self.key_type != Some(KeyKind::Automatic)) {
            ensure!(schema.key_field() == Some(key), "the index's keys are {keys}, and cannot change to {key:?}");
        }
        Ok(())
    }

    /// Refuses settings that the fields of an existing index do not have.
    pub(crate) fn check_fields(&self, schema: &Schema) -> Result<()> {
        for (name, stored) in schema.similarities() {
            let unnamed = FieldSettings::unnamed(self.all_compact);
            let checked = self.field(name).unwrap_or(&unnamed).check_against(stored);
            checked.with_context(|| format!("field {name:?} cannot change without `pivotry reindex`"))?;
        }
        self.check_ordinary_fields(schema)
    }
}

/// A schema that has only its keys so far.
pub fn keyed(field: Option<&str>, kind: KeyKind) -> SchemaBuilder {
    match (field, kind) {
        (Some(field), KeyKind::Text) => Schema::builder().text_key(field),
        (Some(field), KeyKind::Integer) => Schema::builder().integer_key(field),
        _ => Schema::builder(),
    }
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
