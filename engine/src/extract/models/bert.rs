//! BERT's encoder. A batch's sentences lie end to end, so nothing is padded or masked.

use candle_core::{Device, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::{Activation, Embedding, LayerNorm, VarBuilder, embedding, layer_norm};
use serde::Deserialize;

use super::{CONFIG, Cause, require};

/// candle gives a sum of twice as many values to threads of its own, which spin while rayon's want the cores, and
/// which the child of a fork waits for in vain.
const PIECE_VALUES: usize = 32 << 10;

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
    query: Dense,
    key: Dense,
    value: Dense,
    after_attention: Output,
    widen: Dense,
    activation: Activation,
    output: Output,
}

/// Projects, adds the input back, and normalises.
struct Output(Dense, LayerNorm);

struct Dense {
    /// A column for each output.
    weight: Tensor,
    bias: Tensor,
}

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
            positions: Embedding::new(in_pieces(&positions, |piece, _| piece.broadcast_add(&first_type))?, width),
            norm: layer_norm(width, config.layer_norm_eps, embeddings.pp("LayerNorm"))?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
        })
    }

    /// A row for each token of the sentences. Neighbours of one length are attended to together.
    pub fn encode(&self, sentences: &[&[u32]]) -> Result<Tensor> {
        let words = Tensor::new(sentences.concat(), &Device::Cpu)?.apply(&self.words)?;
        let places = Tensor::from_iter(sentences.iter().flat_map(|tokens| 0..tokens.len() as u32), &Device::Cpu)?;
        let places = places.apply(&self.positions)?;
        let states =
            in_pieces(&words, |piece, start| places.narrow(0, start, piece.dim(0)?)? + piece)?.apply(&self.norm)?;
        self.layers.iter().try_fold(states, |states, layer| layer.apply(&states, sentences))
    }
}

impl Layer {
    fn load(weights: VarBuilder, config: &Config) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let attention = |name| Dense::load(width, width, weights.pp("attention.self").pp(name));
        let output = |inputs, name| -> Result<_> {
            let norm = layer_norm(width, config.layer_norm_eps, weights.pp(name).pp("LayerNorm"))?;
            Ok(Output(Dense::load(inputs, width, weights.pp(name).pp("dense"))?, norm))
        };
        Ok(Self {
            heads: config.num_attention_heads,
            query: attention("query")?,
            key: attention("key")?,
            value: attention("value")?,
            after_attention: output(width, "attention.output")?,
            widen: Dense::load(width, inner, weights.pp("intermediate.dense"))?,
            activation: config.hidden_act,
            output: output(inner, "output")?,
        })
    }

    fn apply(&self, states: &Tensor, sentences: &[&[u32]]) -> Result<Tensor> {
        let states = self.after_attention.apply(&self.attend(states, sentences)?, states)?;
        self.output.apply(&self.widen.apply(&states, |piece, _| piece.apply(&self.activation))?, &states)
    }

    fn attend(&self, states: &Tensor, sentences: &[&[u32]]) -> Result<Tensor> {
        let head_width = states.dim(1)? / self.heads;
        let queries = self.query.apply(states, |piece, _| piece / (head_width as f64).sqrt())?;
        let (keys, values) =
            (self.key.apply(states, |piece, _| Ok(piece))?, self.value.apply(states, |piece, _| Ok(piece))?);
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
        self.0.apply(states, |piece, start| input.narrow(0, start, piece.dim(0)?)? + piece)?.apply(&self.1)
    }
}

impl Dense {
    fn load(inputs: usize, outputs: usize, weights: VarBuilder) -> Result<Self> {
        Ok(Self { weight: weights.get((outputs, inputs), "weight")?.t()?, bias: weights.get(outputs, "bias")? })
    }

    /// `finish` gets the outputs in pieces, each with the number of its first row.
    fn apply(&self, states: &Tensor, finish: impl Fn(Tensor, usize) -> Result<Tensor>) -> Result<Tensor> {
        in_pieces(&states.matmul(&self.weight)?, |piece, start| finish(piece.broadcast_add(&self.bias)?, start))
    }
}

/// Has `change` work on some rows at a time, and gives it the number of the first.
fn in_pieces(matrix: &Tensor, change: impl Fn(Tensor, usize) -> Result<Tensor>) -> Result<Tensor> {
    let (rows, width) = matrix.dims2()?;
    let step = PIECE_VALUES.div_ceil(width.max(1));
    let piece = |start| change(matrix.narrow(0, start, step.min(rows - start))?, start);
    Tensor::cat(&(0..rows).step_by(step).map(piece).collect::<Result<Vec<_>>>()?, 0)
}
