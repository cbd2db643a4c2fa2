//! Which segments to merge. A query pays for each segment, so there should be few.

/// This many segments are left alone.
const FEW_SEGMENTS: usize = 4;

/// A segment of this many documents is as good as free to rewrite.
const TINY: u64 = 1_000;

/// A segment is rewritten once more than this share of it is deleted.
const MAX_DELETED_SHARE: f64 = 0.25;

/// How much a segment holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub documents: u64,
    pub bytes: u64,
}

impl Size {
    /// Where a writer starts another segment, and past which the policy merges nothing.
    pub const LIMIT: Self = Self { documents: 8 << 20, bytes: 4 << 30 };

    pub fn reaches(self, limit: Self) -> bool {
        self.documents >= limit.documents || self.bytes >= limit.bytes
    }
}

/// A segment that no merge is using.
pub(super) struct Candidate<T> {
    pub segment: T,
    pub live: Size,
    pub deleted_share: f64,
}

/// The segments of the next merge; none if the candidates are in good shape.
///
/// A segment is merged with all the smaller ones once they hold as much as it does. Sizes so fall by half or more from
/// one segment to the next, and a document is rewritten only when its segment doubles.
pub(super) fn next_merge<T>(mut candidates: Vec<Candidate<T>>) -> Vec<T> {
    candidates.sort_by_key(|candidate| candidate.live.documents);
    let (mut total, mut smallest) = (Size::default(), 0);
    for (place, Candidate { live, .. }) in candidates.iter().enumerate() {
        let outgrown = live.documents <= total.documents.max(TINY);
        total = Size { documents: total.documents + live.documents, bytes: total.bytes + live.bytes };
        if outgrown && !total.reaches(Size::LIMIT) {
            smallest = place + 1;
        }
    }
    if candidates.len() > FEW_SEGMENTS && smallest > 1 {
        return candidates.into_iter().take(smallest).map(|candidate| candidate.segment).collect();
    }
    let wasteful = candidates.into_iter().find(|candidate| candidate.deleted_share > MAX_DELETED_SHARE);
    wasteful.map(|candidate| candidate.segment).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidate(documents: u64, deleted_share: f64) -> Candidate<u64> {
        Candidate { segment: documents, live: Size { documents, bytes: 100 * documents }, deleted_share }
    }

    fn next_of(sizes: &[u64]) -> Vec<u64> {
        next_merge(sizes.iter().map(|&documents| candidate(documents, 0.0)).collect())
    }

    #[test]
    fn a_segment_waits_until_the_smaller_ones_match_it() {
        assert!(next_of(&[5, 5, 5, 5]).is_empty());
        assert!(next_of(&[2_000, 5_000, 10_000, 20_000, 40_000]).is_empty());
        assert_eq!(next_of(&[1_000_000, 9_000, 2_000, 3_000, 4_000]), [2_000, 3_000, 4_000, 9_000]);
        assert_eq!(next_of(&[1_000_000, 100_000, 10_000, 900, 1]), [1, 900]);
    }

    #[test]
    fn full_segments_are_left_alone() {
        assert!(next_of(&[Size::LIMIT.documents; 6]).is_empty());
    }

    #[test]
    fn a_segment_over_a_quarter_deleted_is_rewritten() {
        assert_eq!(next_merge(vec![candidate(10, 0.25), candidate(50_000, 0.26)]), [50_000]);
    }

    #[test]
    fn a_thousand_commits_leave_few_segments_and_rewrite_little() {
        let (mut sizes, mut rewritten, mut most) = (Vec::new(), 0, 0);
        for _ in 0..1_000 {
            sizes.push(1_000);
            sizes.sort();
            let merged = next_of(&sizes).len();
            let documents: u64 = sizes.drain(..merged).sum();
            sizes.extend((merged > 0).then_some(documents));
            rewritten += documents;
            most = most.max(sizes.len());
        }
        assert!(most <= 8 && rewritten <= 6_000_000, "{most} segments, {rewritten} documents rewritten");
    }
}
