//! The best documents of a segment, by MaxScore over one window of documents after another.
//!
//! In each window, the commonest words that could not together reach the leaders' floor only follow. The others lead:
//! their postings are summed, and give the candidates. Each follower then adds to those that can still reach the floor.

use std::mem;
use std::ops::Range;

use tantivy::{DocAddress, DocId, TERMINATED};

use super::leaders::Leaders;
use super::list::{Candidate, List};
use super::segment_words::{BLOCK, POSTINGS_PER_SEEK};
use crate::Result;
use crate::meter::{Meter, Work};
use crate::search::Visible;

/// The most documents in a window that several words lead. Its sums stay in the nearest caches.
pub(super) const WIDEST: usize = 4096;

/// A first floor is taken from one list of at most so many postings, if that is at most this share of the query's.
const MAX_SEED: u32 = 1 << 15;
const SEED_SHARE: u64 = 4;

/// A filter brings the candidates if it leaves at most one document in so many, and the leading words would bring more.
const SPARSE: usize = 20;

struct Word<'a> {
    list: List<'a>,
    /// The most that it adds in the segment.
    highest: f64,
    /// The same in this window.
    ceiling: f64,
    follows: bool,
}

impl Word<'_> {
    fn postings(&self) -> u64 {
        self.list.postings.doc_freq.into()
    }
}

pub(super) struct Walk<'a> {
    pub leaders: Leaders<'a>,
    meter: &'a Meter,
    candidates: Vec<Candidate>,
    /// For each document of the window, and zero between uses. Made on first use.
    sums: Option<Box<[f64; WIDEST]>>,
    repeats: Option<Box<[u32; WIDEST]>>,
}

impl<'a> Walk<'a> {
    pub fn new(leaders: Leaders<'a>, meter: &'a Meter) -> Self {
        Self { leaders, meter, candidates: Vec::new(), sums: None, repeats: None }
    }

