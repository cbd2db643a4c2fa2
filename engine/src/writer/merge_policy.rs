//! Which segments to merge. A query pays for each segment, so there should be few.

/// This many small segments are left alone.
const FEW_SEGMENTS: usize = 4;

/// A segment within this size is as good as free to rewrite.
const TINY: Size = Size { documents: 1_001, bytes: 4 << 20 };

/// One of more documents than this is not small.
const SMALL: u64 = 10_000;

/// A segment whose postings can be copied is merged with smaller ones that have the same pivots, once it is no more than
/// this many times as large as they are.
const COPYING: u64 = 8;

/// A segment is rewritten once more than this share of its documents, or of their bytes, is deleted.
const MAX_DELETED_SHARE: f64 = 0.2;

/// How much a segment holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub documents: u64,
    pub bytes: u64,
}

impl Size {
    /// Where a writer starts another segment, and past which the policy merges nothing.
    pub const LIMIT: Self = Self { documents: 12 << 20, bytes: 8 << 30 };

    fn plus(self, other: Self) -> Self {
        Self { documents: self.documents + other.documents, bytes: self.bytes + other.bytes }
    }

    pub fn reaches(self, limit: Self) -> bool {
        self.documents >= limit.documents || self.bytes >= limit.bytes
    }
}

/// A segment that no merge is using.
pub(super) struct Candidate<T> {
    pub segment: T,
    pub live: Size,
    pub deleted_share: f64,
    /// The files of its pivots. None, unless a merge can copy the postings of all its fields.
    pub pivots: Vec<String>,
    /// Whether a merge would replace them.
    pub stale: bool,
}

/// The segments of the next merge; none if the candidates are in good shape.
///
/// A segment is merged with all the smaller ones once they hold as much as it does, or far less if that only copies
/// postings. Sizes so fall steeply from one segment to the next, and a document is rewritten a few times a tier.
pub(super) fn next_merge<T>(mut candidates: Vec<Candidate<T>>) -> Vec<T> {
    candidates.sort_by_key(|candidate| candidate.live.documents);
    let (mut total, mut smallest) = (Size::default(), 0);
    for (place, candidate) in candidates.iter().enumerate() {
        let is_kin = |other: &&Candidate<T>| !other.pivots.is_empty() && other.pivots == candidate.pivots;
        let kin: u64 = candidates[..place].iter().filter(is_kin).map(|other| other.live.documents).sum();
        let outgrown = place > 0
            && (candidate.live.documents <= total.documents.max(COPYING * kin) || !candidate.live.reaches(TINY));
        let pressing = candidates.len() > FEW_SEGMENTS || candidate.live.documents > SMALL;
        total = total.plus(candidate.live);
        if (outgrown && pressing || candidate.stale) && !total.reaches(Size::LIMIT) {
            smallest = place + 1;
        }
    }
    if smallest > 0 {
        return candidates.into_iter().take(smallest).map(|candidate| candidate.segment).collect();
    }
    let due = candidates.into_iter().find(|candidate| candidate.stale || candidate.deleted_share > MAX_DELETED_SHARE);
    due.map(|candidate| candidate.segment).into_iter().collect()
}

