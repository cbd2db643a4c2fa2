//! Text files of bare strings, one a line.

use std::fs::File;

use anyhow::Result;
use pivotry::Object;

use super::text::Lines;
use super::{Content, MAX_RECORD_BYTES, Reader, Record, Wanted};

pub(super) fn open(file: File, _wanted: &Wanted) -> Result<Box<dyn Reader>> {
    Ok(Box::new(Lines::new(file, MAX_RECORD_BYTES)?))
}

impl Reader for Lines {
    fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        let line = self.next_line()?;
        Ok(line.map(|(position, line)| Record { position, content: Content::Bare(vec![Object::Text(line.into())]) }))
    }

    fn bytes_read(&self) -> u64 {
        self.file_position()
    }
}
