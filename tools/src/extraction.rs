//! The objects of fields that have a recipe, made from pictures' files and from sentences.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use pivotry::extract::{Extractor, Picture};
use pivotry::{Document, FieldType, Kind, Medium, Object, Schema, Similarity};
use rayon::prelude::*;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{lock, models};

const MAX_PICTURE_BYTES: u64 = 1 << 30;

/// The ordinary field that holds what the objects of the field `name` are made from.
pub fn source_field<'a>(name: &'a str, similarity: &'a Similarity) -> &'a str {
    similarity.source().unwrap_or(name)
}

/// Each field that is made from pictures, with the ordinary field that has their paths.
pub fn picture_fields(schema: &Schema) -> impl Iterator<Item = (&str, &str)> {
    let made = schema
        .similarities()
        .filter(|(_, field)| field.recipe().is_some_and(|recipe| recipe.medium() == Medium::Pictures));
    made.map(|(name, field)| (name, source_field(name, field)))
}

/// What a record calls the objects of a field. The field's own name may go to their source.
pub fn objects_field<'a>(schema: &Schema, name: &'a str) -> Cow<'a, str> {
    let is_taken = schema.similarity(name).is_some_and(Similarity::shares_its_name);
    if is_taken { own_objects_field(name).into() } else { name.into() }
}

/// The same where it does.
pub fn own_objects_field(name: &str) -> String {
    format!("{name}#objects")
}

/// Those names for all the similarity fields, with their kinds.
pub fn objects_fields(schema: &Schema) -> Vec<(String, Kind)> {
    schema.similarities().map(|(name, field)| (objects_field(schema, name).into_owned(), field.kind())).collect()
}

/// What a record calls the [`source_digest`] of a field.
pub fn digest_field(name: &str) -> String {
    format!("{name}#source")
}

/// Goes with exported objects, so that they are made anew if their source has been edited since.
pub fn source_digest(source: &Value) -> Option<String> {
    let digest =
        texts_in(source).ok()?.iter().fold(Sha256::new(), |digest, text| digest.chain_update(text).chain_update([0]));
    Some(format!("sha256:{:016x}", u64::from_be_bytes(*digest.finalize().first_chunk()?)))
}

/// What a new field's source of the same name is declared as. So a table's cells stay strings, and `--text` does not search
/// the folders above a picture.
pub fn source_type(similarity: &Similarity) -> Option<FieldType> {
    let recipe = similarity.recipe().filter(|_| similarity.shares_its_name())?;
    Some(if recipe.medium() == Medium::Pictures { FieldType::Keyword } else { FieldType::Text })
}

/// The paths or sentences in a source that are not blank, or else the first value that is no string.
pub fn texts_in(source: &Value) -> Result<Vec<&str>, &Value> {
    let items = source.as_array().map_or(std::slice::from_ref(source), Vec::as_slice);
    let given = items.iter().filter(|item| !item.is_null() && item.as_str().is_none_or(|text| !text.trim().is_empty()));
    given.map(|item| item.as_str().ok_or(item)).collect()
}

/// Its errors do not name the file.
pub fn read_picture_file(path: &Path) -> Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "this is a folder, pipe or device, not a picture");
    ensure!(metadata.len() <= MAX_PICTURE_BYTES, "a picture's file has at most {} MiB", MAX_PICTURE_BYTES >> 20);
    Ok(std::fs::read(path)?)
}

/// Makes the paths in a record absolute. They start from the folder of its file or, if nothing is there, from the working one.
pub fn anchored<'r>(document: Document<'r>, records: &Path, extractors: &Extractors) -> Document<'r> {
    let anchor = |value: &Value| {
        let given = value.as_str().filter(|given| !given.trim().is_empty());
        let found = given.and_then(|given| {
            let beside = records.with_file_name("").join(given).canonicalize();
            beside.or_else(|_| Path::new(given).canonicalize()).ok()
        });
        found.as_deref().and_then(Path::to_str).map_or_else(|| value.clone(), Value::from)
    };
    extractors.of(Medium::Pictures).fold(document, |document, made| {
        let anchored = match made.source(&document) {
            Some(Value::Array(pages)) => pages.iter().map(anchor).collect(),
            // In a table's cell, a list is text.
            Some(Value::String(cell)) if let Ok(pages) = serde_json::from_str::<Vec<Value>>(cell) => {
                pages.iter().map(anchor).collect()
            }
            Some(path) => anchor(path),
            None => return document,
        };
        document.with_field(made.source_field(), anchored)
    })
}

