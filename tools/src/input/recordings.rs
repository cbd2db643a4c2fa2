//! Series that run down a file's rows, a value in each.

use std::collections::HashMap;
use std::vec;

use anyhow::{Context, Result, bail};
use pivotry::{Kind, Object};
use serde_json::Value;

use super::{Content, Entry, Reader, Record, Remarks, Wanted};

/// No series has a single value, so a first record with such a one shows that the rows are samples.
pub(super) fn gathering(rows: Box<dyn Reader>, wanted: &Wanted) -> Box<dyn Reader> {
    if wanted.named.iter().all(|&(_, kind)| kind != Kind::Series) {
        return rows;
    }
    Box::new(Recordings { rows, wanted: wanted.clone(), state: State::Unread })
}

struct Recordings {
    rows: Box<dyn Reader>,
    wanted: Wanted,
    state: State,
}

enum State {
    Unread,
    /// Each record has whole series.
    Whole,
    Gathered(vec::IntoIter<Record<'static>>),
}

impl Reader for Recordings {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        if let State::Unread = self.state {
            self.state = State::Whole;
            let Some(Entry { position, content }) = self.rows.next_entry()? else { return Ok(None) };
            let mut content = content.map(Content::into_owned);
            let is_sample = |(_, objects): (_, &mut [Object])| matches!(objects, [only] if only.len() == 1);
            if !content.as_mut().is_ok_and(|content| series_of(content, &self.wanted).any(is_sample)) {
                return Ok(Some(Entry { position, content }));
            }
            self.state = State::Gathered(self.gather(Record { position, content: content? })?.into_iter());
        }
        match &mut self.state {
            State::Gathered(records) => {
                Ok(records.next().map(|Record { position, content }| Entry { position, content: Ok(content) }))
            }
            _ => self.rows.next_entry(),
        }
    }

    fn share_read(&self) -> Option<f64> {
        self.rows.share_read()
    }

    fn remarks(&self) -> Remarks {
        let mut remarks = self.rows.remarks();
        if let State::Gathered(_) = self.state {
            let rows = if self.wanted.key.is_some() { "the rows of each key" } else { "all its rows" };
            remarks.notes.push(format!("{rows} make one document, without the fields that vary among them"));
        }
        remarks
    }
}

impl Recordings {
    /// Joins the rows of each key. A bad row is never skipped, since all later offsets would be wrong.
    fn gather(&mut self, first: Record<'static>) -> Result<Vec<Record<'static>>> {
        let (mut records, mut places, mut first) = (Vec::<Record>::new(), HashMap::new(), Some(first));
        loop {
            let row = match first.take() {
                None => self.rows.next_entry()?.map(Entry::into_record).transpose()?,
                first => first,
            };
            let Some(mut row) = row else { return Ok(records) };
            let values = samples(&mut row.content, &self.wanted).context(row.position)?;
            let key = match (&row.content, &self.wanted.key) {
                (Content::Named { fields, .. }, Some(key)) => fields.get(&key.name).map(Value::to_string),
                _ => None,
            };
            let place = *places.entry(key).or_insert(records.len());
            let Some(record) = records.get_mut(place) else {
                let mut content = row.content.into_owned();
                for ((_, objects), value) in series_of(&mut content, &self.wanted).zip(values) {
                    objects.fill(vec![value].into());
                }
                records.push(Record { position: row.position, content });
                continue;
            };
            for ((_, objects), value) in series_of(&mut record.content, &self.wanted).zip(values) {
                if let [Object::F64(series)] = objects {
                    series.to_mut().push(value);
                }
            }
            if let (Content::Named { fields, .. }, Content::Named { fields: own, .. }) =
                (&mut record.content, row.content)
            {
                fields.retain(|name, value| own.get(name) == Some(value));
            }
        }
    }
}

/// A row's value for each field of series.
fn samples(content: &mut Content, wanted: &Wanted) -> Result<Vec<f64>> {
    let sample =
        |(field, objects): (&str, &mut [Object])| match Vec::from_iter(objects.iter().flat_map(Object::to_f64s))[..] {
            [value] => Ok(value),
            [] => bail!("field {field:?} has no value, and a series can have no gaps; fill them, or split it there"),
            _ => bail!("field {field:?} has several values, but the first row gave a single one"),
        };
    series_of(content, wanted).map(sample).collect()
}

/// The name and the objects of each field of series.
fn series_of<'c, 'o>(
    content: &'c mut Content<'o>,
    wanted: &'c Wanted,
) -> impl Iterator<Item = (&'c str, &'c mut [Object<'o>])> {
    let fields: Vec<(_, &mut [Object])> = match content {
        Content::Bare(objects) => Vec::from_iter(wanted.bare_slot.map(|slot| (&wanted.named[slot], &mut objects[..]))),
        Content::Named { objects, .. } => {
            wanted.named.iter().zip(objects.iter_mut().map(|given| given.as_deref_mut().unwrap_or_default())).collect()
        }
    };
    fields.into_iter().filter(|((_, kind), _)| *kind == Kind::Series).map(|((name, _), objects)| (&**name, objects))
}
