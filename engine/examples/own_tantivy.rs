//! A shop that has its own tantivy index, and adds a search by colour to it.
//!
//! Run it with `cargo run -p pivotry --example own_tantivy`.

use std::error::Error;

use pivotry::Similarity;
use pivotry::plugin::{Closeness, Nearest, Plugin, SimilarityField};
use tantivy::collector::{Count, TopDocs};
use tantivy::directory::MmapDirectory;
use tantivy::query::{BooleanQuery, BoostQuery, Occur, Query, QueryParser};
use tantivy::schema::{FAST, INDEXED, STORED, STRING, Schema, TEXT, Value};
use tantivy::{IndexSettings, TantivyDocument, Term, doc};

/// Each has a code, a title, a price, and the colours of its photograph as red, green and blue.
const GOODS: [(&str, &str, u64, &[[f32; 3]]); 7] = [
    ("a1", "Crimson wool scarf", 35, &[[0.8, 0.1, 0.2]]),
    ("a2", "Navy wool scarf", 30, &[[0.0, 0.1, 0.5]]),
    ("a3", "Striped silk scarf", 90, &[[1.0, 1.0, 1.0], [0.9, 0.1, 0.1]]),
    ("b1", "Scarlet rain coat", 120, &[[1.0, 0.1, 0.0]]),
    ("b2", "Rust wool hat", 20, &[[0.7, 0.3, 0.1]]),
    ("b3", "Red cotton cap", 15, &[[1.0, 0.0, 0.0]]),
    ("c1", "Gift card for any scarf", 25, &[]),
];

const RED: [f32; 3] = [1.0, 0.0, 0.0];

fn main() -> Result<(), Box<dyn Error>> {
    let mut schema = Schema::builder();
    let code = schema.add_text_field("code", STRING);
    let title = schema.add_text_field("title", TEXT | STORED);
    let price = schema.add_u64_field("price", INDEXED | FAST);
    let colour = SimilarityField::declare(&mut schema, "colour", Similarity::l2(3))?;

    let folder = tempfile::tempdir()?;
    let directory = MmapDirectory::open(folder.path())?;
    let index = Plugin::new().open_or_create(directory, schema.build(), IndexSettings::default())?;

    // From here on the index is tantivy's, with its writer, its merges and its readers.
    let mut writer = index.writer(50_000_000)?;
    for (its_code, its_title, its_price, colours) in GOODS {
        let mut document = doc!(code => its_code, title => its_title, price => its_price);
        for rgb in colours {
            colour.add(&mut document, rgb)?;
        }
        writer.add_document(document)?;
    }
    writer.delete_term(Term::from_field_text(code, "b3"));
    writer.commit()?;
    writer.wait_merging_threads()?;

    let (searcher, parser) = (index.reader()?.searcher(), QueryParser::for_index(&index, vec![title]));
    let show = |heading: &str, query: &dyn Query| -> tantivy::Result<Vec<String>> {
        let (hits, count) = searcher.search(query, &(TopDocs::with_limit(3).order_by_score(), Count))?;
        println!("{heading}: {count} matches");
        let mut titles = Vec::new();
        for (score, address) in hits {
            let document: TantivyDocument = searcher.doc(address)?;
            let title = document.get_first(title).and_then(|title| title.as_str()).unwrap_or_default();
            println!("  {score:.3}  {title}");
            titles.push(title.to_owned());
        }
        Ok(titles)
    };

    // The filter is inside the search, so there are two hits although the two reddest goods cost more.
    let cheap = Nearest::new(&colour, RED, 2)?.filter(parser.parse_query("price:[0 TO 50]")?);
    assert_eq!(show("The two reddest for up to 50", &cheap)?, ["Crimson wool scarf", "Rust wool hat"]);

    // A match in either way is a hit, and the scores add up.
    let either = BooleanQuery::union(vec![parser.parse_query("silk")?, Box::new(Nearest::new(&colour, RED, 3)?)]);
    assert_eq!(show("Silk, or among the three reddest", &either)?[..2], ["Striped silk scarf", "Scarlet rain coat"]);

    // The words choose the documents, and only those are measured. The gift card has no colour, and comes last.
    let redness = BoostQuery::new(Box::new(Closeness::new(&colour, RED)?), 10.0);
    let scarves =
        BooleanQuery::new(vec![(Occur::Must, parser.parse_query("scarf")?), (Occur::Should, Box::new(redness))]);
    assert_eq!(
        show("Scarves, the reddest first", &scarves)?,
        ["Striped silk scarf", "Crimson wool scarf", "Navy wool scarf"]
    );
    Ok(())
}

#[test]
fn the_example_runs() -> Result<(), Box<dyn Error>> {
    main()
}
