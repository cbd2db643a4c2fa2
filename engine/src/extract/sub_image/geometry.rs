//! How many pairs of spots agree on one way to lay a query over a picture.

use super::place::Place;

/// How far a spot may be from where it should be, in the pixels of the coarser picture and in its own sizes.
const SLACK_PIXELS: f32 = 2.0;
const SLACK_SIZES: f32 = 0.5;
/// One pair gives scale and angle only roughly, so its error grows by this share of the way from it.
const SLACK_OF_A_GUESS: f32 = 0.25;
/// How far a pair's own scale and angle may be from the common ones, as a share of those.
const SLACK_OF_A_TURN: f32 = 0.45;

/// A complex number: a point, or a scaling and turning.
type Complex = [f32; 2];

/// A spot of the query, and the picture's spot that is most like it.
pub(super) struct Pair {
    from: Complex,
    to: Complex,
    turn: Complex,
    size: f32,
    /// The number of the picture's spot.
    object: usize,
}

impl Pair {
    pub fn new(from: Place, to: Place, object: usize) -> Self {
        let ((sine, cosine), scale) = ((to.angle - from.angle).sin_cos(), to.size / from.size);
        Self { from: [from.x, from.y], to: [to.x, to.y], turn: [scale * cosine, scale * sine], size: to.size, object }
    }
}

/// Scales and turns the query about one of its points, and moves that onto the picture's.
struct Overlay {
    from: Complex,
    to: Complex,
    turn: Complex,
}

impl Overlay {
    /// By least squares. `None` if the pairs are all at one place.
    fn fit(pairs: &[&Pair]) -> Option<Self> {
        let mean = |point: fn(&Pair) -> Complex| {
            [0, 1].map(|axis| pairs.iter().map(|pair| point(pair)[axis]).sum::<f32>() / pairs.len() as f32)
        };
        let (from, to) = (mean(|pair| pair.from), mean(|pair| pair.to));
        let (mut sum, mut spread) = ([0.0; 2], 0.0);
        for pair in pairs {
            let [x, y] = minus(pair.from, from);
            let product = times(minus(pair.to, to), [x, -y]);
            (sum, spread) = ([sum[0] + product[0], sum[1] + product[1]], spread + x * x + y * y);
        }
        (spread >= 1.0).then(|| Self { from, to, turn: sum.map(|part| part / spread) })
    }

    fn supporters<'p>(&self, pairs: &'p [Pair], growing_slack: f32) -> Vec<&'p Pair> {
        let scale = length(self.turn);
        let agrees = |pair: &&Pair| {
            let way = times(minus(pair.from, self.from), self.turn);
            let slack = || SLACK_PIXELS * scale.max(1.0) + SLACK_SIZES * pair.size + growing_slack * length(way);
            length(minus(pair.turn, self.turn)) < SLACK_OF_A_TURN * scale
                && length(minus(minus(pair.to, self.to), way)) < slack()
        };
        pairs.iter().filter(agrees).collect()
    }
}

/// The most spots of the picture whose pairs agree. Each pair in turn gives a guess, which its supporters correct.
pub(super) fn agreeing(pairs: &[Pair]) -> usize {
    let mut most = 0;
    for &Pair { from, to, turn, .. } in pairs {
        let mut supporters = Overlay { from, to, turn }.supporters(pairs, SLACK_OF_A_GUESS);
        if supporters.len() <= most {
            continue;
        }
        for growing_slack in [SLACK_OF_A_GUESS / 5.0, 0.0] {
            supporters = Overlay::fit(&supporters).map_or_default(|overlay| overlay.supporters(pairs, growing_slack));
        }
        supporters.sort_unstable_by_key(|pair| pair.object);
        supporters.dedup_by_key(|pair| pair.object);
        most = most.max(supporters.len());
    }
    most
}

fn minus(a: Complex, b: Complex) -> Complex {
    [a[0] - b[0], a[1] - b[1]]
}

fn times(a: Complex, b: Complex) -> Complex {
    [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]]
}

fn length([x, y]: Complex) -> f32 {
    (x * x + y * y).sqrt()
}
