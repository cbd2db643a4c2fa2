//! Extractors, each of which a call opens once: a model takes long to read and to hash.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::{Context, Result};
use pivotry::Similarity;
use pivotry::extract::Extractor;

/// With the name by which it was asked for, if any.
type Opened = (Option<String>, Arc<Extractor>);

thread_local!(static OPENED: RefCell<Option<Vec<Opened>>> = const { RefCell::new(None) });

/// Keeps those that this thread opens during the work.
pub fn sharing<T>(work: impl FnOnce() -> T) -> T {
    OPENED.set(Some(Vec::new()));
    let outcome = work();
    OPENED.set(None);
    outcome
}

/// A model as it is now. It is fetched, if need be.
pub fn named(name: &str) -> Result<Arc<Extractor>> {
    once(|(known, _)| known.as_deref() == Some(name), Some(name), || Ok(Extractor::model(name)?))
}

/// The one that made a field.
pub fn of(field: &Similarity) -> Result<Arc<Extractor>> {
    let is_alike = |made: Similarity| made.recipe() == field.recipe() && made.width() == field.width();
    once(|(_, known)| is_alike(known.similarity()), None, || Extractor::of(field)?.context("the field has no recipe"))
}

fn once(
    is_it: impl Fn(&Opened) -> bool,
    name: Option<&str>,
    open: impl FnOnce() -> Result<Extractor>,
) -> Result<Arc<Extractor>> {
    if let Some((_, known)) = OPENED.with_borrow(|all| all.iter().flatten().find(|one| is_it(one)).cloned()) {
        return Ok(known);
    }
    let opened = Arc::new(open()?);
    OPENED.with_borrow_mut(|all| all.iter_mut().for_each(|all| all.push((name.map(str::to_owned), opened.clone()))));
    Ok(opened)
}
