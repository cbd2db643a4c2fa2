//! Sets of points, and the distances between them.
//!
//! The arithmetic is in doubles, each lane for itself and without fused operations, so every level gives the same bits.

mod gaussian;
mod hausdorff;
pub mod profiles;
#[cfg(test)]
mod tests;

pub use gaussian::{add_waves, overlap};
pub use hausdorff::{gaps_to, squared_hausdorff};

const BLOCK: usize = 8;
type Lanes = [f64; BLOCK];

/// Weighted points, as blocks of eight with a line for each axis. It keeps its buffers from one set to the next.
#[derive(Default)]
pub struct Cloud {
    width: usize,
    len: usize,
    /// The last block is filled up with copies of the last point, which weigh nothing.
    axes: Vec<Lanes>,
    weights: Vec<Lanes>,
}

/// Weighted points as they are stored: little-endian `f32`, at any address.
#[derive(Clone, Copy)]
pub struct Points<'a> {
    /// The coordinates of a point. Not zero.
    pub width: usize,
    /// One point after another.
    pub coordinates: &'a [[u8; 4]],
    /// One for each point, or none if they share a weight of 1 equally.
    pub weights: &'a [[u8; 4]],
}

impl<'a> Points<'a> {
    /// The number of points.
    #[inline(always)]
    pub fn count(self) -> usize {
        self.coordinates.len() / self.width
    }

    /// The coordinates of one.
    #[inline(always)]
    pub fn point(self, number: usize) -> impl Iterator<Item = f64> + Clone + 'a {
        self.coordinates[number * self.width..][..self.width].iter().map(widen)
    }

    #[inline(always)]
    fn weight(self, number: usize) -> f64 {
        self.weights.get(number).map_or_else(|| 1.0 / self.count() as f64, widen)
    }
}

#[inline(always)]
fn widen(bytes: &[u8; 4]) -> f64 {
    f32::from_le_bytes(*bytes).into()
}

impl Cloud {
    /// A cloud of these points.
    pub fn new(points: Points) -> Self {
        let mut cloud = Self::default();
        cloud.load(points);
        cloud.weights.resize(cloud.blocks(), [0.0; BLOCK]);
        (0..cloud.len).for_each(|number| cloud.weights.as_flattened_mut()[number] = points.weight(number));
        cloud
    }

    /// Takes the points, without their weights.
    #[inline(always)]
    fn load(&mut self, points: Points) {
        (self.width, self.len) = (points.width, points.count());
        self.axes.resize(self.blocks() * self.width, [0.0; BLOCK]);
        for number in 0..self.blocks() * BLOCK {
            let lines = &mut self.axes[number / BLOCK * self.width..];
            for (line, value) in lines.iter_mut().zip(points.point(number.min(self.len - 1))) {
                line[number % BLOCK] = value;
            }
        }
    }

    #[inline(always)]
    fn blocks(&self) -> usize {
        self.len.div_ceil(BLOCK)
    }

    #[inline(always)]
    fn point(&self, number: usize) -> impl Iterator<Item = f64> + Clone {
        self.axes[number / BLOCK * self.width..][..self.width].iter().map(move |line| line[number % BLOCK])
    }

    /// The squared distances from `point` to the points of a block.
    #[inline(always)]
    fn squares(&self, block: usize, point: impl Iterator<Item = f64>) -> Lanes {
        let mut squares = [0.0; BLOCK];
        for (line, value) in self.axes[block * self.width..].iter().zip(point) {
            for lane in 0..BLOCK {
                squares[lane] += (line[lane] - value) * (line[lane] - value);
            }
        }
        squares
    }
}
