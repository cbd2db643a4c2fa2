//! The documents that a read may see.

use std::borrow::Cow;
use std::mem;
use std::sync::{Arc, OnceLock};

use roaring::RoaringBitmap;

use super::cache::{Cache, Fingerprint};
use super::filter::{Binder, Candour};
use super::rank::Samples;
use super::selection::Selection;
use super::text::TextTotals;
use super::{Snapshot, Visible};
use crate::meter::Meter;
use crate::similarity::Part;
use crate::{Filter, Result, Searcher};

/// What is worked out once for a population: the live documents of a snapshot, or those within a restriction.
#[derive(Default)]
pub(crate) struct Memo {
    pub(super) text: TextTotals,
    pub(super) samples: Samples,
    /// A digest that shards compare.
    pub(super) schema: OnceLock<u32>,
}

impl Memo {
    /// What its fields hold on the heap by now, which the cache counts.
    pub(super) fn bytes(&self) -> usize {
        self.text.bytes() + self.samples.bytes()
    }
}

/// A selection, and its name if the cache may have it.
#[derive(Clone)]
pub(super) struct Chosen {
    pub selection: Arc<Selection>,
    name: Option<Fingerprint>,
}

impl Chosen {
    /// What a filter matches within a searcher's restriction, and whether that was known.
    pub fn new(searcher: &Searcher, filter: &Filter, candour: Candour, meter: &Meter) -> Result<(Self, bool)> {
        let (snapshot, lease, restriction) = (searcher.snapshot(), searcher.lease(), searcher.restriction.as_ref());
        let name = match restriction {
            // One that passed a lenient check must not be found by a stricter.
            Some(restriction) => Fingerprint::of(&("within", restriction.name, candour, filter)),
            None => filter.fingerprint(),
        };
        let name = searcher.pooled_catalogue().map_or(name, |fields| Fingerprint::of(&("pooled", fields, name)));
        let make = |earlier: Option<&Selection>| {
            let matcher = Binder::new(&snapshot.schema, searcher.catalogue(), candour, meter).bind(filter)?;
            Selection::new(snapshot, earlier, |segment| {
                let within = restriction.map(|restriction| restriction.selection.matches(segment));
                matcher.matches(&snapshot.segments[segment], within.as_ref(), Some(&lease.cache), meter)
            })
        };
        let (selection, was_cached) = lease.cache.get_or_make((name, lease.snapshot), meter, make)?;
        Ok((Self { selection, name: Some(name) }, was_cached))
    }

    fn weigh(&self, cache: &Cache) {
        if let Some(name) = self.name.filter(|_| self.selection.has_grown()) {
            cache.weigh(name);
        }
    }
}

/// The documents that a search may return: the live ones that pass its searcher's restriction and its filter.
pub(crate) struct Scope<'a> {
    pub snapshot: &'a Snapshot,
    pub(super) searcher: &'a Searcher,
    /// `None` if they are all the live ones.
    chosen: Option<Cow<'a, Chosen>>,
    was_cached: bool,
}

impl<'a> Scope<'a> {
    pub fn new(searcher: &'a Searcher, filter: Option<&Filter>, meter: &Meter) -> Result<Self> {
        let (chosen, was_cached) = match filter {
            Some(filter) => {
                let (chosen, was_cached) = Chosen::new(searcher, filter, searcher.candour(), meter)?;
                (Some(Cow::Owned(chosen)), was_cached)
            }
            None => (searcher.restriction.as_ref().map(Cow::Borrowed), searcher.is_restricted()),
        };
        Ok(Self { snapshot: searcher.snapshot(), searcher, chosen, was_cached })
    }

    /// A scope of just these documents of this one, a set for each segment. It is not cached.
    pub fn narrowed(&self, mut docs: Vec<RoaringBitmap>) -> Self {
        let subset = |segment| Ok(docs.get_mut(segment).map(mem::take).unwrap_or_default());
        let selection = Selection::new(self.snapshot, None, subset).expect("taking the sets cannot fail").into();
        Self { chosen: Some(Cow::Owned(Chosen { selection, name: None })), was_cached: false, ..*self }
    }

    /// A searcher that is restricted to this scope.
    pub fn to_searcher(&self) -> Searcher {
        let mut searcher = self.searcher.clone();
        searcher.restriction = self.chosen.as_deref().cloned();
        searcher
    }

    /// The documents of a segment that are in scope.
    pub fn visible(&self, segment: usize) -> Visible<'_> {
        let live = || self.snapshot.segments[segment].live();
        self.chosen.as_ref().map_or_else(live, |chosen| chosen.selection.visible(segment))
    }

    /// Those that statistics count: live and within the restriction, whatever the filter.
    pub fn population(&self, segment: usize) -> Visible<'a> {
        self.searcher.population(segment)
    }

    /// A similarity field's columns, with the rows of all other documents hidden.
    pub fn parts(&self, field: usize) -> Result<&[Part]> {
        match &self.chosen {
            Some(chosen) => chosen.selection.parts(self.snapshot, field),
            None => Ok(self.snapshot.parts(field)?),
        }
    }

    pub fn is_restricted(&self) -> bool {
        self.searcher.is_restricted()
    }

    /// Whether it has a filter or a restriction, and nothing had to be matched for it.
    pub fn was_cached(&self) -> bool {
        self.was_cached
    }

    pub fn memo(&self) -> &'a Memo {
        self.searcher.memo()
    }
}

impl Drop for Scope<'_> {
    /// The search may have made parts or filled the memo.
    fn drop(&mut self) {
        let own = if let Some(Cow::Owned(chosen)) = &self.chosen { Some(chosen) } else { None };
        own.into_iter().chain(&self.searcher.restriction).for_each(|chosen| chosen.weigh(&self.searcher.lease().cache));
    }
}
