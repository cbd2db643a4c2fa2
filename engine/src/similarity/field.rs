use std::borrow::Cow;

use pivotry_codecs::vectors::{self, Encoding, Metric};
use serde::{Deserialize, Serialize};

use super::{Distance, Element, Method};
use crate::Object;

/// Why an object or a setting is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unfit(Box<str>);

impl Unfit {
    pub(super) fn new(cause: String) -> Self {
        Self(cause.into())
    }
}

/// What a similarity field holds, and how it is searched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Similarity {
    distance: Distance,
    width: usize,
    element: Element,
    method: Method,
}

/// A query that fits its field.
pub(crate) struct Query<'a> {
    pub(super) metric: Metric,
    pub(super) values: Cow<'a, [f32]>,
}

impl Query<'_> {
    pub(crate) fn into_owned(self) -> Query<'static> {
        Query { metric: self.metric, values: self.values.into_owned().into() }
    }
}

impl Similarity {
    /// The most values that a vector may have.
    pub const MAX_WIDTH: usize = vectors::MAX_WIDTH;

    /// Vectors of `width` single floats.
    pub fn vectors(distance: Distance, width: usize) -> Self {
        Self { distance, width, element: Element::F32, method: Method::Auto }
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

    /// Sets the type of the values. A value that it cannot hold exactly is refused.
    pub fn with_element(self, element: Element) -> Self {
        Self { element, ..self }
    }

    /// Sets the method.
    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// The distance.
    pub fn distance(&self) -> Distance {
        self.distance
    }

    /// The number of values in a vector.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The type of the values.
    pub fn element(&self) -> Element {
        self.element
    }

    /// The method that was asked for.
    pub fn method(&self) -> Method {
        self.method
    }

    pub(crate) fn validate(&self) -> Result<(), Unfit> {
        match self.width {
            1..=Self::MAX_WIDTH => Ok(()),
            width => Err(Unfit::new(format!("a vector has from 1 to {} values, not {width}", Self::MAX_WIDTH))),
        }
    }

    /// Appends the object's row: its values in the field's element type.
    pub(crate) fn encode(&self, object: &Object, row: &mut Vec<u8>) -> Result<(), Unfit> {
        self.encoding().encode(&self.values(object, self.encoding())?, row);
        Ok(())
    }

    pub(crate) fn decode(&self, row: &[u8]) -> Object<'static> {
        match self.element {
            Element::F32 => Object::F32(bytemuck::pod_collect_to_vec(row).into()),
            Element::F16 => Object::F16(bytemuck::pod_collect_to_vec(row).into()),
            Element::U8 => Object::U8(bytemuck::pod_collect_to_vec(row).into()),
            Element::I8 => Object::I8(bytemuck::pod_collect_to_vec(row).into()),
        }
    }

    pub(crate) fn query<'a>(&self, object: &'a Object) -> Result<Query<'a>, Unfit> {
        Ok(Query { metric: self.metric(), values: self.values(object, Encoding::F32)? })
    }

    /// Rises as the distance falls.
    pub(crate) fn score(&self, distance: f64) -> f64 {
        match self.distance {
            Distance::L2 => 1.0 / (1.0 + distance),
            Distance::Cosine => 1.0 - distance,
            Distance::Dot => 0.0 - distance,
        }
    }

    pub(super) fn metric(&self) -> Metric {
        match self.distance {
            Distance::L2 => Metric::L2,
            Distance::Cosine => Metric::Cosine,
            Distance::Dot => Metric::Dot,
        }
    }

    /// The encoding of the rows that [`Self::encode`] writes.
    pub(super) fn encoding(&self) -> Encoding {
        match self.element {
            Element::F32 => Encoding::F32,
            Element::F16 => Encoding::F16,
            Element::U8 => Encoding::U8,
            Element::I8 => Encoding::I8,
        }
    }

    fn values<'a>(&self, object: &'a Object, encoding: Encoding) -> Result<Cow<'a, [f32]>, Unfit> {
        if object.len() != self.width {
            let values = if object.len() == 1 { "value" } else { "values" };
            return Err(Unfit::new(format!("it has {} {values}, but the field takes {}", object.len(), self.width)));
        }
        let mut values = object.to_f32s();
        if encoding.holds(&values) {
            return Ok(values);
        }
        for (at, (value, given)) in values.to_mut().iter_mut().zip(object.to_f64s()).enumerate() {
            if !encoding.holds(&[*value]) {
                // A whole number has one zero, and `-0.0` is a way to write it.
                *value += 0.0;
            }
            let cause = match encoding.holds(&[*value]) {
                true => continue,
                false if !given.is_finite() => format!("{given}, not a finite number"),
                false if !value.is_finite() => format!("{given:e}, which is too large for f32"),
                false => format!("{value:?}, which the field's type, {}, cannot hold exactly", self.element),
            };
            return Err(Unfit::new(format!("its value at index {at} is {cause}")));
        }
        Ok(values)
    }
}
