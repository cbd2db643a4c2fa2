//! Sets of points, signatures and trees.

use fastrand::Rng;
use pivotry::{Distance, Method, Object, Similarity};

use crate::twins::{assert_comes_back, assert_distances, assert_unfit, check_life};

const SQFD: Distance = Distance::Sqfd { alpha: 0.7 };

fn points(width: usize, coordinates: Vec<f32>, weights: Vec<f32>) -> Object<'static> {
    Object::Points { width, coordinates: coordinates.into(), weights: weights.into() }
}

/// A few points in the plane, around a place of their own.
fn cloud(random: &mut Rng, offset: f32, scale: f32) -> Object<'static> {
    let (count, centre) = (random.usize(1..12), [3.0 * random.f32(), 3.0 * random.f32()]);
    let coordinates = (0..2 * count).map(|at| offset + scale * (centre[at % 2] + random.f32())).collect();
    points(2, coordinates, (0..if random.bool() { count } else { 0 }).map(|_| random.f32()).collect())
}

/// The values are the larger of SciPy's `directed_hausdorff` both ways, and `sqrt(w @ exp(-alpha * cdist(x, x)**2) @ w)`.
#[test]
fn distances_between_points_are_scipys() {
    let objects = [
        Object::signature(&[[-1.25, 0.75]], &[]),
        Object::signature(&[[2.0, 0.75], [0.5, -0.25]], &[0.5, 0.625]),
        Object::signature(&[[2.0, -1.25], [-0.5, 0.5], [0.75, -1.75]], &[]),
        Object::signature(&[[-1.5, 0.75], [1.5, 0.5], [1.75, -0.5], [-0.75, 1.25]], &[0.75, 0.5, 0.625, 1.0]),
        Object::signature(&[[-2.0, -1.25], [-1.25, -0.5], [-1.5, 1.25], [1.5, -0.5], [-2.0, 1.0]], &[]),
        Object::signature(
            &[
                [-1.75, 0.5],
                [-1.5, 1.75],
                [0.75, 2.0],
                [0.5, 1.0],
                [-0.5, 1.25],
                [-1.75, -1.5],
                [-0.5, 1.0],
                [0.0, 1.5],
                [2.0, -0.5],
            ],
            &[0.75, 0.375, 0.5, 0.5, 0.25, 0.125, 0.875, 0.5, 0.375],
        ),
    ];
    let hausdorff = [
        3.25, 3.81608438, 3.25, 3.02076149, 3.48209707, 2.0, 2.23606798, 2.79508497, 2.82842712, 1.82002747,
        2.30488611, 2.35849528, 2.06155281, 2.26384628, 2.37170825,
    ];
    assert_distances(Similarity::vectors(Distance::Hausdorff, 2), &objects, Some(0.0), &hausdorff);
    let sqfd = [
        1.27730155,
        0.983529474,
        1.23355754,
        0.770509505,
        2.02294876,
        0.901398986,
        1.70175116,
        0.905721964,
        2.49109484,
        1.6426351,
        0.702845869,
        2.34767017,
        1.52049364,
        1.54510972,
        2.29760404,
    ];
    assert_distances(Similarity::vectors(SQFD, 2), &objects, Some(0.0), &sqfd);
}

/// The values are from `APTED(a, b).compute_edit_distance()` of the package apted.
#[test]
fn distances_between_trees_are_apteds() {
    let trees = [
        "{c}",
        "{d{b}{a}}",
        "{d{a{b{a}}}{b{d}}}",
        "{b{d{b}{b}{a}}{a}}",
        "{b{b{d{c}{a}}}{c}{d{b{b}}}}",
        "{c{b{d{d{b}}}{a}}{c{a{c{d{a{d}}}}}}}",
        "{d{a{c{c}{a}}}{d{a{b}{c}}{c{b{c{c}}{a{c}}}}}}",
        "{c{b{b{b{d{a{b}}}{d}}}}{c}{b{a{d}{c{b}{d{b{d{d}{c{d}}}{c}{c}}}}}}}",
        "{d{c{c}}{c{c{c}{d}{c}{b{d{c{c{b{b{b{c}}{d{c}{a}{d{b{d}}{c{c}}}}}}}}}{a{b{b}}}{d}}}}{b{b}}}",
    ];
    let edits = [
        3, 6, 6, 8, 11, 14, 21, 29, 4, 3, 7, 10, 12, 20, 27, 6, 7, 10, 11, 18, 26, 7, 10, 13, 21, 25, 11, 11, 17, 24,
        15, 14, 28, 21, 25, 29,
    ];
    assert_distances(Similarity::new(Distance::TreeEdit), &trees.map(Object::from), Some(0.0), &edits.map(f64::from));
}

