//! Strings under the edit distance, counted in Unicode characters. A row is a string's UTF-8.

use std::cell::RefCell;

use pivotry_codecs::strings::{Alphabet, BLOCK_STRINGS, Block, Pattern, Shape, Sweep};

use super::{Panel, Ruler, Space};
use crate::{Distance, Object, Similarity, Unfit};

#[derive(Clone, Copy)]
pub(crate) struct Levenshtein {
    normalized: bool,
}

impl Levenshtein {
    const MOST_BYTES: usize = 1 << 24;

    pub(crate) fn of(field: &Similarity) -> Self {
        Self { normalized: field.distance() == Distance::NormalizedLevenshtein }
    }

    /// The distance between two strings that are so many `edits` apart, given the length of the `longer`.
    #[inline]
    pub(crate) fn distance(self, edits: usize, longer: usize) -> f64 {
        if self.normalized { edits as f64 / longer.max(1) as f64 } else { edits as f64 }
    }

    /// The most edits whose distance is within `bound`, if any are.
    #[inline]
    pub(crate) fn most_edits(self, bound: f64, longer: usize) -> Option<usize> {
        if !self.normalized {
            return (bound >= 0.0).then_some(bound as usize);
        }
        // The product is rounded, so it is the quotient that decides.
        let nearest = (bound.min(1.0) * longer as f64 + 0.5) as usize;
        nearest.checked_sub(usize::from(self.distance(nearest, longer) > bound))
    }
}

impl Space for Levenshtein {
    fn encode(&self, object: &Object, row: &mut Vec<u8>) -> Result<(), Unfit> {
        let Object::Text(text) = object else { return Err(Unfit::wrong_kind(object, "a string")) };
        if text.len() > Self::MOST_BYTES {
            return Err(Unfit::new(format!("it has {} bytes, but a string may have {}", text.len(), Self::MOST_BYTES)));
        }
        row.extend_from_slice(text.as_bytes());
        Ok(())
    }

    fn decode(&self, row: &[u8]) -> Object<'static> {
        String::from_utf8_lossy(row).into_owned().into()
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        Box::new(Edits::new(*self, query))
    }

    fn cost(&self, row_bytes: usize) -> f32 {
        8.0 + 2.4 * row_bytes as f32 * row_bytes.div_ceil(64) as f32
    }

    /// Swaps two neighbours, which gives pairs of characters that the rows seldom have.
    fn mistype(&self, row: &mut Vec<u8>, rng: &mut fastrand::Rng) {
        let mut characters = Vec::from_iter(String::from_utf8_lossy(row).chars());
        if let Some(second) = rng.choice(1..characters.len()) {
            characters.swap(second - 1, second);
            *row = String::from_iter(characters).into_bytes();
        }
    }

    fn panel(&self, pivots: &[&[u8]]) -> Option<Box<dyn Panel>> {
        let pivots: Vec<_> = pivots.iter().map(|pivot| str::from_utf8(pivot).ok()).collect::<Option<_>>()?;
        Some(Box::new(SlicedPivots::new(*self, &pivots)))
    }

    fn is_metric(&self) -> bool {
        !self.normalized
    }
}

struct Edits {
    space: Levenshtein,
    pattern: Pattern,
}

impl Edits {
    fn new(space: Levenshtein, query: &[u8]) -> Self {
        Self { space, pattern: Pattern::new(&String::from_utf8_lossy(query)) }
    }
}

impl Ruler for Edits {
    #[inline]
    fn distance(&mut self, row: &[u8], bound: f64) -> f64 {
        let (space, own) = (self.space, self.pattern.length());
        let (edits, length) = self.pattern.edits(row, |length| space.most_edits(bound, length.max(own)).unwrap_or(0));
        space.distance(edits, length.max(own))
    }
}

struct SlicedPivots {
    space: Levenshtein,
    alphabet: Alphabet,
    /// Each block, with the length and the number of the pivot in each lane.
    blocks: Vec<(Shape, Vec<u8>, Vec<[u32; 2]>)>,
    unsliced: Vec<(usize, String)>,
    cost: f32,
}

thread_local!(static SWEEP: RefCell<Sweep> = RefCell::default());

