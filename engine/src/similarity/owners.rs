//! Which document each row belongs to, and which rows each document has.
//!
//! Rows arrive as *entries*, in the order of their documents, and a method may store them in another order.

use std::io::{self, Write};

use pivotry_codecs::container::{Container, ContainerWriter, Section};
use pivotry_codecs::{Damage, OwnedBytes};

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
