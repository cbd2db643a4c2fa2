//! Turns pictures into the objects of a similarity field.

mod extractor;
mod look;
#[cfg(feature = "models")]
mod models;
mod notes;
mod picture;
mod plane;
mod sub_image;

pub use self::extractor::Extractor;
pub use self::look::{Descriptor, IMAGE_DESCRIPTORS};
#[cfg(feature = "models")]
pub use self::models::{Hub, Model};
pub use self::notes::Notes;
pub use self::picture::Picture;
pub use self::sub_image::SubImage;

/// Runs the examples of the page on pictures as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/pictures.md")]
struct Manual;

/// Compiles the example of the page on models.
#[cfg(all(doctest, feature = "models"))]
#[doc = include_str!("../../../docs/models.md")]
struct ModelsPage;
