//! Subsequence search in time series.
