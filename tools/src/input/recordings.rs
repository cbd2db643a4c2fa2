//! Series that run down a file's rows, a value in each.

use std::collections::HashMap;
use std::vec;

use anyhow::{Context, Error, Result, anyhow, bail};
use pivotry::{KeyKind, Kind, Object};

use super::{Content, Entry, Position, Reader, Record, Remarks, Wanted};

/// No series has a single value, so if the first that a file has is such a one, its rows are samples.
pub(super) fn gathering(rows: Box<dyn Reader>, wanted: &Wanted) -> Box<dyn Reader> {
    if wanted.named.iter().all(|&(_, kind)| kind != Kind::Series) {
        return rows;
    }
    Box::new(Recordings { rows, wanted: wanted.clone(), state: State::Undecided(None) })
}

struct Recordings {
    rows: Box<dyn Reader>,
    wanted: Wanted,
    state: State,
}

enum State {
    /// No record so far has had a value. This is the first of them.
    Undecided(Option<Position>),
    /// Each record has whole series.
    Whole,
    Gathered(vec::IntoIter<Record<'static>>),
}

impl Reader for Recordings {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        if let State::Undecided(gap) = self.state {
            let Some(Entry { position, content }) = self.rows.next_entry()? else { return Ok(None) };
            let mut content = content.map(Content::into_owned);
            let series = Vec::from_iter(content.iter_mut().flat_map(|content| series_of(content, &self.wanted)));
            let sampled = series.iter().find(|(_, objects)| matches!(&objects[..], [only] if only.len() == 1));
            let Some(&(field, _)) = sampled else {
                let has_values = series.iter().any(|(_, objects)| !objects.is_empty());
                self.state = if has_values { State::Whole } else { State::Undecided(gap.or(Some(position))) };
                return Ok(Some(Entry { position, content }));
            };
            if let Some(gap) = gap {
                return Err(gap_in(field).context(gap));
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
                (Content::Named { fields, .. }, Some(key))
                    if key.kind != Some(KeyKind::Automatic) || fields.contains_key(&key.name) =>
                {
                    let own = fields.get(&key.name).filter(|value| !value.is_null());
                    let fault = || format!("field {:?} has no key, so the row belongs to no series", key.name);
                    Some(own.with_context(fault).context(row.position)?.to_string())
                }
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
            [value] if value.is_finite() => Ok(value),
            [] | [_] => Err(gap_in(field)),
            _ => bail!("field {field:?} has several values, but the first row gave a single one"),
        };
    series_of(content, wanted).map(sample).collect()
}

fn gap_in(field: &str) -> Error {
    anyhow!("field {field:?} has no finite number, and a series can have no gaps; fill them, or split it there")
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
