//! Pivots that a field keeps for life, and the surrogate text that they give an object.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::pivots::{Objects, Pivots};
use super::select::select;
use super::surrogate;
use crate::similarity::Query;
use crate::similarity::settings::Pins;
use crate::similarity::sorter::Sorter;
use crate::{Error, Method, Object, Permutations, Selection, Similarity, Unfit};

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

    pub(crate) fn has_pins(&self) -> bool {
        !self.pivots.is_empty()
    }

    /// The other settings, which may not be valid alone.
    pub(crate) fn unpinned(&self) -> Self {
        let mut unpinned = self.clone().unsettled();
        unpinned.pivots = Pins::default();
        unpinned
    }

    /// The field with no pinned pivot that is not among its `live` objects, or `None` if it has none.
    ///
    /// Live objects take the others' places. If they are too few the field stops pinning, as it would otherwise keep a
    /// poor index for life. Only a field that needs pins goes on with fewer, until there is no object at all.
    pub(crate) fn pinned_among(
        &self,
        live: impl Iterator<Item = Result<Object<'static>, Error>>,
    ) -> Result<Option<Self>, Error> {
        if !self.has_pins() {
            return Ok(None);
        }
        let pins = &self.pivots.0;
        let mut is_live: FxHashMap<&[u8], bool> = pins.iter().map(|pin| (&pin[..], false)).collect();
        // Those with the lowest hashes are a sample without repeats.
        let mut spares = BTreeMap::new();
        for object in live {
            let object = object?;
            let Ok(query) = self.query(&object) else { continue };
            match is_live.get_mut(query.row()) {
                Some(is_live) => *is_live = true,
                None => drop(spares.insert(FxBuildHasher.hash_one(query.row()), query.row().to_vec())),
            }
            if spares.len() > pins.len() {
                spares.pop_last();
            }
        }
        if is_live.values().all(|&is_live| is_live) {
            return Ok(None);
        }
        let mut room = Pins::MAX_BYTES.saturating_sub(pins.iter().filter(|pin| is_live[&pin[..]]).map(Vec::len).sum());
        let mut spares =
            spares.into_values().filter(|row| room.checked_sub(row.len()).map(|left| room = left).is_some());
        let mut purged = self.unpinned();
        let rows = Vec::from_iter(
            pins.iter().filter_map(|pin| if is_live[&pin[..]] { Some(pin.clone()) } else { spares.next() }),
        );
        if rows.len() == pins.len() || purged.validate().is_err() {
            purged.pivots = Pins(rows.into());
        }
        let is_valid = purged.validate().is_ok();
        Ok(Some(if is_valid {
            purged
        } else {
            self.unpinned().with_method(Method::Auto).with_permutations(Permutations::default())
        }))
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