impl SlicedPivots {
    fn new(space: Levenshtein, pivots: &[&str]) -> Self {
        let mut by_length =
            Vec::from_iter(pivots.iter().zip(0..).map(|(pivot, at)| [pivot.chars().count() as u32, at]));
        by_length.sort_unstable();
        let alphabet = Alphabet::by_frequency(pivots.iter().copied());
        let mut panel = Self { space, alphabet, blocks: Vec::new(), unsliced: Vec::new(), cost: 0.0 };
        let mut rest = &by_length[..];
        while !rest.is_empty() {
            let lanes;
            (lanes, rest) = rest.split_at(Shape::fitting(rest, |&[length, _]| length as usize));
            let numbers = lanes.iter().map(|&[_, pivot]| pivot as usize);
            let strings = Vec::from_iter(numbers.clone().map(|pivot| pivots[pivot]));
            match Block::encode(&strings, &panel.alphabet) {
                (shape, bytes) if shape.is_sliced() => panel.blocks.push((shape, bytes, lanes.to_vec())),
                _ => panel.unsliced.extend(numbers.map(|pivot| (pivot, pivots[pivot].to_owned()))),
            }
        }
        let usual = by_length.get(pivots.len() / 2).map_or("", |&[_, pivot]| pivots[pivot as usize]);
        let sliced = panel.measure_sliced(usual, &mut vec![0.0; pivots.len()]) + pivots.len() as f32;
        panel.cost = sliced + panel.unsliced.len() as f32 * space.cost(usual.len());
        panel
    }

    /// Returns what the blocks cost.
    fn measure_sliced(&self, query: &str, out: &mut [f32]) -> f32 {
        SWEEP.with_borrow_mut(|sweep| {
            let mut edits = [0; BLOCK_STRINGS];
            sweep.aim(query, &self.alphabet);
            for (shape, bytes, lanes) in &self.blocks {
                Block::new(*shape, bytes).into_iter().for_each(|block| sweep.all(block, &mut edits));
                for (&[length, pivot], &edits) in lanes.iter().zip(&edits) {
                    let longer = length.max(sweep.length() as u32);
                    out[pivot as usize] = self.space.distance(edits as usize, longer as usize) as f32;
                }
            }
            sweep.cost()
        })
    }
}

impl Panel for SlicedPivots {
    fn measure(&self, query: &[u8], out: &mut [f32]) {
        self.measure_sliced(&String::from_utf8_lossy(query), out);
        if !self.unsliced.is_empty() {
            let mut ruler = Edits::new(self.space, query);
            for (pivot, string) in &self.unsliced {
                out[*pivot] = ruler.distance(string.as_bytes(), f64::INFINITY) as f32;
            }
        }
    }

    fn cost(&self) -> f32 {
        self.cost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reported_distance_as_a_bound_allows_just_its_edits() {
        let space = Levenshtein { normalized: true };
        for (edits, longer) in (0..300).flat_map(|longer| (0..=longer).map(move |edits| (edits, longer))) {
            let distance = space.distance(edits, longer);
            assert_eq!(space.most_edits(distance, longer), Some(edits));
            assert_eq!(space.most_edits(distance.next_down(), longer), edits.checked_sub(1));
        }
    }

    #[test]
    fn a_panel_agrees_with_the_ruler() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut string = |length| String::from_iter((0..length).filter_map(|_| rng.choice(['a', 'b', 'é', '語'])));
        let strings = Vec::from_iter((0..1100).map(|at| string(if at % 200 == 7 { at } else { at % 23 })));
        let pivots = Vec::from_iter(strings.iter().map(String::as_bytes));
        for space in [false, true].map(|normalized| Levenshtein { normalized }) {
            let (panel, mut distances) = (space.panel(&pivots).unwrap(), vec![0.0; pivots.len()]);
            for query in [pivots[0], pivots[9], pivots[207], b"abc"] {
                let mut ruler = space.ruler(query);
                panel.measure(query, &mut distances);
                let expected = pivots.iter().map(|pivot| ruler.distance(pivot, f64::INFINITY) as f32);
                assert_eq!(distances, Vec::from_iter(expected));
            }
        }
    }
}
