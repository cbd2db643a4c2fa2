use std::ops::{Bound, Range, RangeBounds};

use serde_json::{Map, Value};

use crate::Result;
use crate::fields::{Scalar, WHOLE_BYTES, path_prefix, walk};

/// A range of values of one kind.
pub(crate) struct Bounds<'a> {
    kind: u8,
    ends: (Bound<Scalar<'a>>, Bound<Scalar<'a>>),
}

impl<'a> Bounds<'a> {
    /// `None` unless the ends have exactly one kind between them.
    pub fn new(lower: Bound<Scalar<'a>>, upper: Bound<Scalar<'a>>) -> Option<Self> {
        let kind =
            |end| if let Bound::Included(value) | Bound::Excluded(value) = end { Scalar::kind(value) } else { 0 };
        let kind = kind(lower) | kind(upper);
        kind.is_power_of_two().then_some(Self { kind, ends: (lower, upper) })
    }

    pub fn contains(&self, value: Scalar) -> bool {
        value.kind() == self.kind && self.ends.contains(&value)
    }

    /// The terms that may be in range. A long text's term keeps only its start, so the terms that start as a long
    /// bound does cannot tell; those starts come second.
    pub fn terms(&self, path: &str) -> (Range<Vec<u8>>, Vec<Vec<u8>>) {
        let mut cut_bounds = Vec::new();
        let of_kind = |kind| Vec::from_iter(path_prefix(path).chain([kind]));
        let mut edge = |end: Bound<Scalar>, is_upper: bool| match end {
            Bound::Unbounded => of_kind(self.kind + u8::from(is_upper)),
            Bound::Included(Scalar::Text(text)) | Bound::Excluded(Scalar::Text(text)) if text.len() > WHOLE_BYTES => {
                let cut = [&of_kind(self.kind), &text.as_bytes()[..WHOLE_BYTES]].concat();
                cut_bounds.push(cut.clone());
                // Longer than any digest, so past all of them.
                if is_upper { [cut, vec![u8::MAX; WHOLE_BYTES]].concat() } else { cut }
            }
            Bound::Included(value) | Bound::Excluded(value) => {
                let is_past_it = is_upper == matches!(end, Bound::Included(_));
                value.term(path).into_iter().chain(is_past_it.then_some(0)).collect()
            }
        };
        (edge(self.ends.0, false)..edge(self.ends.1, true), cut_bounds)
    }

    /// Whether a document's fields have a value in range at `path`.
    pub fn hold_a_value(&self, path: &str, fields: &Map<String, Value>) -> Result<bool> {
        let mut found = false;
        walk(fields, |_, at, value| {
            found |= at == path && Scalar::of(value).is_some_and(|value| self.contains(value));
            Ok(())
        })?;
        Ok(found)
    }
}
