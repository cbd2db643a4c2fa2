use std::ops::Range;

use crate::Damage;
use crate::container::Section;

/// Which postings belong to each pivot's list.
#[derive(Clone)]
pub struct Spans {
    /// Each list's first posting, and then the number of postings.
    starts: Section,
    /// Empty, unless most lists are, and `starts` leaves those out. For each 32 pivots it then has a bit for those with a
    /// list, and the number of lists before.
    occupied: Section,
    postings: usize,
}

impl Spans {
    /// Opens what [`Self::sections`] gave.
    pub fn open([starts, occupied]: [Section; 2]) -> Result<Self, Damage> {
        let postings = starts.read::<u32>((starts.len() / size_of::<u32>()).wrapping_sub(1))? as usize;
        Ok(Self { starts, occupied, postings })
    }

    /// From each list's first posting, followed by the number of postings.
    pub(super) fn new(mut starts: Vec<u32>) -> Self {
        let (postings, mut occupied) = (starts.last().map_or(0, |&end| end as usize), Vec::new());
        if starts.windows(2).filter(|list| list[0] < list[1]).count() < starts.len() / 4 {
            let mut before = 0;
            for first in (0..starts.len() - 1).step_by(32) {
                let lists = starts[first..].windows(2).zip(0..32);
                let bits = lists.map(|(list, bit)| u32::from(list[0] < list[1]) << bit).sum::<u32>();
                occupied.push([bits, before]);
                before += bits.count_ones();
            }
            starts.dedup();
        }
        Self { starts: Section::of_values(&starts), occupied: Section::of_values(&occupied), postings }
    }

    /// The starts, and the lists that are occupied.
    pub fn sections(&self) -> [&Section; 2] {
        [&self.starts, &self.occupied]
    }

    /// The number of postings in all lists, empty lanes among them.
    pub fn postings(&self) -> usize {
        self.postings
    }

    /// The postings of a pivot's list.
    #[inline(always)]
    pub fn get(&self, pivot: u32) -> Result<Range<usize>, Damage> {
        let mut list = pivot as usize;
        if !self.occupied.is_empty() {
            let ([bits, before], bit) = (self.occupied.read::<[u32; 2]>(list / 32)?, 1 << (list % 32));
            if bits & bit == 0 {
                return Ok(0..0);
            }
            list = before as usize + (bits & (bit - 1)).count_ones() as usize;
        }
        let [start, end]: [u32; 2] = bytemuck::pod_read_unaligned(self.starts.get(4 * list..4 * list + 8)?);
        if start > end || end as usize > self.postings {
            return Err(self.starts.damage("its lists are out of order"));
        }
        Ok(start as usize..end as usize)
    }
}
