//! What a field's recipe stands for.

#[cfg(feature = "models")]
use super::Model;
use super::{Picture, look, sub_image};
use crate::{Distance, Element, Error, Object, Recipe, Result, Similarity};

/// Makes the objects of a similarity field, for its documents and its queries alike. Threads may share it.
#[derive(Debug)]
pub struct Extractor(Maker);

#[derive(Debug)]
enum Maker {
    Image,
    SubImage,
    #[cfg(feature = "models")]
    Model(Model),
}

impl Extractor {
    /// One vector for a picture's colours, layout, edges and texture.
    pub fn image() -> Self {
        Self(Maker::Image)
    }

    /// A vector for each of a picture's salient spots, which [`SubImage`](super::SubImage) searches.
    pub fn sub_image() -> Self {
        Self(Maker::SubImage)
    }

    /// One vector for each picture or sentence, from the neural model that [`Model::open`] finds by this name.
    #[cfg(feature = "models")]
    pub fn model(name: &str) -> Result<Self> {
        Model::open(name).map(Self::from)
    }

    /// The one that made a field, unless the field's objects are given as they are.
    pub fn of(similarity: &Similarity) -> Result<Option<Self>> {
        let Some(recipe) = similarity.recipe() else { return Ok(None) };
        let extractor = match recipe {
            Recipe::Image => Self::image(),
            Recipe::SubImage => Self::sub_image(),
            #[cfg(feature = "models")]
            Recipe::Model { name, digest, .. } => {
                let model = Model::open(name)?;
                model.require_digest(digest)?;
                model.into()
            }
            #[cfg(not(feature = "models"))]
            Recipe::Model { name, .. } => {
                return Err(Error::Model { name: name.clone(), cause: "this build lacks the feature `models`".into() });
            }
        };
        let made = extractor.similarity();
        if made.width() != similarity.width() {
            return Err(Error::Refused(format!(
                "{recipe} makes {} values, but the field is {similarity}",
                made.width()
            )));
        }
        Ok(Some(extractor))
    }

    /// The field that holds its objects, with the recipe.
    pub fn similarity(&self) -> Similarity {
        match &self.0 {
            Maker::Image => Similarity::vectors(Distance::L1, look::WIDTH).with_recipe(Recipe::Image),
            Maker::SubImage => Similarity::l2(sub_image::WIDTH).with_element(Element::U8).with_recipe(Recipe::SubImage),
            #[cfg(feature = "models")]
            Maker::Model(model) => Similarity::cosine(model.width()).with_recipe(model.recipe()),
        }
    }

    /// A picture's objects: one, or for `sub-image` many, and none if the picture is blank.
    pub fn of_picture(&self, picture: &Picture) -> Result<Vec<Object<'static>>> {
        Ok(match &self.0 {
            Maker::Image => vec![look::describe(picture).into()],
            Maker::SubImage => sub_image::describe(picture).into_iter().map(Object::from).collect(),
            #[cfg(feature = "models")]
            Maker::Model(model) => vec![model.of_picture(picture)?.into()],
        })
    }

    /// An object for each sentence.
    pub fn of_sentences(&self, sentences: &[&str]) -> Result<Vec<Object<'static>>> {
        match &self.0 {
            Maker::Image | Maker::SubImage if sentences.is_empty() => Ok(Vec::new()),
            Maker::Image | Maker::SubImage => Err(Error::Refused("this field is made from pictures, not words".into())),
            #[cfg(feature = "models")]
            Maker::Model(model) => Ok(model.of_sentences(sentences)?.into_iter().map(Object::from).collect()),
        }
    }
}

#[cfg(feature = "models")]
impl From<Model> for Extractor {
    fn from(model: Model) -> Self {
        Self(Maker::Model(model))
    }
}
