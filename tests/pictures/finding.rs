use image::imageops::{FilterType, brighten, crop_imm, resize, rotate90};
use image::{Rgb, RgbImage};
use pivotry::extract::{Extractor, IMAGE_DESCRIPTORS, Picture, SubImage};
use pivotry::{Document, Index, Key, Object, Recipe, Result, Schema, Search, Similarity};
use tempfile::TempDir;

use crate::support::{jpeg, picture, scene};

const WIDTH: u32 = 240;
const HEIGHT: u32 = 180;

/// Has each scene under its seed, in segments that were merged.
fn album(extractor: &Extractor, scenes: u64) -> Result<(TempDir, Index)> {
    let folder = tempfile::tempdir()?;
    let index = Index::create(&folder, Schema::builder().similar("picture", extractor.similarity()).build()?)?;
    let mut writer = index.writer()?;
    for seed in 0..scenes {
        let document = Document::new().with_field("caption", if seed % 2 == 0 { "even" } else { "odd" });
        let objects = extractor.of_picture(&picture(&scene(seed, WIDTH, HEIGHT)))?;
        writer
            .upsert(objects.into_iter().fold(document, |document, object| document.with_object("picture", object)))?;
        if seed == scenes / 2 {
            writer.commit()?;
        }
    }
    writer.commit()?;
    writer.merge()?;
    writer.close().map(|()| (folder, index))
}

#[test]
fn copies_find_their_originals() -> Result<()> {
    let extractor = Extractor::image();
    let (_folder, index) = album(&extractor, 16)?;
    for seed in 0..16 {
        let original = scene(seed, WIDTH, HEIGHT);
        let resized = picture(&resize(&original, 100, 75, FilterType::Triangle));
        for copy in [resized, Picture::decode(&jpeg(&original, 15, Vec::new()))?, picture(&brighten(&original, 30))] {
            let hits = index.searcher()?.search(&Search::near("picture", &extractor.of_picture(&copy)?[0]))?;
            assert_eq!(hits[0].key, Key::from(seed as i64));
        }
    }
    Ok(())
}

#[test]
fn each_descriptor_sees_its_own_aspect() -> Result<()> {
    let stripes = |colour: [u8; 3], is_upright: bool| {
        let lit = |x: u32, y: u32| (if is_upright { x } else { y }).is_multiple_of(5);
        let image = RgbImage::from_fn(128, 128, |x, y| Rgb(if lit(x, y) { colour } else { [0; 3] }));
        Extractor::image().of_picture(&picture(&image)).map(|objects| objects[0].to_f64s())
    };
    let red = stripes([250, 0, 0], true)?;
    let distances = |other: Vec<f64>| {
        let mut gaps = red.iter().zip(other).map(|(a, b)| (a - b).abs());
        IMAGE_DESCRIPTORS.map(|part| gaps.by_ref().take(part.width).sum::<f64>() / f64::from(part.weight))
    };
    // This green is as light as the red.
    let (recoloured, turned) = (distances(stripes([0, 127, 0], true)?), distances(stripes([250, 0, 0], false)?));
    assert!(recoloured[..3].iter().all(|&gap| gap > 0.5) && recoloured[3..].iter().all(|&gap| gap < 0.05));
    assert!(turned[..2].iter().all(|&gap| gap < 0.05) && turned[3..].iter().all(|&gap| gap > 2.0));
    Ok(())
}

