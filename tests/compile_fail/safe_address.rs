fn misuse(out: threadgrid::Global<u32>) {
    _ = out.address(0);
}

fn main() {}
