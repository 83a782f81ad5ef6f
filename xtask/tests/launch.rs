//! One host program on `sim`, on the emulator, and through `cudarc` on a stand-in driver.
#![cfg(target_os = "linux")]

mod support;

use std::fs;
use std::process::Command;

use support::{compile, has, lacks, scratch, text_of};
use threadgrid::launch::{Device, ErrorKind, Module, Ptx, blocks};
use threadgrid::{Global, kernel};
use xtask::kernels::{self, CONFORMANCE, EXAMPLES, GPT2};

#[test]
fn each_device_does_and_refuses_what_it_should() {
    let dir = scratch("launches");
    let ptx = kernels::package(CONFORMANCE, "sm_75").unwrap().build(dir.join("kernels.ptx")).unwrap();
    let (runner, driver) = (kernels::runner().unwrap(), kernels::stand_in_driver(&dir).unwrap());
    let run = |arguments: &str, ptx: &std::path::Path, settings: &[(&str, &str)]| {
        let mut command = Command::new(&runner);
        command.args(arguments.split(' ')).arg(ptx).env("LD_LIBRARY_PATH", driver).envs(settings.iter().copied());
        text_of(command.output().unwrap())
    };
    for (option, name) in [(" --sim", "the simulator"), ("", "the emulator"), (" --gpu", "a stand-in")] {
        let text = run(&format!("check launches{option}"), &ptx, &[]).unwrap();
        has(&text, &[name, "1024: runs", "memory: runs", "grid: runs", "launches are right"]);
        has(&run(&format!("check printing{option}"), &ptx, &[]).unwrap(), &["slots,   0.12"]);
        let help = if option == " --sim" { r"failing\.rs:9" } else { r"THREADGRID_DEVICE=sim.*debug\(true\)" };
        has(&run(&format!("check trap{option}"), &ptx, &[]).unwrap(), &["kernel `unguarded` failed", help]);
    }
    let older = [("STAND_IN_ARCHITECTURE", "75"), ("STAND_IN_REGISTERS", "102")];
    has(
        &run("check launches --gpu", &ptx, &older).unwrap(),
        &[
            r"102 registers, so a block holds 512 threads.*\n.*`#\[block\]`",
            "this sm_75 allows 64 KiB",
            "cudarc's streams",
        ],
    );
    let newer = kernels::package(EXAMPLES, "sm_90").unwrap().build(dir.join("examples.ptx")).unwrap();
    has(&run("check examples --gpu", &newer, &older).unwrap_err(), &[r#"for sm_90(?s).*arch\("sm_75"\)"#]);
    has(&run("launch-cost", &newer, &[("STAND_IN_IDLE", "1")]).unwrap(), &[" 0 allocations"]);

    let gpt2 = kernels::package(GPT2, "sm_75").unwrap().build(dir.join("gpt2.ptx")).unwrap();
    let errors = ["check gpt2 --sim", "check gpt2"].map(|arguments| run(arguments, &gpt2, &[]).unwrap());
    has(&errors[0], &["logits are right"]);
    assert_eq!(errors[0], errors[1], "the source and the PTX round alike");
    lacks(&fs::read_to_string(gpt2).unwrap(), &[r"\.local"]);
}

fn load(device: &Device, ptx: &str) -> Module {
    // SAFETY: the device is not a GPU.
    device.load(unsafe { Ptx::new(ptx) }).unwrap()
}

macro_rules! kernels_of_another_version {
    ($($name:ident: $other:literal,)*) => {
        kernel!($(
            #[block(32)]
            fn $name(_n: u32, _x: &[f32], #[like(_x)] _y: Global<f32>) {}
        )*);

        fn verdicts(module: &Module) -> Vec<Option<String>> {
            vec![$(module.kernel::<$name>().err().map(|error| format!("{:?}: {error}", error.kind()))),*]
        }

        const OTHER_VERSION: &str = concat!("kernel!(", $($other,)* ");");
    };
}

kernels_of_another_version! {
    same: "#[block(32)] fn same(_n: u32, _x: &[f32], #[like(_x)] _y: Global<f32>) {}",
    missing: "",
    number: "#[block(32)] fn number(_n: i32, _x: &[f32], #[like(_x)] _y: Global<f32>) {}",
    element: "#[block(32)] fn element(_n: u32, _x: &[[f32; 4]], #[like(_x)] _y: Global<f32>) {}",
    written: "#[block(32)] fn written(_n: u32, _x: Global<f32>, #[like(_x)] _y: Global<f32>) {}",
    layout: "#[block(32)] fn layout(_n: u32, _x: Input2D<f32>, #[like(_x)] _y: Global2D<f32>) {}",
    unlike: "#[block(32)] fn unlike(_n: u32, _x: &[f32], _y: Global<f32>) {}",
    renamed: "#[block(32)] fn renamed(_m: u32, _x: &[f32], #[like(_x)] _y: Global<f32>) {}",
    shape: "#[block(64)] fn shape(_n: u32, _x: &[f32], #[like(_x)] _y: Global<f32>) {}",
}

#[test]
fn another_version_of_a_signature_is_refused_when_it_is_loaded() {
    let ptx = compile("signatures", "sm_75", OTHER_VERSION).unwrap();
    for device in [Device::sim(), Device::emulator()] {
        let verdicts = verdicts(&load(&device, &ptx.replace('\n', "\r\n")));
        assert_eq!(verdicts[0], None);
        has(verdicts[1].as_ref().unwrap(), &["^Load: kernel `missing` is not in the PTX"]);
        verdicts[2..].iter().for_each(|verdict| has(verdict.as_ref().unwrap(), &["^Load: .* has another signature"]));
    }
    let resident = |device: Device, bytes| {
        load(&device, &ptx).kernel::<same>().unwrap().resident_blocks(blocks(1).shared_bytes(bytes)).unwrap()
    };
    assert!(
        [0, 9 << 10, 114 << 10]
            .into_iter()
            .all(|bytes| resident(Device::sim(), bytes) == resident(Device::emulator(), bytes))
    );
    let unsigned = load(&Device::sim(), &ptx.replace("// threadgrid", "//"));
    has(verdicts(&unsigned)[0].as_ref().unwrap(), &["has no signature"]);
}

kernel!(
    fn recursive(_out: Global<u32>) {}
    fn large_frames(_out: Global<u32>) {}
    fn by_pointer(_out: Global<u32>) {}
    fn end(_out: Global<u32>) {}
);

#[test]
fn the_stack_is_sized_or_the_kernel_refused() {
    let source = "
        #[inline(never)] fn fibonacci(n: u32) -> u32 { if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) } }
        fn large(n: u32) -> u32 { core::hint::black_box([n; 10_000])[n as usize] + 1 }
        fn count(n: u32) -> u32 { if n == 0 { 0 } else { 1 + core::hint::black_box(count as fn(u32) -> u32)(n - 1) } }
        fn show(n: u32) { threadgrid::println!(\"{n}\") }
        kernel!(
            fn end(_out: Global<u32>) { core::hint::black_box(show as fn(u32))(_out.read(0)); }
            fn by_pointer(_out: Global<u32>) { _out.write(0, count(_out.read(0))); }
            fn recursive(_out: Global<u32>) { _out.write(0, fibonacci(_out.read(0))); }
            fn large_frames(_out: Global<u32>) { _out.write(0, core::hint::black_box(large as fn(u32) -> u32)(_out.read(0))); }
        );";
    let module = load(&Device::emulator(), &compile("stacks", "sm_75", source).unwrap());
    let (mut out, one) = (module.device().upload(&[9]).unwrap(), blocks(1).block(1));
    module.kernel::<large_frames>().unwrap().launch(one, &mut out).unwrap();
    module.kernel::<end>().unwrap().launch(one, &mut out).unwrap();
    for error in [module.kernel::<recursive>().unwrap_err(), module.kernel::<by_pointer>().unwrap_err()] {
        assert!(error.kind() == ErrorKind::Load && error.to_string().contains("may recurse"), "{error}");
    }
    // SAFETY: it is ten calls deep.
    unsafe { module.allow_recursion(4096) }.kernel::<recursive>().unwrap().launch(one, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [55]);
}