#[test]
fn crops_find_their_originals_and_nothing_else() -> Result<()> {
    let extractor = Extractor::sub_image();
    let (_folder, index) = album(&extractor, 5)?;
    let searcher = index.searcher()?;
    let query = |image: &RgbImage| SubImage::new(&searcher, "picture", extractor.of_picture(&picture(image))?);
    let confirmed = |search: Search| {
        let hits = searcher.search(&search)?.into_iter().filter(|hit| hit.score > 0.0);
        Result::<_>::Ok(Vec::from_iter(hits.map(|hit| hit.key)))
    };
    let crop = crop_imm(&scene(3, WIDTH, HEIGHT), 70, 50, WIDTH / 2, HEIGHT / 2).to_image();
    for copy in [resize(&crop, 200, 150, FilterType::Triangle), rotate90(&crop), brighten(&crop, 30)] {
        assert_eq!(confirmed(query(&copy)?.search(10))?, [Key::from(3)]);
    }
    assert_eq!(confirmed(query(&scene(99, WIDTH, HEIGHT))?.search(10))?, []);

    let part = query(&crop)?;
    assert_eq!(confirmed(part.search(10).filter("caption:even"))?, []);
    let fused = part.check(Search::words("even").and(part.votes()), 1, 10);
    assert_eq!(confirmed(fused)?, [Key::from(3)]);

    // The whole finds the crop, from objects that were stored.
    let mut writer = index.writer()?;
    let objects = extractor.of_picture(&picture(&crop))?.into_iter();
    writer.upsert(objects.fold(Document::new(), |document, object| document.with_object("picture", object)))?;
    writer.commit()?;
    let searcher = index.searcher()?;
    let hits = searcher.search(&SubImage::like(&searcher, "picture", 3)?.search(10))?;
    assert_eq!((hits.len(), &hits[0].key, hits[0].score > 0.0, hits[1].score), (5, &Key::from(5), true, 0.0));
    Ok(())
}

#[test]
fn the_check_tells_a_picture_from_its_shuffled_tiles() -> Result<()> {
    let extractor = Extractor::sub_image();
    let (_folder, index) = album(&extractor, 1)?;
    let (searcher, whole) = (index.searcher()?, scene(0, WIDTH, HEIGHT));
    let shuffled =
        RgbImage::from_fn(WIDTH, HEIGHT, |x, y| whole[((3 - x / 60) * 60 + x % 60, (2 - y / 60) * 60 + y % 60)]);
    let score = |image| {
        let query = SubImage::new(&searcher, "picture", extractor.of_picture(&picture(image))?)?;
        searcher.search(&query.search(1)).map(|hits| hits[0].score)
    };
    assert!(score(&whole)? > 6.0 * score(&shuffled)?);
    Ok(())
}

/// Stored objects must stay comparable with new queries.
#[test]
fn the_recipes_do_not_drift() -> Result<()> {
    let known = picture(&scene(7, 400, 300));
    let digest =
        |values: Vec<f64>| values.iter().zip(1..).map(|(value, place)| value * f64::from(place % 7)).sum::<f64>();
    let look = digest(Extractor::image().of_picture(&known)?[0].to_f64s());
    let spots = Extractor::sub_image().of_picture(&known)?;
    let first = digest(spots[0].to_f64s());
    assert!((look - 7.323).abs() < 0.01, "{look}");
    assert!(spots.len() == 400 && (first - 16_239.0).abs() < 20.0, "{first}");
    Ok(())
}

#[test]
fn misuse_is_refused() -> Result<()> {
    let (_folder, index) = album(&Extractor::sub_image(), 1)?;
    let searcher = index.searcher()?;
    let blank = Extractor::sub_image().of_picture(&picture(&RgbImage::from_pixel(99, 99, Rgb([77; 3]))))?;
    assert!(SubImage::new(&searcher, "picture", blank).unwrap_err().to_string().contains("too plain"));
    assert!(SubImage::like(&searcher, "caption", 0).unwrap_err().to_string().contains("no sub-image field"));
    assert!(SubImage::new(&searcher, "picture", [Object::from("words")]).is_err());
    assert!(Extractor::image().of_sentences(&["a kettle"]).is_err());

    assert!(Extractor::of(&Similarity::l2(3))?.is_none());
    assert!(Extractor::of(&Similarity::l2(3).with_recipe(Recipe::Image)).is_err());
    let stored = searcher.schema().similarity("picture").unwrap();
    assert_eq!(&Extractor::of(stored)?.unwrap().similarity(), stored);
    Ok(())
}
