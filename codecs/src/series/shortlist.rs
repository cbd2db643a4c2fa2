//! From estimated distances to the best windows that do not overlap.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use super::Window;

/// Keeps the windows of one series that may be picked. Distances are never negative, so their bits sort as they do.
#[derive(Default)]
pub(super) struct Shortlist {
    length: usize,
    count: usize,
    /// No window that is picked is farther.
    bound: f64,
    /// The least that each one's distance can be, and its offset.
    windows: Vec<(u32, u32)>,
    /// Up to `count` windows that are too far apart for one window to overlap two. Each is picked, or loses to a better
    /// one of its own, so the worst of `count` is a bound. They have the most that their distances can be.
    leaders: BTreeMap<usize, u32>,
    leaders_by_distance: BTreeSet<(u32, usize)>,
}

impl Shortlist {
    pub fn reset(&mut self, length: usize, count: usize, bound: f64) {
        (self.length, self.count, self.bound) = (length, count, bound);
        self.windows.clear();
        self.leaders.clear();
        self.leaders_by_distance.clear();
    }

    /// What rounding can do to an estimate: a factor for that of the sum, and a margin for that of the values. At worst
    /// the anchor lies √length deviations from the mean, and the coarse bound's sums then err by a quarter of the margin.
    fn slack(&self) -> (f32, f32) {
        let unit = f32::EPSILON * self.length as f32;
        (1.0 + unit + 16.0 * f32::EPSILON, 64.0 * unit)
    }

    /// No window that is picked has a higher estimate of its squared distance.
    pub fn limit(&self) -> f32 {
        let (factor, margin) = self.slack();
        ((self.bound as f32 + margin) * factor).powi(2)
    }

    pub fn offer(&mut self, offset: usize, square: f32) {
        let ((factor, margin), estimate) = (self.slack(), square.sqrt());
        let (least, most) = ((estimate / factor - margin).max(0.0), estimate * factor + margin);
        if f64::from(least) <= self.bound {
            self.windows.push((least.to_bits(), offset as u32));
        }
        if f64::from(most) < self.bound {
            self.lead(offset, most.to_bits());
        }
    }

    /// Gives a window that has no estimate.
    pub fn offer_unknown(&mut self, offset: usize) {
        self.windows.push((0, offset as u32));
    }

    fn lead(&mut self, offset: usize, most: u32) {
        let reach = 2 * (self.length - 1);
        let mut rivals = self.leaders.range(offset.saturating_sub(reach)..=offset + reach);
        match (rivals.next(), rivals.next()) {
            (None, _) => {}
            (Some((&rival, &its_most)), None) if most < its_most => self.demote((its_most, rival)),
            _ => return,
        }
        self.leaders.insert(offset, most);
        self.leaders_by_distance.insert((most, offset));
        if let Some(&worst) = self.leaders_by_distance.last().filter(|_| self.leaders.len() > self.count) {
            self.demote(worst);
        }
        if let Some(&(worst, _)) = self.leaders_by_distance.last().filter(|_| self.leaders.len() == self.count) {
            self.bound = self.bound.min(f32::from_bits(worst).into());
        }
    }

    fn demote(&mut self, leader: (u32, usize)) {
        self.leaders.remove(&leader.1);
        self.leaders_by_distance.remove(&leader);
    }

    /// Goes through the windows by rising distance and offset, and picks each that overlaps none picked before. One is
    /// measured only when it could be the next.
    pub fn pick<E>(&mut self, mut measure: impl FnMut(usize) -> Result<f64, E>) -> Result<Vec<Window>, E> {
        self.windows.retain(|&(least, _)| f64::from(f32::from_bits(least)) <= self.bound);
        self.windows.sort_unstable();
        let widened = |&(least, offset): &(u32, u32)| (f64::from(f32::from_bits(least)).to_bits(), offset as usize);
        let (mut waiting, mut measured) = (self.windows.iter().map(widened).peekable(), BinaryHeap::new());
        let (mut picked, mut taken) = (Vec::new(), BTreeSet::new());
        while picked.len() < self.count {
            let is_free = |offset: usize| {
                taken.range(offset.saturating_sub(self.length - 1)..offset + self.length).next().is_none()
            };
            if let Some((_, offset)) = waiting.next_if(|next| measured.peek().is_none_or(|Reverse(best)| next < best)) {
                let distance = is_free(offset).then(|| measure(offset)).transpose()?;
                measured.extend(distance.filter(|&it| it <= self.bound).map(|it| Reverse((it.to_bits(), offset))));
                continue;
            }
            let Some(Reverse((distance, offset))) = measured.pop() else { break };
            if is_free(offset) {
                taken.insert(offset);
                picked.push(Window { offset, distance: f64::from_bits(distance) });
            }
        }
        Ok(picked)
    }
}
