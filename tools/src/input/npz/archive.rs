//! The arrays in a .npz file.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use half::f16;
use npyz::{DType, Deserialize, NpyFile, TypeChar};
use zip::ZipArchive;

use crate::input::npy::read_header;
use crate::input::{Source, source};

pub type Stream<T> = Box<dyn Iterator<Item = Result<T>>>;

type Array = NpyFile<BufReader<File>>;

pub struct Archive {
    path: PathBuf,
    zip: ZipArchive<BufReader<File>>,
}

impl Archive {
    pub fn open(source: &Source) -> Result<Self> {
        let zip = ZipArchive::new(BufReader::new(source.seekable()?)).context("this is not a whole .npz file")?;
        Ok(Self { path: source.path.clone(), zip })
    }

    pub fn names(&self) -> Vec<String> {
        self.zip.file_names().flatten().filter_map(|name| name.strip_suffix(".npy").map(str::to_owned)).collect()
    }

    /// An array as the .npy file that it is, with its checksum verified.
    pub fn unpacked(&mut self, name: &str) -> Result<File> {
        source::unpack(&self.path, name, || member(&mut self.zip, name))
    }

    /// The number of values in an array.
    pub fn len(&mut self, name: &str) -> Result<u64> {
        let header = member(&mut self.zip, name).and_then(read_header).with_context(|| place(name))?;
        Ok(header.shape().iter().fold(1, |count: u64, &size| count.saturating_mul(size)))
    }

    /// The short string that is all of an array.
    pub fn word(&mut self, name: &str) -> Result<String> {
        self.with_array(name, |array| match array.dtype() {
            DType::Plain(text) if text.size_field() <= 16 => array.data()?.next().transpose()?.context("it is empty"),
            _ => bail!("it is not a short string"),
        })
    }

    /// What `read` makes of each number of an array, whatever its type. Doubles hold every index exactly.
    pub fn numbers<T>(
        &mut self,
        name: &'static str,
        mut read: impl FnMut(f64) -> Result<T> + 'static,
    ) -> Result<Stream<T>> {
        let numbers = self.with_array(name, |array| {
            let DType::Plain(number_type) = array.dtype() else { bail!("it has named columns") };
            match (number_type.type_char(), number_type.size_field()) {
                (TypeChar::Bool, _) => doubles::<bool>(array, f64::from),
                (TypeChar::Float, 2) => doubles::<f16>(array, f64::from),
                (TypeChar::Float, 4) => doubles::<f32>(array, f64::from),
                (TypeChar::Float, 8) => doubles::<f64>(array, f64::from),
                (TypeChar::Uint, 1) => doubles::<u8>(array, f64::from),
                (TypeChar::Uint, 2) => doubles::<u16>(array, f64::from),
                (TypeChar::Uint, 4) => doubles::<u32>(array, f64::from),
                (TypeChar::Uint, 8) => doubles::<u64>(array, |number| number as f64),
                (TypeChar::Int, 1) => doubles::<i8>(array, f64::from),
                (TypeChar::Int, 2) => doubles::<i16>(array, f64::from),
                (TypeChar::Int, 4) => doubles::<i32>(array, f64::from),
                (TypeChar::Int, 8) => doubles::<i64>(array, |number| number as f64),
                _ => bail!("its type is '{number_type}'; expected booleans, integers, or floats of 16, 32 or 64 bits"),
            }
        })?;
        Ok(Box::new(numbers.map(move |number| number.and_then(&mut read).with_context(|| place(name)))))
    }

    fn with_array<T>(&mut self, name: &str, read: impl FnOnce(Array) -> Result<T>) -> Result<T> {
        let open_and_read = || {
            let mut bytes = BufReader::with_capacity(1 << 16, self.unpacked(name)?);
            read(NpyFile::with_header(read_header(&mut bytes)?, bytes))
        };
        open_and_read().with_context(|| place(name))
    }
}

fn member<'a>(zip: &'a mut ZipArchive<BufReader<File>>, name: &str) -> Result<impl Read + use<'a>> {
    Ok(zip.by_name(&format!("{name}.npy"))?)
}

pub fn place(name: &str) -> String {
    format!("array {name:?}")
}

fn doubles<T: Deserialize + 'static>(array: Array, widen: fn(T) -> f64) -> Result<Stream<f64>> {
    Ok(Box::new(array.data()?.map(move |number| Ok(widen(number?)))))
}
