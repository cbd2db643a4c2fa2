//! The best passage of one text, in two passes over it.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::Snippet;
use crate::Analyser;
use crate::fields::spans;

/// A query's words under one analyser, each with a number.
#[derive(Clone, Debug)]
pub(super) struct Sought {
    analyser: Analyser,
    words: HashMap<String, usize>,
}

pub(super) struct Passage<'a> {
    sought: &'a Sought,
    text: &'a str,
    /// From its first match to its last.
    bytes: Range<usize>,
    /// How many different words it has, and how many in all.
    pub merit: (usize, usize),
}

impl Sought {
    pub fn new(analyser: Analyser, words: impl IntoIterator<Item = String>) -> Self {
        Self { analyser, words: words.into_iter().zip(0..).collect() }
    }

    /// The first of the best that have at most `length` characters, or are a single word.
    pub fn best_passage<'a>(&'a self, text: &'a str, length: usize) -> Option<Passage<'a>> {
        // Of each match within reach: its first byte, its first character, and its word.
        let mut within = VecDeque::<(usize, usize, usize)>::new();
        let (mut repeats, mut best) = (HashMap::<usize, usize>::new(), None::<Passage>);
        let (mut byte, mut character) = (0, 0);
        for (bytes, word) in self.matches(text) {
            character += text[byte..bytes.start].chars().count();
            within.push_back((bytes.start, character, word));
            *repeats.entry(word).or_default() += 1;
            (byte, character) = (bytes.end, character + text[bytes].chars().count());
            while within.len() > 1 && character - within[0].1 > length {
                let (.., word) = within.pop_front()?;
                let left = repeats.remove(&word)? - 1;
                repeats.extend((left > 0).then_some((word, left)));
            }
            let merit = (repeats.len(), within.len());
            if best.as_ref().is_none_or(|best| merit > best.merit) {
                best = Some(Passage { sought: self, text, bytes: within[0].0..byte, merit });
            }
        }
        best
    }

    fn matches(&self, text: &str) -> impl Iterator<Item = (Range<usize>, usize)> {
        let mut word = String::new();
        spans(text).filter_map(move |span| {
            word.clear();
            self.analyser.push_word(&text[span.clone()], &mut word);
            Some((span, *self.words.get(&word)?))
        })
    }
}

impl Passage<'_> {
    /// With as many whole words on both sides as `length` has room for.
    pub fn snippet(self, field: String, length: usize) -> Snippet {
        let Self { sought, text, bytes, .. } = self;
        let mut highlights = Vec::<Range<usize>>::new();
        let shown = if let Some((cut, _)) = text[bytes.clone()].char_indices().nth(length) {
            highlights.push(0..cut);
            bytes.start..bytes.start + cut
        } else {
            let shown = widened(text, bytes, length);
            for (bytes, _) in sought.matches(&text[shown.clone()]) {
                match highlights.last_mut() {
                    Some(last) if last.end == bytes.start => last.end = bytes.end,
                    _ => highlights.push(bytes),
                }
            }
            shown
        };
        let (cut_before, cut_after) = (shown.start > 0, shown.end < text.len());
        Snippet { field, text: text[shown].to_owned(), highlights, cut_before, cut_after }
    }
}

fn widened(text: &str, bytes: Range<usize>, length: usize) -> Range<usize> {
    let (before, after) = (text[..bytes.start].chars().rev(), text[bytes.end..].chars());
    let spare = length - text[bytes.clone()].chars().count();
    // Half for each side, and what one cannot use for the other.
    let for_before = before.clone().take(spare - after.clone().take(spare.div_ceil(2)).count()).count();
    let earliest = bytes.start - before.take(for_before).map(char::len_utf8).sum::<usize>();
    let latest = bytes.end + after.take(spare - for_before).map(char::len_utf8).sum::<usize>();
    let words = spans(text).skip_while(|word| word.start < earliest).take_while(|word| word.end <= latest);
    let whole = words.reduce(|first, last| first.start..last.end).unwrap_or(bytes);
    (if earliest == 0 { 0 } else { whole.start })..if latest == text.len() { latest } else { whole.end }
}
