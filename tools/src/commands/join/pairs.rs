//! Pairs as lines of JSON.

use anyhow::Result;
use pivotry::{Pair, Pairs, Searcher};
use serde::Serialize;

use crate::commands::search::Layout;
use crate::output::documents::Fields;
use crate::output::{Output, Progress};

#[derive(Serialize)]
struct WithFields<'a> {
    #[serde(flatten)]
    pair: &'a Pair,
    left_fields: Fields,
    right_fields: Fields,
}

/// Each step's pairs go out as soon as they are found.
pub fn print(
    mut pairs: Pairs,
    [left, right]: &[Searcher; 2],
    layout: &Layout,
    progress: &Progress,
    output: &mut Output,
) -> Result<()> {
    let print = |pair: &Pair, output: &mut Output| {
        if layout.named_fields.is_none() {
            return output.json(pair);
        }
        let [one, other] = &pair.hits();
        let (left_fields, right_fields) = (layout.hit(left, one)?.fields, layout.hit(right, other)?.fields);
        output.json(&WithFields { pair, left_fields, right_fields })
    };
    while let Some(first) = pairs.next() {
        let ready = pairs.size_hint().0;
        progress.make_way(|| {
            [first].into_iter().chain(pairs.by_ref().take(ready)).try_for_each(|pair| print(&pair?, output))?;
            output.flush()
        })?;
    }
    Ok(())
}
