//! Where a spot lies. That ends its vector, in digits too small to count in a distance.

use std::f32::consts::TAU;

/// Each is from 0 to 3, so that together they move a distance by 12 at most.
pub(super) const DIGITS: usize = 16;
/// Of x, y, the size and the angle.
const BITS: [u32; 4] = [11, 11, 5, 5];
pub(super) const MAX_SIDE: u32 = 1 << BITS[0];
const SIZES_AN_OCTAVE: f32 = 4.0;
const ANGLES: f32 = (1 << BITS[3]) as f32;

/// In pixels of the shrunken picture, and radians.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub x: f32,
    pub y: f32,
    pub size: f32,
    pub angle: f32,
}

impl Place {
    pub fn digits(self) -> [u8; DIGITS] {
        let angle = (self.angle / TAU * ANGLES).round().rem_euclid(ANGLES);
        let numbers = [self.x, self.y, self.size.log2() * SIZES_AN_OCTAVE, angle].into_iter().zip(BITS);
        let code = numbers.fold(0, |code, (number, bits)| code << bits | (number.round() as u32).min((1 << bits) - 1));
        std::array::from_fn(|digit| (code >> (2 * digit) & 3) as u8)
    }

    /// From a whole vector.
    pub fn of(vector: &[u8]) -> Option<Self> {
        let code = vector.last_chunk::<DIGITS>()?.iter().rfold(0, |code, &digit| code << 2 | u32::from(digit & 3));
        let mut left = u32::BITS;
        let [x, y, size, angle] = BITS.map(|bits| {
            left -= bits;
            (code >> left & ((1 << bits) - 1)) as f32
        });
        Some(Self { x, y, size: (size / SIZES_AN_OCTAVE).exp2(), angle: angle / ANGLES * TAU })
    }
}
