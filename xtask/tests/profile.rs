//! The profile of compiled Rust.

mod support;

use std::fs;
use std::process::Command;

use regex::Regex;
use support::{count, has, kernel_crate, lacks, scratch, text, text_of};
use threadgrid::launch::{Device, Ptx, blocks};
use threadgrid::{Global, kernel};
use xtask::kernels::{self, CONFORMANCE, EXAMPLES, MORE_WORKLOADS, WORKLOADS};
use xtask::target_dir;

kernel!(
    fn cases(_x: &[f32], _out: Global<f32>) {}
);

/// Each access has a line to itself, and the sectors or the passes that it must take.
const CASES: [(&str, u64); 15] = [
    ("x[i]", 4),
    ("x[i + 1]", 5),
    ("x[2 * i]", 8),
    ("x[32 * i]", 32),
    ("x[0]", 1),
    ("Input::new(x).cast::<[f32; 4]>().read(i + 32).iter().sum::<f32>()", 16),
    ("_out.read(2 * i)", 8),
    ("shared![f32; 32, 32].read([0, i])", 32),
    ("shared![f32; 32, 32, pitch = 33].read([0, i])", 1),
    ("shared![f32; 32].read(0)", 1),
    ("shared![f32; 64].read(2 * i)", 2),
    ("shared![[f32; 4]; 32].read(i).iter().sum::<f32>()", 4),
    ("x[1024..].iter().skip(i).step_by(64).take(1).sum::<f32>()", 4),
    ("Thread::this().block().sum([1.0_f32][i / 32])", 2),
    ("Thread::this().block().broadcast(i as f32, 3)", 2),
];

#[test]
fn each_line_of_rust_gets_its_own_accesses() {
    let lines = CASES.map(|(access, _)| format!("sum += {access};\n")).concat();
    let head =
        "kernel!(fn cases(_x: &[f32], _out: Global<f32>) { let (x, i, mut sum) = (_x, Thread::this().rank(), 0.0);";
    let dir = kernel_crate("profilé", &format!("{head}\n{lines}_out.write(i, sum); }});"));
    let first =
        fs::read_to_string(dir.join("lib.rs")).unwrap().lines().position(|line| line.starts_with("sum")).unwrap() + 1;
    let ptx = text(&kernels::builder(&dir, "sm_75").unwrap().line_info(true), &dir).unwrap();

    let device = Device::emulator();
    // SAFETY: it is not a GPU.
    let kernel = device.load(unsafe { Ptx::new(&ptx) }).unwrap().kernel::<cases>().unwrap();
    let (x, mut out) = (device.zeros(2048).unwrap(), device.zeros(64).unwrap());
    let profile = device.profile(|| kernel.launch(blocks(1).block(32), &x, &mut out)).unwrap();
    for (line, (access, cost)) in (first..).zip(CASES) {
        let found = profile.lines().into_iter().find(|found| found.place.to_string() == format!("lib.rs:{line}"));
        assert_eq!(
            found.map(|found| found.counts.sectors + found.counts.passes),
            Some(cost),
            "{access} in {profile:.30}"
        );
    }
    assert_eq!((profile.lines().len(), profile.total().bank_conflicts()), (CASES.len() + 1, 31 + 1));
    assert!(Device::sim().profile(|| Ok::<_, threadgrid::launch::Error>(())).is_err());
}

#[test]
fn line_information_changes_no_instruction() {
    let (dir, marks) =
        (scratch("line_info"), Regex::new(r"^\s*(\.loc\s|\.file|\.section|\$L__(tmp|func_)|$)").unwrap());
    for package in [EXAMPLES, WORKLOADS, MORE_WORKLOADS, CONFORMANCE] {
        let [plain, marked] =
            [false, true].map(|on| text(&kernels::package(package, "sm_90").unwrap().line_info(on), &dir).unwrap());
        assert!(count(&marked, r"\.loc\s") > 50 && count(&plain, r"\.loc\s") == 0);
        let instructions =
            |ptx: &str| ptx.lines().filter(|line| !marks.is_match(line)).map(String::from).collect::<Vec<_>>();
        let (plain, marked) = (instructions(&plain), instructions(&marked));
        assert_eq!(plain.iter().zip(&marked).find(|(a, b)| a != b), None, "in {package}");
        assert_eq!(plain.len(), marked.len());
        if package == EXAMPLES {
            let (sh, ptx, cubin) = (xtask::tools::cuda().unwrap(), dir.join("kernels.out"), dir.join("kernels.cubin"));
            xshell::cmd!(sh, "ptxas -arch=sm_90 -lineinfo {ptx} -o {cubin}").run().unwrap();
        }
    }
}

#[test]
fn the_command_shows_each_transposes_cure() {
    let printed = text_of(Command::new(env!("CARGO_BIN_EXE_xtask")).arg("profile").output().unwrap()).unwrap();
    let table = |kernel: &str| printed.split("\n\n").find(|table| table.starts_with(&format!("{kernel}\n"))).unwrap();
    has(table("naive"), &[r"lib\.rs:14 +2048 +65536 +12%.*\n.*swap the axes"]);
    has(table("tiled"), &[r"lib\.rs:36 +65536 +2048 .*\n.*pad each row"]);
    for kernel in ["padded", "saxpy", "tree_sum", "block_sum", "block_scan", "cluster_sum", "matmul", "bitonic_sort"] {
        lacks(table(kernel), &[r"\^"]);
    }
    lacks(&printed, &["PTX:"]);
    let page = fs::read_to_string(target_dir("profile").unwrap().join("index.html")).unwrap();
    has(&page, &[r"out\.write\(\[y, x\], pixel\)", "Input2D&lt;f32&gt;"]);
    lacks(&page, &["__threadgrid_entry", "expand.rs", "cannot be read"]);
}
