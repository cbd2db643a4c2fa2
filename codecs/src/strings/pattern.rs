//! One pair of strings at a time, by Myers's bit-parallel method: a word holds 64 rows of a column of the edit matrix,
//! as the differences between neighbouring cells.

use super::{Alphabet, Band};

const STRIPE: usize = u64::BITS as usize;

/// A query, prepared to be measured against many strings. Its memory is linear in the lengths.
pub struct Pattern {
    alphabet: Alphabet,
    query: Vec<u32>,
    /// For each code, the rows of the current stripe that hold it. A query of one stripe sets them once.
    rows_of: Vec<u64>,
    text: Vec<u32>,
    /// For each column, how much its cell exceeds the one to its left, in the last row that was computed.
    slopes: Vec<i8>,
}

/// The rows in which a cell is one more, and one less, than the cell above.
struct Column {
    rises: u64,
    falls: u64,
}

impl Column {
    const FIRST: Self = Self { rises: !0, falls: 0 };

    /// Moves one column right, given the `slope` above the first row. Returns the slope in row `last`.
    #[inline(always)]
    fn advance(&mut self, matches: u64, slope: i8, last: usize) -> i8 {
        let (rise_above, fall_above) = (u64::from(slope > 0), u64::from(slope < 0));
        let seeds = matches | fall_above;
        let level = ((seeds & self.rises).wrapping_add(self.rises) ^ self.rises) | seeds | self.falls;
        let (rises, falls) = (self.falls | !(level | self.rises), level & self.rises);
        let (rises_above, falls_above) = (rises << 1 | rise_above, falls << 1 | fall_above);
        *self = Self { rises: falls_above | !(level | rises_above), falls: level & rises_above };
        (rises >> last & 1) as i8 - (falls >> last & 1) as i8
    }
}

impl Pattern {
    /// Prepares `query`.
    pub fn new(query: &str) -> Self {
        let alphabet = Alphabet::new(query.chars());
        let mut codes = Vec::with_capacity(query.len());
        codes.extend(alphabet.codes(query));
        let mut rows_of = vec![0; alphabet.size() as usize + 1];
        if codes.len() <= STRIPE {
            toggle(&mut rows_of, &codes);
        }
        Self { alphabet, query: codes, rows_of, text: Vec::new(), slopes: Vec::new() }
    }

    /// The query's length in characters.
    pub fn length(&self) -> usize {
        self.query.len()
    }

    /// The edits between the query and the UTF-8 `text`, and the length of `text`. `limit` is given that length, and
    /// returns the most edits that are of interest; beyond it the count is only some greater number.
    #[inline]
    pub fn edits(&mut self, text: &[u8], limit: impl FnOnce(usize) -> usize) -> (usize, usize) {
        if text.is_ascii() {
            return (self.measure(text.iter().map(|&byte| char::from(byte & 127)), text.len(), limit), text.len());
        }
        let text = String::from_utf8_lossy(text);
        let length = text.chars().count();
        (self.measure(text.chars(), length, limit), length)
    }

    #[inline(always)]
    fn measure(
        &mut self,
        text: impl Iterator<Item = char>,
        length: usize,
        limit: impl FnOnce(usize) -> usize,
    ) -> usize {
        let (rows, limit) = (self.query.len(), limit(length));
        if rows.abs_diff(length) > limit || rows.min(length) == 0 {
            return rows.abs_diff(length);
        }
        let codes = text.map(|character| self.alphabet.code(character));
        if rows > STRIPE {
            self.text.clear();
            self.text.extend(codes);
            return self.in_widening_bands(limit.min(rows.max(length)));
        }
        let mut column = Column::FIRST;
        codes.for_each(|code| _ = column.advance(self.rows_of[code as usize], 1, 0));
        let count = |bits: u64| (bits << (STRIPE - rows)).count_ones() as usize;
        length + count(column.rises) - count(column.falls)
    }

    fn in_widening_bands(&mut self, limit: usize) -> usize {
        let mut tried = self.query.len().abs_diff(self.text.len());
        loop {
            tried = Band::widen(tried, limit);
            let edits = self.in_band(tried);
            if edits <= tried || tried == limit {
                return edits;
            }
        }
    }

    /// Works down the matrix in stripes of 64 rows. Cells outside the band count as one more than their neighbour.
    fn in_band(&mut self, limit: usize) -> usize {
        let (rows, columns) = (self.query.len(), self.text.len());
        let band = Band::new(rows, (columns, columns), limit);
        self.slopes.clear();
        self.slopes.resize(columns, 1);
        let climb = |from: usize, slopes: &[i8]| from.wrapping_add_signed(slopes.iter().map(|&s| isize::from(s)).sum());
        // `edge` is the cell in row `done` and column `start`.
        let (mut done, mut start, mut edge, mut edits) = (0, 0, 0, 0);
        for stripe in self.query.chunks(STRIPE) {
            let next_start = usize::saturating_sub(done, band.behind);
            edge = climb(edge, &self.slopes[start..next_start]) + stripe.len();
            (done, start) = (done + stripe.len(), next_start);
            let (span, mut column) = (start..columns.min(done + band.ahead), Column::FIRST);
            toggle(&mut self.rows_of, stripe);
            for (&code, slope) in self.text[span.clone()].iter().zip(&mut self.slopes[span]) {
                *slope = column.advance(self.rows_of[code as usize], *slope, stripe.len() - 1);
            }
            toggle(&mut self.rows_of, stripe);
            // Cells never fall along the diagonal that ends in the answer.
            if let Some(diagonal) = (done + columns).checked_sub(rows) {
                edits = climb(edge, &self.slopes[start..diagonal]);
                if edits > limit {
                    break;
                }
            }
        }
        edits
    }
}

fn toggle(rows_of: &mut [u64], stripe: &[u32]) {
    stripe.iter().enumerate().for_each(|(row, &code)| rows_of[code as usize] ^= 1 << row);
}
