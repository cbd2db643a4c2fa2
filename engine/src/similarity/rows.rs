//! From a field's objects to rows, and back.

use std::borrow::Cow;

use pivotry_codecs::vectors::Encoding;

use super::{Element, Kind, Similarity, Unfit};
use crate::Object;

/// The row of a query that fits its field.
#[derive(Clone)]
pub(crate) enum Query<'a> {
    Floats(Cow<'a, [f32]>),
    Bytes(Vec<u8>),
}

impl Query<'_> {
    /// Takes a row from bytes at any alignment.
    pub(super) fn copy_of(row: &[u8], kind: Kind) -> Query<'static> {
        if kind == Kind::Vector {
            Query::Floats(bytemuck::pod_collect_to_vec(row).into())
        } else {
            Query::Bytes(row.to_vec())
        }
    }

    pub(crate) fn row(&self) -> &[u8] {
        match self {
            Self::Floats(values) => bytemuck::cast_slice(values),
            Self::Bytes(bytes) => bytes,
        }
    }

    pub(crate) fn into_owned(self) -> Query<'static> {
        match self {
            Self::Floats(values) => Query::Floats(values.into_owned().into()),
            Self::Bytes(bytes) => Query::Bytes(bytes),
        }
    }
}

impl Similarity {
    /// Appends what is stored of the object. For a vector, that is its values in the field's element type.
    pub(crate) fn encode(&self, object: &Object, row: &mut Vec<u8>) -> Result<(), Unfit> {
        match self.encoding() {
            Some(encoding) => self.values(object, encoding).map(|values| encoding.encode(&values, row)),
            None => self.space()?.encode(object, row),
        }
    }

    pub(crate) fn decode(&self, row: &[u8]) -> Object<'static> {
        match (self.space(), self.element()) {
            (Ok(space), _) if self.kind() != Kind::Vector => space.decode(row),
            (_, Element::F32) => Object::F32(bytemuck::pod_collect_to_vec(row).into()),
            (_, Element::F16) => Object::F16(bytemuck::pod_collect_to_vec(row).into()),
            (_, Element::U8) => Object::U8(bytemuck::pod_collect_to_vec(row).into()),
            (_, Element::I8) => Object::I8(bytemuck::pod_collect_to_vec(row).into()),
        }
    }

    pub(crate) fn query<'a>(&self, object: &'a Object) -> Result<Query<'a>, Unfit> {
        if self.kind() == Kind::Vector {
            return self.values(object, Encoding::F32).map(Query::Floats);
        }
        let mut row = Vec::new();
        self.encode(object, &mut row)?;
        self.space()?.check_query(&row).map(|()| Query::Bytes(row))
    }

    /// The encoding of the rows that [`Self::encode`] writes, if they are vectors.
    pub(super) fn encoding(&self) -> Option<Encoding> {
        (self.kind() == Kind::Vector).then_some(match self.element() {
            Element::F32 => Encoding::F32,
            Element::F16 => Encoding::F16,
            Element::U8 => Encoding::U8,
            Element::I8 => Encoding::I8,
        })
    }

    fn values<'a>(&self, object: &'a Object, encoding: Encoding) -> Result<Cow<'a, [f32]>, Unfit> {
        let values = object.to_values(self.width(), encoding, self.element())?;
        self.space()?.check(&values).map(|()| values)
    }
}

impl Object<'_> {
    /// The values of a dense vector, if there are `width` and `encoding` holds them. Messages call it `element`.
    pub(crate) fn to_values(
        &self,
        width: usize,
        encoding: Encoding,
        element: Element,
    ) -> Result<Cow<'_, [f32]>, Unfit> {
        let mut values = self.to_f32s().ok_or_else(|| Unfit::wrong_kind(self, "a dense vector"))?;
        if self.len() != width {
            let values = if self.len() == 1 { "value" } else { "values" };
            return Err(Unfit::new(format!("it has {} {values}, but the field takes {width}", self.len())));
        }
        if encoding.holds(&values) {
            return Ok(values);
        }
        for (at, (value, given)) in values.to_mut().iter_mut().zip(self.to_f64s()).enumerate() {
            if !encoding.holds(&[*value]) {
                // A whole number has one zero, and `-0.0` is a way to write it.
                *value += 0.0;
            }
            let cause = match encoding.holds(&[*value]) {
                true => continue,
                false if !given.is_finite() => format!("{given}, not a finite number"),
                false if !value.is_finite() => format!("{given:e}, which is too large for f32"),
                false => format!("{value:?}, which the field's type, {element}, cannot hold exactly"),
            };
            return Err(Unfit::new(format!("its value at index {at} is {cause}")));
        }
        Ok(values)
    }
}
