//! Launches that must fail, and one that must print. A fault lasts as long as a GPU's process does.

use anyhow::{Context, Result, ensure};

use crate::job::{OUT, Shape, bytes, value};
use crate::module::{FORMATTING_STACK_BYTES, Module, Prepared};

/// The block that `unguarded` declares.
const BLOCK: u32 = 64;

/// What [`printing`] makes the device print.
pub const PRINTED: &str = "100%s from thread (32, 0, 0) of 7 slots,   0.12\n";
/// Part of what [`panic`] makes the device say.
pub const PANIC_MESSAGE: &str = "index out of bounds: the len is 63 but the index is 63";

fn prepare<'a>(module: &'a dyn Module, name: &str, block: u32, len: usize) -> Result<Prepared<'a>> {
    Prepared::from_parts(module, name, Shape::new(1, block), &[OUT, value(len)], &[], &[bytes(&vec![0_u64; len])])
}

pub fn trap(module: &dyn Module) -> Result<()> {
    let launch = prepare(module, "unguarded", BLOCK, BLOCK as usize - 1)?;
    launch.launch()?;
    let fault = module.synchronize().err().context("a write past the end did not fail the launch")?;
    println!("A write past the end fails the launch: {fault:#}");
    Ok(())
}

pub fn wrong_shape(module: &dyn Module) -> Result<()> {
    let refusal = prepare(module, "unguarded", BLOCK / 2, BLOCK as usize)?.launch();
    println!(
        "Another block is refused: {:#}",
        refusal.err().context("a block other than the declared one was launched")?
    );
    let output = prepare(module, "unguarded", BLOCK, BLOCK as usize)?.run::<u64>()?;
    ensure!(output == [1; BLOCK as usize], "the declared block gave {output:?}");
    Ok(())
}

pub fn panic(module: &dyn Module) -> Result<()> {
    module.set_stack_bytes(FORMATTING_STACK_BYTES)?;
    trap(module)
}

pub fn printing(module: &dyn Module) -> Result<()> {
    module.set_stack_bytes(FORMATTING_STACK_BYTES)?;
    prepare(module, "printing", 33, 7)?.run::<u64>().map(drop)
}
