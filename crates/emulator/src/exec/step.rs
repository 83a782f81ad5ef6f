//! Runs a warp's instructions.

use super::collective;
use super::machine::{Fault, Machine, Outcome};
use super::warp::{Path, State, Warp};
use crate::error::ErrorKind;
use crate::program::{
    Instruction, LaneMask, Lanewise, MAX_SOURCES, Operation, Register, Row, Source, WARP_SIZE, lanes_of,
};

/// The loop iterations in a warp's slice.
const SLICE: u32 = 256;
/// What an iteration counts for if it polls memory, since it is probably waiting for another warp.
const POLLING_ITERATION: u32 = 64;

/// A cluster's shared memory.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct SharedMemory {
    /// For each block, the warps that have not exited.
    pub live_warps: Vec<usize>,
    /// One block's after another's.
    pub bytes: Vec<u8>,
}

/// A path while it runs, apart from the warp's other paths.
pub struct Step<'s, 'a> {
    pub machine: &'s mut Machine<'a>,
    pub cluster_index: [u32; 3],
    pub shared: &'s mut SharedMemory,
    pub warp: &'s mut Warp,
    pub path: Path,
    scratch: Row,
}

/// Runs `warp` until all its paths wait or its slice ends.
pub fn run_slice(
    machine: &mut Machine<'_>,
    cluster_index: [u32; 3],
    shared: &mut SharedMemory,
    warp: &mut Warp,
) -> Outcome {
    let (functions, mut iterations, mut polls) = (machine.functions, 0, machine.polls);
    while iterations < SLICE
        && let Some(path) = warp.take_next_path(functions)
    {
        let mut step = Step { machine, cluster_index, shared, warp, path, scratch: [0; WARP_SIZE] };
        let mut polled = false;
        while iterations < SLICE && step.run_to_next_choice()? {
            if step.path.looped {
                polled = std::mem::replace(&mut polls, step.machine.polls) != polls;
                iterations += if polled { POLLING_ITERATION } else { 1 };
            }
            if step.warp.can_run() {
                break;
            }
        }
        let mut path = step.path;
        if polled && iterations >= SLICE && path.can_run() {
            path.state = State::Yielded;
        }
        let others_may_go_on = path.lanes == 0 || !path.can_run();
        warp.join(path);
        if others_may_go_on {
            collective::complete_all(functions, warp)?;
        }
    }
    Ok(())
}

impl<'a> Step<'_, 'a> {
    #[inline]
    pub fn read(&self, source: Source) -> &Row {
        self.warp.registers.read(self.machine.functions, &self.path.frame, source)
    }

    #[inline]
    pub fn write(&mut self, register: Register, lanes: LaneMask, values: &Row) {
        self.warp.registers.write(&self.path.frame, register, lanes, values);
    }

    /// Runs to the start of another basic block, and says so; or else until the path waits or exits.
    fn run_to_next_choice(&mut self) -> Outcome<bool> {
        let functions = self.machine.functions;
        let mut instruction: &'a Instruction = self.path.instruction(functions);
        self.path.looped = false;
        loop {
            self.machine.instructions += 1;
            let guard =
                instruction.guard.map(|guard| self.warp.registers.true_lanes(functions, &self.path.frame, guard));
            match self.path.lanes & guard.unwrap_or(LaneMask::MAX) {
                0 => self.path.frame.instruction += 1,
                lanes => self.execute(instruction, lanes).map_err(|fault| fault.at_line(instruction.line))?,
            }
            if self.path.lanes == 0 || !self.path.can_run() {
                return Ok(false);
            }
            instruction = self.path.instruction(functions);
            if instruction.position.starts_basic_block {
                return Ok(true);
            }
        }
    }

    fn execute(&mut self, instruction: &Instruction, lanes: LaneMask) -> Outcome {
        match &instruction.operation {
            Operation::Compute { sources, results } => self.compute(sources, results, lanes),
            Operation::ReadSpecial(register, special) => self.write(*register, lanes, &self.special(*special)),
            Operation::ActiveMask(register) => self.write(*register, lanes, &[lanes.into(); WARP_SIZE]),
            Operation::Load(access, destinations) => self.load(access, destinations, lanes)?,
            Operation::Store(access, sources) => self.store(access, sources, lanes)?,
            Operation::Atomic { access, destination, operands, update } => {
                self.atomic(access, *destination, *operands, update, lanes)?;
            }
            Operation::System(call) => self.system_call(*call, lanes)?,
            Operation::Nothing => {}
            _ => return self.transfer_control(instruction, lanes),
        }
        self.path.frame.instruction += 1;
        Ok(())
    }

    fn compute(&mut self, sources: &[Source; MAX_SOURCES], results: &[(Register, Lanewise)], lanes: LaneMask) {
        let (registers, frame) = (&mut self.warp.registers, &self.path.frame);
        let rows = sources.map(|source| registers.read(self.machine.functions, frame, source));
        if let [(register, function)] = results {
            function(&rows, lanes, &mut self.scratch);
            return registers.write(frame, *register, lanes, &self.scratch);
        }
        // A result may go to a source's register.
        let rows = rows.map(|row| *row);
        for (register, function) in results {
            function(&rows.each_ref(), lanes, &mut self.scratch);
            registers.write(frame, *register, lanes, &self.scratch);
        }
    }

    fn transfer_control(&mut self, instruction: &Instruction, lanes: LaneMask) -> Outcome {
        if lanes != self.path.lanes {
            let mut skipping = self.path.split_off(!lanes & self.path.lanes);
            skipping.resume();
            self.warp.join(skipping);
        }
        match &instruction.operation {
            Operation::Branch(target) => self.branch(instruction, *target),
            Operation::IndexedBranch(index, targets) => {
                let index = self.keep_lanes_that_agree(*index, u32::MAX.into());
                let message = format_args!("the index {index} is past the {} branch targets", targets.len());
                let target = targets
                    .get(index as usize)
                    .ok_or_else(|| Fault::new(self.path.lanes, ErrorKind::InvalidTarget, message))?;
                self.branch(instruction, *target);
            }
            Operation::Call(call) => self.call(call)?,
            Operation::Return if !self.path.callers.is_empty() => self.return_to_caller(),
            Operation::Return | Operation::Exit => {
                self.path.lanes = 0;
                self.machine.instructions_at_last_exit = self.machine.instructions;
            }
            Operation::Trap => return Err(Fault::new(lanes, ErrorKind::Trap, "the kernel trapped")),
            _ => self.path.state = State::WaitingForLanes,
        }
        Ok(())
    }

    fn branch(&mut self, from: &Instruction, target: usize) {
        self.path.frame.instruction = target;
        self.path.looped = self.path.instruction(self.machine.functions).position.rank <= from.position.rank;
    }

    /// The `bits` of the first lane's value. Lanes that have another are left to run this instruction later.
    pub fn keep_lanes_that_agree(&mut self, source: Source, bits: u64) -> u64 {
        let row = self.read(source);
        let value = row[self.path.lanes.trailing_zeros() as usize] & bits;
        let others =
            lanes_of(self.path.lanes).filter(|&lane| row[lane] & bits != value).fold(0, |all, lane| all | 1 << lane);
        if others != 0 {
            let later = self.path.split_off(others);
            self.warp.join(later);
        }
        value
    }
}
