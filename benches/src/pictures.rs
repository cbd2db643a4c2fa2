//! Indexes pictures, and searches them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use pivotry::extract::{Extractor, IMAGE_DESCRIPTORS, Picture, SubImage};
use pivotry::{Document, Index, Near, Object, Recipe, Schema, Search, Searcher, Words};
use serde::Deserialize;
use serde_json::{Value, json};

const PICTURE: &str = "picture";

#[derive(Deserialize)]
struct Job {
    recipe: Recipe,
    /// A document's key is its place.
    documents: Vec<Item>,
    queries: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    picture: Option<PathBuf>,
    text: Option<String>,
    /// The picture's weight is the rest of 1.
    text_weight: Option<f64>,
}

fn decode(path: &Path) -> Result<Picture> {
    let read = || anyhow::Ok(Picture::decode(&fs::read(path)?)?);
    read().with_context(|| path.display().to_string())
}

impl Item {
    fn objects(&self, extractor: &Extractor) -> Result<Vec<Object<'static>>> {
        self.picture.as_deref().map_or(Ok(Vec::new()), |path| Ok(extractor.of_picture(&decode(path)?)?))
    }

    fn answer(&self, searcher: &Searcher, extractor: &Extractor, recipe: &Recipe) -> Result<Value> {
        let (objects, mut search) = (self.objects(extractor)?, Search::default());
        let start = Instant::now();
        if *recipe == Recipe::SubImage && !objects.is_empty() {
            search = SubImage::new(searcher, PICTURE, objects)?.search(Search::DEFAULT_LIMIT);
        } else if !objects.is_empty() {
            let near = Near::any(PICTURE, objects);
            search = search.and(self.text_weight.into_iter().fold(near, |near, weight| near.weight(1.0 - weight)));
        } else if self.text.is_none() {
            // A blank picture finds nothing.
            search = search.limit(0);
        }
        if let Some(text) = &self.text {
            search = search.and(self.text_weight.into_iter().fold(Words::new(text), Words::weight));
        }
        let hits = searcher.search(&search)?;
        let seconds = start.elapsed().as_secs_f64();
        let (keys, scores): (Vec<_>, Vec<_>) = hits.into_iter().map(|hit| (hit.key, hit.score)).unzip();
        Ok(json!({ "keys": keys, "scores": scores, "seconds": seconds }))
    }
}

pub fn run(folder: &Path, job: &Path) -> Result<()> {
    let Job { recipe, documents, queries } = serde_json::from_slice(&fs::read(job)?)?;
    let extractor = if recipe == Recipe::SubImage { Extractor::sub_image() } else { Extractor::image() };

    let start = Instant::now();
    documents.iter().flat_map(|item| &item.picture).try_for_each(|path| decode(path).map(drop))?;
    let decode_seconds = start.elapsed().as_secs_f64();

    let start = Instant::now();
    let index =
        Index::create(folder, Schema::builder().similar(PICTURE, extractor.similarity()).text("text").build()?)?;
    let mut writer = index.writer()?;
    for item in &documents {
        let document = item.text.iter().fold(Document::new(), |document, text| document.with_field("text", &**text));
        writer
            .upsert(item.objects(&extractor)?.into_iter().fold(document, |all, one| all.with_object(PICTURE, one)))?;
    }
    writer.commit()?;
    writer.close()?;
    let index_seconds = start.elapsed().as_secs_f64();

    let searcher = index.searcher()?;
    let answers =
        queries.iter().map(|query| query.answer(&searcher, &extractor, &recipe)).collect::<Result<Vec<_>>>()?;
    let reply = json!({
        "kernel_level": pivotry::kernel_level(),
        "decode_seconds": decode_seconds,
        "index_seconds": index_seconds,
        "answers": answers,
    });
    println!("{reply}");
    Ok(())
}

pub fn describe(pictures: &[PathBuf]) -> Result<()> {
    let vector = |path: &PathBuf| Ok(Extractor::image().of_picture(&decode(path)?)?[0].to_f64s());
    let vectors = pictures.iter().map(vector).collect::<Result<Vec<_>>>()?;
    let descriptors =
        IMAGE_DESCRIPTORS.map(|part| json!({ "name": part.name, "width": part.width, "weight": part.weight }));
    println!("{}", json!({ "kernel_level": pivotry::kernel_level(), "descriptors": descriptors, "vectors": vectors }));
    Ok(())
}
