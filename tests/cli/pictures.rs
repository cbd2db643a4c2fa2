//! Folders of pictures, and records that name them.

use std::fs;

use fastrand::Rng;
use pivotry::extract::Picture;
use serde_json::json;

use crate::sandbox::Sandbox;

/// A JPEG of coloured tiles, seen through a square window.
pub fn view(seed: u64, corner: u64, side: u32) -> Vec<u8> {
    let tile = move |x: u64, y: u64| {
        let shade = Rng::with_seed(seed << 16 | (x / 6) << 8 | (y / 6)).u8(..128);
        [1, 2, 3].map(|channel| shade + Rng::with_seed(8 * seed + channel).u8(..128))
    };
    let places = corner..corner + u64::from(side);
    let pixels = places.clone().flat_map(|y| places.clone().flat_map(move |x| tile(x, y)));
    Picture::from_rgb(side, side, pixels.collect()).unwrap().thumbnail(side).unwrap()
}

/// With three pictures in `photos`, and a smaller copy of the second.
fn with_photos() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("photos/summer trip")).unwrap();
    for (name, seed) in [("a.jpg", 1), ("red_kite.JPG", 2), ("summer trip/c.jpeg", 3)] {
        sandbox.write(&format!("photos/{name}"), view(seed, 0, 160));
    }
    sandbox.write("photos/notes.txt", "no picture");
    sandbox.write("copy.jpg", Picture::decode(&view(2, 0, 160)).unwrap().thumbnail(100).unwrap());
    sandbox
}

fn counts(added: u64, replaced: u64, skipped: u64) -> serde_json::Value {
    json!({"added": added, "replaced": replaced, "skipped": skipped})
}

#[test]
fn a_folder_is_searched_by_a_picture_and_by_names() {
    let sandbox = with_photos();
    assert_eq!(sandbox.json("add album photos --similar picture=image"), counts(3, 0, 0));
    let kite = json!(["photos/red_kite.JPG"]);
    assert_eq!(sandbox.keys("search album --near picture=copy.jpg -k 1"), kite);
    assert_eq!(sandbox.keys("search album --text kite"), kite);
    assert_eq!(sandbox.keys("search album --text trip --filter width:160"), json!(["photos/summer trip/c.jpeg"]));
    assert_eq!(sandbox.keys("search album --text photos"), json!([]));
    let fields = &sandbox.json("search album --text kite --fields picture")["hits"][0]["fields"];
    assert_eq!(fields, &json!({"picture": sandbox.path("photos/red_kite.JPG").canonicalize().unwrap()}));
}

