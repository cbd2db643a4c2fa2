//! Settles what the words of a clause are in each place that has words.

use super::bind::Binder;
use super::matcher::Clause;
use super::pattern::Pattern;
use super::phrase::{Phrase, Place};
use super::{Wording, invalid};
use crate::Result;
use crate::fields::{WHOLE_BYTES, spans};
use crate::storage::StoredFields;

/// A phrase keeps a list open for each word.
const MAX_WORDS: usize = 1024;

const MAX_SLOP: u32 = 100;

impl Binder<'_> {
    /// Words in one declared text, or else in any text.
    pub(super) fn words<'a>(&self, field: Option<&str>, text: &str, wording: Wording) -> Result<Clause<'a>> {
        let places = self.places(field)?;
        if wording == Wording::Regex {
            let pattern = Pattern::regex(text, true)?;
            return Ok(Clause::Or(
                places.iter().map(|place| Clause::WordPattern(place.field, pattern.clone())).collect(),
            ));
        }
        let anywhere = |text: &str| {
            self.meter.check()?;
            places.iter().map(|place| in_place(place, text, wording)).collect::<Result<_>>().map(Clause::Or)
        };
        let each_word = || spans(text).map(|word| anywhere(&text[word])).collect::<Result<_>>();
        match (spans(text).count(), wording) {
            (0, _) => invalid(format!("{text:?} has no letter or digit, so no word to find")),
            (count, _) if count > MAX_WORDS => {
                invalid(format!("a clause has {count} words, but the limit is {MAX_WORDS}"))
            }
            (_, Wording::Phrase { slop }) if slop > MAX_SLOP => invalid(format!("slop is at most {MAX_SLOP}")),
            (_, Wording::All) => each_word().map(Clause::And),
            (_, Wording::Any) => each_word().map(Clause::Or),
            _ => anywhere(text),
        }
    }

    /// That of one declared text; or else that of the undeclared strings, and then all others.
    pub(super) fn places(&self, field: Option<&str>) -> Result<Vec<Place>> {
        let places = StoredFields::text_places(self.schema).filter(|(name, _)| field.is_none() || *name == field);
        let places = Vec::from_iter(places.map(|(name, place)| Place {
            name: name.map(Into::into),
            field: place.words,
            analyser: place.analyser,
        }));
        match field {
            Some(name) if places.is_empty() => {
                invalid(format!("field {name:?} is not declared as text, so it has no words of its own"))
            }
            _ => Ok(places),
        }
    }
}

fn in_place<'a>(place: &Place, text: &str, wording: Wording) -> Result<Clause<'a>> {
    let words = Vec::from_iter(place.analyser.words(text).into_iter().map(|(_, word)| word));
    let slop = if let Wording::Phrase { slop } = wording { slop } else { 0 };
    if slop > 0 && words.iter().enumerate().any(|(number, word)| words[..number].contains(word)) {
        return invalid(format!("{text:?} repeats a word, so with slop it would match a text that has it once"));
    }
    let phrase = |words, next_start| Clause::Phrase(Phrase { place: place.clone(), words, slop, next_start });
    let whole = match &words[..] {
        [word] => Clause::Terms(place.field, vec![word.clone().into()]),
        _ => phrase(words.clone(), None),
    };
    if wording != Wording::Prefix {
        return Ok(whole);
    }
    // No stemmer takes an ending off a word that ends in a digit, so this folds the start and no more.
    let last = spans(text).last().map_or("", |word| &text[word]);
    let (_, folded) = place.analyser.words(&format!("{last}0")).swap_remove(0);
    if folded.starts_with('#') {
        return invalid(format!("the start of a word has fewer than {WHOLE_BYTES} bytes"));
    }
    let start = folded.strip_suffix('0').unwrap_or(&folded);
    let started = match &words[..] {
        [before @ .., _] if !before.is_empty() => phrase(before.to_vec(), Some(start.to_owned())),
        _ => Clause::WordPattern(place.field, Pattern::prefix(start)),
    };
    // If the last word is whole, its stem may be shorter than it is.
    Ok(if words.last().is_some_and(|stem| stem.starts_with(start)) {
        started
    } else {
        Clause::Or(vec![started, whole])
    })
}
