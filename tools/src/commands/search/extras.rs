//! Tables of what an answer has beside its hits: counts by facet, and the explanation.

use pivotry::{Answer, Explanation, Facet, Stage};

use crate::output::{table, visible};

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
