//! Sparse vectors under `cosine` and `dot`. A row is an index (u32) and a value (f32) for each entry, by rising index.

use rustc_hash::FxHashMap;

use super::{Ruler, Space};
use crate::{Object, Unfit};

/// The most entries of a sparse vector, and members of a set.
pub(super) const MOST_ENTRIES: usize = 1 << 24;

pub(super) struct Sparse {
    pub(super) cosine: bool,
}

pub(crate) fn entries(row: &[u8]) -> impl ExactSizeIterator<Item = (u32, f32)> + Clone {
    let entries = row.as_chunks::<8>().0.iter().map(|&entry| bytemuck::cast(entry));
    entries.map(|[index, value]: [u32; 2]| (index, f32::from_bits(value)))
}

/// The sum of a row's squares. No `f32` makes it overflow or underflow.
pub(crate) fn square(row: &[u8]) -> f64 {
    entries(row).map(|(_, value)| f64::from(value).powi(2)).sum()
}

/// Checks the parts of a sparse vector, and returns its entries by rising index.
pub(super) fn checked_entries(indices: &[u32], values: &[f32]) -> Result<Vec<(u32, f32)>, Unfit> {
    if indices.len() != values.len() {
        return Err(Unfit::new(format!("it has {} indices but {} values", indices.len(), values.len())));
    }
    check_count(indices.len())?;
    let mut entries = Vec::from_iter(indices.iter().copied().zip(values.iter().copied()));
    entries.sort_unstable_by_key(|&(index, _)| index);
    if let Some((index, value)) = entries.iter().find(|(_, value)| !value.is_finite()) {
        return Err(Unfit::new(format!("its value at index {index} is {value}, not a finite number")));
    }
    match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(Unfit::new(format!("it has the index {} more than once", pair[0].0))),
        None => Ok(entries),
    }
}

pub(super) fn check_count(count: usize) -> Result<(), Unfit> {
    if count > MOST_ENTRIES {
        return Err(Unfit::new(format!("it has {count} entries, and the limit is {MOST_ENTRIES}")));
    }
    Ok(())
}

impl Space for Sparse {
    fn encode(&self, object: &Object, row: &mut Vec<u8>) -> Result<(), Unfit> {
        let Object::Sparse { indices, values } = object else {
            return Err(Unfit::wrong_kind(object, "a sparse vector"));
        };
        row.reserve(8 * indices.len());
        for (index, value) in checked_entries(indices, values)? {
            row.extend_from_slice(bytemuck::bytes_of(&[index, value.to_bits()]));
        }
        Ok(())
    }

    fn decode(&self, row: &[u8]) -> Object<'static> {
        let (indices, values): (Vec<u32>, Vec<f32>) = entries(row).unzip();
        Object::sparse(indices, values)
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        Box::new(Products { values: entries(query).collect(), square: self.cosine.then(|| square(query)) })
    }

    fn cost(&self, row_bytes: usize) -> f32 {
        8.0 + 0.3 * row_bytes as f32
    }
}

struct Products {
    values: FxHashMap<u32, f32>,
    /// The query's, under `cosine`.
    square: Option<f64>,
}

impl Ruler for Products {
    fn distance(&mut self, row: &[u8], _: f64) -> f64 {
        let product = |(index, value)| self.values.get(&index).map(|&own| f64::from(own) * f64::from(value));
        let dot = entries(row).filter_map(product).fold(0.0, |sum, product| sum + product);
        match self.square {
            None => 0.0 - dot,
            Some(_) if dot == 0.0 => 1.0,
            Some(own) => (1.0 - dot / (own * square(row)).sqrt()).clamp(0.0, 2.0),
        }
    }
}
