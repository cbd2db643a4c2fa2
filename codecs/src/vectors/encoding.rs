use half::f16;
use serde::{Deserialize, Serialize};

use crate::simd::{dispatch, round};

/// How a store keeps its values. Every value is an `f32` to those who read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    /// Whole numbers from 0 to 255.
    U8,
    /// Whole numbers from -128 to 127.
    I8,
    /// IEEE half floats.
    F16,
    /// IEEE single floats.
    F32,
    /// Single floats as two planes: a row's high halves, rounded, then the signed remainders. The first plane alone
    /// rules out most candidates, so it does the work of a quantised copy and takes no room.
    SplitF32,
}

impl Encoding {
    /// The bytes that a value takes.
    #[inline(always)]
    pub fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::F16 => 2,
            Self::F32 | Self::SplitF32 => 4,
        }
    }

    /// The bytes of a value that a lower bound reads: all of them, or the high half of a split float.
    #[inline(always)]
    pub fn front(self) -> usize {
        if self == Self::SplitF32 { 2 } else { self.size() }
    }

    /// Whether each of `values` is finite, and would come back bit for bit.
    pub fn holds(self, values: &[f32]) -> bool {
        /// Has no early exit, so that it vectorises.
        #[inline(always)]
        fn unchanged(values: &[f32], trip: impl Fn(f32) -> f32) -> bool {
            values.iter().fold(true, |all, &value| all & value.is_finite() & (trip(value).to_bits() == value.to_bits()))
        }
        dispatch!(|_| match self {
            Self::U8 => unchanged(values, |value| (round(value) & 255) as f32),
            Self::I8 => unchanged(values, |value| f32::from(round(value) as i8)),
            Self::F16 => unchanged(values, |value| f16::from_f32(value).to_f32()),
            Self::F32 | Self::SplitF32 => unchanged(values, |value| value),
        })
    }

    /// Appends a row that this encoding holds.
    pub fn encode(self, values: &[f32], out: &mut Vec<u8>) {
        let start = out.len();
        out.resize(start + values.len() * self.size(), 0);
        let record = &mut out[start..];
        dispatch!(|_| match self {
            Self::U8 | Self::I8 => fill(record, values, |value| [round(value) as u8]),
            Self::F16 => fill(record, values, |value| f16::from_f32(value).to_le_bytes()),
            Self::F32 => record.copy_from_slice(bytemuck::cast_slice(values)),
            Self::SplitF32 => {
                let (high, low) = record.split_at_mut(2 * values.len());
                fill(high, values, |value| ((value.to_bits().wrapping_add(0x8000) >> 16) as u16).to_le_bytes());
                fill(low, values, |value| (value.to_bits() as u16).to_le_bytes());
            }
        })
    }

    /// Reads rows of `width` values that lie one after another.
    pub fn decode_rows(self, records: &[u8], width: usize, out: &mut [f32]) {
        dispatch!(|_| for (record, out) in records.chunks_exact(width * self.size()).zip(out.chunks_exact_mut(width)) {
            self.decode(record, out);
        })
    }

    /// Reads a row of `out.len()` values.
    #[inline(always)]
    pub fn decode(self, record: &[u8], out: &mut [f32]) {
        match self {
            Self::U8 => drain(record, out, |[byte]| f32::from(byte)),
            Self::I8 => drain(record, out, |[byte]| f32::from(byte as i8)),
            Self::F16 => drain(record, out, |half| widen_half(i16::from_le_bytes(half))),
            Self::F32 => drain(record, out, f32::from_le_bytes),
            Self::SplitF32 => {
                let (high, low) = record.as_chunks().0.split_at(record.len() / 4);
                for (out, (&high, &low)) in out.iter_mut().zip(high.iter().zip(low)) {
                    let high = u32::from(u16::from_le_bytes(high)) << 16;
                    *out = f32::from_bits(high.wrapping_add_signed(i16::from_le_bytes(low).into()));
                }
            }
        }
    }
}

/// Widens a finite half float in a way that vectorises: the product moves its exponent to the single's range.
#[inline(always)]
fn widen_half(bits: i16) -> f32 {
    f32::from_bits((i32::from(bits) << 13) as u32 & 0x8FFF_E000) * f32::from_bits((127 + 112) << 23)
}

#[inline(always)]
fn fill<const N: usize>(record: &mut [u8], values: &[f32], encode: impl Fn(f32) -> [u8; N]) {
    for (out, &value) in record.as_chunks_mut().0.iter_mut().zip(values) {
        *out = encode(value);
    }
}

#[inline(always)]
fn drain<const N: usize>(record: &[u8], out: &mut [f32], decode: impl Fn([u8; N]) -> f32) {
    for (out, &bytes) in out.iter_mut().zip(record.as_chunks().0) {
        *out = decode(bytes);
    }
}
