use std::f64::consts::TAU;
use std::fs;

use serde_json::json;
use tempfile::tempdir;

use crate::tiny::{self, HEADS, LAYERS, MOST_TOKENS, WIDTH, WORDS, Weights};
use crate::{difference, open};

/// A row for each token.
type States = Vec<Vec<f64>>;

fn row(weights: &Weights, name: &str, row: usize) -> Vec<f64> {
    let (shape, values) = &weights.0[name];
    values.chunks(*shape.last().unwrap()).nth(row).unwrap().iter().map(|&value| value.into()).collect()
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn sum(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(left, right)| left + right).collect()
}

fn linear(weights: &Weights, name: &str, input: &[f64]) -> Vec<f64> {
    let biases = row(weights, &format!("{name}.bias"), 0).into_iter().enumerate();
    biases.map(|(output, bias)| bias + dot(&row(weights, &format!("{name}.weight"), output), input)).collect()
}

fn norm(weights: &Weights, name: &str, input: &[f64]) -> Vec<f64> {
    let [scale, shift] = ["weight", "bias"].map(|part| row(weights, &format!("{name}.LayerNorm.{part}"), 0));
    let centred = sum(input, &[-input.iter().sum::<f64>() / WIDTH as f64; WIDTH]);
    let deviation = (dot(&centred, &centred) / WIDTH as f64).sqrt();
    (0..WIDTH).map(|at| centred[at] / deviation * scale[at] + shift[at]).collect()
}

/// The value times the normal distribution's integral, by the midpoint rule.
fn gelu(value: f64) -> f64 {
    let step = value / 300.0;
    let area: f64 = (0..300).map(|at| (-((f64::from(at) + 0.5) * step).powi(2) / 2.0).exp() * step).sum();
    value * (0.5 + area / TAU.sqrt())
}

fn plain_layer(weights: &Weights, layer: usize, states: &States) -> States {
    let name = |part: &str| format!("encoder.layer.{layer}.{part}");
    let [queries, keys, values] = ["query", "key", "value"].map(|part| -> States {
        states.iter().map(|state| linear(weights, &name(&format!("attention.self.{part}")), state)).collect()
    });
    let output = |part: &str, inner: &[f64], input: &[f64]| {
        norm(weights, &name(part), &sum(&linear(weights, &name(&format!("{part}.dense")), inner), input))
    };
    let head_width = WIDTH / HEADS;
    let next = |(state, query): (&Vec<f64>, &Vec<f64>)| {
        let attended = Vec::from_iter((0..WIDTH).map(|at| {
            let head = at / head_width * head_width;
            let score = |key: &Vec<f64>| dot(&query[head..][..head_width], &key[head..]) / (head_width as f64).sqrt();
            let shares = Vec::from_iter(keys.iter().map(|key| score(key).exp()));
            dot(&shares, &Vec::from_iter(values.iter().map(|value| value[at]))) / shares.iter().sum::<f64>()
        }));
        let state = output("attention.output", &attended, state);
        let inner = Vec::from_iter(linear(weights, &name("intermediate.dense"), &state).into_iter().map(gelu));
        output("output", &inner, &state)
    };
    states.iter().zip(&queries).map(next).collect()
}

fn plain_states(weights: &Weights, pieces: &str) -> States {
    let embedding = |name: &str, at| row(weights, &format!("embeddings.{name}_embeddings.weight"), at);
    let pieces = ["[CLS]"].into_iter().chain(pieces.split_whitespace()).chain(["[SEP]"]);
    let states = pieces.enumerate().map(|(place, piece)| {
        let word = embedding("word", WORDS.iter().position(|&word| word == piece).unwrap());
        norm(weights, "embeddings", &sum(&sum(&word, &embedding("position", place)), &embedding("token_type", 0)))
    });
    (0..LAYERS).fold(states.collect(), |states, layer| plain_layer(weights, layer, &states))
}

fn by_column(states: &States, join: fn(f64, f64) -> f64) -> Vec<f64> {
    (0..WIDTH).map(|at| states.iter().map(|state| state[at]).reduce(join).unwrap()).collect()
}

