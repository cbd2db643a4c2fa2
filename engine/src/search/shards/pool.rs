//! What a shard cannot know by itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::fields::catalogue::Catalogue;
use crate::meter::Meter;
use crate::search::rank::Field;
use crate::search::scope::Scope;
use crate::search::text::WordCounts;
use crate::similarity::Query;
use crate::{Key, Result, SearchPart, Searcher};

/// Each member is absent until a round has been spent on it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::search) struct Pool {
    /// The fields that any shard has seen.
    pub catalogue: Option<Catalogue>,
    pub(super) survey: Option<Survey>,
}

/// What the parts of some searches refer to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Survey {
    words: WordCounts,
    /// By an example's key as text and by field, its objects.
    examples: BTreeMap<String, BTreeMap<String, Vec<Row>>>,
}

/// A [`Query`] on its way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Row {
    Floats(Vec<f32>),
    Bytes(Vec<u8>),
}

impl Pool {
    pub fn words(&self) -> Option<&WordCounts> {
        Some(&self.survey.as_ref()?.words)
    }

    /// The objects of an example, if a shard has it.
    pub fn example(&self, key: &Key, field: &str) -> Option<Vec<Query<'_>>> {
        let queries = self.rows(key, field)?.iter().map(|row| match row {
            Row::Floats(values) => Query::Floats(values.into()),
            Row::Bytes(bytes) => Query::Bytes(bytes.clone()),
        });
        Some(queries.collect())
    }

    pub(super) fn rows(&self, example: &Key, field: &str) -> Option<&[Row]> {
        Some(self.survey.as_ref()?.examples.get(&example.to_string())?.get(field)?)
    }
}

impl Survey {
    pub fn is_needed_for(part: &SearchPart) -> bool {
        !matches!(part, SearchPart::Near(near) if near.liked.is_empty() && near.disliked.is_empty())
    }

    /// Notes what one shard has of a part's words or examples.
    pub fn note(&mut self, searcher: &Searcher, part: &SearchPart, meter: &Meter) -> Result<()> {
        let scope = Scope::new(searcher, None, meter)?;
        let near = match part {
            SearchPart::Words(words) => return self.words.note(&scope, words.text, &words.fields, meter),
            SearchPart::Near(near) => near,
        };
        let field = Field::new(scope.snapshot, near.field)?;
        for key in near.liked.iter().chain(&near.disliked) {
            meter.check()?;
            let Some(address) = searcher.locate(key)? else { continue };
            let rows = field.queries_of(scope.snapshot, address)?.into_iter().map(|query| match query {
                Query::Floats(values) => Row::Floats(values.into_owned()),
                Query::Bytes(bytes) => Row::Bytes(bytes),
            });
            self.examples.entry(key.to_string()).or_default().insert(field.name.to_owned(), rows.collect());
        }
        Ok(())
    }

    /// Adds that of another shard.
    pub fn add(&mut self, other: Self) {
        self.words.add(other.words);
        self.examples.extend(other.examples);
    }
}
