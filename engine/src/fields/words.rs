//! Text to words, the same way for documents and queries.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use super::{WHOLE_BYTES, digest};

/// Appends the words of a text in lower case, each with a space after it, and counts them.
pub(crate) fn push_words(text: &str, spaced: &mut String) -> usize {
    let (mut count, mut start) = (0, spaced.len());
    let mut end_word = |spaced: &mut String| {
        if spaced.len() - start > WHOLE_BYTES {
            let word = spaced.split_off(start);
            spaced.push('#');
            BASE64_STANDARD_NO_PAD.encode_string(digest(&word), spaced);
        }
        if spaced.len() > start {
            spaced.push(' ');
            (count, start) = (count + 1, spaced.len());
        }
    };
    for character in text.chars() {
        if character.is_ascii_alphanumeric() {
            spaced.push(character.to_ascii_lowercase());
        } else if !character.is_alphanumeric() {
            end_word(spaced);
        } else if is_written_without_spaces(character) {
            end_word(spaced);
            spaced.push(character);
            end_word(spaced);
        } else {
            // By way of upper case, so that ς meets σ and ß meets ss. The dot that İ leaves behind is dropped.
            let folded = character.to_uppercase().flat_map(char::to_lowercase);
            spaced.extend(folded.filter(|character| character.is_alphanumeric()));
        }
    }
    end_word(spaced);
    count
}

/// The words of a text, in order.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    push_words(text, &mut spaced);
    spaced.split_ascii_whitespace().map(str::to_owned).collect()
}

/// Kana and Han characters. Each is a word, so that a phrase finds any run of them.
fn is_written_without_spaces(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..)
}
