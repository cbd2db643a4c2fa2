//! Packs as zstd frames, less the bytes that all frames share. RFC 8878 names the parts.

use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use zstd::bulk::Compressor;
use zstd::zstd_safe::{CParameter, DCtx, DDict, ParamSwitch, Strategy, compress_bound, get_error_name};

/// The magic number, a descriptor that announces no optional field, and a window of 1 GiB, which is never allocated.
const FRAME_HEADER: [u8; 6] = [0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3];
const BLOCK_HEADER: usize = 3;
/// The most that a block decodes to.
const LONGEST_BLOCK: usize = 128 << 10;
const REPEATED_BYTE: u32 = 1 << 1;
const COMPRESSED_BLOCK: u32 = 2 << 1;
/// Literals that the dictionary's Huffman table codes, in one stream with a header of 3 bytes, or in four with one of 4.
const ONE_STREAM: u32 = 0b0011;
const FOUR_STREAMS: u32 = 0b1011;
const NO_SEQUENCES: u8 = 0;

/// How a pack is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Form {
    /// The blocks of a frame.
    Blocks,
    /// For packs of one length: the Huffman stream of a block that has only literals, or the pack itself if that is no
    /// longer. Any four streams make one block, which zstd decodes side by side.
    Stream,
}

impl Form {
    /// Whether the longest pack may have this length.
    pub(super) fn takes(self, pack_bytes: usize) -> bool {
        self == Self::Blocks || (16..1024).contains(&pack_bytes)
    }

    /// About the nanoseconds of fetching and decoding a pack.
    pub(super) fn cost(self, pack_bytes: f32) -> f32 {
        match self {
            Self::Blocks => 150.0 + 1.5 * pack_bytes,
            Self::Stream => 60.0 + pack_bytes,
        }
    }
}

pub(super) struct Encoder {
    form: Form,
    compressor: Compressor<'static>,
    frame: Vec<u8>,
}

impl Encoder {
    pub(super) fn new(form: Form, dictionary: &[u8]) -> io::Result<Self> {
        let mut compressor = Compressor::default();
        let own = match form {
            Form::Blocks => vec![CParameter::CompressionLevel(4)],
            // The search for matches takes so long a step that it finds none.
            Form::Stream => vec![
                CParameter::Strategy(Strategy::ZSTD_fast),
                CParameter::TargetLength(4096),
                CParameter::LiteralCompressionMode(ParamSwitch::Enable),
            ],
        };
        let bare = [CParameter::DictIdFlag(false), CParameter::ContentSizeFlag(false)];
        own.into_iter().chain(bare).try_for_each(|parameter| compressor.set_parameter(parameter))?;
        compressor.context_mut().load_dictionary(dictionary).map_err(|code| io::Error::other(get_error_name(code)))?;
        Ok(Self { form, compressor, frame: Vec::new() })
    }

    pub(super) fn encode<'a>(&'a mut self, pack: &'a [u8]) -> io::Result<&'a [u8]> {
        self.frame.clear();
        self.frame.reserve(compress_bound(pack.len()));
        self.compressor.compress_to_buffer(pack, &mut self.frame)?;
        // All but the window, which may be smaller.
        if !self.frame.starts_with(&FRAME_HEADER[..FRAME_HEADER.len() - 1]) {
            return Err(io::Error::other("zstd wrote a frame header of another form"));
        }
        let blocks = &self.frame[FRAME_HEADER.len()..];
        Ok(match self.form {
            Form::Blocks => blocks,
            Form::Stream => only_stream(blocks, pack.len()).filter(|stream| stream.len() < pack.len()).unwrap_or(pack),
        })
    }
}

/// The stream of `length` literals, if that is all that `blocks` hold.
fn only_stream(blocks: &[u8], length: usize) -> Option<&[u8]> {
    let (header, block) = blocks.split_at_checked(BLOCK_HEADER)?;
    let (literals_header, stream) = block.strip_suffix(&[NO_SEQUENCES])?.split_at_checked(3)?;
    let expected = (ONE_STREAM | (length as u32) << 4 | (stream.len() as u32) << 14).to_le_bytes();
    (*header == block_header(block.len(), true) && *literals_header == expected[..3]).then_some(stream)
}

