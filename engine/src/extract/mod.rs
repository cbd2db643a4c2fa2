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
