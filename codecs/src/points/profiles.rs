//! A set's *profile* is its distance from each of some anchor points. No entry of two profiles differs by more than the
//! sets' Hausdorff distance, so the largest difference bounds it from below.
//!
//! ```text
//! frame  for a block of 256 profiles: each anchor's mean entry, each one's lowest, each one's highest, and a step (all f32)
//! codes  for each 64 profiles of the block, for each anchor, each profile's steps above the lowest entry (u8)
//! ```

use bytemuck::{Pod, Zeroable};

use crate::floats;
use crate::simd::{Line, dispatch, largest, prefetch, round};

/// The entries of a profile.
pub const ANCHORS: usize = 128;
/// The profiles of a full block.
pub const BLOCK_ROWS: usize = 4 * GROUP;
/// The size of a block's codes.
pub const BLOCK_BYTES: usize = BLOCK_ROWS * ANCHORS;

const GROUP: usize = size_of::<Line>();
/// A group is given up if all its profiles are too far after a multiple of so many anchors.
const STAGE: usize = 16;
/// The share of a step that covers the rounding of entries and of the arithmetic on them.
const SLACK: f32 = 0.25;

/// Finite distances.
pub type Profile = [f32; ANCHORS];

/// The box around a block of profiles.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Frame {
    means: Profile,
    lows: Profile,
    highs: Profile,
    step: f32,
}

impl Frame {
    /// Encodes a block of 1 to [`BLOCK_ROWS`] profiles. One that is not full repeats its last.
    pub fn encode(profiles: &[Profile]) -> (Self, Vec<u8>) {
        let column = |anchor: usize| profiles.iter().map(move |profile| profile[anchor]);
        let means = std::array::from_fn(|anchor| {
            column(anchor).map(|entry| entry / profiles.len() as f32).sum::<f32>().min(f32::MAX)
        });
        let lows: Profile = std::array::from_fn(|anchor| column(anchor).fold(f32::MAX, f32::min));
        let highs: Profile = std::array::from_fn(|anchor| column(anchor).fold(0.0, f32::max));
        let widest = lows.iter().zip(&highs).map(|(low, high)| high - low).fold(0.0, f32::max);
        // A step is many times the rounding error of an entry.
        let step = (widest / 255.0).max(16.0 * f32::EPSILON * largest(&highs)).max(1e-35);
        let frame = Self { means, lows, highs, step };
        let mut codes = vec![0; BLOCK_BYTES];
        for row in 0..BLOCK_ROWS {
            for (anchor, code) in frame.codes(&profiles[row.min(profiles.len() - 1)]).into_iter().enumerate() {
                codes[(row / GROUP * ANCHORS + anchor) * GROUP + row % GROUP] = code;
            }
        }
        (frame, codes)
    }

    /// How far `profile` is from the mean of the block.
    pub fn remoteness(&self, profile: &Profile) -> f32 {
        let mut gaps = *profile;
        floats::add_scaled(&mut gaps, -1.0, &self.means);
        floats::length(&gaps) as f32
    }

    /// A lower bound on the distance from the set with this `profile` to any set of the block.
    pub fn least_gap(&self, profile: &Profile) -> f32 {
        let outside = dispatch!(|_| {
            let gaps = self.lows.iter().zip(&self.highs).zip(profile);
            // Floats that are not negative order as their bits do, and the others are negative as integers too.
            let bits = |gap: f32| gap.to_bits() as i32;
            gaps.fold(0, |most, ((low, high), entry)| most.max(bits(low - entry)).max(bits(entry - high)))
        });
        f32::from_bits(outside as u32) * 0.9999 - SLACK * self.step
    }

    /// Gives `found` the place in the block, and a lower bound, of each set that may be within `bound` of `profile`.
    /// Returns the cache lines read.
    pub fn near(&self, codes: &[u8], profile: &Profile, bound: f32, found: &mut dyn FnMut(usize, f32)) -> usize {
        let most = (bound / self.step + 1.0 + SLACK) as u8;
        let (least, mut lines_read) = (self.least_gap(profile), 0);
        dispatch!(|_| {
            let (own, outside) = (self.codes(profile), self.steps_outside(profile));
            'groups: for (group, lines) in codes.as_chunks::<GROUP>().0.as_chunks::<ANCHORS>().0.iter().enumerate() {
                let mut gaps = [0u8; GROUP];
                for stage in 0..ANCHORS / STAGE {
                    // The processor cannot foresee the jump to the next group.
                    let ahead = ((group + 1) * ANCHORS + stage * STAGE) * GROUP;
                    prefetch::<false>(codes.get(ahead..ahead + STAGE * GROUP).filter(|_| stage < 2).unwrap_or(&[]));
                    for anchor in stage * STAGE..(stage + 1) * STAGE {
                        for lane in 0..GROUP {
                            let gap = lines[anchor][lane].abs_diff(own[anchor]).saturating_add(outside[anchor]);
                            gaps[lane] = gaps[lane].max(gap);
                        }
                    }
                    lines_read += STAGE;
                    if gaps.iter().fold(u8::MAX, |least, &gap| least.min(gap)) > most {
                        continue 'groups;
                    }
                }
                for (lane, &gap) in gaps.iter().enumerate().filter(|&(_, &gap)| gap <= most) {
                    found(group * GROUP + lane, ((f32::from(gap) - 1.0 - SLACK) * self.step).max(least));
                }
            }
        });
        lines_read
    }

    #[inline(always)]
    fn codes(&self, profile: &Profile) -> [u8; ANCHORS] {
        let (mut codes, scale) = ([0; ANCHORS], 1.0 / self.step);
        for anchor in 0..ANCHORS {
            codes[anchor] = round(((profile[anchor] - self.lows[anchor]) * scale).clamp(0.0, 255.0)) as u8;
        }
        codes
    }

    /// How far each entry is beyond what a code can say.
    #[inline(always)]
    fn steps_outside(&self, profile: &Profile) -> [u8; ANCHORS] {
        let (mut outside, scale) = ([0; ANCHORS], 1.0 / self.step);
        for anchor in 0..ANCHORS {
            let steps = (profile[anchor] - self.lows[anchor]) * scale;
            outside[anchor] = round(((steps - 127.5).abs() - 127.5).clamp(0.0, 255.0)) as u8;
        }
        outside
    }
}
