//! A segment's keys: a document's key is one read, and a key's document one binary search.
//!
//! ```text
//! keys         JSON: the number of documents and the layout
//! keys/values  each document's key: an i64, or UTF-8 text. Absent if the keys are consecutive
//! keys/ends    where each text ends in keys/values (u64). Absent for integers
//! keys/order   the documents (u32) by rising key, then rising number. Absent if that is their own order
//! ```

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::Damage;
use crate::container::{Container, ContainerWriter, Section};

const HEADER: &str = "keys";
const VALUES: &str = "keys/values";
const ENDS: &str = "keys/ends";
const ORDER: &str = "keys/order";

/// A borrowed key. Texts are ordered by their bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyRef<'a> {
    /// A signed 64-bit integer.
    Integer(i64),
    /// A string.
    Text(&'a str),
}

#[derive(Serialize, Deserialize)]
struct Header {
    count: u32,
    #[serde(flatten)]
    layout: Layout,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "layout", rename_all = "lowercase")]
enum Layout {
    Consecutive { first: i64 },
    Integers,
    Texts,
}

/// Collects a key for each document, in order. The keys must be all integers or all texts, and may repeat.
#[derive(Default)]
pub struct KeyColumnWriter {
    integers: Vec<i64>,
    texts: String,
    ends: Vec<u64>,
}

impl KeyColumnWriter {
    /// Gives the next document its key.
    pub fn push(&mut self, key: KeyRef) {
        match key {
            KeyRef::Integer(integer) => self.integers.push(integer),
            KeyRef::Text(text) => {
                self.texts.push_str(text);
                self.ends.push(self.texts.len() as u64);
            }
        }
    }

    /// How many keys it has.
    pub fn count(&self) -> u32 {
        (self.integers.len() + self.ends.len()) as u32
    }

    /// The key of one of the documents so far.
    pub fn get(&self, doc: u32) -> KeyRef<'_> {
        let doc = doc as usize;
        let Some(&end) = self.ends.get(doc) else { return KeyRef::Integer(self.integers[doc]) };
        KeyRef::Text(&self.texts[doc.checked_sub(1).map_or(0, |before| self.ends[before]) as usize..end as usize])
    }

    /// The size of the keys pushed so far.
    pub fn bytes(&self) -> usize {
        8 * (self.integers.len() + self.ends.len()) + self.texts.len()
    }

    /// Writes the column's sections.
    pub fn finish<W: Write>(self, out: &mut ContainerWriter<W>) -> io::Result<()> {
        let count = u32::try_from(self.integers.len() + self.ends.len()).map_err(io::Error::other)?;
        let layout = if self.ends.is_empty() {
            self.write_integers(out)?
        } else if self.integers.is_empty() {
            self.write_texts(out)?
        } else {
            return Err(io::Error::other("a key column cannot mix integers and texts"));
        };
        out.add_json(HEADER, &Header { count, layout })
    }

    fn write_integers<W: Write>(&self, out: &mut ContainerWriter<W>) -> io::Result<Layout> {
        if self.integers.is_sorted_by(|key, next| key.checked_add(1) == Some(*next)) {
            return Ok(Layout::Consecutive { first: self.integers.first().copied().unwrap_or(0) });
        }
        out.add(VALUES, bytemuck::cast_slice(&self.integers))?;
        write_order(self.integers.iter().copied(), out)?;
        Ok(Layout::Integers)
    }

    fn write_texts<W: Write>(&self, out: &mut ContainerWriter<W>) -> io::Result<Layout> {
        out.add(VALUES, self.texts.as_bytes())?;
        out.add(ENDS, bytemuck::cast_slice(&self.ends))?;
        let starts = std::iter::once(&0).chain(&self.ends);
        write_order(starts.zip(&self.ends).map(|(&start, &end)| &self.texts[start as usize..end as usize]), out)?;
        Ok(Layout::Texts)
    }
}

fn write_order<W: Write>(keys: impl Iterator<Item: Ord> + Clone, out: &mut ContainerWriter<W>) -> io::Result<()> {
    if keys.clone().is_sorted() {
        return Ok(());
    }
    let mut pairs: Vec<(_, u32)> = keys.zip(0..).collect();
    pairs.sort_unstable();
    let order: Vec<u32> = pairs.into_iter().map(|(_, doc)| doc).collect();
    out.add(ORDER, bytemuck::cast_slice(&order))
}

/// The keys of a segment, read in place.
pub struct KeyColumn {
    count: u32,
    values: Values,
    order: Option<Section>,
    header: Section,
}

enum Values {
    Consecutive { first: i64 },
    Integers(Section),
    Texts { texts: Section, ends: Section },
}

impl KeyColumn {
    /// Opens the column of a segment that has `max_doc` documents. Reads no key.
    pub fn open(container: &Container, max_doc: u32) -> Result<Self, Damage> {
        let header = container.section(HEADER)?;
        let Header { count, layout } = header.json()?;
        if count != max_doc {
            return Err(header.damage(format_args!("it has {count} keys for {max_doc} documents")));
        }
        let values = match layout {
            Layout::Consecutive { first } => Values::Consecutive { first },
            Layout::Integers => Values::Integers(container.section(VALUES)?),
            Layout::Texts => Values::Texts { texts: container.section(VALUES)?, ends: container.section(ENDS)? },
        };
        let order = container.has(ORDER).then(|| container.section(ORDER)).transpose()?;
        Ok(Self { count, values, order, header })
    }

