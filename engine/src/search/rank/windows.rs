//! The windows of a field of series. Its documents are scanned, since pivots say nothing about a part of an object.

use std::cmp::Ordering;

use pivotry_codecs::series::{Pattern, Series};
use tantivy::DocAddress;

use super::{Context, Entry, Field};
use crate::Result;
use crate::meter::{Meter, Work};
use crate::similarity::Query;

/// A window. Its entry's cost is its distance.
#[derive(Clone, Copy)]
pub(in crate::search) struct Place<'a> {
    pub entry: Entry<'a>,
    /// Which of the document's series has it.
    pub object: usize,
    pub offset: usize,
}

impl Place<'_> {
    fn order(&self, other: &Self) -> Ordering {
        self.entry.order(&other.entry).then((self.object, self.offset).cmp(&(other.object, other.offset)))
    }
}

/// A query, prepared for a field of series.
pub(in crate::search) struct Slider<'a> {
    context: Context<'a>,
    field: Field<'a>,
    pattern: Pattern,
}

impl<'a> Slider<'a> {
    /// `None` for a field of another kind.
    pub fn new(context: Context<'a>, field: Field<'a>, query: &Query) -> Option<Self> {
        Some(Self { context, field, pattern: field.similarity.space().ok()?.pattern(query.row())? })
    }

    /// The first `limit` windows in order that are `within` a distance, and no more than `each` of a document.
    pub fn scan(&mut self, limit: usize, each: usize, within: f64, meter: &Meter) -> Result<Vec<Place<'a>>> {
        let (context, mut best, mut bound, mut next_cut) = (self.context, Vec::new(), within, limit);
        for segment in 0..context.segments() {
            for doc in context.scope.visible(segment).iter() {
                let address = DocAddress::new(segment as u32, doc);
                if context.excludes(address) {
                    continue;
                }
                best.extend(self.in_document(address, (each, bound), meter)?);
                if best.len() >= next_cut {
                    bound = keep_first(&mut best, limit).unwrap_or(bound);
                    next_cut = limit.saturating_add(limit / 4 + 1);
                }
            }
        }
        keep_first(&mut best, limit);
        Ok(best)
    }

    /// A document's nearest window, unless all its series are shorter than the query.
    pub fn nearest_in(&mut self, address: DocAddress, meter: &Meter) -> Result<Option<Place<'a>>> {
        Ok(self.in_document(address, (1, f64::INFINITY), meter)?.pop())
    }

    fn in_document(
        &mut self,
        address: DocAddress,
        (count, mut bound): (usize, f64),
        meter: &Meter,
    ) -> Result<Vec<Place<'a>>> {
        let mut best = Vec::new();
        self.field.column(self.context, address.segment_ord).each_row_of(address.doc_id, |object, row| {
            meter.check()?;
            let series = Series::read(row);
            meter.add(Work { distances: self.pattern.windows_in(series) as u64, ..Work::default() });
            for window in self.pattern.search(series, (count, bound), || meter.check())? {
                best.push(Place {
                    entry: self.context.entry(address, window.distance)?,
                    object,
                    offset: window.offset,
                });
            }
            if best.len() >= count {
                bound = keep_first(&mut best, count).unwrap_or(bound);
            }
            Ok(())
        })?;
        Ok(best)
    }
}

/// Sorts and cuts. Returns the distance of the last, if there are `count`.
fn keep_first(places: &mut Vec<Place>, count: usize) -> Option<f64> {
    places.sort_by(Place::order);
    places.truncate(count);
    places.get(count.checked_sub(1)?).map(|last| last.entry.cost)
}
