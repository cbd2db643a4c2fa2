//! Hashes that stored indexes depend on, and that therefore never change.

/// Spreads each bit of a number over all the bits of its hash.
#[inline]
pub fn of_number(number: u64) -> u64 {
    let stir = |bits: u64| (bits ^ bits >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    let bits = stir(stir(number.wrapping_add(0x9E37_79B9_7F4A_7C15)));
    bits ^ bits >> 32
}

/// Of a hash and a further number.
#[inline]
pub fn of_pair(hash: u64, number: u64) -> u64 {
    of_number(hash.rotate_left(23) ^ number)
}

/// Of any bytes.
#[inline]
pub fn of_bytes(bytes: &[u8]) -> u64 {
    let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes.chunks(8).map(word).fold(of_number(bytes.len() as u64), of_pair)
}
