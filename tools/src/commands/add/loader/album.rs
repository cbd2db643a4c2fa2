//! The pictures among an add's arguments.

use anyhow::{Context, Result};

use super::Loader;
use crate::commands::add::backlog::Origin;
use crate::commands::add::pictures::{Album, Pictures};
use crate::input::{file_bytes, shown};

impl Loader<'_> {
    pub(super) fn add_pictures(&mut self, mut album: Album, mut bytes_read: u64) -> Result<()> {
        for Pictures { root, files } in &self.command.pictures {
            if self.command.prune && root.is_dir() {
                // A record that still waits would bring its picture back.
                self.clear_backlog()?;
                for key in album.prune(root)? {
                    self.writer.delete(key)?;
                    self.committed.pruned += 1;
                }
            }
            for path in files {
                bytes_read += file_bytes(path);
                self.progress.set_bytes_read(bytes_read);
                match album.changes(path, root).with_context(|| shown(path)) {
                    // As an update, so that the fields which others gave it stay.
                    Ok(Some((document, annotate))) => {
                        self.backlog.push(document, annotate, Origin { place: shown(path), is_update: true })
                    }
                    Ok(None) => {
                        self.committed.unchanged += 1;
                        continue;
                    }
                    Err(fault) => self.skip(fault)?,
                }
                self.count_record()?;
            }
        }
        Ok(())
    }
}
