//! BERT's encoder. A batch's sentences lie end to end, so nothing is padded or masked.

use candle_core::{Device, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::{Activation, Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear};
use serde::Deserialize;

use super::{CONFIG, Cause, require};

#[derive(Deserialize)]
pub(super) struct Config {
    pub hidden_size: usize,
    pub max_position_embeddings: usize,
    vocab_size: usize,
    type_vocab_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    intermediate_size: usize,
    hidden_act: Activation,
    layer_norm_eps: f64,
    position_embedding_type: Option<String>,
}

impl Config {
    pub fn check(&self) -> crate::Result<(), Cause> {
        let (width, heads) = (self.hidden_size, self.num_attention_heads);
        require(width > 0 && width.is_multiple_of(heads), CONFIG, format_args!("{heads} heads on {width} values"))?;
        let positions = self.position_embedding_type.as_deref().unwrap_or("absolute");
        require(positions == "absolute", CONFIG, format_args!("the position_embedding_type {positions:?}"))
    }
}

pub(super) struct Bert {
    words: Embedding,
    /// Each includes the embedding of the first token type, which is every token's.
    positions: Embedding,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    after_attention: Output,
    widen: Linear,
    activation: Activation,
    output: Output,
}

/// Projects, adds the input back, and normalises.
struct Output(Linear, LayerNorm);

impl Bert {
    pub fn load(weights: VarBuilder, config: &Config) -> Result<Self> {
        let weights = if weights.contains_tensor("bert.embeddings.word_embeddings.weight") {
            weights.pp("bert")
        } else {
            weights
        };
        let (width, embeddings) = (config.hidden_size, weights.pp("embeddings"));
        let first_type = embeddings.get((config.type_vocab_size, width), "token_type_embeddings.weight")?.get(0)?;
        let positions = embeddings.get((config.max_position_embeddings, width), "position_embeddings.weight")?;
        let layer = |place| Layer::load(weights.pp(format!("encoder.layer.{place}")), config);
        Ok(Self {
            words: embedding(config.vocab_size, width, embeddings.pp("word_embeddings"))?,
            positions: Embedding::new(positions.broadcast_add(&first_type)?, width),
            norm: layer_norm(width, config.layer_norm_eps, embeddings.pp("LayerNorm"))?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
        })
    }

    /// A row for each token of the sentences. Neighbours of one length are attended to together.
    pub fn encode(&self, sentences: &[&[u32]]) -> Result<Tensor> {
        let words = Tensor::new(sentences.concat(), &Device::Cpu)?.apply(&self.words)?;
        let places = Tensor::from_iter(sentences.iter().flat_map(|tokens| 0..tokens.len() as u32), &Device::Cpu)?;
        let states = (words + places.apply(&self.positions)?)?.apply(&self.norm)?;
        self.layers.iter().try_fold(states, |states, layer| layer.apply(&states, sentences))
    }
}

impl Layer {
    fn load(weights: VarBuilder, config: &Config) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let attention = |name| linear(width, width, weights.pp("attention.self").pp(name));
        let output = |inputs, name| -> Result<_> {
            let norm = layer_norm(width, config.layer_norm_eps, weights.pp(name).pp("LayerNorm"))?;
            Ok(Output(linear(inputs, width, weights.pp(name).pp("dense"))?, norm))
        };
        Ok(Self {
            heads: config.num_attention_heads,
            query: attention("query")?,
            key: attention("key")?,
            value: attention("value")?,
            after_attention: output(width, "attention.output")?,
            widen: linear(width, inner, weights.pp("intermediate.dense"))?,
            activation: config.hidden_act,
            output: output(inner, "output")?,
        })
    }

    fn apply(&self, states: &Tensor, sentences: &[&[u32]]) -> Result<Tensor> {
        let states = self.after_attention.apply(&self.attend(states, sentences)?, states)?;
        self.output.apply(&states.apply(&self.widen)?.apply(&self.activation)?, &states)
    }

    fn attend(&self, states: &Tensor, sentences: &[&[u32]]) -> Result<Tensor> {
        let head_width = states.dim(1)? / self.heads;
        let queries = (states.apply(&self.query)? / (head_width as f64).sqrt())?;
        let (keys, values) = (states.apply(&self.key)?, states.apply(&self.value)?);
        let (mut start, mut attended) = (0, Vec::new());
        for run in sentences.chunk_by(|left, right| left.len() == right.len()) {
            let (shape, tokens) = ((run.len(), run[0].len(), self.heads, head_width), run.len() * run[0].len());
            let by_head = |all: &Tensor| all.narrow(0, start, tokens)?.reshape(shape)?.transpose(1, 2)?.contiguous();
            let shares = softmax_last_dim(&by_head(&queries)?.matmul(&by_head(&keys)?.t()?)?)?;
            attended.push(shares.matmul(&by_head(&values)?)?.transpose(1, 2)?.reshape((tokens, ()))?);
            start += tokens;
        }
        Tensor::cat(&attended, 0)
    }
}

impl Output {
    fn apply(&self, states: &Tensor, input: &Tensor) -> Result<Tensor> {
        (states.apply(&self.0)? + input)?.apply(&self.1)
    }
}
