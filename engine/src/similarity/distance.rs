use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Kind, Unfit};

/// That of `dtw` alone.
const USUAL_BAND: f64 = 0.1;

macro_rules! distances {
    ($($(#[$note:meta])* $variant:ident $({ #[$about:meta] $parameter:ident })? $name:literal $kind:ident,)*) => {
        /// How far an object is from a query. It is written as its name, with any parameter: `lp(p=0.5)`.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "String")]
        #[non_exhaustive]
        pub enum Distance {
            $($(#[$note])* $variant $({ #[$about] $parameter: f64 })?,)*
        }

        impl Distance {
            const ALL: &[Self] = &[$(Self::$variant $({ $parameter: 1.0 })?,)*];

            /// The kind of object that it measures. `cosine` and `dot` also measure [`Kind::Sparse`].
            pub fn kind(self) -> Kind {
                match self { $(Self::$variant { .. } => Kind::$kind,)* }
            }

            fn name(self) -> &'static str {
                match self { $(Self::$variant { .. } => $name,)* }
            }
        }
    };
}

distances! {
    /// The Euclidean distance, not squared.
    L2 "l2" Vector,
    /// The sum of the absolute differences.
    L1 "l1" Vector,
    /// The largest absolute difference.
    Linf "linf" Vector,
    /// The Minkowski distance.
    Lp { #[doc = "The exponent, which may be under 1."] p } "lp" Vector,
    /// One minus the cosine of the angle. A zero vector is at 1 from everything.
    Cosine "cosine" Vector,
    /// The angle, over π.
    Angular "angular" Vector,
    /// Minus the inner product.
    Dot "dot" Vector,
    /// The root of a quadratic form of the difference. It needs a matrix.
    Quadratic "quadratic" Vector,
    /// The number of bits that differ.
    Hamming "hamming" Bits,
    /// The Kullback-Leibler divergence, from object to query.
    Kl "kl" Vector,
    /// The Kullback-Leibler divergence, from query to object.
    ReverseKl "reverse-kl" Vector,
    /// The Jensen-Shannon divergence.
    Js "js" Vector,
    /// The Hellinger distance.
    Hellinger "hellinger" Vector,
    /// The χ² distance.
    Chi2 "chi2" Vector,
    /// The earth mover's distance. Bins are one apart, unless a matrix gives their distances.
    Emd "emd" Vector,
    /// One minus the share of two sets' members that are in both.
    Jaccard "jaccard" Set,
    /// The fewest characters to insert, delete or replace.
    Levenshtein "levenshtein" Text,
    /// The same over the longer length.
    NormalizedLevenshtein "normalized-levenshtein" Text,
    /// The farthest that a point of either set is from the other set.
    Hausdorff "hausdorff" Points,
    /// The signature quadratic form distance.
    Sqfd { #[doc = "Two points at distance d have the similarity exp(−alpha d²)."] alpha } "sqfd" Points,
    /// The fewest nodes to insert, delete or relabel.
    TreeEdit "tree-edit" Tree,
    /// The Euclidean distance to a series' nearest window, with both at a mean of 0 and a variance of 1.
    ZEuclidean "z-euclidean" Series,
    /// The same with dynamic time warping.
    Dtw { #[doc = "How far a value may move, as a share of the query's length: from 0 to 1."] band } "dtw" Series,
    /// A [`CustomDistance`](crate::CustomDistance).
    Custom "custom" Bytes,
}

impl Distance {
    fn parameter(&mut self) -> Option<(&'static str, &mut f64)> {
        match self {
            Self::Lp { p } => Some(("p", p)),
            Self::Sqfd { alpha } => Some(("alpha", alpha)),
            Self::Dtw { band } => Some(("band", band)),
            _ => None,
        }
    }

    pub(super) fn validate(mut self) -> Result<Self, Unfit> {
        match self.parameter() {
            Some(("band", band)) if (0.0..=1.0).contains(band) => Ok(self),
            Some(("band", band)) => {
                Err(Unfit::new(format!("band is a share of the query's length, from 0 to 1, not {band}")))
            }
            Some((name, value)) if !(value.is_finite() && *value > 0.0) => {
                Err(Unfit::new(format!("{name} must be a finite number above 0, not {value}")))
            }
            _ => Ok(self),
        }
    }
}

impl fmt::Display for Distance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match { *self }.parameter() {
            Some((parameter, value)) => formatter.pad(&format!("{}({parameter}={value})", self.name())),
            None => formatter.pad(self.name()),
        }
    }
}

/// What other libraries call some of them.
const OTHER_NAMES: [(&[&str], &str); 4] = [
    (&["euclidean"], "l2"),
    (&["manhattan", "cityblock"], "l1"),
    (&["chebyshev"], "linf"),
    (&["ip", "inner-product", "inner_product"], "dot"),
];

impl FromStr for Distance {
    type Err = Unfit;

    fn from_str(text: &str) -> Result<Self, Unfit> {
        let plain = text.to_ascii_lowercase().replace(' ', "");
        let call = plain.strip_suffix(')').and_then(|call| call.split_once('('));
        let (name, argument) = call.unwrap_or((&plain, ""));
        let Some(mut distance) = Self::ALL.iter().copied().find(|known| known.name() == name) else {
            if let Some((_, ours)) = OTHER_NAMES.iter().find(|(others, _)| others.contains(&name)) {
                return Err(Unfit::new(format!("{text:?} is not a distance; did you mean {ours:?}?")));
            }
            let names = Self::ALL.iter().filter(|&&known| known != Self::Custom).map(|known| known.name());
            // Those are recipes, which users write in the same place.
            let names = Vec::from_iter(names.chain(["image", "sub-image", "model(NAME)"]));
            return Err(Unfit::unknown(text, "a distance", &names));
        };
        match (distance.parameter(), argument) {
            (None | Some(("alpha", _)), "") => {}
            (Some(("band", band)), "") => *band = USUAL_BAND,
            (None, _) => return Err(Unfit::new(format!("{name} has no parameter, but {text:?} gives one"))),
            (Some((parameter, value)), _) => {
                let number = argument.strip_prefix(&format!("{parameter}=")).unwrap_or(argument);
                let unclear = |_| Unfit::new(format!("{text:?} needs a number, as in {name}({parameter}=0.5)"));
                *value = number.parse().map_err(unclear)?;
            }
        }
        distance.validate()
    }
}

impl TryFrom<String> for Distance {
    type Error = Unfit;

    fn try_from(text: String) -> Result<Self, Unfit> {
        text.parse()
    }
}

impl From<Distance> for String {
    fn from(distance: Distance) -> Self {
        distance.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_distance_reads_back_from_its_name() {
        for &distance in Distance::ALL.iter().chain(&[Distance::Lp { p: 0.1 + 0.2 }]) {
            assert_eq!(distance.to_string().parse(), Ok(distance));
        }
        assert_eq!("LP( p = 0.5 )".parse(), Ok(Distance::Lp { p: 0.5 }));
        assert_eq!("sqfd".parse(), Ok(Distance::Sqfd { alpha: 1.0 }));
    }

    #[test]
    fn a_parameter_is_never_guessed_or_ignored() {
        for text in ["lp", "lp(q=2)", "lp(p=0)", "lp(p=nan)", "lp(p=inf)", "l2(p=2)", "sqfd(alpha=-1)", "lp(p=1"] {
            assert!(text.parse::<Distance>().is_err(), "{text}");
        }
    }
}
