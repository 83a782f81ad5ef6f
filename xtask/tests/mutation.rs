//! Removes each barrier of each example and collective in turn. The checker must report every one.

mod support;

use xshell::cmd;
use xtask::{root, target_dir};

#[test]
fn every_barrier_is_needed_and_its_loss_is_reported() {
    let (sh, copy) = (xtask::shell().unwrap(), support::scratch("mutants"));
    for file in cmd!(sh, "git ls-files --cached --others --exclude-standard").read().unwrap().lines() {
        if root().join(file).exists() {
            sh.write_file(copy.join(file), sh.read_binary_file(file).unwrap()).unwrap();
        }
    }
    sh.change_dir(&copy);
    sh.set_var("CARGO_TARGET_DIR", target_dir("mutants").unwrap());
    sh.set_var("CARGO_PROFILE_DEV_OPT_LEVEL", "1");
    let run = || cmd!(sh, "cargo run --quiet --package runner -- sim").ignore_status().output().unwrap();
    let intact = run();
    assert!(intact.status.success(), "{}", String::from_utf8_lossy(&intact.stderr));

    let (barriers, mut mutants) = (regex::Regex::new(r"(?m)^ *\S+\.synchronize\(\);").unwrap(), 0);
    for file in ["examples/kernels/src", "src/collectives"].iter().flat_map(|dir| sh.read_dir(dir).unwrap()) {
        // Its barrier only makes a report clearer: the collective after it has its own.
        if file.ends_with("counting_barrier.rs") {
            continue;
        }
        let source = sh.read_file(&file).unwrap();
        for barrier in barriers.find_iter(&source) {
            sh.write_file(&file, [&source[..barrier.start()], &source[barrier.end()..]].concat()).unwrap();
            let (errors, line) = (String::from_utf8(run().stderr).unwrap(), source[..barrier.end()].lines().count());
            let reported = errors.contains("error: data race") || errors.contains("when a peer accesses");
            assert!(reported, "{}:{line} went unreported:\n{errors}", file.display());
            mutants += 1;
        }
        sh.write_file(&file, source).unwrap();
    }
    assert!(mutants >= 13, "only {mutants} barriers were found");
}
