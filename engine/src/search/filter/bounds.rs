use std::ops::{Bound, Range, RangeBounds};

use crate::fields::{Scalar, WHOLE_BYTES, path_prefix};

/// A range of values of one kind.
pub(super) struct Bounds<'a> {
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

    /// Whether a value of the same kind lies before the range.
    pub fn is_after(&self, value: Scalar) -> bool {
        !(self.ends.0, Bound::Unbounded).contains(&value)
    }

    /// The terms that are surely in range, and those that may be. A long text's term keeps only its start, so the
    /// terms that start as a long bound does cannot tell.
    pub fn terms(&self, path: &str) -> (Range<Vec<u8>>, Vec<Range<Vec<u8>>>) {
        let mut unsure = Vec::new();
        let of_kind = |kind| Vec::from_iter(path_prefix(path).chain([kind]));
        let mut edge = |end: Bound<Scalar>, is_upper: bool| match end {
            Bound::Unbounded => of_kind(self.kind + u8::from(is_upper)),
            Bound::Included(Scalar::Text(text)) | Bound::Excluded(Scalar::Text(text)) if text.len() > WHOLE_BYTES => {
                let alike = super::pattern::starting(&[&of_kind(self.kind), &text.as_bytes()[..WHOLE_BYTES]].concat());
                unsure.push(alike.clone());
                if is_upper { alike.start } else { alike.end }
            }
            Bound::Included(value) | Bound::Excluded(value) => {
                let is_past_it = is_upper == matches!(end, Bound::Included(_));
                value.term(path).into_iter().chain(is_past_it.then_some(0)).collect()
            }
        };
        (edge(self.ends.0, false)..edge(self.ends.1, true), unsure)
    }
}
