//! A sentence-transformers model: a tokenizer, BERT, pooling and perhaps scaling to unit length.

use std::collections::HashMap;

use candle_core::Tensor;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokenizers::{PostProcessor, Tokenizer, TruncationParams};

use super::bert::{self, Bert};
use super::files::Files;
use super::{CONFIG, Cause, require};

const MODULES: &str = "modules.json";
const SETTINGS: &str = "sentence_bert_config.json";
/// The tokenizer would go through all of a long text, with hundreds of bytes a letter, to keep its start.
const MOST_TEXT_BYTES: usize = 64 << 10;
/// A batch takes sentences until it has so many tokens.
const BATCH_TOKENS: usize = 512;

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    max_seq_length: Option<usize>,
    do_lower_case: bool,
}

#[derive(Default, Deserialize)]
struct TokenizerSettings {
    /// 10³⁰ stands for no limit.
    model_max_length: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Prompts {
    prompts: HashMap<String, Option<String>>,
    default_prompt_name: Option<String>,
}

#[derive(Clone, Copy)]
enum Pooling {
    First,
    Mean,
    Max,
}

pub(super) struct SentenceModel {
    /// Goes before every sentence.
    prompt: String,
    lowers_case: bool,
    tokenizer: Tokenizer,
    bert: Bert,
    pooling: Pooling,
    normalises: bool,
    width: usize,
}

impl SentenceModel {
    pub fn load(files: &mut Files) -> Result<Self, Cause> {
        let config: bert::Config = files.json(CONFIG)?;
        config.check()?;
        let no_modules = "it is a bare BERT, without the modules.json that tells sentence-transformers how to pool it";
        let modules: Vec<Module> = files.optional_json(MODULES)?.ok_or(no_modules)?;
        let classes = Vec::from_iter(modules.iter().filter_map(|module| module.class.rsplit('.').next()));
        let is_usual = matches!(classes[..], ["Transformer", "Pooling"] | ["Transformer", "Pooling", "Normalize"]);
        require(is_usual && modules[0].path.is_empty(), MODULES, format_args!("the modules {classes:?}"))?;

        let Prompts { mut prompts, default_prompt_name } =
            files.optional_json("config_sentence_transformers.json")?.unwrap_or_default();
        let prompt = default_prompt_name.and_then(|name| prompts.remove(&name)?).unwrap_or_default();
        let pooling = Pooling::load(files, &format!("{}/{CONFIG}", modules[1].path), !prompt.is_empty())?;
        let Settings { max_seq_length, do_lower_case } = files.optional_json(SETTINGS)?.unwrap_or_default();
        let tokenizer = load_tokenizer(files, max_seq_length, config.max_position_embeddings)?;
        let bert = files.with_weights(|weights| Bert::load(weights, &config))?;
        let (normalises, width) = (classes.len() == 3, config.hidden_size);
        Ok(Self { prompt, lowers_case: do_lower_case, tokenizer, bert, pooling, normalises, width })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn describe(&self, sentences: &[&str]) -> Result<Vec<Vec<f32>>, Cause> {
        let tokens: Vec<_> = sentences.par_iter().map(|sentence| self.tokens(sentence)).collect::<Result<_, _>>()?;
        let mut order = Vec::from_iter(0..tokens.len());
        order.sort_by_key(|&at| tokens[at].len());
        let (mut batches, mut batch, mut filled) = (Vec::new(), Vec::new(), 0);
        for &at in &order {
            batch.push(tokens[at].as_slice());
            filled += tokens[at].len();
            if filled >= BATCH_TOKENS || Some(&at) == order.last() {
                batches.push(std::mem::take(&mut batch));
                filled = 0;
            }
        }
        let described: Vec<_> = batches.par_iter().map(|batch| self.describe_batch(batch)).collect::<Result<_, _>>()?;
        let mut vectors = vec![Vec::new(); tokens.len()];
        for (at, vector) in order.into_iter().zip(described.into_iter().flatten()) {
            vectors[at] = vector;
        }
        Ok(vectors)
    }

    fn tokens(&self, sentence: &str) -> Result<Vec<u32>, Cause> {
        let text = [&self.prompt, &sentence[..sentence.floor_char_boundary(MOST_TEXT_BYTES)]].concat();
        let encoding = self.tokenizer.encode_fast(if self.lowers_case { text.to_lowercase() } else { text }, true)?;
        if encoding.is_empty() {
            return Err("its tokenizer finds nothing in a sentence".into());
        }
        Ok(encoding.get_ids().to_vec())
    }

    fn describe_batch(&self, sentences: &[&[u32]]) -> candle_core::Result<Vec<Vec<f32>>> {
        let (states, mut start, mut vectors) = (self.bert.encode(sentences)?, 0, Vec::new());
        for tokens in sentences {
            let mut vector = self.pooling.apply(&states.narrow(0, start, tokens.len())?)?.to_vec1::<f32>()?;
            if self.normalises {
                let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-12);
                vector.iter_mut().for_each(|value| *value /= length);
            }
            vectors.push(vector);
            start += tokens.len();
        }
        Ok(vectors)
    }
}

/// The limits and padding in `tokenizer.json` are whatever its last user left there.
fn load_tokenizer(files: &mut Files, most_tokens: Option<usize>, positions: usize) -> Result<Tokenizer, Cause> {
    let most_tokens = match most_tokens {
        Some(most) => most,
        None => {
            let settings: TokenizerSettings = files.optional_json("tokenizer_config.json")?.unwrap_or_default();
            settings.model_max_length.map_or(positions, |most| most as usize)
        }
    };
    let max_length = most_tokens.min(positions);
    let mut tokenizer: Tokenizer = files.json("tokenizer.json")?;
    let added = tokenizer.get_post_processor().map_or(0, |processor| processor.added_tokens(false));
    require(max_length > added, SETTINGS, format_args!("a limit of {max_length} tokens"))?;
    tokenizer.with_padding(None).with_truncation(Some(TruncationParams { max_length, ..Default::default() }))?;
    Ok(tokenizer)
}

impl Pooling {
    /// Newer models name their mode, and older ones have a flag for each.
    fn load(files: &mut Files, file: &str, has_prompt: bool) -> Result<Self, Cause> {
        let settings: Map<String, Value> = files.json(file)?;
        let leaves_prompt_out = has_prompt && settings.get("include_prompt") == Some(&Value::Bool(false));
        require(!leaves_prompt_out, file, "a prompt that is not pooled")?;
        let flagged = settings.iter().filter(|(_, value)| **value == true);
        let modes: Vec<&str> = match settings.get("pooling_mode") {
            Some(Value::String(mode)) => vec![mode],
            Some(Value::Array(modes)) => modes.iter().filter_map(Value::as_str).collect(),
            _ => flagged.filter_map(|(name, _)| name.strip_prefix("pooling_mode_")).collect(),
        };
        match modes[..] {
            ["cls" | "cls_token"] => Ok(Self::First),
            ["mean" | "mean_tokens"] => Ok(Self::Mean),
            ["max" | "max_tokens"] => Ok(Self::Max),
            _ => Err(format!("{file}: pivotry pools by one of cls, mean and max, not by {modes:?}").into()),
        }
    }

    fn apply(self, states: &Tensor) -> candle_core::Result<Tensor> {
        match self {
            Self::First => states.get(0),
            Self::Mean => states.mean(0),
            Self::Max => states.max(0),
        }
    }
}
