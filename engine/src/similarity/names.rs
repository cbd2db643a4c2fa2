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
                    _ => Err(Unfit::unknown(name, $noun, &[$($name),*])),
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
    /// What a field's objects are.
    Kind "a kind of object" {
        /// Dense vectors and histograms.
        Vector "vector",
        /// Bits, packed in bytes.
        Bits "bits",
        /// Sparse vectors.
        Sparse "sparse",
        /// Sets of integers or strings.
        Set "set",
        /// Strings.
        Text "text",
        /// Trees, written as in `{a{b}{c}}`.
        Tree "tree",
        /// Sets of points, with or without weights.
        Points "points",
        /// Time series of any lengths, in which a query is sought at every offset.
        Series "series",
        /// The objects of a custom distance.
        Bytes "bytes",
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
        /// A list for each dimension of sparse vectors, or member of sets. Every answer is exact.
        InvertedFile "inverted-file",
        /// A roaring list for each pivot. Candidates share the most pivots with the query.
        Napp "napp",
        /// Postings with positions. Candidates have their closest pivots in about the query's order.
        MiFile "mi-file",
        /// Tries of prefixes. Candidates have one of the prefixes that suit the query best.
        PpIndex "pp-index",
        /// Prefixes as words in an ordinary text field. It needs pinned pivots.
        SurrogateText "surrogate-text",
        /// Cells of prefixes that split as they fill. In a metric space, an exact search reads only some of them.
        MIndex "m-index",
        /// Tries of prefixes under several sets of pivots. Candidates come early in most of them.
        PppCodes "ppp-codes",
        /// Every object's permutation is compared with the query's. Candidates have the nearest.
        PermutationScan "permutation-scan",
        /// Hash tables of random projections. Candidates are in the query's buckets, or the likeliest beside them.
        Lsh "lsh",
        /// Every object is measured, so every answer is exact.
        Scan "scan",
    }
}

named! {
    /// How the pivots of a permutation method are chosen.
    Selection "a way to select pivots" {
        /// The centres of clusters. Only for dense vectors, and objects with a dense stand-in.
        Means "means",
        /// The objects at the centres of clusters.
        Medoids "medoids",
        /// Objects that are each the farthest from those before.
        FarthestFirst "farthest-first",
    }
}

named! {
    /// How `mi-file` and `permutation-scan` compare the positions of pivots.
    Ranking "a ranking" {
        /// Spearman's footrule: the sum of the differences.
        Footrule "footrule",
        /// Spearman's rho: the sum of their squares.
        Rho "rho",
        /// How many pivots are in the closer half for one object alone. Only for `permutation-scan`.
        Hamming "hamming",
    }
}
