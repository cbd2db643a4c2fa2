//! Random histories. The tests of faults share this file.

use fastrand::Rng;
use pivotry::{Method, Object, Similarity};

use super::steps::{Model, Record, State, Step};

/// `PIVOTRY_TEST_SEED` tries other histories.
pub fn first_seed() -> u64 {
    std::env::var("PIVOTRY_TEST_SEED").map_or(0, |seed| seed.parse().unwrap())
}

/// Gives every similarity field of a document the same objects, so the scanned field "twin" has all the answers.
pub struct Dealer {
    pub random: Rng,
    pub similarity: Similarity,
    pub draw: fn(&mut Rng) -> Object<'static>,
    /// Given keys are below this.
    pub keys: i64,
}

#[derive(Clone, Copy)]
pub enum Move {
    Change,
    Commit,
    Rollback,
    Close,
    AddSimilarity,
    WaitForMerges,
    Merge,
    Purge,
    Reindex,
}

impl Dealer {
    pub fn empty_model(&self) -> Model {
        Model::new(&[("v", self.similarity.clone()), ("twin", self.scanned())])
    }

    /// Commits a document for each key.
    pub fn opening(&mut self, state: &State) -> Vec<Step> {
        (0..self.keys).map(|key| Step::Upsert(Some(key), self.record(state))).chain([Step::Commit]).collect()
    }

    /// Every move in a random order, so that even a short history has the dear ones.
    pub fn deck(&mut self) -> Vec<Move> {
        let mut deck = [&[Move::Change; 24][..], &[Move::Commit; 16], &[Move::Rollback; 2], &[Move::Close; 2]].concat();
        deck.extend([Move::AddSimilarity, Move::WaitForMerges, Move::Merge, Move::Purge, Move::Reindex]);
        self.random.shuffle(&mut deck);
        deck
    }

    pub fn steps(&mut self, next: Move, state: &State) -> Vec<Step> {
        let fields = &state.similarities;
        match next {
            Move::Change => {
                // Half of the changes go to a few keys, which so change again and again.
                let pool = if self.random.bool() { 12 } else { self.keys };
                (0..self.random.u8(1..40)).map(|_| self.change(pool, state)).collect()
            }
            Move::Commit if self.random.bool() => vec![Step::Commit],
            Move::Commit => vec![Step::CommitWithMarker(self.random.u32(..).to_string())],
            Move::Rollback => vec![Step::Rollback],
            Move::Close => vec![Step::Close],
            Move::AddSimilarity => vec![Step::AddSimilarity(format!("v{}", fields.len()), self.similarity.clone())],
            Move::WaitForMerges => vec![Step::WaitForMerges],
            Move::Merge => vec![Step::Merge],
            Move::Purge => vec![Step::Commit, Step::Purge],
            Move::Reindex => {
                let compact = !fields[0].1.is_compact();
                vec![Step::Commit, Step::Reindex(self.similarity.clone().with_compact(compact))]
            }
        }
    }

    fn change(&mut self, pool: i64, state: &State) -> Step {
        let key = self.random.i64(0..pool);
        match self.random.u8(..10) {
            0..4 => Step::Upsert(Some(key), self.record(state)),
            4 => Step::Upsert(None, self.record(state)),
            5..7 => Step::Update(key, self.record(state)),
            _ => Step::Delete(key),
        }
    }

    fn record(&mut self, state: &State) -> Record {
        let random = &mut self.random;
        let objects = Vec::from_iter((0..random.choice([0, 1, 1, 1, 1, 2, 3]).unwrap()).map(|_| (self.draw)(random)));
        let names = state.similarities.iter().map(|(name, _)| name.clone()).filter(|_| !objects.is_empty());
        let field = |name: &str| random.bool().then(|| (name.to_owned(), random.u8(..).into()));
        Record {
            fields: ["a", "b"].into_iter().filter_map(field).collect(),
            objects: names.map(|name| (name, objects.clone())).collect(),
        }
    }

    fn scanned(&self) -> Similarity {
        self.similarity.clone().with_method(Method::Scan).with_permutations(Default::default())
    }
}
