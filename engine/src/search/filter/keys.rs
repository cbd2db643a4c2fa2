//! Clauses on the key.

use pivotry_codecs::keys::KeyRef;
use roaring::RoaringBitmap;

use super::bounds::Bounds;
use super::matcher::Site;
use super::pattern::Pattern;
use crate::Result;
use crate::fields::Scalar;

/// The deadline is looked at once in this many keys.
const RUN: usize = 256;

pub(crate) fn key_scalar(key: KeyRef) -> Scalar {
    match key {
        KeyRef::Integer(integer) => Scalar::integer(integer.into()),
        KeyRef::Text(text) => Scalar::Text(text),
    }
}

impl Site<'_> {
    pub fn keys(self, keys: &[KeyRef]) -> Result<RoaringBitmap> {
        let mut found = self.found();
        for run in keys.chunks(RUN) {
            self.meter.check()?;
            for &key in run {
                found.add(self.segment.content.file.keys.find(key)?.as_slice());
            }
        }
        Ok(found.finish())
    }

    pub fn key_range(self, bounds: &Bounds) -> Result<RoaringBitmap> {
        self.key_run(|key| bounds.is_after(key_scalar(key)), |key| bounds.contains(key_scalar(key)))
    }

    pub fn key_pattern(self, pattern: &Pattern) -> Result<RoaringBitmap> {
        let start = &*pattern.start;
        let started = self.key_run(|key| bytes(key) < start, |key| bytes(key).starts_with(start))?;
        self.sifted(&started, RUN, |doc| Ok(pattern.matches(bytes(self.segment.content.file.keys.key(doc)?))))
    }

    /// The documents of one run of keys.
    fn key_run(self, is_before: impl Fn(KeyRef) -> bool, is_in: impl Fn(KeyRef) -> bool) -> Result<RoaringBitmap> {
        let keys = &self.segment.content.file.keys;
        let first_rank = |mut low: u32, is_passed: &dyn Fn(KeyRef) -> bool| -> Result<u32> {
            let mut high = self.segment.reader.max_doc();
            while low < high {
                let rank = low.midpoint(high);
                if is_passed(keys.key(keys.doc_at(rank)?)?) { low = rank + 1 } else { high = rank }
            }
            Ok(low)
        };
        let first = first_rank(0, &is_before)?;
        let ranks = first..first_rank(first, &is_in)?;
        if let Some(within) = self.within.filter(|within| within.len() < ranks.len() as u64) {
            return self.sifted(within, RUN, |doc| Ok(is_in(keys.key(doc)?)));
        }
        let mut found = self.found();
        for rank in ranks {
            if (rank as usize).is_multiple_of(RUN) {
                self.meter.check()?;
            }
            found.add(&[keys.doc_at(rank)?]);
        }
        Ok(found.finish())
    }
}

fn bytes(key: KeyRef<'_>) -> &[u8] {
    if let KeyRef::Text(text) = key { text.as_bytes() } else { &[] }
}