#[test]
fn huge_and_tiny_points_have_distances() {
    let objects = [3e38, -3e38, 1e-40].map(|value| points(1, vec![value], vec![]));
    assert_distances(Similarity::vectors(Distance::Hausdorff, 1), &objects, Some(0.0), &[6e38, 3e38, 3e38]);
    assert_distances(Similarity::vectors(SQFD, 1), &objects, Some(0.0), &[2f64.sqrt(); 3]);
}

#[test]
fn objects_come_back_as_given() {
    for distance in [Distance::Hausdorff, SQFD] {
        for weights in [vec![], vec![3.0, 0.0]] {
            let object = points(2, vec![5.0, -1.0, 0.1, 1e-40], weights);
            assert_comes_back(Similarity::vectors(distance, 2), object.clone(), object);
        }
    }
    let tree = r"{f(x) \{{}{é\\{ }}}";
    assert_comes_back(Similarity::new(Distance::TreeEdit), tree.into(), tree.into());
}

#[test]
fn bad_objects_are_refused() {
    let cases = [
        (points(2, vec![], vec![]), "no points"),
        (points(3, vec![0.0; 6], vec![]), "have 3 coordinates, but the field takes 2"),
        (points(0, vec![0.0; 6], vec![]), "have 0 coordinates"),
        (points(2, vec![0.0; 5], vec![]), "whole points"),
        (points(2, vec![0.0; 4], vec![1.0]), "2 points but 1 weights"),
        (points(2, vec![0.0, 0.0, f32::NAN, 0.0], vec![]), "point at index 1 has the coordinate NaN"),
        (points(2, vec![0.0; 4], vec![1.0, -1.0]), "weight at index 1 is -1"),
        (points(2, vec![0.0; 200_002], vec![]), "100001 points, and the limit is"),
        ([1f32, 2.0].into(), "takes a set of points"),
    ];
    assert_unfit(Similarity::vectors(Distance::Hausdorff, 2), &cases);
    assert_unfit(Similarity::vectors(SQFD, 2), &cases);
    let trees = [("{a{b}".into(), "at character 6"), ([1f32].into(), "takes a tree")];
    assert_unfit(Similarity::new(Distance::TreeEdit), &trees);
}

#[test]
fn hausdorff_finds_neighbours_at_any_scale_and_offset() {
    let strangers = [3e38, -1.0, 0.0].map(|value| points(2, vec![value; 2], vec![]));
    for (offset, scale) in [(0.0, 1e-20), (1e6, 2.0), (0.0, 1e30)] {
        let draw = |random: &mut Rng| cloud(random, offset, scale);
        check_life(Similarity::vectors(Distance::Hausdorff, 2), Method::SketchLists, &strangers, draw);
    }
}

#[test]
fn hausdorff_finds_neighbours_in_many_dimensions() {
    let draw = |random: &mut Rng| {
        let (count, centre) = (random.usize(1..6), [(); 8].map(|()| 2.0 * random.f32()));
        points(8, (0..8 * count).map(|at| centre[at % 8] + random.f32()).collect(), vec![])
    };
    check_life(Similarity::vectors(Distance::Hausdorff, 8), Method::SketchLists, &[], draw);
}

#[test]
fn sqfd_finds_neighbours_far_from_the_origin() {
    let strangers = [points(2, vec![3e38; 4], vec![3e38; 2]), points(2, vec![0.0; 2], vec![0.0])];
    check_life(Similarity::vectors(SQFD, 2), Method::SketchLists, &strangers, |random| cloud(random, 1e4, 1.0));
}

#[test]
fn tree_edit_finds_neighbours() {
    let draw = |random: &mut Rng| {
        let (mut text, mut depth) = (String::new(), 0);
        for _ in 0..random.usize(4..12) {
            let closed = if depth > 1 { random.usize(..depth) } else { 0 };
            text.extend(std::iter::repeat_n('}', closed).chain(['{', random.char('a'..='e')]));
            depth = depth + 1 - closed;
        }
        Object::from(text + &"}".repeat(depth))
    };
    check_life(Similarity::new(Distance::TreeEdit), Method::SketchLists, &["{}".into()], draw);
}
