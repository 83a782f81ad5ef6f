//! A folder that checks and times everything on a machine with only an NVIDIA driver.

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::{kernels, root, shell, target_dir};

const MOST_BYTES: u64 = 60_000_000;

const RUN: &str = r#"#!/bin/sh
# Checks and times threadgrid on this machine's GPU, then checks it again under compute-sanitizer if there is one.
cd "$(dirname "$0")" || exit
echo "commit $(cat commit)"
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
./runner bundle . || exit
if command -v compute-sanitizer >/dev/null; then
    for tool in memcheck racecheck synccheck; do
        echo "compute-sanitizer --tool $tool"
        timeout 120 compute-sanitizer --tool "$tool" --error-exitcode 1 ./runner bundle . --quick >"$tool.log" || status=1
        tail -n 2 "$tool.log"
    done
fi
exit "${status:-0}"
"#;

/// Makes `target/gpu-bundle`.
pub fn make() -> Result<()> {
    let sh = shell()?;
    sh.remove_path(target_dir("gpu-bundle")?)?;
    let dir = target_dir("gpu-bundle")?;
    for arch in ["sm_75", "sm_90"] {
        sh.copy_file(kernels::examples(arch)?, &dir)?;
        for (profile, debug) in [("release", false), ("debug", true)] {
            kernels::package(kernels::CONFORMANCE, arch)?
                .debug(debug)
                .build(dir.join(format!("conformance-{arch}-{profile}.ptx")))?;
        }
    }
    // Machine code, since a driver older than this nvcc cannot read its PTX.
    let generations =
        [75, 80, 90, 100, 120].map(|version| format!("-gencode=arch=compute_{version},code=sm_{version}"));
    kernels::twins(
        &generations.iter().map(String::as_str).chain(["-fatbin"]).collect::<Vec<_>>(),
        &dir.join("twins.fatbin"),
    )?;

    cmd!(sh, "cargo build --quiet --release --package runner").run()?;
    sh.copy_file(root().join("target/release/runner"), &dir)?;
    sh.write_file(dir.join("commit"), cmd!(sh, "git describe --always --dirty").read()?)?;
    let run = dir.join("run");
    sh.write_file(&run, RUN)?;
    cmd!(sh, "chmod +x {run}").quiet().run()?;

    let bytes = sh.read_dir(&dir)?.iter().map(|file| Ok(file.metadata()?.len())).sum::<Result<u64>>()?;
    ensure!(bytes < MOST_BYTES, "the bundle has grown to {bytes} bytes");
    println!(
        "The bundle takes {} MB. Copy its folder to a machine with an NVIDIA GPU, and run {}",
        bytes.div_ceil(1_000_000),
        run.display()
    );
    Ok(())
}
