//! The functions that a driver supplies, as the PTX Writer's Guide to Interoperability gives them.

use sprintf::{Printf, vsprintf};

use super::machine::{Fault, Outcome};
use super::step::Step;
use crate::address;
use crate::error::{Error, ErrorKind, Result};
use crate::memory::UNWRITTEN;
use crate::program::{LaneMask, SystemCall, lanes_of};
use crate::types::{Class, Space, Type};

/// Like a driver, the emulator drops what does not fit its buffer.
const MAX_PRINTED_BYTES: usize = 64 << 20;

impl Step<'_, '_> {
    pub fn system_call(&mut self, call: SystemCall, lanes: LaneMask) -> Outcome {
        let functions = self.machine.functions;
        let caller = self.path.callers.last().expect("it was called");
        let line = functions[caller.function].instructions[caller.instruction].line;
        let (function, frame) = (&functions[self.path.frame.function], address::frame(self.path.callers.len()));
        for lane in lanes_of(lanes) {
            let mut run = || {
                let arguments = function
                    .parameters
                    .iter()
                    .map(|bytes| self.number(Space::Param, lane, frame + bytes.start as u64, bytes.len()));
                let arguments = arguments.collect::<Result<Vec<_>>>()?;
                let result = self.serve(call, lane, &arguments)?.to_le_bytes();
                function.results.iter().try_for_each(|bytes| {
                    let place = self.locate(Space::Param, lane, frame + bytes.start as u64, bytes.len(), true)?.0;
                    place.copy_from_slice(&result[..bytes.len()]);
                    Ok(())
                })
            };
            run().map_err(|error: Error| Fault { lane, error: error.at_line(line) })?;
        }
        Ok(())
    }

    fn serve(&mut self, call: SystemCall, lane: usize, arguments: &[u64]) -> Result<u64> {
        match call {
            SystemCall::Printf => self.printf(lane, arguments[0], arguments[1]),
            SystemCall::AssertFail => {
                let (message, file) = (self.c_string(lane, arguments[0])?, self.c_string(lane, arguments[1])?);
                let [message, file] = [&message, &file].map(|bytes| String::from_utf8_lossy(bytes));
                Err(Error::new(
                    ErrorKind::Assertion,
                    format_args!("{file}:{}: assertion failed: {message}", arguments[2]),
                ))
            }
            SystemCall::Malloc => {
                Ok(self.machine.memory.allocate(arguments[0] as usize, UNWRITTEN, false).unwrap_or(0))
            }
            SystemCall::Free if arguments[0] == 0 => Ok(0),
            SystemCall::Free => self.machine.memory.free(arguments[0]).map(|()| 0),
        }
    }

    fn number(&mut self, space: Space, lane: usize, address: u64, len: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        bytes[..len].copy_from_slice(self.locate(space, lane, address, len, false)?.0);
        Ok(u64::from_le_bytes(bytes))
    }

    fn c_string(&mut self, lane: usize, start: u64) -> Result<Vec<u8>> {
        let bytes = (start..).map(|address| self.number(Space::Generic, lane, address, 1).map(|byte| byte as u8));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }

    /// Gives the number of arguments that it read.
    fn printf(&mut self, lane: usize, format: u64, mut next_argument: u64) -> Result<u64> {
        let format = self.c_string(lane, format)?;
        let (mut rest, mut text, mut arguments) = (&format[..], Vec::new(), 0);
        while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
            text.extend(&rest[..start]);
            let len = rest[start + 1..].iter().position(|byte| !b"#0- +.123456789hlz".contains(byte));
            let specification;
            (specification, rest) = rest[start..].split_at(len.map_or(rest.len() - start, |len| len + 2));
            let specification = String::from_utf8_lossy(specification);
            if specification == "%%" {
                text.push(b'%');
                continue;
            }
            let size = if specification.contains(['l', 'z'])
                || !specification.ends_with(['c', 'd', 'i', 'o', 'u', 'x', 'X'])
            {
                8
            } else {
                4
            };
            next_argument = next_argument.next_multiple_of(size);
            let bits = self.number(Space::Generic, lane, next_argument, size as usize)?;
            text.extend(self.convert(lane, &specification, bits, Type::new(Class::Signed, 8 * size as u32))?);
            next_argument += size;
            arguments += 1;
        }
        text.extend(rest);
        if self.machine.printed.len() + text.len() <= MAX_PRINTED_BYTES {
            self.machine.printed.extend(text);
        }
        Ok(arguments)
    }

    fn convert(&mut self, lane: usize, specification: &str, bits: u64, integer: Type) -> Result<Vec<u8>> {
        let argument: Box<dyn Printf> = match specification.chars().last() {
            // Text may be cut in the middle of a character, which the next call then finishes.
            _ if specification == "%s" => return self.c_string(lane, bits),
            Some('s') => Box::new(String::from_utf8_lossy(&self.c_string(lane, bits)?).into_owned()),
            Some('c') => Box::new(char::from(bits as u8)),
            Some('d' | 'i') => Box::new(integer.extend(bits) as i64),
            Some('e' | 'E' | 'f' | 'F' | 'g' | 'G') => Box::new(f64::from_bits(bits)),
            _ => Box::new(bits),
        };
        let text = vsprintf(specification, &[&*argument]);
        text.map(String::into_bytes)
            .map_err(|error| Error::invalid(format_args!("cannot print `{specification}`: {error}")))
    }
}