#[test]
fn adding_again_takes_only_what_changed_and_keeps_other_fields() {
    let sandbox = with_photos();
    sandbox.succeed("add album photos --similar picture=image");
    sandbox.write("stars.jsonl", r#"{"path": "photos/a.jpg", "stars": 5}"#);
    assert_eq!(sandbox.json("add album stars.jsonl --update"), counts(0, 1, 0));
    assert_eq!(sandbox.json("add album ./photos/../photos"), counts(0, 0, 3));

    sandbox.write("photos/a.jpg", view(4, 0, 120));
    sandbox.write("photos/d.jpg", view(5, 0, 120));
    fs::remove_file(sandbox.path("photos/red_kite.JPG")).unwrap();
    assert_eq!((sandbox.json("add album photos"), sandbox.documents("album")), (counts(1, 1, 1), json!(4)));
    let hit = &sandbox.json("search album --near picture=photos/a.jpg -k 1")["hits"][0];
    assert_eq!(
        [&hit["distance"], &hit["fields"]["stars"], &hit["fields"]["width"]],
        [&json!(0.0), &json!(5), &json!(120)]
    );
    assert_eq!(
        (&sandbox.json("add album photos --prune")["deleted"], sandbox.documents("album")),
        (&json!(1), json!(3))
    );
}

#[test]
fn the_same_path_from_another_folder_replaces_no_picture() {
    let sandbox = with_photos();
    sandbox.succeed("add album photos --similar picture=image");
    fs::create_dir_all(sandbox.path("other/photos")).unwrap();
    sandbox.write("other/photos/a.jpg", view(9, 0, 60));
    let status = sandbox.command("add ../album photos").current_dir(sandbox.path("other")).output().unwrap().status;
    assert_eq!((status.success(), sandbox.documents("album")), (true, json!(4)));
}

#[test]
fn a_bad_picture_changes_nothing_unless_it_is_skipped() {
    let sandbox = with_photos();
    sandbox.write("photos/broken.png", "not a picture");
    sandbox.write("paper.pdf", "%PDF-1.7\n");
    sandbox.fail("add album photos --similar picture=image", &["photos/broken.png", "cannot read the picture"]);
    sandbox.fail("add album paper.pdf --similar picture=image", &["paper.pdf", "PDF"]);
    sandbox.fail("add album copy.jpg --similar v=l2", &["--similar picture=image"]);
    assert!(!sandbox.path("album").exists());
    let (code, stdout, stderr) = sandbox.run("add album photos --similar picture=image --skip-bad --json");
    assert_eq!((code, serde_json::from_str(&stdout).ok()), (0, Some(counts(3, 0, 1))));
    assert!(stderr.contains("photos/broken.png"), "{stderr}");
}

#[test]
fn a_record_names_a_picture_or_its_pages() {
    let sandbox = with_photos();
    let records = [json!({"id": 1, "scan": "a.jpg"}), json!({"id": 2, "scan": ["summer trip/c.jpeg", "red_kite.JPG"]})];
    sandbox.write("photos/papers.json", json!(records).to_string());
    sandbox.succeed("add papers photos/papers.json --key id --similar scan=image");
    let hit = &sandbox.json("search papers --near scan=copy.jpg")["hits"][0];
    assert_eq!([&hit["key"], &hit["object"]], [2, 1]);

    sandbox.write("more.csv", "id,scan\n3,gone.jpg\n");
    sandbox.fail("add papers more.csv", &["more.csv: line 2", "\"scan\"", "gone.jpg"]);
    sandbox.write("none.jsonl", r#"{"id": 2, "scan": null}"#);
    sandbox.succeed("add papers none.jsonl --update");
    assert_eq!(sandbox.keys("search papers --near scan=copy.jpg"), json!([1]));
}

#[test]
fn an_export_comes_back_without_the_pictures() {
    let sandbox = with_photos();
    sandbox.succeed("add album photos --similar picture=image --similar parts=sub-image(from=picture)");
    fs::remove_dir_all(sandbox.path("photos")).unwrap();
    for format in ["jsonl", "parquet"] {
        sandbox.succeed(&format!("export album out.{format}"));
        sandbox.succeed(&format!("add {format} out.{format}"));
        for flags in ["--near picture=copy.jpg", "--like photos/a.jpg --like-field parts"] {
            assert_eq!(
                sandbox.json(&format!("search {format} {flags}")),
                sandbox.json(&format!("search album {flags}"))
            );
        }
    }
}

#[test]
fn objects_are_made_anew_if_their_exported_source_was_edited() {
    let sandbox = with_photos();
    sandbox.succeed("add album photos --similar picture=image --similar look=image(from=picture)");
    sandbox.succeed("export album out.jsonl");
    sandbox.write("out.jsonl", sandbox.read("out.jsonl").replace("/photos/a.jpg", "/copy.jpg"));
    sandbox.succeed("add edited out.jsonl");
    for field in ["picture", "look"] {
        let hit = &sandbox.json(&format!("search edited --near {field}=copy.jpg"))["hits"][0];
        assert_eq!([&hit["key"], &hit["distance"]], [&json!("photos/a.jpg"), &json!(0.0)]);
        assert!(!hit["fields"].to_string().contains('#'), "{hit}");
    }
}

#[test]
fn weights_hold_beside_a_sub_image_and_an_empty_folder_prunes_nothing() {
    let sandbox = with_photos();
    sandbox.succeed("add album photos --similar parts=sub-image");
    sandbox.write("crop.jpg", view(3, 50, 80));
    for (weights, first) in [("parts=0", "photos/red_kite.JPG"), ("text=0", "photos/summer trip/c.jpeg")] {
        assert_eq!(
            sandbox.keys(&format!("search album --near parts=crop.jpg --text kite --weight {weights}"))[0],
            first
        );
    }
    fs::remove_dir_all(sandbox.path("photos")).unwrap();
    fs::create_dir(sandbox.path("photos")).unwrap();
    sandbox.fail("add album photos --prune", &["no pictures", "mounted"]);
}

#[test]
fn a_reindex_makes_a_new_field_from_the_stored_paths() {
    let sandbox = with_photos();
    sandbox.succeed("add album photos --similar picture=image");
    sandbox.succeed("reindex album --similar parts=sub-image(from=picture)");
    sandbox.write("crop.jpg", view(3, 50, 80));
    assert_eq!(sandbox.keys("search album --near parts=crop.jpg -k 1"), json!(["photos/summer trip/c.jpeg"]));
    assert_eq!(sandbox.json("add album photos"), counts(0, 0, 3));
}

#[test]
fn a_caption_of_the_users_outlasts_a_change_of_the_file() {
    let sandbox = with_photos();
    sandbox.succeed("add album photos --similar picture=image");
    sandbox.write("caption.jsonl", r#"{"path": "photos/a.jpg", "caption": "grandmother"}"#);
    sandbox.succeed("add album caption.jsonl --update");
    sandbox.write("photos/a.jpg", view(4, 0, 120));
    assert_eq!(sandbox.json("add album photos"), counts(0, 1, 2));
    assert_eq!(sandbox.keys("search album --text grandmother"), json!(["photos/a.jpg"]));
}

#[test]
fn paths_come_from_lines_a_single_column_or_the_records_of_a_folder() {
    let sandbox = with_photos();
    sandbox.write("photos/x;y.jpg", view(7, 0, 60));
    sandbox.write("list.txt", "photos/x;y.jpg\nphotos/red_kite.JPG\n");
    sandbox.write("list.csv", "Scan\nphotos/x;y.jpg\nphotos/red_kite.JPG\n");
    sandbox.write("photos/stock.csv", "sku,scan\n0,a.jpg\n1,red_kite.JPG\n");
    for (index, arguments) in ["list.txt", "list.csv", "photos --key sku"].into_iter().enumerate() {
        assert_eq!(sandbox.json(&format!("add {index} {arguments} --similar scan=image")), counts(2, 0, 0));
        assert_eq!(sandbox.keys(&format!("search {index} --near scan=copy.jpg")), json!([1, 0]));
    }
    assert!(sandbox.run("add album photos --similar scan=image").2.contains("photos/stock.csv"));
    sandbox.fail("add ix list.csv --key Scan --similar look=image(from=Scan)", &["\"look\"", "ordinary field"]);
}

#[test]
fn a_reindex_loses_no_value_to_a_made_field() {
    let sandbox = with_photos();
    sandbox.write("rows.jsonl", r#"{"id": 1, "v": [0], "file": "copy.jpg", "scan": "photos/a.jpg"}"#);
    sandbox.succeed("add ix rows.jsonl --key id --similar v=l2 --similar file=levenshtein");
    let before = sandbox.contents("ix");
    sandbox.fail("reindex ix --similar v=image", &["key 1", "\"v\" would be lost"]);
    sandbox.fail("reindex ix --drop scan --similar look=image(from=scan)", &["\"scan\" cannot be dropped"]);
    assert_eq!(sandbox.contents("ix"), before);

    sandbox.succeed("reindex ix --similar file=image --similar look=sub-image(from=scan)");
    sandbox.succeed("reindex ix --similar look=image");
    for (field, source, file) in [("file", "file", "copy.jpg"), ("look", "scan", "photos/a.jpg")] {
        let hit = &sandbox.json(&format!("search ix --near {field}={file}"))["hits"][0];
        let path = sandbox.path(file).canonicalize().unwrap();
        assert_eq!([&hit["distance"], &hit["fields"][source]], [&json!(0.0), &json!(path)]);
    }
}

#[test]
fn a_changed_file_replaces_only_the_caption_that_it_gave() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("photos")).unwrap();
    let captions_after = |caption: &str| {
        // EXIF with one entry, the description, whose text follows it.
        let entry = [
            b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x0e\0\x02\0\0\0",
            &[caption.len() as u8 + 1][..],
            b"\0\0\0\x1a\0\0\0\0",
        ];
        let exif = [&entry.concat()[..], caption.as_bytes(), b"\0"].concat();
        let file = [&[0xff, 0xd8, 0xff, 0xe1, 0, exif.len() as u8 + 2], &exif[..], &view(1, 0, 30)[2..]].concat();
        ["photos/a.jpg", "photos/b.jpg"].iter().for_each(|name| sandbox.write(name, &file));
        sandbox.succeed("add album photos --similar picture=image");
        let documents = sandbox.json_lines("get album photos/a.jpg photos/b.jpg");
        serde_json::Value::from_iter(documents.iter().map(|document| document["fields"]["caption"].clone()))
    };
    assert_eq!(captions_after("A kite"), json!(["A kite", "A kite"]));
    sandbox.write("own.jsonl", r#"{"path": "photos/b.jpg", "caption": "Mine"}"#);
    sandbox.succeed("add album own.jsonl --update");
    assert_eq!(captions_after("A red kite"), json!(["A red kite", "Mine"]));
    assert_eq!(captions_after("     "), json!([null, "Mine"]));
    assert_eq!(captions_after("A kite again"), json!(["A kite again", "Mine"]));
    assert!(!sandbox.json("search album --text kite").to_string().contains('#'));
    // A record and a changed file in one call.
    sandbox.write("photos/a.jpg", view(2, 0, 30));
    sandbox.write("own.jsonl", r#"{"path": "photos/a.jpg", "caption": "Mine too"}"#);
    sandbox.succeed("add album own.jsonl photos --update");
    assert_eq!(sandbox.json("get album photos/a.jpg")["fields"]["caption"], "Mine too");
}

#[test]
#[cfg(unix)]
fn a_picture_goes_with_its_last_link_unless_it_was_added_itself() {
    let sandbox = with_photos();
    fs::create_dir(sandbox.path("best")).unwrap();
    for (link, file) in
        [("1", "a.jpg"), ("2", "a.jpg"), ("3", "red_kite.JPG"), ("4", "summer trip/c.jpeg"), ("5", "../copy.jpg")]
    {
        std::os::unix::fs::symlink(format!("../photos/{file}"), sandbox.path(&format!("best/{link}.jpg"))).unwrap();
    }
    assert_eq!(sandbox.json("add album best --similar picture=image")["added"], 4);
    sandbox.succeed("add album photos/red_kite.JPG");
    for (link, deleted) in [(1, 0), (2, 1), (3, 0), (4, 1)] {
        fs::remove_file(sandbox.path(&format!("best/{link}.jpg"))).unwrap();
        assert_eq!(sandbox.json("add album best --prune")["deleted"], deleted, "link {link}");
    }
    assert_eq!(sandbox.keys("search album --filter *"), json!(["best/3.jpg", "best/5.jpg"]));
}

#[test]
#[cfg(unix)]
fn pruning_spares_a_hidden_link_and_makes_a_repointed_one_anew() {
    let sandbox = with_photos();
    let link = |file: &str, link: &str| std::os::unix::fs::symlink(sandbox.path(file), sandbox.path(link)).unwrap();
    fs::create_dir_all(sandbox.path("best/.old")).unwrap();
    link("photos/red_kite.JPG", "best/.old/1.jpg");
    link("photos/a.jpg", "best/2.jpg");
    sandbox.succeed("add album best/.old --similar picture=image");
    assert_eq!(sandbox.json("add album best --prune")["deleted"], 0);

    fs::rename(sandbox.path("photos/a.jpg"), sandbox.path("photos/z.jpg")).unwrap();
    fs::remove_file(sandbox.path("best/2.jpg")).unwrap();
    link("photos/z.jpg", "best/2.jpg");
    assert_eq!(sandbox.json("add album best --prune")["deleted"], 1);
    assert_eq!(sandbox.json("get album best/2.jpg")["fields"]["name"], "2");
}