fn block_header(length: usize, is_last: bool) -> [u8; BLOCK_HEADER] {
    let [header @ .., _] = (u32::from(is_last) | COMPRESSED_BLOCK | (length as u32) << 3).to_le_bytes();
    header
}

fn count_blocks(mut blocks: &[u8]) -> usize {
    let mut count = 0;
    while let Some((&[low, middle, high], rest)) = blocks.split_first_chunk() {
        let header = u32::from_le_bytes([low, middle, high, 0]);
        let length = if header & 0b110 == REPEATED_BYTE { 1 } else { header as usize >> 3 };
        (blocks, count) = (rest.get(length..).unwrap_or_default(), count + 1);
    }
    count
}

/// Keeps its buffers from one use to the next.
#[derive(Default)]
pub(super) struct Decoder {
    context: DCtx<'static>,
    frame: Vec<u8>,
    decoded: Vec<u8>,
    spans: Vec<Range<usize>>,
}

impl Decoder {
    /// The packs, none of which is longer than `longest`, which the form takes.
    pub(super) fn decode(
        &mut self,
        form: Form,
        stored: &[&[u8]],
        longest: usize,
        dictionary: &DDict,
    ) -> Result<impl Iterator<Item = &[u8]>, &'static str> {
        self.decoded.clear();
        self.spans.clear();
        match form {
            Form::Blocks => stored.iter().try_for_each(|blocks| self.decode_blocks(blocks, longest, dictionary))?,
            Form::Stream => self.decode_streams(stored, longest, dictionary)?,
        }
        Ok(self.spans.iter().map(|span| &self.decoded[span.clone()]))
    }

    fn decode_blocks(&mut self, blocks: &[u8], longest: usize, dictionary: &DDict) -> Result<(), &'static str> {
        self.begin_frame();
        self.frame.extend_from_slice(blocks);
        // The longest pack is only a stored number.
        let span = self.decode_frame(longest.min(LONGEST_BLOCK * count_blocks(blocks)), dictionary)?;
        self.spans.push(span);
        Ok(())
    }

    fn decode_streams(&mut self, stored: &[&[u8]], length: usize, dictionary: &DDict) -> Result<(), &'static str> {
        let is_stream = |stored: &&[u8]| stored.len() < length;
        let streams: Vec<_> = stored.iter().copied().filter(is_stream).collect();
        let blocks = streams.len().div_ceil(4);
        self.begin_frame();
        for (some, number) in streams.chunks(4).zip(1..) {
            let four = [0, 1, 2, 3].map(|place| some[place.min(some.len() - 1)]);
            let jumps = [0, 1, 2].map(|place| four[place].len() as u16);
            let coded = size_of_val(&jumps) + four.iter().map(|stream| stream.len()).sum::<usize>();
            let literals_header = FOUR_STREAMS | (4 * length as u32) << 4 | (coded as u32) << 18;
            self.frame.extend(block_header(size_of_val(&literals_header) + coded + 1, number == blocks));
            self.frame.extend(literals_header.to_le_bytes());
            self.frame.extend_from_slice(bytemuck::bytes_of(&jumps));
            four.iter().for_each(|stream| self.frame.extend_from_slice(stream));
            self.frame.push(NO_SEQUENCES);
        }
        if blocks > 0 && self.decode_frame(4 * blocks * length, dictionary)?.len() != 4 * blocks * length {
            return Err("a stream has the wrong length");
        }
        let mut next_stream = 0;
        for stored in stored {
            if is_stream(stored) {
                self.spans.push(next_stream..next_stream + length);
                next_stream += length;
            } else {
                self.spans.push(self.decoded.len()..self.decoded.len() + stored.len());
                self.decoded.extend_from_slice(stored);
            }
        }
        Ok(())
    }

    fn begin_frame(&mut self) {
        self.frame.clear();
        self.frame.extend(FRAME_HEADER);
    }

    /// Appends what the frame holds, and says where.
    fn decode_frame(&mut self, longest: usize, dictionary: &DDict) -> Result<Range<usize>, &'static str> {
        let start = self.decoded.len();
        self.decoded.try_reserve(longest).map_err(|_| "there is no memory for the longest pack")?;
        let mut end = io::Cursor::new(&mut self.decoded);
        end.set_position(start as u64);
        let length = self.context.decompress_using_ddict(&mut end, &self.frame, dictionary).map_err(get_error_name)?;
        Ok(start..start + length)
    }
}
