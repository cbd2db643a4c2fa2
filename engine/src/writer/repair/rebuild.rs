//! From what is left of some documents to a segment. Unlike a transaction's, it is built without opening the last commit.

use super::wreck::Survivor;
use crate::writer::encoder::Encoded;
use crate::writer::job::{Built, Job};
use crate::writer::new_segment::NewSegment;
use crate::writer::transaction::MAX_TERM_BYTES;
use crate::writer::{Writer, new_encoder};
use crate::{Document, Result, Searcher};

impl Writer {
    /// Takes as many `survivors` as one segment has room for. It may adopt the pivots of `base`.
    pub(super) fn rebuild(&self, survivors: impl Iterator<Item = Survivor>, base: &Searcher) -> Result<Built> {
        let (schema, mut encoder) = (&self.payload.schema, new_encoder(&self.segments, &self.payload)?);
        let similarities = Vec::from_iter(schema.similarities());
        let mut segment = NewSegment::start(Job::new(&self.segments, schema, Vec::new())?)?;
        for Survivor { key, fields, rows, .. } in survivors {
            let (mut document, mut bytes, mut places) = (Document::new().with_fields(fields), Vec::new(), Vec::new());
            for (field, row) in rows {
                let (name, similarity) = similarities[field];
                document = document.with_object(name, similarity.decode(&row));
                places.push((field, bytes.len()..bytes.len() + row.len()));
                bytes.extend(row);
            }
            // The encoder gives the terms. The rows are copied, so that not a bit of them changes.
            segment.add(&key, Encoded { bytes: &bytes, rows: &places, ..encoder.encode(&document.with_key(&key))? })?;
            if segment.term_bytes() > MAX_TERM_BYTES {
                break;
            }
        }
        let built = segment.finish_on(base, false)?;
        built.files.sync()?;
        Ok(built)
    }
}
