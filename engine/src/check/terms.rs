//! tantivy's files do not name their segment, so one of another's can be told only by not fitting the rest.

use tantivy::directory::{CompositeFile, FileSlice};
use tantivy::index::SegmentComponent::{self, FastFields, FieldNorms, Positions, Postings, Terms};
use tantivy::postings::TermInfo;
use tantivy::termdict::TermDictionary;
use tantivy::{HasLen, SegmentMeta, SegmentReader, TantivyError};

use crate::storage::{Commit, CommitFiles, StoredFields};
use crate::{Damage, Result};

/// A field's postings start with the number of its tokens.
const POSTINGS_HEADER: usize = size_of::<u64>();

/// Opens a segment, if its derived files fit each other and its number of documents.
pub(super) fn check(commit: &Commit, meta: &SegmentMeta) -> Result<SegmentReader, Damage> {
    let (segment, name) = (commit.index.segment(meta.clone()), |component| CommitFiles::name(meta, component));
    let foreign = |component| Err(Damage::new(&name(component), "it belongs to another segment"));
    let open = |component: SegmentComponent| {
        CommitFiles::parsing(&name(component.clone()), || {
            Ok(CompositeFile::open(&segment.open_read(component).map_err(TantivyError::from)?)?)
        })
    };
    let (terms, postings, positions, _) = (open(Terms)?, open(Postings)?, open(Positions)?, open(FieldNorms)?);
    let (mut postings_fit, mut positions_fit) = (true, true);
    for (field, _) in segment.schema().fields() {
        let last = terms.open_read(field).map(|terms| CommitFiles::parsing(&name(Terms), || last_term(terms)));
        let last = last.transpose()?;
        let size = |file: &CompositeFile| file.open_read(field).map(|part| part.len());
        postings_fit &= size(&postings) == last.as_ref().map(|last| POSTINGS_HEADER + last.postings_range.end);
        positions_fit &= size(&positions) == last.map(|last| last.positions_range.end);
    }
    match (postings_fit, positions_fit) {
        (true, true) => {}
        (false, true) => return foreign(Postings),
        (true, false) => return foreign(Positions),
        (false, false) => return foreign(Terms),
    }
    let (reader, documents) = CommitFiles::parsing(&name(FastFields), || {
        let reader = SegmentReader::open(&segment)?;
        let documents = StoredFields::lengths(&reader)?.num_docs();
        Ok((reader, documents))
    })?;
    if documents == meta.max_doc() { Ok(reader) } else { foreign(FastFields) }
}

fn last_term(terms: FileSlice) -> Result<TermInfo> {
    let (terms, mut last) = (TermDictionary::open(terms)?, Vec::new());
    terms.ord_to_term((terms.num_terms() as u64).saturating_sub(1), &mut last)?;
    Ok(terms.get(last)?.unwrap_or_default())
}