/// The segments to merge when a writer falls idle, having `written` so many documents since it last did.
///
/// One that wrote half of the index can afford to rewrite all of it, so that a load in many commits ends as one at once does.
pub(super) fn tidying<T>(mut candidates: Vec<Candidate<T>>, written: u64) -> Vec<T> {
    candidates.sort_by_key(|candidate| candidate.live.documents);
    let total = candidates.iter().fold(Size::default(), |total, candidate| total.plus(candidate.live));
    let affordable = total.documents > SMALL && 2 * written >= total.documents && !total.reaches(Size::LIMIT);
    let due = affordable && candidates.len() > 1;
    candidates.into_iter().filter(|_| due).map(|candidate| candidate.segment).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidate(documents: u64, pivots: &str) -> Candidate<u64> {
        let (live, pivots) = (Size { documents, bytes: 100 * documents }, pivots.split_whitespace().map(String::from));
        Candidate { segment: documents, live, deleted_share: 0.0, pivots: pivots.collect(), stale: false }
    }

    fn all(sizes: &[u64], pivots: &str) -> Vec<Candidate<u64>> {
        sizes.iter().map(|&documents| candidate(documents, pivots)).collect()
    }

    #[test]
    fn a_segment_that_is_built_anew_waits_until_the_smaller_ones_match_it() {
        let next_of = |sizes| next_merge(all(sizes, ""));
        assert!(next_of(&[5, 5, 5, 5]).is_empty());
        assert!(next_of(&[2_000, 5_000, 10_000, 20_000, 40_000]).is_empty());
        assert_eq!(next_of(&[50_000, 50_000]), [50_000, 50_000]);
        assert_eq!(next_of(&[1_000_000, 9_000, 2_000, 3_000, 4_000]), [2_000, 3_000, 4_000, 9_000]);
        assert_eq!(next_of(&[1_000_000, 100_000, 10_000, 900, 1]), [1, 900]);
    }

    #[test]
    fn a_segment_that_is_copied_waits_only_for_an_eighth_under_its_own_pivots() {
        assert!(next_merge(all(&[800_000, 99_000], "a")).is_empty());
        assert_eq!(next_merge(all(&[800_000, 99_000, 1_000], "a")), [1_000, 99_000, 800_000]);
        assert!(next_merge(vec![candidate(800_000, "a"), candidate(400_000, "b")]).is_empty());
    }

    #[test]
    fn few_documents_are_not_tiny_if_they_are_large() {
        let large = Candidate { live: Size { documents: 900, bytes: 1 << 30 }, ..candidate(900, "") };
        assert_eq!(next_merge(all(&[1, 1, 1, 1], "").into_iter().chain([large]).collect()), [1, 1, 1, 1]);
    }

    #[test]
    fn full_segments_are_left_alone() {
        assert!(next_merge(all(&[Size::LIMIT.documents; 6], "a")).is_empty());
    }

    #[test]
    fn a_segment_over_a_fifth_deleted_is_rewritten() {
        let deleted = |documents, deleted_share| Candidate { deleted_share, ..candidate(documents, "") };
        assert_eq!(next_merge(vec![deleted(10, 0.2), deleted(50_000, 0.21)]), [50_000]);
    }

    #[test]
    fn stale_pivots_are_replaced_with_the_smaller_segments_that_fit() {
        let stale = |documents| Candidate { stale: true, ..candidate(documents, "a") };
        assert_eq!(next_merge(vec![candidate(900_000, "b"), stale(50_000), candidate(9, "")]), [9, 50_000]);
        assert_eq!(next_merge(vec![stale(Size::LIMIT.documents), candidate(9, "")]), [Size::LIMIT.documents]);
    }

    #[test]
    fn only_a_writer_of_half_the_index_tidies_it() {
        assert_eq!(tidying(all(&[90_000, 10_000], "a"), 50_000), [10_000, 90_000]);
        assert!(tidying(all(&[90_000, 10_000], "a"), 49_999).is_empty());
        assert!(tidying(all(&[90_000], "a"), 90_000).is_empty());
    }

    #[test]
    fn a_thousand_commits_leave_few_segments_and_rewrite_little() {
        for (pivots, most_segments, most_rewritten) in [("", 10, 6_000_000), ("a", 5, 15_000_000)] {
            let (mut sizes, mut rewritten, mut most) = (Vec::new(), 0, 0);
            for _ in 0..1_000 {
                sizes.push(1_000);
                sizes.sort();
                let merged = next_merge(all(&sizes, pivots)).len();
                let documents: u64 = sizes.drain(..merged).sum();
                sizes.extend((merged > 0).then_some(documents));
                rewritten += documents;
                most = most.max(sizes.len());
            }
            assert!(most <= most_segments && rewritten <= most_rewritten, "{most} segments, {rewritten} rewritten");
        }
    }
}
