use std::sync::Arc;

use pivotry_codecs::{Damage, RowSet};
use tantivy::BitSet;
use tantivy::fastfield::AliveBitSet;

use super::Column;

/// A column as one snapshot sees it.
#[derive(Clone)]
pub(crate) struct Part {
    pub(super) column: Arc<Column>,
    /// The rows that no search may return.
    pub(super) hidden: Arc<RowSet>,
}

impl Part {
    pub(crate) fn new(column: Arc<Column>, alive: Option<&AliveBitSet>) -> Result<Self, Damage> {
        Self { column, hidden: Arc::default() }.narrowed(None, alive)
    }

    /// Hides the documents that were alive `before`, and are not `now`. The work is that of the difference.
    pub(crate) fn narrowed(mut self, before: Option<&AliveBitSet>, now: Option<&AliveBitSet>) -> Result<Self, Damage> {
        let Some(documents) = now.map(|now| now.bitset().max_value()) else { return Ok(self) };
        let [before, now] = [before, now].map(|alive| {
            let mut set = BitSet::with_max_value_and_full(documents);
            alive.inspect(|alive| set.intersect_update(alive.bitset()));
            move |word| u64::from_le_bytes(set.tinyset(word).into_bytes())
        });
        let hidden = Arc::make_mut(&mut self.hidden);
        for word in 0..documents.div_ceil(64) {
            let mut gone = before(word) & !now(word);
            while gone != 0 {
                for row in self.column.owners.rows(64 * word + gone.trailing_zeros())? {
                    hidden.insert(row?);
                }
                gone &= gone - 1;
            }
        }
        Ok(self)
    }

    pub(super) fn visible_rows(&self) -> usize {
        self.column.store.len().saturating_sub(self.hidden.len())
    }
}
