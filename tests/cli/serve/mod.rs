//! `pivotry serve`

pub mod client;
mod guards;
mod pictures;
mod writes;

use serde_json::{Value, json};

use self::client::Server;
use crate::hybrid::shop;
use crate::sandbox::{Sandbox, hit_keys, points_on_a_line};

#[test]
fn every_kind_of_search_gives_what_the_command_gives() {
    let sandbox = shop();
    let server = Server::start(&sandbox, "ix");
    let near = json!({"v": [0, 0]});
    let cases = [
        ("--near v=[0,0] -k 2 --offset 1 --exact", json!({"near": near, "k": 2, "offset": 1, "exact": true})),
        ("--near name=ketle --fields name,v", json!({"near": {"name": "ketle"}, "fields": ["name", "v"]})),
        (
            "--near v=[[1,0],[9,0]] --match votes --votes 1",
            json!({"near": {"v": [[1, 0], [9, 0]]}, "match": "votes", "votes": 1}),
        ),
        ("--like 2 --dislike 1 --like-field v", json!({"like": [2], "dislike": ["1"], "like_field": ["v"]})),
        ("--text water --snippets", json!({"text": "water", "snippets": true})),
        ("--near v=[0,0] --text water --weight text=3", json!({"near": near, "text": "water", "weight": {"text": 3}})),
        (
            "--near v=[0,0] --near name=pan --fuse distances",
            json!({"near": {"v": [0, 0], "name": "pan"}, "fuse": "distances"}),
        ),
        ("--filter brand:bolt --facet brand", json!({"filter": "brand:bolt", "facet": ["brand"]})),
        ("--near v=[0,0] --radius 2.5 --recall 0.99", json!({"near": near, "radius": 2.5, "recall": 0.99})),
        ("--near v=[0,0] --group-by brand", json!({"near": near, "group_by": "brand"})),
        ("--near v=[0,0] --distinct name=2", json!({"near": near, "distinct": {"field": "name", "distance": 2}})),
        ("--near v=[0,0] --rerank name=pans", json!({"near": near, "rerank": {"field": "name", "value": "pans"}})),
    ];
    let printed = Vec::from_iter(cases.iter().map(|(flags, _)| sandbox.json(&format!("search ix {flags}"))));
    assert_eq!(hit_keys(&printed[0]), json!([2, 3]));
    for ((flags, question), printed) in cases.iter().zip(&printed) {
        assert_eq!(server.post("search", question).json(), *printed, "{flags}");
    }
    let searches = Vec::from_iter(cases.iter().map(|case| &case.1));
    assert_eq!(server.post("batch", json!({"searches": searches})).json(), json!({"answers": printed}));
    assert_eq!(server.get("get?key=3").json(), sandbox.json("get ix 3"));
    assert_eq!(server.get("stats").json(), sandbox.json("stats ix"));
}

