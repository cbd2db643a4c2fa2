//! What users write for a field's distance: a distance, or what makes the objects and brings its own.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};
use pivotry::extract::Extractor;
use pivotry::{Distance, Kind, Recipe, Similarity};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(into = "String", try_from = "String")]
pub enum Measure {
    Given(Distance),
    /// By the name that a host has registered.
    Custom(String),
    /// With the ordinary field that the objects are made from, if it has another name.
    Made(Maker, Option<String>),
}

#[derive(Clone, PartialEq)]
pub enum Maker {
    Image,
    SubImage,
    Model(String),
}

impl Measure {
    pub fn of(field: &Similarity) -> Self {
        let maker = match field.recipe() {
            Some(Recipe::Image) => Maker::Image,
            Some(Recipe::SubImage) => Maker::SubImage,
            Some(Recipe::Model { name, .. }) => Maker::Model(name.clone()),
            _ => {
                return field.custom_name().map_or(Self::Given(field.distance()), |name| Self::Custom(name.to_owned()));
            }
        };
        Self::Made(maker, field.source().map(str::to_owned))
    }

    /// The kind of the objects that users give.
    pub fn kind(&self) -> Option<Kind> {
        if let Self::Given(distance) = self { Some(distance.kind()) } else { None }
    }
}

impl Maker {
    /// A model is fetched, if need be.
    pub fn similarity(&self) -> Result<Similarity> {
        Ok(match self {
            Self::Image => Extractor::image().similarity(),
            Self::SubImage => Extractor::sub_image().similarity(),
            Self::Model(name) => crate::models::named(name)?.similarity(),
        })
    }
}

impl FromStr for Measure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let call = text.trim().strip_suffix(')').and_then(|call| call.split_once('('));
        let (name, inside) = call.unwrap_or((text, ""));
        let (before, last) = inside.rsplit_once(',').unwrap_or(("", inside));
        let source = last.trim().strip_prefix("from=");
        let argument = if source.is_some() { before } else { inside }.trim();
        let maker = match (&*name.trim().to_ascii_lowercase(), argument) {
            ("image", "") => Maker::Image,
            ("sub-image", "") => Maker::SubImage,
            ("image" | "sub-image", _) => bail!("{name} takes only from=FIELD, but {text:?} gives more"),
            ("model", "") => bail!("model needs a name or a folder, as in model(timm/resnet18.a1_in1k)"),
            ("model", model) => Maker::Model(model.to_owned()),
            ("custom", _) if call.is_some() => return Ok(Self::Custom(inside.to_owned())),
            _ => return Ok(Self::Given(text.parse()?)),
        };
        ensure!(source != Some(""), "from= needs a field's name");
        Ok(Self::Made(maker, source.map(str::to_owned)))
    }
}

impl Display for Measure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (name, model, source) = match self {
            Self::Given(distance) => return distance.fmt(formatter),
            Self::Custom(name) => return write!(formatter, "custom({name})"),
            Self::Made(Maker::Image, source) => ("image", None, source),
            Self::Made(Maker::SubImage, source) => ("sub-image", None, source),
            Self::Made(Maker::Model(model), source) => ("model", Some(model.clone()), source),
        };
        let arguments = Vec::from_iter(model.into_iter().chain(source.iter().map(|field| format!("from={field}"))));
        if arguments.is_empty() {
            formatter.write_str(name)
        } else {
            write!(formatter, "{name}({})", arguments.join(","))
        }
    }
}

impl From<Measure> for String {
    fn from(measure: Measure) -> Self {
        measure.to_string()
    }
}

impl TryFrom<String> for Measure {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}
