//! Random kernels, whose checks the builder merges and hoists, against the same at a level where it does not.

mod support;

use std::fmt::Write;

use fastrand::Rng;
use support::{kernel_crate, text};
use threadgrid_emulator::{Device, ErrorKind, Launch};
use xtask::kernels;

const KERNELS: usize = 120;
const LAUNCHES: usize = 300;

fn pick(rng: &mut Rng, choices: &[&str]) -> String {
    choices[rng.usize(..choices.len())].replace('#', &rng.u32(1..5).to_string())
}

/// In `i`, the loop's counter; `p` and `q`, any `usize`s; `w`, any `u32`; and `sum`, what has been read.
fn index(rng: &mut Rng) -> String {
    let choices = [
        "i",
        "i + #",
        "i + p",
        "i + p + #",
        "i - #",
        "p - i",
        "i * #",
        "i * p + q",
        "p",
        "p + #",
        "q",
        "#",
        "i / #",
        "i % q",
        "(w + i as u32) as usize",
        "w as usize + i",
        "(w * #) as usize",
        "(i as i32 - #) as usize",
        "i ^ #",
        "i.min(q)",
        "b[i] as usize",
        "b[p + #] as usize + i",
        "sum as usize & 7",
        "a.len() - # - i",
        "(i << #) | 1",
        "p / q",
    ];
    pick(rng, &choices)
}

fn statement(rng: &mut Rng, depth: u32) -> String {
    let condition = pick(rng, &["i < q", "i + p < a.len()", "i % 2 == 0", "sum & # == 0", "p > #", "w != 0", "i == q"]);
    match rng.u32(..if depth < 2 { 12 } else { 8 }) {
        0..=3 => format!("sum = sum * 3 + {}[{}];", pick(rng, &["a", "a", "b"]), index(rng)),
        4 => format!("out.write({}, sum);", index(rng)),
        5 => format!("sum += out.window({}, q).read({});", index(rng), index(rng)),
        6 => format!("if {condition} {{ {} }}", pick(rng, &["break;", "continue;", "return;"])),
        7 => format!("sum += a[{}..][{}];", index(rng), index(rng)),
        8 => format!("if {condition} {{ {} }}", block(rng, depth + 1)),
        9 => format!("if {condition} {{ {} }} else {{ {} }}", block(rng, depth + 1), block(rng, depth + 1)),
        _ => random_loop(rng, depth + 1),
    }
}

fn block(rng: &mut Rng, depth: u32) -> String {
    (0..rng.u32(1..4 - depth / 2)).map(|_| statement(rng, depth)).collect()
}

fn random_loop(rng: &mut Rng, depth: u32) -> String {
    let ranges = [
        "0..#",
        "0..1",
        "0..n",
        "#..n",
        "0..=n",
        "(0..n).rev()",
        "(0..n).step_by(#)",
        "p..p + n",
        "0..a.len()",
        "p..b.len()",
        "(w..w + n as u32).map(|i| i as usize)",
        "Thread::this().block_stride(n)",
        "Thread::this().grid_stride(n)",
    ];
    format!("for i in {} {{ {} }}", pick(rng, &ranges), block(rng, depth))
}

/// Mostly small, and sometimes about to wrap.
fn number(rng: &mut Rng) -> u64 {
    let near = [0, 1 << 31, 1 << 32, 1 << 63][rng.usize(..4)];
    if rng.u32(..8) == 0 { u64::wrapping_sub(near, rng.u64(..4)) } else { rng.u64(..6) }
}

/// What the launch leaves in `out`, or `None` if it traps.
fn outcome(device: &mut Device, kernel: &threadgrid_emulator::Kernel, mut rng: Rng) -> Option<Vec<u8>> {
    let buffers = [(); 3].map(|()| {
        let most = [4, 16, 64][rng.usize(..3)];
        let words: Vec<_> = (0..rng.usize(..most)).flat_map(|_| rng.u32(..8).to_le_bytes()).collect();
        (device.upload(&words).unwrap(), words.len())
    });
    let pairs = buffers.iter().flat_map(|&(address, bytes)| [address, bytes as u64 / 4]);
    let mut arguments: Vec<_> =
        pairs.chain([number(&mut rng), number(&mut rng), rng.u64(..12)]).map(|it| it.to_le_bytes().to_vec()).collect();
    arguments.push((number(&mut rng) as u32).to_le_bytes().into());
    let arguments: Vec<_> = arguments.iter().map(Vec::as_slice).collect();
    let result = device.launch(kernel, &Launch::new([1; 3], [1; 3]), &arguments);
    let out = device.bytes(buffers[2].0, buffers[2].1).unwrap().to_vec();
    buffers.iter().try_for_each(|&(address, _)| device.free(address)).unwrap();
    result.map(|()| out).map_err(|error| assert_eq!(error.kind(), ErrorKind::Trap, "{error}")).ok()
}

#[test]
fn a_moved_check_fails_just_the_launches_that_it_failed_before() {
    let seed = std::env::var("SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let bodies: Vec<_> = (0..KERNELS).map(|_| random_loop(&mut rng, 0)).collect();
    let mut source = String::new();
    for (nth, body) in bodies.iter().enumerate() {
        let parameters = "a: &[u32], b: &[u32], out: Global<u32>, p: usize, q: usize, n: usize, w: u32";
        let body = format!("let mut sum = 1_u32; {body} if out.len() > 0 {{ out.write(0, sum); }}");
        writeln!(source, "kernel! {{ #[allow(warnings, unconditional_panic)] fn k{nth}({parameters}) {{ {body} }} }}")
            .unwrap();
    }
    let (dir, mut device) = (kernel_crate("moved_checks", &source), Device::new());
    let modules = [1, 3].map(|level| {
        device.load(&text(&kernels::builder(&dir, "sm_90").unwrap().opt_level(level), &dir).unwrap()).unwrap()
    });
    let mut traps = 0;
    for (nth, body) in bodies.iter().enumerate() {
        for _ in 0..LAUNCHES {
            let (name, inputs) = (format!("k{nth}"), rng.fork());
            let [plain, optimised] =
                modules.each_ref().map(|it| outcome(&mut device, it.kernel(&name).unwrap(), inputs.clone()));
            assert_eq!(plain, optimised, "in {name}: {body}");
            traps += usize::from(plain.is_none());
        }
    }
    let launches = KERNELS * LAUNCHES;
    assert!((launches / 5..launches * 4 / 5).contains(&traps), "{traps} of {launches} launches trap");
}
