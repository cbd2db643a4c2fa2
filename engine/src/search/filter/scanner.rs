//! The pieces of a filter's text.

use std::str::FromStr;

use super::Literal;

/// On failure, what is wrong and where.
pub(super) type Parsed<T> = Result<T, String>;

/// These end an unquoted word.
const DELIMITERS: &str = "()[]{}\"";

/// Some query language gives each a meaning that it lacks here. Taken as text, it would match what nobody meant.
const RESERVED: &str = "*?~^!<>=,`";

const KEYWORDS: [&str; 5] = ["AND", "OR", "NOT", "IN", "TO"];

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    /// Returns whether there was any.
    pub fn skip_space(&mut self) -> bool {
        let before = self.rest.len();
        self.rest = self.rest.trim_start();
        self.rest.len() < before
    }

    pub fn take(&mut self, symbol: &str) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    /// Takes a keyword or a star, unless it only starts a longer word.
    pub fn take_word(&mut self, word: &str) -> bool {
        self.is_at(word) && self.take(word)
    }

    pub fn is_at(&self, word: &str) -> bool {
        self.rest.strip_prefix(word).is_some_and(|rest| rest.chars().next().is_none_or(ends_word))
    }

    /// Takes a name and its colon, or nothing.
    pub fn field_name(&mut self) -> Option<String> {
        // Seen from its own start, a failure is cheap to place.
        let mut ahead = Self::new(self.rest);
        let name = ahead.literal(false).ok()?;
        ahead.skip_space();
        self.rest = ahead.rest.strip_prefix(':')?;
        name.text().map(str::to_owned)
    }

    /// A quoted or unquoted string. An unquoted one ends at a colon, unless it may have `colons`.
    pub fn literal(&mut self, colons: bool) -> Parsed<Literal> {
        if let Some(keyword) = KEYWORDS.iter().find(|keyword| self.is_at(keyword)) {
            return self.fail(format_args!("expected a value but found {keyword}, which as a value needs quotes"));
        }
        let start = *self;
        let quote = ['"', '\''].into_iter().find(|&quote| self.rest.starts_with(quote));
        self.rest = &self.rest[usize::from(quote.is_some())..];
        let mut text = String::new();
        loop {
            let mut characters = self.rest.chars();
            match (characters.next(), quote) {
                (Some('\\'), _) => match characters.next() {
                    Some(escaped) if !escaped.is_alphanumeric() => text.push(escaped),
                    _ => return self.fail("a backslash escapes only a sign or a space; write \\\\ for itself"),
                },
                (None, Some(_)) => return start.fail("the quote is never closed"),
                (Some(character), Some(quote)) if character == quote => {
                    self.rest = characters.as_str();
                    return Ok(Literal::Quoted(text));
                }
                (Some(character), Some(_)) => text.push(character),
                // A prefix or a boost, where the parser allows one.
                (Some('*' | '^'), None) if !text.is_empty() => break,
                (Some(character), None) if RESERVED.contains(character) => return self.refuse(character),
                (Some(character), None) if !ends_word(character) && (colons || character != ':') => {
                    text.push(character);
                }
                (_, None) => break,
            }
            self.rest = characters.as_str();
        }
        match text.as_bytes() {
            [] => self.fail("expected a value"),
            [b'/', .., b'/'] if !self.rest.starts_with('*') => {
                start.fail("quote a value that has slashes around it; in a regular expression, write \\/ for one")
            }
            _ => Ok(Literal::Bare(text)),
        }
    }

    /// Takes a regular expression between slashes, or nothing. `/home/ann` is none.
    pub fn regex(&mut self) -> Parsed<Option<String>> {
        let Some(body) = self.rest.strip_prefix('/') else { return Ok(None) };
        let (mut characters, mut has_space) = (body.char_indices(), false);
        while let Some((place, character)) = characters.next() {
            let after = characters.as_str();
            match character {
                '\\' => drop(characters.next()),
                '/' if after.starts_with(|next: char| !next.is_whitespace() && !")^".contains(next)) => break,
                // It could as well be a value, and other clauses after it.
                '/' if has_space => {
                    return self.fail("write \\s for a space in a regular expression, or quote the value");
                }
                '/' if place > 0 => {
                    self.rest = after;
                    return Ok(Some(body[..place].to_owned()));
                }
                '/' => break,
                _ => has_space |= character.is_whitespace(),
            }
        }
        Ok(None)
    }

    /// Takes the digits and points that follow a `sign`, if that comes next.
    pub fn number_after<T: FromStr>(&mut self, sign: &str) -> Parsed<Option<T>> {
        if !self.take(sign) {
            return Ok(None);
        }
        let after = self.rest.trim_start_matches(|next: char| next.is_ascii_digit() || next == '.');
        let Ok(number) = self.rest[..self.rest.len() - after.len()].parse() else {
            return self.fail(format_args!("expected a number after {sign}; quote a value that has it"));
        };
        self.rest = after;
        Ok(Some(number))
    }

    /// Refuses whatever clings to the end of a clause or of a value in a list.
    pub fn end_of_item(&self, closers: &str) -> Parsed<()> {
        match self.rest.chars().next() {
            Some(next) if RESERVED.contains(next) => self.refuse(next),
            Some(next) if !next.is_whitespace() && !closers.contains(next) => {
                self.fail(format_args!("unexpected {next:?}; quote a value that has it"))
            }
            _ => Ok(()),
        }
    }

    pub fn fail<T>(&self, fault: impl std::fmt::Display) -> Parsed<T> {
        if self.rest.is_empty() {
            return Err(format!("at its end: {fault}"));
        }
        let place = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        Err(format!("at character {place} ({:?}): {fault}", self.rest.chars().take(20).collect::<String>()))
    }

    fn refuse<T>(&self, sign: char) -> Parsed<T> {
        let hint = match sign {
            '*' | '?' => "there are no wildcards but a star at the end of a word or a value",
            '~' => "there is no fuzziness, only slop after a quoted phrase",
            '^' => "a boost follows a clause",
            ',' => "a set is written field:IN [a b]",
            _ => "comparisons are written field:value, -field:value and field:<=5",
        };
        self.fail(format_args!("{hint}; quote a value that has {sign:?}"))
    }
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || DELIMITERS.contains(character)
}
