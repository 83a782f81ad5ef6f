//! Compiles the kernels to PTX.

fn main() -> Result<(), threadgrid::build::Error> {
    // The folder only lets it share `core` with the repository's other kernels.
    threadgrid::build::Builder::new("kernels").target_dir("../../target/gpu").build("kernels.ptx")?;
    Ok(())
}
