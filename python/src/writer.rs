//! The native half of `pivotry.Writer`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use pivotry::{Filter, Index, Interrupt};
use pivotry_tools::hosting::{Addition, Chunk, Extractors, Reindexing, Settings, hosted};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::errors::{self, Blame};
use crate::searcher::Searcher;
use crate::work::{self, Caller, Team, lock};
use crate::{chunks, datum, documents};

/// So few records are not worth handing to another thread.
const FEW_RECORDS: usize = 64;

#[pyclass(module = "pivotry._native")]
pub struct Writer {
    /// Only `&mut self` reaches it. The mutex makes it `Sync`.
    open: Mutex<Option<(Open, Team)>>,
    process: u32,
    /// Called now and then during long work.
    #[pyo3(set)]
    tick: Option<Py<PyAny>>,
}

struct Open {
    index: Index,
    writer: pivotry::Writer,
    extractors: Arc<Extractors>,
}

impl Writer {
    fn open(&mut self, py: Python) -> PyResult<(&mut Open, &Team, Option<&Py<PyAny>>)> {
        let fault = match self.open.get_mut() {
            Ok(Some((open, team))) if self.process == work::process() => return Ok((open, team, self.tick.as_ref())),
            Ok(Some(_)) => "the writer belongs to the process that opened it",
            _ => "the writer is closed",
        };
        Err(errors::exception(py, "StateError", fault))
    }

    fn run<T: Send>(
        &mut self,
        py: Python,
        blame: Blame,
        work: impl FnOnce(&mut Open, &Caller) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (open, team, tick) = self.open(py)?;
        team.run(py, blame, tick, |caller| work(open, caller))
    }

    /// A child must neither remove its parent's files nor give up its lock.
    fn take(&mut self) -> Option<(Open, Team)> {
        let taken = lock(&self.open).take();
        if self.process != work::process() {
            std::mem::forget(taken);
            return None;
        }
        taken
    }
}

impl Open {
    fn write(&mut self, addition: Addition, how: (bool, bool)) -> Result<u64> {
        addition.write((&self.index, &mut self.writer), &mut self.extractors, how)
    }
}

#[pymethods]
impl Writer {
    #[new]
    fn new(py: Python, index: &Searcher, wait: f64, threads: Option<usize>) -> PyResult<Self> {
        let extractors = index.extractors(py)?;
        let (index, team) = (index.index(py)?, Team::hire(py, threads)?);
        let patience = Duration::try_from_secs_f64(wait.max(0.0)).unwrap_or(Duration::MAX);
        let writer = team.run(py, Blame::Schema, None, |_| Ok(index.writer_within(patience)?))?;
        let open = Open { index, writer, extractors };
        Ok(Self { open: Mutex::new(Some((open, team))), process: work::process(), tick: None })
    }

    /// Takes what `pivotry._data` yields. Returns the number of skipped records.
    fn add(
        &mut self,
        name: &str,
        parts: Bound<PyIterator>,
        of_values: Vec<String>,
        how: (bool, bool),
    ) -> PyResult<u64> {
        let (py, parts) = (parts.py(), Arc::new((parts.unbind(), of_values)));
        let next = move |py: Python| -> Option<Result<Chunk>> {
            let (parts, of_values) = &*parts;
            Some(parts.bind(py).clone().next()?.map_err(Into::into).and_then(|parts| chunks::chunk(&parts, of_values)))
        };
        let first = std::iter::from_fn(|| next(py)).take(2).collect::<Result<Vec<_>>>();
        let first = first.map_err(|error| Blame::Document.raise(py, error))?;
        let (open, ..) = self.open(py)?;
        let is_plain = open.writer.schema().similarities().all(|(_, field)| field.recipe().is_none());
        match &first[..] {
            [] => Ok(0),
            // Should they fill a segment, rayon's global pool builds it.
            [only]
                if only.rows() <= FEW_RECORDS
                    && is_plain
                    && open.writer.schema().draft().is_none()
                    && work::process() == 0 =>
            {
                let addition = Addition::of_chunks(name, first.into_iter().map(Ok));
                let (skipped, warnings) = work::here(py, Blame::Document, || {
                    let (skipped, warnings) = hosted(|| open.write(addition, how));
                    Ok((skipped?, warnings))
                })?;
                errors::warn(py, warnings).map(|()| skipped)
            }
            _ => self.run(py, Blame::Document, |open, caller| {
                let caller = caller.clone();
                let rest = std::iter::from_fn(move || caller.ask(next.clone()).flatten());
                open.write(Addition::of_chunks(name, first.into_iter().map(Ok).chain(rest)), how)
            }),
        }
    }

