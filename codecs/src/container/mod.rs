//! The frame of every pivotry file: named sections, a format version and a checksum for each block.
//!
//! ```text
//! body       header (64 bytes), then each section at a multiple of 64, then the contents as JSON
//! checksums  a CRC-32 for each 4,096 bytes of the body
//! footer     where the contents start (u64), the body's length (u64), a CRC-32 of those two
//! gap        zeros up to a multiple of 4,096, unless the body is a single block
//! copies     the checksums; the owner, the contents and the short JSON sections as JSON, with a CRC-32; the footer
//! ```

mod reader;
mod section;
mod spare;
mod writer;

pub use reader::{Container, OpenError};
pub use section::Section;
pub use writer::ContainerWriter;

/// The version of the formats that this build writes.
pub const FORMAT_VERSION: u32 = 1;

/// Names the segment that a file belongs to, so that a misplaced file is noticed.
pub type Owner = [u8; 16];

const MAGIC: &[u8; 8] = b"PIVOTRY\0";
const BLOCK: usize = 4096;
const ALIGNMENT: usize = 64;
const FOOTER: usize = 20;

/// Each section's offset and length.
type Contents = std::collections::BTreeMap<String, (usize, usize)>;

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::OwnedBytes;

    const OWNER: Owner = [7; 16];

    fn long() -> Vec<u8> {
        (0..3 * BLOCK).map(|i| (i % 251) as u8).collect()
    }

    fn file() -> Vec<u8> {
        let mut writer = ContainerWriter::new(Vec::new(), OWNER).unwrap();
        writer.add("empty", &[]).unwrap();
        writer.begin("long").unwrap();
        long().chunks(1000).for_each(|part| writer.write_all(part).unwrap());
        writer.add_json("numbers", &[1, 2, 3]).unwrap();
        writer.finish().unwrap()
    }

    fn body_length(file: &[u8]) -> usize {
        bytemuck::pod_read_unaligned(&file[file.len() - 12..][..8])
    }

    fn read_all(bytes: Vec<u8>) -> Result<(Vec<u8>, Vec<u32>), OpenError> {
        read(Container::open("f", OwnedBytes::new(bytes), OWNER)?)
    }

    fn read(container: Container) -> Result<(Vec<u8>, Vec<u32>), OpenError> {
        Ok((container.section("long")?.all()?.to_vec(), container.section("numbers")?.json()?))
    }

    #[test]
    fn sections_come_back() {
        assert_eq!(read_all(file()).unwrap(), (long(), vec![1, 2, 3]));
        let container = Container::open("f", OwnedBytes::new(file()), OWNER).unwrap();
        assert!(container.section("empty").unwrap().all().unwrap().is_empty());
        assert!(container.section("absent").is_err());
        assert!(container.section("long").unwrap().get(1..3 * BLOCK + 1).is_err());
    }

    #[test]
    fn any_flipped_or_missing_byte_that_is_read_is_an_error() {
        let whole = file();
        let first_footer = body_length(&whole) + 4 * 4;
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 0x10;
            match read_all(flipped) {
                Ok(read) => assert!((first_footer..whole.len() - FOOTER).contains(&at) && read.0 == long(), "{at}"),
                Err(error) => assert!(matches!(error, OpenError::Damaged(damage) if damage.file() == "f"), "{at}"),
            }
            assert_eq!(read_all(whole[..at].to_vec()).is_ok(), at == first_footer + FOOTER, "cut at {at}");
        }
    }

    #[test]
    fn salvage_loses_only_the_damaged_block_of_the_body() {
        let (whole, body) = (file(), body_length(&file()));
        let flips = (0..whole.len()).step_by(3).map(|at| at..at + 1);
        for place in flips.chain((0..whole.len()).step_by(BLOCK).map(|at| at..whole.len().min(at + BLOCK))) {
            let mut bytes = [&whole, &b"a wrapper's footer"[..]].concat();
            bytes[place.clone()].iter_mut().for_each(|byte| *byte ^= 0x10);
            let container = Container::salvage("f", OwnedBytes::new(bytes), OWNER).unwrap();
            assert_eq!(container.section("numbers").unwrap().json::<Vec<u32>>().unwrap(), [1, 2, 3]);
            let (section, long) = (container.section("long").unwrap(), long());
            for at in (0..long.len()).step_by(ALIGNMENT) {
                let is_lost = place.start < body && (ALIGNMENT + at) / BLOCK == place.start / BLOCK;
                assert_eq!(section.read::<u8>(at).ok(), (!is_lost).then_some(long[at]), "{at} after {place:?}");
            }
        }
        for length in 0..whole.len() {
            let salvaged = Container::salvage("f", OwnedBytes::new(whole[..length].to_vec()), OWNER).and_then(read);
            assert_eq!(salvaged.is_ok(), length >= body + 4 * 4 + FOOTER, "cut at {length}");
        }
    }

    #[test]
    fn only_the_blocks_that_are_read_are_verified() {
        let mut bytes = file();
        bytes[2 * BLOCK + 100] ^= 1;
        let section = Container::open("f", OwnedBytes::new(bytes), OWNER).unwrap().section("long").unwrap();
        assert_eq!(section.get(0..100).unwrap(), &long()[..100]);
        assert!(section.get(BLOCK..2 * BLOCK).is_err());
    }

    #[test]
    fn another_segments_file_is_refused() {
        assert!(Container::open("f", OwnedBytes::new(file()), [8; 16]).is_err());
        assert!(Container::salvage("f", OwnedBytes::new(file()), [8; 16]).is_err());
    }

    #[test]
    fn a_newer_version_is_not_called_damage() {
        let mut bytes = file();
        bytes[8] += 1;
        let body = body_length(&bytes);
        let checksum = crc32fast::hash(&bytes[..BLOCK]);
        bytes[body..][..4].copy_from_slice(&checksum.to_le_bytes());
        assert!(matches!(read_all(bytes), Err(OpenError::Version { found }) if found == FORMAT_VERSION + 1));
    }
}
