//! An index that is created before its first documents, which will settle what its settings leave unsaid.

use anyhow::{Context, Result, ensure};
use pivotry::{Error, KeyKind, Kind, Schema, Searcher};
use serde_json::Value;

use super::{Measure, Settings, keyed};
use crate::extraction::{objects_field, source_field};
use crate::input::arrow::spelling::without_nulls;

impl Settings {
    /// Reads the JSON form of a schema file. In it, a similarity field may be just its `DISTANCE[:METHOD]`.
    pub fn from_json(mut json: Value) -> Result<Self> {
        for (name, field) in json.get_mut("similar").and_then(Value::as_object_mut).into_iter().flatten() {
            if let Value::String(text) = field {
                let super::DistanceAndMethod(distance, method) =
                    text.parse().with_context(|| format!("field {name:?}"))?;
                *field = serde_json::json!({"distance": distance, "method": method});
            }
        }
        let settings: Self = serde_path_to_error::deserialize(json)?;
        ensure!(settings.similar.iter().all(|(_, field)| field.matrix_file.is_none()), "give the matrix itself");
        Ok(settings.with_distinct_key()?)
    }

    /// The JSON form of those that make this index again, without its keys' history.
    pub fn json_of(searcher: &Searcher) -> Result<Value> {
        let schema = searcher.schema();
        let settled = || {
            Self::of(searcher, "", None).map(|all| Self {
                key: schema.key_field().map(str::to_owned),
                highest_key: None,
                ..all
            })
        };
        Ok(without_nulls(serde_json::to_value(Self::drafted(schema)?.map_or_else(settled, Ok)?)?))
    }

    /// Refuses `others` that state anything which these do not.
    pub(crate) fn require_same(&self, others: &Self) -> Result<()> {
        fn is_within(part: &Value, whole: &Value) -> bool {
            match part.as_object() {
                Some(members) => members.iter().all(|(name, member)| is_within(member, &whole[name])),
                None => part.is_null() || part == whole,
            }
        }
        let own = without_nulls(serde_json::to_value(self)?);
        ensure!(is_within(&serde_json::to_value(others)?, &own), "the index was created with other settings: {own}");
        Ok(())
    }

    /// Those that wait in a draft.
    pub(crate) fn drafted(schema: &Schema) -> Result<Option<Self>> {
        schema.draft().map(serde_json::from_str).transpose().context("the index's draft of a schema cannot be read")
    }

    /// Whether a schema can be made without data.
    pub(crate) fn are_complete(&self) -> bool {
        (self.key.is_none() || self.key_type.is_some()) && self.similar.iter().all(|(_, field)| field.is_complete())
    }

    /// A schema that keeps them and has only their ordinary fields, once they have proved to make sense for some data.
    pub(crate) fn draft(&self, make: impl Fn(&Self) -> Result<Schema>) -> Result<Schema> {
        let similar = self.similar.iter().map(|(name, field)| (name.clone(), field.with_any_shape())).collect();
        let key_type = self.key_type.or(self.key.as_ref().map(|_| KeyKind::Text));
        let trial = make(&Self { key_type, similar, ..self.clone() })?;
        let schema = keyed(trial.key_field(), trial.key_kind()).analyser(trial.analyser());
        let schema = trial.fields().fold(schema, |schema, (name, field_type)| schema.field(name, field_type));
        Ok(schema.draft(serde_json::to_string(self)?).build()?)
    }
}

/// Each similarity field that a schema has or awaits.
pub fn measures(schema: &Schema) -> Result<Vec<(String, Measure)>> {
    Ok(match Settings::drafted(schema)? {
        Some(drafted) => {
            drafted.similar.into_iter().filter_map(|(name, field)| Some((name, field.distance?))).collect()
        }
        None => schema.similarities().map(|(name, field)| (name.to_owned(), Measure::of(field))).collect(),
    })
}

/// That of one.
pub fn measure(schema: &Schema, field: &str) -> Result<Measure> {
    let (known, mut measures): (Vec<_>, Vec<_>) = measures(schema)?.into_iter().unzip();
    let place = known.iter().position(|name| name == field);
    Ok(measures.swap_remove(place.ok_or_else(|| Error::UnknownField { field: field.to_owned(), known })?))
}

/// Each similarity field that a schema has or awaits, with its distance as settings spell it.
pub fn distances(schema: &Schema) -> Result<Vec<(String, String)>> {
    Ok(measures(schema)?.into_iter().map(|(name, measure)| (name, measure.to_string())).collect())
}

/// What a record gives a field of this distance.
pub fn kind_in_records(distance: &str) -> Result<Kind> {
    Ok(match distance.parse()? {
        Measure::Given(distance) => distance.kind(),
        Measure::Custom(_) => Kind::Bytes,
        Measure::Made(..) => Kind::Text,
    })
}

/// The field that takes objects which come without a name: vectors, or else strings and the like.
pub fn field_of_bare(schema: &Schema, are_vectors: bool) -> Result<String> {
    let names = match Settings::drafted(schema)? {
        Some(drafted) => drafted.similar.iter().map(|(name, field)| field.name_in_records(name, are_vectors)).collect(),
        None => Vec::from_iter(schema.similarities().map(|(name, field)| {
            if are_vectors { objects_field(schema, name).into_owned() } else { source_field(name, field).to_owned() }
        })),
    };
    let fault = |names| {
        anyhow::anyhow!("bare objects need an index with one similarity field, and this has {names:?}; name theirs")
    };
    <[String; 1]>::try_from(names).map(|[only]| only).map_err(fault)
}
