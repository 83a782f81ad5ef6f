//! Everything that CI checks.

use anyhow::Result;
use xshell::cmd;

use crate::{kernels, target_dir, tools};

/// Installs the tools, then runs each check, the quickest first.
pub fn all() -> Result<()> {
    tools::rust_src()?;
    tools::cuda()?;
    let sh = tools::cargo_plugins()?;

    // rustfmt does not see the modules that are declared inside `host_only!`.
    cmd!(sh, "cargo fmt --all --check -- src/launch/mod.rs src/mock.rs src/sim/mod.rs").run()?;
    cmd!(sh, "cargo clippy --quiet --locked --package threadgrid -- -D warnings").run()?;
    cmd!(sh, "cargo clippy --quiet --locked --workspace --all-targets --features gpt2/hub -- -D warnings").run()?;
    for (triple, arch, flags) in [
        ("nvptx64-nvidia-cuda", "sm_75", ""),
        ("nvptx64-nvidia-cuda", "sm_90", "--cfg=threadgrid_builder"),
        ("amdgcn-amd-amdhsa", "gfx90a", "--cfg=threadgrid_builder"),
    ] {
        let features = kernels::features(kernels::CONFORMANCE, arch).join(",");
        cmd!(sh, "cargo clippy --quiet --target {triple} -Zbuild-std=core -p example-kernels -p conformance -p differential -p workloads -p more-workloads -p numeric-workloads -p gpt2-kernels -p transposes --features={features} -- -D warnings")
            .envs([("RUSTC_BOOTSTRAP", "1"), ("RUSTFLAGS", &format!("-Ctarget-cpu={arch} {flags}"))])
            .env("CARGO_TARGET_DIR", target_dir("device-lints")?)
            .run()?;
    }
    cmd!(sh, "cargo doc --quiet --package threadgrid --package threadgrid-build --package threadgrid-emulator --all-features --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    cmd!(sh, "cargo test --quiet --package threadgrid --package threadgrid-build --package threadgrid-emulator --doc")
        .run()?;
    cmd!(sh, "cargo nextest run --workspace --no-fail-fast").run()?;

    // The same tests on a standard library that checks its own preconditions, less those that run Cargo.
    cmd!(sh, "cargo careful nextest run --package threadgrid --status-level fail -- --skip misuse_does_not_compile --skip where_panics_abort")
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_TARGET_DIR", target_dir("careful")?)
        .run()?;
    Ok(())
}
