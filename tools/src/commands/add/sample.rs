//! The objects that a field will get, read ahead of the add.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use fastrand::Rng;
use pivotry::Similarity;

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
    similarity.clone().with_pivots_from(sample.iter().map(|(_, _, object)| object)).map_err(|error| {
        // An object that is refused even alone is the one at fault.
        let culprit = sample.iter().find_map(|(path, position, object)| {
            let error = similarity.clone().with_pivots([object]).err()?;
            Some(anyhow!("{}: field {name:?}: {error}", position.in_file(path)))
        });
        culprit.unwrap_or_else(|| anyhow!("field {name:?}: {error}"))
    })
}
