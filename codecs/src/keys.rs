//! A segment's keys.
