use std::io::{self, Write};

use serde::Serialize;

use super::spare::{Footer, LONGEST_COPY, Spare};
use super::{ALIGNMENT, BLOCK, FOOTER, FORMAT_VERSION, MAGIC, Owner};

/// Output goes in whole, aligned huge pages. Linux then caches the file in such pages where it can, which spares
/// readers most of their page faults and misses in the TLB.
const CHUNK: usize = 2 << 20;

/// Frames sections as they stream into `W`. Bytes written to it join the section last begun.
pub struct ContainerWriter<W> {
    out: W,
    written: usize,
    chunk: Vec<u8>,
    checksums: Vec<u32>,
    spare: Spare,
    current: Option<(String, usize)>,
}

impl<W: Write> ContainerWriter<W> {
    /// Writes the header.
    pub fn new(out: W, owner: Owner) -> io::Result<Self> {
        let (chunk, checksums, spare) = (Vec::new(), Vec::new(), Spare { owner, ..Spare::default() });
        let mut writer = Self { out, written: 0, chunk, checksums, spare, current: None };
        writer.write_all(&[&MAGIC[..], &FORMAT_VERSION.to_le_bytes(), &owner].concat())?;
        Ok(writer)
    }

    /// Ends the current section and starts an empty one.
    pub fn begin(&mut self, name: &str) -> io::Result<()> {
        self.end_section()?;
        self.current = Some((name.to_owned(), self.written));
        Ok(())
    }

    /// Writes a whole section.
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.begin(name)?;
        self.write_all(bytes)
    }

    /// Writes a section of JSON.
    pub fn add_json(&mut self, name: &str, value: &impl Serialize) -> io::Result<()> {
        let json = serde_json::to_string(value)?;
        self.add(name, json.as_bytes())?;
        self.spare.copies.extend((json.len() <= LONGEST_COPY).then(|| (name.to_owned(), json)));
        Ok(())
    }

    /// Writes the contents, checksums, footer and second copies, and hands the output back.
    pub fn finish(mut self) -> io::Result<W> {
        self.end_section()?;
        let contents_start = self.written;
        self.write_all(&serde_json::to_vec(&self.spare.contents)?)?;
        self.write_chunk()?;
        let (footer, checksums) =
            (Footer { contents_start, length: self.written }, bytemuck::cast_slice(&self.checksums));
        let gap = &[0; BLOCK][..footer.copies_start() - (footer.length + footer.checksums_size() + FOOTER)];
        let (footer, spare) = (&footer.to_bytes()[..], &self.spare.to_bytes()?[..]);
        self.out.write_all(&[checksums, footer, gap, checksums, spare, footer].concat())?;
        Ok(self.out)
    }

    fn write_chunk(&mut self) -> io::Result<()> {
        self.out.write_all(&self.chunk)?;
        self.checksums.extend(self.chunk.chunks(BLOCK).map(crc32fast::hash));
        self.chunk.clear();
        Ok(())
    }

    fn end_section(&mut self) -> io::Result<()> {
        if let Some((name, start)) = self.current.take() {
            self.spare.contents.insert(name, (start, self.written - start));
        }
        self.write_all(&[0; ALIGNMENT][..self.written.next_multiple_of(ALIGNMENT) - self.written])
    }
}

impl<W: Write> Write for ContainerWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() == CHUNK {
            self.write_chunk()?;
        }
        let accepted = bytes.len().min(CHUNK - self.chunk.len());
        self.chunk.extend_from_slice(&bytes[..accepted]);
        self.written += accepted;
        Ok(accepted)
    }

    /// Does nothing, since a file is of no use until it is finished.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
