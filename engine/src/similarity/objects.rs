//! A column's objects and their owners, without its method. All else in a column can be rebuilt from them.

use pivotry_codecs::Damage;
use pivotry_codecs::container::{Container, Section};
use pivotry_codecs::series::Series;

use super::column::Layout;
use super::owners::{Owners, Recovered};
use super::store::{Store, Tile};
use super::{Column, Kind, Query, Similarity};
use crate::Result;
use crate::spaces::{floats, series};

pub(crate) struct Objects {
    /// Absent if the segment is older than the field.
    pub(super) layout: Option<Layout>,
    pub(super) store: Store,
    pub(super) owners: Owners,
}

impl Objects {
    pub(super) fn open(
        similarity: &Similarity,
        documents: u32,
        (file, prefix): (&Container, &str),
    ) -> Result<Self, Damage> {
        let (name, width) = (format!("{prefix}/layout"), similarity.width());
        if !file.has(&name) {
            let store = Store::of_encoded(similarity.encoding(), width, Section::of_values::<u8>(&[]), &[])?;
            return Ok(Self { layout: None, store, owners: Owners::none(documents) });
        }
        let layout: Layout = file.section(&name)?.json()?;
        let (store, owners) = (Store::open(layout.packing, width, file, prefix)?, Owners::open(file, prefix)?);
        Ok(Self { layout: Some(layout), store, owners })
    }
}

impl Column {
    /// Lends each of a document's rows, with its place among them.
    pub(crate) fn each_row_of(&self, doc: u32, mut each: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        let mut tile = Tile::default();
        for (place, row) in self.owners.rows(doc)?.enumerate() {
            self.store.read(&[row?], &mut tile)?.into_iter().try_for_each(|row| each(place, row))?;
        }
        Ok(())
    }
}

/// What is left of a column's objects in a damaged file.
pub(crate) struct Remains {
    similarity: Similarity,
    store: Option<Store>,
    owners: Recovered,
}

/// What is left of one document's.
pub(crate) struct Rescued {
    /// As they were pushed.
    pub rows: Vec<Vec<u8>>,
    /// Whether it is sure that there were no others.
    pub are_all: bool,
    /// Whether it is sure that they came in this order.
    pub are_in_order: bool,
}

impl Remains {
    pub(crate) fn of(similarity: &Similarity, documents: u32, (file, prefix): (&Container, &str)) -> Self {
        let (store, owners) = match Objects::open(similarity, documents, (file, prefix)) {
            Ok(Objects { store, owners, .. }) => (Some(store), Some(owners)),
            // The owners still tell which documents had objects.
            Err(_) => (None, Owners::open(file, prefix).ok()),
        };
        let owners = owners.map(|owners| owners.recover(documents, store.as_ref().map(Store::len)));
        Self { similarity: similarity.clone(), store, owners: owners.unwrap_or_default() }
    }

    pub(crate) fn rescue(&self, doc: u32) -> Rescued {
        let (owned, are_all, are_in_order) = self.owners.rows(doc);
        let read = |row| {
            let row = self.store.as_ref()?.query(row).ok()?;
            is_finite(row.row(), &self.similarity).then(|| as_pushed(row, &self.similarity))
        };
        let rows = Vec::from_iter(owned.iter().copied().filter_map(read));
        Rescued { are_all: are_all && rows.len() == owned.len(), are_in_order: are_in_order || rows.len() < 2, rows }
    }
}

/// A stored row as it came from [`Similarity::encode`].
pub(super) fn as_pushed(row: Query, similarity: &Similarity) -> Vec<u8> {
    let mut bytes = Vec::new();
    match (row, similarity.encoding()) {
        (Query::Floats(values), Some(encoding)) => encoding.encode(&values, &mut bytes),
        (row, _) => bytes.extend_from_slice(row.row()),
    }
    bytes
}

pub(super) fn is_finite(row: &[u8], similarity: &Similarity) -> bool {
    match similarity.kind() {
        Kind::Vector => floats(row).iter().fold(true, |all, value| all & value.is_finite()),
        Kind::Series => Series::read(row).to_vec().into_iter().all(series::is_value),
        _ => true,
    }
}
