//! The README's project, built outside the checkout.

mod support;

use std::process::Command;

use support::{has, text_of};
use xshell::{Shell, cmd};
use xtask::{kernels, newcomer, root};

fn follow_the_readme(dir: &std::path::Path, source: &str) -> Shell {
    let sh = newcomer::create(dir, source).unwrap();
    has(&cmd!(sh, "cargo run --quiet").read().unwrap(), &[r"^\[256.0, 256.0, 256.0, 232.0\], on "]);
    has(&cmd!(sh, "cargo test --quiet --package kernels").read().unwrap(), &["1 passed"]);
    sh
}

#[test]
fn a_git_dependency_launches_passes_its_test_and_rebuilds() {
    // A repository of the working tree, so that the test sees changes that are not committed yet.
    let sh = xtask::shell().unwrap();
    let temp = sh.create_temp_dir().unwrap();
    let (repository, tree) = (temp.path().join("threadgrid.git"), root());
    cmd!(sh, "git init --quiet --bare {repository}").run().unwrap();
    cmd!(sh, "git --git-dir {repository} --work-tree {tree} add --all").run().unwrap();
    cmd!(
        sh,
        "git --git-dir {repository} --work-tree {tree} -c user.name=test -c user.email= commit --quiet -m snapshot"
    )
    .run()
    .unwrap();

    let sh = follow_the_readme(
        &temp.path().join("my project"),
        &newcomer::setting("git", &format!("file://{}", repository.display())),
    );
    let fresh = cmd!(sh, "cargo build").read_stderr().unwrap();
    assert!(!fresh.contains("Compiling"), "nothing changed, yet:\n{fresh}");
    sh.write_file("kernels/src/lib.rs", sh.read_file("kernels/src/lib.rs").unwrap().replace("or(0.0)", "or(2.0)"))
        .unwrap();
    let on = |device| {
        text_of(Command::from(cmd!(sh, "cargo run --quiet").env("THREADGRID_DEVICE", device)).output().unwrap())
    };
    has(&on("emulator").unwrap(), &[r"280.0\], on the emulator"]);
    has(&on("tpu").unwrap_err(), &["must be `gpu`, `sim` or `emulator`"]);
    // With a driver, the default is its GPU.
    sh.set_var("LD_LIBRARY_PATH", kernels::stand_in_driver(temp.path()).unwrap());
    has(&on("").unwrap(), &[r"280.0\], on a stand-in"]);
}

#[test]
fn the_packaged_crate_builds_the_readmes_kernel() {
    let sh = xtask::shell().unwrap();
    let temp = sh.create_temp_dir().unwrap();
    let dir = temp.path();
    cmd!(sh, "cargo package --quiet --allow-dirty --no-verify -p threadgrid-build -p threadgrid-emulator -p threadgrid --target-dir {dir}")
        .run()
        .unwrap();
    let [library, builder, emulator] = ["threadgrid", "threadgrid-build", "threadgrid-emulator"].map(|name| {
        let (archive, unpacked) = (dir.join(format!("package/{name}-0.1.0.crate")), dir.join(name));
        sh.create_dir(&unpacked).unwrap();
        cmd!(sh, "tar -xf {archive} -C {unpacked} --strip-components 1").run().unwrap();
        newcomer::setting("path", &unpacked.to_string_lossy())
    });
    sh.write_file(
        dir.join(".cargo/config.toml"),
        format!("[patch.crates-io]\nthreadgrid-build.{builder}\nthreadgrid-emulator.{emulator}\n"),
    )
    .unwrap();
    follow_the_readme(&dir.join("project"), &library);
}