    fn add_path(&mut self, py: Python, path: PathBuf, how: (bool, bool)) -> PyResult<u64> {
        self.run(py, Blame::Document, |open, _| open.write(Addition::of_path(path), how))
    }

    /// The key that the next document would get, if keys are automatic.
    #[getter]
    fn next_key(&mut self, py: Python) -> PyResult<u64> {
        Ok(self.open(py)?.0.writer.next_automatic_key())
    }

    #[getter]
    fn marker(&mut self, py: Python) -> PyResult<Option<String>> {
        Ok(self.open(py)?.0.writer.marker().map(str::to_owned))
    }

    /// What the transaction has done so far: added, replaced and deleted.
    #[getter]
    fn changes(&mut self, py: Python) -> PyResult<(usize, usize, usize)> {
        let pivotry::Changes { added, replaced, deleted } = self.open(py)?.0.writer.changes();
        Ok((added, replaced, deleted))
    }

    fn delete(&mut self, py: Python, keys: Vec<Bound<PyAny>>) -> PyResult<usize> {
        let keys =
            keys.iter().map(datum::key).collect::<Result<Vec<_>>>().map_err(|error| Blame::Query.raise(py, error))?;
        let writer = &mut self.open(py)?.0.writer;
        if writer.schema().draft().is_some() {
            return Ok(0);
        }
        work::here(py, Blame::Query, || {
            let each =
                keys.into_iter().map(|key| Interrupt::check().and_then(|()| writer.delete(key)).map(usize::from));
            Ok(each.sum::<pivotry::Result<_>>()?)
        })
    }

    fn delete_matching(&mut self, py: Python, filter: &str) -> PyResult<usize> {
        self.run(py, Blame::Query, |open, _| Ok(open.writer.delete_matching(&Filter::parse(filter)?)?))
    }

    fn commit(&mut self, py: Python, marker: Option<String>) -> PyResult<()> {
        self.run(py, Blame::Document, |Open { writer, .. }, _| {
            match marker {
                Some(marker) => writer.commit_with_marker(marker)?,
                None => writer.commit()?,
            };
            Ok(())
        })
    }

    fn rollback(&mut self, py: Python) -> PyResult<()> {
        self.run(py, Blame::Document, |open, _| Ok(open.writer.rollback()?))
    }

    fn merge(&mut self, py: Python, purge: bool) -> PyResult<()> {
        self.run(py, Blame::Document, |Open { writer, .. }, _| Ok(if purge { writer.purge() } else { writer.merge() }?))
    }

    fn repair<'py>(&mut self, py: Python<'py>, accept_loss: bool) -> PyResult<Bound<'py, PyAny>> {
        let repair = self.run(py, Blame::Document, |Open { writer, .. }, _| {
            Ok(if accept_loss { writer.repair_accepting_losses() } else { writer.repair() }?)
        })?;
        documents::json(py, &repair)
    }

    fn reindex(&mut self, py: Python, settings: &Bound<PyAny>, drop: Vec<String>) -> PyResult<()> {
        let settings = datum::json(settings);
        self.run(py, Blame::Schema, |open, _| {
            Reindexing::new(Settings::from_json(settings?)?, drop)?.run(&open.index, &mut open.writer)
        })
    }

    /// Discards what is uncommitted, and waits for merges.
    fn close(&mut self, py: Python) -> PyResult<()> {
        let Some((Open { index, writer, .. }, team)) = self.take() else { return Ok(()) };
        let closed = team.run(py, Blame::Document, self.tick.as_ref(), |_| Ok(writer.close()));
        team.release();
        let is_stopped = |error: &_| matches!(error, pivotry::Error::Stopped | pivotry::Error::WriterStopped);
        if !matches!(closed, Ok(Ok(()))) {
            // A writer that has stopped removes no file, but the next one does.
            py.detach(|| drop(index.writer()));
        }
        // The commits stand, so an exception would only invite their repetition.
        let failed = closed?.err().filter(|error| !is_stopped(error));
        errors::warn(
            py,
            Vec::from_iter(failed.map(|error| format!("merging segments failed, which loses no commit: {error}"))),
        )
    }
}

impl Drop for Writer {
    /// Without the GIL, which a merge may want for a distance.
    fn drop(&mut self) {
        if let Some(open) = self.take() {
            Python::attach(|py| py.detach(|| drop(open)));
        }
    }
}
