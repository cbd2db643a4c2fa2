use std::fs;
use std::path::Path;

use pivotry::extract::{Extractor, Model, Picture};
use pivotry::{Medium, Object, Recipe, Similarity};
use serde_json::json;
use tempfile::tempdir;

use crate::tiny::{self, edit};
use crate::{digest, open};

#[track_caller]
fn assert_refused(folder: &Path, cause: &str) {
    let message = Model::open(folder.to_str().unwrap()).unwrap_err().to_string();
    assert!(message.starts_with(&format!("model {folder:?}: ")) && message.contains(cause), "{message}");
}

#[test]
fn other_sentence_models_are_refused_by_what_differs() {
    for (file, changes, cause) in [
        ("config.json", json!({"model_type": "mpnet"}), "its architecture is the transformers library's \"mpnet\""),
        ("config.json", json!({"model_type": null}), "its architecture is not named in config.json"),
        ("config.json", json!({"position_embedding_type": "relative_key"}), "position_embedding_type \"relative_key\""),
        ("config.json", json!({"num_attention_heads": 0}), "0 heads on 12 values"),
        ("config.json", json!({"hidden_act": "geglu"}), "config.json: unknown variant `geglu`"),
        ("config.json", json!({"num_hidden_layers": 1_000_000_000}), "encoder.layer.2."),
        ("config.json", json!({"vocab_size": 15}), "model.safetensors: shape mismatch for embeddings.word_embeddings"),
        ("1_Pooling/config.json", json!({"pooling_mode_cls_token": true}), "not by [\"cls_token\", \"mean_tokens\"]"),
        ("sentence_bert_config.json", json!({"max_seq_length": 1}), "a limit of 1 tokens"),
    ] {
        let folder = tempdir().unwrap();
        tiny::sentence_model(folder.path(), 1);
        edit(folder.path(), file, changes);
        assert_refused(folder.path(), cause);
    }
    let folder = tempdir().unwrap();
    let folder = folder.path();
    tiny::sentence_model(folder, 1);
    tiny::write_modules(folder, &[("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Dense", "Dense")]);
    assert_refused(folder, "the modules [\"Transformer\", \"Pooling\", \"Dense\"]");
    tiny::write_modules(folder, &[("", "Transformer"), ("..", "Pooling")]);
    assert_refused(folder, "it names \"../config.json\", which is no file of the model");
    fs::remove_file(folder.join("modules.json")).unwrap();
    assert_refused(folder, "it is a bare BERT");
}

#[test]
fn other_picture_models_are_refused_by_what_differs() {
    let square = |size: [usize; 3], share: f64| {
        let (mean, deviation) = (tiny::MEAN, tiny::DEVIATION);
        json!({"input_size": size, "interpolation": "bicubic", "crop_pct": share, "mean": mean, "std": deviation})
    };
    for (changes, cause) in [
        (json!({"architecture": "resnet50d"}), "its architecture is timm's \"resnet50d\"; pivotry runs"),
        (json!({"architecture": "resnet34"}), "layer1.2.conv1.weight"),
        (json!({"architecture": "resnet26"}), "layer1.0.conv1 has the shape [4, 4, 3, 3], not [_, 4, 1, 1]"),
        (json!({"global_pool": "max"}), "the global_pool \"max\""),
        (json!({"model_args": {"output_stride": 16}}), "model_args"),
        (json!({"pretrained_cfg": square([3, 0, 0], 1.0)}), "the input_size [3, 0, 0]"),
        (json!({"pretrained_cfg": square([3, 36, 36], 1.5)}), "the crop_pct 1.5"),
    ] {
        let folder = tempdir().unwrap();
        tiny::resnet(folder.path(), "resnet18", 1);
        edit(folder.path(), "config.json", changes);
        assert_refused(folder.path(), cause);
    }
}

#[test]
fn missing_and_damaged_files_are_named() {
    let folder = tempdir().unwrap();
    let (folder, weights) = (folder.path(), folder.path().join("model.safetensors"));
    assert_refused(folder, "it has no file config.json");
    tiny::resnet(folder, "resnet18", 1);
    let whole = fs::read(&weights).unwrap();
    for length in [0, 100, whole.len() - 1] {
        fs::write(&weights, &whole[..length]).unwrap();
        assert_refused(folder, "model.safetensors: ");
    }
    fs::remove_file(&weights).unwrap();
    assert_refused(folder, "it has no file model.safetensors");
    fs::File::options().append(true).open(folder.join("config.json")).unwrap().set_len(65 << 20).unwrap();
    assert_refused(folder, "config.json must be a regular file of at most 64 MiB");
}

#[test]
fn a_model_takes_only_its_own_medium() {
    let (pictures, sentences) = (tempdir().unwrap(), tempdir().unwrap());
    tiny::resnet(pictures.path(), "resnet18", 1);
    tiny::sentence_model(sentences.path(), 1);
    let error = open(pictures.path()).of_sentences(&["tea"]).unwrap_err();
    assert!(error.to_string().ends_with("it describes pictures, not sentences"));
    let error = open(sentences.path()).of_picture(&Picture::from_rgb(1, 1, vec![0; 3]).unwrap()).unwrap_err();
    assert!(error.to_string().ends_with("it describes sentences, not pictures"));
}

#[test]
fn the_recipe_has_the_whole_path_and_a_digest_of_weights_and_settings() {
    let (here, there) = (tempdir().unwrap(), tempdir().unwrap());
    let (here, there) = (here.path(), there.path());
    tiny::sentence_model(here, 1);
    tiny::sentence_model(there, 1);
    let first = digest(&open(there));
    let name = here.canonicalize().unwrap().to_str().unwrap().to_owned();
    let expected = Recipe::Model { name, digest: first.clone(), medium: Medium::Sentences };
    assert_eq!(open(&here.join("1_Pooling/..")).recipe(), expected);

    tiny::sentence_model(here, 2);
    assert_ne!(digest(&open(here)), first);
    edit(there, "sentence_bert_config.json", json!({"max_seq_length": 9}));
    assert_ne!(digest(&open(there)), first);
}

#[test]
fn a_field_takes_only_the_model_that_made_it() {
    let folder = tempdir().unwrap();
    tiny::resnet(folder.path(), "resnet18", 1);
    let (model, picture) = (open(folder.path()), Picture::from_rgb(1, 1, vec![9, 99, 199]).unwrap());
    let field = Extractor::model(folder.path().to_str().unwrap()).unwrap().similarity();
    assert_eq!(field, Similarity::cosine(10).with_recipe(model.recipe()));
    let objects = Extractor::of(&field).unwrap().unwrap().of_picture(&picture).unwrap();
    assert_eq!(objects, [Object::from(model.of_picture(&picture).unwrap())]);

    tiny::resnet(folder.path(), "resnet18", 2);
    assert!(Extractor::of(&field).unwrap_err().to_string().contains("its files have changed since it made the field"));
}
