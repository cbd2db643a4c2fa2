//! Where the words of a text are, whatever its language.

use std::iter;
use std::ops::Range;

use unicode_normalization::char::canonical_combining_class;

/// The bytes of each run of letters and digits, with the combining marks among and after them.
pub(crate) fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut characters = text.char_indices().peekable();
    iter::from_fn(move || {
        let (start, first) = characters.find(|&(_, character)| character.is_alphanumeric())?;
        let stands_alone = is_written_without_spaces(first);
        let goes_on = |&(_, character): &(usize, char)| match character.is_alphanumeric() {
            true => !stands_alone && !is_written_without_spaces(character),
            false => !character.is_ascii() && canonical_combining_class(character) != 0,
        };
        while characters.next_if(goes_on).is_some() {}
        Some(start..characters.peek().map_or(text.len(), |&(end, _)| end))
    })
}

/// Kana and Han characters. Each is a word, so that a phrase finds any run of them.
fn is_written_without_spaces(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..)
}
