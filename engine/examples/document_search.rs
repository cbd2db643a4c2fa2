//! The core of a document-search app: each customer searches their own scanned pages, by words and by look.
//!
//! Run it with `cargo run --features pictures --example document_search`.

use std::time::Duration;

use fastrand::Rng;
use pivotry::extract::{Extractor, Picture};
use pivotry::{Analyser, Document, Filter, Index, Near, Result, Schema, Search, Searcher};

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Letter,
    Table,
}

/// The customer, the file, its day and kind, and each page's layout and text. The text has the slips of real OCR.
type File = (&'static str, &'static str, &'static str, &'static str, &'static [(Layout, &'static str)]);

const FILES: [File; 5] = [
    (
        "ann",
        "march.pdf",
        "2026-03-02",
        "bill",
        &[(Layout::Letter, "Dear Ann, our invoice is enc1osed."), (Layout::Table, "Invoice 17: two kett1es")],
    ),
    ("ann", "reminder.pdf", "2026-04-20", "letter", &[(Layout::Letter, "Two invoices are sti11 <unpaid>.")]),
    ("ann", "may.pdf", "2026-05-05", "bill", &[(Layout::Table, "lnv0ice 19: three rnugs")]),
    ("ann", "december.pdf", "2025-12-01", "bill", &[(Layout::Table, "Invoice 9: one teap0t")]),
    ("bob", "june.pdf", "2026-06-11", "bill", &[(Layout::Table, "Invoice 21: one kettle")]),
];

/// Draws a page, with bars for words. A real app would call `Picture::pages` on a scan's bytes.
fn render(layout: Layout, rng: &mut Rng) -> Result<Picture> {
    let (width, height) = (420, 594);
    let mut pixels = vec![[250; 3]; width * height];
    let mut ink = |left: usize, top: usize, across: usize, down: usize| {
        (top..top + down).for_each(|y| pixels[y * width + left..][..across].fill([40; 3]));
    };
    if layout == Layout::Letter {
        for top in (60..360).step_by(14) {
            (40..360).step_by(32).for_each(|left| ink(left, top, rng.usize(16..30), 5));
        }
    } else {
        (40..=380).step_by(85).for_each(|left| ink(left, 180, 2, 330));
        for top in (180..510).step_by(30) {
            ink(40, top, 340, 2);
            (50..380).step_by(85).for_each(|left| ink(left, top + 13, rng.usize(15..60), 5));
        }
    }
    Picture::from_rgb(width as u32, height as u32, pixels.into_flattened())
}

fn build(folder: &std::path::Path, extractor: &Extractor) -> Result<Index> {
    let schema = Schema::builder().text_key("page").similar("look", extractor.similarity());
    let schema = schema.text_in("body", Analyser::English);
    let index = Index::create(folder, schema.keyword("customer").keyword("file").keyword("kind").date("day").build()?)?;
    let (mut writer, mut rng) = (index.writer()?, Rng::with_seed(1));
    for (customer, file, day, kind, pages) in FILES {
        for (&(layout, body), number) in pages.iter().zip(1..) {
            let page = Document::new().with_key(format!("{customer}/{file}#{number}"));
            let look = extractor.of_picture(&render(layout, &mut rng)?)?;
            let page = look.into_iter().fold(page, |page, object| page.with_object("look", object));
            let labels = [("customer", customer), ("file", file), ("day", day), ("kind", kind), ("body", body)];
            writer.upsert(labels.into_iter().fold(page, |page, (name, value)| page.with_field(name, value)))?;
        }
    }
    writer.commit()?;
    writer.close().map(|()| index)
}

/// The best page of each of the year's first files, then the counts for the sidebar.
fn results(searcher: &Searcher, search: Search, typed: &str, year: u16, files: usize) -> Result<Vec<String>> {
    let in_year = Filter::range("day", format!("{year}-01-01")..format!("{}-01-01", year + 1));
    let search = search.filter(in_year).group_by("file").facet("kind", 5);
    let answer = searcher.answer(&search.limit(files).deadline(Duration::from_secs(30)))?;
    let highlighter = searcher.highlighter(typed)?;

    let mut lines = Vec::new();
    for hit in &answer.hits {
        let snippets = highlighter.snippets(hit)?;
        let reason = snippets.first().map_or_else(|| "looks alike".to_owned(), |snippet| snippet.to_html());
        lines.push(format!("{}: {reason}", hit.key));
    }
    let counts = answer.facets[0].counts.iter().map(|(kind, pages)| format!("{pages} of kind {kind}"));
    lines.push(format!("pages: {}", Vec::from_iter(counts).join(", ")));
    Ok(lines)
}

fn run() -> Result<Vec<String>> {
    let (folder, extractor) = (tempfile::tempdir()?, Extractor::image());
    let index = build(folder.path(), &extractor)?;
    // All that is read through this searcher is Ann's, whatever she types and whichever page she names.
    let searcher = index.searcher()?.restricted(Filter::equals("customer", "ann"))?;
    // She has a bill in her hand, and wants the others.
    let photo = Near::any("look", extractor.of_picture(&render(Layout::Table, &mut Rng::with_seed(2))?)?);

    let mut lines = Vec::new();
    for (title, search, typed, files) in [
        ("Words miss the page that was misread", Search::words("invoice"), "invoice", 3),
        ("The picture finds the tables", Search::of(photo.clone()), "", 2),
        ("Both find all, and the best first", Search::of(photo).text("invoice"), "invoice", 3),
    ] {
        lines.push(format!("# {title}"));
        lines.extend(results(&searcher, search, typed, 2026, files)?);
    }
    let prying = results(&searcher, Search::like("look", "bob/june.pdf#1"), "", 2026, 3);
    lines.extend(prying.err().map(|error| format!("# Another's page: {error}")));
    Ok(lines)
}

fn main() -> Result<()> {
    run().map(|lines| println!("{}", lines.join("\n")))
}

#[test]
fn a_customer_finds_their_own_pages() -> Result<()> {
    let expected = [
        "# Words miss the page that was misread",
        "ann/march.pdf#2: <mark>Invoice</mark> 17: two kett1es",
        "ann/reminder.pdf#1: Two <mark>invoices</mark> are sti11 &lt;unpaid&gt;.",
        "pages: 2 of kind \"bill\", 1 of kind \"letter\"",
        "# The picture finds the tables",
        "ann/march.pdf#2: looks alike",
        "ann/may.pdf#1: looks alike",
        "pages: 3 of kind \"bill\", 1 of kind \"letter\"",
        "# Both find all, and the best first",
        "ann/march.pdf#2: <mark>Invoice</mark> 17: two kett1es",
        "ann/reminder.pdf#1: Two <mark>invoices</mark> are sti11 &lt;unpaid&gt;.",
        "ann/may.pdf#1: looks alike",
        "pages: 3 of kind \"bill\", 1 of kind \"letter\"",
        "# Another's page: there is no document with key bob/june.pdf#1",
    ];
    run().map(|lines| assert_eq!(lines, expected))
}
