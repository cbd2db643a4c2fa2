//! The frame of every pivotry file: named sections, a format version and a checksum for each block.
//!
//! ```text
//! body       header (64 bytes), then each section at a multiple of 64, then the contents as JSON
//! checksums  a CRC-32 for each 4,096 bytes of the body
//! footer     where the contents start (u64), the body's length (u64), a CRC-32 of those two
//! ```

mod reader;
mod section;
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

    fn read_all(bytes: Vec<u8>) -> Result<(Vec<u8>, Vec<u32>), OpenError> {
        let container = Container::open("f", OwnedBytes::new(bytes), OWNER)?;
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
    fn any_flipped_or_missing_byte_is_an_error() {
        let whole = file();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 0x10;
            assert!(
                matches!(read_all(flipped), Err(OpenError::Damaged(damage)) if damage.file() == "f"),
                "flip at {at}"
            );
            assert!(read_all(whole[..at].to_vec()).is_err(), "cut at {at}");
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
    }

    #[test]
    fn a_newer_version_is_not_called_damage() {
        let mut bytes = file();
        bytes[8] += 1;
        let body = usize::from_le_bytes(bytes[bytes.len() - 12..][..8].try_into().unwrap());
        let checksum = crc32fast::hash(&bytes[..BLOCK]);
        bytes[body..][..4].copy_from_slice(&checksum.to_le_bytes());
        assert!(matches!(read_all(bytes), Err(OpenError::Version { found }) if found == FORMAT_VERSION + 1));
    }
}
