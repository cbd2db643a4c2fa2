//! An embedded search engine for anything with a distance.
