//! The frame of a file: as the input is, and with the input as its header and contents under right checksums.
#![no_main]

use pivotry_codecs::OwnedBytes;
use pivotry_codecs::container::{Container, FORMAT_VERSION, OpenError};
use pivotry_fuzz::{FILE, OWNER};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check(input.to_vec());
    let Some((shifts, contents)) = input.split_first_chunk::<16>() else { return };
    let header = [&b"PIVOTRY\0"[..], &FORMAT_VERSION.to_le_bytes(), &OWNER].concat();
    let wrapped = [&b"{\"a\":["[..], contents, b"]}"].concat();
    check(framed(&[], contents, [0, 0]));
    check(framed(&header, contents, bytemuck::cast(*shifts)));
    check(framed(&header, contents, [0, 0]));
    check(framed(&header, &wrapped, [0, 0]));
});

/// The footer's two numbers are off by `shifts`.
fn framed(header: &[u8], contents: &[u8], shifts: [u64; 2]) -> Vec<u8> {
    let body = [header, contents].concat();
    let checksums = Vec::from_iter(body.chunks(4096).flat_map(|block| crc32fast::hash(block).to_le_bytes()));
    let places = [shifts[0].wrapping_add(header.len() as u64), shifts[1].wrapping_add(body.len() as u64)];
    let footer = bytemuck::bytes_of(&places);
    [&body, &checksums, footer, &crc32fast::hash(footer).to_le_bytes()].concat()
}

fn check(bytes: Vec<u8>) {
    let read = Container::open(FILE, OwnedBytes::new(bytes), OWNER).and_then(|file| {
        for (name, size) in file.sizes() {
            let section = file.section(name)?;
            assert_eq!(section.all()?.len(), size);
            section.to_vec::<u64>()?;
            section.slice(size / 2..size)?.read::<u32>(0)?;
        }
        Ok(())
    });
    if let Err(OpenError::Damaged(damage)) = read {
        assert_eq!(damage.file(), FILE);
    }
}
