//! From a plan's parts to its ranking.

use super::plan::{BoundNear, BoundPart, Plan};
use super::rank::{ByKey, ByRanks, ByWords, Context, Field, Measured, Nearest, Ranking, Scale, Sum, Term, Votes};
use crate::similarity::Query;
use crate::spaces::floats;
use crate::{Distance, Fusion, Kind, Matching, Object, Result};

/// How much the mean distance from the disliked documents counts against that from the liked ones.
const DISLIKE: f64 = 0.5;

/// The ranking of a whole search.
pub(super) enum Root<'a> {
    Keys(ByKey<'a>),
    Nearest(Nearest<'a>),
    Part(Measured<'a>),
    Ranks(ByRanks<'a>),
    Sum(Sum<'a>),
}

impl<'a> Root<'a> {
    /// A shard that fuses by weights is given the `scales` of the parts. Other searches have none.
    pub fn new(context: Context<'a>, plan: &'a Plan<'a>, scales: &[Scale]) -> Result<Self> {
        let Some(fusion) = plan.fusion else {
            return Ok(match plan.parts.first() {
                None => Self::Keys(ByKey(context)),
                Some(BoundPart::Near(part)) if part.is_nearest() => part.by_distance(context, plan.search.radius),
                Some(part) => Self::Part(part.ranking(context)?),
            });
        };
        let parts = plan.parts.iter().zip(&plan.search.parts);
        let parts = parts.map(|(part, given)| Ok((part.ranking(context)?, given.weight().unwrap_or(1.0))));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let name = match fusion {
            Fusion::Ranks => return Ok(Self::Ranks(ByRanks::new(parts))),
            Fusion::Weights => "fuse by weights",
            Fusion::Distances => "weighted sum of distances",
        };
        let terms =
            parts.into_iter().zip(&plan.parts).enumerate().map(|(number, (weighted, part))| match part.near() {
                _ if let Some(&scale) = scales.get(number) => Ok(Term::scaled(weighted, scale)),
                Some(part) if fusion == Fusion::Distances => {
                    Term::distance(context, weighted, part.field, (part.near.scale, part.summed()))
                }
                part => Term::weighted(context, weighted, part.map(|part| part.field), plan.recall),
            });
        Ok(Self::Sum(Sum::new(context, name, terms.collect::<Result<_>>()?)))
    }

    pub fn ranking(&mut self) -> &mut dyn Ranking<'a> {
        match self {
            Self::Keys(ranking) => ranking,
            Self::Nearest(ranking) => ranking,
            Self::Part(ranking) => ranking.as_mut(),
            Self::Ranks(ranking) => ranking,
            Self::Sum(ranking) => ranking,
        }
    }
}

impl<'a> BoundPart<'a> {
    pub fn ranking(&'a self, context: Context<'a>) -> Result<Measured<'a>> {
        Ok(match self {
            Self::Near(part) => part.with_feedback(context, part.near.matching, &part.disliked),
            Self::Words(words) => Box::new(ByWords::new(context, words)?),
        })
    }
}

impl<'a> BoundNear<'a> {
    /// The ranking by its distance, as far as the radius.
    pub fn by_distance(&'a self, context: Context<'a>, radius: Option<f64>) -> Root<'a> {
        let matching = if self.near.matching == Matching::Sum { Matching::Sum } else { Matching::Best };
        match &self.liked[..] {
            [objects] if matching == Matching::Best || objects.len() == 1 => {
                let mut nearest = Nearest::new(context, self.field, objects);
                nearest.within = radius.unwrap_or(f64::INFINITY);
                Root::Nearest(nearest)
            }
            _ => Root::Part(self.with_feedback(context, matching, &[])),
        }
    }

    /// Its distance, from those of each of its objects. The steps are those of its ranking, and so round alike.
    pub fn distance(&self, mut of_objects: impl Iterator<Item = f64>) -> f64 {
        let of_example = |objects: &Vec<Query>| match of_objects.by_ref().take(objects.len()) {
            distances if self.near.matching == Matching::Sum => distances.sum(),
            distances => distances.fold(f64::INFINITY, f64::min),
        };
        self.liked.iter().map(of_example).map(|distance| 1.0 / self.liked.len() as f64 * distance).sum::<f64>() + 0.0
    }

    /// How many distances of single objects its distance adds up.
    fn summed(&self) -> f64 {
        let objects = self.liked.iter().map(Vec::len).sum::<usize>() as f64;
        if self.near.matching == Matching::Sum { objects / self.liked.len() as f64 } else { 1.0 }
    }

    fn with_feedback(
        &'a self,
        context: Context<'a>,
        matching: Matching,
        disliked: &'a [Vec<Query<'a>>],
    ) -> Measured<'a> {
        let of_example = |objects: &'a Vec<Query<'a>>| self.of_objects(context, matching, objects);
        if let ([only], []) = (&self.liked[..], disliked) {
            return of_example(only);
        }
        let weighted = |examples: &'a [Vec<Query<'a>>], weight: f64| {
            examples.iter().map(move |objects| (objects, weight / examples.len() as f64))
        };
        let examples = weighted(&self.liked, 1.0).chain(weighted(disliked, -DISLIKE));
        let terms = examples.clone().map(|(objects, weight)| Term::new(of_example(objects), weight));
        let mut sum = Sum::new(context, "feedback", terms.collect());
        if !matches!(matching, Matching::Votes(_)) && (!disliked.is_empty() || self.has_single_objects(context)) {
            let single =
                |(objects, weight): (&'a Vec<Query<'a>>, f64)| (objects.len() == 1).then(|| (&objects[0], weight));
            sum.guide = examples.map(single).collect::<Option<Vec<_>>>().and_then(|objects| self.mean(&objects));
        }
        Box::new(sum)
    }

    fn has_single_objects(&self, context: Context) -> bool {
        (0..context.segments()).all(|segment| self.field.column(context, segment as u32).is_one_to_one())
    }

    /// The weighted mean of some vectors. Under `cosine` and `dot` it ranks single objects as the sum of their distances does.
    ///
    /// The best by that sum can lie far down in the list of each vector, but are among the first of their mean.
    fn mean(&self, objects: &[(&Query, f64)]) -> Option<(Field<'a>, Query<'static>)> {
        let similarity = self.field.similarity;
        let by_angle = match (similarity.kind(), similarity.distance()) {
            (Kind::Vector, Distance::Cosine | Distance::Angular) => true,
            (Kind::Vector, Distance::L2 | Distance::Dot) => false,
            _ => return None,
        };
        let (mut mean, total) = (vec![0.0; similarity.width()], objects.iter().map(|(_, weight)| weight).sum::<f64>());
        for (object, weight) in objects {
            let values = floats(object.row()).iter().map(|&value| f64::from(value));
            let length = if by_angle { values.clone().map(|value| value * value).sum::<f64>().sqrt() } else { 1.0 };
            let share = if length > 0.0 { weight / total / length } else { 0.0 };
            mean.iter_mut().zip(values).for_each(|(sum, value)| *sum += share * value);
        }
        Some((self.field, self.field.query(&Object::from(mean)).map(Query::into_owned).ok()?))
    }

    fn of_objects(&self, context: Context<'a>, matching: Matching, objects: &'a [Query<'a>]) -> Measured<'a> {
        let nearest = |objects| Box::new(Nearest::new(context, self.field, objects));
        match matching {
            Matching::Votes(each) => Box::new(Votes::new(context, self.field, objects, each)),
            Matching::Sum if objects.len() > 1 => {
                let terms = objects.chunks(1).map(|object| Term::new(nearest(object), 1.0)).collect();
                let mut sum = Sum::new(context, "sum of best matches", terms);
                sum.scores_as_terms = true;
                if self.has_single_objects(context) {
                    sum.guide = self.mean(&Vec::from_iter(objects.iter().map(|object| (object, 1.0))));
                }
                Box::new(sum)
            }
            _ => nearest(objects),
        }
    }
}
