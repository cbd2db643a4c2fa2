use crate::simd::dispatch;

/// Fills `out` with the number of bits in which each of `rows` differs from `query`.
pub fn hamming(query: &[u8], rows: &[&[u8]], out: &mut [f64]) {
    let (words, rest) = query.as_chunks();
    dispatch!(|_| for (row, out) in rows.iter().zip(out) {
        let ((row_words, row_rest), mut count) = (row.as_chunks(), 0);
        for (&a, &b) in words.iter().zip(row_words) {
            count += (u64::from_le_bytes(a) ^ u64::from_le_bytes(b)).count_ones();
        }
        for (a, b) in rest.iter().zip(row_rest) {
            count += (a ^ b).count_ones();
        }
        *out = count.into();
    })
}

/// A query whose bits have weights. It keeps its buffers from one use to the next.
#[derive(Default)]
pub struct WeightedHamming {
    query: Vec<[u8; 8]>,
    /// For each byte, the weight of each set of bits.
    weights: Vec<[f32; 256]>,
}

impl WeightedHamming {
    /// Takes whole words of bits, with a weight for each bit.
    pub fn aim(&mut self, query: &[u8], weights: &[f32]) {
        query.as_chunks().0.clone_into(&mut self.query);
        self.weights.resize(query.len(), [0.0; 256]);
        for (sums, weights) in self.weights.iter_mut().zip(weights.chunks(8)) {
            for (bit, weight) in weights.iter().enumerate() {
                let (without, with) = sums.split_at_mut(1 << bit);
                with.iter_mut().zip(without).for_each(|(with, without)| *with = *without + weight);
            }
        }
    }

    /// The weight of the bits in which a row differs.
    pub fn distance(&self, row: &[u8]) -> f32 {
        let words = row.as_chunks().0.iter().zip(&self.query).zip(self.weights.as_chunks::<8>().0);
        let of_word = |((&row, &query), weights): ((_, _), &[[f32; 256]; 8])| {
            let differing = (u64::from_le_bytes(row) ^ u64::from_le_bytes(query)).to_le_bytes();
            differing.iter().zip(weights).map(|(&byte, weights)| weights[usize::from(byte)]).sum::<f32>()
        };
        words.map(of_word).sum()
    }
}

/// The bits of each byte, as floats.
static UNPACKED: [[f32; 8]; 256] = {
    let (mut table, mut case) = ([[0.0; 8]; 256], 0);
    while case < 256 * 8 {
        table[case / 8][case % 8] = ((case / 8) >> (case % 8) & 1) as f32;
        case += 1;
    }
    table
};

/// Fills `out` with a 0 or 1 for each bit. Bits past its end start again at the front, and are added to what is there.
pub fn unpack_bits(bytes: &[u8], out: &mut [f32]) {
    out.fill(0.0);
    let out = out.as_chunks_mut::<8>().0;
    dispatch!(|_| for round in bytes.chunks(out.len().max(1)) {
        for (out, &byte) in out.iter_mut().zip(round) {
            for (out, bit) in out.iter_mut().zip(UNPACKED[usize::from(byte)]) {
                *out += bit;
            }
        }
    })
}
