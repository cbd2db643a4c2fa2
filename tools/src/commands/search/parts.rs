//! A question read for one index: a part for each similarity field, and one for the words.

use anyhow::{Context, Result, bail, ensure};
use pivotry::extract::SubImage;
use pivotry::shards::Request;
use pivotry::{Fusion, Key, Kind, Matching, Near, Object, Recipe, Search, Searcher, Similarity, Words};

use super::excerpt;
use super::forms::{Given, KeyText, Rerank};
use super::question::{Match, Question};
use crate::arguments::{ForField, WrongCall};
use crate::commands::similarity;
use crate::extraction::Extractors;
use crate::keys;
use crate::settings::{Measure, measure};

/// What `--weight` and the output call the part of `--text`, and that of a similarity field which has the same name.
const WORDS: &str = "text";
const FIELD_CALLED_TEXT: &str = "near:text";
/// Starts the name of the part of `--rerank`.
pub const RERANK: &str = "rerank:";

/// A question that is read for one index.
pub struct Parts<'a> {
    question: &'a Question,
    searcher: &'a Searcher,
    similar: Vec<Similar<'a>>,
    /// Whether the hits get the geometric check of a sub-image search, which is then the only part.
    is_checked: bool,
    rerank: Option<Similar<'a>>,
    liked: Vec<Key>,
    disliked: Vec<Key>,
}

struct Similar<'a> {
    field: &'a str,
    objects: Vec<Object<'a>>,
    takes_examples: bool,
}

impl<'a> Parts<'a> {
    /// Makes the question's objects, and finds its examples.
    pub fn new(question: &'a Question, searcher: &'a Searcher, extractors: &Extractors) -> Result<Self> {
        Self::read(question, searcher, extractors, None)
    }

    /// The same on one shard of several, where an example may lie on another.
    pub fn on_shard(
        question: &'a Question,
        searcher: &'a Searcher,
        extractors: &Extractors,
        round: &Request,
    ) -> Result<Self> {
        Self::read(question, searcher, extractors, Some(round))
    }

