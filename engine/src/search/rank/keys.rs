//! The ranking of a search that has only a filter.

use roaring::RoaringBitmap;
use tantivy::DocAddress;

use super::{Context, Entry, Ranking, Recall, best};
use crate::Result;

pub(in crate::search) struct ByKey<'a>(pub Context<'a>);

impl<'a> Ranking<'a> for ByKey<'a> {
    fn top(&mut self, count: usize, _: Recall) -> Result<Vec<Entry<'a>>> {
        let Context { scope, log, .. } = self.0;
        log.stage(["list", "keys"], |meter| {
            let mut entries = Vec::new();
            for (number, segment) in scope.snapshot.segments.iter().enumerate() {
                let (visible, first) = (scope.visible(number), entries.len());
                let entry = |doc| self.0.entry(DocAddress::new(number as u32, doc), 0.0);
                let (matches, documents) = (visible.len(), segment.reader.max_doc() as usize);
                meter.check()?;
                // Among many matches, a walk by rising key soon has enough.
                if matches * matches <= count.saturating_mul(documents) {
                    visible.iter().try_for_each(|doc| entry(doc).map(|entry| entries.push(entry)))?;
                    continue;
                }
                for doc in segment.content.file.keys.docs_by_key() {
                    match doc? {
                        _ if entries.len() - first == count => break,
                        doc if visible.contains(doc) => entries.push(entry(doc)?),
                        _ => {}
                    }
                }
            }
            Ok(best(entries, count))
        })
    }

    fn is_exact(&self, _: usize, _: f32) -> Result<bool> {
        Ok(true)
    }

    fn members(&self, segment: usize) -> Result<RoaringBitmap> {
        Ok(self.0.scope.visible(segment).to_bitmap())
    }

    fn describe(&self, _: usize, _: Recall) -> Vec<String> {
        vec!["the documents by rising key".to_owned()]
    }
}
