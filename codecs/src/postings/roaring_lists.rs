use std::io;
use std::sync::OnceLock;

use roaring::RoaringBitmap;

use super::{Tally, invert, span};
use crate::Damage;
use crate::container::Section;

/// For each pivot, the rows whose prefixes have it, in roaring's portable format.
pub struct RoaringLists {
    starts: Section,
    bitmaps: Section,
    /// The library reads no bitmap in place, so each is kept once it has been read.
    opened: Vec<OnceLock<RoaringBitmap>>,
}

impl RoaringLists {
    /// Inverts `prefixes`, which holds `length` pivots below `pivots` for each row.
    pub fn new(prefixes: &[u16], length: usize, pivots: usize) -> io::Result<Self> {
        let by_row = prefixes.chunks_exact(length).zip(0..);
        let (ends, rows) =
            invert(pivots, by_row.flat_map(|(prefix, row)| prefix.iter().map(move |&pivot| (pivot.into(), row))));
        let (mut starts, mut bitmaps) = (vec![0], Vec::new());
        for list in ends.windows(2) {
            let rows = rows[list[0] as usize..list[1] as usize].iter().copied();
            // Runs would save little, and are several times slower to read.
            let bitmap = RoaringBitmap::from_sorted_iter(rows).map_err(io::Error::other)?;
            bitmap.serialize_into(&mut bitmaps)?;
            starts.push(bitmaps.len() as u64);
        }
        Ok(Self::open([Section::of_values(&starts), Section::of_values(&bitmaps)]))
    }

    /// Opens the starts and the bitmaps.
    pub fn open([starts, bitmaps]: [Section; 2]) -> Self {
        Self { opened: vec![OnceLock::new(); starts.len() / size_of::<u64>()], starts, bitmaps }
    }

    /// What [`Self::open`] took.
    pub fn sections(&self) -> [&Section; 2] {
        [&self.starts, &self.bitmaps]
    }

    /// Raises the scores of a pivot's rows, and returns their number.
    pub fn tally(&self, pivot: usize, gain: u16, tally: &mut Tally) -> Result<usize, Damage> {
        let span = span(&self.starts, pivot)?;
        let bitmap = match self.opened[pivot].get() {
            Some(bitmap) => bitmap,
            None => {
                let read = RoaringBitmap::deserialize_from(self.bitmaps.get(span)?);
                let bitmap = read.map_err(|error| self.bitmaps.damage(error))?;
                // A few bytes of runs can stand for billions of rows.
                if let Some(row) = bitmap.max().filter(|&row| row as usize >= tally.scores().len()) {
                    return Err(self.bitmaps.damage(format_args!("it refers to row {row}, which it lacks")));
                }
                self.opened[pivot].get_or_init(|| bitmap)
            }
        };
        tally.lists += 1;
        let (mut rows, mut buffer) = (bitmap.iter(), [0; 256]);
        while let run @ [_, ..] = rows.next_many(&mut buffer) {
            tally.add(run.iter().copied(), gain);
        }
        Ok(bitmap.len() as usize)
    }
}
