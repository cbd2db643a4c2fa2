use std::borrow::Cow;

use half::f16;

/// Something that has a distance to others of its kind: a document's value in a similarity field, or a query.
///
/// It converts from a string, and from a slice, array or `Vec` of numbers or strings. It borrows where it can.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Object<'a> {
    /// A vector of single floats.
    F32(Cow<'a, [f32]>),
    /// A vector of doubles, which round once to single floats. Also a series, which keeps them.
    F64(Cow<'a, [f64]>),
    /// A vector of half floats.
    F16(Cow<'a, [f16]>),
    /// A vector of unsigned bytes. Also packed bits, and the object of a custom distance.
    U8(Cow<'a, [u8]>),
    /// A vector of signed bytes.
    I8(Cow<'a, [i8]>),
    /// A string, or a tree such as `{a{b}{c}}`.
    Text(Cow<'a, str>),
    /// A vector of which only some values are given. The others are zero.
    Sparse {
        /// Their places, in any order.
        indices: Cow<'a, [u32]>,
        /// A value for each place.
        values: Cow<'a, [f32]>,
    },
    /// A set of integers, or a series of them.
    Integers(Cow<'a, [i64]>),
    /// A set of strings.
    Strings(Cow<'a, [String]>),
    /// A set of points, or with weights a signature.
    Points {
        /// How many coordinates a point has.
        width: usize,
        /// Those of all the points, one point after another.
        coordinates: Cow<'a, [f32]>,
        /// One for each point, or none at all.
        weights: Cow<'a, [f32]>,
    },
}

/// Builds the same variant from each of its parts, as `$convert` turns them.
macro_rules! map_parts {
    ($object:expr, |$part:ident| $convert:expr) => {
        map_parts!(@ $object, $part, $convert, F32 F64 F16 U8 I8 Text Integers Strings)
    };
    (@ $object:expr, $part:ident, $convert:expr, $($name:ident)*) => {
        match $object {
            $(Object::$name($part) => Object::$name($convert),)*
            Object::Sparse { indices, values } => Object::Sparse {
                indices: { let $part = indices; $convert },
                values: { let $part = values; $convert },
            },
            Object::Points { width, coordinates, weights } => Object::Points {
                width: width.to_owned(),
                coordinates: { let $part = coordinates; $convert },
                weights: { let $part = weights; $convert },
            },
        }
    };
}

impl<'a> Object<'a> {
    /// A sparse vector.
    pub fn sparse(indices: impl Into<Cow<'a, [u32]>>, values: impl Into<Cow<'a, [f32]>>) -> Self {
        Self::Sparse { indices: indices.into(), values: values.into() }
    }

    /// A set of points.
    pub fn points<const WIDTH: usize>(points: &'a [[f32; WIDTH]]) -> Self {
        Self::signature(points, &[])
    }

    /// Points with a weight each.
    pub fn signature<const WIDTH: usize>(points: &'a [[f32; WIDTH]], weights: &'a [f32]) -> Self {
        Self::Points { width: WIDTH, coordinates: points.as_flattened().into(), weights: weights.into() }
    }

    /// The same object, borrowing nothing.
    pub fn into_owned(self) -> Object<'static> {
        map_parts!(self, |part| Cow::Owned(part.into_owned()))
    }

    /// The number of values, members or coordinates, or the bytes of a string.
    pub fn len(&self) -> usize {
        match self {
            Self::F32(values) | Self::Sparse { values, .. } | Self::Points { coordinates: values, .. } => values.len(),
            Self::F64(values) => values.len(),
            Self::F16(values) => values.len(),
            Self::U8(values) => values.len(),
            Self::I8(values) => values.len(),
            Self::Text(text) => text.len(),
            Self::Integers(members) => members.len(),
            Self::Strings(members) => members.len(),
        }
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A dense vector's values as doubles, which hold every one of them exactly. Other objects give none.
    pub fn to_f64s(&self) -> Vec<f64> {
        match self {
            Self::F64(values) => values.to_vec(),
            _ => self.to_f32s().map_or_else(Vec::new, |values| widen(&values)),
        }
    }

    /// The values of a dense vector.
    pub(crate) fn to_f32s(&self) -> Option<Cow<'_, [f32]>> {
        Some(match self {
            Self::F32(values) => Cow::Borrowed(values),
            Self::F64(values) => values.iter().map(|&value| value as f32).collect(),
            Self::F16(values) => Cow::Owned(half::slice::HalfFloatSliceExt::to_f32_vec(&**values)),
            Self::U8(values) => Cow::Owned(widen(values)),
            Self::I8(values) => Cow::Owned(widen(values)),
            _ => return None,
        })
    }

    /// What to call it in a message.
    pub(crate) fn noun(&self) -> &'static str {
        match self {
            Self::Text(_) => "a string",
            Self::Sparse { .. } => "a sparse vector",
            Self::Integers(_) => "a set of integers",
            Self::Strings(_) => "a set of strings",
            Self::Points { .. } => "a set of points",
            _ => "a dense vector",
        }
    }
}

fn widen<T: Copy, Wide: From<T>>(values: &[T]) -> Vec<Wide> {
    values.iter().map(|&value| value.into()).collect()
}

impl<'a> From<&'a Object<'_>> for Object<'a> {
    fn from(object: &'a Object<'_>) -> Self {
        map_parts!(object, |part| Cow::Borrowed(part))
    }
}

impl<'a> From<&'a str> for Object<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a String> for Object<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Object<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl<const N: usize> From<[&str; N]> for Object<'_> {
    fn from(members: [&str; N]) -> Self {
        members.map(str::to_owned).into()
    }
}

macro_rules! conversions {
    ($($variant:ident $element:ty),*) => {$(
        impl<'a> From<&'a [$element]> for Object<'a> {
            fn from(values: &'a [$element]) -> Self {
                Self::$variant(values.into())
            }
        }

        impl<'a> From<&'a Vec<$element>> for Object<'a> {
            fn from(values: &'a Vec<$element>) -> Self {
                Self::$variant(values.into())
            }
        }

        impl<'a, const N: usize> From<&'a [$element; N]> for Object<'a> {
            fn from(values: &'a [$element; N]) -> Self {
                Self::$variant(values.into())
            }
        }

        impl From<Vec<$element>> for Object<'_> {
            fn from(values: Vec<$element>) -> Self {
                Self::$variant(values.into())
            }
        }

        impl<const N: usize> From<[$element; N]> for Object<'_> {
            fn from(values: [$element; N]) -> Self {
                Vec::from(values).into()
            }
        }
    )*};
}
conversions!(F32 f32, F64 f64, F16 f16, U8 u8, I8 i8, Integers i64, Strings String);
