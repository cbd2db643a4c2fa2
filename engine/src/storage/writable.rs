use std::collections::hash_map::Entry;
use std::io::{self, ErrorKind, Write};
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::{Commit, FileLock, Folder, NewFiles, is_index_file, lock, meta};
use crate::{Error, Interrupt, Result};

/// A folder as its one writer has it: it publishes commits, and removes the files that nothing holds.
pub(crate) struct WritableFolder {
    folder: Folder,
    stopped: AtomicBool,
    /// That of the thread which opened the writer.
    pub interrupt: Interrupt,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    holds: FxHashMap<String, usize>,
    unused: Vec<String>,
}

/// Keeps some files from being removed.
pub(crate) struct Hold {
    folder: Arc<WritableFolder>,
    names: Vec<String>,
}

impl WritableFolder {
    /// Holds the last commit's files, and removes what a crash left. The caller has the writer's lock.
    pub fn open(folder: &Folder, last: &Commit) -> Result<(Arc<Self>, Hold)> {
        // The last writer may have died before its commit was durable, and then the files it replaced still matter.
        folder.sync()?;
        let interrupt = Interrupt::current().unwrap_or_else(|| Interrupt::new(|| false));
        let this =
            Arc::new(Self { folder: folder.clone(), stopped: false.into(), interrupt, ledger: Mutex::default() });
        let hold = this.hold(last.files());
        drop(this.hold(folder.names()?.into_iter().filter(|name| name == meta::NEXT_FILE || is_index_file(name))));
        this.remove_unused()?;
        Ok((this, hold))
    }

    pub fn readable(&self) -> &Folder {
        &self.folder
    }

    pub fn hold(self: &Arc<Self>, names: impl IntoIterator<Item = String>) -> Hold {
        let (names, mut ledger) = (Vec::from_iter(names), lock(&self.ledger));
        names.iter().for_each(|name| *ledger.holds.entry(name.clone()).or_default() += 1);
        Hold { folder: self.clone(), names }
    }

    /// Makes a commit durable and visible, with the `files` that are new in it. One thread at a time may.
    ///
    /// After a failure, either nothing has changed or the writer has stopped.
    pub fn publish(self: &Arc<Self>, commit: &Commit, files: &[&NewFiles]) -> Result<Hold> {
        self.check_running()?;
        // Not one of `files`, since a removal of this name could hit the next commit's.
        let mut next = self.folder.at(meta::NEXT_FILE, |disk, path| disk.create(path))?;
        if let Err(error) = self.folder.at(meta::NEXT_FILE, |_, _| next.write_all(&commit.sealed)) {
            let _ = self.folder.at(meta::NEXT_FILE, |disk, path| disk.remove(path));
            return Err(error.into());
        }
        next.start_write_back();
        files.iter().try_for_each(|files| files.sync())?;
        self.stop_on_error(self.folder.at(meta::NEXT_FILE, |_, _| next.sync()))?;
        drop(next);
        self.check_running()?;
        self.stop_on_error(self.folder.switch_meta())?;
        Ok(self.hold(commit.files()))
    }

    /// Removes the files that nothing holds, once no reader can be about to open them.
    pub fn remove_unused(&self) -> Result<()> {
        self.sweep(true)
    }

    /// The same for a caller that must neither wait nor fail. What stays is tried again.
    pub fn remove_unused_if_easy(&self) {
        let _ = self.sweep(false);
    }

    /// Makes the removals durable.
    pub fn sync(&self) -> io::Result<()> {
        self.stop_on_error(self.folder.sync())
    }

    /// Passes on an outcome. After a failure nothing more is written, published or removed.
    pub fn stop_on_error<T, E>(&self, outcome: Result<T, E>) -> Result<T, E> {
        outcome.inspect_err(|_| self.stopped.store(true, SeqCst))
    }

    pub fn check_running(&self) -> io::Result<()> {
        if self.interrupt.is_due() {
            return self.stop_on_error(Err(io::Error::other(Error::Stopped)));
        }
        if self.stopped.load(SeqCst) { Err(io::Error::other(Error::WriterStopped)) } else { Ok(()) }
    }

    fn sweep(&self, may_wait: bool) -> Result<()> {
        let mut unused = mem::take(&mut lock(&self.ledger).unused);
        // Only now: a failed commit, which may be on the disk, stops the writer before it lets go of its files.
        self.check_running()?;
        if unused.is_empty() {
            return Ok(());
        }
        let mut outcome = FileLock::outwait_openers(self.folder.path(), may_wait);
        if outcome.is_ok() {
            unused.retain(|name| match self.folder.at(name, |disk, path| disk.remove(path)) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    outcome = Err(error);
                    true
                }
                _ => false,
            });
        }
        lock(&self.ledger).unused.append(&mut unused);
        Ok(outcome?)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let Ledger { holds, unused } = &mut *lock(&self.folder.ledger);
        for name in self.names.drain(..) {
            if let Entry::Occupied(mut holds) = holds.entry(name) {
                *holds.get_mut() -= 1;
                unused.extend((*holds.get() == 0).then(|| holds.remove_entry().0));
            }
        }
    }
}
