//! The settings of one similarity field, and the field that they make.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use pivotry::{Distance, Element, Kind, Method, Object, Permutations, Recipe, Similarity};
use serde::{Deserialize, Serialize};

use super::measure::{Maker, Measure};
use super::sample::{Examples, pin_pivots};
use crate::extraction::own_objects_field;
use crate::input;

/// Where a serialised [`Similarity`] has its pinned pivots. No method gives them out.
const PIVOTS: &str = "pivots";

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct FieldSettings {
    pub(super) distance: Option<Measure>,
    /// Of the model that made an exported field.
    model_digest: Option<String>,
    pub(super) method: Option<Method>,
    sparse: Option<bool>,
    element: Option<Element>,
    width: Option<usize>,
    pub(super) compact: Option<bool>,
    pub(super) matrix: Option<Vec<Vec<f64>>>,
    /// Holds the matrix, and is found from the schema file's folder.
    pub(super) matrix_file: Option<PathBuf>,
    /// Stored rows in Base64.
    pinned_pivots: Option<Vec<String>>,
    permutations: Option<Permutations>,
}

impl FieldSettings {
    /// What `--compact` says of a field that is not named.
    pub fn unnamed(compact: bool) -> Self {
        Self { compact: compact.then_some(true), ..Self::default() }
    }

    /// The settings that make this field again, whatever the data.
    pub(super) fn of(field: &Similarity) -> Result<Self> {
        let is_given = field.recipe().is_none();
        Ok(Self {
            distance: Some(Measure::of(field)),
            model_digest: model_digest(field),
            method: Some(field.method()),
            sparse: (field.kind() == Kind::Sparse).then_some(true),
            element: (is_given && field.kind() == Kind::Vector).then(|| field.element()),
            width: Some(field.width()).filter(|&width| is_given && width > 0),
            compact: Some(field.is_compact()),
            matrix: field.matrix().map(<[_]>::to_vec),
            matrix_file: None,
            pinned_pivots: serde_json::from_value(serde_json::to_value(field)?[PIVOTS].take())?,
            permutations: Some(field.permutations()).filter(|&settings| settings != Permutations::default()),
        })
    }

    pub fn check_against(&self, stored: &Similarity) -> Result<()> {
        match (&self.distance, stored.recipe()) {
            // One folder has many spellings.
            (Some(Measure::Made(maker @ Maker::Model(_), source)), Some(Recipe::Model { .. })) => {
                let is_same = model_digest(&maker.similarity()?) == model_digest(stored);
                ensure!(is_same && source.as_deref() == stored.source(), "it was made by {}", Measure::of(stored));
            }
            _ => require_same("distance", Measure::of(stored), self.distance.clone())?,
        }
        self.require_model_of(stored)?;
        require_same("method", stored.method(), self.method)?;
        require_same("setting sparse", stored.kind() == Kind::Sparse, self.sparse)?;
        require_same("element type", stored.element(), self.element)?;
        require_same("width", stored.width(), self.width)?;
        require_same("setting compact", stored.is_compact(), self.compact)?;
        let same_matrix = self.matrix.as_deref().is_none_or(|matrix| Some(matrix) == stored.matrix());
        ensure!(same_matrix, "it has another matrix");
        let same_permutations = self.permutations.is_none_or(|wanted| wanted == stored.permutations());
        ensure!(same_permutations, "it has other settings for its permutations");
        let same_pivots = self.pinned_pivots.is_none() || self.pinned_pivots == Self::of(stored)?.pinned_pivots;
        ensure!(same_pivots, "it has other pinned pivots");
        Ok(())
    }