/// The fields of a schema that have a recipe. A model is loaded when it is first needed.
#[derive(Default)]
pub struct Extractors(Vec<Made>);

pub struct Made {
    pub name: String,
    pub medium: Medium,
    similarity: Similarity,
    /// A failure to load it is not remembered, since it may pass.
    extractor: Mutex<Option<Arc<Extractor>>>,
}

/// For a document that is one picture's file. It gets the bytes, the first page's size and the number of pages.
pub type Annotate = fn(Document<'static>, &[u8], (u32, u32), usize) -> Document<'static>;

impl Extractors {
    /// Loads nothing yet.
    pub(crate) fn new(schema: &Schema) -> Self {
        let made = schema.similarities().filter_map(|(name, similarity)| {
            let (medium, similarity) = (similarity.recipe()?.medium(), similarity.clone());
            Some(Made { name: name.to_owned(), medium, similarity, extractor: Mutex::default() })
        });
        Self(made.collect())
    }

    /// Whether no field has a recipe.
    pub fn are_unused(&self) -> bool {
        self.0.is_empty()
    }

    /// Becomes those of this schema. Unless that changes anything, the models stay loaded.
    pub fn follow<'a>(self: &'a mut Arc<Self>, schema: &Schema) -> &'a Arc<Self> {
        let wanted = schema.similarities().filter(|(_, similarity)| similarity.recipe().is_some());
        if !wanted.eq(self.0.iter().map(|made| (made.name.as_str(), &made.similarity))) {
            *self = Arc::new(Self::new(schema));
        }
        self
    }

    pub(crate) fn fields(&self) -> &[Made] {
        &self.0
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Made> {
        self.0.iter().find(|made| made.name == name)
    }

    pub(crate) fn of(&self, medium: Medium) -> impl Iterator<Item = &Made> {
        self.0.iter().filter(move |made| made.medium == medium)
    }

    /// How many documents to [fill](Self::fill) at once: enough that the threads seldom wait for one large picture, and that
    /// sentences of like length meet.
    pub(crate) fn batch_size(&self) -> usize {
        let each = if self.of(Medium::Pictures).next().is_some() { 16 } else { 256 };
        if self.0.is_empty() { 1 } else { each * rayon::current_num_threads() }
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&Made) -> bool) {
        self.0.retain(keep);
    }

    pub(crate) fn of_picture(&self, field: &str, picture: &Picture) -> Result<Vec<Object<'static>>> {
        Ok(self.made_from(field, Medium::Pictures)?.extractor()?.of_picture(picture)?)
    }

    pub(crate) fn of_text(&self, field: &str, text: &str) -> Result<Vec<Object<'static>>> {
        Ok(self.made_from(field, Medium::Sentences)?.extractor()?.of_sentences(&[text])?)
    }

    /// Gives each document the objects that it lacks and has a source for. The outer error is no document's fault.
    pub(crate) fn fill(
        &self,
        documents: Vec<(Document<'static>, Option<Annotate>)>,
    ) -> Result<Vec<Result<Document<'static>>>> {
        let fresh = |document| self.0.iter().fold(document, |document, made| made.without_stale_objects(document));
        let documents = Vec::from_iter(documents.into_iter().map(|(document, annotate)| (fresh(document), annotate)));
        // Loading uses the pool, so no worker may wait for it.
        for made in self.0.iter().filter(|made| documents.iter().any(|(document, _)| made.is_due(document))) {
            made.extractor()?;
        }
        let each = documents.into_par_iter().with_max_len(1);
        let mut filled: Vec<_> = each.map(|(document, annotate)| self.with_pictures(document, annotate)).collect();
        for made in self.of(Medium::Sentences) {
            filled = made.with_sentences(filled)?;
        }
        Ok(filled)
    }

    /// Fields that have the same files share their decoding.
    fn with_pictures(&self, mut document: Document<'static>, annotate: Option<Annotate>) -> Result<Document<'static>> {
        let mut due = Vec::from_iter(self.of(Medium::Pictures).filter(|made| made.is_due(&document)));
        while let Some(&first) = due.first() {
            let together: Vec<&Made>;
            (together, due) = due.iter().partition(|made| made.source(&document) == first.source(&document));
            let mut objects = vec![Vec::new(); together.len()];
            for path in Vec::from_iter(first.texts(&document)?.into_iter().map(str::to_owned)) {
                let described = read_picture_file(Path::new(&path))
                    .and_then(|bytes| Ok((describe_pages(&together, &bytes, &mut objects)?, bytes)));
                document = match annotate {
                    Some(annotate) => {
                        described.map(|((size, pages), bytes)| annotate(document, &bytes, size, pages))?
                    }
                    None => described.map(|_| document).context(format!("field {:?}: {path}", first.source_field()))?,
                };
            }
            document =
                together.iter().zip(objects).fold(document, |document, (made, objects)| made.give(document, objects));
        }
        Ok(document)
    }

    fn made_from(&self, name: &str, medium: Medium) -> Result<&Made> {
        let wanted = if medium == Medium::Pictures { "pictures" } else { "sentences" };
        let made = self.of(medium).find(|made| made.name == name);
        made.with_context(|| format!("the field {name:?} is not made from {wanted}"))
    }
}

