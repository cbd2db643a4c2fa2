use std::sync::Arc;

use pivotry_codecs::{Damage, RowSet};
use tantivy::fastfield::AliveBitSet;

use super::Column;

/// A column as one snapshot sees it.
#[derive(Clone)]
pub(crate) struct Part {
    pub(super) column: Arc<Column>,
    /// The rows that no search may return.
    pub(super) hidden: RowSet,
}

impl Part {
    pub(crate) fn new(column: Arc<Column>, alive: Option<&AliveBitSet>) -> Result<Self, Damage> {
        let mut hidden = RowSet::default();
        if let Some(alive) = alive {
            for doc in (0..alive.bitset().max_value()).filter(|&doc| alive.is_deleted(doc)) {
                for row in column.owners.rows(doc)? {
                    hidden.insert(row?);
                }
            }
        }
        Ok(Self { column, hidden })
    }

    pub(super) fn visible_rows(&self) -> usize {
        self.column.store.len().saturating_sub(self.hidden.len())
    }
}
