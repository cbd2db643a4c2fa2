//! A purge leaves no byte of a deleted document.

use std::fs;

use pivotry::{Distance, Document, Index, Method, Search, Similarity};

use crate::support::*;

const SECRET: &str = "qzjxkvw";

/// Whether a file has the secret, as it is or in the Base64 of a pinned pivot that starts with it.
fn has_secret(index: &Index) -> bool {
    file_names(index.path()).iter().any(|name| {
        let bytes = fs::read(index.path().join(name)).unwrap();
        [SECRET, "cXpqeGt2"].iter().any(|form| bytes.windows(form.len()).any(|window| window == form.as_bytes()))
    })
}

fn word(key: i64, text: impl Into<String>) -> Document<'static> {
    Document::new().with_key(key).with_object("v", text.into())
}

#[test]
fn no_key_object_name_or_value_is_left() {
    let field = Similarity::new(Distance::Levenshtein);
    let (_folder, index) = new_index(pivotry::Schema::builder().text_key("id").similar("v", field).build().unwrap());
    let mut writer = index.writer().unwrap();
    let plain =
        |key: i64| word(0, format!("w{key}")).with_key(key.to_string()).with_field("note", format!("{key:0>200}"));
    let secrets = [
        plain(0).with_key(SECRET),
        plain(1).with_object("v", SECRET),
        plain(2).with_field(SECRET, 1),
        plain(3).with_field("note", SECRET),
    ];
    for (round, secret) in secrets.into_iter().enumerate() {
        // Enough stored bytes for a merge to copy them in whole blocks.
        (4..700).for_each(|key| assert!(writer.upsert(plain(key)).is_ok()));
        let key = writer.upsert(secret).unwrap();
        writer.commit().unwrap();
        if round % 2 == 0 {
            assert!(writer.delete(key).unwrap())
        } else {
            drop(writer.upsert(plain(0).with_key(key)).unwrap())
        }
        writer.commit().unwrap();
        writer.wait_for_merges().unwrap();
        assert!(has_secret(&index), "round {round}");
        writer.purge().unwrap();
        assert!(!has_secret(&index), "round {round}");
        assert_eq!(index.searcher().unwrap().get("5").unwrap(), Some(plain(5)));
        assert_no_stray_files(&index);
    }
}

#[test]
fn no_pivot_is_left_even_after_a_merge() {
    let (_folder, index) = new_index(schema(Similarity::new(Distance::Levenshtein).with_method(Method::Napp)));
    let mut writer = index.writer().unwrap();
    for key in 0..MANY {
        writer.upsert(word(key, format!("{}{key}", if key % 5 == 0 { SECRET } else { "w" }))).unwrap();
    }
    writer.commit().unwrap();
    (0..MANY).step_by(5).for_each(|key| assert!(writer.delete(key).unwrap()));
    writer.commit().unwrap();
    assert!(has_secret(&index));
    writer.merge().unwrap();
    writer.purge().unwrap();
    assert!(!has_secret(&index));
    assert_eq!(keys(&index.searcher().unwrap().search(&Search::near("v", "w77").limit(1)).unwrap()), integers([77]));
}

#[test]
fn pinned_pivots_give_way_to_live_objects_and_the_declared_schema_still_opens() {
    let (napp, text) = (Method::Napp, Method::SurrogateText);
    // The words that stay, and the method and the number of pins afterwards.
    let cases =
        [(napp, 3, napp, 2), (napp, 1, napp, 0), (text, 3, text, 2), (text, 1, text, 1), (text, 0, Method::Auto, 0)];
    for (method, live, new_method, pins) in cases {
        let field = |method| Similarity::new(Distance::Levenshtein).with_method(method);
        let declared = schema(field(method).with_pivots([SECRET, "w0"]).unwrap());
        let (folder, index) = new_index(declared.clone());
        let mut writer = index.writer().unwrap();
        (0..3).for_each(|key| assert!(writer.upsert(word(key, format!("w{key}"))).is_ok()));
        writer.upsert(word(3, SECRET)).unwrap();
        writer.commit().unwrap();
        writer.purge().unwrap();
        assert_eq!(index.schema(), declared);

        (live..4).for_each(|key| assert!(writer.delete(key).unwrap()));
        writer.commit().unwrap();
        writer.merge().unwrap();
        assert!(has_secret(&index));
        writer.purge().unwrap();
        assert!(!has_secret(&index));
        let purged = index.schema().similarity("v").unwrap().clone();
        let pinned = |words: &[&str]| field(new_method).with_pivots(words.iter().copied()).unwrap();
        let expected =
            [vec![field(new_method)], vec![pinned(&["w0"])], vec![pinned(&["w1", "w0"]), pinned(&["w2", "w0"])]];
        assert!(expected[pins].contains(&purged), "{method} with {live} words: {purged:?}");

        writer.upsert(word(9, "w9")).unwrap();
        writer.commit().unwrap();
        let searcher = Index::open_or_create(&folder, declared).unwrap().searcher().unwrap();
        assert_eq!(searcher.search(&Search::near("v", "w9")).unwrap().len(), live as usize + 1);
        let other = field(Method::MiFile).with_pivots([SECRET, "w0"]).unwrap();
        assert_refused(Index::open_or_create(&folder, schema(other)), &["\"v\"", "mi-file"]);
    }
}
