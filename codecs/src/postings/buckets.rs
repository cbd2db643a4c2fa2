use super::rows_in;
use crate::Damage;
use crate::container::Section;

/// How many heads around a guess are searched first.
const NEAR: usize = 32;

/// A hash table that never changes: the rows that have each hash.
pub struct Buckets {
    /// Each hash and where its rows end, as two `u32`, by rising hash.
    heads: Section,
    rows: Section,
}

impl Buckets {
    /// Takes each row's hash.
    pub fn new(hashes: impl Iterator<Item = u32>) -> Self {
        let mut entries = Vec::from_iter(hashes.zip(0u32..));
        entries.sort_unstable();
        let mut end = 0;
        let heads = Vec::from_iter(entries.chunk_by(|a, b| a.0 == b.0).map(|bucket| {
            end += bucket.len() as u32;
            [bucket[0].0, end]
        }));
        let rows = Vec::from_iter(entries.into_iter().map(|(_, row)| row));
        Self::open([Section::of_values(&heads), Section::of_values(&rows)])
    }

    /// Opens the heads and the rows.
    pub fn open([heads, rows]: [Section; 2]) -> Self {
        Self { heads, rows }
    }

    /// What [`Self::open`] took.
    pub fn sections(&self) -> [&Section; 2] {
        [&self.heads, &self.rows]
    }

    /// The rows that have `hash`.
    pub fn rows(&self, hash: u32) -> Result<impl ExactSizeIterator<Item = u32>, Damage> {
        let heads = self.heads.all()?.as_chunks::<8>().0;
        let read = |head: &[u8; 8]| bytemuck::cast::<_, [u32; 2]>(*head);
        let is_before = |head: &[u8; 8]| read(head)[0] < hash;
        // Hashes are spread evenly, so a guess and two corrections nearly always land beside the place.
        let share = |hash: u32| ((u64::from(hash) * heads.len() as u64) >> 32) as usize;
        let correct =
            |at: usize| heads.get(at).map_or(at, |head| (at + share(hash)).saturating_sub(share(read(head)[0])));
        let first = correct(correct(share(hash))).saturating_sub(NEAR / 2);
        let place = match heads.get(first..first + NEAR) {
            Some(near) if is_before(&near[0]) && !is_before(&near[NEAR - 1]) => first + near.partition_point(is_before),
            _ => heads.partition_point(is_before),
        };
        let start = heads.get(place.wrapping_sub(1)).map_or(0, |before| read(before)[1]);
        let end = heads.get(place).map(read).filter(|head| head[0] == hash).map_or(start, |head| head[1]);
        rows_in(&self.rows, start as usize..end as usize)
    }

    /// The rows of all the buckets.
    pub fn all_rows(&self) -> Result<impl ExactSizeIterator<Item = u32>, Damage> {
        rows_in(&self.rows, 0..self.rows.len() / size_of::<u32>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_gives_its_rows_and_no_others() {
        let hashes = [7, u32::MAX, 7, 1, 9, 7];
        let buckets = Buckets::new(hashes.into_iter());
        for hash in (0..11).chain([u32::MAX]) {
            assert!(buckets.rows(hash).unwrap().eq((0..6).filter(|&row| hashes[row as usize] == hash)), "{hash}");
        }
        assert_eq!(Buckets::new([].into_iter()).rows(3).unwrap().len(), 0);
        let spread = |row: u32| crate::hash::of_number((row / 2).into()) as u32 >> (row / 9_000);
        let buckets = Buckets::new((0..10_000).map(spread));
        assert!((0..10_000).all(|row| buckets.rows(spread(row)).unwrap().eq([row & !1, row | 1])));
    }
}
