use std::sync::OnceLock;

use tantivy::fastfield::AliveBitSet;

use super::Matcher;
use super::segment::Segment;
use super::snapshot::Snapshot;
use super::text::TextTotals;
use crate::similarity::Part;
use crate::{Result, Searcher};

/// The documents that a search may return: the live ones that match its filter, if it has one.
pub(super) struct Scope<'a> {
    pub snapshot: &'a Snapshot,
    pub text_totals: &'a TextTotals,
    filtered: Option<Filtered>,
}

struct Filtered {
    /// For each segment.
    matches: Vec<AliveBitSet>,
    /// For each similarity field, made on first use.
    parts: Vec<OnceLock<Vec<Part>>>,
}

impl<'a> Scope<'a> {
    pub fn new(searcher: &'a Searcher, matcher: Option<&Matcher>) -> Result<Self> {
        let (snapshot, text_totals) = (&*searcher.0, &*searcher.1);
        let Some(matcher) = matcher else { return Ok(Self { snapshot, text_totals, filtered: None }) };
        let live_matches = |segment: &Segment| {
            let mut matches = matcher.matches(segment)?;
            if let Some(alive) = segment.reader.alive_bitset() {
                matches.intersect_update(alive.bitset());
            }
            Ok(read_only(&matches)?)
        };
        let matches = snapshot.segments.iter().map(live_matches).collect::<Result<_>>()?;
        let parts = snapshot.schema.similarities().map(|_| OnceLock::new()).collect();
        Ok(Self { snapshot, text_totals, filtered: Some(Filtered { matches, parts }) })
    }

    /// The documents of a segment that are in scope; `None` if all are.
    pub fn visible(&self, segment: usize) -> Option<&AliveBitSet> {
        match &self.filtered {
            Some(filtered) => Some(&filtered.matches[segment]),
            None => self.snapshot.segments[segment].reader.alive_bitset(),
        }
    }

    /// A similarity field's columns, with the rows of all other documents hidden.
    pub fn parts(&self, field: usize) -> Result<&[Part]> {
        let Some(Filtered { matches, parts }) = &self.filtered else { return Ok(self.snapshot.parts(field)?) };
        if let Some(parts) = parts[field].get() {
            return Ok(parts);
        }
        let part = |(segment, matches): (&Segment, _)| Part::new(segment.content.columns[field].clone(), Some(matches));
        let made = self.snapshot.segments.iter().zip(matches).map(part).collect::<Result<_, _>>()?;
        Ok(parts[field].get_or_init(|| made))
    }
}

fn read_only(documents: &tantivy::BitSet) -> std::io::Result<AliveBitSet> {
    let mut bytes = Vec::new();
    tantivy::fastfield::write_alive_bitset(documents, &mut bytes)?;
    Ok(AliveBitSet::open(tantivy::directory::OwnedBytes::new(bytes)))
}
