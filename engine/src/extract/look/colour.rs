//! Which colours a picture has, how they are scattered, and where they lie.

use std::f32::consts::PI;

use crate::extract::plane::{Plane, luma};

const HUES: usize = 8;
const BRIGHTNESSES: usize = 4;
/// At each brightness: grey, then the pale hues, then the full ones.
const TINTS: usize = 1 + 2 * HUES;
pub(super) const HISTOGRAM: usize = BRIGHTNESSES * TINTS;

pub(super) const STRUCTURE: usize = 32;
/// The side of the window that slides over the picture, in cells of two by two pixels.
const WINDOW: usize = 4;

const BLOCKS: usize = 8;
/// A cosine is kept if its two frequencies add up to less than this.
const LUMA_FREQUENCIES: usize = 6;
const CHROMA_FREQUENCIES: usize = 3;
pub(super) const LAYOUT: usize =
    LUMA_FREQUENCIES * (LUMA_FREQUENCIES + 1) / 2 + CHROMA_FREQUENCIES * (CHROMA_FREQUENCIES + 1);

/// A pixel's colour. Each runs from 0 to 1.
pub(super) struct Shade {
    hue: f32,
    saturation: f32,
    brightness: f32,
}

pub(super) fn shades([red, green, blue]: &[Plane; 3]) -> Vec<Shade> {
    let shade = |((&red, &green), &blue): ((&f32, &f32), &f32)| {
        let most = red.max(green).max(blue);
        let range = (most - red.min(green).min(blue)).max(1e-3);
        let sixths = match most {
            _ if most == red && green >= blue => (green - blue) / range,
            _ if most == red => 6.0 + (green - blue) / range,
            _ if most == green => 2.0 + (blue - red) / range,
            _ => 4.0 + (red - green) / range,
        };
        // The hue of a pixel that is nearly black is noise.
        Shade { hue: sixths / 6.0, saturation: range / (most + 24.0), brightness: most / 255.0 }
    };
    red.values.iter().zip(&green.values).zip(&blue.values).map(shade).collect()
}

/// The roots of the shares of the colours. A pixel is split among its nearest bins, so that no small change jumps.
pub(super) fn histogram(shades: &[Shade]) -> [f32; HISTOGRAM] {
    let mut counts = [0.0; HISTOGRAM];
    for shade in shades {
        for (brightness, by_brightness) in between(shade.brightness, BRIGHTNESSES - 1) {
            for (saturation, by_saturation) in between(shade.saturation * 1.25, 2) {
                for (hue, by_hue) in between(shade.hue, HUES) {
                    let tint = if saturation == 0 { 0 } else { 1 + (saturation - 1) * HUES + hue % HUES };
                    counts[brightness * TINTS + tint] += by_brightness * by_saturation * by_hue;
                }
            }
        }
    }
    counts.map(|count: f32| (count / shades.len() as f32).sqrt())
}

/// The two marks around a fraction, on a scale of so many steps, and how near it is to each.
fn between(fraction: f32, steps: usize) -> [(usize, f32); 2] {
    let place = fraction.clamp(0.0, 1.0) * steps as f32;
    let below = (place as u8).min(steps as u8 - 1);
    let rest = place - f32::from(below);
    [(usize::from(below), 1.0 - rest), (usize::from(below) + 1, rest)]
}

/// For each colour, the root of the share of small windows that have it. A scattered colour is in more than a patch is.
pub(super) fn structure(shades: &[Shade], side: usize) -> [f32; STRUCTURE] {
    let across = side / 2;
    let mut cells = vec![0u32; across * across];
    for (y, row) in shades.chunks(side).enumerate() {
        for (x, shade) in row.iter().enumerate() {
            cells[y / 2 * across + x / 2] |= 1 << coarse_colour(shade);
        }
    }
    let (mut counts, places) = ([0u32; STRUCTURE], across - WINDOW + 1);
    for corner in (0..places).flat_map(|y| (0..places).map(move |x| y * across + x)) {
        let window = (0..WINDOW).flat_map(|row| &cells[corner + row * across..][..WINDOW]);
        let mut present = window.fold(0, |all, cell| all | cell);
        while present != 0 {
            counts[present.trailing_zeros() as usize] += 1;
            present &= present - 1;
        }
    }
    counts.map(|count| (count as f32).sqrt() / places as f32)
}

/// Eight greys, then four pale hues and eight full ones, each dark or light.
fn coarse_colour(shade: &Shade) -> u8 {
    let hue = |hues: u8| (shade.hue * f32::from(hues) + 0.5) as u8 % hues;
    let is_light = u8::from(shade.brightness > 0.5);
    match shade.saturation {
        ..0.12 => ((shade.brightness * 8.0) as u8).min(7),
        ..0.35 => 8 + 2 * hue(4) + is_light,
        _ => 16 + 2 * hue(8) + is_light,
    }
}

/// The lowest cosines of the brightness and the two colour differences. Those of the brightness ignore the contrast.
pub(super) fn layout(mut colours: [Plane; 3]) -> Vec<f32> {
    while colours[0].width > BLOCKS {
        colours = colours.map(|plane| plane.halved());
    }
    let [red, green, blue] = colours.map(|plane| plane.values);
    let grey = Vec::from_iter((0..BLOCKS * BLOCKS).map(|at| luma([red[at], green[at], blue[at]])));

    let mut values = cosines(&grey, LUMA_FREQUENCIES);
    let contrast = values[1..].iter().map(|value| value * value).sum::<f32>().sqrt() + 2.0;
    values[0] /= 255.0;
    values[1..].iter_mut().for_each(|value| *value /= contrast);
    for colour in [blue, red] {
        let difference = Vec::from_iter(colour.iter().zip(&grey).map(|(colour, grey)| (colour - grey) / 64.0));
        values.extend(cosines(&difference, CHROMA_FREQUENCIES));
    }
    values
}

/// The first is the mean.
fn cosines(blocks: &[f32], frequencies: usize) -> Vec<f32> {
    let wave = |frequency: usize| -> [f32; BLOCKS] {
        let gain = if frequency == 0 { 1.0 } else { 2f32.sqrt() } / BLOCKS as f32;
        std::array::from_fn(|at| gain * (PI * frequency as f32 * (at as f32 + 0.5) / BLOCKS as f32).cos())
    };
    let waves = Vec::from_iter((0..frequencies).map(wave));
    let pairs = (0..frequencies).flat_map(|down| (0..frequencies - down).map(move |across| (down, across)));
    let product = |(down, across): (usize, usize)| {
        blocks.iter().enumerate().map(|(at, value)| value * waves[down][at / BLOCKS] * waves[across][at % BLOCKS]).sum()
    };
    pairs.map(product).collect()
}
