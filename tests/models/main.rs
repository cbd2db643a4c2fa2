//! Neural models: tiny ones with seeded weights, against plain computations, and from a hub on the loopback address.
#![allow(clippy::unwrap_used)]

mod hub;
mod mock_hub;
mod pictures;
mod refusals;
mod sentences;
mod tiny;

use pivotry::Recipe;
use pivotry::extract::Model;

fn open(folder: &std::path::Path) -> Model {
    Model::open(folder.to_str().unwrap()).unwrap()
}

fn digest(model: &Model) -> String {
    let Recipe::Model { digest, .. } = model.recipe() else { panic!("a model has another recipe") };
    digest
}

/// As a share of the expected vector's length.
fn difference(found: &[f32], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let squares: f64 = found.iter().zip(expected).map(|(&found, expected)| (f64::from(found) - expected).powi(2)).sum();
    (squares / expected.iter().map(|value| value * value).sum::<f64>()).sqrt()
}
