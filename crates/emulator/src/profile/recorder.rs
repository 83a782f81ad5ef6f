//! Counts while a launch runs. It keeps one tally for each line of PTX that has run, and nothing for any thread.

use super::counts::Counts;
use super::lines::{Place, Profile, Sample};
use super::request::{Memory, Request};
use crate::program::{Kernel, LaneMask, Program};
use crate::source::{SourceLine, SourceMap};

pub struct Tally {
    ptx_line: u32,
    source: Option<SourceLine>,
    counts: Counts,
    /// The first request that wasted most, and how much.
    worst: Option<(u64, Box<Request>)>,
    last_global_atomic: Option<u64>,
}

impl Tally {
    #[inline]
    pub fn count_instruction(&mut self, lanes: LaneMask) {
        self.counts.instructions += 1;
        self.counts.active_lanes += u64::from(lanes.count_ones());
    }

    #[inline]
    pub fn count_request(&mut self, request: &Request) {
        let mut cost = request.cost();
        if request.is_atomic && request.memory == Memory::Global {
            // Warps that each update one counter wait as well.
            let address = Some(request.first_address());
            cost.repeated_atomics += u64::from(std::mem::replace(&mut self.last_global_atomic, address) == address);
        }
        self.counts += cost;
        if cost.waste() > self.worst.as_ref().map_or(0, |(waste, _)| *waste) {
            self.worst = Some((cost.waste(), Box::new(request.clone())));
        }
    }
}

pub struct Recorder {
    /// For each line of PTX, the number of its tally from 1, or 0.
    numbers: Vec<u32>,
    tallies: Vec<Tally>,
}

impl Recorder {
    pub fn new(program: &Program) -> Self {
        let last_lines = program.functions.iter().filter_map(|function| Some(function.instructions.last()?.line));
        Self { numbers: vec![0; last_lines.max().unwrap_or(0) as usize + 1], tallies: Vec::new() }
    }

    #[inline]
    fn index(&mut self, map: &SourceMap, ptx_line: u32) -> usize {
        let number = &mut self.numbers[ptx_line as usize];
        if *number == 0 {
            let source = map.get(ptx_line);
            self.tallies.push(Tally {
                ptx_line,
                source,
                counts: Counts::default(),
                worst: None,
                last_global_atomic: None,
            });
            *number = self.tallies.len() as u32;
        }
        *number as usize - 1
    }

    /// The line's own, unless that has no source and one of its calls has: a library's work counts for its caller.
    #[inline]
    pub fn tally(&mut self, map: &SourceMap, ptx_line: u32, mut calls: impl Iterator<Item = u32>) -> &mut Tally {
        let mut index = self.index(map, ptx_line);
        if self.tallies[index].source.is_none() && !map.is_empty() {
            let with_source = |call| Some(self.index(map, call)).filter(|&index| self.tallies[index].source.is_some());
            index = calls.find_map(with_source).unwrap_or(index);
        }
        &mut self.tallies[index]
    }

    pub fn add_to(self, profile: &mut Profile, kernel: &Kernel) {
        profile.add_launch(kernel.name(), !kernel.program.source_map.is_empty());
        for Tally { ptx_line, source, counts, worst, .. } in
            self.tallies.into_iter().filter(|tally| tally.counts.instructions != 0)
        {
            let place =
                source.map_or_else(|| Place::Ptx { kernel: kernel.name().into(), line: ptx_line }, Place::Source);
            profile.add(place, counts, worst.map(|(_, request)| Sample::new(*request, &counts)));
        }
    }
}