    fn read(
        question: &'a Question,
        searcher: &'a Searcher,
        extractors: &Extractors,
        round: Option<&Request>,
    ) -> Result<Self> {
        let schema = searcher.schema();
        if schema.draft().is_some() {
            return Self::before_any_document(question, searcher, extractors);
        }
        let keys =
            |texts: &[KeyText]| texts.iter().map(|text| keys::parse(&text.0, schema.key_kind())).collect::<Result<_>>();
        let objects = |flag: &str, field: &str, value: &'a Given| {
            let similarity = similarity(schema, field)?;
            let objects = match value.text().trim_ascii() {
                json if similarity.kind() == Kind::Series && json.starts_with('{') => {
                    ensure!(round.is_none(), "a search over shards cannot take a stored stretch; give its values");
                    excerpt::read(json, field, searcher).map(|excerpt| vec![excerpt])
                }
                _ => value.objects(field, similarity, extractors),
            };
            objects.with_context(|| question.spelling.of(flag))
        };
        let (liked, disliked) = (keys(&question.like)?, keys(&question.dislike)?);
        let mut parts =
            Self { question, searcher, similar: Vec::new(), is_checked: false, rerank: None, liked, disliked };
        if let Some(ForField { field, .. }) = &question.queries {
            similarity(schema, field)?;
            parts.of_field(field);
        }
        for ForField { field, value } in &question.near {
            parts.of_field(field).objects.extend(objects("--near", field, value)?);
        }
        if let Some(Rerank { field, value }) = &question.rerank {
            let objects = value.as_ref().map(|value| objects("--rerank", field, value)).transpose()?;
            parts.rerank =
                Some(Similar { field, takes_examples: objects.is_none(), objects: objects.unwrap_or_default() });
        }
        for field in parts.like_fields(round)? {
            parts.of_field(field).takes_examples = true;
        }
        parts.is_checked = round.is_none() && parts.can_check();
        parts.check_candidates()?;
        parts.check_weights().map(|()| parts)
    }

    /// A draft has nothing to find, but refuses what would be wrong whatever its first documents are.
    fn before_any_document(question: &'a Question, searcher: &'a Searcher, extractors: &Extractors) -> Result<Self> {
        let Question { near, rerank, queries, like_field, distinct, like, dislike, .. } = question;
        let schema = searcher.schema();
        let valued = near.iter().map(|near| (&near.field, Some(&near.value)));
        let valued = valued.chain(rerank.iter().map(|rerank| (&rerank.field, rerank.value.as_ref())));
        let named = queries.iter().map(|queries| &queries.field).chain(distinct.iter().map(|apart| &apart.field));
        for (field, value) in valued.chain(named.chain(like_field).map(|field| (field, None))) {
            if let (Measure::Given(distance), Some(value)) = (measure(schema, field)?, value) {
                value.objects(field, &Similarity::vectors(distance, 0), extractors)?;
            }
        }
        if let Some(KeyText(example)) = like.iter().chain(dislike).next() {
            bail!(pivotry::Error::KeyNotFound(keys::parse(example, schema.key_kind())?));
        }
        let (similar, liked, disliked) = Default::default();
        Ok(Self { question, searcher, similar, is_checked: false, rerank: None, liked, disliked })
    }

    /// The search, whose first part also has the objects of one of `--queries`.
    pub fn search(&'a self, from_file: impl IntoIterator<Item = &'a Object<'a>>) -> Result<Search<'a>> {
        let question = self.question;
        let mut search = question.filter.iter().fold(self.ranking(from_file)?, Search::filter);
        if self.searcher.schema().draft().is_some() {
            return Ok(search);
        }
        search = search.offset(question.offset).recall(question.recall());
        search = question.k.into_iter().fold(search, Search::limit);
        search = question.radius.into_iter().fold(search, Search::radius);
        search = question.deadline().into_iter().fold(search, Search::deadline);
        search = question.group_by.as_deref().into_iter().fold(search, Search::group_by);
        search = question.fuse.map(Fusion::from).into_iter().fold(search, Search::fuse);
        search =
            self.rerank.iter().fold(search, |search, part| search.rerank(self.near(part, []), question.candidates()));
        search = question.distinct.iter().fold(search, |search, apart| search.distinct(&apart.field, apart.distance));
        search = question.facet.iter().fold(search, |search, field| search.facet(field, question.facet_values()));
        search = if question.windows { search.windows() } else { search };
        search = if question.single_page { search.single_page() } else { search };
        Ok(if question.explain { search.explain() } else { search })
    }

    fn ranking(&'a self, from_file: impl IntoIterator<Item = &'a Object<'a>>) -> Result<Search<'a>> {
        let (mut search, mut from_file) = (Search::default(), from_file.into_iter());
        for part in &self.similar {
            let near = if self.is_checked {
                let query = match &self.liked[..] {
                    [key] if part.takes_examples => SubImage::like(self.searcher, part.field, key)?,
                    _ => SubImage::new(self.searcher, part.field, from_file.by_ref().chain(&part.objects))?,
                };
                search = query.check(search, 0, self.question.candidates());
                query.votes()
            } else {
                self.near(part, &mut from_file)
            };
            search = search.and(self.weight(self.name(part)).into_iter().fold(near, Near::weight));
        }
        let words = self.question.text.as_deref().map(|text| {
            let words = self.question.text_fields.iter().fold(Words::new(text), |words, field| words.field(field));
            self.weight(WORDS).into_iter().fold(words, Words::weight)
        });
        Ok(words.into_iter().fold(search, Search::and))
    }

    /// In the order of a hit's parts.
    pub(crate) fn names(&self) -> Vec<String> {
        let rerank = self.rerank.as_ref().map(|part| format!("{RERANK}{}", part.field));
        self.ranking_names().map(str::to_owned).chain(rerank).collect()
    }

    pub(crate) fn has_distances(&self) -> bool {
        !self.similar.is_empty() || self.rerank.is_some()
    }

    /// Whether the list ends with the candidates.
    pub(crate) fn is_reranked(&self) -> bool {
        self.rerank.is_some() || self.is_checked
    }

    /// Whether the hits come in the order of their distances.
    pub(crate) fn ranks_by_distance(&self) -> bool {
        let alone = self.rerank.as_ref().or(self.similar.first().filter(|_| self.ranking_names().count() == 1));
        alone.is_some_and(|part| {
            !matches!(self.matching(part), Matching::Votes(_)) && (self.disliked.is_empty() || !part.takes_examples)
        })
    }

    /// The check compares places within one picture, and is a re-ranking itself, which would overrule any other part.
    fn can_check(&self) -> bool {
        let (question, [part]) = (self.question, &self.similar[..]) else { return false };
        let (liked, disliked) = if part.takes_examples { (self.liked.len(), self.disliked.len()) } else { (0, 0) };
        let pictures = question.near.len() + liked + usize::from(question.queries.is_some());
        self.is_sub_image(part)
            && (pictures, disliked) == (1, 0)
            && question.matching.is_none()
            && self.rerank.is_none()
            && question.text.is_none()
    }

    fn check_candidates(&self) -> Result<()> {
        let Question { offset, candidates, spelling, .. } = self.question;
        let (end, most) = (offset.saturating_add(self.question.limit().unwrap_or(0)), self.question.candidates());
        ensure!(
            self.is_reranked() || candidates.is_none(),
            spelling.of("--candidates needs --rerank, or a sub-image search by one picture")
        );
        ensure!(
            !self.is_checked || end <= most,
            spelling.of(&format!("a sub-image search checks {most} documents; raise --candidates to {end}"))
        );
        Ok(())
    }

    fn check_weights(&self) -> Result<()> {
        let names = Vec::from_iter(self.ranking_names());
        let fault = match self.question.weight.iter().find(|weight| !names.contains(&&*weight.field)) {
            Some(weight) => format!("names the part {:?}, but the search has {names:?}", weight.field),
            None if names.is_empty() || names.iter().any(|name| self.weight(name) != Some(0.0)) => return Ok(()),
            None => "gives every part 0".to_owned(),
        };
        let fault = format!("{} {fault}", self.question.spelling.of("--weight"));
        // With --like, the parts depend on the index.
        Err(if self.liked.is_empty() { WrongCall(fault).into() } else { anyhow::Error::msg(fault) })
    }

    fn ranking_names(&self) -> impl Iterator<Item = &str> {
        self.similar.iter().map(|part| self.name(part)).chain(self.question.text.as_ref().map(|_| WORDS))
    }

    fn name(&self, part: &Similar<'a>) -> &'a str {
        if part.field == WORDS && self.question.text.is_some() { FIELD_CALLED_TEXT } else { part.field }
    }

    fn weight(&self, name: &str) -> Option<f64> {
        self.question.weight.iter().find(|weight| weight.field == name).map(|weight| weight.value)
    }

    fn near(&'a self, part: &'a Similar, more: impl IntoIterator<Item = &'a Object<'a>>) -> Near<'a> {
        let near = Near::any(part.field, more.into_iter().chain(&part.objects)).by(self.matching(part));
        if !part.takes_examples {
            return near;
        }
        self.disliked.iter().fold(self.liked.iter().fold(near, Near::liked), Near::disliked)
    }

    fn matching(&self, part: &Similar) -> Matching {
        match self.question.matching {
            // With more votes each, every picture of a small album would get nearly all of them.
            None if self.is_sub_image(part) => Matching::Votes(1),
            None | Some(Match::Best) => Matching::Best,
            Some(Match::Sum) => Matching::Sum,
            Some(Match::Votes) => Matching::Votes(self.question.votes()),
        }
    }

    fn is_sub_image(&self, part: &Similar) -> bool {
        self.searcher.schema().similarity(part.field).is_some_and(|field| field.recipe() == Some(&Recipe::SubImage))
    }

    fn of_field(&mut self, field: &'a str) -> &mut Similar<'a> {
        let place = self.similar.iter().position(|part| part.field == field).unwrap_or_else(|| {
            self.similar.push(Similar { field, objects: Vec::new(), takes_examples: false });
            self.similar.len() - 1
        });
        &mut self.similar[place]
    }

    fn like_fields(&self, round: Option<&Request>) -> Result<Vec<&'a str>> {
        let (searcher, keys) = (self.searcher, Vec::from_iter(self.liked.iter().chain(&self.disliked)));
        if !self.question.like_field.is_empty() {
            return Ok(self.question.like_field.iter().map(String::as_str).collect());
        }
        if keys.is_empty() || !self.similar.is_empty() {
            return Ok(self.similar.iter().map(|part| part.field).collect());
        }
        let mut fields = Vec::from_iter(searcher.schema().similarities().map(|(name, _)| name));
        if fields.len() > 1 {
            fields.retain(|&field| self.rerank.as_ref().is_none_or(|part| part.field != field));
        }
        for key in keys {
            let asked = fields.clone();
            if let Some(round) = round {
                fields.retain(|field| !round.lacks(key, field));
            } else {
                let document = searcher.get(key)?.ok_or_else(|| pivotry::Error::KeyNotFound(key.clone()))?;
                fields.retain(|field| document.objects(field).next().is_some());
            }
            if fields.is_empty() {
                bail!("document {key} has no object in the similarity fields {asked:?}");
            }
        }
        Ok(fields)
    }
}
