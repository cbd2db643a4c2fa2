//! Columns that share their pivots are searched as one: the query is routed once, and their postings fill one pool.

use std::sync::Arc;

use pivotry_codecs::Damage;

use super::refine::Source;
use super::shortlist::Shortlister;
use super::store::Store;
use super::{Column, Part};
use crate::Result;

/// A team numbers its members' rows on from each other's, in 32 bits.
const MOST_ROWS: usize = u32::MAX as usize;

pub(crate) struct Team {
    /// The largest first.
    members: Vec<Member>,
    rows: usize,
    /// Absent if the only member is scanned.
    pub(super) shortlister: Option<Arc<Shortlister>>,
}

#[derive(Clone, Copy)]
struct Member {
    /// Its place among the field's columns.
    part: u32,
    first_row: u32,
}

impl Team {
    /// Groups the columns that a field has in each segment. The largest team is first, to bring the bound down early.
    pub(crate) fn all(columns: &[&Column]) -> Result<Vec<Self>, Damage> {
        let mut by_size = Vec::from_iter(0..columns.len());
        by_size.sort_by_key(|&part| std::cmp::Reverse(columns[part].store.len()));
        let (mut teams, of) = (Vec::<Self>::new(), |member: &Member| columns[member.part as usize]);
        for part in by_size {
            let (column, rows) = (columns[part], columns[part].store.len());
            let takes = |team: &Self| {
                team.rows + rows <= MOST_ROWS && of(&team.members[0]).pivots().is_some_and(|set| column.uses(set))
            };
            let place = teams.iter().position(takes).unwrap_or_else(|| {
                teams.push(Self { members: Vec::new(), rows: 0, shortlister: column.shortlister.clone() });
                teams.len() - 1
            });
            let team = &mut teams[place];
            team.members.push(Member { part: part as u32, first_row: team.rows as u32 });
            team.rows += rows;
        }
        for team in teams.iter_mut().filter(|team| team.members.len() > 1) {
            let stored = Vec::from_iter(team.members.iter().map(|member| &of(member).stored));
            let newcomers = team.members.iter().map(|member| of(member).newcomers.count).sum();
            let joint = of(&team.members[0]).pivots().map(|set| set.shortlister(&stored, newcomers));
            team.shortlister = joint.transpose()?.map(Arc::new);
        }
        Ok(teams)
    }
}

/// A team, with the rows that one search may not return.
pub(super) struct Lineup<'a> {
    team: &'a Team,
    parts: &'a [Part],
    visible_rows: usize,
    one_to_one: bool,
}

impl<'a> Lineup<'a> {
    pub(super) fn new(team: &'a Team, parts: &'a [Part]) -> Self {
        let members = || team.members.iter().map(|member| &parts[member.part as usize]);
        let one_to_one = members().all(|part| part.column.owners.is_one_to_one());
        Self { team, parts, visible_rows: members().map(Part::visible_rows).sum(), one_to_one }
    }

    pub(super) fn rows(&self) -> usize {
        self.team.rows
    }

    pub(super) fn visible_rows(&self) -> usize {
        self.visible_rows
    }

    /// Whether every document has exactly one row.
    pub(super) fn is_one_to_one(&self) -> bool {
        self.one_to_one
    }

    pub(super) fn members(&self) -> impl Iterator<Item = (&'a Part, Source<'a>)> {
        let part = |member: &Member| (&self.parts[member.part as usize], member.part);
        self.team.members.iter().map(part).map(|(part, number)| (part, part.column.source(number)))
    }

    pub(super) fn leader(&self) -> Source<'a> {
        let part = self.team.members[0].part;
        self.parts[part as usize].column.source(part)
    }

    /// The place of the member that has one of the team's rows, its part, and its own number for the row.
    #[inline]
    pub(super) fn locate(&self, row: u32) -> (usize, &'a Part, u32) {
        let place = self.team.members[1..].iter().filter(|member| member.first_row <= row).count();
        let Member { part, first_row } = self.team.members[place];
        (place, &self.parts[part as usize], row - first_row)
    }

    /// Gives `each` member its own of the team's `rows` in their order, unless it has none.
    pub(super) fn deal(
        &self,
        rows: &[u32],
        hands: &mut Vec<Vec<u32>>,
        mut each: impl FnMut(Source<'a>, &[u32]) -> Result<()>,
    ) -> Result<()> {
        if self.team.members.len() == 1 {
            return each(self.leader(), rows);
        }
        hands.resize_with(hands.len().max(self.team.members.len()), Vec::new);
        hands.iter_mut().for_each(Vec::clear);
        for &row in rows {
            let (place, part, row) = self.locate(row);
            hands[place].push(row);
            // These arrive while the leader's are measured.
            if let (1.., ..16, Store::Vectors(store)) = (place, hands[place].len(), &part.column.store) {
                store.prefetch(row);
            }
        }
        let mut dealt = self.members().zip(hands.iter()).filter(|(_, hand)| !hand.is_empty());
        dealt.try_for_each(|((_, source), hand)| each(source, hand))
    }
}
