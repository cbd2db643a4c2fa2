//! A writer that upserts what the harness has laid out in a file, as far as it is told to.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use pivotry::{Document, Index, Kind, Schema, Similarity, Writer};
use serde::Deserialize;
use serde_json::json;

use crate::queries;
use crate::reader::Reader;
use crate::watch::Watch;

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Request {
    /// Makes a commit of each of these numbers of rows. Replies with the seconds of each, upserts included.
    Commit { sizes: Vec<usize> },
    /// Waits for the merges. Replies with the peaks since the last such request.
    Settle,
    /// Starts a thread that goes round these queries.
    StartSearching { queries: PathBuf },
    /// Stops it, and saves the seconds of each search as little-endian f32.
    StopSearching { out: PathBuf },
}

/// Records of a little-endian i64 key and a byte for each value of the vector.
struct Feed {
    file: BufReader<File>,
    bytes: Vec<u8>,
}

impl Feed {
    fn commit(&mut self, writer: &mut Writer, field: &str, rows: usize) -> Result<f64> {
        let start = Instant::now();
        let mut key = [0; 8];
        for _ in 0..rows {
            self.file.read_exact(&mut key).and_then(|()| self.file.read_exact(&mut self.bytes)).context("the feed")?;
            let vector: Vec<f32> = self.bytes.iter().copied().map(f32::from).collect();
            writer.upsert(Document::new().with_key(i64::from_le_bytes(key)).with_object(field, vector))?;
        }
        writer.commit()?;
        Ok(start.elapsed().as_secs_f64())
    }
}

pub fn serve(folder: &Path, field: &str, width: usize, feed: &Path) -> Result<()> {
    let mut feed = Feed { file: BufReader::with_capacity(1 << 16, File::open(feed)?), bytes: vec![0; width] };
    let schema = Schema::builder().integer_key("id").similar(field, Similarity::l2(width)).build()?;
    let index = Index::open_or_create(folder, schema)?;
    let mut writer = index.writer()?;
    let watch = Watch::start(folder)?;
    let mut reader = None;
    println!("{}", pivotry::kernel_level());
    for line in io::stdin().lines() {
        let reply = match serde_json::from_str(&line?)? {
            Request::Commit { sizes } => {
                json!(sizes.into_iter().map(|rows| feed.commit(&mut writer, field, rows)).collect::<Result<Vec<_>>>()?)
            }
            Request::Settle => {
                writer.wait_for_merges()?;
                json!(watch.take_peaks()?)
            }
            Request::StartSearching { queries } => {
                reader = Some(Reader::start(index.clone(), field.to_owned(), queries::read(&queries, Kind::Vector)?));
                json!(null)
            }
            Request::StopSearching { out } => {
                let seconds = reader.take().context("no thread is searching")?.finish()?;
                fs::write(out, seconds.into_iter().flat_map(f32::to_le_bytes).collect::<Vec<_>>())?;
                json!(null)
            }
        };
        println!("{reply}");
    }
    Ok(writer.close()?)
}
