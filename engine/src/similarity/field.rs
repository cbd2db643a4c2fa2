use std::fmt;
use std::sync::{Arc, OnceLock};

use pivotry_codecs::vectors;
use serde::{Deserialize, Serialize};

use super::permutations::Pivots;
use super::settings::Pins;
use super::{Distance, Element, Kind, Method, Permutations, Recipe, finders};
use crate::spaces::{self, Space};
use crate::suggestion::did_you_mean;
use crate::{Error, Object};

/// Why an object or a setting is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unfit(Box<str>);

impl Unfit {
    pub(crate) fn new(cause: String) -> Self {
        Self(cause.into())
    }

    /// `name` is not among those `known` of something.
    pub(crate) fn unknown(name: &str, noun: &str, known: &[&str]) -> Self {
        let hint = did_you_mean(name, known.iter().copied());
        Self::new(format!("{name:?} is not {noun}{hint}; use one of {}", known.join(", ")))
    }

    pub(crate) fn wrong_kind(object: &Object, wanted: &str) -> Self {
        Self::new(format!("it is {}, but the field takes {wanted}", object.noun()))
    }
}

/// What a similarity field holds, and how it is searched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Similarity {
    distance: Distance,
    kind: Kind,
    width: usize,
    element: Element,
    method: Method,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    matrix: Option<Arc<[Vec<f64>]>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    compact: bool,
    #[serde(default, skip_serializing_if = "Permutations::is_default")]
    permutations: Permutations,
    #[serde(default, skip_serializing_if = "Pins::is_empty")]
    pub(super) pivots: Pins,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recipe: Option<Recipe>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    #[serde(skip)]
    space: Derived<Result<Arc<dyn Space>, Unfit>>,
    #[serde(skip)]
    pub(super) prepared_pivots: Derived<Arc<Pivots>>,
}

/// Made from the settings on first use, and no part of them.
#[derive(Clone)]
pub(super) struct Derived<T>(pub(super) OnceLock<T>);

impl<T> Default for Derived<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> PartialEq for Derived<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> fmt::Debug for Derived<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("_")
    }
}

impl Similarity {
    /// The most values that a vector may have.
    pub const MAX_WIDTH: usize = vectors::MAX_WIDTH;

    /// The most rows of a matrix.
    pub const MAX_MATRIX: usize = pivotry_codecs::distances::Ground::MAX_BINS;

    /// Objects that have no width: strings, trees, sets or series.
    pub fn new(distance: Distance) -> Self {
        Self::vectors(distance, 0)
    }

    /// Vectors or histograms of `width` single floats, `width` bytes of packed bits, or points of `width` coordinates.
    pub fn vectors(distance: Distance, width: usize) -> Self {
        let kind = distance.kind();
        let element = if kind == Kind::Bits { Element::U8 } else { Element::F32 };
        let (name, matrix, compact, permutations, pivots, space, prepared_pivots) = Default::default();
        Self {
            distance,
            kind,
            width,
            element,
            method: Method::Auto,
            name,
            matrix,
            compact,
            permutations,
            pivots,
            recipe: None,
            source: None,
            space,
            prepared_pivots,
        }
    }

    /// Vectors under [`Distance::L2`].
    pub fn l2(width: usize) -> Self {
        Self::vectors(Distance::L2, width)
    }

    /// Vectors under [`Distance::Cosine`].
    pub fn cosine(width: usize) -> Self {
        Self::vectors(Distance::Cosine, width)
    }

    /// Vectors under [`Distance::Dot`].
    pub fn dot(width: usize) -> Self {
        Self::vectors(Distance::Dot, width)
    }

    /// Sparse vectors under [`Distance::Cosine`] or [`Distance::Dot`].
    pub fn sparse(distance: Distance) -> Self {
        Self { kind: Kind::Sparse, ..Self::new(distance) }
    }

