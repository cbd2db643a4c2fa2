use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;
use pivotry_codecs::keys::KeyRef;
use tantivy::DocId;

/// Finds the last document of each key in a segment that is still open.
///
/// An integer takes 8 bytes, and a text 8 more than its own. Keys that come out of order take 6 to 12 more.
#[derive(Default)]
pub(super) struct KeyTable {
    keys: Keys,
    /// The keys of this many documents at the start rise, and are searched by bisection.
    rising: DocId,
    /// The documents after those.
    others: HashTable<DocId>,
    hasher: RandomState,
}

/// Each document's key.
#[derive(Default)]
struct Keys {
    /// The integers, or where each text ends.
    numbers: Vec<i64>,
    texts: Option<String>,
}

impl KeyTable {
    /// Gives the next document its key. All must be of one kind.
    pub fn push(&mut self, key: KeyRef) {
        let Self { keys, rising, others, hasher } = self;
        let doc = keys.numbers.len() as DocId;
        keys.push(key);
        if doc == *rising && (doc == 0 || keys.get(doc - 1) < key) {
            *rising += 1;
        } else {
            let hash = |&doc: &DocId| hash(hasher, keys.get(doc));
            others.entry(hash(&doc), |&other| keys.get(other) == key, hash).insert(doc);
        }
    }

    pub fn find(&self, key: KeyRef) -> Option<DocId> {
        if !self.others.is_empty()
            && let Some(&doc) = self.others.find(hash(&self.hasher, key), |&doc| self.keys.get(doc) == key)
        {
            return Some(doc);
        }
        let (mut low, mut high) = (0, self.rising.checked_sub(1).filter(|&last| key <= self.keys.get(last))?);
        while low < high {
            let middle = low.midpoint(high);
            if self.keys.get(middle) < key { low = middle + 1 } else { high = middle }
        }
        (self.keys.get(low) == key).then_some(low)
    }
}

impl Keys {
    fn push(&mut self, key: KeyRef) {
        self.numbers.push(match key {
            KeyRef::Integer(integer) => integer,
            KeyRef::Text(text) => {
                let texts = self.texts.get_or_insert_default();
                texts.push_str(text);
                texts.len() as i64
            }
        });
    }

    fn get(&self, doc: DocId) -> KeyRef<'_> {
        let number = |doc: DocId| self.numbers[doc as usize];
        match &self.texts {
            None => KeyRef::Integer(number(doc)),
            Some(texts) => KeyRef::Text(&texts[doc.checked_sub(1).map_or(0, number) as usize..number(doc) as usize]),
        }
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
            for doc in 0..600 {
                let probe = key(random.i64(0..700));
                assert_eq!(table.find(probe.borrowed()), model.get(&probe).copied());
                let next = if doc < 200 { key(3 * i64::from(doc)) } else { probe };
                table.push(next.borrowed());
                model.insert(next, doc);
            }
            assert!(model.iter().all(|(key, &doc)| table.find(key.borrowed()) == Some(doc)));
        }
    }

    #[test]
    fn a_full_segment_of_shuffled_integers_takes_18_bytes_a_key() {
        // Tables double, so any power of two is as bad as a full segment.
        let (mut table, count) = (KeyTable::default(), 1 << 14);
        (0..count).for_each(|number| table.push(KeyRef::Integer((number * 7919 % count) as i64)));
        assert!(8 * table.keys.numbers.capacity() + table.others.allocation_size() <= 18 * count + 64);
    }
}
