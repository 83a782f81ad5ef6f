//! Runs Cargo on the kernel crate. With `core` built from source and fat LTO, no linker is needed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::string::String;
use std::{env, format, fs, vec, vec::Vec};

use super::toolchain::run;
use super::{Builder, Error, IoContext};
use crate::Target;

pub const NVPTX: &str = "nvptx64-nvidia-cuda";
pub const AMDGPU: &str = "amdgcn-amd-amdhsa";

pub struct Compiled {
    /// PTX, or LLVM IR for AMD.
    pub text: String,
    /// The files that it was made from.
    pub sources: Vec<PathBuf>,
}

pub fn compile(builder: &Builder, target: Target, work_dir: &Path) -> Result<Compiled, Error> {
    let manifest = builder.crate_dir.join("Cargo.toml");
    if !manifest.is_file() {
        let cause = format!("there is no kernel crate at {}", builder.crate_dir.display());
        return Err(Error::new(cause, "give the folder that holds its Cargo.toml, relative to this crate's"));
    }
    let (triple, emit, extension) =
        if target == Target::Nvidia { (NVPTX, "asm", "s") } else { (AMDGPU, "llvm-ir", "ll") };
    let (profile, parent, opt_level) =
        if builder.debug { ("kernels-debug", "dev", 1) } else { ("kernels", "release", 3) };
    // The AMD rewriting reads attributes that rustc leaves out at level 0.
    let opt_level = builder.opt_level.unwrap_or(opt_level).max((target != Target::Nvidia).into());

    let mut command = cargo("rustc", &manifest);
    command.args(["--lib", "--crate-type=staticlib", "-Zbuild-std=core", "--message-format=json-render-diagnostics"]);
    command.args(["--target", triple, "--profile", profile]).arg("--target-dir").arg(work_dir);
    for setting in [&format!("inherits='{parent}'"), &format!("opt-level={opt_level}")]
        .map(String::as_str)
        .into_iter()
        .chain(["lto='fat'", "codegen-units=1", "incremental=false", "debug=false", "panic='abort'"])
    {
        command.arg(format!("--config=profile.{profile}.{setting}"));
    }
    command.args(builder.features.iter().map(|feature| format!("--features={feature}")));
    command.args(["--", "--emit", emit]);
    command
        .env("CARGO_ENCODED_RUSTFLAGS", rustflags(builder, target, opt_level).join("\x1f"))
        .env("CARGO_BUILD_BUILD_DIR", work_dir);
    let messages = run(
        &mut command,
        "a kernel crate is a `#![no_std]` library that calls `threadgrid::panic_handler!()` once, \
         and whose dependencies need neither `std` nor `alloc`",
    )?;

    // Cargo names the library, but not the other file that rustc wrote beside it.
    let name =
        messages.rsplit_once(".a\"").and_then(|(before, _)| before.rsplit(['/', '\\']).next()).unwrap_or_default();
    let library = work_dir.join(triple).join(profile).join(name).with_extension("a");
    let emitted = emitted_beside(&library, extension)?;
    let mut sources = dependencies(&library.with_extension("d"))?;
    let workspace =
        run(cargo("locate-project", &manifest).args(["--workspace", "--message-format=plain"]), "check Cargo.toml")?;
    let workspace = PathBuf::from(workspace.trim_end());
    sources.extend([manifest, workspace.with_file_name("Cargo.lock"), workspace]);
    Ok(Compiled { text: fs::read_to_string(&emitted).at(&emitted)?, sources })
}

fn cargo(subcommand: &str, manifest: &Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.arg(subcommand).arg("--quiet").arg("--manifest-path").arg(manifest);
    // GPU targets need unstable features. A wrapper such as clippy is meant for the outer build.
    command.env("RUSTC_BOOTSTRAP", "1").env_remove("RUSTC_WORKSPACE_WRAPPER");
    command
}

fn rustflags(builder: &Builder, target: Target, opt_level: u8) -> Vec<String> {
    let mut flags = vec![
        format!("-Ctarget-cpu={}", builder.arch),
        "--cfg=threadgrid_builder".into(),
        // It copies barriers into both arms of a branch: slow on NVIDIA, and wrong on AMD.
        "-Zmir-enable-passes=-JumpThreading".into(),
    ];
    if !builder.debug || target != Target::Nvidia {
        flags.extend(["-Zunstable-options", "-Cpanic=immediate-abort"].map(String::from));
    }
    if target != Target::Nvidia || opt_level == 0 {
        // On AMD, LLVM must not optimise until every function has been marked `convergent`. At level 0 it
        // would inline without tidying up, and `ptxas` takes minutes over the result.
        flags.extend(["-Cno-prepopulate-passes", "-Cpasses=globaldce"].map(String::from));
    }
    if target == Target::Amd64 {
        flags.push("--cfg=threadgrid_64_lanes".into());
    }
    flags
}

/// Cargo copies `deps/libNAME-HASH.a` to `library`. That build also wrote `deps/NAME-HASH.EXTENSION`.
fn emitted_beside(library: &Path, extension: &str) -> Result<PathBuf, Error> {
    let (contents, deps) = (fs::read(library).at(library)?, library.with_file_name("deps"));
    for entry in fs::read_dir(&deps).at(&deps)? {
        let (name, path) = entry.map(|entry| (entry.file_name(), entry.path())).at(&deps)?;
        if let Some(stem) = name.to_str().and_then(|name| name.strip_prefix("lib")?.strip_suffix(".a"))
            && path.metadata().at(&path)?.len() == contents.len() as u64
            && fs::read(&path).at(&path)? == contents
        {
            return Ok(deps.join(stem).with_extension(extension));
        }
    }
    Err(Error::new(
        format!("Cargo left no original of {}", library.display()),
        "delete that target folder and build again",
    ))
}

/// The sources in a dep-info file: `target: first second`, with spaces in paths escaped.
fn dependencies(dep_info: &Path) -> Result<Vec<PathBuf>, Error> {
    let text = fs::read_to_string(dep_info).at(dep_info)?.replace("\\ ", "\0");
    Ok(text.trim_end().split(' ').skip(1).map(|path| path.replace('\0', " ").into()).collect())
}
