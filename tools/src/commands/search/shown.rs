//! The JSON form of an answer, which the command prints and the server sends. Its comments go into the API's description.

use pivotry::{Answer, Explanation, Facet, HitPart, Key, ObjectMatch, Snippet, Stage};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::forms::KeyText;
use crate::output::documents::Fields;

/// The hits of a search, with what else it asked for
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Answer")]
pub struct ShownAnswer<'a> {
    /// Best first
    hits: Vec<ShownHit<'a>>,
    /// [{"value", "count"}] under each field's name
    #[serde(skip_serializing_if = "Fields::is_empty")]
    facets: Fields,
    #[serde(skip_serializing_if = "Option::is_none")]
    explain: Option<ShownExplanation<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Hit")]
pub struct ShownHit<'a> {
    #[schemars(with = "KeyText")]
    pub key: &'a Key,
    /// Null without a similarity part, or if the document lacks its field
    #[schemars(with = "Option<f64>")]
    pub distance: f64,
    /// Rises with relevance
    #[schemars(with = "Option<f64>")]
    pub score: f64,
    /// Which of its several objects is nearest, from 0
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<usize>,
    /// Where the window of a series starts, from 0
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<usize>,
    /// What each part makes of it, if there are several parts or objects
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<ShownPart<'a>>,
    /// {"field", "text", "highlights", "cut_before", "cut_after"}; a highlight is a "start" and an "end" in UTF-8 bytes
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<Fields>>")]
    pub snippets: Option<Vec<Snippet>>,
    pub fields: Fields,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Part")]
pub struct ShownPart<'a> {
    part: &'a str,
    pub score: Option<f64>,
    pub distance: Option<f64>,
    /// Where the nearest window of a series starts
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<usize>,
    /// From 1, if it counted in a fusion by ranks
    rank: Option<usize>,
    /// What the part added to the fused score
    share: Option<f64>,
    /// {"object", "distance"} for each object of the query
    #[schemars(with = "Vec<Fields>")]
    matches: &'a [ObjectMatch],
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Explanation")]
struct ShownExplanation<'a> {
    plan: &'a [String],
    stages: Vec<ShownStage<'a>>,
    seconds: f64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Stage")]
struct ShownStage<'a> {
    stage: &'a str,
    runs: usize,
    lists: Option<u64>,
    postings: Option<u64>,
    distances: u64,
    seconds: f64,
}

impl<'a> ShownAnswer<'a> {
    /// Shows these hits, and the answer's facets and explanation.
    pub fn new(hits: Vec<ShownHit<'a>>, answer: &'a Answer) -> Self {
        let counts = |facet: &Facet| {
            Value::from_iter(facet.counts.iter().map(|(value, count)| json!({"value": value, "count": count})))
        };
        let stage = |&Stage { ref name, runs, lists, postings, distances, time, .. }: &'a Stage| ShownStage {
            stage: name,
            runs,
            lists,
            postings,
            distances,
            seconds: time.as_secs_f64(),
        };
        let explain = answer.explanation.as_ref().map(|Explanation { plan, stages, time, .. }| ShownExplanation {
            plan,
            stages: stages.iter().map(stage).collect(),
            seconds: time.as_secs_f64(),
        });
        Self { hits, facets: answer.facets.iter().map(|facet| (facet.field.clone(), counts(facet))).collect(), explain }
    }
}

impl<'a> ShownPart<'a> {
    pub fn new(part: &'a str, &HitPart { score, distance, offset, rank, share, ref matches, .. }: &'a HitPart) -> Self {
        Self { part, score, distance, offset, rank, share, matches }
    }
}
