//! Sets of integers or strings under `jaccard`.
//!
//! A row is a tag, and then the distinct members in rising order: all as u32 if they fit, or as i64, or, after their
//! number (u32), as UTF-8 with the byte 255 after each.

use std::borrow::Cow;

use pivotry_codecs::hash;
use rustc_hash::FxHashSet;

use super::sparse::{check_count, checked_entries};
use super::{Ruler, Space};
use crate::{Object, Unfit};

const NARROW: u8 = 0;
const WIDE: u8 = 1;
const STRINGS: u8 = 2;
/// No UTF-8 has this byte.
const END: u8 = 255;

pub(super) struct Sets;

/// A row, taken apart. At most one of its three parts has members.
#[derive(Clone, Copy, Default)]
pub(crate) struct Set<'a> {
    pub(crate) size: usize,
    narrow: &'a [[u8; 4]],
    wide: &'a [[u8; 8]],
    strings: &'a [u8],
}

impl<'a> Set<'a> {
    pub(crate) fn new(row: &'a [u8]) -> Self {
        match row.split_first() {
            Some((&NARROW, rest)) => Self { size: rest.len() / 4, narrow: rest.as_chunks().0, ..Self::default() },
            Some((&WIDE, rest)) => Self { size: rest.len() / 8, wide: rest.as_chunks().0, ..Self::default() },
            Some((_, [a, b, c, d, strings @ ..])) => {
                Self { size: u32::from_le_bytes([*a, *b, *c, *d]) as usize, strings, ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    /// A hash of each member.
    pub(crate) fn hashes(self) -> impl Iterator<Item = u64> {
        self.integers().map(|member| hash::of_number(member as u64)).chain(self.strings().map(hash::of_bytes))
    }

    fn integers(self) -> impl Iterator<Item = i64> {
        let narrow = self.narrow.iter().map(|&member| u32::from_le_bytes(member).into());
        narrow.chain(self.wide.iter().map(|&member| i64::from_le_bytes(member)))
    }

    fn strings(self) -> impl Iterator<Item = &'a [u8]> {
        self.strings.split_inclusive(|&byte| byte == END).map(|member| &member[..member.len() - 1])
    }
}

impl Space for Sets {
    fn encode(&self, object: &Object, row: &mut Vec<u8>) -> Result<(), Unfit> {
        check_count(object.len())?;
        if let Object::Strings(members) = object {
            let members = distinct(members.iter().collect());
            row.push(STRINGS);
            row.extend((members.len() as u32).to_le_bytes());
            members.into_iter().for_each(|member| row.extend(member.bytes().chain([END])));
            return Ok(());
        }
        let members = distinct(integers(object)?);
        let narrow = members.iter().all(|&member| u32::try_from(member).is_ok());
        row.reserve(1 + 8 * members.len());
        row.push(if narrow { NARROW } else { WIDE });
        members.iter().for_each(|member| row.extend_from_slice(&member.to_le_bytes()[..if narrow { 4 } else { 8 }]));
        Ok(())
    }

    fn decode(&self, row: &[u8]) -> Object<'static> {
        let set = Set::new(row);
        match row.first() {
            Some(&STRINGS) => Vec::from_iter(set.strings().map(String::from_utf8_lossy).map(Cow::into_owned)).into(),
            _ => Vec::from_iter(set.integers()).into(),
        }
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        let set = Set::new(query);
        Box::new(Members { integers: set.integers().collect(), strings: set.strings().map(Box::from).collect() })
    }

    fn cost(&self, row_bytes: usize) -> f32 {
        8.0 + 0.7 * row_bytes as f32
    }

    fn is_metric(&self) -> bool {
        true
    }
}

fn distinct<T: Ord>(mut members: Vec<T>) -> Vec<T> {
    members.sort_unstable();
    members.dedup();
    members
}

fn integers(object: &Object) -> Result<Vec<i64>, Unfit> {
    // From here on a float stands for several integers, so the one that was meant is not known.
    let exact_below = 2f64.powi(match object {
        Object::Integers(members) => return Ok(members.to_vec()),
        Object::Sparse { indices, values } => {
            let present = checked_entries(indices, values)?.into_iter().filter(|&(_, value)| value != 0.0);
            return Ok(present.map(|(index, _)| index.into()).collect());
        }
        Object::Text(_) | Object::Strings(_) | Object::Points { .. } => {
            return Err(Unfit::wrong_kind(object, "a set of integers or strings"));
        }
        Object::F64(_) => 53,
        Object::F32(_) => 24,
        Object::F16(_) | Object::U8(_) | Object::I8(_) => 11,
    });
    let whole = |(at, value): (usize, f64)| {
        let fault = match value.fract() == 0.0 {
            true if value.abs() < exact_below => return Ok(value as i64),
            true => "too large to be exact as a float; give the set as integers",
            false => "not a whole number",
        };
        Err(Unfit::new(format!("its member at index {at} is {value}, which is {fault}")))
    };
    object.to_f64s().into_iter().enumerate().map(whole).collect()
}

struct Members {
    integers: FxHashSet<i64>,
    strings: FxHashSet<Box<[u8]>>,
}

impl Ruler for Members {
    fn distance(&mut self, row: &[u8], bound: f64) -> f64 {
        let (set, own) = (Set::new(row), self.integers.len() + self.strings.len());
        let jaccard = |shared: usize| match (own + set.size).saturating_sub(shared) {
            0 => 0.0,
            union => union.saturating_sub(shared) as f64 / union as f64,
        };
        let least = jaccard(own.min(set.size));
        if least > bound {
            return least;
        }
        let integers = set.integers().filter(|member| self.integers.contains(member));
        jaccard(integers.count() + set.strings().filter(|&member| self.strings.contains(member)).count())
    }
}
