//! Pivots that pass from segment to segment, while the data grows, drifts and is replaced.
