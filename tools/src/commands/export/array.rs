//! One field's vectors as a .npy file.

use std::fs::File;
use std::io::{self, BufWriter};

use anyhow::{Result, bail, ensure};
use half::f16;
use npyz::{AutoSerialize, NpyWriter, WriteOptions, WriterBuilder};
use pivotry::{Document, Element, Kind, Object, Schema, Similarity};

use super::survey::Survey;
use crate::commands::similarity;

/// The field that the array holds: the one that is named, or the only one that it can.
pub fn field<'a>(schema: &'a Schema, named: Option<&'a str>) -> Result<&'a str> {
    let fits = |field: &Similarity| matches!(field.kind(), Kind::Vector | Kind::Bits);
    let limit = "an array holds only dense vectors and packed bits";
    if let Some(name) = named {
        let field = similarity(schema, name)?;
        ensure!(
            fits(field),
            "{limit}, and the field {name:?} is of the kind {}; export to a .jsonl file",
            field.kind()
        );
        return Ok(name);
    }
    match Vec::from_iter(schema.similarities().filter(|(_, field)| fits(field)).map(|(name, _)| name))[..] {
        [] => bail!("{limit}, and the index has no field of those; export to a .jsonl file"),
        [only] => Ok(only),
        ref several => bail!("an array holds one field; choose among {several:?} with --field"),
    }
}

type Rows<T> = NpyWriter<T, BufWriter<File>>;

pub struct Array<'a> {
    field: &'a str,
    rows: Typed,
}

enum Typed {
    F32(Rows<f32>),
    F16(Rows<f16>),
    U8(Rows<u8>),
    I8(Rows<i8>),
}

impl<'a> Array<'a> {
    pub fn start(file: BufWriter<File>, schema: &Schema, field: &'a str, survey: &Survey) -> Result<Self> {
        let similarity = similarity(schema, field)?;
        let [rows, vectors, width] =
            [survey.keys.len(), survey.vectors_each, similarity.width()].map(|size| size as u64);
        let shape: &[u64] = if vectors == 1 { &[rows, width] } else { &[rows, vectors, width] };
        let rows = match similarity.element() {
            Element::F16 => Typed::F16(begin(file, shape)?),
            Element::U8 => Typed::U8(begin(file, shape)?),
            Element::I8 => Typed::I8(begin(file, shape)?),
            _ => Typed::F32(begin(file, shape)?),
        };
        Ok(Self { field, rows })
    }

    pub fn push(&mut self, document: &Document) -> io::Result<()> {
        document.objects(self.field).try_for_each(|object| match (&mut self.rows, object) {
            (Typed::F32(rows), Object::F32(values)) => rows.extend(values.iter().copied()),
            (Typed::F16(rows), Object::F16(values)) => rows.extend(values.iter().copied()),
            (Typed::U8(rows), Object::U8(values)) => rows.extend(values.iter().copied()),
            (Typed::I8(rows), Object::I8(values)) => rows.extend(values.iter().copied()),
            _ => Err(io::Error::other("a vector is not of its field's element type")),
        })
    }

    pub fn finish(self) -> io::Result<()> {
        match self.rows {
            Typed::F32(rows) => rows.finish(),
            Typed::F16(rows) => rows.finish(),
            Typed::U8(rows) => rows.finish(),
            Typed::I8(rows) => rows.finish(),
        }
    }
}

fn begin<T: AutoSerialize>(file: BufWriter<File>, shape: &[u64]) -> io::Result<Rows<T>> {
    WriteOptions::new().default_dtype().shape(shape).writer(file).begin_nd()
}
