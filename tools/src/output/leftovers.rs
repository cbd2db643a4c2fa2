//! Temporary files and folders that must go if Ctrl-C or SIGTERM ends the command, since they hold the user's data.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

use crate::lock;

static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Keeps a path on the list while it lives.
pub struct Leftover(PathBuf);

impl Leftover {
    /// Lists what `make` makes. A signal waits until that is done.
    pub fn of<T: AsRef<Path>, E>(make: impl FnOnce() -> Result<T, E>) -> Result<(T, Self), E> {
        static WATCH: Once = Once::new();
        if !super::host::is_hosted() {
            WATCH.call_once(watch);
        }
        let mut paths = lock(&PATHS);
        let made = make()?;
        let path = made.as_ref().to_owned();
        paths.push(path.clone());
        Ok((made, Self(path)))
    }
}

impl Drop for Leftover {
    /// After a signal this waits for the end, so that the command reports no file as missing.
    fn drop(&mut self) {
        lock(&PATHS).retain(|path| *path != self.0);
    }
}

#[cfg(unix)]
fn watch() {
    use std::fs;

    use signal_hook::consts::{SIGINT, SIGTERM};

    /// Another thread may be adding files to a folder.
    const TRIES: usize = 10;

    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        let paths = lock(&PATHS);
        for path in paths.iter() {
            _ = (0..TRIES).any(|_| fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).is_ok());
        }
        _ = signal_hook::low_level::emulate_default_handler(signal);
    });
}

#[cfg(not(unix))]
fn watch() {}
