//! What made a field's objects. Every build can read this, whether or not it can make more of them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a field's objects are made from pictures or sentences.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Recipe {
    /// A picture's colours, layout, edges and texture, in one vector.
    Image,
    /// The surroundings of a picture's corners, a vector each.
    SubImage,
    /// A neural model.
    #[serde(rename_all = "kebab-case")]
    Model {
        /// Its name on a model hub, or its folder.
        name: String,
        /// Of its weights and settings, so that another model is never taken for it.
        digest: String,
        /// What it describes.
        medium: Medium,
    },
}

/// What objects are made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Medium {
    /// Photographs, or pages.
    Pictures,
    /// Plain words.
    Sentences,
}

impl Recipe {
    /// What it describes.
    pub fn medium(&self) -> Medium {
        match self {
            Self::Image | Self::SubImage => Medium::Pictures,
            Self::Model { medium, .. } => *medium,
        }
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Image => formatter.write_str("image"),
            Self::SubImage => formatter.write_str("sub-image"),
            Self::Model { name, .. } => write!(formatter, "model({name})"),
        }
    }
}
