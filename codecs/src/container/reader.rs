use std::collections::BTreeMap;
use std::sync::Arc;

use super::spare::{Footer, Spare};
use super::{BLOCK, Contents, FOOTER, FORMAT_VERSION, MAGIC, Owner, Section};
use crate::{Damage, OwnedBytes};

/// Why a file did not open.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// Its bytes have changed since they were written.
    #[error(transparent)]
    Damaged(#[from] Damage),
    /// It is whole, but in a format that this build does not know.
    #[error("format version {found} is not known to this build, which reads version {FORMAT_VERSION}")]
    Version {
        /// The version in the file's header.
        found: u32,
    },
}

/// An opened file. Opening reads only its header and contents.
#[derive(Clone)]
pub struct Container {
    body: Section,
    contents: Arc<Contents>,
    /// Of short sections, if the file was salvaged.
    copies: Arc<BTreeMap<String, String>>,
}

impl Container {
    /// Opens `bytes`. Errors, now and later, call the file `name`.
    pub fn open(name: &str, bytes: OwnedBytes, owner: Owner) -> Result<Self, OpenError> {
        let footer = Footer::at(bytes.len().saturating_sub(FOOTER), &bytes);
        let footer = footer.ok_or_else(|| Damage::new(name, "its footer is unreadable, or not where it was"))?;
        let checksums = bytes.slice(footer.length..footer.length + footer.checksums_size());
        let body = Section::checked(name, bytes.slice(0..footer.length), checksums);
        check_header(&body, owner)?;
        let contents = Arc::new(body.slice(footer.contents_start..footer.length)?.json()?);
        Ok(Self { body, contents, copies: Arc::default() })
    }

    /// Opens a damaged file from whichever copies of its frame are whole. Its end may be cut, or have other bytes after it.
    ///
    /// Its sections still give only verified bytes.
    pub fn salvage(name: &str, bytes: OwnedBytes, owner: Owner) -> Result<Self, OpenError> {
        let found = (0..bytes.len()).rev().find_map(|start| Some((start, Footer::at(start, &bytes)?)));
        let (end, footer) = found.ok_or_else(|| Damage::new(name, "it has lost both of its footers"))?;
        let (body, size) = (bytes.slice(0..footer.length), footer.checksums_size());
        let second = bytes.get(footer.copies_start()..end).and_then(|copies| copies.split_at_checked(size));
        let (second_checksums, spare) = second.unwrap_or_default();
        let mut checksums = bytes[footer.length..][..size].to_vec();
        for ((first, second), block) in checksums.chunks_mut(4).zip(second_checksums.chunks(4)).zip(body.chunks(BLOCK))
        {
            if first != second && crc32fast::hash(block).to_le_bytes() == second {
                first.copy_from_slice(second);
            }
        }
        let body = Section::checked(name, body, OwnedBytes::new(checksums));
        let Spare { contents, copies, .. } = match Spare::parse(spare).filter(|spare| spare.owner == owner) {
            Some(spare) => spare,
            None => {
                check_header(&body, owner)?;
                Spare { contents: body.slice(footer.contents_start..footer.length)?.json()?, ..Spare::default() }
            }
        };
        Ok(Self { body, contents: Arc::new(contents), copies: Arc::new(copies) })
    }

    /// The section called `name`, which must be there.
    pub fn section(&self, name: &str) -> Result<Section, Damage> {
        if let Some(copy) = self.copies.get(name) {
            return Ok(Section::of_values(copy.as_bytes()));
        }
        let place = self.contents.get(name);
        let &(start, length) = place.ok_or_else(|| self.body.damage(format_args!("it has no section {name:?}")))?;
        self.body.slice(start..start.saturating_add(length))
    }

    /// An error that names this file.
    pub fn damage(&self, cause: impl ToString) -> Damage {
        self.body.damage(cause)
    }

    /// Whether there is a section called `name`.
    pub fn has(&self, name: &str) -> bool {
        self.contents.contains_key(name)
    }

    /// Each section's name and size in bytes.
    pub fn sizes(&self) -> impl Iterator<Item = (&str, usize)> {
        self.contents.iter().map(|(name, &(_, length))| (name.as_str(), length))
    }
}

fn check_header(body: &Section, owner: Owner) -> Result<(), OpenError> {
    if body.get(0..8)? != MAGIC {
        return Err(body.damage("it is not a pivotry file").into());
    }
    match body.read(2)? {
        FORMAT_VERSION if body.get(12..28)? == owner => Ok(()),
        FORMAT_VERSION => Err(body.damage("it belongs to another segment").into()),
        found => Err(OpenError::Version { found }),
    }
}
