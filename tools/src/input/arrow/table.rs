//! A batch's rows as records.

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use serde_json::Map;

use super::{objects, spelling, value};
use crate::input::layout::Layout;
use crate::input::{Content, Wanted};

pub struct Table {
    /// Any other of the same schema may take its place.
    pub batch: RecordBatch,
    layout: Layout,
    /// Whether `export` wrote it.
    is_exported: bool,
}

impl Table {
    pub fn new(batch: RecordBatch, wanted: &Wanted) -> Result<Self> {
        let schema = batch.schema_ref();
        let is_exported = schema.metadata().contains_key(spelling::EXPORTED);
        let names = Vec::from_iter(schema.fields().iter().map(|field| field.name().clone()));
        let layout = if is_exported {
            Layout::exact(names, wanted)?
        } else {
            Layout::new(&names, wanted, |column| schema.field(column).data_type().is_numeric())?
        };
        Ok(Self { batch, layout, is_exported })
    }

    pub fn content(&self, row: usize, wanted: &Wanted) -> Result<Content<'_>> {
        let mut fields = Map::new();
        for &column in &self.layout.ordinary {
            let (name, field) = (&self.layout.names[column], &self.batch.schema_ref().fields()[column]);
            let value = value(field, self.batch.column(column), row).with_context(|| format!("field {name:?}"))?;
            fields.insert(name.clone(), value);
        }
        if self.is_exported || fields.contains_key(spelling::COLUMN) {
            fields = spelling::restore(fields)?;
        }
        let objects = wanted.named.iter().zip(&self.layout.objects).map(|((field, kind), place)| {
            let objects = place.as_ref().map(|place| objects::read(&self.batch, place, row, *kind));
            objects.transpose().with_context(|| format!("field {field:?}"))
        });
        Ok(Content::Named { objects: objects.collect::<Result<_>>()?, fields })
    }

    /// Each field with its type.
    pub fn describe(&self, wanted: &Wanted) -> String {
        self.layout.describe(wanted, |column| {
            let field = self.batch.schema_ref().field(column);
            (field.name() != spelling::COLUMN).then(|| super::value::describe(field).to_owned())
        })
    }
}
