use std::io::{self, Write};

use serde::Serialize;

use super::{ALIGNMENT, BLOCK, Contents, FORMAT_VERSION, MAGIC, Owner};

/// Frames sections as they stream into `W`. Bytes written to it join the section last begun.
pub struct ContainerWriter<W> {
    out: W,
    written: usize,
    block: crc32fast::Hasher,
    checksums: Vec<u32>,
    contents: Contents,
    current: Option<(String, usize)>,
}

impl<W: Write> ContainerWriter<W> {
    /// Writes the header.
    pub fn new(out: W, owner: Owner) -> io::Result<Self> {
        let (block, checksums, contents) = Default::default();
        let mut writer = Self { out, written: 0, block, checksums, contents, current: None };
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
        self.add(name, &serde_json::to_vec(value)?)
    }

    /// Writes the contents, checksums and footer, and hands the output back.
    pub fn finish(mut self) -> io::Result<W> {
        self.end_section()?;
        let contents_start = self.written;
        self.write_all(&serde_json::to_vec(&self.contents)?)?;
        if !self.written.is_multiple_of(BLOCK) {
            self.checksums.push(self.block.finalize());
        }
        let places = [contents_start as u64, self.written as u64];
        self.out.write_all(bytemuck::cast_slice(&self.checksums))?;
        self.out.write_all(bytemuck::bytes_of(&places))?;
        self.out.write_all(&crc32fast::hash(bytemuck::bytes_of(&places)).to_le_bytes())?;
        Ok(self.out)
    }

    fn end_section(&mut self) -> io::Result<()> {
        if let Some((name, start)) = self.current.take() {
            self.contents.insert(name, (start, self.written - start));
        }
        self.write_all(&[0; ALIGNMENT][..self.written.next_multiple_of(ALIGNMENT) - self.written])
    }
}

impl<W: Write> Write for ContainerWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let accepted = self.out.write(bytes)?;
        let mut rest = &bytes[..accepted];
        while !rest.is_empty() {
            let part;
            (part, rest) = rest.split_at(rest.len().min(BLOCK - self.written % BLOCK));
            self.block.update(part);
            self.written += part.len();
            if self.written.is_multiple_of(BLOCK) {
                self.checksums.push(std::mem::take(&mut self.block).finalize());
            }
        }
        Ok(accepted)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
