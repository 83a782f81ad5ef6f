//! Calls and returns.

use super::machine::{Fault, Outcome};
use super::step::Step;
use super::warp::Frame;
use crate::address::{FUNCTION_WINDOW, MAX_CALL_DEPTH};
use crate::error::ErrorKind;
use crate::launch::MAX_LOCAL_BYTES;
use crate::program::{Call, Operation, Parameter, Source, lanes_of};

impl Step<'_, '_> {
    pub fn call(&mut self, call: &Call) -> Outcome {
        let (functions, address) = (self.machine.functions, self.keep_lanes_that_agree(call.callee, u64::MAX));
        let (caller, lanes, index) = (self.path.frame, self.path.lanes, address.wrapping_sub(FUNCTION_WINDOW) as usize);
        let Some(callee) = functions.get(index).filter(|callee| !callee.is_kernel && !callee.instructions.is_empty())
        else {
            return Err(Fault::new(lanes, ErrorKind::InvalidTarget, format_args!("no function is at {address:#x}")));
        };
        let same_sizes =
            |a: &[Parameter], b: &[Parameter]| a.iter().map(Parameter::len).eq(b.iter().map(Parameter::len));
        if !same_sizes(&call.arguments, &callee.parameters) || !same_sizes(&call.results, &callee.results) {
            let message = format_args!("the call does not fit the signature of `{}`", callee.name);
            return Err(Fault::new(lanes, ErrorKind::InvalidTarget, message));
        }

        self.path.callers.push(caller);
        let is_unsized =
            matches!(call.callee, Source::Register(_)) || self.path.callers.iter().any(|frame| frame.function == index);
        let below = &functions[caller.function];
        let frame = Frame {
            function: index,
            instruction: 0,
            first_register: caller.first_register + below.registers,
            first_byte: caller.first_byte + below.parameter_space_bytes + below.local_bytes,
            stack_bytes: caller.stack_bytes.or(is_unsized.then_some(0)).map(|bytes| bytes + callee.local_bytes),
        };
        let limit = self.machine.launch.stack_bytes;
        let overflow = match frame.stack_bytes {
            Some(bytes) if bytes > limit => Some(format!("needs {bytes} bytes of stack, and the launch has {limit}")),
            _ if frame.first_byte + callee.local_bytes > MAX_LOCAL_BYTES => {
                Some(format!("takes local memory past {MAX_LOCAL_BYTES} bytes"))
            }
            _ => (self.path.callers.len() > MAX_CALL_DEPTH).then(|| format!("is over {MAX_CALL_DEPTH} deep")),
        };
        if let Some(overflow) = overflow {
            return Err(Fault::new(
                lanes,
                ErrorKind::StackOverflow,
                format_args!("the call of `{}` {overflow}", callee.name),
            ));
        }
        self.path.frame = frame;
        self.path.looped = false;
        self.warp.make_room(functions, &self.path);
        self.copy_parameters((&caller, &call.arguments), (&frame, &callee.parameters));
        Ok(())
    }

    pub fn return_to_caller(&mut self) {
        let (functions, callee) = (self.machine.functions, self.path.frame);
        let caller = self.path.callers.pop().expect("a kernel's return is an exit");
        self.path.frame = caller;
        let Operation::Call(call) = &self.path.instruction(functions).operation else {
            unreachable!("a caller is at its call")
        };
        self.copy_parameters((&callee, &functions[callee.function].results), (&caller, &call.results));
        self.path.resume(functions);
    }

    fn copy_parameters(&mut self, (source, from): (&Frame, &[Parameter]), (destination, to): (&Frame, &[Parameter])) {
        for (from, to) in from.iter().zip(to).filter(|(from, _)| !from.is_empty()) {
            let from = source.first_byte + from.start..source.first_byte + from.end;
            for lane in lanes_of(self.path.lanes) {
                self.warp.local[lane].copy_within(from.clone(), destination.first_byte + to.start);
            }
        }
    }
}
