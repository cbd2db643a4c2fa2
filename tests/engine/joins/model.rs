//! Indexes to join, and what a join must give by its definition, from every distance between their documents.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use pivotry::{Document, Filter, Hit, Join, Key, Kind, Near, Object, Search, Searcher, Similarity};
use tempfile::TempDir;

use crate::support::*;

pub const WIDTH: usize = 6;

pub type Pairs = Vec<(i64, i64, f64)>;

/// Of few different values, so that copies and ties are common.
pub fn object(field: &Similarity, random: &mut Rng) -> Object<'static> {
    let mut family = Rng::with_seed(random.u64(..12));
    let values =
        Vec::from_iter((0..WIDTH).map(|_| if random.u8(..5) == 0 { random.u8(1..7) } else { family.u8(1..7) }));
    let floats = Vec::from_iter(values.iter().map(|&value| f32::from(value) / 3.0));
    match field.kind() {
        Kind::Vector => floats.into(),
        Kind::Sparse => {
            Object::sparse(Vec::from_iter(values.iter().zip(0..).map(|(&v, at)| 8 * at + u32::from(v))), floats)
        }
        Kind::Points => Object::Points { width: 2, coordinates: floats.into(), weights: Vec::new().into() },
        Kind::Set => Vec::from_iter(values.into_iter().zip(0..).map(|(v, at)| 8 * at + i64::from(v))).into(),
        Kind::Text => {
            String::from_iter(values.iter().map(|&v| ["", "", "a", "b", "cd", "é", "字"][usize::from(v)])).into()
        }
        _ => values.into(),
    }
}

pub struct Collection {
    pub searcher: Searcher,
    pub objects: BTreeMap<i64, Vec<Object<'static>>>,
    _folder: TempDir,
}

impl Collection {
    /// In two segments, with deletes, and with documents that have no object or several.
    pub fn mixed(field: &Similarity, count: usize, seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let objects = |number: usize| (0..[1, 1, 0, 1, 1, 3, 1][number % 7]).map(|_| object(field, random)).collect();
        Self::of(field, (0..count).map(objects).collect(), count / 10)
    }

    /// The last tenth is in a segment of its own. Keys are in no order, and "third" is each one's remainder by three.
    pub fn of(field: &Similarity, documents: Vec<Vec<Object<'static>>>, deleted: usize) -> Self {
        let (folder, index) = new_index(schema(field.clone()));
        let (mut writer, mut keys) = (index.writer().unwrap(), Vec::from_iter(0..documents.len() as i64));
        Rng::with_seed(0).shuffle(&mut keys);
        for (number, (&key, objects)) in keys.iter().zip(&documents).enumerate() {
            let document = Document::new().with_key(key).with_field("third", key % 3);
            writer.upsert(objects.iter().fold(document, |document, object| document.with_object("v", object))).unwrap();
            if number == keys.len() * 9 / 10 {
                writer.commit().unwrap();
            }
        }
        (0..deleted as i64).for_each(|key| assert!(writer.delete(key).unwrap()));
        writer.commit().unwrap();
        let live =
            keys.into_iter().zip(documents).filter(|(key, objects)| *key >= deleted as i64 && !objects.is_empty());
        Self { searcher: index.searcher().unwrap(), objects: live.collect(), _folder: folder }
    }

    /// Each document's nearest among those of `right`, by plain searches.
    pub fn lists(&self, right: &Self, limit: usize) -> Lists {
        let search = |objects| Search::of(Near::any("v", objects)).exact().limit(limit);
        let hits = right.searcher.search_batch(&Vec::from_iter(self.objects.values().map(search))).unwrap();
        self.objects.keys().copied().zip(hits.iter().map(|hits| plain(hits))).collect()
    }

    pub fn pairs(&self, join: &Join) -> Pairs {
        let pairs = self.searcher.join(join).unwrap().map(Result::unwrap);
        pairs.map(|pair| (integer(&pair.left), integer(&pair.right), pair.distance)).collect()
    }

    pub fn groups(&self, join: &Join) -> Vec<Vec<i64>> {
        let groups = self.searcher.groups(join).unwrap();
        groups.iter().map(|hits| hits.iter().map(|hit| integer(&hit.key)).collect()).collect()
    }
}

pub type Lists = BTreeMap<i64, Vec<(i64, f64)>>;

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub limit: usize,
    pub radius: f64,
    /// The "third" that each side leaves out.
    pub without: [i64; 2],
}

impl Case {
    pub fn new(limit: usize, radius: f64) -> Self {
        Self { limit, radius, without: [3, 3] }
    }

    pub fn join(self) -> Join {
        let [left, right] = self.without.map(|third| (third < 3).then(|| !Filter::equals("third", third)));
        let join = left.into_iter().fold(Join::nearest("v", self.limit).radius(self.radius), Join::left_filter);
        right.into_iter().fold(join, Join::right_filter).exact()
    }

    fn allows(self, left: i64, right: i64) -> bool {
        left % 3 != self.without[0] && right % 3 != self.without[1]
    }

    pub fn directed(self, lists: &Lists, is_self_join: bool) -> Pairs {
        let of_document = |(&left, list): (&i64, &Vec<(i64, f64)>)| {
            let pairs = list.iter().map(|&(right, distance)| (left, right, distance));
            let allowed = pairs.filter(|pair| self.allows(left, pair.1) && !(is_self_join && pair.1 == left));
            Vec::from_iter(allowed.filter(|pair| pair.2 <= self.radius).take(self.limit))
        };
        lists.iter().flat_map(of_document).collect()
    }

    /// Sorted. The lists must have the distance of every pair both ways, unless the two are the same.
    pub fn undirected(self, lists: &Lists) -> Pairs {
        let once = |(left, right, distance): (i64, i64, f64)| match self.allows(right, left) {
            true => {
                let back = lists[&right].iter().find(|back| back.0 == left).map_or(distance, |back| back.1);
                (left.min(right), left.max(right), distance.min(back))
            }
            false => (left, right, distance),
        };
        let mut pairs = sorted(self.directed(lists, true).into_iter().map(once).collect());
        pairs.dedup();
        pairs
    }
}

pub fn sorted(mut pairs: Pairs) -> Pairs {
    pairs.sort_by_key(|pair| (pair.0, pair.1));
    pairs
}

/// The left documents of the pairs whose right is `key`, as a reverse search orders them.
pub fn leading_to(key: i64, pairs: &Pairs) -> Vec<(i64, f64)> {
    let mut found = Vec::from_iter(pairs.iter().filter(|pair| pair.1 == key).map(|pair| (pair.0, pair.2)));
    found.sort_by(|a, b| a.1.total_cmp(&b.1));
    found
}

pub fn components(pairs: &Pairs) -> Vec<Vec<i64>> {
    let mut groups: Vec<BTreeSet<i64>> = Vec::new();
    for &(left, right, _) in pairs {
        let mut touched = groups.extract_if(.., |group| group.contains(&left) || group.contains(&right));
        let (mut group, other) = (touched.next().unwrap_or_default(), touched.next());
        drop(touched);
        group.extend(other.into_iter().flatten().chain([left, right]));
        groups.push(group);
    }
    groups.sort_by_key(|group| (std::cmp::Reverse(group.len()), group.first().copied()));
    groups.into_iter().map(Vec::from_iter).collect()
}

pub fn plain(hits: &[Hit]) -> Vec<(i64, f64)> {
    hits.iter().map(|hit| (integer(&hit.key), hit.distance)).collect()
}

fn integer(key: &Key) -> i64 {
    key.to_string().parse().unwrap()
}
