//! Plain tantivy on the records' texts, as its own users set it up.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tantivy::collector::TopDocs;
use tantivy::query::BooleanQuery;
use tantivy::schema::{Schema, TEXT};
use tantivy::{Index, Term, doc};

use super::records;
use crate::passes::answer_lines;

/// Enough for one segment.
const WRITER_BYTES: usize = 1 << 30;

#[derive(Deserialize)]
struct Request {
    texts: Vec<String>,
    limit: usize,
}

pub fn serve(folder: &Path, records: &Path) -> Result<()> {
    let mut schema = Schema::builder();
    let field = schema.add_text_field(super::TEXT, TEXT);
    let index = Index::create_in_dir(folder, schema.build())?;
    let mut writer = index.writer_with_num_threads(1, WRITER_BYTES)?;
    for record in records::read(records)? {
        writer
            .add_document(doc!(field => record.fields.get(super::TEXT).and_then(Value::as_str).unwrap_or_default()))?;
    }
    writer.commit()?;
    writer.wait_merging_threads()?;
    let (searcher, mut tokenizer) = (index.reader()?.searcher(), index.tokenizer_for_field(field)?);
    ensure!(searcher.segment_readers().len() == 1, "a document's number is its row only in a single segment");
    println!("{}", pivotry::kernel_level());
    answer_lines(|Request { texts, limit }| {
        let (start, mut keys) = (Instant::now(), Vec::new());
        for text in &texts {
            let mut terms = Vec::new();
            tokenizer.token_stream(text).process(&mut |token| terms.push(Term::from_field_text(field, &token.text)));
            let query = BooleanQuery::new_multiterms_query(terms);
            let top = searcher.search(&query, &TopDocs::with_limit(limit).order_by_score())?;
            keys.push(Vec::from_iter(top.iter().map(|(_, address)| address.doc_id)));
        }
        Ok(json!({"seconds": start.elapsed().as_secs_f64(), "keys": keys}))
    })
}
