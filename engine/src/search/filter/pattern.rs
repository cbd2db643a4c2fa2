//! Prefixes and regular expressions.

use std::ops::Range;

use regex_automata::meta::Regex;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Hir, Look};

use super::invalid;
use crate::Result;

const MAX_BYTES: usize = 1024;

/// Bounds the memory of a compiled expression, and its time for each byte of a text.
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// A test of a whole string.
#[derive(Clone)]
pub(super) struct Pattern {
    /// How all that pass start.
    pub start: Vec<u8>,
    regex: Option<Regex>,
}

impl Pattern {
    pub fn prefix(start: &str) -> Self {
        Self { start: start.into(), regex: None }
    }

    pub fn regex(text: &str, ignores_case: bool) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return invalid(format!("a regular expression has {} bytes, but the limit is {MAX_BYTES}", text.len()));
        }
        let tree = match ParserBuilder::new().nest_limit(50).case_insensitive(ignores_case).build().parse(text) {
            Ok(tree) => tree,
            Err(error) => {
                let error = error.to_string();
                let cause = error.rsplit("error: ").next().unwrap_or_default();
                return invalid(format!("/{text}/ is no regular expression: {cause}"));
            }
        };
        let start = Extractor::new().extract(&tree).longest_common_prefix().unwrap_or_default().to_vec();
        let whole = Hir::concat(vec![Hir::look(Look::Start), tree, Hir::look(Look::End)]);
        let limits = Regex::config().nfa_size_limit(Some(MAX_COMPILED_BYTES));
        match Regex::builder().configure(limits).build_from_hir(&whole) {
            Ok(regex) => Ok(Self { start, regex: Some(regex) }),
            Err(_) => invalid(format!("/{text}/ needs over {MAX_COMPILED_BYTES} bytes when compiled")),
        }
    }

    pub fn is_prefix(&self) -> bool {
        self.regex.is_none()
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        text.starts_with(&self.start) && self.regex.as_ref().is_none_or(|regex| regex.is_match(text))
    }
}

/// The terms that start so. Some byte of `start` must be below the highest, unless they are all UTF-8.
pub(super) fn starting(start: &[u8]) -> Range<Vec<u8>> {
    let end = match start.iter().rposition(|&byte| byte < u8::MAX) {
        Some(last) => [&start[..last], &[start[last] + 1]].concat(),
        None => vec![u8::MAX],
    };
    start.to_vec()..end
}
