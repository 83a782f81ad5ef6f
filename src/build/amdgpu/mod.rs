//! Turns rustc's unoptimised LLVM IR into an AMD code object, with the toolchain's own LLVM and linker.

mod llvm;
mod rewrite;
mod support;

use std::path::Path;
use std::process::Command;
use std::string::ToString;
use std::{format, fs, vec::Vec};

use super::toolchain::{Toolchain, run};
use super::{Error, IoContext};

pub fn link(toolchain: &Toolchain, ir: &str, arch: &str, work_dir: &Path, output: &Path) -> Result<(), Error> {
    if !ir.contains("define amdgpu_kernel ") {
        return Err(super::no_kernels());
    }
    // On gfx11, LLVM 22 crashes on the blocks that follow a trap, so there the trap gets a function to itself.
    let ir = ir.replace(
        "call void @llvm.trap()",
        if arch.starts_with("gfx11") { "call void @threadgrid.trap()" } else { "call void @llvm.trap()" },
    );
    let (module, bitcode) = (rewrite::rewrite(&ir) + &support::definitions(), work_dir.join("kernels.bc"));
    let text = bitcode.with_extension("ll");
    fs::write(&text, &module).at(&text)?;
    fs::write(&bitcode, llvm::assemble(&toolchain.sysroot, &module)?).at(&bitcode)?;

    let lld = |output: &Path, flag: &str| {
        let mut command = Command::new(toolchain.tools.join("rust-lld"));
        command.args(["-flavor", "gnu", "-shared", "--lto-O3", "--lto-CGO3", "--lto-partitions=1", flag]);
        // The usual link-time pipeline counts on the earlier one, which rustc was told to skip.
        command.arg("--lto-newpm-passes=default<O3>,lto<O3>");
        // The version in which the hidden arguments that the backend reads first appeared.
        command.args(["-mllvm", "--amdhsa-code-object-version=5", &format!("--plugin-opt=mcpu={arch}")]);
        run(command.arg(&bitcode).arg("-o").arg(output), "see the linker's message above").map_err(explain)
    };
    lld(output, "--no-undefined")?;
    let listing = work_dir.join("listing");
    lld(&listing, "--lto-emit-asm")?;
    let assembly = output.with_extension("s");
    fs::copy(listing.with_extension("lto.s"), &assembly).at(&assembly).map(drop)
}

fn explain(error: Error) -> Error {
    let message = error.to_string();
    let missing: Vec<_> =
        message.lines().filter_map(|line| Some(line.split_once("undefined ")?.1.split_once("symbol: ")?.1)).collect();
    if !missing.is_empty() {
        return super::unresolved(&missing);
    }
    if message.contains("local memory") { Error::new(error, "shrink the kernel's `shared!` arrays") } else { error }
}
