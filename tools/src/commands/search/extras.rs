//! What an answer has beside its hits: counts by facet, and the explanation.

use pivotry::{Answer, Explanation, Facet, Stage};
use serde_json::{Map, Value, json};

use crate::output::{table, visible};

pub fn json(answer: &Answer) -> Map<String, Value> {
    let counts =
        |facet: &Facet| facet.counts.iter().map(|(value, count)| json!({"value": value, "count": count})).collect();
    let facets = Map::from_iter(answer.facets.iter().map(|facet| (facet.field.clone(), counts(facet))));
    let explanation = answer.explanation.as_ref().map(|Explanation { plan, stages, time, .. }| {
        let stages = stages.iter().map(|Stage { name, runs, lists, postings, distances, time, .. }| {
            json!({"stage": name, "runs": runs, "lists": lists, "postings": postings, "distances": distances,
                "seconds": time.as_secs_f64()})
        });
        ("explain".to_owned(), json!({"plan": plan, "stages": Vec::from_iter(stages), "seconds": time.as_secs_f64()}))
    });
    (!facets.is_empty()).then(|| ("facets".to_owned(), facets.into())).into_iter().chain(explanation).collect()
}

/// A paragraph for each facet, one for the plan and one for the stages.
pub fn paragraphs(answer: &Answer) -> Vec<String> {
    let facet = |Facet { field, counts, .. }: &Facet| {
        let rows = counts.iter().map(|(value, count)| vec![table::value_text(value), count.to_string()]);
        table::render([vec![field.clone(), "documents".to_owned()]].into_iter().chain(rows))
    };
    let mut paragraphs = Vec::from_iter(answer.facets.iter().map(facet));
    if let Some(Explanation { plan, stages, time, .. }) = &answer.explanation {
        paragraphs.push(plan.iter().fold("Plan".to_owned(), |text, line| text + "\n  " + &visible(line)));
        let header = ["stage", "runs", "lists", "postings", "distances", "time"].map(str::to_owned).to_vec();
        let row = |stage: &Stage| {
            let counts = [Some(stage.runs as u64), stage.lists, stage.postings, Some(stage.distances)];
            let counts = counts.map(|count| count.map(|count| count.to_string()).unwrap_or_default());
            [stage.name.clone()].into_iter().chain(counts).chain([format!("{:.1?}", stage.time)]).collect()
        };
        let total = ["all", "", "", "", "", &format!("{time:.1?}")].map(str::to_owned).to_vec();
        paragraphs.push(table::render([header].into_iter().chain(stages.iter().map(row)).chain([total])));
    }
    paragraphs
}
