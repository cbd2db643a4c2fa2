//! Reads tantivy's query syntax in one pass.
//!
//! tantivy's own parser cannot serve, because its tree has already lost what a filter must keep: it is the same for
//! `a AND b c AND d` as for `a AND b OR c AND d`.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use super::scanner::{Parsed, Scanner};
use super::{Filter, Literal, Test, Wording};

const MAX_BYTES: usize = 1 << 20;

/// Each costs a pass over a set of documents. The values of a set count as one.
const MAX_CLAUSES: usize = 1024;

/// Each costs up to a mebibyte, and a pass over a dictionary.
const MAX_REGEXES: usize = 16;

/// Each pair may add a level of OR, AND and NOT, and all must fit [`Filter::MAX_DEPTH`].
const MAX_PARENTHESES: usize = 32;

pub(super) fn parse(text: &str) -> Parsed<Filter> {
    if text.len() > MAX_BYTES {
        return Err(format!("it has {} bytes, but the limit is {MAX_BYTES}", text.len()));
    }
    if text.trim().is_empty() {
        return Err("it is empty; write * to match every document".to_owned());
    }
    let mut parser = Parser { input: Scanner::new(text), clauses: 0, regexes: 0, parentheses: 0 };
    let filter = parser.alternatives(None)?;
    if parser.input.rest().is_empty() { Ok(filter) } else { parser.input.fail("this parenthesis was never opened") }
}

struct Parser<'a> {
    input: Scanner<'a>,
    clauses: usize,
    regexes: usize,
    parentheses: usize,
}