    pub fn segment<'w>(
        &mut self,
        segment: usize,
        max_doc: DocId,
        lists: Vec<List<'w>>,
        visible: Visible,
    ) -> Result<()> {
        let word =
            |mut list: List<'w>| Word { highest: list.ceiling(0..TERMINATED), list, ceiling: 0.0, follows: false };
        let mut words = Vec::from_iter(lists.into_iter().map(word));
        // Those first that save most postings for what they add.
        words.sort_unstable_by(|a, b| (a.highest / a.postings() as f64).total_cmp(&(b.highest / b.postings() as f64)));
        let is_sparse = visible.len() * SPARSE <= max_doc as usize;
        if !is_sparse {
            self.seed(&words, max_doc, visible)?;
        }

        let (mut start, mut shown) = (0, visible.iter().peekable());
        loop {
            self.meter.check()?;
            let (floor, mut sum) = (self.leaders.floor, 0.0);
            let followers = words.iter().take_while(|word| {
                sum += word.highest;
                sum < floor
            });
            let leading = &words[followers.count()..];
            start = leading.iter().map(|word| word.list.next).min().unwrap_or(TERMINATED).max(start);
            let postings = leading.iter().map(Word::postings).sum::<u64>().max(1);
            let filter_leads = is_sparse && ((visible.len() * leading.len()) as u64) < postings;
            if filter_leads && start < max_doc {
                while shown.next_if(|&doc| doc < start).is_some() {}
                start = shown.peek().copied().unwrap_or(TERMINATED);
            }
            if start >= max_doc {
                break;
            }
            // Enough for a block of each word, and for a good first floor. A word that leads alone needs no slots.
            let for_floor = if floor == 0.0 { self.leaders.count.saturating_mul(4).min(WIDEST) } else { 0 };
            let wanted = for_floor.max(BLOCK as usize * words.len());
            let width = wanted as u64 * u64::from(max_doc) / postings;
            let width = match (filter_leads, leading.len()) {
                (true, _) => WIDEST as u64,
                (false, 1) => width,
                (false, _) => width.min(WIDEST as u64),
            };
            let window = start..(u64::from(start) + width).min(max_doc.into()) as DocId;
            start = window.end;

            for word in &mut words {
                word.ceiling = if word.list.next < window.end { word.list.ceiling(window.clone()) } else { 0.0 };
                word.follows = true;
            }
            let mut rest = words.iter().map(|word| word.ceiling).sum();
            if rest < floor {
                continue;
            }
            self.candidates.clear();
            if filter_leads {
                let docs = std::iter::from_fn(|| shown.next_if(|&doc| doc < window.end));
                self.candidates.extend(docs.map(|doc| Candidate { doc, score: 0.0 }));
            } else {
                rest = self.lead(&mut words, window.clone())?;
                if !visible.is_all() {
                    keep(&mut self.candidates, |candidate| visible.contains(candidate.doc));
                }
            }
            for word in words.iter_mut().rev().filter(|word| word.follows && word.ceiling > 0.0) {
                rest -= word.ceiling;
                self.follow(word, max_doc, floor - rest)?;
            }
            if self.candidates.len() > self.leaders.count {
                // Scores alone are selected faster than the leaders are, with their keys.
                self.leaders.raise_floor(self.candidates.iter().map(|candidate| candidate.score.to_bits()).collect());
            }
            for &Candidate { doc, score } in &self.candidates {
                self.leaders.offer(score, DocAddress::new(segment as u32, doc))?;
            }
        }
        self.meter.add(Work { postings: words.iter().map(|word| word.list.read).sum(), ..Work::default() });
        Ok(())
    }

    /// Raises the floor to what one rare word alone gives enough documents, so that common words follow from the start.
    fn seed(&mut self, words: &[Word], max_doc: DocId, visible: Visible) -> Result<()> {
        let (count, all) = (self.leaders.count, words.iter().map(Word::postings).sum::<u64>());
        let has_enough = |word: &&Word| word.postings() * visible.len() as u64 / u64::from(max_doc) >= count as u64;
        let is_cheap = |word: &&Word| word.postings() <= (all / SEED_SHARE).min(MAX_SEED.into());
        let rare = words.iter().rev().find(has_enough).filter(is_cheap);
        let Some(Word { list, .. }) = rare.filter(|word| word.highest > self.leaders.floor) else { return Ok(()) };
        let mut scores = Vec::with_capacity(list.postings.doc_freq as usize);
        list.words.for_each_block(list.postings, |docs, repeats| {
            let shown = docs.iter().zip(repeats).filter(|&(&doc, _)| visible.contains(doc));
            scores.extend(shown.map(|(&doc, &repeats)| list.score(doc, repeats).to_bits()));
            Ok(())
        })?;
        self.leaders.raise_floor(scores);
        Ok(())
    }

    /// Chooses the followers, and takes the candidates from the other words. Returns the most that the followers add.
    fn lead(&mut self, words: &mut [Word], window: Range<DocId>) -> Result<f64> {
        let (floor, mut rest) = (self.leaders.floor, 0.0);
        for word in words.iter_mut() {
            word.follows = word.ceiling == 0.0 || rest + word.ceiling < floor;
            rest += if word.follows { word.ceiling } else { 0.0 };
        }
        let (least, candidates) = (floor - rest, &mut self.candidates);
        let is_alone = words.iter().filter(|word| !word.follows).count() == 1;
        let mut marks = [0u64; WIDEST / 64];
        for word in words.iter_mut().filter(|word| !word.follows) {
            self.meter.check()?;
            if is_alone {
                word.list.read_within(window.clone(), |list, docs, repeats| {
                    let (formula, words, mut kept) = (list.formula, list.words, candidates.len());
                    candidates.resize(kept + docs.len(), Candidate::default());
                    let room = &mut candidates[..];
                    for (&doc, &repeats) in docs.iter().zip(repeats) {
                        let score = formula.score(repeats, words.length(doc));
                        room[kept] = Candidate { doc, score };
                        kept += usize::from(score >= least);
                    }
                    candidates.truncate(kept);
                });
                return Ok(rest);
            }
            let sums = self.sums.get_or_insert_with(|| Box::new([0.0; WIDEST]));
            word.list.read_within(window.clone(), |list, docs, repeats| {
                for (&doc, &repeats) in docs.iter().zip(repeats) {
                    let slot = (doc - window.start) as usize % WIDEST;
                    sums[slot] += list.score(doc, repeats);
                    marks[slot / 64] |= 1 << (slot % 64);
                }
            });
        }
        let Some(sums) = &mut self.sums else { return Ok(rest) };
        for (mut marks, first) in marks.into_iter().zip((0..window.len()).step_by(64)) {
            while marks != 0 {
                let slot = (first + marks.trailing_zeros() as usize) % WIDEST;
                candidates.push(Candidate { doc: window.start + slot as u32, score: mem::take(&mut sums[slot]) });
                marks &= marks - 1;
            }
        }
        keep(candidates, |candidate| candidate.score >= least);
        Ok(rest)
    }

    /// Adds a word to the candidates, and keeps those that then score at least so much.
    fn follow(&mut self, word: &mut Word, max_doc: DocId, least: f64) -> Result<()> {
        let (Some(first), Some(last)) = (self.candidates.first(), self.candidates.last()) else { return Ok(()) };
        self.meter.check()?;
        let range = first.doc..last.doc + 1;
        // Counted in postings. Clearing the slots takes about as long as one for every 16.
        let unpacking = (word.postings() * range.len() as u64 / u64::from(max_doc)) as usize + range.len() / 16;
        if word.list.has_table()
            || range.len() > WIDEST
            || self.candidates.len() <= unpacking.div_ceil(POSTINGS_PER_SEEK)
        {
            word.list.look_up(&mut self.candidates);
        } else {
            let slots = self.repeats.get_or_insert_with(|| Box::new([0; WIDEST]));
            let slot = |doc| (doc - range.start) as usize % WIDEST;
            word.list.read_within(range.clone(), |_, docs, repeats| {
                docs.iter().zip(repeats).for_each(|(&doc, &repeats)| slots[slot(doc)] = repeats);
            });
            for Candidate { doc, score } in &mut self.candidates {
                *score += word.list.formula.score_or_zero(slots[slot(*doc)], word.list.words.length(*doc));
            }
            slots[..range.len()].fill(0);
        }
        keep(&mut self.candidates, |candidate| candidate.score >= least);
        Ok(())
    }
}

/// `Vec::retain` without a branch, which could not be predicted.
#[inline]
fn keep(candidates: &mut Vec<Candidate>, stays: impl Fn(&Candidate) -> bool) {
    let (all, mut kept) = (&mut candidates[..], 0);
    for at in 0..all.len() {
        let candidate = all[at];
        all[kept] = candidate;
        kept += usize::from(stays(&candidate));
    }
    candidates.truncate(kept);
}
