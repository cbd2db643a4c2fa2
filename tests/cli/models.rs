//! Fields that a neural model makes.

#[path = "../models/mock_hub.rs"]
mod mock_hub;
#[expect(dead_code, reason = "the engine's tests use the rest")]
#[path = "../models/tiny.rs"]
mod tiny;

use pivotry::extract::Model;
use serde_json::json;

use self::mock_hub::MockHub;
use crate::sandbox::Sandbox;

const NOTES: [&str; 3] = ["a blue kettle", "steel teapots", "water boils"];

fn with_model_and_notes() -> Sandbox {
    let sandbox = Sandbox::new();
    tiny::sentence_model(&sandbox.path("tiny"), 1);
    sandbox.write("notes.jsonl", NOTES.map(|text| json!({"text": text}).to_string()).join("\n"));
    sandbox
}

/// Every note's distance from a word is that of their vectors under the model as it is now.
#[track_caller]
fn assert_distances_are_the_models(sandbox: &Sandbox) {
    let model = Model::open(sandbox.path("tiny").to_str().unwrap()).unwrap();
    let (query, notes) = (model.of_sentences(&["teapot"]).unwrap(), model.of_sentences(&NOTES).unwrap());
    let answer = sandbox.json("search ix --near text=teapot");
    assert_eq!(answer["hits"].as_array().unwrap().len(), NOTES.len());
    for hit in answer["hits"].as_array().unwrap() {
        let note = hit["key"].as_u64().unwrap() as usize;
        let cosine: f32 = query[0].iter().zip(&notes[note]).map(|(left, right)| left * right).sum();
        assert!((hit["distance"].as_f64().unwrap() - f64::from(1.0 - cosine)).abs() < 1e-5, "{hit}");
        assert_eq!(hit["fields"]["text"], NOTES[note]);
    }
}

#[test]
fn words_find_sentences_by_the_model_that_made_the_field() {
    let sandbox = with_model_and_notes();
    sandbox.succeed("add ix notes.jsonl --similar text=model(tiny)");
    assert_distances_are_the_models(&sandbox);
    sandbox.write("queries.txt", "teapot\nkettle\n");
    assert_eq!(sandbox.json("eval ix --queries text=queries.txt --recall 0.9")["queries"], 2);

    tiny::sentence_model(&sandbox.path("tiny"), 2);
    sandbox.fail("search ix --near text=teapot", &["its files have changed"]);
    sandbox.succeed("search ix --like 0");
    sandbox.succeed("reindex ix --similar text=model(tiny)");
    assert_distances_are_the_models(&sandbox);
}

#[test]
fn the_environment_names_the_hub_the_token_and_the_cache() {
    let sandbox = with_model_and_notes();
    let hub = MockHub::start(&sandbox.path("tiny"));
    hub.state.lock().unwrap().token = Some("sesame");
    let succeeds = |call: &str, offline: &str| {
        let mut command = sandbox.command(call);
        command.env("HF_ENDPOINT", &hub.endpoint).env("HF_HOME", sandbox.path("home")).env_remove("HF_HUB_CACHE");
        command.env("HF_TOKEN", "sesame").env("HF_HUB_OFFLINE", offline).output().unwrap().status.success()
    };
    let add = "add ix notes.jsonl --similar text=model(acme/tiny)";
    assert!(!succeeds(add, "1") && hub.requests().is_empty());
    assert!(succeeds(add, "0") && !hub.requests().is_empty());
    assert!(sandbox.path("home/hub/models--acme--tiny/refs/main").is_file());
    assert!(succeeds("search ix --near text=tea", "") && hub.requests().is_empty());
}
