//! Writes tiny models with seeded weights, in the files that timm and sentence-transformers publish.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Map, Value, json};

pub const WORDS: [&str; 14] =
    ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "blue", "steel", "kettle", "tea", "##pot", "##s", "boils", "water", "."];
pub const WIDTH: usize = 12;
pub const HEADS: usize = 3;
pub const LAYERS: usize = 2;
pub const MOST_TOKENS: usize = 10;
pub const SIDE: usize = 36;
pub const MEAN: [f64; 3] = [0.5, 0.4, 0.45];
pub const DEVIATION: [f64; 3] = [0.2, 0.25, 0.3];

/// Each tensor's shape and values.
pub struct Weights(pub BTreeMap<String, (Vec<usize>, Vec<f32>)>, fastrand::Rng);

impl Weights {
    fn new(seed: u64) -> Self {
        Self(BTreeMap::new(), fastrand::Rng::with_seed(seed))
    }

    fn draw(&mut self, name: String, shape: &[usize], centre: f32, reach: f32) {
        let values =
            (0..shape.iter().product::<usize>()).map(|_| centre + reach * (2.0 * self.1.f32() - 1.0)).collect();
        self.0.insert(name, (shape.to_vec(), values));
    }

    fn norm(&mut self, name: &str, width: usize) {
        self.draw(format!("{name}.weight"), &[width], 1.0, 0.3);
        self.draw(format!("{name}.bias"), &[width], 0.1, 0.3);
    }

    fn linear(&mut self, name: &str, inputs: usize, outputs: usize) {
        self.draw(format!("{name}.weight"), &[outputs, inputs], 0.0, 2.0 / (inputs as f32).sqrt());
        self.draw(format!("{name}.bias"), &[outputs], 0.0, 0.3);
    }

    fn convolution(&mut self, (name, norm): (&str, &str), inputs: usize, outputs: usize, size: usize) {
        let reach = 2.0 / ((inputs * size * size) as f32).sqrt();
        self.draw(format!("{name}.weight"), &[outputs, inputs, size, size], 0.0, reach);
        self.norm(norm, outputs);
        self.draw(format!("{norm}.running_mean"), &[outputs], 0.0, 0.2);
        self.draw(format!("{norm}.running_var"), &[outputs], 1.0, 0.5);
    }

    pub fn save(&self, folder: &Path) {
        let (mut header, mut data) = (Map::new(), Vec::new());
        for (name, (shape, values)) in &self.0 {
            let start = data.len();
            data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            header.insert(name.clone(), json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]}));
        }
        let header = serde_json::to_vec(&header).unwrap();
        let file = [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat();
        fs::write(folder.join("model.safetensors"), file).unwrap();
    }
}

pub fn write(folder: &Path, file: &str, content: Value) {
    let path = folder.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content.to_string()).unwrap();
}

/// Changes the settings that `changes` names.
pub fn edit(folder: &Path, file: &str, changes: Value) {
    let mut content: Map<String, Value> = serde_json::from_slice(&fs::read(folder.join(file)).unwrap()).unwrap();
    content.extend(changes.as_object().unwrap().clone());
    write(folder, file, content.into());
}

/// `resnet18` has basic blocks and 10 features, and `resnet26` bottlenecks and 20.
pub fn resnet(folder: &Path, architecture: &str, seed: u64) -> Weights {
    let square = json!({"input_size": [3, SIDE, SIDE], "interpolation": "bicubic", "crop_pct": 1, "mean": MEAN, "std": DEVIATION});
    write(folder, "config.json", json!({"architecture": architecture, "pretrained_cfg": square}));
    let (mut weights, mut width) = (Weights::new(seed), 4);
    weights.convolution(("conv1", "bn1"), 3, width, 7);
    for (stage, inner) in (1..).zip([4, 6, 8, 10]) {
        for place in 0..2 {
            let (block, input) = (format!("layer{stage}.{place}"), width);
            let path = match architecture {
                "resnet18" => vec![(3, inner), (3, inner)],
                _ => vec![(1, inner), (3, inner), (1, 2 * inner)],
            };
            for (at, (size, outputs)) in (1..).zip(path) {
                weights.convolution((&format!("{block}.conv{at}"), &format!("{block}.bn{at}")), width, outputs, size);
                width = outputs;
            }
            if input != width {
                weights.convolution(
                    (&format!("{block}.downsample.0"), &format!("{block}.downsample.1")),
                    input,
                    width,
                    1,
                );
            }
        }
    }
    weights.save(folder);
    weights
}

/// It pools by the mean, and scales to unit length.
pub fn sentence_model(folder: &Path, seed: u64) -> Weights {
    // So wide that a batch is finished in several pieces.
    let (inner, positions) = (100, 16);
    let config = json!({
        "model_type": "bert", "hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": LAYERS,
        "intermediate_size": inner, "max_position_embeddings": positions, "vocab_size": WORDS.len(),
        "type_vocab_size": 2, "hidden_act": "gelu", "layer_norm_eps": 1e-12,
    });
    write(folder, "config.json", config);
    write_modules(folder, &[("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Normalize", "Normalize")]);
    write(folder, "1_Pooling/config.json", json!({"pooling_mode_cls_token": false, "pooling_mode_mean_tokens": true}));
    write(folder, "sentence_bert_config.json", json!({"max_seq_length": MOST_TOKENS, "do_lower_case": true}));
    write(folder, "tokenizer.json", tokenizer());

    let mut weights = Weights::new(seed);
    for (name, rows) in [("word", WORDS.len()), ("position", positions), ("token_type", 2)] {
        weights.draw(format!("embeddings.{name}_embeddings.weight"), &[rows, WIDTH], 0.0, 1.0);
    }
    weights.norm("embeddings.LayerNorm", WIDTH);
    for layer in 0..LAYERS {
        let name = |part: &str| format!("encoder.layer.{layer}.{part}");
        for part in ["self.query", "self.key", "self.value", "output.dense"] {
            weights.linear(&name(&format!("attention.{part}")), WIDTH, WIDTH);
        }
        weights.norm(&name("attention.output.LayerNorm"), WIDTH);
        weights.linear(&name("intermediate.dense"), WIDTH, inner);
        weights.linear(&name("output.dense"), inner, WIDTH);
        weights.norm(&name("output.LayerNorm"), WIDTH);
    }
    weights.save(folder);
    weights
}

pub fn write_modules(folder: &Path, modules: &[(&str, &str)]) {
    let module =
        |(path, class): &(&str, &str)| json!({"path": path, "type": format!("sentence_transformers.models.{class}")});
    write(folder, "modules.json", modules.iter().map(module).collect());
}

/// Like many a published one, it pads and truncates to lengths that are not the model's.
fn tokenizer() -> Value {
    let vocabulary = Map::from_iter(WORDS.iter().enumerate().map(|(id, word)| (word.to_string(), id.into())));
    json!({
        "truncation": {"max_length": 5, "strategy": "LongestFirst", "stride": 0},
        "padding": {"strategy": {"Fixed": 12}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {
            "type": "WordPiece", "vocab": vocabulary, "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    })
}
