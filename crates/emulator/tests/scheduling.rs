//! Who runs when: order, reconvergence, progress and hangs.

mod support;

use std::collections::BTreeSet;

use support::{faults, line, run};
use threadgrid_emulator::ErrorKind::Hang;

#[test]
fn the_seed_chooses_the_order_of_the_warps() {
    let tickets = |seed| {
        let mut launch = line(1, 128);
        launch.seed = seed;
        run("atom.add.u64 %d0, [%out+2040], 1; st.b64 [%own], %d0;", &launch)
    };
    assert_eq!(tickets(5), tickets(5));
    assert_eq!((0..300).map(tickets).collect::<BTreeSet<_>>().len(), 24, "four warps have 24 orders");
}

#[test]
fn lanes_meet_again_whatever_the_order_of_the_text() {
    // Each lane loops as often as its number, through a branch that is placed after the loop's exit.
    let body = "mov.u32 %r0, 0;
        head: and.b32 %r1, %r0, %tid_x; setp.ne.u32 %p1, %r1, 0; @%p1 bra rare;
        latch: activemask.b32 %r2; add.u32 %r0, %r0, 1; setp.le.u32 %p0, %r0, %tid_x; @%p0 bra head;
        activemask.b32 %r3; st.v2.b32 [%own], {%r2, %r3}; exit;
        rare: bra latch;";
    let expected: Vec<_> = (0..32).map(|lane| u64::MAX << lane).collect();
    assert_eq!(run(body, &line(1, 32))[..32], expected);
}

#[test]
fn a_shuffle_meets_its_lanes_at_another_instruction() {
    let body = "setp.lt.u32 %p0, %tid_x, 16; @%p0 bra low;
        shfl.sync.bfly.b32 %r0, 7, 16, 31, -1; st.b32 [%own], %r0; exit;
        low: shfl.sync.bfly.b32 %r1, %tid_x, 16, 31, -1; st.b32 [%own], %r1;";
    assert_eq!(run(body, &line(1, 32))[14..18], [7, 7, 0, 1]);
}

#[test]
fn every_thread_gets_a_lock_in_the_end() {
    let body = "spin: atom.acquire.gpu.cas.b32 %r0, [%out], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra spin;
        ld.b64 %d0, [%out+8]; add.u64 %d0, %d0, 1; st.b64 [%out+8], %d0; st.release.gpu.b32 [%out], 0;";
    assert_eq!(run(body, &line(3, 96))[1], 3 * 96);
}

/// Every block waits for all the others.
const GRID_BARRIER: &str = "setp.ne.u32 %p0, %tid_x, 0; @%p0 bra met; red.add.u32 [%out], 1; mov.u32 %r1, %nctaid.x;
    spin: ld.acquire.gpu.b32 %r0, [%out]; setp.lt.u32 %p0, %r0, %r1; @%p0 bra spin;
    met: bar.sync 0;";

#[test]
fn as_many_blocks_can_wait_as_a_gpu_holds() {
    assert_eq!(run(GRID_BARRIER, &line(264, 1024))[0], 264);
    faults(GRID_BARRIER, &line(265, 1024), Hang, &["all 264 blocks", "line 3"]);
}

#[test]
fn a_deadlock_names_where_threads_wait() {
    let split = "setp.lt.u32 %p0, %tid_x, 16;\n@%p0 barrier.sync 0;\n@!%p0 bar.warp.sync -1;";
    faults(split, &line(1, 32), Hang, &["the barrier at line 3 or the warp operation at line 4", "kernel `test`"]);
    faults("barrier.sync 1, 64;", &line(1, 32), Hang, &["barrier at line 2"]);
}

#[test]
fn a_loop_that_changes_nothing_is_found_at_once() {
    for body in [
        "spin: bra spin;",
        "bra head; latch: nanosleep.u32 1; head: bra latch;",
        "spin: ld.volatile.b32 %r0, [%out]; st.b32 [%out+8], 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra spin;",
        ".shared .b32 a; spin: bar.sync 0; atom.shared.xor.b32 _, [a], %tid_x; bar.sync 0; bra spin;",
    ] {
        faults(body, &line(2, 96), Hang, &["changes nothing"]);
    }
}

#[test]
fn a_loop_that_counts_runs_to_the_instruction_limit() {
    let body =
        "mov.b32 %r0, 0; count: add.u32 %r0, %r0, 1; setp.ne.u32 %p0, %r0, 100000; @%p0 bra count; st.b32 [%out], %r0;";
    let mut launch = line(1, 1);
    assert_eq!(run(body, &launch)[0], 100_000);
    launch.instruction_limit = 100_000;
    faults(body, &launch, Hang, &["100000 instructions"]);
}

#[test]
fn lanes_that_wait_let_the_rest_of_their_warp_run() {
    let poll = "ld.acquire.gpu.b32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0;";
    let delay =
        |turns| format!("mov.b32 %r1, {turns}; delay: sub.u32 %r1, %r1, 1; setp.ne.u32 %p2, %r1, 0; @%p2 bra delay;");
    let mut loops: Vec<_> =
        [1, 65, 193, 3000].map(|turns| format!("spin: {poll} {} @%p0 bra spin;", delay(turns))).into();
    loops.push(format!("bra head; latch: nanosleep.u32 1; head: {poll} @%p0 bra latch;"));
    loops.push(format!("spin: {poll} bar.warp.sync 0xfffffffe; @%p0 bra spin;"));
    loops
        .push("spin: atom.add.u32 %r0, [%out], 2; and.b32 %r0, %r0, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra spin;".into());
    for wait in loops {
        let body = format!("setp.eq.u32 %p1, %tid_x, 0; @%p1 bra set; {wait} set: red.or.b32 [%out], 1;");
        assert_eq!(run(&body, &line(1, 32))[0] & 1, 1, "{wait}");
    }
}
