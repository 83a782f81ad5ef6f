//! Explains why a cluster cannot go on.

use std::string::{String, ToString};
use std::{format, vec::Vec};

use super::{Rendezvous, Threads};
use crate::backend::host::hook::{Call, Site, Wait, WarpOp};
use crate::sim::report::{Fault, Finding, Location};

/// The most places, and the most runs of numbers, that a report lists.
const MOST_LISTED: usize = 4;

impl<T: Threads> Rendezvous<'_, T> {
    pub fn explain_stuck(&self) -> Finding {
        // The narrowest wait is the cause: it keeps its threads from the wider ones.
        let breadth = |&(rank, call): &(usize, Call)| match call.wait {
            Wait::NamedBarrier { .. } if self.barriers.counts(rank) => 1,
            Wait::BlockBarrier { .. } => 2,
            Wait::ClusterBarrier => 3,
            _ => 0,
        };
        let waiters = (0..self.plan.cluster_size()).filter_map(|rank| Some((rank, *self.threads.call(rank)?)));
        let (rank, call) = waiters.min_by_key(breadth).expect("some rank waits");
        let own = self.plan.places[rank];
        let (needed, in_warp): (Vec<_>, _) = match breadth(&(rank, call)) {
            0 => (
                self.lanes_of(rank, &call.wait).lanes().map(|lane| rank - usize::from(own.lane) + lane).collect(),
                true,
            ),
            3 => ((0..self.plan.cluster_size()).collect(), false),
            _ => (self.plan.block_ranks(own.block.into()).collect(), false),
        };

        let others = || needed.iter().filter_map(|&other| self.threads.call(other).copied());
        let at_block_barrier = |call: Call| matches!(call.wait, Wait::BlockBarrier { .. });
        let what = name(call.wait);
        let waits_beside = |&other: &usize| {
            self.threads.call(other).is_some_and(|other| other.site == call.site && name(other.wait) == what)
        };
        let parting = |other: usize| Some((other, self.threads.parting([rank, other])?));
        if let Some((other, calls)) = needed.iter().copied().filter(waits_beside).find_map(parting)
            && (at_block_barrier(call) || call.wait.begins_collective())
        {
            return self.different_paths([rank, other], calls, call);
        }
        let is_other_collective = |other: Call| other.wait.begins_collective() && other.site != call.site;
        let finding =
            if at_block_barrier(call) && others().any(|other| at_block_barrier(other) && other.site != call.site) {
                Finding::new(
                    Fault::BarrierDivergence,
                    "barrier divergence: a block's threads wait at different barriers".into(),
                )
                .help("move the barrier out of the branch, so that every thread reaches the same one")
            } else if call.wait.begins_collective() && others().any(is_other_collective) {
                Finding::new(Fault::BarrierDivergence, "divergence: a warp's lanes are in different collectives".into())
                    .help("have every lane make the same call; to give some lanes their own, use `warp.logical::<N>()`")
            } else if others().any(|other| masks_differ(call, other)) {
                Finding::new(Fault::MaskMismatch, format!("lanes make one {what} with different masks"))
                    .help("every lane of a subset must ask for the same subset")
            } else if others().count() < needed.len() && breadth(&(rank, call)) != 1 {
                Finding::new(
                    Fault::EarlyExit,
                    format!("early exit: threads returned while others wait for them at a {what}"),
                )
                .help("guard the work with `if` instead of returning, so that every thread gets here")
            } else {
                Finding::new(Fault::Deadlock, format!("deadlock: threads wait at a {what} for others that cannot come"))
                    .help("make every thread that it needs reach it; for only some lanes, use `warp.subset(mask)`")
            };
        self.show(finding, rank, &needed, in_warp)
    }

    fn different_paths(&self, ranks: [usize; 2], calls: [Location; 2], call: Call) -> Finding {
        let threads = ranks.map(|rank| self.plan.thread_id(self.cluster, rank));
        let title = format!("barrier divergence: threads reach one {} through different calls", name(call.wait));
        let finding = Finding::new(Fault::BarrierDivergence, title).at(call.site, "both wait here".into());
        let show = |finding: Finding, (location, thread)| {
            finding.at(location, format!("called by {}", self.plan.describe(thread)))
        };
        let finding = calls.into_iter().zip(threads).fold(finding, show).by(self.plan.coordinates(threads[0]));
        finding.help("call it once, outside the branch, so that every thread takes the same path")
    }

    /// `rank` polls. `resident` is how many clusters there was room for, if that kept others from starting.
    pub fn endless_spin(&self, rank: usize, resident: Option<usize>) -> Finding {
        let finding = match resident.map(|clusters| clusters * self.plan.cluster_blocks) {
            None => Finding::new(Fault::Deadlock, "deadlock: threads spin on memory that nothing will change".into())
                .help("wait only for what a running thread will do; if the loop does end, raise `spin_limit`"),
            Some(blocks) => Finding::new(
                Fault::Deadlock,
                "deadlock: threads spin while blocks have yet to start, which would hang the GPU".into(),
            )
            .note(format!(
                "{blocks} blocks are waiting, which is all that it holds, and no more can start until one ends"
            ))
            .help("launch no more blocks than that, or wait only for earlier ones"),
        };
        let block: Vec<_> = self.plan.block_ranks(self.plan.places[rank].block.into()).collect();
        self.show(finding, rank, &block, false)
    }

    /// Adds where each of `threads` is, starting with those beside `first`.
    fn show(&self, mut finding: Finding, first: usize, ranks: &[usize], as_lanes: bool) -> Finding {
        type Place = Option<(Site, &'static str, u64)>;
        let place = |rank: usize| -> Place {
            let Call { wait, site } = *self.threads.call(rank)?;
            Some((site, name(wait), if let Wait::Warp { mask, .. } = wait { mask } else { 0 }))
        };
        let mut groups: Vec<(Place, u8, Vec<usize>)> =
            std::vec![(place(first), self.plan.places[first].block, Vec::new())];
        for &rank in ranks {
            let own = self.plan.places[rank];
            let number = if as_lanes { own.lane.into() } else { rank % self.plan.block_size };
            match groups.iter_mut().find(|(at, block, _)| (*at, *block) == (place(rank), own.block)) {
                Some((.., numbers)) => numbers.push(number),
                None => groups.push((place(rank), own.block, std::vec![number])),
            }
        }
        let hidden = groups.len().saturating_sub(MOST_LISTED);
        // Those who returned are the likeliest cause, so they must make the list.
        groups[1..].sort_by_key(|(at, ..)| at.is_some());
        for (at, block, numbers) in groups.into_iter().take(MOST_LISTED) {
            let warp = usize::from(self.plan.places[first].warp) % self.plan.block_warps;
            let who = list(if as_lanes { "lane" } else { "thread" }, numbers.into_iter());
            let of_warp = if as_lanes { format!(" of warp {warp}") } else { String::new() };
            let who = format!("{who}{of_warp} of block {}", self.plan.block_idx(self.cluster, block.into()));
            finding = match at {
                Some((site, what, 0)) => finding.at(site, format!("{who}: waiting at this {what}")),
                Some((site, what, mask)) => {
                    finding.at(site, format!("{who}: waiting at this {what}, with mask {mask:#x}"))
                }
                None => finding.note(format!("{who}: returned")),
            };
        }
        if hidden > 0 {
            finding = finding.note(format!("{hidden} more groups are not listed"));
        }
        finding.by(self.plan.coordinates(self.plan.thread_id(self.cluster, first)))
    }
}

