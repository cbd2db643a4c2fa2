use image::RgbImage;
use image::imageops::{self, FilterType};
use pivotry::extract::Picture;
use serde_json::json;
use tempfile::tempdir;

use crate::tiny::{self, DEVIATION, MEAN, SIDE, Weights};
use crate::{difference, open};

/// Channels of rows of values.
type Planes = Vec<Vec<Vec<f64>>>;

fn planes(channels: usize, side: usize, value: impl Fn(usize, usize, usize) -> f64) -> Planes {
    (0..channels)
        .map(|channel| (0..side).map(|y| (0..side).map(|x| value(channel, y, x)).collect()).collect())
        .collect()
}

/// The places in a window, with the values that lie inside the plane.
fn window(plane: &[Vec<f64>], (y, x): (usize, usize), size: usize) -> impl Iterator<Item = (usize, f64)> {
    (0..size * size).filter_map(move |tap| {
        let row = plane.get((y + tap / size).checked_sub(size / 2)?)?;
        Some((tap, *row.get((x + tap % size).checked_sub(size / 2)?)?))
    })
}

fn convolve(weights: &Weights, (name, norm): (&str, &str), input: &Planes, stride: usize) -> Planes {
    let (shape, kernel) = &weights.0[&format!("{name}.weight")];
    let [scale, shift, mean, variance] =
        ["weight", "bias", "running_mean", "running_var"].map(|part| &weights.0[&format!("{norm}.{part}")].1);
    let size = shape[2];
    planes(shape[0], (input[0].len() + size / 2 * 2 - size) / stride + 1, |output, y, x| {
        let mut sum = 0.0;
        for (channel, plane) in input.iter().enumerate() {
            for (tap, value) in window(plane, (y * stride, x * stride), size) {
                sum += value * f64::from(kernel[(output * shape[1] + channel) * size * size + tap]);
            }
        }
        let [scale, shift, mean, variance] = [scale, shift, mean, variance].map(|values| f64::from(values[output]));
        (sum - mean) / (variance + 1e-5).sqrt() * scale + shift
    })
}

fn rectify(input: &Planes) -> Planes {
    planes(input.len(), input[0].len(), |channel, y, x| input[channel][y][x].max(0.0))
}

fn plain_features(weights: &Weights, square: &RgbImage) -> Vec<f64> {
    let level = |channel, y, x| f64::from(square[(x as u32, y as u32)][channel]) / 255.0;
    let input = planes(3, SIDE, |channel, y, x| (level(channel, y, x) - MEAN[channel]) / DEVIATION[channel]);
    let stem = rectify(&convolve(weights, ("conv1", "bn1"), &input, 2));
    let mut features = planes(stem.len(), (stem[0].len() - 1) / 2 + 1, |channel, y, x| {
        window(&stem[channel], (2 * y, 2 * x), 3).map(|(_, value)| value).fold(f64::MIN, f64::max)
    });
    for (stage, place) in (1..=4).flat_map(|stage| [(stage, 0), (stage, 1)]) {
        let has = |name: &str| weights.0.contains_key(&format!("layer{stage}.{place}.{name}.weight"));
        let apply = |name: &str, norm: &str, input: &Planes, stride| {
            let [name, norm] = [name, norm].map(|name| format!("layer{stage}.{place}.{name}"));
            convolve(weights, (&name, &norm), input, stride)
        };
        let stride = if stage > 1 && place == 0 { 2 } else { 1 };
        let path = if has("conv3") {
            let narrow = rectify(&apply("conv1", "bn1", &features, 1));
            apply("conv3", "bn3", &rectify(&apply("conv2", "bn2", &narrow, stride)), 1)
        } else {
            apply("conv2", "bn2", &rectify(&apply("conv1", "bn1", &features, stride)), 1)
        };
        let kept =
            if has("downsample.0") { apply("downsample.0", "downsample.1", &features, stride) } else { features };
        features =
            rectify(&planes(path.len(), path[0].len(), |channel, y, x| path[channel][y][x] + kept[channel][y][x]));
    }
    features.iter().map(|plane| plane.iter().flatten().sum::<f64>() / plane.len().pow(2) as f64).collect()
}

fn picture(image: &RgbImage) -> Picture {
    Picture::from_rgb(image.width(), image.height(), image.to_vec()).unwrap()
}

/// Mid-range noise, whose filtered values no rounding order clips.
fn noise(width: u32, height: u32) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(1);
    let coarse =
        RgbImage::from_fn(width.div_ceil(4), height.div_ceil(4), |_, _| [0; 3].map(|_| random.u8(40..216)).into());
    imageops::resize(&coarse, width, height, FilterType::Nearest)
}

#[test]
fn both_kinds_of_block_give_what_plain_loops_do() {
    for (architecture, width) in [("resnet18", 10), ("resnet26", 20)] {
        let (folder, image) = (tempdir().unwrap(), noise(SIDE as u32, SIDE as u32));
        let weights = tiny::resnet(folder.path(), architecture, 3);
        let model = open(folder.path());
        assert_eq!(model.width(), width);
        let difference = difference(&model.of_picture(&picture(&image)).unwrap(), &plain_features(&weights, &image));
        assert!(difference < 1e-5, "{architecture}: {difference}");
    }
}

#[test]
fn the_model_sees_the_centre_of_the_scaled_picture() {
    let folder = tempdir().unwrap();
    let weights = tiny::resnet(folder.path(), "resnet18", 3);
    for (name, filter) in [("bicubic", FilterType::CatmullRom), ("bilinear", FilterType::Triangle)] {
        let square = json!({"input_size": [3, SIDE, SIDE], "interpolation": name, "crop_pct": 0.75, "mean": MEAN, "std": DEVIATION});
        tiny::edit(folder.path(), "config.json", json!({"pretrained_cfg": square}));
        let model = open(folder.path());
        // The shorter side becomes 48, and a margin that ends in a half rounds to even.
        for (size, scaled, corner) in [((150, 100), (72, 48), (18, 6)), ((32, 54), (48, 81), (6, 22))] {
            let image = noise(size.0, size.1);
            let scaled = imageops::resize(&image, scaled.0, scaled.1, filter);
            let found = model.of_picture(&picture(&image)).unwrap();
            let [right, shifted] = [0, 1].map(|shift| {
                let square = imageops::crop_imm(&scaled, corner.0, corner.1 + shift, SIDE as u32, SIDE as u32);
                difference(&found, &plain_features(&weights, &square.to_image()))
            });
            assert!(right < 0.002 && shifted > 4.0 * right, "{name}, {size:?}: {right} and {shifted}");
        }
    }
}

#[test]
fn a_plain_picture_of_any_shape_has_the_same_features() {
    let folder = tempdir().unwrap();
    let weights = tiny::resnet(folder.path(), "resnet18", 3);
    let plain = |width, height| RgbImage::from_pixel(width, height, [255, 0, 90].into());
    let (model, expected) = (open(folder.path()), plain_features(&weights, &plain(SIDE as u32, SIDE as u32)));
    for (width, height) in [(1, 1), (1, 20_000), (20_000, 1), (37, 36), (300, 299)] {
        let found = model.of_picture(&picture(&plain(width, height))).unwrap();
        assert!(difference(&found, &expected) < 1e-5, "{width}×{height}");
    }
}
