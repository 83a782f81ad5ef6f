//! Assembles LLVM IR with the library that rustc itself uses. The toolchain has no `llvm-as`.

use std::path::Path;
use std::vec::Vec;

use crate::build::Error;

#[cfg(not(unix))]
pub fn assemble(_sysroot: &Path, _ir: &str) -> Result<Vec<u8>, Error> {
    Err(Error::new("AMD kernels need the toolchain's shared LLVM library, which this platform lacks", "build on Linux"))
}

#[cfg(unix)]
pub fn assemble(sysroot: &Path, ir: &str) -> Result<Vec<u8>, Error> {
    use core::ffi::{CStr, c_char, c_int, c_void};
    use core::{mem, ptr, slice};
    use std::ffi::CString;
    use std::os::unix::ffi::OsStrExt;
    use std::{format, fs};

    use crate::build::IoContext;

    type Handle = *mut c_void;
    const RTLD_LAZY: c_int = 1;

    unsafe extern "C" {
        fn dlopen(path: *const c_char, flags: c_int) -> Handle;
        fn dlsym(library: Handle, name: *const c_char) -> Handle;
    }

    let dir = sysroot.join("lib");
    let no_llvm = || Error::new(format!("{} has no usable LLVM library", dir.display()), "use a toolchain from rustup");
    let library = (fs::read_dir(&dir).at(&dir)?.flatten())
        .filter(|entry| entry.file_name().as_bytes().starts_with(b"libLLVM"))
        .filter_map(|entry| CString::new(entry.path().as_os_str().as_bytes()).ok())
        // SAFETY: the path is a C string, and the library is the one that the compiler loads.
        .map(|path| unsafe { dlopen(path.as_ptr(), RTLD_LAZY) })
        .find(|library| !library.is_null())
        .ok_or_else(no_llvm)?;

    macro_rules! llvm {
        ($name:literal($($argument:expr => $type:ty),*) -> $result:ty) => {
            mem::transmute::<Handle, Option<unsafe extern "C" fn($($type),*) -> $result>>(dlsym(library, $name.as_ptr()))
                .ok_or_else(no_llvm)?($($argument),*)
        };
    }

    // SAFETY: these are the signatures of LLVM's C API. The parser takes over `text`, the context
    // owns the module, and each buffer is read before it is freed.
    unsafe {
        let context = llvm!(c"LLVMContextCreate"() -> Handle);
        let text = llvm!(c"LLVMCreateMemoryBufferWithMemoryRangeCopy"(
            ir.as_ptr() => *const u8, ir.len() => usize, c"kernels.ll".as_ptr() => *const c_char
        ) -> Handle);
        let (mut module, mut message) = (ptr::null_mut(), ptr::null_mut());
        let failed = llvm!(c"LLVMParseIRInContext"(
            context => Handle, text => Handle, &raw mut module => *mut Handle, &raw mut message => *mut *mut c_char
        ) -> c_int);
        let result = if failed == 0 {
            let bitcode = llvm!(c"LLVMWriteBitcodeToMemoryBuffer"(module => Handle) -> Handle);
            let start = llvm!(c"LLVMGetBufferStart"(bitcode => Handle) -> *const u8);
            let bytes = slice::from_raw_parts(start, llvm!(c"LLVMGetBufferSize"(bitcode => Handle) -> usize)).to_vec();
            llvm!(c"LLVMDisposeMemoryBuffer"(bitcode => Handle) -> ());
            Ok(bytes)
        } else {
            let error = Error::new(
                CStr::from_ptr(message).to_string_lossy(),
                "this Rust version is not supported for AMD; use 1.95",
            );
            llvm!(c"LLVMDisposeMessage"(message => *mut c_char) -> ());
            Err(error)
        };
        llvm!(c"LLVMContextDispose"(context => Handle) -> ());
        result
    }
}
