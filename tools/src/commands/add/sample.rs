//! The objects that a field will get, read ahead of the add.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use fastrand::Rng;
use pivotry::{Method, Permutations, Schema, Similarity};

use crate::input::{Input, Record, Wanted};

/// Pivots are chosen among at most this many objects.
const SAMPLE_SIZE: usize = 5000;

/// Reads only as far as the first record in which `find` finds something.
pub fn find_in_records<'a, T>(
    files: &'a [PathBuf],
    wanted: &Wanted,
    mut find: impl FnMut(&'a Path, Record<'_>) -> Result<Option<T>>,
) -> Result<Option<T>> {
    for path in files {
        let mut input = Input::open(path, wanted)?;
        while let Some(record) = input.next_record()? {
            let position = record.position;
            if let Some(found) = find(path, record).with_context(|| position.in_file(path))? {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

/// Pins pivots that are chosen among a seeded sample of the one field that is `wanted`.
pub fn pin_pivots(similarity: Similarity, name: &str, files: &[PathBuf], wanted: &Wanted) -> Result<Similarity> {
    // A fault in the settings must not be blamed on an object.
    let unpinned = similarity.clone().with_method(Method::Scan).with_permutations(Permutations::default());
    Schema::builder().similar(name, unpinned).build()?;
    let (mut sample, mut seen, mut rng) = (Vec::new(), 0, Rng::with_seed(0));
    find_in_records(files, wanted, |path, record| {
        let position = record.position;
        for object in record.into_objects() {
            seen += 1;
            if sample.len() < SAMPLE_SIZE {
                sample.push((path, position, object.into_owned()));
            } else if let Some(replaced) = sample.get_mut(rng.usize(..seen)) {
                *replaced = (path, position, object.into_owned());
            }
        }
        Ok(None::<()>)
    })?;
    ensure!(!sample.is_empty(), "field {name:?}: surrogate-text takes its pivots from the first add, which has none");
    let objects = || sample.iter().map(|(_, _, object)| object);
    similarity.clone().with_pivots_from(objects()).map_err(|error| {
        // With any one pivot, the field can say which object it refuses.
        let judge = objects().find_map(|object| similarity.clone().with_pivots([object]).ok());
        let culprit = sample.iter().find_map(|(path, position, object)| {
            let cause = judge.as_ref().map_or(Some(error.clone()), |judge| judge.surrogate_text(object).err())?;
            Some(anyhow!("{}: field {name:?}: {cause}", position.in_file(path)))
        });
        culprit.unwrap_or_else(|| anyhow!("field {name:?}: {error}"))
    })
}
