//! The examples' machine code beside their CUDA C++ twins'.

mod support;

use support::{has, lacks, scratch};
use xtask::{kernels, sass};

#[test]
fn the_examples_cost_what_their_twins_do() {
    let (ours, twins) = sass::examples_and_twins(&scratch("cost")).unwrap();
    let counts = |name: &str| (ours[name].instructions.len(), twins[name].instructions.len());
    for name in [
        "flat_index",
        "saxpy",
        "stencil",
        "transpose",
        "tree_sum",
        "warp_sum",
        "block_sum",
        "block_scan",
        "bitonic_sort",
    ] {
        let (count, twin) = counts(name);
        assert!(count <= twin + (twin / 10).max(6), "{name} takes {count} instructions, and its twin {twin}");
    }
    for name in ["permute32", "permute64"] {
        let (count, twin) = counts(name);
        assert!(2 * count <= twin, "{name} takes {count} instructions, and its twin {twin}");
    }
    for (name, kernel) in &ours {
        assert_eq!(kernel.stack, 0, "{name} has local memory");
        // A peer's shared memory is only reachable through the generic window.
        if name != "cluster_sum" {
            lacks(&kernel.instructions.join("\n"), &[r"\b(LD|ST|ATOM)(\.|\s)"]);
        }
    }
    has(&ours["matmul"].instructions.join("\n"), &[r"LDS\.128"]);
    has(&ours["saxpy"].instructions.join("\n"), &[r"LDG\.E\.CONSTANT", "FFMA"]);
}

#[test]
fn the_examples_have_no_call_local_memory_or_generic_access() {
    let ptx = support::compile_package("spaces", kernels::EXAMPLES, "sm_90");
    lacks(&ptx, &[r"\bcall\b", r"\.func", r"\.local", r"\s(ld|st)\.(v\d\.)?[busf]\d"]);
}
