//! Sets of points under `hausdorff`.
//!
//! A row is the number of weights (u32), the weights, and the coordinates (all f32).

use pivotry_codecs::points::{Cloud, Points, squared_hausdorff};

use super::{Ruler, Space};
use crate::{Object, Unfit};

const MOST_POINTS: usize = 100_000;

pub(super) struct Hausdorff {
    pub(super) width: usize,
}

pub(crate) fn points(row: &[u8], width: usize) -> Points<'_> {
    let (count, values) = row.as_chunks().0.split_first().unwrap_or((&[0; 4], &[]));
    let (weights, coordinates) = values.split_at(values.len().min(u32::from_le_bytes(*count) as usize));
    Points { width, coordinates, weights }
}

pub(super) fn encode(object: &Object, width: usize, most_points: usize, row: &mut Vec<u8>) -> Result<(), Unfit> {
    let Object::Points { width: given, coordinates, weights } = object else {
        return Err(Unfit::wrong_kind(object, "a set of points"));
    };
    let count = coordinates.len() / width;
    let fault = if coordinates.is_empty() {
        "it has no points".to_owned()
    } else if *given != width {
        format!("its points have {given} coordinates, but the field takes {width}")
    } else if count * width != coordinates.len() {
        format!("its {} coordinates do not make whole points of {width}", coordinates.len())
    } else if count > most_points {
        format!("it has {count} points, and the limit is {most_points}")
    } else if !weights.is_empty() && weights.len() != count {
        format!("it has {count} points but {} weights", weights.len())
    } else if let Some(at) = coordinates.iter().position(|value| !value.is_finite()) {
        format!("its point at index {} has the coordinate {}, not a finite number", at / width, coordinates[at])
    } else if let Some(at) = weights.iter().position(|weight| !(0.0..=f32::MAX).contains(weight)) {
        format!("its weight at index {at} is {}, but weights are finite and not negative", weights[at])
    } else {
        row.extend((weights.len() as u32).to_le_bytes());
        row.extend_from_slice(bytemuck::cast_slice(weights));
        row.extend_from_slice(bytemuck::cast_slice(coordinates));
        return Ok(());
    };
    Err(Unfit::new(fault))
}

pub(super) fn decode(Points { width, coordinates, weights }: Points) -> Object<'static> {
    let [coordinates, weights] = [coordinates, weights].map(|values| bytemuck::pod_collect_to_vec(values).into());
    Object::Points { width, coordinates, weights }
}

impl Space for Hausdorff {
    fn encode(&self, object: &Object, row: &mut Vec<u8>) -> Result<(), Unfit> {
        encode(object, self.width, MOST_POINTS, row)
    }

    fn decode(&self, row: &[u8]) -> Object<'static> {
        decode(points(row, self.width))
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        Box::new(Gaps { width: self.width, query: Cloud::new(points(query, self.width)), spare: Cloud::default() })
    }

    fn cost(&self, row_bytes: usize) -> f32 {
        60.0 + 0.5 * row_bytes as f32
    }

    fn is_metric(&self) -> bool {
        true
    }
}

struct Gaps {
    width: usize,
    query: Cloud,
    spare: Cloud,
}

impl Ruler for Gaps {
    fn distance(&mut self, row: &[u8], bound: f64) -> f64 {
        // With room for the squares whose roots round to the bound.
        let limit = bound * bound * (1.0 + 8.0 * f64::EPSILON);
        squared_hausdorff(points(row, self.width), &self.query, limit, &mut self.spare).sqrt()
    }
}
