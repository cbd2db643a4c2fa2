//! From what is left of some documents to a segment. Unlike a transaction's, it is built without opening the last commit.

use tantivy::SegmentMeta;
use tantivy::indexer::{AddOperation, SegmentWriter};

use super::wreck::Survivor;
use crate::storage::{EXTENSION, SegmentFileWriter};
use crate::writer::job::{Built, Job};
use crate::writer::{Writer, new_encoder};
use crate::{Document, Error, Result, Searcher};

/// Only sizes tantivy's first table of terms, which grows as needed.
const TERM_TABLE_BUDGET: usize = 1 << 16;

/// Terms stay in memory until their segment is built, so a merged segment may come back as several.
const MAX_TERM_BYTES: usize = 1 << 30;

impl Writer {
    /// Takes as many `survivors` as one segment has room for. It may adopt the pivots of `base`.
    pub(super) fn rebuild(&self, survivors: impl Iterator<Item = Survivor>, base: &Searcher) -> Result<Built> {
        let (schema, mut encoder) = (&self.payload.schema, new_encoder(&self.segments, &self.payload)?);
        let similarities = Vec::from_iter(schema.similarities());
        let write = |job: &Job| -> Result<SegmentMeta> {
            let segment = job.index.new_segment();
            let mut writer = SegmentWriter::for_segment(TERM_TABLE_BUDGET, segment.clone())?;
            file_writer(&mut writer)?.estates = base.snapshot().estates();
            for Survivor { key, fields, rows, .. } in survivors {
                let mut document = Document::new().with_key(&key).with_fields(fields);
                for (field, row) in &rows {
                    let (name, similarity) = similarities[*field];
                    document = document.with_object(name, similarity.decode(row));
                }
                // The encoder gives the terms. The rows are copied, so that not a bit of them changes.
                writer.add_document(AddOperation { opstamp: 0, document: encoder.encode(&document)?.stored })?;
                file_writer(&mut writer)?.push(key.borrowed(), rows)?;
                if writer.mem_usage() > file_writer(&mut writer)?.bytes() + MAX_TERM_BYTES {
                    break;
                }
            }
            let documents = writer.max_doc();
            writer.finalize()?;
            Ok(segment.with_max_doc(documents).meta().clone())
        };
        let built = Job::new(&self.segments, schema, Vec::new())?.build(base, write)?;
        built.files.sync()?;
        Ok(built)
    }
}

fn file_writer(writer: &mut SegmentWriter) -> Result<&mut SegmentFileWriter> {
    let file = writer.custom_plugin_writer_mut(EXTENSION).and_then(|plugin| plugin.as_any_mut().downcast_mut());
    file.ok_or_else(|| Error::Internal("the plugin is not registered".to_owned()))
}
