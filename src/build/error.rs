use core::fmt;
use std::path::Path;
use std::string::String;
use std::{format, io};

/// Why kernels could not be built, and what to do about it. `Debug` prints the same as `Display`.
pub struct Error(String);

impl Error {
    pub(super) fn new(cause: impl fmt::Display, cure: impl fmt::Display) -> Self {
        Self(format!("{cause}\n  = help: {cure}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for Error {}

pub(super) trait IoContext<T> {
    /// Names the file or the program that failed.
    fn at(self, path: impl AsRef<Path>) -> Result<T, Error>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, Error> {
        self.map_err(|error| Error(format!("{}: {error}", path.as_ref().display())))
    }
}
