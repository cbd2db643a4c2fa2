//! A model's files, from a folder or a hub, and the digest of those that were read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::Cause;
use super::hub::{Hub, Snapshot, is_plain_name};
use crate::error::at_path;

const WEIGHTS: &str = "model.safetensors";
const MOST_WEIGHT_BYTES: u64 = 2 << 30;
const MOST_JSON_BYTES: u64 = 64 << 20;

pub(super) struct Files<'a> {
    name: String,
    place: Place<'a>,
    digests: BTreeMap<String, [u8; 32]>,
}

enum Place<'a> {
    Folder(PathBuf),
    Hub(Snapshot<'a>),
}

impl<'a> Files<'a> {
    pub fn open(name: &str, hub: &'a Hub) -> Result<Self, Cause> {
        let (name, place) = if Path::new(name).is_dir() {
            let folder = fs::canonicalize(name)?;
            (folder.to_str().ok_or("the folder's whole path is not UTF-8")?.to_owned(), Place::Folder(folder))
        } else {
            (name.to_owned(), Place::Hub(Snapshot::open(hub, name)?))
        };
        Ok(Self { name, place, digests: BTreeMap::new() })
    }

    pub fn json<T: DeserializeOwned>(&mut self, file: &str) -> Result<T, Cause> {
        self.optional_json(file)?.ok_or_else(|| absent(file))
    }

    pub fn optional_json<T: DeserializeOwned>(&mut self, file: &str) -> Result<Option<T>, Cause> {
        let Some(bytes) = self.read(file, MOST_JSON_BYTES)? else { return Ok(None) };
        self.digests.insert(file.to_owned(), Sha256::digest(&bytes).into());
        Ok(Some(serde_json::from_slice(&bytes).map_err(|error| format!("{file}: {error}"))?))
    }

    /// Builds a network from the weights, while another thread digests them.
    pub fn with_weights<T>(&mut self, build: impl FnOnce(VarBuilder) -> candle_core::Result<T>) -> Result<T, Cause> {
        let bytes = self.read(WEIGHTS, MOST_WEIGHT_BYTES)?.ok_or_else(|| absent(WEIGHTS))?;
        let digest = self.digests.entry(WEIGHTS.to_owned()).or_default();
        // Not rayon: its threads may all be waiting for this model.
        let built = thread::scope(|scope| {
            scope.spawn(|| *digest = Sha256::digest(&bytes).into());
            VarBuilder::from_slice_safetensors(&bytes, DType::F32, &Device::Cpu).and_then(build)
        });
        Ok(built.map_err(|error| format!("{WEIGHTS}: {error}"))?)
    }

    /// The name to record, and the digest of what `sha256sum` would print for the files.
    pub fn identity(self) -> (String, String) {
        let listing = String::from_iter(self.digests.iter().map(|(file, digest)| format!("{}  {file}\n", hex(digest))));
        (self.name, hex(&Sha256::digest(listing)))
    }

    fn read(&self, file: &str, most_bytes: u64) -> Result<Option<Vec<u8>>, Cause> {
        // A model's own settings name some of its files.
        if !file.split('/').all(is_plain_name) {
            return Err(format!("it names {file:?}, which is no file of the model").into());
        }
        let path = match &self.place {
            Place::Folder(folder) => folder.join(file),
            Place::Hub(snapshot) => snapshot.fetch(file, most_bytes)?,
        };
        match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Ok(found) if !found.is_file() || found.len() > most_bytes => {
                Err(format!("{file} must be a regular file of at most {} MiB", most_bytes >> 20).into())
            }
            _ => Ok(Some(fs::read(&path).map_err(at_path(&path))?)),
        }
    }
}

fn absent(file: &str) -> Cause {
    format!("it has no file {file}").into()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
