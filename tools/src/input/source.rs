//! A file's bytes, which can be read again from the start whether they are compressed or come through a pipe.

use std::cell::RefCell;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Read, Seek};
use std::path::{Path, PathBuf};
use std::thread::LocalKey;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;
use flate2::read::MultiGzDecoder;

use super::format::Packing;
use super::text::{self, Decoded};
use super::{Format, Reading, has_extension};

pub const STANDARD_INPUT: &str = "-";

const SHEETS: [&str; 4] = ["xlsx", "xls", "ods", "numbers"];

/// Temporary files, by what they are copies of. They have no names, so they go however the process ends.
type Copies = RefCell<Vec<(PathBuf, File)>>;

thread_local! {
    /// A pipe can be read only once, and `add` reads ahead to learn the schema.
    static PIPES: Copies = const { RefCell::new(Vec::new()) };
    /// Only those of the latest file, so that a folder of archives takes the room of one.
    static UNPACKED: Copies = const { RefCell::new(Vec::new()) };
}

pub fn forget_copies() {
    PIPES.take();
    UNPACKED.take();
}

/// All that read from one source share a cursor, so they must take turns.
pub(super) struct Source {
    pub path: PathBuf,
    pub format: Format,
    file: File,
    packing: Option<Packing>,
    encoding: Option<&'static Encoding>,
}

impl Source {
    pub fn open(path: &Path, reading: &Reading) -> Result<Self> {
        let metadata = (path != STANDARD_INPUT).then(|| fs::metadata(path)).transpose()?;
        let is_file = metadata.as_ref().is_some_and(Metadata::is_file);
        ensure!(is_file || metadata.as_ref().is_none_or(is_pipe), "this is a folder or a device, not a file");
        let format = match reading.format.or_else(|| Format::of(path)) {
            Some(format) => format,
            None if has_extension(path, &SHEETS) => {
                bail!("this is a workbook; save its sheet as CSV in UTF-8")
            }
            None if is_file => {
                bail!("unknown kind of file; unless add has --format, its name must end in one of {}", Format::listed())
            }
            None => bail!(
                "a pipe has no name to tell its format; give add one such as --format csv, and put queries in a file"
            ),
        };
        let file = match metadata {
            Some(_) if is_file => File::open(path)?,
            Some(_) => copy_once(&PIPES, path, || Ok(File::open(path)?))?,
            None => copy_once(&PIPES, path, || Ok(io::stdin().lock()))?,
        };
        let packing = Packing::of(path).or(format.packing);
        Ok(Self { path: path.to_owned(), format, file, packing, encoding: reading.encoding })
    }

    /// The unpacked bytes, from the start.
    pub fn bytes(&self) -> io::Result<Box<dyn Read>> {
        let file = rewound(&self.file)?;
        Ok(match self.packing {
            None => Box::new(file),
            Some(Packing::Gzip) => Box::new(Unpacked("gzip", MultiGzDecoder::new(file))),
            Some(Packing::Zstd) => Box::new(Unpacked("zstd", zstd::Decoder::new(file)?)),
        })
    }

    pub fn text(&self) -> io::Result<Decoded> {
        Ok(text::decode(self.bytes()?, self.encoding))
    }

    /// For formats that are not read in order.
    pub fn seekable(&self) -> Result<File> {
        if self.packing.is_none() { Ok(rewound(&self.file)?) } else { unpack(&self.path, "", || Ok(self.bytes()?)) }
    }

    pub fn cursor(&self) -> u64 {
        (&self.file).stream_position().unwrap_or_default()
    }
}

/// A temporary file of the bytes that `open` gives for a `part` of the file at `path`.
pub(super) fn unpack<R: Read>(path: &Path, part: &str, open: impl FnOnce() -> Result<R>) -> Result<File> {
    UNPACKED.with_borrow_mut(|copies| copies.retain(|(kept, _)| kept.starts_with(path)));
    // A part's name may start with a slash.
    copy_once(&UNPACKED, &path.join(format!("part {part}")), open)
}

fn copy_of(copies: &'static LocalKey<Copies>, name: &Path) -> Option<io::Result<File>> {
    copies.with_borrow(|copies| copies.iter().find(|(kept, _)| kept == name).map(|(_, copy)| copy.try_clone()))
}

fn copy_once<R: Read>(
    copies: &'static LocalKey<Copies>,
    name: &Path,
    open: impl FnOnce() -> Result<R>,
) -> Result<File> {
    if let Some(copy) = copy_of(copies, name) {
        return Ok(rewound(&copy?)?);
    }
    let mut bytes = open()?;
    let mut fill = || -> io::Result<_> {
        let mut copy = BufWriter::with_capacity(1 << 18, tempfile::tempfile()?);
        io::copy(&mut bytes, &mut copy)?;
        Ok(copy.into_inner()?)
    };
    let copy = fill().with_context(|| format!("cannot copy it to a file in {}", std::env::temp_dir().display()))?;
    let start = rewound(&copy)?;
    copies.with_borrow_mut(|copies| copies.push((name.to_owned(), copy)));
    Ok(start)
}

fn rewound(mut file: &File) -> io::Result<File> {
    file.rewind()?;
    file.try_clone()
}

fn is_pipe(metadata: &Metadata) -> bool {
    cfg_select! {
        unix => std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type()),
        _ => !metadata.is_file() && !metadata.is_dir(),
    }
}

/// For progress bars only: a file that cannot be read fails when it is opened.
pub fn file_bytes(path: &Path) -> u64 {
    let metadata = copy_of(&PIPES, path).map_or_else(|| fs::metadata(path), |copy| copy?.metadata());
    metadata.map_or(0, |metadata| metadata.len())
}

/// What messages call a file.
pub fn shown(path: &Path) -> String {
    if path == STANDARD_INPUT { "standard input".to_owned() } else { path.display().to_string() }
}

/// Names the compression in its errors, and keeps a cut archive from passing for the end of its content.
struct Unpacked<R>(&'static str, R);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer).map_err(|error| io::Error::other(format!("cannot unpack it as {}: {error}", self.0)))
    }
}
