//! What makes a question wrong whatever the index holds.

use std::time::Duration;

use super::question::Question;
use crate::arguments::{WrongCall, require_distinct_fields};

impl Question {
    /// Refuses values out of range, and settings that contradict each other or would do nothing.
    pub fn check(&self) -> Result<(), WrongCall> {
        let wrong = |fault: &str| Err(WrongCall(self.spelling.of(fault)));
        if let Some(fault) = bad_reach(self.k, self.radius, self.recall, self.exact)
            .or_else(|| self.bad_value())
            .or_else(|| self.bad_combination())
        {
            return wrong(fault);
        }
        let (end, candidates) = (self.offset.saturating_add(self.k.unwrap_or(0)), self.candidates());
        if self.rerank.is_some() && end > candidates {
            return wrong(&format!("--rerank orders {candidates} documents; raise --candidates to {end}"));
        }
        if self.weight.len() < 2 {
            Ok(())
        } else {
            require_distinct_fields(&self.spelling.of("--weight"), &self.weight)
        }
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.deadline.filter(|&seconds| seconds > 0.0)?).ok()
    }

    fn bad_value(&self) -> Option<&'static str> {
        let is_weight = |weight: f64| weight.is_finite() && weight >= 0.0;
        first([
            (self.votes == Some(0), "--votes must be at least 1"),
            (self.candidates == Some(0), "--candidates must be at least 1"),
            (self.facet_values == Some(0), "--facet-values must be at least 1"),
            (self.distinct.as_ref().is_some_and(|apart| apart.distance.is_nan()), "--distinct needs a number"),
            (self.deadline.is_some() && self.deadline().is_none(), "--deadline must be a number of seconds above 0"),
            (!self.weight.iter().all(|weight| is_weight(weight.value)), "--weight must be 0 or more"),
        ])
    }

    fn bad_combination(&self) -> Option<&'static str> {
        let measures = !self.near.is_empty() || self.queries.is_some() || !self.like.is_empty();
        let (has_words, dislikes) = (self.text.is_some(), !self.dislike.is_empty());
        let ranks = measures || has_words;
        let reranks_by_examples = self.rerank.as_ref().is_some_and(|rerank| rerank.value.is_none());
        first([
            (!measures && dislikes, "--dislike needs --near or --like"),
            (
                !ranks && self.filter.is_empty(),
                "there is nothing to search for; give --near, --like, --text or --filter",
            ),
            (!measures && self.radius.is_some(), "--radius needs --near or --like"),
            (!measures && self.windows, "--windows needs --near or --like"),
            (!measures && self.matching.is_some(), "--match needs --near or --like"),
            (!ranks && !self.weight.is_empty(), "--weight needs --near, --like or --text"),
            (!ranks && self.fuse.is_some(), "--fuse needs --near, --like or --text"),
            (!has_words && !self.text_fields.is_empty(), "--text-fields needs --text"),
            (!has_words && self.snippets, "--snippets needs --text"),
            (
                self.like.is_empty() && !dislikes && !self.like_field.is_empty(),
                "--like-field needs --like or --dislike",
            ),
            (self.like.is_empty() && reranks_by_examples, "--rerank needs a value for its field, or else --like"),
            (self.votes.is_some() && !self.counts_votes(), "--votes needs --match votes"),
            (self.candidates.is_some() && self.rerank.is_none() && !measures, "--candidates needs --rerank"),
            (self.facet_values.is_some() && self.facet.is_empty(), "--facet-values needs --facet"),
            (self.single_page && self.offset > 0, "--single-page takes no --offset"),
            (
                self.sums_distances() && (has_words || dislikes || self.counts_votes()),
                "--fuse distances takes no --text, --dislike or votes; use --fuse weights",
            ),
        ])
    }
}

/// What is wrong with the settings that a search shares with a join.
pub fn bad_reach(k: Option<usize>, radius: Option<f64>, recall: Option<f64>, exact: bool) -> Option<&'static str> {
    first([
        (k == Some(0), "-k must be at least 1"),
        (radius.is_some_and(f64::is_nan), "--radius must be a number"),
        (!recall.is_none_or(|recall| recall > 0.0 && recall <= 1.0), "--recall must be above 0 and at most 1"),
        (exact && recall.is_some(), "--exact takes no --recall"),
    ])
}

fn first<const N: usize>(faults: [(bool, &'static str); N]) -> Option<&'static str> {
    faults.into_iter().find_map(|(is_so, fault)| is_so.then_some(fault))
}
