//! A progress bar on standard error, drawn only on a terminal.

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub struct Progress {
    bar: ProgressBar,
    reading: ProgressStyle,
    waiting: ProgressStyle,
}

impl Progress {
    /// A bar over `total_bytes` of input. It clears itself when dropped.
    pub fn over_bytes(total_bytes: u64) -> Result<Self> {
        let reading = ProgressStyle::with_template("{spinner} reading {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
        let waiting = ProgressStyle::with_template("{spinner} {msg} ({elapsed})")?;
        let bar = ProgressBar::new(total_bytes).with_style(reading.clone()).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Ok(Self { bar, reading, waiting })
    }

    pub fn set_bytes_read(&self, bytes: u64) {
        self.bar.set_position(bytes);
    }

    /// Takes the bar away while `print` writes to standard error.
    pub fn make_way(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }

    /// Shows `activity` in place of the bar while `work`, whose progress is unknown, runs.
    pub fn during<T>(&self, activity: &'static str, work: impl FnOnce() -> T) -> T {
        self.bar.set_style(self.waiting.clone());
        self.bar.set_message(activity);
        let result = work();
        self.bar.set_style(self.reading.clone());
        result
    }
}