fn masks_differ(a: Call, b: Call) -> bool {
    matches!((a.wait, b.wait), (Wait::Warp { mask, .. }, Wait::Warp { mask: other, .. }) if mask != other && a.site == b.site)
}

fn name(wait: Wait) -> &'static str {
    match wait {
        _ if wait.begins_collective() => "collective",
        Wait::BlockBarrier { .. } => "block barrier",
        Wait::ClusterBarrier => "cluster barrier",
        Wait::NamedBarrier { .. } => "named barrier",
        Wait::Warp { op: WarpOp::Barrier, .. } => "warp barrier",
        Wait::Warp { op: WarpOp::Shuffle { .. }, .. } => "shuffle",
        Wait::Warp { op: WarpOp::Match, .. } => "match",
        Wait::Warp { .. } | Wait::ActiveMask => "vote",
        Wait::Scheduler => "poll",
    }
}

/// Rising numbers as in "threads 0, 40 to 63".
pub fn list(noun: &str, numbers: impl Iterator<Item = usize>) -> String {
    let numbers: Vec<_> = numbers.collect();
    let runs: Vec<_> = numbers.chunk_by(|a, b| a + 1 == *b).collect();
    let text = |run: &&[usize]| match run {
        [first, .., last] => format!("{first} to {last}"),
        single => single[0].to_string(),
    };
    let shown: Vec<_> = runs.iter().take(MOST_LISTED).map(text).collect();
    let rest = if runs.len() > MOST_LISTED { format!(", … ({} in all)", numbers.len()) } else { String::new() };
    format!("{noun}{} {}{rest}", if numbers.len() == 1 { "" } else { "s" }, shown.join(", "))
}
