//! Streams records into a writer, and commits them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use pivotry::{Changes, Document, Error, Object, Writer};

use super::Add;
use super::attachment::{Attachment, bare_field, count_records};
use crate::commands::similarity_fields;
use crate::commands::writing::close_committed;
use crate::input::{Content, Input, Record, Wanted};
use crate::keys;
use crate::output::{self, Progress};

const RECORDS_BETWEEN_PROGRESS_UPDATES: u64 = 256;

#[derive(Default)]
pub struct Totals {
    pub added: u64,
    pub replaced: u64,
}

impl Totals {
    pub fn records(&self) -> u64 {
        self.added + self.replaced
    }
}

pub struct Loader<'a> {
    command: &'a Add,
    key_field: Option<&'a str>,
    needs_keys: bool,
    object_fields: &'a [String],
    wanted: &'a Wanted,
    /// For each similarity field, how many records had no object in it, and where the first was.
    gaps: Vec<Option<(u64, String)>>,
    attachments: Vec<Attachment<'a>>,
    writer: Writer,
    progress: Progress,
    records: u64,
    committed: &'a mut Totals,
}

impl Loader<'_> {
    /// Adds the command's files to the index. `committed` stays true if that fails.
    pub fn load(command: &Add, key_field: Option<&str>, writer: Writer, committed: &mut Totals) -> Result<()> {
        let schema = writer.schema().clone();
        let object_fields = similarity_fields(&schema);
        let named: Vec<_> = schema.similarities().map(|(name, field)| (name.to_owned(), field.kind())).collect();
        let bare = bare_field(&object_fields, &command.attach).ok().map(|slot| named[slot].1);
        let wanted = &Wanted { named, bare };
        let open_attachments = || -> Result<Vec<_>> {
            command.attach.iter().map(|argument| Attachment::open(argument, &wanted.named)).collect()
        };
        // A mistyped name should fail now, and not after the files before it have been read.
        command.files.iter().try_for_each(|path| Input::open(path, wanted).map(drop))?;
        if command.commit_every.is_some() && !command.attach.is_empty() {
            // Rows that are out of step with their records must not reach even the first commit.
            let records = count_records(&command.files, wanted)?;
            open_attachments()?.into_iter().try_for_each(|mut attachment| attachment.require_rows(records))?;
        }

        let attached_files = command.attach.iter().map(|attachment| &attachment.value);
        let total_bytes = command.files.iter().chain(attached_files).map(|path| file_bytes(path)).sum();
        let loader = Loader {
            command,
            key_field: key_field.or(schema.key_field()),
            needs_keys: command.update || schema.key_field().is_some(),
            object_fields: &object_fields,
            wanted,
            gaps: vec![None; object_fields.len()],
            attachments: open_attachments()?,
            writer,
            progress: Progress::over_bytes(total_bytes)?,
            records: 0,
            committed,
        };
        loader.run()
    }

    fn run(mut self) -> Result<()> {
        let mut bytes_before = 0;
        for path in &self.command.files {
            self.add_file(path, bytes_before)?;
            bytes_before += file_bytes(path);
        }
        self.attachments.iter_mut().try_for_each(|attachment| attachment.require_rows(self.records))?;
        // The marker stands for the whole add, so only the last commit has it.
        self.commit(|writer| self.command.marker.commit(writer))?;
        self.progress.during("merging segments", || close_committed(self.writer));
        drop(self.progress);

        for (field, gaps) in self.object_fields.iter().zip(self.gaps) {
            let warning = match gaps {
                None => continue,
                Some((count, _)) if count == self.records => {
                    format!("none of these records has a value in the field {field:?}")
                }
                Some((count, first)) => format!(
                    "the field {field:?} has no value in {count} of {} records; the first is {first}",
                    self.records
                ),
            };
            output::report("warning", &warning);
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, bytes_before: u64) -> Result<()> {
        let mut input = Input::open(path, self.wanted)?;
        while let Some(record) = input.next_record()? {
            self.add_record(record, path)?;
            self.records += 1;
            if self.records.is_multiple_of(RECORDS_BETWEEN_PROGRESS_UPDATES) {
                let attached: u64 = self.attachments.iter().map(Attachment::bytes_read).sum();
                self.progress.set_bytes_read(bytes_before + input.bytes_read() + attached);
            }
            if self.command.commit_every.is_some_and(|every| self.records.is_multiple_of(every)) {
                self.commit(Writer::commit)?;
            }
        }
        Ok(())
    }

    fn add_record(&mut self, record: Record<'_>, path: &Path) -> Result<()> {
        let place = || record.position.in_file(path);
        let (mut document, mut objects) = self.split(record.content).with_context(place)?;
        for attachment in &mut self.attachments {
            let slot = attachment.slot;
            let field = &self.object_fields[slot];
            let is_free = objects[slot].as_ref().is_none_or(Vec::is_empty);
            ensure!(is_free, "{}: field {field:?} is in the record and also attached", place());
            objects[slot] = attachment.next_row(&self.command.files, self.wanted)?;
        }
        for ((field, objects), gaps) in self.object_fields.iter().zip(objects).zip(&mut self.gaps) {
            match (objects.as_deref(), self.command.update) {
                (Some([]), true) => document = document.without(field),
                (Some([]) | None, false) => gaps.get_or_insert_with(|| (0, place())).0 += 1,
                _ => {}
            }
            document =
                objects.into_iter().flatten().fold(document, |document, object| document.with_object(field, object));
        }
        let written = if self.command.update { self.writer.update(document) } else { self.writer.upsert(document) };
        written.map(drop).map_err(|error| match &error {
            Error::UnfitObject { field, .. } => {
                let attached = self.attachments.iter().find_map(|attachment| attachment.place_of(field));
                anyhow!(error).context(attached.unwrap_or_else(place))
            }
            Error::InvalidKey(_) => {
                anyhow!(error).context(format!("{}: field {:?}", place(), self.key_field.unwrap_or_default()))
            }
            // A full disk is not the record's fault.
            Error::Io(_) => anyhow!(error),
            _ => anyhow!(error).context(place()),
        })
    }

    /// A document with the record's key and ordinary fields, and apart from it the objects of each similarity field.
    fn split<'r>(&self, content: Content<'r>) -> Result<(Document<'r>, Vec<Option<Vec<Object<'r>>>>)> {
        let document = Document::new();
        match (content, self.key_field) {
            (Content::Bare(_), Some(key_field)) if self.needs_keys => {
                bail!(keys::none_in_bare_objects(key_field))
            }
            (Content::Bare(bare), _) => {
                let mut objects = vec![None; self.object_fields.len()];
                objects[bare_field(self.object_fields, &self.command.attach)?] = Some(bare);
                Ok((document, objects))
            }
            (Content::Named { objects, mut fields }, Some(key_field))
                if self.needs_keys || fields.contains_key(key_field) =>
            {
                let key = keys::take(&mut fields, key_field)?;
                Ok((document.with_key(key).with_fields(fields), objects))
            }
            (Content::Named { objects, fields }, _) => Ok((document.with_fields(fields), objects)),
        }
    }

    fn commit(&mut self, commit: impl FnOnce(&mut Writer) -> Result<Changes, Error>) -> Result<()> {
        let changes = self.progress.during("building the index and committing", || commit(&mut self.writer))?;
        self.committed.added += changes.added as u64;
        self.committed.replaced += changes.replaced as u64;
        Ok(())
    }
}

/// For the progress bar only: a file that cannot be read fails when it is opened.
fn file_bytes(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}