    /// Bytes under the distance that [`register_distance`](crate::register_distance) gave this name.
    pub fn custom(name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..Self::new(Distance::Custom) }
    }

    /// Sets the type of a vector's values. A value that it cannot hold exactly is refused.
    pub fn with_element(self, element: Element) -> Self {
        Self { element, ..self.unsettled() }
    }

    /// Sets the method.
    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self.unsettled() }
    }

    /// Sets the form of [`Distance::Quadratic`], or the distances between the bins of [`Distance::Emd`].
    pub fn with_matrix(self, rows: Vec<Vec<f64>>) -> Self {
        Self { matrix: Some(rows.into()), ..self.unsettled() }
    }

    /// Trades speed for size: objects are compressed, and sketch lists hold each once.
    pub fn with_compact(self, compact: bool) -> Self {
        Self { compact, ..self.unsettled() }
    }

    /// Sets what the permutation methods would otherwise choose.
    pub fn with_permutations(self, permutations: Permutations) -> Self {
        Self { permutations, ..self.unsettled() }
    }

    /// Records what makes the objects. An ordinary field may then have the same name, and hold what they were made from.
    pub fn with_recipe(self, recipe: Recipe) -> Self {
        Self { recipe: Some(recipe), ..self }
    }

    /// Records that the objects are made from an ordinary field of another name.
    pub fn with_source(self, field: impl Into<String>) -> Self {
        Self { source: Some(field.into()), ..self }
    }

    /// What makes the objects, unless they are given as they are.
    pub fn recipe(&self) -> Option<&Recipe> {
        self.recipe.as_ref()
    }

    /// The ordinary field that the objects are made from, if it has another name.
    pub fn source(&self) -> Option<&str> {
        self.source.as_deref()
    }

    /// Whether the ordinary field of the same name holds what the objects are made from.
    pub fn shares_its_name(&self) -> bool {
        self.recipe.is_some() && self.source.is_none()
    }

    /// The distance.
    pub fn distance(&self) -> Distance {
        self.distance
    }

    /// The kind of object.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The values of a vector, the bytes of packed bits or the coordinates of a point. Zero for other kinds.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The type of a vector's values.
    pub fn element(&self) -> Element {
        self.element
    }

    /// The method that was asked for.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The name of a custom distance.
    pub fn custom_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The rows of the matrix, if there is one.
    pub fn matrix(&self) -> Option<&[Vec<f64>]> {
        self.matrix.as_deref()
    }

    /// Whether size comes before speed.
    pub fn is_compact(&self) -> bool {
        self.compact
    }

    /// The settings of the permutation methods.
    pub fn permutations(&self) -> Permutations {
        self.permutations
    }

    pub(crate) fn validate(&self) -> Result<(), Unfit> {
        self.permutations.validate()?;
        finders::validate(self, self.space()?.as_ref())
    }

    pub(crate) fn space(&self) -> Result<&Arc<dyn Space>, Unfit> {
        let space = self.space.0.get_or_init(|| self.validate_shape().and_then(|()| spaces::of(self)));
        space.as_ref().map_err(Unfit::clone)
    }

    /// Fails if the field called `field` has a custom distance that is not registered.
    pub(crate) fn require_distance(&self, field: &str) -> Result<(), Error> {
        let missing = self.space().ok().and_then(|space| space.missing());
        missing.map_or(Ok(()), |name| Err(Error::MissingDistance { field: field.to_owned(), name: name.to_owned() }))
    }

    /// Says how the field called `name` differs from what is `wanted`.
    pub(crate) fn difference(&self, name: &str, wanted: &Self) -> String {
        match (self.to_string(), wanted.to_string()) {
            (own, wanted) if own != wanted => format!("field {name:?} is {own}, not {wanted}"),
            _ => format!(
                "field {name:?} has another matrix, model or source, other pivots or other permutation settings"
            ),
        }
    }

    /// The first setting by which this field's objects cannot be measured against those of `other`.
    pub(crate) fn first_other_measure(&self, other: &Self) -> Option<&'static str> {
        let recipes_differ = match (&self.recipe, &other.recipe) {
            (Some(Recipe::Model { digest: own, .. }), Some(Recipe::Model { digest, .. })) => own != digest,
            (Some(own), Some(recipe)) => own != recipe,
            // Vectors that were given as they are may have come from anywhere.
            _ => false,
        };
        let settings = [
            (recipes_differ, "what made their objects"),
            ((self.distance, &self.name) != (other.distance, &other.name), "their distance"),
            (self.kind != other.kind, "their kind of object"),
            (self.width != other.width, "their width"),
            (self.matrix != other.matrix, "their matrix"),
        ];
        settings.into_iter().find_map(|(differs, setting)| differs.then_some(setting))
    }

    /// Rises as the distance falls.
    pub(crate) fn score(&self, distance: f64) -> f64 {
        match self.distance {
            Distance::Cosine | Distance::Angular | Distance::Jaccard | Distance::NormalizedLevenshtein => {
                1.0 - distance
            }
            Distance::Dot | Distance::Custom => 0.0 - distance,
            _ => 1.0 / (1.0 + distance),
        }
    }

    /// Forgets what was derived from the settings, since one is about to change.
    pub(super) fn unsettled(self) -> Self {
        Self { space: Derived::default(), prepared_pivots: Derived::default(), ..self }
    }

    fn validate_shape(&self) -> Result<(), Unfit> {
        let (distance, width, kind) = (self.distance.validate()?, self.width, self.kind);
        let sparse = kind == Kind::Sparse && matches!(distance, Distance::Cosine | Distance::Dot);
        let has_width = matches!(kind, Kind::Vector | Kind::Bits | Kind::Points);
        let fault = match self.matrix() {
            _ if kind != distance.kind() && !sparse => {
                format!("{distance} does not measure objects of the kind {kind}")
            }
            _ if has_width && !(1..=Self::MAX_WIDTH).contains(&width) => {
                format!("a vector has from 1 to {} values, not {width}", Self::MAX_WIDTH)
            }
            _ if !has_width && width > 0 => format!("objects of the kind {kind} have no width"),
            _ if kind != Kind::Vector && self.element != Self::new(distance).element => {
                format!("only dense vectors have a choice of element type, not objects of the kind {kind}")
            }
            _ if kind == Kind::Series
                && !(matches!(self.method, Method::Auto | Method::Scan) && self.pivots.is_empty()) =>
            {
                "pivots cannot find a part of a series, so its method is auto or scan, with none pinned".to_owned()
            }
            _ if (distance == Distance::Custom) == self.custom_name().is_none_or(str::is_empty) => {
                "a custom distance is made in Rust, with Similarity::custom and a name".to_owned()
            }
            None if distance == Distance::Quadratic => "quadratic needs a matrix".to_owned(),
            None => return Ok(()),
            Some(_) if !matches!(distance, Distance::Quadratic | Distance::Emd) => {
                format!("{distance} takes no matrix")
            }
            Some(_) if width > Self::MAX_MATRIX => format!("a matrix has up to {} rows, not {width}", Self::MAX_MATRIX),
            Some(rows) if rows.len() != width || rows.iter().any(|row| row.len() != width) => {
                format!("the matrix must have {width} rows of {width} numbers, as the vectors have {width} values")
            }
            Some(rows) if !rows.iter().flatten().all(|value| value.is_finite()) => {
                "the matrix has a value that is not a finite number".to_owned()
            }
            Some(_) => return Ok(()),
        };
        Err(Unfit::new(fault))
    }
}

impl fmt::Display for Similarity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { distance, kind, width, element, method, .. } = self;
        self.recipe.iter().try_for_each(|recipe| write!(formatter, "{recipe} as "))?;
        match (kind, &self.name) {
            (_, Some(name)) => write!(formatter, "the custom distance {name:?}"),
            (Kind::Vector | Kind::Bits | Kind::Points, _) => {
                write!(formatter, "{distance} over {width} {element} values")
            }
            _ => write!(formatter, "{distance} over the kind {kind}"),
        }?;
        write!(formatter, " (method {method}{})", if self.compact { ", compact" } else { "" })
    }
}