    /// Completes the settings from a field that is to change, with those of its own that still make sense.
    pub fn over(self, stored: &Similarity) -> Result<Self> {
        let old = Self::of(stored)?;
        // Naming a model again takes it as it is now.
        let model_digest = self.model_digest.or(old.model_digest.filter(|_| self.distance.is_none()));
        let distance = match self.distance {
            Some(Measure::Made(maker, None)) => Some(Measure::Made(maker, stored.source().map(str::to_owned))),
            stated => stated.or(old.distance.clone()),
        };
        let method = self.method.or(old.method);
        let same_kind = distance.as_ref().map(Measure::kind) == old.distance.as_ref().map(Measure::kind);
        let (same_distance, same_method) = (distance == old.distance, method == old.method);
        let matrix = self.matrix.or(old.matrix.clone().filter(|_| same_distance));
        let permutations = self.permutations.or(old.permutations.filter(|_| same_method));
        let same_pivots = same_distance && same_method && matrix == old.matrix && permutations == old.permutations;
        // Naming the method again asks for pivots that suit the data as it is now.
        let same_pivots = same_pivots && self.method != Some(Method::SurrogateText);
        Ok(Self {
            distance,
            model_digest,
            method,
            sparse: self.sparse.or(old.sparse.filter(|_| same_kind)),
            element: self.element.or(old.element.filter(|_| same_kind)),
            width: self.width.or(old.width.filter(|_| same_kind)),
            compact: self.compact.or(old.compact),
            matrix,
            matrix_file: None,
            pinned_pivots: self.pinned_pivots.or(old.pinned_pivots.filter(|_| same_pivots)),
            permutations,
        })
    }

    /// Whether it needs no examples.
    pub(super) fn is_complete(&self) -> bool {
        !self.lacks_width() && (self.method != Some(Method::SurrogateText) || self.pinned_pivots.is_some())
    }

    fn lacks_width(&self) -> bool {
        let has_width =
            matches!(self.distance.as_ref().and_then(Measure::kind), Some(Kind::Vector | Kind::Bits | Kind::Points));
        has_width && self.width.is_none() && self.sparse != Some(true)
    }

    /// Complete settings that are valid if any data could make these so.
    pub(super) fn with_any_shape(&self) -> Self {
        let any_width = self.lacks_width().then(|| self.matrix.as_ref().map_or(1, Vec::len));
        let method = match self.method {
            Some(Method::SurrogateText) if self.pinned_pivots.is_none() => Some(Method::Napp),
            // It is for sparse vectors, which they may prove to be.
            Some(Method::InvertedFile) if self.lacks_width() => None,
            method => method,
        };
        Self { width: self.width.or(any_width), method, ..self.clone() }
    }

    /// What a record calls the field's vectors, or else their source.
    pub(super) fn name_in_records(&self, name: &str, of_vectors: bool) -> String {
        match &self.distance {
            Some(Measure::Made(_, None)) if of_vectors => own_objects_field(name),
            Some(Measure::Made(_, Some(source))) if !of_vectors => source.clone(),
            _ => name.to_owned(),
        }
    }

    /// The field called `name`. Its examples supply the shape and the pivots, unless those are given.
    pub fn similarity(self, name: &str, examples: &dyn Examples) -> Result<Similarity> {
        let mut similarity = match self.distance.as_ref().with_context(|| format!("field {name:?} has no distance"))? {
            Measure::Given(distance) => self.given(name, *distance, examples)?,
            Measure::Custom(distance) => Similarity::custom(distance),
            Measure::Made(maker, source) => {
                let is_plain = self.sparse.is_none() && self.element.is_none() && self.width.is_none();
                ensure!(is_plain, "field {name:?} makes its own objects, so it takes no width, element or sparse");
                let made = maker.similarity()?;
                self.require_model_of(&made).with_context(|| format!("field {name:?}"))?;
                source.iter().filter(|&source| source != name).fold(made, Similarity::with_source)
            }
        };
        let own_method = similarity.method();
        similarity = similarity.with_method(self.method.unwrap_or(own_method));
        similarity = similarity.with_compact(self.compact.unwrap_or_default());
        similarity = self.element.into_iter().fold(similarity, Similarity::with_element);
        similarity = self.matrix.into_iter().fold(similarity, Similarity::with_matrix);
        similarity = self.permutations.into_iter().fold(similarity, Similarity::with_permutations);
        match self.pinned_pivots {
            Some(rows) => {
                let mut members = serde_json::to_value(similarity)?;
                members[PIVOTS] = rows.into();
                serde_json::from_value(members).with_context(|| format!("field {name:?}: pinned-pivots"))
            }
            None if similarity.method() == Method::SurrogateText => pin_pivots(similarity, name, examples),
            None => Ok(similarity),
        }
    }

