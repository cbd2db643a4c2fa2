use std::cmp::Reverse;

use rustc_hash::FxHashMap;

/// Numbers some characters from 0. All others share the code [`Alphabet::size`].
pub struct Alphabet {
    characters: Vec<char>,
    ascii: [u32; 128],
    others: FxHashMap<char, u32>,
}

impl Alphabet {
    /// Numbers the distinct `characters` as they come.
    pub fn new(characters: impl IntoIterator<Item = char>) -> Self {
        let (mut distinct, mut ascii, mut others) = (Vec::with_capacity(32), [u32::MAX; 128], FxHashMap::default());
        for character in characters {
            let code = ascii.get_mut(character as usize).unwrap_or_else(|| others.entry(character).or_insert(u32::MAX));
            if *code == u32::MAX {
                *code = distinct.len() as u32;
                distinct.push(character);
            }
        }
        Self { ascii: ascii.map(|code| code.min(distinct.len() as u32)), characters: distinct, others }
    }

    /// Gives the smallest codes to the commonest characters, so that most blocks need few bits for a character.
    pub fn by_frequency<'a>(strings: impl IntoIterator<Item = &'a str>) -> Self {
        let mut counts = FxHashMap::<char, u64>::default();
        strings.into_iter().flat_map(str::chars).for_each(|character| *counts.entry(character).or_default() += 1);
        let mut counts = Vec::from_iter(counts);
        counts.sort_unstable_by_key(|&(character, count)| (Reverse(count), character));
        Self::new(counts.into_iter().map(|(character, _)| character))
    }

    /// The characters, in the order of their codes.
    pub fn characters(&self) -> &[char] {
        &self.characters
    }

    /// The number of characters.
    #[inline]
    pub fn size(&self) -> u32 {
        self.characters.len() as u32
    }

    /// The code of `character`.
    #[inline]
    pub fn code(&self, character: char) -> u32 {
        *self.ascii.get(character as usize).or_else(|| self.others.get(&character)).unwrap_or(&self.size())
    }

    /// The code of each character of `text`.
    #[inline]
    pub fn codes(&self, text: &str) -> impl Iterator<Item = u32> {
        text.chars().map(|character| self.code(character))
    }
}