#[test]
fn a_bad_request_gets_its_cause_and_a_fitting_status() {
    let sandbox = Sandbox::with_index(&points_on_a_line(150));
    let server = Server::start(&sandbox, "ix --max-k 100");
    let deep = format!(r#"{{"near": {{"v": {}{}}}}}"#, "[".repeat(20_000), "]".repeat(20_000));
    for (body, status, words) in [
        ("{}", 400, "nothing to search for; give `near`, `like`"),
        ("[]", 400, "a JSON object"),
        (r#"{"text": "a"} {}"#, 400, "trailing"),
        (r#"{"txt": "a"}"#, 400, "unknown field `txt`"),
        (r#"{"queries": {"v": "first.jsonl"}}"#, 400, "unknown field `queries`"),
        (r#"{"text": "a", "k": -1}"#, 400, "k: invalid value"),
        (r#"{"text": "a", "k": 0}"#, 400, "`k` must be at least 1"),
        (r#"{"text": "a", "k": 101}"#, 400, "at most 100"),
        (r#"{"text": "a", "offset": 18446744073709551615}"#, 400, "at most 1000"),
        (r#"{"text": "a", "like_field": ["v"]}"#, 400, "`like_field` needs `like`"),
        (r#"{"near": {"v": [0, 0]}, "radius": 120}"#, 400, "more than 100 documents"),
        (r#"{"near": {"v": [1]}}"#, 400, "takes 2"),
        (r#"{"near": {"w": [1, 2]}}"#, 400, "no similarity field \"w\""),
        (&deep, 400, "array of numbers"),
        (r#"{"filter": "(id:1"}"#, 400, "filter"),
        (r#"{"filter": "colour:red"}"#, 400, "colour"),
        (r#"{"like": [1.5]}"#, 400, "like: [0]: a key is"),
        (r#"{"like": [777]}"#, 404, "777"),
        (r#"{"like": [1], "deadline": 1e-9}"#, 504, "deadline of 1ns"),
    ] {
        server.post("search", body).fails(status, words);
    }
    server.post("batch", json!({"searches": [{"like": [1]}, {"like": [777]}]})).fails(404, "searches[1]");
    server.post("batch", json!({"searches": vec![json!({}); 1001]})).fails(400, "at most 1000");
    server.get("get?key=777").fails(404, "777");
    server.get("get?key=a").fails(400, "integers");
    server.get("get").fails(400, "key");
    server.get("picture?key=1").fails(404, "no such picture");
    server.get("search").fails(405, "GET");
    server.send("POST /", &[], "").fails(405, "POST");
    server.get("other").fails(404, "/api/other");
    let within = server.post("search", json!({"near": {"v": [0, 0]}, "radius": 99, "fields": []})).json();
    assert_eq!(hit_keys(&within), Value::from_iter(0..100));
}

#[test]
fn the_next_request_sees_a_commit_and_a_new_field() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    let server = Server::start(&sandbox, "ix --allow-writes");
    let nearest = |near| hit_keys(&server.post("search", json!({"near": near, "k": 1})).json());
    assert_eq!(nearest(json!({"v": [9, 0]})), json!([2]));
    sandbox.write("more.jsonl", r#"{"id": 9, "v": [9, 0], "word": "nine"}"#);
    sandbox.succeed("add ix more.jsonl --similar word=levenshtein");
    assert_eq!([nearest(json!({"v": [9, 0]})), nearest(json!({"word": "mine"}))], [json!([9]), json!([9])]);
}

#[test]
fn the_description_has_every_route_and_every_flag() {
    let sandbox = shop();
    let server = Server::start(&sandbox, "ix");
    let description = server.get("openapi.json").json();
    let paths = description["paths"].as_object().unwrap();
    let names = ["search", "batch", "get", "picture", "stats", "about", "upsert", "update", "delete"];
    assert!(paths.keys().eq(&names.map(|name| format!("/api/{name}"))));
    for reference in description.to_string().split(r##""$ref":"#"##).skip(1) {
        assert!(description.pointer(reference.split('"').next().unwrap()).is_some(), "{reference}");
    }
    let schemas = &description["components"]["schemas"];
    let help = sandbox.succeed("search --help");
    for (name, property) in schemas["Question"]["properties"].as_object().unwrap() {
        assert!(help.contains(&format!("-{}", name.replace('_', "-"))), "{name}");
        assert!(!property["description"].as_str().unwrap().contains("--"), "{property}");
    }
    let answer = server.post("search", json!({"near": {"v": [3, 0]}, "text": "water", "snippets": true})).json();
    let hits = answer["hits"].as_array().unwrap();
    assert!(
        hits.iter()
            .flat_map(|hit| hit.as_object().unwrap().keys())
            .all(|key| schemas["Hit"]["properties"][key].is_object())
    );
    assert_eq!(paths["/api/picture"]["get"]["parameters"][0]["required"], json!(true));
}
