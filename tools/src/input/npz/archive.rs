//! The arrays in a .npz file.

use std::fs::File;
use std::io::{self, BufReader, Read};

use anyhow::{Context, Result, bail};
use half::f16;
use npyz::{DType, Deserialize, NpyFile, TypeChar};
use zip::ZipArchive;

use crate::input::npy::read_header;

pub struct Archive(ZipArchive<BufReader<File>>);

impl Archive {
    pub fn open(file: File) -> Result<Self> {
        ZipArchive::new(BufReader::new(file)).map(Self).context("this is not a whole .npz file")
    }

    pub fn names(&self) -> Vec<String> {
        self.0.file_names().flatten().filter_map(|name| name.strip_suffix(".npy").map(str::to_owned)).collect()
    }

    /// An array as the .npy file that it is.
    pub fn bytes(&mut self, name: &str) -> Result<impl Read> {
        Ok(self.0.by_name(&format!("{name}.npy"))?)
    }

    /// The number of values in an array.
    pub fn len(&mut self, name: &str) -> Result<u64> {
        self.with_array(name, |array| Ok(array.len()))
    }

    /// The short string that is all of an array.
    pub fn word(&mut self, name: &str) -> Result<String> {
        self.with_array(name, |array| match array.dtype() {
            DType::Plain(text) if text.size_field() <= 16 => array.data()?.next().transpose()?.context("it is empty"),
            _ => bail!("it is not a short string"),
        })
    }

    /// Calls `visit` on each number of an array, whatever its type. Doubles hold every index exactly.
    pub fn for_each(&mut self, name: &str, mut visit: impl FnMut(f64) -> Result<()>) -> Result<()> {
        self.with_array(name, |array| {
            let DType::Plain(number_type) = array.dtype() else { bail!("it has named columns") };
            let visit = &mut visit;
            match (number_type.type_char(), number_type.size_field()) {
                (TypeChar::Bool, _) => each::<bool>(array, f64::from, visit),
                (TypeChar::Float, 2) => each::<f16>(array, f64::from, visit),
                (TypeChar::Float, 4) => each::<f32>(array, f64::from, visit),
                (TypeChar::Float, 8) => each::<f64>(array, f64::from, visit),
                (TypeChar::Uint, 1) => each::<u8>(array, f64::from, visit),
                (TypeChar::Uint, 2) => each::<u16>(array, f64::from, visit),
                (TypeChar::Uint, 4) => each::<u32>(array, f64::from, visit),
                (TypeChar::Uint, 8) => each::<u64>(array, |number| number as f64, visit),
                (TypeChar::Int, 1) => each::<i8>(array, f64::from, visit),
                (TypeChar::Int, 2) => each::<i16>(array, f64::from, visit),
                (TypeChar::Int, 4) => each::<i32>(array, f64::from, visit),
                (TypeChar::Int, 8) => each::<i64>(array, |number| number as f64, visit),
                _ => bail!("its type is '{number_type}'; expected booleans, integers, or floats of 16, 32 or 64 bits"),
            }
        })
    }

    fn with_array<T>(&mut self, name: &str, read: impl FnOnce(Array<'_>) -> Result<T>) -> Result<T> {
        let open_and_read = || {
            let bytes: &mut dyn Read = &mut BufReader::new(self.bytes(name)?);
            let result = read(NpyFile::with_header(read_header(&mut *bytes)?, &mut *bytes))?;
            // The checksum is verified by the read that finds the end.
            io::copy(&mut bytes.take(1), &mut io::sink())?;
            anyhow::Ok(result)
        };
        open_and_read().with_context(|| format!("array {name:?}"))
    }
}

type Array<'a> = NpyFile<&'a mut dyn Read>;

fn each<T: Deserialize>(array: Array<'_>, widen: fn(T) -> f64, visit: &mut dyn FnMut(f64) -> Result<()>) -> Result<()> {
    array.data()?.try_for_each(|number| visit(widen(number?)))
}
