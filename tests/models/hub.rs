use std::fs;
use std::path::Path;

use pivotry::extract::{Hub, Model};
use pivotry::{Medium, Recipe};
use tempfile::{TempDir, tempdir};

use crate::mock_hub::{COMMIT, MockHub, NAME};
use crate::{digest, open, tiny};

/// The folder holds the `published` model, and then the `cache`.
fn publish() -> (TempDir, MockHub, Hub) {
    let folder = tempdir().unwrap();
    tiny::sentence_model(&folder.path().join("published"), 1);
    let mock = MockHub::start(&folder.path().join("published"));
    let hub = Hub { endpoint: mock.endpoint.clone(), cache: folder.path().join("cache"), token: None, offline: false };
    (folder, mock, hub)
}

fn refusal(name: &str, hub: &Hub) -> String {
    Model::open_with(name, hub).unwrap_err().to_string()
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn a_model_is_fetched_once_from_one_commit() {
    let (folder, mock, hub) = publish();
    assert!(refusal(NAME, &Hub { offline: true, ..hub.clone() }).ends_with("and HF_HUB_OFFLINE is set"));
    assert!(mock.requests().is_empty());

    let (fetched, local) = (Model::open_with(NAME, &hub).unwrap(), open(&folder.path().join("published")));
    let expected = Recipe::Model { name: NAME.to_owned(), digest: digest(&local), medium: Medium::Sentences };
    assert_eq!(fetched.recipe(), expected);
    assert_eq!(fetched.of_sentences(&["tea"]).unwrap(), local.of_sentences(&["tea"]).unwrap());
    let unpinned = Vec::from_iter(mock.requests().into_iter().filter(|path| path.contains("/main/")));
    assert_eq!(unpinned, ["/acme/tiny/resolve/main/config.json"]);
    assert_eq!(fs::read_to_string(hub.cache.join("models--acme--tiny/refs/main")).unwrap(), COMMIT);

    for (name, offline) in [(NAME, false), (NAME, true), (&format!("{NAME}@{COMMIT}"), true)] {
        assert_eq!(digest(&Model::open_with(name, &Hub { offline, ..hub.clone() }).unwrap()), digest(&local));
    }
    assert!(mock.requests().is_empty());
    Model::open_with("acme/tiny@v2", &hub).unwrap();
    assert_eq!(mock.requests(), ["/acme/tiny/resolve/v2/config.json", "/files/config.json"]);
}

#[test]
fn a_download_that_breaks_off_leaves_nothing_and_is_taken_up_again() {
    let (folder, mock, hub) = publish();
    mock.state.lock().unwrap().breaks_off = true;
    assert!(refusal(NAME, &hub).contains("cannot fetch model.safetensors: "));
    let kept = names_in(&hub.cache.join("models--acme--tiny/snapshots").join(COMMIT));
    assert_eq!(kept, ["1_Pooling", "config.json", "modules.json", "sentence_bert_config.json", "tokenizer.json"]);

    *mock.state.lock().unwrap() = Default::default();
    assert_eq!(digest(&Model::open_with(NAME, &hub).unwrap()), digest(&open(&folder.path().join("published"))));
    assert!(mock.requests().iter().all(|path| path.ends_with("/model.safetensors")));
}

#[test]
fn a_private_model_needs_the_token() {
    let (_folder, mock, hub) = publish();
    mock.state.lock().unwrap().token = Some("sesame");
    assert!(
        refusal(NAME, &hub).ends_with("the hub answers 401; check the name, and set HF_TOKEN if the model is private")
    );
    assert_eq!(Model::open_with(NAME, &Hub { token: Some("sesame".to_owned()), ..hub }).unwrap().width(), tiny::WIDTH);
}

#[test]
fn another_architecture_is_refused_before_its_weights_are_fetched() {
    let (folder, mock, hub) = publish();
    tiny::edit(&folder.path().join("published"), "config.json", serde_json::json!({"model_type": "t5"}));
    assert!(refusal(NAME, &hub).contains("\"t5\""));
    assert!(mock.requests().iter().all(|path| path.ends_with("/config.json")));
}

#[test]
fn no_name_or_answer_leads_out_of_the_cache() {
    let (folder, mock, hub) = publish();
    let paths = ["", "tiny", "../tiny", "acme/..", "acme/tiny/more", "/acme/tiny", "acme\\..\\x/y", "acme/", "a--b/c"];
    for name in paths.into_iter().chain(["acme/tiny@..", "acme/tiny@../../x", "acme/tiny@", "acme/tiny?x", "acme/%2e"])
    {
        assert!(refusal(name, &hub).contains("neither a folder nor a name on a model hub"), "{name}");
    }
    assert!(mock.requests().is_empty());
    assert!(refusal("acme/other", &hub).contains("neither a folder nor a model with a config.json on http://127."));
    mock.state.lock().unwrap().commit = Some("../../../outside");
    assert!(refusal(NAME, &hub).ends_with("does not name its commit"));
    assert_eq!(names_in(folder.path()), ["published"]);
}
