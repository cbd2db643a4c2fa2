//! Pivots that a field keeps for life, and the surrogate text that they give an object.

use std::sync::Arc;

use super::pivots::{Objects, Pivots};
use super::select::select;
use super::surrogate;
use crate::similarity::Query;
use crate::similarity::settings::Pins;
use crate::similarity::sorter::Sorter;
use crate::{Object, Permutations, Selection, Similarity, Unfit};

impl Similarity {
    /// Pins these pivots, in this order, for all the field's segments. `surrogate-text` needs pinned pivots, and the other
    /// permutation methods use them if there are any. Call it last, since the pivots must fit the other settings.
    pub fn with_pivots<'a>(self, pivots: impl IntoIterator<Item: Into<Object<'a>>>) -> Result<Self, Unfit> {
        let rows = self.rows_of(pivots)?;
        self.pin(&rows)
    }

    /// Chooses pivots among a sample of a few thousand objects, and pins them as [`with_pivots`](Self::with_pivots) does.
    /// Unless [`Permutations`] says otherwise, they are up to 512 medoids.
    pub fn with_pivots_from<'a>(self, sample: impl IntoIterator<Item: Into<Object<'a>>>) -> Result<Self, Unfit> {
        let (mut sample, settings) = (self.rows_of(sample)?, self.permutations());
        settings.validate()?;
        fastrand::Rng::with_seed(0).shuffle(&mut sample);
        let affordable =
            Pins::MAX_BYTES / 8 * sample.len() / sample.iter().map(|row| row.row().len()).sum::<usize>().max(1);
        let count = settings.pivots.unwrap_or((sample.len() / 8).clamp(64, 512).min(affordable.max(1)));
        let pivots = select(self.space()?, sample, count, settings.selection.unwrap_or(Selection::Medoids));
        self.pin(&pivots)
    }

    /// The object's closest pinned pivots as words, such as `p7 p7 p7 p2 p2 p9`: the closer, the more often.
    pub fn surrogate_text(&self, object: &Object) -> Result<String, Unfit> {
        let Some(Pivots::Objects(pivots)) = self.pinned()?.map(Arc::as_ref) else {
            return Err(Unfit::new(
                "only a field with pinned pivots, such as one under surrogate-text, has a text".to_owned(),
            ));
        };
        self.permutations().validate()?;
        let mut distances = vec![0.0; self.pivots.0.len()];
        pivots.measure(self.query(object)?.row(), &mut distances);
        Ok(surrogate::text(Sorter::default().closest(&distances, self.permutations().prefix_among(distances.len()))))
    }

    pub(in crate::similarity) fn pinned(&self) -> Result<Option<&Arc<Pivots>>, Unfit> {
        let (space, rows) = (self.space()?, self.pivots.0.iter().map(|row| Query::copy_of(row, self.kind())));
        let prepare = || Arc::new(Pivots::Objects(Objects::new(space, rows.collect())));
        Ok((!self.pivots.is_empty()).then(|| self.prepared_pivots.0.get_or_init(prepare)))
    }

    fn rows_of<'a>(&self, objects: impl IntoIterator<Item: Into<Object<'a>>>) -> Result<Vec<Query<'static>>, Unfit> {
        let row = |(number, object): (usize, Object)| {
            let unfit = |cause| Unfit::new(format!("object {number} (counting from 0) cannot be a pivot: {cause}"));
            self.query(&object).map(Query::into_owned).map_err(unfit)
        };
        objects.into_iter().map(Into::into).enumerate().map(row).collect()
    }

    fn pin(self, rows: &[Query]) -> Result<Self, Unfit> {
        let (count, bytes) = (rows.len(), rows.iter().map(|row| row.row().len()).sum::<usize>());
        if !(1..=Permutations::MAX_PIVOTS).contains(&count) || bytes > Pins::MAX_BYTES {
            let limits =
                format!("from 1 to {} pivots of up to {} bytes in all", Permutations::MAX_PIVOTS, Pins::MAX_BYTES);
            return Err(Unfit::new(format!("a field pins {limits}, not {count} of {bytes}")));
        }
        let mut pinned = self.unsettled();
        pinned.pivots = Pins(rows.iter().map(|row| row.row().to_vec()).collect());
        Ok(pinned)
    }
}
