//! A sample of the user's queries, or of the documents that stand in for them.

use std::iter;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pivotry::{Document, Key, Kind, Near, Object, Searcher};

use crate::commands::add::pictures::anchored;
use crate::commands::similarity;
use crate::extraction::{Extractors, source_field};
use crate::input::{Format, Input, Wanted};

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
    let similarity = similarity(searcher.schema(), field)?;
    let holds_arrays = |format: Format| !format.has_fields() && "txt".parse().is_ok_and(|lines| !format.is_like(lines));
    let has_sources = similarity.recipe().is_some() && !Format::of(path).is_some_and(holds_arrays);
    let (name, kind) =
        if has_sources { (source_field(field, similarity), Kind::Text) } else { (field, similarity.kind()) };
    let mut input = Input::open(path, &Wanted::one(name, kind))?;
    let mut next = || {
        let query = input.next_queries(1)?.into_iter().next();
        Ok(query
            .map(|(position, objects)| (position.in_file(path), objects.into_iter().map(Object::into_owned).collect())))
    };
    let mut rows = sample(iter::from_fn(|| next().transpose()), most)?;
    ensure!(!rows.is_empty(), "{}: it holds no query", path.display());
    if has_sources {
        make_objects(searcher, (field, name), path, &mut rows)?;
    }
    Ok(rows.into_iter().map(|(place, objects)| Query::Given(place, objects)).collect())
}

/// Puts the field's objects in place of the rows' sentences or paths. It comes after the sampling, since it is slow.
fn make_objects(
    searcher: &Searcher,
    (field, source): (&str, &str),
    file: &Path,
    rows: &mut [(String, Vec<Object<'static>>)],
) -> Result<()> {
    let mut extractors = Extractors::new(searcher.schema());
    extractors.retain(|made| made.name == field);
    let documents = rows.iter().map(|(_, objects)| {
        let texts =
            objects.iter().filter_map(|object| if let Object::Text(text) = object { Some(&**text) } else { None });
        (anchored(Document::new().with_field(source, Vec::from_iter(texts)), file, &extractors), None)
    });
    for (document, (place, objects)) in extractors.fill(documents.collect())?.into_iter().zip(rows) {
        *objects = document.with_context(|| place.clone())?.objects(field).cloned().collect();
        ensure!(!objects.is_empty(), "{place}: it is blank, so there is nothing to search for");
    }
    Ok(())
}

pub fn from_index(searcher: &Searcher, field: &str, most: usize) -> Result<Vec<Query>> {
    let query = |document: Document| document.objects(field).next().and(document.key()).cloned().map(Query::Like);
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
