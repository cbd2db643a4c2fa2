//! timm's ResNet without its classifier. A convolution is one product of matrices, over pixels that keep their
//! channels together; candle's own would rearrange its kernel at every call.

use candle_core::{Device, Tensor, bail};
use candle_nn::VarBuilder;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::files::Files;
use super::square::Square;
use super::{CONFIG, Cause, Picture, require};

/// The kernels' sizes in a block, and the number of blocks in each stage. Widths follow from the weights.
type Plan = (&'static [usize], [usize; 4]);

const BASIC: &[usize] = &[3, 3];
const BOTTLENECK: &[usize] = &[1, 3, 1];

pub(super) const PLANS: [(&str, Plan); 8] = [
    ("resnet18", (BASIC, [2, 2, 2, 2])),
    ("resnet26", (BOTTLENECK, [2, 2, 2, 2])),
    ("resnet34", (BASIC, [3, 4, 6, 3])),
    ("resnet50", (BOTTLENECK, [3, 4, 6, 3])),
    ("resnet101", (BOTTLENECK, [3, 4, 23, 3])),
    ("resnet152", (BOTTLENECK, [3, 8, 36, 3])),
    ("wide_resnet50_2", (BOTTLENECK, [3, 4, 6, 3])),
    ("wide_resnet101_2", (BOTTLENECK, [3, 4, 23, 3])),
];

const NORM_EPSILON: f64 = 1e-5;

pub(super) fn plan_of(architecture: &str) -> Option<Plan> {
    PLANS.into_iter().find_map(|(name, plan)| (name == architecture).then_some(plan))
}

#[derive(Deserialize)]
struct Config {
    pretrained_cfg: Square,
    global_pool: Option<String>,
    model_args: Option<Map<String, Value>>,
}

pub(super) struct ResNet {
    square: Square,
    stem: Convolution,
    blocks: Vec<Block>,
    width: usize,
}

struct Block {
    path: Vec<Convolution>,
    shortcut: Option<Convolution>,
}

/// With its batch norm folded in.
struct Convolution {
    /// A row for each output channel.
    kernel: Tensor,
    bias: Vec<f32>,
    size: usize,
    stride: usize,
}

/// Rows of pixels of channels.
struct Features {
    side: usize,
    channels: usize,
    values: Vec<f32>,
}

impl ResNet {
    pub fn load(files: &mut Files, (sizes, depths): Plan) -> Result<Self, Cause> {
        let Config { pretrained_cfg: square, global_pool, model_args } = files.json(CONFIG)?;
        let pool = global_pool.as_deref().unwrap_or("avg");
        require(pool == "avg", CONFIG, format_args!("the global_pool {pool:?}"))?;
        require(model_args.is_none_or(|arguments| arguments.is_empty()), CONFIG, "model_args")?;
        square.check()?;
        files.with_weights(|weights| {
            let stem = Convolution::load(weights.pp("conv1"), weights.pp("bn1"), 3, 7, 2)?;
            let (mut blocks, mut width) = (Vec::new(), stem.bias.len());
            for (stage, depth) in (1..).zip(depths) {
                for place in 0..depth {
                    let stride = if stage > 1 && place == 0 { 2 } else { 1 };
                    blocks.push(Block::load(weights.pp(format!("layer{stage}.{place}")), sizes, stride, &mut width)?);
                }
            }
            Ok(Self { square, stem, blocks, width })
        })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn describe(&self, picture: &Picture) -> Result<Vec<f32>, Cause> {
        let input = Features { side: self.square.side(), channels: 3, values: self.square.of(picture) };
        let stem = self.stem.apply(&input)?.rectified().pooled();
        let last = self.blocks.iter().try_fold(stem, |features, block| block.apply(features))?;
        Ok(Tensor::from_vec(last.values, ((), last.channels), &Device::Cpu)?.mean(0)?.to_vec1()?)
    }
}

impl Block {
    /// Takes `width` from the block's input to its output.
    fn load(weights: VarBuilder, sizes: &[usize], stride: usize, width: &mut usize) -> candle_core::Result<Self> {
        let (input, mut path) = (*width, Vec::new());
        let strided = sizes.iter().position(|&size| size == 3);
        for (at, &size) in sizes.iter().enumerate() {
            let [kernel, norm] = ["conv", "bn"].map(|name| weights.pp(format!("{name}{}", at + 1)));
            path.push(Convolution::load(kernel, norm, *width, size, if Some(at) == strided { stride } else { 1 })?);
            *width = path[at].bias.len();
        }
        let shortcut = || Convolution::load(weights.pp("downsample.0"), weights.pp("downsample.1"), input, 1, stride);
        let shortcut = (stride != 1 || input != *width).then(shortcut).transpose()?;
        if shortcut.as_ref().is_some_and(|shortcut| shortcut.bias.len() != *width) {
            bail!("the shortcut of {} does not give {width} channels", weights.prefix());
        }
        Ok(Self { path, shortcut })
    }

    fn apply(&self, input: Features) -> candle_core::Result<Features> {
        let mut output = self.path[0].apply(&input)?;
        for convolution in &self.path[1..] {
            output = convolution.apply(&output.rectified())?;
        }
        let kept = match &self.shortcut {
            Some(shortcut) => shortcut.apply(&input)?,
            None => input,
        };
        add(&mut output.values, &kept.values);
        Ok(output.rectified())
    }
}

impl Convolution {
    fn load(
        weights: VarBuilder,
        norm: VarBuilder,
        inputs: usize,
        size: usize,
        stride: usize,
    ) -> candle_core::Result<Self> {
        let kernel = weights.get_unchecked("weight")?;
        let outputs = kernel.dim(0)?;
        if outputs == 0 || kernel.dims() != [outputs, inputs, size, size] {
            bail!("{} has the shape {:?}, not [_, {inputs}, {size}, {size}]", weights.prefix(), kernel.dims());
        }
        let scale = (norm.get(outputs, "weight")? / (norm.get(outputs, "running_var")? + NORM_EPSILON)?.sqrt()?)?;
        let bias = (norm.get(outputs, "bias")? - (norm.get(outputs, "running_mean")? * &scale)?)?.to_vec1()?;
        let (given, mut folded) = (kernel.flatten_all()?.to_vec1::<f32>()?, Vec::with_capacity(kernel.elem_count()));
        for (row, scale) in given.chunks_exact(inputs * size * size).zip(scale.to_vec1::<f32>()?) {
            for tap in 0..size * size {
                folded.extend(row.chunks_exact(size * size).map(|taps| taps[tap] * scale));
            }
        }
        Ok(Self { kernel: Tensor::from_vec(folded, (outputs, ()), &Device::Cpu)?, bias, size, stride })
    }

    fn apply(&self, input: &Features) -> candle_core::Result<Features> {
        let (side, channels) = (input.side.div_ceil(self.stride), self.bias.len());
        let patches = Tensor::from_vec(input.patches(self.size, self.stride), (side * side, ()), &Device::Cpu)?;
        let mut values = patches.matmul(&self.kernel.t()?)?.flatten_all()?.to_vec1()?;
        values.chunks_exact_mut(channels).for_each(|pixel| add(pixel, &self.bias));
        Ok(Features { side, channels, values })
    }
}

impl Features {
    /// The window around every `stride`-th pixel, with zeros past the edges.
    fn patches(&self, size: usize, stride: usize) -> Vec<f32> {
        let (side, channels, reach) = (self.side, self.channels, size / 2);
        let centres = || (0..side).step_by(stride);
        let mut patches = vec![0.0; centres().len().pow(2) * size * size * channels];
        let places = centres().flat_map(|y| centres().map(move |x| (y, x)));
        for ((y, x), patch) in places.zip(patches.chunks_exact_mut(size * size * channels)) {
            let (left, right) = (x.saturating_sub(reach), side.min(x + reach + 1));
            for row in y.saturating_sub(reach)..side.min(y + reach + 1) {
                let pixels = &self.values[(row * side + left) * channels..(row * side + right) * channels];
                let start = ((row + reach - y) * size + left + reach - x) * channels;
                patch[start..][..pixels.len()].copy_from_slice(pixels);
            }
        }
        patches
    }

    fn rectified(mut self) -> Self {
        self.values.iter_mut().for_each(|value| *value = value.max(0.0));
        self
    }

    /// The largest of each 3×3 window, at half the size. Zeros can pad it, since the values are rectified.
    fn pooled(self) -> Self {
        let (side, channels) = (self.side.div_ceil(2), self.channels);
        let mut values = vec![0.0_f32; side * side * channels];
        for (largest, window) in values.chunks_exact_mut(channels).zip(self.patches(3, 2).chunks_exact(9 * channels)) {
            for pixel in window.chunks_exact(channels) {
                largest.iter_mut().zip(pixel).for_each(|(largest, &value)| *largest = largest.max(value));
            }
        }
        Self { side, channels, values }
    }
}

fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
