//! The harness's .npy matrices of f32.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, bail};

pub struct Matrix {
    pub width: usize,
    values: Vec<f32>,
}

impl Matrix {
    pub fn read(path: &Path) -> Result<Self> {
        let array = npyz::NpyFile::new(BufReader::new(File::open(path)?))?;
        let (&[_, width @ (1..)], npyz::Order::C) = (array.shape(), array.order()) else {
            bail!("{}: expected a matrix in row order", path.display());
        };
        Ok(Self { width: usize::try_from(width)?, values: array.into_vec()? })
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.width)
    }

    pub fn row(&self, row: usize) -> Result<&[f32]> {
        self.rows().nth(row).with_context(|| format!("the matrix has no row {row}"))
    }
}
