use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, OnceLock};

use pivotry_codecs::Damage;
use pivotry_codecs::sketch::Excerpt;
use pivotry_codecs::vectors::Miniatures;
use roaring::RoaringBitmap;
use tantivy::BitSet;
use tantivy::fastfield::AliveBitSet;

use super::Column;
use super::refine::Source;
use super::screen::Screener;
use super::shown::Shown;
use crate::Result;
use crate::meter::Meter;

/// A filter gets miniatures of its rows if they are so many. Fewer gain little, and more are sieved.
const MINIATURE_ROWS: std::ops::RangeInclusive<usize> = 48..=1024;
/// Making them costs about what they save in so many scans.
const SCANS_BEFORE_MINIATURES: u8 = 4;

/// A column as one snapshot sees it.
#[derive(Clone)]
pub(crate) struct Part {
    pub(super) column: Arc<Column>,
    pub(super) shown: Arc<Shown>,
    copied: Arc<Copies>,
}

/// Made when searches call for them. They change no answer, only when the work is done.
#[derive(Default)]
struct Copies {
    excerpt: OnceLock<Option<Box<Excerpt>>>,
    miniatures: OnceLock<Box<Miniatures>>,
    scans: AtomicU8,
}

impl Part {
    pub(crate) fn new(column: Arc<Column>, alive: Option<&AliveBitSet>) -> Result<Self, Damage> {
        Self { shown: Arc::new(Shown::all(column.store.len())), column, copied: Arc::default() }.narrowed(None, alive)
    }

    /// Shows just the rows of `docs`. If those are few, time and memory go by their number.
    pub(crate) fn only(column: Arc<Column>, docs: &RoaringBitmap) -> Result<Self, Damage> {
        let mut rows = Vec::with_capacity(docs.len() as usize);
        for doc in docs {
            column.owners.rows(doc)?.try_for_each(|row| row.map(|row| rows.push(row)))?;
        }
        Ok(Self { shown: Arc::new(Shown::only(column.store.len(), rows)), column, copied: Arc::default() })
    }

    /// What it holds on the heap, beside the column. A search can make that grow.
    pub(crate) fn bytes(&self) -> usize {
        let Copies { excerpt, miniatures, .. } = &*self.copied;
        let excerpt = excerpt.get().and_then(Option::as_ref).map_or(0, |copy| size_of::<Excerpt>() + copy.bytes());
        let miniatures = miniatures.get().map_or(0, |copy| size_of::<Miniatures>() + copy.bytes());
        size_of_val(&*self.shown) + size_of::<Copies>() + self.shown.bytes() + excerpt + miniatures
    }

    /// The rows that are shown and their miniatures, for a scan, once those are worth making.
    pub(super) fn miniatures(&self, source: Source) -> Result<Option<(&[u32], &Miniatures)>, Damage> {
        let (Shown::Only(rows), Some((store, metric))) = (&*self.shown, source.native()) else { return Ok(None) };
        let Copies { miniatures, scans, .. } = &*self.copied;
        let is_worth = || {
            let suits = MINIATURE_ROWS.contains(&rows.len()) && store.encoding().size() > 1;
            suits && scans.fetch_add(1, Ordering::Relaxed) >= SCANS_BEFORE_MINIATURES
        };
        if miniatures.get().is_none() && is_worth() {
            _ = miniatures.set(Miniatures::new(store, metric, rows)?.into());
        }
        Ok(miniatures.get().map(|miniatures| (&**rows, &**miniatures)))
    }

    /// A posting for each row that is shown, if the method estimates from such a copy.
    pub(super) fn excerpt(&self, meter: &Meter) -> Result<Option<&Excerpt>> {
        if let Some(copied) = self.copied.excerpt.get() {
            return Ok(copied.as_deref());
        }
        let Some(method) = &self.column.shortlister else { return Ok(None) };
        let copied = method.finder.excerpt(&self.shown.to_vec(), meter)?.map(Box::new);
        Ok(self.copied.excerpt.get_or_init(|| copied).as_deref())
    }

    /// Hides the documents that were alive `before`, and are not `now`. The work is that of the difference.
    pub(crate) fn narrowed(mut self, before: Option<&AliveBitSet>, now: Option<&AliveBitSet>) -> Result<Self, Damage> {
        let Some(documents) = now.map(|now| now.bitset().max_value()) else { return Ok(self) };
        let [before, now] = [before, now].map(|alive| {
            let mut set = BitSet::with_max_value_and_full(documents);
            alive.inspect(|alive| set.intersect_update(alive.bitset()));
            move |word| u64::from_le_bytes(set.tinyset(word).into_bytes())
        });
        self.copied = Arc::default();
        let shown = Arc::make_mut(&mut self.shown);
        for word in 0..documents.div_ceil(64) {
            let mut gone = before(word) & !now(word);
            while gone != 0 {
                for row in self.column.owners.rows(64 * word + gone.trailing_zeros())? {
                    shown.hide(row?);
                }
                gone &= gone - 1;
            }
        }
        Ok(self)
    }

    /// Gives `each` the documents that it shows, in the order of their first rows.
    pub(crate) fn for_each_document(&self, mut each: impl FnMut(u32)) -> Result<()> {
        let column = &self.column;
        self.shown.in_runs(1024, |rows| {
            for &row in rows {
                let doc = column.owners.doc(row)?;
                if column.is_one_to_one() || column.first_row(doc)? == Some(row) {
                    each(doc);
                }
            }
            Ok(())
        })
    }

    /// Whether metric bounds answer an exact query sooner than a scan that many queries share.
    pub(super) fn sweeps_sooner(&self) -> bool {
        let source = self.column.source(0);
        let row = source.space.screen().map_or(source.prices().scanned, Screener::cost);
        self.column.sweeping_cost(&self.shown).is_some_and(|cost| cost < row * self.visible_rows() as f32)
    }

    pub(super) fn visible_rows(&self) -> usize {
        self.shown.len()
    }
}