impl Parser<'_> {
    /// Clauses up to a closing parenthesis or the end. `field` is that of an enclosing `field:(…)`.
    fn alternatives(&mut self, field: Option<&str>) -> Parsed<Filter> {
        let (mut earlier, mut has_unspoken_and) = (None, false);
        let mut all = self.signed(field, &mut has_unspoken_and)?;
        let either = |earlier: Option<Filter>, last| match earlier {
            Some(earlier) => earlier.or(last),
            None => last,
        };
        loop {
            self.input.skip_space();
            let start = self.input;
            if start.rest().is_empty() || start.rest().starts_with(')') {
                return Ok(either(earlier, all));
            } else if self.input.take_word("OR") {
                earlier = Some(either(earlier, all));
                all = self.signed(field, &mut has_unspoken_and)?;
            } else {
                has_unspoken_and |= !self.input.take_word("AND");
                all = all.and(self.signed(field, &mut has_unspoken_and)?);
            }
            // Readers disagree on `owner:ann tag:a OR tag:b`, and one reading shows everyone's documents.
            if has_unspoken_and && earlier.is_some() {
                return start.fail("OR beside clauses that have no AND between them is ambiguous; add parentheses");
            }
        }
    }

    fn signed(&mut self, field: Option<&str>, is_required: &mut bool) -> Parsed<Filter> {
        let mut negated = false;
        self.input.skip_space();
        while self.input.take_word("NOT") {
            negated = !negated;
            self.input.skip_space();
        }
        let start = self.input;
        if self.input.take("-") {
            if self.input.rest().starts_with(|next: char| next.is_ascii_digit() || next == '.') {
                return start.fail("this could be a negative number or a negation; quote it, or write NOT");
            }
            negated = !negated;
        } else {
            *is_required |= self.input.take("+");
        }
        let clause = self.clause(field)?;
        // A filter gives no scores, so a boost changes nothing.
        self.input.number_after::<f64>("^")?;
        self.input.end_of_item(")")?;
        Ok(if negated { !clause } else { clause })
    }

    fn clause(&mut self, field: Option<&str>) -> Parsed<Filter> {
        if self.input.rest().starts_with(['-', '+']) {
            return self.input.fail("a clause takes one sign");
        }
        match self.input.field_name() {
            Some(name) => {
                // After a space, `owner: year:2026` has lost a value, and must not pass for one with a colon.
                let colons = !self.input.skip_space();
                self.condition(Some(&name), colons)
            }
            None => self.condition(field, false),
        }
    }

    fn condition(&mut self, field: Option<&str>, colons: bool) -> Parsed<Filter> {
        let start = self.input;
        if self.input.take("(") {
            self.parentheses += 1;
            if self.parentheses > MAX_PARENTHESES {
                return start.fail(format_args!("it is nested more than {MAX_PARENTHESES} levels deep"));
            }
            let inner = self.alternatives(field)?;
            self.parentheses -= 1;
            return if self.input.take(")") { Ok(inner) } else { start.fail("this parenthesis is never closed") };
        }
        self.clauses += 1;
        if self.clauses > MAX_CLAUSES {
            return start
                .fail(format_args!("it has over {MAX_CLAUSES} clauses; field:IN [a b] takes any number of values"));
        }
        if self.input.take_word("*") {
            return Ok(field.map_or_else(Filter::everything, Filter::exists));
        }
        if let Some(regex) = self.input.regex()? {
            self.regexes += 1;
            return match field {
                _ if self.regexes > MAX_REGEXES => {
                    start.fail(format_args!("it has over {MAX_REGEXES} regular expressions"))
                }
                Some(field) => Ok(Filter::field(field, Test::Regex(regex))),
                None => Ok(Filter::words(None, regex, Wording::Regex)),
            };
        }
        if let Some(field) = field
            && let Some(test) = self.test()?
        {
            return Ok(Filter::field(field, test));
        }
        self.plain(field, colons)
    }

    /// A value, a word or a phrase, with its star or its slop.
    fn plain(&mut self, field: Option<&str>, colons: bool) -> Parsed<Filter> {
        let start = self.input;
        let literal = self.input.literal(colons)?;
        let slop = if matches!(literal, Literal::Quoted(_)) { self.input.number_after("~")? } else { None };
        let (is_prefix, text) = (slop.is_none() && self.input.take("*"), literal.text().unwrap_or_default());
        let is_operator = ["and", "or", "not"].iter().any(|keyword| text.eq_ignore_ascii_case(keyword));
        match (field, slop) {
            (_, Some(slop)) => Ok(Filter::words(field.map(Into::into), text, Wording::Phrase { slop })),
            (Some(field), _) if is_prefix => Ok(Filter::field(field, Test::Prefix(literal))),
            (Some(field), _) => Ok(Filter::field(field, Test::OneOf(vec![literal]))),
            _ if is_prefix => Ok(Filter::words(None, text, Wording::Prefix)),
            _ if is_operator && matches!(literal, Literal::Bare(_)) => {
                start.fail("write AND, OR and NOT in capitals, or quote the word")
            }
            _ if ["&&", "&", "||", "|"].contains(&text) => start.fail("write AND or OR"),
            _ => Ok(Filter::phrase(text)),
        }
    }

    /// A comparison, a range or a set, if one comes next.
    fn test(&mut self) -> Parsed<Option<Test>> {
        Ok(Some(if self.input.take(">=") {
            Test::Range(Included(self.bound()?), Unbounded)
        } else if self.input.take(">") {
            Test::Range(Excluded(self.bound()?), Unbounded)
        } else if self.input.take("<=") {
            Test::Range(Unbounded, Included(self.bound()?))
        } else if self.input.take("<") {
            Test::Range(Unbounded, Excluded(self.bound()?))
        } else if self.input.take("[") {
            self.range(Included)?
        } else if self.input.take("{") {
            self.range(Excluded)?
        } else if self.input.take_word("IN") {
            self.set()?
        } else {
            return Ok(None);
        }))
    }

    /// What follows `<` or `>`.
    fn bound(&mut self) -> Parsed<Literal> {
        let colons = !self.input.skip_space() || self.input.rest().starts_with(|next: char| next.is_ascii_digit());
        self.input.literal(colons)
    }

    fn range(&mut self, lower_kind: fn(Literal) -> Bound<Literal>) -> Parsed<Test> {
        let lower = self.end_of_range()?.map_or(Unbounded, lower_kind);
        if !self.input.take_word("TO") {
            return self.input.fail("expected TO; a range is written [1 TO 5], and a set IN [1 5]");
        }
        let upper = self.end_of_range()?;
        if self.input.take("]") {
            Ok(Test::Range(lower, upper.map_or(Unbounded, Included)))
        } else if self.input.take("}") {
            Ok(Test::Range(lower, upper.map_or(Unbounded, Excluded)))
        } else {
            self.input.fail("expected ] or } to close the range")
        }
    }

    /// `None` for a star.
    fn end_of_range(&mut self) -> Parsed<Option<Literal>> {
        self.input.skip_space();
        let literal = if self.input.take_word("*") { None } else { Some(self.input.literal(true)?) };
        self.input.skip_space();
        Ok(literal)
    }

    fn set(&mut self) -> Parsed<Test> {
        self.input.skip_space();
        if !self.input.take("[") {
            return self.input.fail("expected [ after IN, which as a value needs quotes");
        }
        let mut values = Vec::new();
        self.input.skip_space();
        while values.is_empty() || !self.input.take("]") {
            values.push(self.input.literal(true)?);
            self.input.end_of_item("]")?;
            self.input.skip_space();
        }
        Ok(Test::OneOf(values))
    }
}
