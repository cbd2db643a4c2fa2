//! A block of an array's numbers, in a type that the engine takes.

use std::borrow::Cow;
use std::ops::Range;

use half::f16;
use pivotry::Object;

pub enum Values {
    F32(Vec<f32>),
    F64(Vec<f64>),
    F16(Vec<f16>),
    U8(Vec<u8>),
    I8(Vec<i8>),
}

impl Values {
    pub fn object(&self, range: Range<usize>) -> Object<'_> {
        match self {
            Self::F32(values) => Object::F32(Cow::Borrowed(&values[range])),
            Self::F64(values) => Object::F64(Cow::Borrowed(&values[range])),
            Self::F16(values) => Object::F16(Cow::Borrowed(&values[range])),
            Self::U8(values) => Object::U8(Cow::Borrowed(&values[range])),
            Self::I8(values) => Object::I8(Cow::Borrowed(&values[range])),
        }
    }
}
