use std::sync::Arc;

use bytemuck::pod_read_unaligned;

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
}

impl Container {
    /// Opens `bytes`. Errors, now and later, call the file `name`.
    pub fn open(name: &str, bytes: OwnedBytes, owner: Owner) -> Result<Self, OpenError> {
        let damage = |cause| Damage::new(name, cause);
        let (rest, footer) = bytes.split_last_chunk::<FOOTER>().ok_or_else(|| damage("it is too short"))?;
        if crc32fast::hash(&footer[..16]) != pod_read_unaligned::<u32>(&footer[16..]) {
            return Err(damage("its footer fails its checksum").into());
        }
        let [contents_start, length] = pod_read_unaligned::<[u64; 2]>(&footer[..16]).map(|place| place as usize);
        if length.checked_add(4 * length.div_ceil(BLOCK)) != Some(rest.len()) {
            return Err(damage("its length is not the one in its footer").into());
        }
        let body = Section::checked(name, bytes.slice(0..length), bytes.slice(length..rest.len()));
        if body.get(0..8)? != MAGIC {
            return Err(damage("it is not a pivotry file").into());
        }
        match body.read(2)? {
            FORMAT_VERSION => {}
            found => return Err(OpenError::Version { found }),
        }
        if body.get(12..28)? != owner {
            return Err(damage("it belongs to another segment").into());
        }
        let contents = Arc::new(body.slice(contents_start..length)?.json()?);
        Ok(Self { body, contents })
    }

    /// The section called `name`, which must be there.
    pub fn section(&self, name: &str) -> Result<Section, Damage> {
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
