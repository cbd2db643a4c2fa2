//! Searches by picture, from the command and over HTTP, and the pictures that are served.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use pivotry::extract::Picture;
use serde_json::json;

use super::client::Server;
use crate::sandbox::{Sandbox, hit_keys};

const WIDTH: usize = 320;
const HEIGHT: usize = 240;

/// The JPEG of some columns and rows of a picture of random boxes.
fn boxes(seed: u64, [left, top, width, height]: [usize; 4]) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut rows = vec![[[128; 3]; WIDTH]; HEIGHT];
    for _ in 0..250 {
        let (x, y, colour) = (random.usize(..WIDTH), random.usize(..HEIGHT), [(); 3].map(|()| random.u8(..)));
        let (across, down) = (random.usize(5..40), random.usize(5..40));
        rows.iter_mut().skip(y).take(down).for_each(|row| row[x..WIDTH.min(x + across)].fill(colour));
    }
    let pixels = rows[top..top + height].iter().flat_map(|row| row[left..left + width].as_flattened()).copied();
    Picture::from_rgb(width as u32, height as u32, pixels.collect()).unwrap().thumbnail(u32::MAX).unwrap()
}

fn whole(seed: u64) -> Vec<u8> {
    boxes(seed, [0, 0, WIDTH, HEIGHT])
}

fn album(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("photos")).unwrap();
    (0..4).for_each(|seed| sandbox.write(&format!("photos/{seed}.jpg"), whole(seed)));
    sandbox.succeed(&format!("add ix photos {flags}"));
    sandbox
}

#[test]
fn a_picture_comes_as_a_path_to_the_command_and_as_bytes_to_the_server() {
    let sandbox = album("--similar picture=image");
    sandbox.write("copy.jpg", Picture::decode(&whole(2)).unwrap().thumbnail(200).unwrap());
    let printed = sandbox.json("search ix --near picture=copy.jpg");
    assert_eq!(printed["hits"][0]["key"], json!("photos/2.jpg"));
    assert!(printed["hits"][0]["fields"]["picture"].as_str().unwrap().ends_with("/photos/2.jpg"));
    sandbox.write("photos/list.txt", "3.jpg\ncopy.jpg\n");
    let answers = sandbox.json_lines("search ix --queries picture=photos/list.txt -k 1");
    assert!(answers.iter().map(hit_keys).eq([json!(["photos/3.jpg"]), json!(["photos/2.jpg"])]));
    sandbox.write("bad.txt", "copy.jpg\nbad.txt\n");
    sandbox.fail("search ix --queries picture=bad.txt", &["bad.txt: line 2", "cannot read the picture"]);
    sandbox.fail("search ix --near picture=absent.jpg", &["absent.jpg"]);

    let server = Server::start(&sandbox, "ix");
    let search = |picture| server.post("search", json!({"near": {"picture": picture}}));
    assert_eq!(
        search(json!({"base64": BASE64_STANDARD.encode(fs::read(sandbox.path("copy.jpg")).unwrap())})).json(),
        printed
    );
    search(json!(sandbox.path("copy.jpg"))).fails(400, "base64");
    search(json!({"base64": "abcd"})).fails(400, "cannot read the picture");
    search(json!({"base64": "?"})).fails(400, "base64");
    let vector = server.get("get?key=photos/1.jpg").json()["fields"]["picture#objects"].take();
    assert_eq!(sandbox.keys(&format!("search ix --near picture={vector} -k 1")), json!(["photos/1.jpg"]));
    assert_eq!(search(vector).json()["hits"][0]["distance"], json!(0.0));
}

#[test]
fn a_crop_finds_its_original_and_only_that_passes_the_check() {
    let sandbox = album("--similar picture=sub-image");
    let crop = boxes(2, [120, 60, 160, 120]);
    sandbox.write("crop.jpg", &crop);
    let printed = sandbox.json("search ix --near picture=crop.jpg");
    let scores = |answer: &serde_json::Value| [0, 1].map(|rank| answer["hits"][rank]["score"].as_f64().unwrap() > 0.0);
    assert_eq!((&printed["hits"][0]["key"], scores(&printed)), (&json!("photos/2.jpg"), [true, false]));
    sandbox.write("list.txt", "crop.jpg");
    assert_eq!(sandbox.json("search ix --queries picture=list.txt"), printed);
    let server = Server::start(&sandbox, "ix");
    assert_eq!(
        server.post("search", json!({"near": {"picture": {"base64": BASE64_STANDARD.encode(&crop)}}})).json(),
        printed
    );

    sandbox.succeed("add ix crop.jpg");
    let liked = sandbox.json("search ix --like crop.jpg");
    assert_eq!((&liked["hits"][0]["key"], scores(&liked)), (&json!("photos/2.jpg"), [true, false]));
    assert_eq!(sandbox.keys("search ix --like crop.jpg --dislike photos/0.jpg -k 1"), json!(["photos/2.jpg"]));
    sandbox.fail("search ix --like crop.jpg --offset 500", &["raise --candidates to 510"]);
}

#[test]
fn only_pixels_of_indexed_pictures_are_served() {
    let sandbox = Sandbox::new();
    let [first, second] = [whole(0), boxes(1, [0, 0, 100, 200])];
    sandbox.write("a.jpg", [&first[..], b"a private trailer"].concat());
    sandbox.write("b.jpg", second);
    sandbox.write("private.jpg", whole(2));
    sandbox
        .write("r.jsonl", r#"{"id": 1, "scan": ["a.jpg", "b.jpg"]} {"id": 2, "scan": "b.jpg", "note": "private.jpg"}"#);
    sandbox.succeed("add ix r.jsonl --key id --similar scan=image");
    let server = Server::start(&sandbox, "ix --allow-writes");
    let size = |query: &str| {
        let reply = server.get(&format!("picture?{query}"));
        assert!(reply.head.contains("image/jpeg") && !reply.body.array_windows().any(|word| word == b"private"));
        Picture::decode(&reply.body).map(|picture| [picture.width(), picture.height()]).unwrap()
    };
    assert_eq!(
        [size("key=1&size=4096"), size("key=1&size=80"), size("key=1&page=1&size=80")],
        [[320, 240], [80, 60], [40, 80]]
    );
    server.get("picture?key=1&page=2").fails(404, "has 2");
    server.get("picture?key=2&field=note").fails(404, "no such picture");
    server.get("picture?key=1&size=5000").fails(400, "4096");

    let (private, before) = (sandbox.path("private.jpg"), sandbox.contents("ix"));
    let mut stored = server.get("get?key=2").json()["fields"].take();
    for record in [
        json!({"id": 3, "scan": private}),
        json!({"id": 2, "scan": [stored["scan"], private]}),
        json!({"id": 2, "scan": private, "scan#objects": stored["scan#objects"]}),
    ] {
        for path in ["upsert", "update"] {
            server.post(path, json!({"records": [record]})).fails(400, "cannot set");
        }
    }
    assert_eq!(sandbox.contents("ix"), before);
    stored["note"] = json!("changed");
    server.post("upsert", json!({"records": [stored]})).json();
    assert_eq!((server.get("get?key=2").json()["fields"].take(), size("key=2")), (stored, [100, 200]));

    sandbox.write("b.jpg", first);
    assert_eq!(size("key=2"), [320, 240]);
    sandbox.write("b.jpg", "a secret");
    server.get("picture?key=2").fails(404, "cannot read the picture");
    fs::remove_file(sandbox.path("b.jpg")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(private, sandbox.path("b.jpg")).unwrap();
    assert_eq!(server.get("picture?key=2").status, 404);
}
