//! A temporary index of one field, under a method that the user's index does not have.

use std::time::Instant;

use anyhow::{Context, Result};
use pivotry::{Calibration, Document, Index, Kind, Method, Object, Schema, Searcher, Similarity};
use tempfile::TempDir;

use super::queries::sample;
use crate::commands::similarity;
use crate::output::Leftover;
use crate::settings::keyed;

/// Pinned pivots are chosen among so many objects.
const PIVOT_CANDIDATES: usize = 4096;

pub struct Rival {
    pub searcher: Searcher,
    /// What the build took.
    pub seconds: f64,
    /// Last, so that its files are closed before it goes.
    _folder: (TempDir, Leftover),
}

impl Rival {
    /// The documents keep their keys, so that they can be queries in either index.
    pub fn build(own: &Searcher, field: &str, settings: Similarity) -> Result<Self> {
        let (start, method) = (Instant::now(), settings.method());
        let build = || -> Result<Self> {
            let folder = Leftover::of(|| TempDir::with_prefix("pivotry-eval-"))?;
            let index = Index::create(&folder.0, schema(own, field, settings)?)?;
            let mut writer = index.writer()?;
            for document in own.documents() {
                let document = document?;
                let keyed = document.key().into_iter().fold(Document::new(), Document::with_key);
                writer.upsert(document.objects(field).fold(keyed, |copy, object| copy.with_object(field, object)))?;
            }
            writer.commit()?;
            writer.close()?;
            Ok(Self { searcher: index.searcher()?, seconds: start.elapsed().as_secs_f64(), _folder: folder })
        };
        build().with_context(|| format!("cannot build a temporary index under {method}"))
    }
}

/// The field's calibration, and its method: for `auto`, the one that its largest segment has.
pub fn own_state(searcher: &Searcher, field: &str) -> Result<(Option<Calibration>, Method)> {
    let stats = searcher.stats()?.fields.into_iter().find(|stats| stats.name == field).context("no such field")?;
    let method = match (stats.similarity.method(), stats.segments.first()) {
        (Method::Auto, Some(largest)) => largest.method,
        (declared, _) => declared,
    };
    Ok((stats.calibration, method))
}

/// The field's objects and distance, with the default settings of another method.
pub fn settings(own: &Searcher, field: &str, method: Method) -> Result<Similarity> {
    let stored = similarity(own.schema(), field)?;
    let plain = match stored.kind() {
        Kind::Sparse => Similarity::sparse(stored.distance()),
        _ => Similarity::vectors(stored.distance(), stored.width()).with_element(stored.element()),
    };
    let plain = stored.matrix().map(<[_]>::to_vec).into_iter().fold(plain, Similarity::with_matrix);
    let mut settings = plain.with_compact(stored.is_compact()).with_method(method);
    if method == Method::SurrogateText {
        let first_object =
            |document: Document| document.objects(field).next().map(|object| Object::from(object).into_owned());
        let objects = own.documents().filter_map(|document| document.map(first_object).map_err(Into::into).transpose());
        settings = settings.with_pivots_from(sample(objects, PIVOT_CANDIDATES)?)?;
    }
    schema(own, field, settings.clone()).map(|_| settings)
}

fn schema(own: &Searcher, field: &str, settings: Similarity) -> Result<Schema> {
    Ok(keyed(own.schema().key_field(), own.schema().key_kind()).similar(field, settings).build()?)
}
