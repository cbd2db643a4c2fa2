//! Made-up towns, each with a vector that says how its name is spelled.

const PREFIXES: [&str; 10] = ["Great", "Little", "Upper", "Lower", "North", "South", "East", "West", "Old", "New"];

const STEMS: [&str; 50] = [
    "Alder", "Amber", "Apple", "Badger", "Barley", "Beacon", "Birch", "Bramble", "Castle", "Cedar", "Chalk", "Cherry",
    "Clover", "Copper", "Crow", "Drift", "Eagle", "Elm", "Falcon", "Fern", "Flint", "Fox", "Frost", "Glen", "Goose",
    "Hazel", "Heather", "Holly", "Honey", "Iron", "Juniper", "King", "Lark", "Maple", "Marsh", "Nettle", "Oak",
    "Otter", "Pebble", "Plum", "Quarry", "Raven", "Rose", "Silver", "Sparrow", "Stone", "Thistle", "Walnut", "Willow",
    "Wolf",
];

const ENDINGS: [&str; 40] = [
    "bank", "borough", "bourne", "bridge", "brook", "bury", "chapel", "chester", "church", "cliff", "combe", "croft",
    "cross", "dale", "field", "ford", "gate", "grove", "ham", "haven", "hill", "hurst", "lake", "market", "meadow",
    "mill", "minster", "moor", "mouth", "pool", "port", "ridge", "shaw", "spring", "stead", "thorpe", "ton", "well",
    "wick", "wood",
];

pub const WIDTH: usize = 128;

pub fn names() -> Vec<String> {
    let places = STEMS.iter().flat_map(|stem| ENDINGS.map(|ending| format!("{stem}{ending}")));
    places.flat_map(|place| PREFIXES.map(|prefix| format!("{prefix} {place}"))).collect()
}

/// The sum of a random direction for each pair of adjacent letters, so that names which share pairs point alike.
pub fn spelling(name: &str) -> Vec<f32> {
    let letters = format!(" {} ", name.to_lowercase()).into_bytes();
    let mut vector = vec![0.0; WIDTH];
    for pair in letters.windows(2) {
        let mut direction = fastrand::Rng::with_seed(u16::from_le_bytes([pair[0], pair[1]]).into());
        vector.iter_mut().for_each(|value| *value += direction.f32() - 0.5);
    }
    vector
}

/// The name with one letter dropped and another replaced.
pub fn misspell(name: &str, random: &mut fastrand::Rng) -> String {
    let mut letters: Vec<char> = name.chars().collect();
    letters.remove(random.usize(..letters.len()));
    let replaced = random.usize(..letters.len());
    letters[replaced] = random.lowercase();
    letters.into_iter().collect()
}
