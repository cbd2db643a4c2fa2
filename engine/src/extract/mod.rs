//! Turns pictures into the objects of a similarity field.

mod extractor;
mod look;
mod notes;
mod picture;
mod plane;
mod sub_image;

pub use self::extractor::Extractor;
pub use self::look::{Descriptor, IMAGE_DESCRIPTORS};
pub use self::notes::Notes;
pub use self::picture::Picture;
pub use self::sub_image::SubImage;

/// Runs the examples of the page on pictures as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/pictures.md")]
struct Manual;
