//! One record's way to the writer.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use pivotry::{Document, Error, Object};

use super::Loader;
use crate::commands::add::attachment::bare_field;
use crate::commands::add::backlog::Origin;
use crate::commands::writing::with_objects;
use crate::extraction::anchored;
use crate::input::{Content, Entry};
use crate::keys;

/// What is wrong with one record alone, as opposed to a fault that ends the add in any case.
type Verdict<T = ()> = Result<T>;

/// For each similarity field, the objects that a record gives.
type Objects<'r> = Vec<Option<Vec<Object<'r>>>>;

impl Loader<'_> {
    pub(super) fn add_entry(&mut self, Entry { position, content }: Entry<'_>, path: &Path) -> Result<Verdict> {
        let place = || position.in_file(path);
        let own = match content {
            Ok(mut content) => {
                if let Content::Named { fields, .. } = &mut content {
                    for (name, value) in self.command.partitions.get(path).into_iter().flatten() {
                        fields.entry(name).or_insert_with(|| value.clone());
                    }
                }
                self.split(content).with_context(place)?
            }
            Err(fault) => Err(fault),
        };
        // Even a bad record takes its rows, so that the next one gets the right ones.
        let mut rows = Vec::with_capacity(self.attachments.len());
        for attachment in &mut self.attachments {
            rows.push((attachment.slot, attachment.next_row(&self.command.files, self.wanted)?));
        }
        let joined = own.with_context(place).and_then(|(document, mut objects)| {
            for (slot, row) in rows {
                let (field, is_free) = (&self.object_fields[slot], objects[slot].as_ref().is_none_or(Vec::is_empty));
                ensure!(is_free, "{}: field {field:?} is in the record and also attached", place());
                objects[slot] = row?;
            }
            Ok((document, objects))
        });
        let (document, objects) = match joined {
            Ok(joined) => joined,
            Err(fault) => return Ok(Err(fault)),
        };
        let document =
            with_objects(document, self.object_fields.iter().map(String::as_str).zip(objects), self.command.update);
        if !self.backlog.is_in_use() {
            let written = self.gaps.write(self.writer, document, self.command.update, place);
            return self.verdict(written, place);
        }
        let document = anchored(document.into_owned(), path, self.backlog.extractors);
        if let Some(album) = &mut self.album {
            album.follow(&document, self.command.update)?;
        }
        self.backlog.push(document, None, Origin { place: place(), is_update: self.command.update });
        Ok(Ok(()))
    }

    /// The record's fault in an error of the writer, if it is one.
    pub(super) fn verdict(&self, written: Result<(), Error>, place: impl FnOnce() -> String) -> Result<Verdict> {
        let Err(error) = written else { return Ok(Ok(())) };
        let place = place();
        let place = match &error {
            // The attachments are ahead of a record that has waited.
            Error::UnfitObject { .. } if self.backlog.is_in_use() => place,
            Error::UnfitObject { field, .. } => {
                self.attachments.iter().find_map(|attachment| attachment.place_of(field)).unwrap_or(place)
            }
            Error::InvalidKey(_) => format!("{place}: field {:?}", self.key_field.unwrap_or_default()),
            Error::InvalidDocument(_) => place,
            // A full disk has nothing to do with the record.
            Error::Io(_) | Error::Stopped | Error::WriterStopped => bail!(error),
            _ => return Err(anyhow!(error).context(place)),
        };
        Ok(Err(anyhow!(error).context(place)))
    }

    /// A document with the record's key and ordinary fields, and apart from it the objects of each similarity field.
    fn split<'r>(&self, content: Content<'r>) -> Result<Verdict<(Document<'r>, Objects<'r>)>> {
        let document = Document::new();
        Ok(match (content, self.key_field) {
            (Content::Bare(_), Some(key_field)) if self.needs_keys => {
                Err(anyhow!(keys::none_in_bare_objects(key_field)))
            }
            (Content::Bare(bare), _) => {
                let mut objects = vec![None; self.object_fields.len()];
                let slot = bare_field(self.object_fields, &self.command.attach)?;
                match (self.backlog.extractors.field(&self.object_fields[slot]), &bare[..]) {
                    (Some(made), [Object::Text(source)]) => {
                        Ok((document.with_field(made.source_field(), &**source), objects))
                    }
                    _ => {
                        objects[slot] = Some(bare);
                        Ok((document, objects))
                    }
                }
            }
            (Content::Named { objects, mut fields }, Some(key_field))
                if self.needs_keys || fields.contains_key(key_field) =>
            {
                keys::take(&mut fields, key_field).map(|key| (document.with_key(key).with_fields(fields), objects))
            }
            (Content::Named { objects, fields }, _) => Ok((document.with_fields(fields), objects)),
        })
    }
}