    fn require_model_of(&self, field: &Similarity) -> Result<()> {
        let is_same = self.model_digest.is_none() || self.model_digest == model_digest(field);
        ensure!(is_same, "{} is no longer the model that made its objects", Measure::of(field));
        Ok(())
    }

    fn given(&self, name: &str, distance: Distance, examples: &dyn Examples) -> Result<Similarity> {
        Ok(match (distance.kind(), self.sparse) {
            (_, Some(true)) => {
                ensure!(self.width.is_none(), "field {name:?} is sparse, and so has no width");
                Similarity::sparse(distance)
            }
            (Kind::Vector | Kind::Bits | Kind::Points, _) => self.shaped(name, distance, examples)?,
            _ => Similarity::vectors(distance, self.width.unwrap_or_default()),
        })
    }

    /// The similarity of objects that have a width, or may prove to be sparse.
    fn shaped(&self, name: &str, distance: Distance, examples: &dyn Examples) -> Result<Similarity> {
        let may_be_sparse =
            matches!(distance, Distance::Cosine | Distance::Dot) && self.width.is_none() && self.sparse.is_none();
        let mut shaped = self.width.map(|width| Similarity::vectors(distance, width));
        examples.scan(if may_be_sparse { Kind::Sparse } else { distance.kind() }, &mut |object, _| {
            shaped = Some(match object {
                Object::Sparse { .. } if may_be_sparse => Similarity::sparse(distance),
                _ => with_shape_of(&object, distance, self.width).with_context(|| format!("field {name:?}"))?,
            });
            Ok(ControlFlow::Break(()))
        })?;
        shaped.map_or_else(|| bail!(examples.lack("to show its width")?), Ok)
    }
}

fn model_digest(field: &Similarity) -> Option<String> {
    if let Recipe::Model { digest, .. } = field.recipe()? { Some(digest.clone()) } else { None }
}

fn with_shape_of(object: &Object<'_>, distance: Distance, stated_width: Option<usize>) -> Result<Similarity> {
    let (width, element) = match object {
        Object::Points { width, .. } => (*width, None),
        Object::F16(values) => (values.len(), Some(Element::F16)),
        Object::U8(values) => (values.len(), Some(Element::U8)),
        Object::I8(values) => (values.len(), Some(Element::I8)),
        Object::F32(_) | Object::F64(_) => (object.len(), None),
        Object::Sparse { .. } => {
            bail!(
                "it is a sparse vector, which goes with cosine or dot and has no width; for {distance}, make it dense"
            )
        }
        Object::Text(_) => bail!("it is a string, and {distance} takes {}", input::form(distance.kind())),
        _ => bail!("it is a set, and {distance} takes {}", input::form(distance.kind())),
    };
    let max_width = Similarity::MAX_WIDTH;
    ensure!((1..=max_width).contains(&width), "a vector has from 1 to {max_width} values, not {width}");
    let similarity = Similarity::vectors(distance, stated_width.unwrap_or(width));
    Ok(element.filter(|_| distance.kind() == Kind::Vector).into_iter().fold(similarity, Similarity::with_element))
}

fn require_same<T: PartialEq + Display>(setting: &str, stored: T, wanted: Option<T>) -> Result<()> {
    match wanted {
        Some(wanted) if wanted != stored => bail!("its {setting} is {stored}, not {wanted}"),
        _ => Ok(()),
    }
}
