//! A call's arguments as the question that the command and the server also ask.

use anyhow::{Context, Result, bail};
use pivotry::{Filter, Schema};
use pivotry_tools::hosting::{Datum, ForField, Given, Question, only_similarity_field};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::{Map, Value};

use crate::errors::Blame;
use crate::{datum, distance};

/// It is read with the GIL, and [meets](Self::meet) a schema without.
pub struct Asked {
    pub question: Question,
    /// A function that scores so many candidates, in place of a field.
    pub reranker: Option<(Py<PyAny>, usize)>,
    /// Those of `near`, as they were given.
    values: Vec<Py<PyAny>>,
    is_bare: bool,
}

impl Asked {
    pub fn new(py: Python, near: Option<&Bound<PyAny>>, options: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut asked = Self { question: Question::default(), reranker: None, values: Vec::new(), is_bare: false };
        asked.read(near, options).map_err(|error| Blame::Query.raise(py, error))?;
        Ok(asked)
    }

    fn read(&mut self, near: Option<&Bound<PyAny>>, options: Option<&Bound<PyDict>>) -> Result<()> {
        options.into_iter().try_for_each(|options| self.read_options(options))?;
        let Some(near) = near else { return Ok(()) };
        let Ok(parts) = near.cast::<PyDict>() else {
            self.is_bare = true;
            return self.push(String::new(), near);
        };
        parts.copy()?.iter().try_for_each(|(field, value)| self.push(datum::field_name(&field)?, &value))
    }

    fn push(&mut self, field: String, value: &Bound<PyAny>) -> Result<()> {
        self.question.near.push(ForField { field, value: given(datum::read(value)?)? });
        self.values.push(value.clone().unbind());
        Ok(())
    }

    fn read_options(&mut self, options: &Bound<PyDict>) -> Result<()> {
        let (mut members, mut function) = (Map::new(), None);
        for (name, value) in options.iter().filter(|(_, value)| !value.is_none()) {
            let name: String = name.extract()?;
            if name == "rerank" && value.is_callable() {
                function = Some(value.unbind());
                continue;
            }
            let value = match datum::option(&name, &value)? {
                Value::String(field) if name == "rerank" => serde_json::json!({"field": field}),
                value => value,
            };
            members.insert(name, value);
        }
        self.question = serde_path_to_error::deserialize(Value::Object(members))?;
        self.reranker = function.map(|function| (function, self.question.take_candidates()));
        Ok(())
    }

    /// Takes the options that most calls have, and that are worth sparing the way through JSON.
    pub fn with_usual(mut self, usual: Usual) -> Result<Self> {
        let question = &mut self.question;
        question.filter.extend(usual.filter.map(Filter::parse).transpose()?);
        let k = usual.k.map(|k| usize::try_from(k).unwrap_or(0));
        (question.text, question.k, question.recall, question.exact) = (usual.text, k, usual.recall, usual.exact);
        Ok(self)
    }

    /// Names the field of a bare object, encodes the objects of Python's distances, and checks the whole.
    pub fn meet(&mut self, schema: &Schema) -> Result<()> {
        self.question.check()?;
        for near in self.question.near.iter_mut().filter(|_| self.is_bare) {
            near.field = only_similarity_field(schema, "near={field: value}")?;
        }
        self.encode_values(schema)?;
        if self
            .question
            .rerank
            .as_ref()
            .is_some_and(|by| by.value.is_some() && schema.similarity(&by.field).is_some_and(distance::holds_values))
        {
            bail!("`rerank` takes no value for a distance in Python; give it a function");
        }
        Ok(())
    }

    /// One object, for a field that is named later.
    pub fn of_object(value: &Bound<PyAny>) -> PyResult<Self> {
        let mut asked = Self::new(value.py(), None, None)?;
        asked.push(String::new(), value).map_err(|error| Blame::Query.raise(value.py(), error))?;
        Ok(asked)
    }

    pub fn object_in(&mut self, schema: &Schema, field: &str) -> Result<&Given> {
        self.question.near.iter_mut().for_each(|near| near.field = field.to_owned());
        self.encode_values(schema)?;
        self.question.near.first().map(|near| &near.value).context("there is no object")
    }

    fn encode_values(&mut self, schema: &Schema) -> PyResult<()> {
        for (near, value) in self.question.near.iter_mut().zip(&self.values) {
            if schema.similarity(&near.field).is_some_and(distance::holds_values) {
                near.value = Given::Held(Python::attach(|py| distance::encode(value.bind(py)))?);
            }
        }
        Ok(())
    }
}

pub struct Usual<'a> {
    pub text: Option<String>,
    pub filter: Option<&'a str>,
    pub k: Option<i64>,
    pub recall: Option<f64>,
    pub exact: bool,
}

pub fn given(datum: Datum) -> Result<Given> {
    let is_text = |item: &Datum| matches!(item, Datum::Json(Value::String(_)));
    Ok(match datum {
        Datum::Json(Value::String(text)) => Given::Argument(text),
        Datum::Json(value) => Given::Json(serde_json::value::to_raw_value(&value)?),
        Datum::List(ref items) if items.iter().all(is_text) => {
            Given::Json(serde_json::value::to_raw_value(&datum.json()?)?)
        }
        datum => Given::Held(datum),
    })
}
