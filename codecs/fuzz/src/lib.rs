//! What the targets share. An input picks a valid file and edits its sections, and the checksums are then made right.
//!
//! ```text
//! input  the sample (u8), a setting (u8), the number of edits (u8), the edits, and then a query
//! edit   the section (u8), the kind in 3 bits and a length in 5 (u8), a place (u16), and bytes of that length
//! ```

use std::io;
use std::sync::OnceLock;

use fastrand::Rng;
use pivotry_codecs::container::{Container, ContainerWriter, Owner, Section};
use pivotry_codecs::{Damage, OwnedBytes};

/// The name of every file.
pub const FILE: &str = "fuzzed";
/// The owner of every file.
pub const OWNER: Owner = [0; 16];

/// Takes a sample's sections.
pub type Out = ContainerWriter<Vec<u8>>;

/// Makes a target of so many samples, a function that writes each and one that reads a [`Case`].
#[macro_export]
macro_rules! target {
    ($samples:expr, $write:expr, $read:expr) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $crate::run(input, $samples, $write, $read));
    };
}

/// An edited file, and what to ask of it.
pub struct Case<'a> {
    pub file: Container,
    /// The number of the sample that it was.
    pub sample: usize,
    /// For the target to use as it likes.
    pub setting: usize,
    pub query: &'a [u8],
}

impl Case<'_> {
    /// What [`add_all`] wrote.
    pub fn sections<const N: usize>(&self, prefix: &str) -> [Section; N] {
        std::array::from_fn(|number| self.file.section(&format!("{prefix}{number}")).expect("edits remove no section"))
    }

    /// The query as numbers from 0 to `count`, which is one too many.
    pub fn rows(&self, count: usize) -> Vec<u32> {
        self.query.iter().map(|&byte| (usize::from(byte) * count / 255) as u32).collect()
    }

    /// The query as so many floats from 0 to 255.
    pub fn floats(&self, count: usize) -> Vec<f32> {
        (0..count).map(|at| self.query.get(at).map_or(at as f32 % 3.0, |&byte| byte.into())).collect()
    }
}

/// Writes numbered sections.
pub fn add_all<'a>(prefix: &str, sections: impl IntoIterator<Item = &'a [u8]>, out: &mut Out) -> io::Result<()> {
    sections.into_iter().enumerate().try_for_each(|(number, bytes)| out.add(&format!("{prefix}{number}"), bytes))
}

/// The bytes of a section that a writer made.
pub fn bytes_of(section: &Section) -> &[u8] {
    section.all().expect("it has no checksums to fail")
}

/// Whole numbers below 100, which every encoding holds.
pub fn random_floats(rng: &mut Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| rng.u8(..100).into()).collect()
}

/// Runs one input. An error must name the file.
pub fn run(
    input: &[u8],
    samples: usize,
    write: fn(usize, &mut Rng, &mut Out) -> io::Result<()>,
    read: fn(&Case) -> Result<(), Damage>,
) {
    static SAMPLES: OnceLock<Vec<Container>> = OnceLock::new();
    let written = |sample| container(|out| write(sample, &mut Rng::with_seed(0), out));
    let files = SAMPLES.get_or_init(|| (0..samples).map(written).collect());
    let [sample, setting, edits, rest @ ..] = input else { return };
    let sample = usize::from(*sample) % samples;
    // Most have few edits, since any one can end the reading early.
    let (file, query) = edited(&files[sample], [0, 1, 1, 1, 2, 2, 4, 12][usize::from(edits % 8)], rest);
    if let Err(damage) = read(&Case { file, sample, setting: (*setting).into(), query }) {
        assert_eq!(damage.file(), FILE);
    }
}

fn container(write: impl FnOnce(&mut Out) -> io::Result<()>) -> Container {
    let bytes = ContainerWriter::new(Vec::new(), OWNER).and_then(|mut out| write(&mut out).and_then(|()| out.finish()));
    Container::open(FILE, OwnedBytes::new(bytes.expect("a sample is valid")), OWNER).expect("its frame is whole")
}

/// Also returns what the edits left of `input`.
fn edited<'a>(file: &Container, edits: usize, mut input: &'a [u8]) -> (Container, &'a [u8]) {
    let copy = |name| file.section(name).map(|section| bytes_of(&section).to_vec()).expect("it is listed");
    let mut sections = Vec::from_iter(file.sizes().map(|(name, _)| (name, copy(name))));
    for _ in 0..edits {
        let Some((&[section, kind, low, high], rest)) = input.split_first_chunk() else { break };
        let (section, length) = (usize::from(section) % sections.len(), usize::from(kind >> 3) + 1);
        let (supply, bytes) = (&rest[..length.min(rest.len())], &mut sections[section].1);
        edit(bytes, kind % 8, usize::from(u16::from_le_bytes([low, high])) % (bytes.len() + 1), supply);
        input = &rest[supply.len()..];
    }
    (container(|out| sections.iter().try_for_each(|(name, bytes)| out.add(name, bytes))), input)
}

fn edit(bytes: &mut Vec<u8>, kind: u8, start: usize, supply: &[u8]) {
    let end = bytes.len().min(start + supply.len());
    let (replaced, new) = match kind {
        0 => (start..bytes.len(), Vec::new()),
        1 => (start..end, Vec::new()),
        2 => (start..start, supply.to_vec()),
        3 => (start..end, vec![u8::MAX; supply.len()]),
        // Changes the next number in JSON, which the other kinds would mostly break.
        4 => {
            let start = start + bytes[start..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
            let digits = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let number = supply.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
            (start..start + digits, number.to_string().into_bytes())
        }
        _ => (start..end, supply.to_vec()),
    };
    bytes.splice(replaced, new);
}
