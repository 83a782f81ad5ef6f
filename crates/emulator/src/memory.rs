//! Global and constant memory: separate buffers, each in a window of its own.

use std::ops::Range;

use crate::address::{self, BUFFER_START, FIRST_BUFFER_WINDOW, WINDOW_BITS};
use crate::error::{Error, ErrorKind, Result};

/// What memory holds before it is written. It is not zero, which would hide the mistake.
pub const UNWRITTEN: u8 = 0xA5;

/// For all buffers together.
const MAX_BYTES: usize = 16 << 30;

#[derive(Default)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    pub constant: bool,
    freed: bool,
}

#[derive(Default)]
pub struct Memory {
    /// Windows are never reused, so that a use after freeing is found.
    buffers: Vec<Buffer>,
    allocated_bytes: usize,
}

impl Memory {
    pub fn allocate(&mut self, len: usize, fill: u8, constant: bool) -> Result<u64> {
        let mut bytes = Vec::new();
        let window = FIRST_BUFFER_WINDOW.checked_add((self.buffers.len() as u64) << WINDOW_BITS);
        let Some(window) =
            window.filter(|_| len <= MAX_BYTES - self.allocated_bytes && bytes.try_reserve_exact(len).is_ok())
        else {
            return Err(Error::new(ErrorKind::OutOfMemory, format_args!("cannot allocate {len} bytes")));
        };
        bytes.resize(len, fill);
        self.allocated_bytes += len;
        self.buffers.push(Buffer { bytes, constant, freed: false });
        Ok(window + BUFFER_START)
    }

    pub fn free(&mut self, start: u64) -> Result<()> {
        let (index, range) = self.locate(start, 0)?;
        if range.start != 0 {
            return Err(Error::new(ErrorKind::OutOfBounds, format_args!("{start:#x} is not the start of a buffer")));
        }
        self.allocated_bytes -= self.buffers[index].bytes.len();
        self.buffers[index] = Buffer { freed: true, ..Buffer::default() };
        Ok(())
    }

    pub fn bytes(&self, address: u64, len: usize) -> Result<&[u8]> {
        self.locate(address, len).map(|(index, range)| &self.buffers[index].bytes[range])
    }

    /// The bytes, and whether they are constant memory.
    #[inline]
    pub fn bytes_mut(&mut self, address: u64, len: usize) -> Result<(&mut [u8], bool)> {
        let (index, range) = self.locate(address, len)?;
        let buffer = &mut self.buffers[index];
        Ok((&mut buffer.bytes[range], buffer.constant))
    }

    #[inline]
    fn locate(&self, address: u64, len: usize) -> Result<(usize, Range<usize>)> {
        let (window, offset) = address::split(address);
        let index = (window.wrapping_sub(FIRST_BUFFER_WINDOW) >> WINDOW_BITS) as usize;
        let offset = offset.wrapping_sub(BUFFER_START) as usize;
        match (self.buffers.get(index), offset.checked_add(len)) {
            (Some(buffer), Some(end)) if end <= buffer.bytes.len() && !buffer.freed => Ok((index, offset..end)),
            (buffer, _) => Err(outside(buffer, address, offset as isize, len)),
        }
    }
}

#[cold]
fn outside(buffer: Option<&Buffer>, address: u64, offset: isize, len: usize) -> Error {
    let place = match buffer {
        None => format!("at {address:#x}, which is in no global buffer"),
        Some(buffer) if buffer.freed => format!("at {address:#x}, in a buffer that was freed"),
        Some(buffer) => format!("at offset {offset} of a global buffer of {} bytes", buffer.bytes.len()),
    };
    out_of_bounds(len, &place)
}

#[cold]
pub fn out_of_bounds(len: usize, place: &str) -> Error {
    Error::new(ErrorKind::OutOfBounds, format_args!("an access of {len} bytes is out of bounds, {place}"))
}