    /// The key of `doc`.
    #[inline]
    pub fn key(&self, doc: u32) -> Result<KeyRef<'_>, Damage> {
        match &self.values {
            Values::Consecutive { first } => match first.checked_add(doc.into()) {
                Some(key) if doc < self.count => Ok(KeyRef::Integer(key)),
                _ => Err(self.header.damage(format_args!("it has no key for document {doc}"))),
            },
            Values::Integers(integers) => integers.read(doc as usize).map(KeyRef::Integer),
            Values::Texts { texts, ends } => {
                let start: u64 = if doc == 0 { 0 } else { ends.read(doc as usize - 1)? };
                let end: u64 = ends.read(doc as usize)?;
                let bytes = texts.get(start as usize..end as usize)?;
                str::from_utf8(bytes).map(KeyRef::Text).map_err(|error| texts.damage(error))
            }
        }
    }

    /// The documents by rising key.
    pub fn docs_by_key(&self) -> impl Iterator<Item = Result<u32, Damage>> {
        (0..self.count).map(|rank| self.doc_at(rank))
    }

    /// The document at this place in the order of keys.
    pub fn doc_at(&self, rank: u32) -> Result<u32, Damage> {
        let Some(order) = &self.order else { return Ok(rank) };
        match order.read(rank as usize)? {
            doc if doc < self.count => Ok(doc),
            doc => Err(order.damage(format_args!("its keys refer to document {doc} of {}", self.count))),
        }
    }

    /// The last document that has `key`. It replaced any earlier ones, so no other can be live.
    pub fn find(&self, key: KeyRef) -> Result<Option<u32>, Damage> {
        if let (Values::Consecutive { first }, KeyRef::Integer(key)) = (&self.values, key) {
            let doc = key.checked_sub(*first).and_then(|doc| u32::try_from(doc).ok());
            return Ok(doc.filter(|&doc| doc < self.count));
        }
        let (mut low, mut high, mut found) = (0, self.count, None);
        while low < high {
            let rank = low.midpoint(high);
            let doc = self.doc_at(rank)?;
            let ordering = self.key(doc)?.cmp(&key);
            if ordering.is_gt() {
                high = rank;
            } else {
                low = rank + 1;
                found = ordering.is_eq().then_some(doc);
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::KeyRef::{Integer, Text};
    use super::*;
    use crate::OwnedBytes;

    fn container(keys: &[KeyRef]) -> Container {
        let mut writer = KeyColumnWriter::default();
        keys.iter().for_each(|&key| writer.push(key));
        let mut out = ContainerWriter::new(Vec::new(), [0; 16]).unwrap();
        writer.finish(&mut out).unwrap();
        Container::open("f", OwnedBytes::new(out.finish().unwrap()), [0; 16]).unwrap()
    }

    #[test]
    fn each_layout_maps_both_ways_and_stores_only_what_it_needs() {
        let cases: [(&[KeyRef], &[&str]); 8] = [
            (&[], &[HEADER]),
            (&[-1, 0, 1].map(Integer), &[HEADER]),
            (&[i64::MAX - 1, i64::MAX].map(Integer), &[HEADER]),
            (&[i64::MIN, 1, 1, 7].map(Integer), &[HEADER, VALUES]),
            (&[i64::MAX, i64::MIN].map(Integer), &[HEADER, ORDER, VALUES]),
            (&[7, 1, 7, -1, 7, 0].map(Integer), &[HEADER, ORDER, VALUES]),
            (&["", "a", "ab"].map(Text), &[HEADER, ENDS, VALUES]),
            (&["é", "a", "", "ab", "a"].map(Text), &[HEADER, ENDS, ORDER, VALUES]),
        ];
        let probes = [i64::MIN, -2, 0, 2, 1 << 32, i64::MAX].map(Integer).into_iter().chain(["", "aa", "z"].map(Text));
        for (keys, sections) in cases {
            let container = container(keys);
            assert_eq!(container.sizes().map(|(name, _)| name).collect::<Vec<_>>(), sections);
            let count = keys.len() as u32;
            let column = KeyColumn::open(&container, count).unwrap();
            assert_eq!((0..count).map(|doc| column.key(doc).unwrap()).collect::<Vec<_>>(), keys);
            assert!(column.key(count).is_err());
            for probe in probes.clone().chain(keys.iter().copied()) {
                let last = keys.iter().rposition(|&key| key == probe).map(|doc| doc as u32);
                assert_eq!(column.find(probe).unwrap(), last, "{probe:?} in {keys:?}");
            }
        }
    }

    #[test]
    fn a_count_that_is_not_the_segments_is_damage() {
        let damage = KeyColumn::open(&container(&[Integer(4)]), 2).err().unwrap();
        assert_eq!(damage.cause(), "it has 1 keys for 2 documents");
    }

    #[test]
    fn an_order_with_a_document_that_does_not_exist_is_damage() {
        let mut out = ContainerWriter::new(Vec::new(), [0; 16]).unwrap();
        out.add_json(HEADER, &Header { count: 1, layout: Layout::Integers }).unwrap();
        out.add(VALUES, bytemuck::bytes_of(&[4i64, 5])).unwrap();
        out.add(ORDER, &1u32.to_le_bytes()).unwrap();
        let container = Container::open("f", OwnedBytes::new(out.finish().unwrap()), [0; 16]).unwrap();
        let column = KeyColumn::open(&container, 1).unwrap();
        assert_eq!(column.find(Integer(5)).unwrap_err().cause(), "its keys refer to document 1 of 1");
        assert!(column.docs_by_key().all(|doc| doc.is_err()));
    }
}
