//! The native part of the Python package.

mod batch;
mod chunks;
mod datum;
mod distance;
mod documents;
mod errors;
mod hits;
mod index;
mod joins;
mod nearest;
mod queries;
mod question;
mod searcher;
mod shards;
mod work;
mod writer;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::batch::{columns, label, label_batch, search_batch, search_many};
    #[pymodule_export]
    use crate::chunks::Table;
    #[pymodule_export]
    use crate::distance::register_distance;
    #[pymodule_export]
    use crate::hits::{Hit, Hits};
    #[pymodule_export]
    use crate::index::{backup, check, command, create, depth_of_one, exists, require};
    #[pymodule_export]
    use crate::joins::Join;
    #[pymodule_export]
    use crate::searcher::Searcher;
    #[pymodule_export]
    use crate::shards::{gather_batch, gather_hits, serve_batch, serve_hits};
    #[pymodule_export]
    use crate::work::forked;
    #[pymodule_export]
    use crate::writer::Writer;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const OWN_KEY: &str = pivotry_tools::hosting::OWN_KEY;

    /// Runs the `pivotry` command as the whole process, and returns its exit code.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| pivotry_tools::main(arguments))
    }

    /// The instruction set that searches run on: avx512, avx2, neon or scalar.
    #[pyfunction]
    fn kernel_level() -> &'static str {
        pivotry::kernel_level()
    }
}
