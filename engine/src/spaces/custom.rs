//! Distances that a program brings, and the registry that finds them by name.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use super::{Ruler, Space};
use crate::{Object, Unfit};

/// A distance of your own, between objects that are bytes. It need not be symmetric, positive or a metric, but it must
/// give the same answer for the same bytes as long as an index that uses it lives.
pub trait CustomDistance: Send + Sync + 'static {
    /// How far `object` is from `query`. NaN counts as infinitely far.
    ///
    /// To fail, unwind with an [`Error::Distance`](crate::Error::Distance), which a writer and
    /// [`Interrupt::over`](crate::Interrupt::over) return.
    fn distance(&self, object: &[u8], query: &[u8]) -> f64;

    /// Refuses bytes that are no object, with the reason, so that [`distance`](Self::distance) never sees them.
    fn check(&self, _bytes: &[u8]) -> Result<(), String> {
        Ok(())
    }

    /// Promises that the distance is symmetric and obeys the triangle inequality, but for errors of up to a thousandth
    /// of each distance. Exact searches then skip what cannot be near, and miss hits if the promise is false.
    fn is_metric(&self) -> bool {
        false
    }
}

static REGISTRY: RwLock<BTreeMap<String, Arc<dyn CustomDistance>>> = RwLock::new(BTreeMap::new());

/// Names a distance for the whole process, so that [`Similarity::custom`](crate::Similarity::custom) and indexes that
/// were made with it can find it. Returns false, and changes nothing, if the name is taken.
pub fn register_distance(name: impl Into<String>, distance: impl CustomDistance) -> bool {
    let (mut registry, name) = (REGISTRY.write().unwrap_or_else(PoisonError::into_inner), name.into());
    !registry.contains_key(&name) && registry.insert(name, Arc::new(distance)).is_none()
}

pub(super) struct Custom {
    name: String,
    found: OnceLock<Arc<dyn CustomDistance>>,
}

impl Custom {
    /// The price of a call is unknown. This one makes calibration spare calls before all else.
    const COST: f32 = 1_000.0;

    pub(super) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), found: OnceLock::new() }
    }

    fn registered(&self) -> Option<&dyn CustomDistance> {
        let look_up = || REGISTRY.read().unwrap_or_else(PoisonError::into_inner).get(&self.name).cloned();
        self.found.get().or_else(|| look_up().map(|distance| self.found.get_or_init(|| distance))).map(Arc::as_ref)
    }
}

impl Space for Custom {
    fn encode(&self, object: &Object, row: &mut Vec<u8>) -> Result<(), Unfit> {
        let bytes = match object {
            Object::U8(bytes) => bytes,
            Object::Text(text) => text.as_bytes(),
            _ => return Err(Unfit::wrong_kind(object, "bytes or a string")),
        };
        let unregistered = || Unfit::new(format!("the distance {:?} is not registered", self.name));
        self.registered().ok_or_else(unregistered)?.check(bytes).map_err(Unfit::new)?;
        row.extend_from_slice(bytes);
        Ok(())
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        Box::new(Calls { distance: self.registered(), query: query.to_vec() })
    }

    fn cost(&self, _: usize) -> f32 {
        Self::COST
    }

    fn missing(&self) -> Option<&str> {
        self.registered().is_none().then_some(&self.name)
    }

    fn is_symmetric(&self) -> bool {
        false
    }

    fn is_metric(&self) -> bool {
        self.registered().is_some_and(CustomDistance::is_metric)
    }
}

struct Calls<'a> {
    distance: Option<&'a dyn CustomDistance>,
    query: Vec<u8>,
}

impl Ruler for Calls<'_> {
    fn distance(&mut self, row: &[u8], _: f64) -> f64 {
        let distance = self.distance.map(|custom| custom.distance(row, &self.query));
        distance.filter(|distance| !distance.is_nan()).unwrap_or(f64::INFINITY)
    }
}
