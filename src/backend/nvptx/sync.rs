//! Barriers. None is `.aligned`, so each stays right if the compiler copies it into two branches. The builder
//! aligns those that it can prove a whole block reaches together.

unsafe extern "C" {
    #[link_name = "llvm.nvvm.barrier.cta.sync.all"]
    safe fn sync_all(id: u32);
    #[link_name = "llvm.nvvm.barrier.cta.sync.count"]
    safe fn sync_count(id: u32, threads: u32);
    #[link_name = "llvm.nvvm.barrier.cta.arrive.count"]
    safe fn arrive_count(id: u32, threads: u32);
    #[link_name = "llvm.nvvm.barrier.cta.red.popc.all"]
    safe fn red_popc(id: u32, predicate: bool) -> u32;
    #[link_name = "llvm.nvvm.barrier.cta.red.or.all"]
    safe fn red_or(id: u32, predicate: bool) -> bool;
    #[link_name = "llvm.nvvm.barrier.cluster.arrive"]
    safe fn cluster_arrive();
    #[link_name = "llvm.nvvm.barrier.cluster.wait"]
    safe fn cluster_wait();
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    safe fn warp_sync(mask: u32);
}

#[inline(always)]
pub fn block_barrier() {
    sync_all(0);
}

#[allow(clippy::unnecessary_wraps, reason = "not every target has the instruction")]
#[inline(always)]
pub fn block_barrier_count(predicate: bool) -> Option<u32> {
    Some(red_popc(0, predicate))
}

#[allow(clippy::unnecessary_wraps, reason = "not every target has the instruction")]
#[inline(always)]
pub fn block_barrier_any(predicate: bool) -> Option<bool> {
    Some(red_or(0, predicate))
}

#[inline(always)]
pub fn named_barrier(id: u32, warps: u32, wait: bool) {
    let threads = warps * super::warp_size();
    if wait { sync_count(id, threads) } else { arrive_count(id, threads) }
}

#[inline(always)]
pub fn cluster_barrier() {
    cluster_arrive();
    cluster_wait();
}

#[inline(always)]
pub fn warp_barrier(mask: u64) {
    warp_sync(mask as u32);
}
