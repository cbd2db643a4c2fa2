//! The core of a document-search app: each customer searches their own scanned pages, by words and by look.
//!
//! Run it with `cargo run --example document_search`.

use std::time::Duration;

use pivotry::{Analyser, Document, Filter, Index, Near, Result, Schema, Search, Searcher, Similarity};

/// A real app would take an embedding of the page's picture. This is the ink in its top, middle and bottom.
type Look = [f32; 3];

const TABLE: Look = [0.2, 0.9, 0.1];
const LETTER: Look = [0.6, 0.5, 0.4];

/// The customer, the file, its day and kind, and each page's text and look.
type File = (&'static str, &'static str, &'static str, &'static str, &'static [(&'static str, Look)]);

const FILES: [File; 5] = [
    (
        "ann",
        "march.pdf",
        "2026-03-02",
        "bill",
        &[("Dear Ann, our invoice is enclosed.", LETTER), ("Invoice 17: two kettles", TABLE)],
    ),
    ("ann", "reminder.pdf", "2026-04-20", "letter", &[("Two invoices are still <unpaid>.", LETTER)]),
    ("ann", "delivery.pdf", "2026-03-05", "note", &[("Delivered: two kettles", [0.3, 0.8, 0.1])]),
    ("ann", "december.pdf", "2025-12-01", "bill", &[("Invoice 9: one teapot", TABLE)]),
    ("bob", "june.pdf", "2026-06-11", "bill", &[("Invoice 21: one kettle", TABLE)]),
];

fn build(folder: &std::path::Path) -> Result<Index> {
    let schema = Schema::builder().text_key("page").similar("look", Similarity::cosine(3));
    let schema =
        schema.text_in("body", Analyser::English).keyword("customer").keyword("file").keyword("kind").date("day");
    let index = Index::create(folder, schema.build()?)?;
    let mut writer = index.writer()?;
    for (customer, file, day, kind, pages) in FILES {
        for (&(body, look), number) in pages.iter().zip(1..) {
            let page = Document::new().with_key(format!("{customer}/{file}#{number}")).with_object("look", look);
            let labels = [("customer", customer), ("file", file), ("day", day), ("kind", kind), ("body", body)];
            writer.upsert(labels.into_iter().fold(page, |page, (name, value)| page.with_field(name, value)))?;
        }
    }
    writer.commit()?;
    writer.close().map(|()| index)
}

/// One page of results: the best page of each of the year's files, then the counts for the sidebar.
fn results(searcher: &Searcher, typed: &str, look: Near, year: u16, page: usize) -> Result<Vec<String>> {
    const HITS_A_PAGE: usize = 2;
    let in_year = Filter::range("day", format!("{year}-01-01")..format!("{}-01-01", year + 1));
    let search = Search::of(look).text(typed).filter(in_year).group_by("file").facet("kind", 5);
    let search = search.offset(page * HITS_A_PAGE).limit(HITS_A_PAGE).deadline(Duration::from_secs(30));
    let (answer, highlighter) = (searcher.answer(&search)?, searcher.highlighter(typed)?);

    let mut lines = Vec::new();
    for hit in &answer.hits {
        let snippets = highlighter.snippets(hit)?;
        let reason = snippets.first().map_or_else(|| "looks alike".to_owned(), |snippet| snippet.to_html());
        lines.push(format!("{}: {reason}", hit.key));
    }
    lines.extend(answer.facets[0].counts.iter().map(|(kind, pages)| format!("pages of kind {kind}: {pages}")));
    Ok(lines)
}

fn run() -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let index = build(folder.path())?;
    // All that is read through this searcher is Ann's, whatever she types and whichever page she names.
    let searcher = index.searcher()?.restricted(Filter::equals("customer", "ann"))?;

    let mut lines = results(&searcher, "invoice", Near::new("look", TABLE), 2026, 0)?;
    lines.extend(results(&searcher, "invoice", Near::new("look", TABLE), 2026, 1)?.into_iter().take(1));
    let prying = results(&searcher, "", Near::like("look", "bob/june.pdf#1"), 2026, 0);
    lines.extend(prying.err().map(|error| error.to_string()));
    Ok(lines)
}

fn main() -> Result<()> {
    run().map(|lines| println!("{}", lines.join("\n")))
}

#[test]
fn a_customer_finds_their_own_pages() -> Result<()> {
    let expected = [
        "ann/march.pdf#2: <mark>Invoice</mark> 17: two kettles",
        "ann/reminder.pdf#1: Two <mark>invoices</mark> are still &lt;unpaid&gt;.",
        "pages of kind \"bill\": 2",
        "pages of kind \"letter\": 1",
        "pages of kind \"note\": 1",
        "ann/delivery.pdf#1: looks alike",
        "there is no document with key bob/june.pdf#1",
    ];
    run().map(|lines| assert_eq!(lines, expected))
}