fn unit_mean(weights: &Weights, pieces: &str) -> Vec<f64> {
    let total = by_column(&plain_states(weights, pieces), |left, right| left + right);
    total.iter().map(|value| value / dot(&total, &total).sqrt()).collect()
}

#[test]
fn sentences_of_mixed_lengths_get_what_plain_loops_give_each_alone() {
    let folder = tempdir().unwrap();
    let weights = tiny::sentence_model(folder.path(), 5);
    let cases = [
        ("A blue kettle boils water.", "a blue kettle boils water ."),
        ("", ""),
        ("TEAPOTS", "tea ##pot ##s"),
        ("steel žába kettle", "steel [UNK] kettle"),
        ("a kettle. a teapot. a blue steel kettle", "a kettle . a tea ##pot . a"),
    ];
    let expected = cases.map(|(_, pieces)| unit_mean(&weights, pieces));
    // Enough for several batches.
    let sentences = cases.map(|(sentence, _)| sentence).repeat(40);
    let model = open(folder.path());
    let found = model.of_sentences(&sentences).unwrap();
    assert_eq!((found.len(), model.width()), (sentences.len(), WIDTH));
    for ((found, expected), sentence) in found.iter().zip(expected.iter().cycle()).zip(sentences) {
        assert!(difference(found, expected) < 1e-5, "{sentence:?}: {}", difference(found, expected));
    }
    assert!(model.of_sentences(&[]).unwrap().is_empty());
}

#[test]
fn pooling_and_scaling_are_the_models_own() {
    let folder = tempdir().unwrap();
    let states = plain_states(&tiny::sentence_model(folder.path(), 5), "blue tea");
    tiny::write_modules(folder.path(), &[("", "Transformer"), ("pool", "Pooling")]);
    let mean = by_column(&states, |left, right| left + right).iter().map(|sum| sum / 4.0).collect();
    for (pooling, expected) in [
        (json!({"pooling_mode_cls_token": true, "include_prompt": true}), states[0].clone()),
        (json!({"pooling_mode_max_tokens": true, "pooling_mode_mean_tokens": false}), by_column(&states, f64::max)),
        (json!({"pooling_mode": "mean"}), mean),
    ] {
        tiny::write(folder.path(), "pool/config.json", pooling.clone());
        let found = open(folder.path()).of_sentences(&["blue tea"]).unwrap();
        assert!(difference(&found[0], &expected) < 1e-5, "{pooling}");
    }
}

#[test]
fn a_long_text_is_cut_at_the_models_limit() {
    let folder = tempdir().unwrap();
    let weights = tiny::sentence_model(folder.path(), 5);
    // A letter of two bytes lies across the end of the first 64 KiB.
    let text = "tea ".repeat(50) + "." + &"é".repeat(40_000);
    let keeps = |tokens: usize| {
        let found = open(folder.path()).of_sentences(&[&text]).unwrap();
        difference(&found[0], &unit_mean(&weights, &"tea ".repeat(tokens - 2))) < 1e-5
    };
    assert!(keeps(MOST_TOKENS));
    fs::remove_file(folder.path().join("sentence_bert_config.json")).unwrap();
    for (limit, kept) in [(7.0, 7), (1e30, 16)] {
        tiny::write(folder.path(), "tokenizer_config.json", json!({"model_max_length": limit}));
        assert!(keeps(kept), "{limit}");
    }
}

#[test]
fn a_default_prompt_goes_before_each_sentence() {
    let folder = tempdir().unwrap();
    let weights = tiny::sentence_model(folder.path(), 5);
    let prompts = json!({"prompts": {"query": "water. ", "other": null}, "default_prompt_name": "query"});
    tiny::write(folder.path(), "config_sentence_transformers.json", prompts);
    let found = open(folder.path()).of_sentences(&["kettle"]).unwrap();
    assert!(difference(&found[0], &unit_mean(&weights, "water . kettle")) < 1e-5);
}
