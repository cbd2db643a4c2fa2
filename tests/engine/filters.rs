//! Ordinary fields in filters and text searches.
