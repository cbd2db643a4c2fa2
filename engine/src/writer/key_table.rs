use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;
use pivotry_codecs::keys::{KeyColumnWriter, KeyRef};
use tantivy::DocId;

/// Finds the last document of each key in a key column that is still being written.
///
/// Keys that rise take no memory here, and those that come out of order 6 to 12 bytes.
#[derive(Default)]
pub(super) struct KeyTable {
    /// The keys of this many documents at the start rise, and are searched by bisection.
    rising: DocId,
    /// The documents after those.
    others: HashTable<DocId>,
    hasher: RandomState,
}

impl KeyTable {
    /// Takes note of the key that the column has just been given.
    pub fn note_last(&mut self, keys: &KeyColumnWriter) {
        let (Self { rising, others, hasher }, doc) = (self, keys.count() - 1);
        let key = keys.get(doc);
        if doc == *rising && (doc == 0 || keys.get(doc - 1) < key) {
            *rising += 1;
        } else {
            let hash = |&doc: &DocId| hash(hasher, keys.get(doc));
            others.entry(hash(&doc), |&other| keys.get(other) == key, hash).insert(doc);
        }
    }

    pub fn find(&self, keys: &KeyColumnWriter, key: KeyRef) -> Option<DocId> {
        if !self.others.is_empty()
            && let Some(&doc) = self.others.find(hash(&self.hasher, key), |&doc| keys.get(doc) == key)
        {
            return Some(doc);
        }
        let (mut low, mut high) = (0, self.rising.checked_sub(1).filter(|&last| key <= keys.get(last))?);
        while low < high {
            let middle = low.midpoint(high);
            if keys.get(middle) < key { low = middle + 1 } else { high = middle }
        }
        (keys.get(low) == key).then_some(low)
    }
}

fn hash(hasher: &RandomState, key: KeyRef) -> u64 {
    match key {
        KeyRef::Integer(integer) => hasher.hash_one(integer),
        KeyRef::Text(text) => hasher.hash_one(text),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::Key;

    #[test]
    fn each_key_has_its_last_document() {
        for key in [|number: i64| Key::from(number), |number| Key::from(format!("é{number:04}"))] {
            let (mut table, mut model, mut random) =
                (KeyTable::default(), BTreeMap::new(), fastrand::Rng::with_seed(1));
            let mut keys = KeyColumnWriter::default();
            for doc in 0..600 {
                let probe = key(random.i64(0..700));
                assert_eq!(table.find(&keys, probe.borrowed()), model.get(&probe).copied());
                let next = if doc < 200 { key(3 * i64::from(doc)) } else { probe };
                keys.push(next.borrowed());
                table.note_last(&keys);
                model.insert(next, doc);
            }
            assert!(model.iter().all(|(key, &doc)| table.find(&keys, key.borrowed()) == Some(doc)));
        }
    }

    #[test]
    fn a_full_segment_of_shuffled_integers_takes_18_bytes_a_key() {
        // Tables double, so any power of two is as bad as a full segment.
        let (mut table, mut keys, count) = (KeyTable::default(), KeyColumnWriter::default(), 1 << 14);
        for number in 0..count {
            keys.push(KeyRef::Integer((number * 7919 % count) as i64));
            table.note_last(&keys);
        }
        assert!(keys.bytes() + table.others.allocation_size() <= 18 * count + 64);
    }
}
