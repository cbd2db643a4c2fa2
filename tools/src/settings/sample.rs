//! The objects that a field will get, read before it is made.

use std::ops::ControlFlow;

use anyhow::{Result, anyhow, bail};
use fastrand::Rng;
use pivotry::{Kind, Method, Object, Permutations, Schema, Similarity};

/// Pivots are chosen among at most this many objects.
const SAMPLE_SIZE: usize = 5000;

/// Takes an object, and a way to say where it is.
pub type Visit<'a> = &'a mut dyn FnMut(Object<'_>, &dyn Fn() -> String) -> Result<ControlFlow<()>>;

/// The objects of one field, in files or in an index.
pub trait Examples {
    /// Shows them, read as objects of this kind, until `visit` breaks. Its errors gain the object's place.
    fn scan(&self, kind: Kind, visit: Visit<'_>) -> Result<()>;

    /// Says that there are none for this purpose.
    fn lack(&self, purpose: &str) -> Result<String>;
}

/// Pins pivots that are chosen among a seeded sample of the examples.
pub fn pin_pivots(similarity: Similarity, name: &str, examples: &dyn Examples) -> Result<Similarity> {
    // A fault in the settings must not be blamed on an object.
    let unpinned = similarity.clone().with_method(Method::Scan).with_permutations(Permutations::default());
    Schema::builder().similar(name, unpinned).build()?;
    let (mut sample, mut seen, mut rng) = (Vec::new(), 0, Rng::with_seed(0));
    examples.scan(similarity.kind(), &mut |object, place| {
        seen += 1;
        if sample.len() < SAMPLE_SIZE {
            sample.push((place(), object.into_owned()));
        } else if let Some(replaced) = sample.get_mut(rng.usize(..seen)) {
            *replaced = (place(), object.into_owned());
        }
        Ok(ControlFlow::Continue(()))
    })?;
    if sample.is_empty() {
        bail!(examples.lack("to be a pivot of surrogate-text")?);
    }
    let objects = || sample.iter().map(|(_, object)| object);
    similarity.clone().with_pivots_from(objects()).map_err(|error| {
        // With any one pivot, the field can say which object it refuses.
        let judge = objects().find_map(|object| similarity.clone().with_pivots([object]).ok());
        let culprit = sample.iter().find_map(|(place, object)| {
            let cause = judge.as_ref().map_or(Some(error.clone()), |judge| judge.surrogate_text(object).err())?;
            Some(anyhow!("{place}: field {name:?}: {cause}"))
        });
        culprit.unwrap_or_else(|| anyhow!("field {name:?}: {error}"))
    })
}
