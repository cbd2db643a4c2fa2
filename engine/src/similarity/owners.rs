//! Which document each row belongs to, and which rows each document has.
//!
//! Rows arrive as *entries*, in the order of their documents, and a method may store them in another order.

use std::io::{self, Write};

use pivotry_codecs::container::{Container, ContainerWriter, Section};
use pivotry_codecs::{Damage, OwnedBytes, RowSet};

pub(super) struct Owners {
    /// Each row's document.
    docs: Numbers,
    /// Each entry's row.
    rows: Numbers,
    /// Each document's first entry, and then the number of entries.
    starts: Numbers,
}

impl Owners {
    /// Each row is its own document.
    pub(super) const IDENTITY: Self = Self { docs: Numbers(None), rows: Numbers(None), starts: Numbers(None) };

    /// No document has a row. Zeros that are never written take no memory.
    pub(super) fn none(max_doc: u32) -> Self {
        let zeros = Section::trusted(OwnedBytes::new(vec![0; 4 * (max_doc as usize + 1)]));
        Self { starts: Numbers(Some(zeros)), ..Self::IDENTITY }
    }

    /// `docs` has each entry's document, and `order` each row's entry.
    pub(super) fn write(
        docs: &[u32],
        order: &[u32],
        max_doc: u32,
        prefix: &str,
        out: &mut ContainerWriter<impl Write>,
    ) -> io::Result<()> {
        let mut starts = vec![0; max_doc as usize + 1];
        docs.iter().for_each(|&doc| starts[doc as usize + 1] += 1);
        (1..starts.len()).for_each(|doc| starts[doc] += starts[doc - 1]);
        let docs = order.iter().map(|&entry| docs[entry as usize]).collect();
        for (name, numbers) in [("docs", docs), ("entries", inverse(order)), ("starts", starts)] {
            if numbers.iter().zip(0..).any(|(&number, place)| number != place) {
                out.add(&format!("{prefix}/{name}"), bytemuck::cast_slice(&numbers))?;
            }
        }
        Ok(())
    }

    pub(super) fn open(file: &Container, prefix: &str) -> Result<Self, Damage> {
        let numbers = |name| {
            let name = format!("{prefix}/{name}");
            file.has(&name).then(|| file.section(&name)).transpose().map(Numbers)
        };
        Ok(Self { docs: numbers("docs")?, rows: numbers("entries")?, starts: numbers("starts")? })
    }

    #[inline]
    pub(super) fn doc(&self, row: u32) -> Result<u32, Damage> {
        self.docs.get(row)
    }

    #[inline]
    pub(super) fn prefetch_doc(&self, row: u32) {
        if let Some(docs) = &self.docs.0 {
            docs.prefetch(4 * row as usize..4 * row as usize + 4);
        }
    }

    pub(super) fn rows(&self, doc: u32) -> Result<impl Iterator<Item = Result<u32, Damage>>, Damage> {
        Ok((self.starts.get(doc)?..self.starts.get(doc + 1)?).map(|entry| self.rows.get(entry)))
    }

    /// Whether every document has exactly one row.
    pub(super) fn is_one_to_one(&self) -> bool {
        self.starts.0.is_none()
    }

    /// Takes from each table what the others have lost. The column has so many `rows`, if that is known.
    pub(super) fn recover(&self, documents: u32, rows: Option<usize>) -> Recovered {
        let rows = rows.map(|rows| rows as u32).or(self.starts.get(documents).ok());
        let rows = rows.or(self.docs.0.as_ref().map(|docs| (docs.len() / size_of::<u32>()) as u32));
        let Some(rows) = rows else { return Recovered::default() };
        let mut claims = Vec::from_iter((0..rows).map(|row| Claim {
            doc: self.docs.get(row).ok().filter(|&doc| doc < documents).unwrap_or(UNKNOWN),
            entry: UNKNOWN,
            row,
        }));
        let row_of = |entry| self.rows.get(entry).ok().filter(|&row| row < rows).map(|row| row as usize);
        (0..rows).for_each(|entry| row_of(entry).into_iter().for_each(|row| claims[row].entry = entry));
        let (mut counts, mut disputed) = (vec![UNKNOWN; documents as usize], RowSet::default());
        for doc in 0..documents {
            let (Ok(start), Ok(end)) = (self.starts.get(doc), self.starts.get(doc + 1)) else { continue };
            counts[doc as usize] = end.checked_sub(start).unwrap_or(UNKNOWN);
            for row in (start..end.min(rows)).filter_map(row_of) {
                match claims[row].doc {
                    UNKNOWN => claims[row].doc = doc,
                    other if other != doc => disputed.insert(row as u32),
                    _ => {}
                }
            }
        }
        // Better no object than another document's.
        claims.retain(|claim| claim.doc != UNKNOWN && !disputed.contains(claim.row));
        claims.sort_unstable();
        Recovered { all_are_claimed: claims.len() == rows as usize, claims, counts }
    }
}

const UNKNOWN: u32 = u32::MAX;

/// What damaged tables still tell. The default knows nothing.
#[derive(Default)]
pub(super) struct Recovered {
    /// For the rows whose document is known, sorted.
    claims: Vec<Claim>,
    all_are_claimed: bool,
    /// How many rows each document has.
    counts: Vec<u32>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    doc: u32,
    entry: u32,
    row: u32,
}

impl Recovered {
    /// A document's rows, whether they are all, and whether they are in its order.
    pub(super) fn rows(&self, doc: u32) -> (Vec<u32>, bool, bool) {
        let from_here = &self.claims[self.claims.partition_point(|claim| claim.doc < doc)..];
        let own = || from_here.iter().take_while(|claim| claim.doc == doc);
        let rows = Vec::from_iter(own().map(|claim| claim.row));
        let are_all = self.all_are_claimed || self.counts.get(doc as usize) == Some(&(rows.len() as u32));
        (rows, are_all, own().all(|claim| claim.entry != UNKNOWN))
    }
}

/// Where each number is in `order`, which is a permutation.
pub(super) fn inverse(order: &[u32]) -> Vec<u32> {
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&number, place)| places[number as usize] = place);
    places
}

/// An array of `u32`. One that would be 0, 1, 2… is not stored.
struct Numbers(Option<Section>);

impl Numbers {
    #[inline]
    fn get(&self, place: u32) -> Result<u32, Damage> {
        self.0.as_ref().map_or(Ok(place), |section| section.read(place as usize))
    }
}
