//! A sample of the user's queries, or of the documents that stand in for them.

use std::iter;
use std::path::Path;

use anyhow::{Result, ensure};
use pivotry::{Document, Key, Kind, Near, Object, Searcher};

use crate::commands::query_file;

pub enum Query {
    /// With its place in its file.
    Given(String, Vec<Object<'static>>),
    Like(Key),
}

impl Query {
    pub fn part<'a>(&'a self, field: &'a str) -> Near<'a> {
        match self {
            Self::Given(_, objects) => Near::any(field, objects),
            Self::Like(key) => Near::like(field, key),
        }
    }

    pub fn place(&self) -> String {
        match self {
            Self::Given(place, _) => place.clone(),
            Self::Like(key) => format!("document {key}"),
        }
    }
}

pub fn from_file(searcher: &Searcher, field: &str, path: &Path, most: usize) -> Result<Vec<Query>> {
    let (mut input, maker) = query_file::open(searcher.schema(), field, path)?;
    let mut next = || {
        let query = input.next_queries(1)?.into_iter().next();
        Ok(query.map(|(position, objects)| (position, objects.into_iter().map(Object::into_owned).collect())))
    };
    let mut rows = sample(iter::from_fn(|| next().transpose()), most)?;
    ensure!(!rows.is_empty(), "{}: it holds no query", path.display());
    // After the sampling, since it is slow.
    if let Some(maker) = maker {
        rows = maker.objects(&rows)?;
    }
    Ok(rows.into_iter().map(|(position, objects)| Query::Given(position.in_file(path), objects)).collect())
}

pub fn from_index(searcher: &Searcher, field: &str, most: usize) -> Result<Vec<Query>> {
    let holds_series = searcher.schema().similarity(field).is_some_and(|field| field.kind() == Kind::Series);
    let query = |document: Document| {
        let length = document.objects(field).next()?.len();
        // The series of one query have one length.
        let is_query = !holds_series || document.objects(field).all(|series| series.len() == length);
        document.key().filter(|_| is_query).cloned().map(Query::Like)
    };
    let queries =
        sample(searcher.documents().filter_map(|document| document.map(query).map_err(Into::into).transpose()), most)?;
    ensure!(!queries.is_empty(), "no document has an object in the field {field:?}");
    Ok(queries)
}

/// Up to `most` of the items, with the same chance for each, in no order that would help a cache.
pub fn sample<T>(items: impl Iterator<Item = Result<T>>, most: usize) -> Result<Vec<T>> {
    let (mut random, mut outcome) = (fastrand::Rng::with_seed(0), Ok(()));
    let mut chosen =
        random.choose_multiple(items.map_while(|item| item.map_err(|error| outcome = Err(error)).ok()), most);
    random.shuffle(&mut chosen);
    outcome.map(|()| chosen)
}
