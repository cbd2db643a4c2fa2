//! A progress bar on standard error, drawn only on a terminal.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub struct Progress {
    bar: ProgressBar,
    /// Those for counting and for waiting, unless the bar is hidden.
    styles: Option<[ProgressStyle; 2]>,
}

impl Progress {
    /// A bar over `total_bytes` of input. It clears itself when dropped.
    pub fn over_bytes(total_bytes: u64) -> Result<Self> {
        Self::new("{spinner} reading {wide_bar} {bytes}/{total_bytes}, {eta} left", total_bytes)
    }

    /// The same over the documents that its [`Self::watcher`] is told of.
    pub fn over_documents() -> Result<Self> {
        Self::new("{spinner} searching {wide_bar} {human_pos}/{human_len} documents, {eta} left", 0)
    }

    fn new(template: &str, total: u64) -> Result<Self> {
        let bar = if super::host::is_hosted() { ProgressBar::hidden() } else { ProgressBar::new(total) };
        if bar.is_hidden() {
            return Ok(Self { bar, styles: None });
        }
        let counting = ProgressStyle::with_template(template)?;
        let waiting = ProgressStyle::with_template("{spinner} {msg} ({elapsed})")?;
        let bar = bar.with_style(counting.clone()).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Ok(Self { bar, styles: Some([counting, waiting]) })
    }

    pub fn set_bytes_read(&self, bytes: u64) {
        self.bar.set_position(bytes);
    }

    /// For [`pivotry::Join::watch`]. It does not keep the bar on the screen.
    pub fn watcher(&self) -> impl Fn(usize, usize) -> ControlFlow<()> + Send + Sync + 'static {
        let bar = self.bar.downgrade();
        move |done, total| {
            if let Some(bar) = bar.upgrade() {
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            }
            ControlFlow::Continue(())
        }
    }

    /// Takes the bar away while `print` writes to the terminal.
    pub fn make_way<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    /// Shows `activity` in place of the bar while `work`, whose progress is unknown, runs.
    pub fn during<T>(&self, activity: &'static str, work: impl FnOnce() -> T) -> T {
        let Some([counting, waiting]) = &self.styles else { return work() };
        self.bar.set_style(waiting.clone());
        self.bar.set_message(activity);
        let result = work();
        self.bar.set_style(counting.clone());
        result
    }
}
