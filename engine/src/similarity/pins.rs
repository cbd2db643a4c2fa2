//! Pivots that a field keeps for life, and the surrogate text that they give an object.

use super::settings::Pins;
use super::{Permutations, Similarity, Unfit};
use crate::Object;

impl Similarity {
    /// Pins these pivots, in this order, for all the field's segments. `surrogate-text` needs pinned pivots, and the other
    /// permutation methods use them if there are any. Call it last, since the pivots must fit the other settings.
    pub fn with_pivots<'a>(self, pivots: impl IntoIterator<Item: Into<Object<'a>>>) -> Result<Self, Unfit> {
        let row = |(number, pivot): (usize, Object)| match self.query(&pivot) {
            Ok(query) => Ok(query.row().to_vec()),
            Err(cause) => Err(Unfit::new(format!("pivot {number} (counting from 0): {cause}"))),
        };
        let rows = pivots.into_iter().map(Into::into).enumerate().map(row).collect::<Result<Vec<_>, _>>()?;
        self.pin(rows)
    }

    fn pin(self, rows: Vec<Vec<u8>>) -> Result<Self, Unfit> {
        let (count, bytes) = (rows.len(), rows.iter().map(Vec::len).sum::<usize>());
        if !(1..=Permutations::MAX_PIVOTS).contains(&count) || bytes > Pins::MAX_BYTES {
            let limits =
                format!("from 1 to {} pivots of up to {} bytes in all", Permutations::MAX_PIVOTS, Pins::MAX_BYTES);
            return Err(Unfit::new(format!("a field pins {limits}, not {count} of {bytes}")));
        }
        let mut pinned = self.unsettled();
        pinned.pivots = Pins(rows.into());
        Ok(pinned)
    }
}
