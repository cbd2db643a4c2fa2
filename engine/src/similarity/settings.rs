//! What a user may say about the permutation methods, and the pivots that a field can pin.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::{Method, Ranking, Selection, Unfit};

/// Settings of the permutation methods and of `lsh`. What is left out is chosen from the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Permutations {
    /// How many pivots a segment has, or [`with_pivots_from`](crate::Similarity::with_pivots_from) pins.
    pub pivots: Option<usize>,
    /// Under how many of its closest pivots an object is filed.
    pub prefix: Option<usize>,
    /// How the pivots are chosen.
    pub selection: Option<Selection>,
    /// How `mi-file` compares two prefixes, and `permutation-scan` two permutations.
    pub ranking: Option<Ranking>,
    /// `mi-file` skips a posting whose position is farther than this from the query's.
    pub window: Option<usize>,
    /// Into how many sets `pp-index` and `ppp-codes` split the pivots, each with a trie of its own.
    pub pivot_sets: Option<usize>,
    /// `ppp-codes` ranks an object by this percentile of its ranks in the tries.
    pub percentile: Option<usize>,
    /// How many hash tables `lsh` has.
    pub tables: Option<usize>,
    /// How many projections make a table's hash.
    pub hashes: Option<usize>,
    /// How many buckets `lsh` reads for each table, whatever the recall target. With 1 it is basic LSH.
    pub probes: Option<usize>,
}

impl Permutations {
    /// The most pivots.
    pub const MAX_PIVOTS: usize = 16_384;
    /// The longest prefix, and the most sets of pivots.
    pub const MAX_PREFIX: usize = 128;

    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn validate(&self) -> Result<(), Unfit> {
        let limits = [
            ("pivots", self.pivots, Self::MAX_PIVOTS),
            ("prefix", self.prefix, Self::MAX_PREFIX),
            ("pivot-sets", self.pivot_sets, Self::MAX_PREFIX),
            ("percentile", self.percentile, 100),
            ("tables", self.tables, 512),
            ("hashes", self.hashes, 32),
            ("probes", self.probes, 10_000),
        ];
        limits.into_iter().try_for_each(|(name, value, most)| match value {
            Some(value) if !(1..=most).contains(&value) => {
                Err(Unfit::new(format!("{name} must be from 1 to {most}, not {value}")))
            }
            _ => Ok(()),
        })
    }

    /// Names a setting that `method` would ignore, and the methods that have it. Under `auto`, the methods compete.
    pub(super) fn idle_under(&self, method: Method) -> Option<(&'static str, &'static [Method])> {
        use Method::*;
        let with_pivots = &[Napp, MiFile, PpIndex, SurrogateText, MIndex, PppCodes, PermutationScan];
        let settings: [(_, _, &[Method]); _] = [
            ("pivots", self.pivots.is_some(), with_pivots),
            ("selection", self.selection.is_some(), with_pivots),
            ("prefix", self.prefix.is_some(), &[Napp, MiFile, PpIndex, SurrogateText, MIndex, PppCodes]),
            ("ranking", self.ranking.is_some(), &[MiFile, PermutationScan]),
            ("the ranking hamming", self.ranking == Some(Ranking::Hamming), &[PermutationScan]),
            ("window", self.window.is_some(), &[MiFile]),
            ("pivot-sets", self.pivot_sets.is_some(), &[PpIndex, PppCodes]),
            ("percentile", self.percentile.is_some(), &[PppCodes]),
            ("tables", self.tables.is_some(), &[Lsh]),
            ("hashes", self.hashes.is_some(), &[Lsh]),
            ("probes", self.probes.is_some(), &[Lsh]),
        ];
        let is_used = |owners: &[Method]| method.rivals().iter().any(|rival| owners.contains(rival));
        settings
            .into_iter()
            .find(|&(_, is_set, owners)| is_set && !is_used(owners))
            .map(|(name, _, owners)| (name, owners))
    }
}

/// Rows of pivots, as they are stored. In JSON each is in Base64.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub(super) struct Pins(pub(super) Arc<[Vec<u8>]>);

impl Pins {
    /// Every commit writes them again.
    pub(super) const MAX_BYTES: usize = 64 << 20;

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl TryFrom<Vec<String>> for Pins {
    type Error = base64::DecodeError;

    fn try_from(rows: Vec<String>) -> Result<Self, Self::Error> {
        rows.iter().map(|row| BASE64_STANDARD.decode(row)).collect::<Result<_, _>>().map(Self)
    }
}

impl From<Pins> for Vec<String> {
    fn from(pins: Pins) -> Self {
        pins.0.iter().map(|row| BASE64_STANDARD.encode(row)).collect()
    }
}

impl fmt::Debug for Pins {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} pinned", self.0.len())
    }
}
