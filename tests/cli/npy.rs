//! .npy files, spelled out byte by byte so that a header can also lie.

use std::fs::File;
use std::path::Path;

pub fn file(number_type: &str, column_major: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if column_major { "True" } else { "False" };
    let header = format!("{{'descr': '{number_type}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let mut bytes = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat();
    bytes.extend(data);
    bytes
}

pub fn floats(shape: &str, values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    file("<f4", false, shape, values.into_iter().flat_map(f32::to_le_bytes))
}

/// The shape and values of an array of 64-bit integers.
pub fn read_keys(path: &Path) -> (Vec<u64>, Vec<i64>) {
    let array = npyz::NpyFile::new(std::io::BufReader::new(File::open(path).unwrap())).unwrap();
    (array.shape().to_vec(), array.into_vec().unwrap())
}
