use std::borrow::Cow;

use half::f16;

/// Something that has a distance to others of its kind: a document's value in a similarity field, or a query.
///
/// It converts from a slice, array or `Vec` of numbers, and borrows them where it can.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Object<'a> {
    /// A vector of single floats.
    F32(Cow<'a, [f32]>),
    /// A vector of doubles, which round once to single floats.
    F64(Cow<'a, [f64]>),
    /// A vector of half floats.
    F16(Cow<'a, [f16]>),
    /// A vector of unsigned bytes.
    U8(Cow<'a, [u8]>),
    /// A vector of signed bytes.
    I8(Cow<'a, [i8]>),
}

/// Evaluates `$body` with the values of any variant, and that variant's constructor.
macro_rules! any_vector {
    ($object:expr, |$values:ident, $variant:pat_param| $body:expr) => {
        any_vector!(@ $object, $values, $variant, $body, F32 F64 F16 U8 I8)
    };
    (@ $object:expr, $values:ident, $variant:pat_param, $body:expr, $($name:ident)*) => {
        match $object {
            $(Object::$name($values) => {
                let $variant = Object::$name;
                $body
            })*
        }
    };
}

impl Object<'_> {
    /// The same object, borrowing nothing.
    pub fn into_owned(self) -> Object<'static> {
        any_vector!(self, |values, variant| variant(Cow::Owned(values.into_owned())))
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        any_vector!(self, |values, _| values.len())
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values as doubles, which hold every one of them exactly.
    pub fn to_f64s(&self) -> Vec<f64> {
        any_vector!(self, |values, _| widen(values))
    }

    pub(crate) fn to_f32s(&self) -> Cow<'_, [f32]> {
        match self {
            Self::F32(values) => Cow::Borrowed(values),
            Self::F64(values) => values.iter().map(|&value| value as f32).collect(),
            Self::F16(values) => Cow::Owned(half::slice::HalfFloatSliceExt::to_f32_vec(&**values)),
            Self::U8(values) => Cow::Owned(widen(values)),
            Self::I8(values) => Cow::Owned(widen(values)),
        }
    }
}

fn widen<T: Copy, Wide: From<T>>(values: &[T]) -> Vec<Wide> {
    values.iter().map(|&value| value.into()).collect()
}

impl<'a> From<&'a Object<'_>> for Object<'a> {
    fn from(object: &'a Object<'_>) -> Self {
        any_vector!(object, |values, variant| variant(Cow::Borrowed(values)))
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
conversions!(F32 f32, F64 f64, F16 f16, U8 u8, I8 i8);
