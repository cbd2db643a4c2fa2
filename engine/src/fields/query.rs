//! The words of a search box. All but letters and digits only parts them.

use std::collections::BTreeSet;

use super::spans;
use crate::{Analyser, Error, Result};

/// The most words in a query, counting those that are written alike once.
const MAX_WORDS: usize = 1024;

/// The different words of a query, as they are written.
pub(crate) fn written_words(text: &str) -> Result<BTreeSet<&str>> {
    let mut words = BTreeSet::new();
    for span in spans(text) {
        if words.insert(&text[span]) && words.len() > MAX_WORDS {
            return Err(Error::InvalidSearch(format!(
                "the text has more than the limit of {MAX_WORDS} different words"
            )));
        }
    }
    Ok(words)
}

/// The same as an index has them.
pub(crate) fn analysed(written: &BTreeSet<&str>, analyser: Analyser) -> BTreeSet<String> {
    let analyse = |written: &&str| {
        let mut word = String::new();
        analyser.push_word(written, &mut word);
        word
    };
    written.iter().map(analyse).collect()
}