/// Appends to each field's objects. Returns the first page's size, and the number of pages.
fn describe_pages(fields: &[&Made], bytes: &[u8], objects: &mut [Vec<Object<'static>>]) -> Result<((u32, u32), usize)> {
    let (mut size, mut pages) = (None, 0);
    for page in Picture::pages(bytes)? {
        let page = page?;
        size.get_or_insert((page.width(), page.height()));
        pages += 1;
        for (made, objects) in fields.iter().zip(&mut *objects) {
            objects.extend(made.extractor()?.of_picture(&page)?);
        }
    }
    Ok((size.unwrap_or_default(), pages))
}

impl Made {
    pub fn source_field(&self) -> &str {
        source_field(&self.name, &self.similarity)
    }

    pub fn source<'d>(&self, document: &'d Document) -> Option<&'d Value> {
        document.fields().get(self.source_field())
    }

    fn without_stale_objects(&self, document: Document<'static>) -> Document<'static> {
        let field = digest_field(&self.name);
        let Some(digest) = document.fields().get(&field) else { return document };
        let is_edited = |source| digest.is_string() && source_digest(source).as_deref() != digest.as_str();
        let is_stale = self.source(&document).is_some_and(is_edited);
        let document = document.without(field);
        if is_stale { document.without_objects(&self.name) } else { document }
    }

    fn is_due(&self, document: &Document) -> bool {
        self.source(document).is_some() && document.objects(&self.name).next().is_none()
    }

    fn texts<'d>(&self, document: &'d Document) -> Result<Vec<&'d str>> {
        let one = if self.medium == Medium::Pictures { "a picture's path" } else { "a string" };
        let refusal = |value| anyhow!("field {:?} takes {one} or a list of them, not {value}", self.source_field());
        texts_in(self.source(document).unwrap_or(&Value::Null)).map_err(refusal)
    }

    fn with_sentences(&self, documents: Vec<Result<Document<'static>>>) -> Result<Vec<Result<Document<'static>>>> {
        let counted = |document: Document<'static>| {
            let count = self.is_due(&document).then(|| self.texts(&document).map(|texts| texts.len())).transpose()?;
            Ok((document, count))
        };
        let counted: Vec<Result<_>> = documents.into_iter().map(|document| document.and_then(counted)).collect();
        let due = counted.iter().flatten().filter(|(_, count)| count.is_some());
        let texts = Vec::from_iter(due.flat_map(|(document, _)| self.texts(document)).flatten());
        let mut objects =
            if texts.is_empty() { Vec::new() } else { self.extractor()?.of_sentences(&texts)? }.into_iter();
        let mut given = |(document, count)| match count {
            Some(count) => self.give(document, objects.by_ref().take(count).collect()),
            None => document,
        };
        Ok(counted.into_iter().map(|counted| counted.map(&mut given)).collect())
    }

    /// With no objects, an update must take away those of the earlier source.
    fn give(&self, document: Document<'static>, objects: Vec<Object<'static>>) -> Document<'static> {
        if objects.is_empty() {
            return document.without_objects(&self.name);
        }
        objects.into_iter().fold(document, |document, object| document.with_object(self.name.clone(), object))
    }

    fn extractor(&self) -> Result<Arc<Extractor>> {
        match &mut *lock(&self.extractor) {
            Some(loaded) => Ok(loaded.clone()),
            absent => Ok(absent.insert(models::of(&self.similarity)?).clone()),
        }
    }
}
