//! The choices that a similarity field is made of, with the names that users write.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Unfit;

macro_rules! named {
    ($(#[$about:meta])* $kind:ident $noun:literal { $($(#[$note:meta])* $variant:ident $name:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        #[non_exhaustive]
        pub enum $kind {
            $($(#[$note])* #[serde(rename = $name)] $variant,)*
        }

        impl fmt::Display for $kind {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.pad(match self { $(Self::$variant => $name,)* })
            }
        }

        impl FromStr for $kind {
            type Err = Unfit;

            fn from_str(name: &str) -> Result<Self, Unfit> {
                match name.to_ascii_lowercase().as_str() {
                    $($name => Ok(Self::$variant),)*
                    _ => Err(Unfit::new(format!("{name:?} is not {}; use one of {}", $noun, [$($name),*].join(", ")))),
                }
            }
        }

        impl TryFrom<String> for $kind {
            type Error = Unfit;

            fn try_from(name: String) -> Result<Self, Unfit> {
                name.parse()
            }
        }
    };
}

named! {
    /// How far an object is from a query.
    Distance "a distance" {
        /// The Euclidean distance, not squared.
        L2 "l2",
        /// One minus the cosine of the angle. A zero vector is at 1 from everything.
        Cosine "cosine",
        /// Minus the inner product.
        Dot "dot",
    }
}

named! {
    /// The type of a vector's values.
    Element "an element type" {
        /// Single floats.
        F32 "f32",
        /// Half floats.
        F16 "f16",
        /// Whole numbers from 0 to 255.
        U8 "u8",
        /// Whole numbers from -128 to 127.
        I8 "i8",
    }
}

named! {
    /// How candidates are found.
    Method "a method" {
        /// The fastest method for the distance.
        Auto "auto",
        /// Inverted lists of sketches, under each object's closest pivots. Small segments are scanned.
        SketchLists "sketch-lists",
        /// Every object is measured, so every answer is exact.
        Scan "scan",
    }
}
