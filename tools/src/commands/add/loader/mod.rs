//! Streams records into a writer.

mod album;
mod entry;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use pivotry::{Changes, Interrupt, Kind, Searcher, Writer};

use super::Add;
use super::attachment::{Attachment, bare_field, count_records};
use super::backlog::{Backlog, Origin};
use super::gaps::Gaps;
use super::pictures::Album;
use crate::commands::similarity_fields;
use crate::extraction::{Extractors, objects_fields};
use crate::input::{Input, KeyField, Known, Remarks, Wanted, file_bytes, shown};
use crate::output::{self, Progress};

const RECORDS_BETWEEN_PROGRESS_UPDATES: u64 = 256;
pub const COMMITTING: &str = "building the index and committing";

#[derive(Default)]
pub struct Totals {
    pub added: u64,
    pub replaced: u64,
    pub skipped: u64,
    /// Pictures that were not read again, and those that were deleted.
    pub unchanged: u64,
    pub pruned: u64,
}

impl Totals {
    pub fn records(&self) -> u64 {
        self.added + self.replaced
    }

    pub fn count(&mut self, changes: Changes) {
        self.added += changes.added as u64;
        self.replaced += changes.replaced as u64;
    }
}

pub struct Loader<'a> {
    command: &'a Add,
    key_field: Option<&'a str>,
    needs_keys: bool,
    object_fields: &'a [String],
    wanted: &'a Wanted,
    gaps: Gaps<'a>,
    attachments: Vec<Attachment<'a>>,
    backlog: Backlog<'a>,
    /// Present until the pictures are added, if there are any.
    album: Option<Album<'a>>,
    writer: &'a mut Writer,
    progress: Progress,
    /// Those that were read, good or bad.
    records: u64,
    /// The files of a folder have the same columns, which are shown once.
    remarks: HashSet<String>,
    committed: &'a mut Totals,
}

impl Loader<'_> {
    /// Gives the command's files to the writer, and leaves the last commit to the caller. `committed` stays true if that fails.
    pub fn load(
        command: &Add,
        key_field: Option<&str>,
        (searcher, known): (&Searcher, Known),
        (writer, extractors): (&mut Writer, &Extractors),
        committed: &mut Totals,
    ) -> Result<()> {
        let schema = writer.schema().clone();
        let object_fields = similarity_fields(&schema);
        let named = objects_fields(&schema);
        if let Some(listed) = command.reading.columns.iter().find(|listed| !object_fields.contains(&listed.field)) {
            bail!("--columns names {:?}, which is not a similarity field; those are {object_fields:?}", listed.field);
        }
        let key_field = key_field.or(schema.key_field());
        let bare_slot = bare_field(&object_fields, &command.attach).ok();
        let is_made = |slot: usize| extractors.field(&object_fields[slot]).is_some();
        let wanted = &Wanted {
            bare: bare_slot.map(|slot| if is_made(slot) { Kind::Text } else { named[slot].1 }),
            bare_slot,
            named,
            key: key_field.map(|name| KeyField { name: name.to_owned(), kind: Some(schema.key_kind()) }),
            sources: extractors.fields().iter().map(|made| made.source_field().to_owned()).collect(),
            known: Some(Arc::new(known)),
            reading: command.reading.clone(),
        };
        let open_attachments = || -> Result<Vec<_>> {
            command.attach.iter().map(|argument| Attachment::open(argument, &object_fields, wanted)).collect()
        };
        // Types are settled, and remarked on, only when a file is read in earnest.
        let untyped = &Wanted { known: None, ..wanted.clone() };
        // A mistyped name should fail now, and not after the files before it have been read.
        command.files.iter().try_for_each(|path| Input::open(path, untyped).map(drop))?;
        if command.commit_every.is_some() && !command.attach.is_empty() {
            // Rows that are out of step with their records must not reach even the first commit.
            let records = count_records(&command.files, untyped)?;
            open_attachments()?.into_iter().try_for_each(|mut attachment| attachment.require_rows(records))?;
        }

        let attached_files = command.attach.iter().map(|attachment| &attachment.value);
        let attachments = open_attachments()?;
        let pictures = command.pictures.iter().flat_map(|pictures| &pictures.files);
        let total_bytes = command.files.iter().chain(attached_files).chain(pictures).map(|path| file_bytes(path)).sum();
        let album =
            (!command.pictures.is_empty()).then(|| Album::new(searcher, extractors, &command.pictures)).transpose()?;
        let loader = Loader {
            command,
            key_field,
            needs_keys: command.update || schema.key_field().is_some(),
            object_fields: &object_fields,
            wanted,
            gaps: Gaps::new(&object_fields),
            attachments,
            backlog: Backlog::new(extractors),
            album,
            writer,
            progress: Progress::over_bytes(total_bytes)?,
            records: 0,
            remarks: HashSet::new(),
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
        self.album.take().into_iter().try_for_each(|album| self.add_pictures(album, bytes_before))?;
        self.clear_backlog()?;
        drop(self.progress);
        self.gaps.warn(self.records - self.committed.skipped);
        Ok(())
    }

    fn add_file(&mut self, path: &Path, bytes_before: u64) -> Result<()> {
        let mut input = Input::open(path, self.wanted)?;
        while let Some(entry) = input.next_entry()? {
            if let Err(fault) = self.add_entry(entry, path)? {
                self.skip(fault)?;
            }
            self.count_record()?;
            if self.records.is_multiple_of(RECORDS_BETWEEN_PROGRESS_UPDATES) {
                let attached: u64 = self.attachments.iter().map(Attachment::bytes_read).sum();
                self.progress.set_bytes_read(bytes_before + input.bytes_read() + attached);
            }
        }
        self.show(input.remarks(), path);
        Ok(())
    }

    fn count_record(&mut self) -> Result<()> {
        Interrupt::check()?;
        self.records += 1;
        match self.command.commit_every {
            Some(every) if self.records.is_multiple_of(every) => self.commit(),
            _ if self.backlog.is_full() => self.clear_backlog(),
            _ => Ok(()),
        }
    }

    fn clear_backlog(&mut self) -> Result<()> {
        for (document, Origin { place, is_update }) in self.backlog.drain()? {
            let written = match document {
                Ok(document) => {
                    let written = self.gaps.write(self.writer, document, is_update, || place.clone());
                    self.verdict(written, || place)?
                }
                Err(fault) => Err(fault),
            };
            written.or_else(|fault| self.skip(fault))?;
        }
        Ok(())
    }

    /// Leaves out a bad record, if that is allowed.
    fn skip(&mut self, fault: anyhow::Error) -> Result<()> {
        if !self.command.reading.skip_bad {
            return Err(fault);
        }
        self.progress.make_way(|| output::report("skipped", &format!("{fault:#}")));
        self.committed.skipped += 1;
        Ok(())
    }

    fn show(&mut self, Remarks { notes, warnings }: Remarks, path: &Path) {
        let notes = notes.into_iter().filter(|_| !self.command.json).map(|note| ("note", note));
        for (kind, remark) in notes.chain(warnings.into_iter().map(|warning| ("warning", warning))) {
            if self.remarks.insert(remark.clone()) {
                self.progress.make_way(|| output::report(kind, &format!("{}: {remark}", shown(path))));
            }
        }
    }

    fn commit(&mut self) -> Result<()> {
        self.clear_backlog()?;
        self.committed.count(self.progress.during(COMMITTING, || self.writer.commit())?);
        Ok(())
    }
}
