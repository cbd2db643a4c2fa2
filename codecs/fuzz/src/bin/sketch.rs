//! Pivots and their lists of sketches, and the projection before them.
#![no_main]

use std::io;

use fastrand::Rng;
use pivotry_codecs::container::Section;
use pivotry_codecs::sketch::*;
use pivotry_codecs::{Damage, Pool};
use pivotry_fuzz::{Case, Out, add_all, bytes_of, random_floats};

const FORMATS: [Format; 3] =
    [Format { width: 32, bits: 2 }, Format { width: 128, bits: 1 }, Format { width: 160, bits: 2 }];
/// The postings of each pivot.
const LISTS: [u32; 6] = [3, 0, 40, 16, 1, 21];

pivotry_fuzz::target!(FORMATS.len(), write, read);

fn write(sample: usize, rng: &mut Rng, out: &mut Out) -> io::Result<()> {
    let format = FORMATS[sample];
    let (mut pivots, mut lists) = (PivotsWriter::default(), ListsWriter::new(format));
    // The first sample has so many empty lists that its spans leave them out.
    for postings in LISTS.into_iter().chain(vec![0; if sample == 0 { 30 } else { 0 }]) {
        let (pivot, fine, mut list) = (random_floats(rng, format.width), postings % 2 == 1, BlockWriter::new(format));
        pivots.push(&pivot, 0.0, fine);
        (0..postings).for_each(|id| list.push(id % 6, &random_floats(rng, format.width), 0.0, &pivot, fine));
        lists.extend(&Postings::whole(format, &list.finish()), Some);
        lists.end_list();
    }
    let (spans, blocks) = lists.finish();
    add_all("pivots", pivots.finish().iter().map(Vec::as_slice), out)?;
    add_all("spans", spans.sections().map(bytes_of), out)?;
    out.add("blocks", &blocks)?;
    let mut axes = Vec::new();
    let steps = [(); 4].map(|()| push_bytes(&random_floats(rng, format.width), &mut axes));
    add_all("transform", [&[0; 64][..], &axes, bytemuck::bytes_of(&steps)], out)?;
    out.add_json("format", &format)
}

fn read(case: &Case) -> Result<(), Damage> {
    let format: Format = case.file.section("format")?.json()?;
    let lists = Lists::open(Spans::open(case.sections("spans"))?, case.file.section("blocks")?, format)?;
    let pivots = Pivots::open(case.sections("pivots"), format.width)?;
    let (mut query, mut pool, mut ranked, keep) = (Query::default(), Pool::default(), Vec::new(), 1 + case.setting / 8);
    let point = placed(case, format.width)?;
    query.aim(&point, case.setting % 2 == 1);
    query.tabulate(format);
    pivots.measure(&query, &Vec::from_iter(0..pivots.count() as u32), &mut pool)?;
    // The same level twice, so that its postings are read as pivots.
    for _ in 0..2 {
        pool.tighten(keep, keep / 2);
        pool.rank(&mut ranked);
        pool.reset(f32::INFINITY);
        let mut scanner = Scanner::default();
        scanner.plan(&pivots, &lists, &query, &ranked)?;
        scanner.scan((&pivots, &lists), &query, keep, &mut pool)?;
        pivots.remeasure(&query, &mut pool)?;
    }
    // What commits and merges read.
    let (mut pivot, mut merged) = (point.clone(), ListsWriter::new(format));
    let fine = pivots.read((case.setting % LISTS.len()) as u32, &mut pivot)?;
    BlockWriter::new(format).push(0, &point, 0.0, &pivot, fine);
    for pivot in 0..pivots.count() as u32 {
        merged.extend(&lists.list(pivot)?, |id| id.checked_sub(1));
        merged.end_list();
    }
    let (spans, blocks) = merged.finish();
    Lists::open(spans, Section::of_values(&blocks), format).map(drop)
}

/// The query after a stored centre and axes, which can leave it anything but finite.
fn placed(case: &Case, width: usize) -> Result<Vec<f32>, Damage> {
    let ([centre, axes, steps], mut point) = (case.sections("transform"), case.floats(width));
    point.iter_mut().zip(centre.to_vec::<f32>()?).for_each(|(value, centre)| *value -= centre);
    match case.setting / 2 % 2 {
        0 => Rotation::new(width).apply(&mut point, &mut Vec::new()),
        _ => Words::default().project(&point.clone(), axes.all()?, &steps.to_vec()?, &mut point),
    }
    Ok(point)
}
