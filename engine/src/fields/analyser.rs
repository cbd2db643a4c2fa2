//! Text to words, the same way for documents, queries and snippets.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use frostem::{Algorithm, Stemmer};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::words::spans;
use super::{WHOLE_BYTES, digest};
use crate::Unfit;

macro_rules! analysers {
    ($($language:ident $name:literal)*) => {
        /// How a text becomes words. All ignore case and keep every word; a language also reduces each to its stem.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(into = "String", try_from = "String")]
        #[non_exhaustive]
        pub enum Analyser {
            /// Words as they are written, with their accents.
            #[default]
            Plain,
            $(#[doc = concat!("Snowball's stemmer `", $name, "`.")] $language,)*
        }

        impl Analyser {
            /// Every analyser.
            pub const ALL: &[Self] = &[Self::Plain, $(Self::$language),*];

            fn name(self) -> &'static str {
                match self {
                    Self::Plain => "plain",
                    $(Self::$language => $name,)*
                }
            }

            fn stemmer(self) -> Option<Stemmer> {
                match self {
                    Self::Plain => None,
                    $(Self::$language => Some(Stemmer::new(Algorithm::$language)),)*
                }
            }
        }
    };
}

analysers! {
    Arabic "arabic" Danish "danish" Dutch "dutch" English "english" Finnish "finnish" French "french" German "german"
    Greek "greek" Hungarian "hungarian" Italian "italian" Norwegian "norwegian" Portuguese "portuguese"
    Romanian "romanian" Russian "russian" Spanish "spanish" Swedish "swedish" Tamil "tamil" Turkish "turkish"
}

impl Analyser {
    /// The words of a text as the index has them, each after its position.
    pub fn words(self, text: &str) -> Vec<(usize, String)> {
        let mut spaced = String::new();
        self.push_words(text, &mut spaced);
        spaced.split_ascii_whitespace().map(str::to_owned).enumerate().collect()
    }

    /// Appends the words of a text, each with a space after it, and counts them.
    pub(crate) fn push_words(self, text: &str, spaced: &mut String) -> usize {
        let push = |span: Range<usize>| {
            self.push_word(&text[span], spaced);
            spaced.push(' ');
        };
        spans(text).map(push).count()
    }

    /// Appends the indexed form of one written word, which is never empty.
    pub(crate) fn push_word(self, written: &str, output: &mut String) {
        let start = output.len();
        if written.is_ascii() && self != Self::Turkish {
            output.push_str(written);
            output[start..].make_ascii_lowercase();
        } else {
            written.nfc().for_each(|character| self.push_folded(character, output));
        }
        if let Some(stemmer) = self.stemmer().filter(|_| output.len() - start <= WHOLE_BYTES) {
            let mut word = output.split_off(start);
            // The English stemmer knows no accents. The others need them to tell endings apart.
            if self == Self::English {
                word = self.without_accents(&word).unwrap_or(word);
            }
            let stem = stemmer.stem(&word);
            let stem = if stem.is_empty() { &word } else { &*stem };
            output.push_str(self.without_accents(stem).as_deref().unwrap_or(stem));
        }
        if output.len() - start > WHOLE_BYTES {
            let word = output.split_off(start);
            output.push('#');
            BASE64_STANDARD_NO_PAD.encode_string(digest(&word), output);
        }
    }

    fn push_folded(self, character: char, output: &mut String) {
        match character {
            'I' | 'ı' if self == Self::Turkish => output.push('ı'),
            _ if !character.is_alphanumeric() => output.push(character),
            // By way of upper case, so that ς meets σ and ß meets ss. The dot that İ leaves behind is dropped.
            _ => output.extend(character.to_uppercase().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric())),
        }
    }

    /// `None` if the word stays as it is, as in the languages whose marked letters are letters of their own.
    fn without_accents(self, word: &str) -> Option<String> {
        use Analyser::*;
        if word.is_ascii()
            || !matches!(self, Dutch | English | French | German | Italian | Portuguese | Romanian | Spanish)
        {
            return None;
        }
        let mut bare = String::with_capacity(word.len());
        for character in word.nfd() {
            match character {
                '\u{303}' if self == Spanish && bare.ends_with('n') => bare.push(character),
                '\u{300}'..='\u{36f}' if bare.ends_with(|letter: char| letter.is_ascii()) => {}
                'æ' => bare.push_str("ae"),
                'œ' => bare.push_str("oe"),
                _ => bare.push(character),
            }
        }
        Some(bare.nfc().collect())
    }
}

impl fmt::Display for Analyser {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Analyser {
    type Err = Unfit;

    fn from_str(name: &str) -> Result<Self, Unfit> {
        Self::ALL.iter().copied().find(|known| known.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = Vec::from_iter(Self::ALL.iter().map(|known| known.name()));
            Unfit::unknown(name, "a language that has an analyser", &known)
        })
    }
}

serde_as_name!(Analyser);
