//! Sliced blocks of strings with their alphabet and profiles, and a stored string by itself.
#![no_main]

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::strings::{Alphabet, BLOCK_STRINGS, Block, Pattern, Profile, Profiles, Shape, Sweep};
use pivotry_fuzz::{Case, Out};

/// The strings, their most characters, and the last of those.
const SAMPLES: [(usize, usize, char); 4] = [(1, 0, 'a'), (5, 4, 'c'), (512, 9, 'ž'), (40, 70, 'd')];

pivotry_fuzz::target!(SAMPLES.len(), write, read);

fn write(sample: usize, rng: &mut Rng, out: &mut Out) -> io::Result<()> {
    let (count, longest, last) = SAMPLES[sample];
    let string = |_| String::from_iter((0..rng.usize(longest / 2..=longest)).map(|_| rng.char('a'..=last)));
    let strings = Vec::from_iter((0..count).map(string));
    let strings = Vec::from_iter(strings.iter().map(String::as_str));
    let alphabet = Alphabet::by_frequency(strings.iter().copied());
    let (shape, block) = Block::encode(&strings, &alphabet);
    let profiles = if sample == 1 { Profiles::encode(&[Profile::of(strings.iter().copied())]) } else { Vec::new() };
    out.add_json("alphabet", &String::from_iter(alphabet.characters()))?;
    out.add("shape", bytemuck::bytes_of(&shape))?;
    out.add("block", &block)?;
    out.add("profiles", &profiles)?;
    out.add("row", strings[0].as_bytes())
}

fn read(case: &Case) -> Result<(), Damage> {
    let (section, query) = (|name| case.file.section(name), String::from_utf8_lossy(case.query));
    let limit = if case.setting == 255 { usize::MAX } else { case.setting };
    Pattern::new(&query).edits(section("row")?.all()?, |_| limit);
    Profiles::new(section("profiles")?.all()?).add(&query, &mut vec![0]);

    let (shape, bytes, mut sweep) = (section("shape")?.read::<Shape>(0)?, section("block")?, Sweep::default());
    let Some(block) = Block::new(shape, bytes.get(0..shape.bytes())?) else { return Ok(()) };
    sweep.aim(&query, &Alphabet::new(section("alphabet")?.json::<String>()?.chars()));
    sweep.all(block, &mut [0; BLOCK_STRINGS]);
    sweep.nearest(block, limit, &mut |lane, edits| {
        assert!(lane < shape.strings as usize && edits <= limit && block.length(lane) <= shape.longest as usize);
        Some(if case.setting.is_multiple_of(2) { edits } else { limit })
    });
    Ok(())
}
