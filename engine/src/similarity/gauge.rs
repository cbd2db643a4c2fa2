//! True distances of given documents, where a search would find the documents by their distances.

use pivotry_codecs::Damage;

use super::store::Tile;
use super::{Column, Query, Similarity, Unfit};
use crate::ObjectMatch;
use crate::spaces::Ruler;

/// So many rows are read at once.
const RUN: usize = 32;

/// A query, prepared for measuring the documents of its field.
pub(crate) struct Gauge<'a> {
    ruler: Box<dyn Ruler + 'a>,
    tile: Tile,
}

impl<'a> Gauge<'a> {
    pub(crate) fn new(similarity: &'a Similarity, query: &Query) -> Result<Self, Unfit> {
        Ok(Self { ruler: similarity.space()?.ruler(query.row()), tile: Tile::default() })
    }

    /// One for each of `docs`; `None` if it has no object.
    pub(crate) fn distances(
        &mut self,
        column: &Column,
        docs: impl IntoIterator<Item = u32>,
    ) -> Result<Vec<Option<ObjectMatch>>, Damage> {
        let (mut closest, mut rows, mut owners) = (Vec::<Option<ObjectMatch>>::new(), Vec::new(), Vec::new());
        for (place, doc) in docs.into_iter().enumerate() {
            for (object, row) in column.owners.rows(doc)?.enumerate() {
                rows.push(row?);
                owners.push((place, object));
            }
            closest.push(None);
        }
        for (rows, owners) in rows.chunks(RUN).zip(owners.chunks(RUN)) {
            let distances = &mut [0.0; RUN][..rows.len()];
            self.ruler.distances(&column.store.read(rows, &mut self.tile)?, f64::INFINITY, distances);
            for (&distance, &(place, object)) in distances.iter().zip(owners) {
                if closest[place].is_none_or(|closest| distance < closest.distance) {
                    // Adding zero turns -0 into 0.
                    closest[place] = Some(ObjectMatch { distance: distance + 0.0, object });
                }
            }
        }
        Ok(closest)
    }
}

impl Column {
    /// How many objects a document has.
    pub(crate) fn objects_in(&self, doc: u32) -> Result<usize, Damage> {
        Ok(self.owners.rows(doc)?.size_hint().0)
    }

    /// Whether every document has exactly one object.
    pub(crate) fn is_one_to_one(&self) -> bool {
        self.owners.is_one_to_one()
    }
}
