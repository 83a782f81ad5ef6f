//! Decodes one function: its frame, its scopes and labels, and each instruction by its opcode.

use super::operands::{Context, Decoder};
use super::scope::{Binding, Symbols};
use super::{bits, control, convert, data, floating, integer, order, synchronize};
use crate::address::LOCAL_VARIABLES;
use crate::error::{Error, Result};
use crate::launch::MAX_LOCAL_BYTES;
use crate::program::{Function, Operation, Parameter, SystemCall};
use crate::syntax::{self, Statement, Variable};
use crate::types::Space;

pub fn decode<'a>(
    source: &syntax::Function<'a>,
    id: usize,
    architecture: u32,
    symbols: &mut Symbols<'a>,
) -> Result<Function> {
    let mut context = Context::new(id, architecture, symbols);
    context.function.name = source.name.into();
    context.function.is_kernel = source.is_kernel;

    let mut end = 0;
    let mut declare = |variable: &Variable<'a>| {
        let bytes = reserve(&mut end, variable)?;
        let binding = if source.is_kernel {
            Binding::KernelParameter(bytes.start as u64)
        } else {
            Binding::Parameter(bytes.clone())
        };
        context.scopes.declare(variable.name, binding).map(|()| bytes)
    };
    let parameters = source.parameters.iter().map(&mut declare).collect::<Result<_>>()?;
    let results = source.results.iter().map(&mut declare).collect::<Result<_>>()?;
    (context.function.parameters, context.function.results) = (parameters, results);
    context.function.parameter_space_bytes = if source.is_kernel { 0 } else { end };

    if let Some((_, last_line)) = source.body.last() {
        body(&source.body, &mut context)?;
        context.push(Operation::Return, None, *last_line);
    } else if let Some(call) = system_call(source) {
        context.push(Operation::System(call), None, source.line);
        context.push(Operation::Return, None, source.line);
    }
    order::assign(&mut context.function.instructions);
    Ok(Function { registers: context.scopes.registers as usize, ..context.function })
}

fn system_call(declaration: &syntax::Function<'_>) -> Option<SystemCall> {
    let sizes = |variables: &[Variable<'_>]| variables.iter().map(|variable| variable.bytes).collect::<Vec<_>>();
    match (declaration.name, &sizes(&declaration.parameters)[..], &sizes(&declaration.results)[..]) {
        ("vprintf", [8, 8], [4]) => Some(SystemCall::Printf),
        ("__assertfail", [8, 8, 4, 8, 8], []) => Some(SystemCall::AssertFail),
        ("malloc", [8], [8]) => Some(SystemCall::Malloc),
        ("free", [8], []) => Some(SystemCall::Free),
        _ => None,
    }
}

/// Places `variable` at `end` or after it, and moves `end` past it.
fn reserve(end: &mut usize, variable: &Variable<'_>) -> Result<Parameter> {
    let start = end.next_multiple_of(variable.align);
    *end = start.saturating_add(variable.bytes);
    if *end > MAX_LOCAL_BYTES {
        let name = variable.name;
        return Err(Error::invalid(format_args!("with `{name}`, the frame is past {MAX_LOCAL_BYTES} bytes")));
    }
    Ok(start..*end)
}

/// For each statement that opens a scope, the statements that label something in it. A use may come first.
fn labels_by_scope(statements: &[(Statement<'_>, u32)]) -> Vec<Vec<usize>> {
    let (mut labels, mut open) = (vec![Vec::new(); statements.len()], Vec::new());
    for (index, (statement, _)) in statements.iter().enumerate() {
        match (statement, open.last()) {
            (Statement::OpenScope, _) => open.push(index),
            (Statement::CloseScope, _) => _ = open.pop(),
            (Statement::Label(_) | Statement::BranchTargets(..) | Statement::CallSignature(_), Some(&scope)) => {
                labels[scope].push(index);
            }
            _ => {}
        }
    }
    labels
}

fn body<'a>(statements: &[(Statement<'a>, u32)], context: &mut Context<'_, 'a>) -> Result<()> {
    let labels = labels_by_scope(statements);
    // The end of the parameter space in each open scope. A closed scope's calls give their room back.
    let mut parameter_ends = vec![context.function.parameter_space_bytes];
    let mut first_instructions = Vec::new();
    for (index, (statement, line)) in statements.iter().enumerate() {
        first_instructions.push(context.function.instructions.len());
        let innermost = parameter_ends.len() - 1;
        let outcome = match statement {
            Statement::OpenScope => {
                parameter_ends.push(parameter_ends[innermost]);
                open_scope(statements, &labels[index], context)
            }
            Statement::CloseScope => {
                parameter_ends.pop();
                context.scopes.close();
                Ok(())
            }
            Statement::Registers { name, count, ty } => context.scopes.declare_registers(name, *count, *ty),
            Statement::Variable(variable) => declare_variable(variable, &mut parameter_ends[innermost], context),
            Statement::Label(_) | Statement::BranchTargets(..) | Statement::CallSignature(_) => Ok(()),
            Statement::Instruction(source) => instruction(source, *line, context),
        };
        outcome.map_err(|error| error.at_line(*line))?;
    }
    for instruction in &mut context.function.instructions {
        match &mut instruction.operation {
            Operation::Branch(target) => *target = first_instructions[*target],
            Operation::Atomic { destination, is_read, .. } => *is_read = context.read.contains(destination),
            Operation::IndexedBranch(_, targets) => {
                for target in targets {
                    *target = first_instructions[*target];
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn open_scope<'a>(statements: &[(Statement<'a>, u32)], labels: &[usize], context: &mut Context<'_, 'a>) -> Result<()> {
    context.scopes.open()?;
    labels.iter().try_for_each(|&index| {
        let (name, binding) = match &statements[index].0 {
            Statement::BranchTargets(name, targets) => (name, Binding::BranchTargets(targets.clone())),
            Statement::CallSignature(name) => (name, Binding::CallSignature),
            Statement::Label(name) => (name, Binding::Label(index)),
            _ => unreachable!("only labels are listed"),
        };
        context.scopes.declare(name, binding).map_err(|error| error.at_line(statements[index].1))
    })
}

fn declare_variable<'a>(
    variable: &Variable<'a>,
    parameter_end: &mut usize,
    context: &mut Context<'_, 'a>,
) -> Result<()> {
    if !variable.initialiser.is_empty() {
        return Err(Error::invalid("only global and constant memory can have an initialiser"));
    }
    let function = &mut context.function;
    let binding = match variable.space {
        Space::Param => {
            let bytes = reserve(parameter_end, variable)?;
            function.parameter_space_bytes = function.parameter_space_bytes.max(bytes.end);
            Binding::Parameter(bytes)
        }
        Space::Local => Binding::Local(LOCAL_VARIABLES + reserve(&mut function.local_bytes, variable)?.start as u64),
        _ => {
            let symbol = context.symbols.add_shared(variable)?;
            context.symbols.uses[context.id].push(symbol.id);
            Binding::Symbol(symbol)
        }
    };
    context.scopes.declare(variable.name, binding)
}

fn instruction<'a>(source: &syntax::Instruction<'a>, line: u32, context: &mut Context<'_, 'a>) -> Result<()> {
    let mut decoder = Decoder::new(source, line, context);
    let decoder = &mut decoder;
    let mut decode = || {
        let guard = source.guard.as_ref().map(|guard| decoder.predicate_of(guard)).transpose()?;
        let operation = match decoder.opcode {
            "add" | "sub" | "mul" | "mad" | "div" | "min" | "max" | "abs" | "neg" if decoder.has_float_type() => {
                floating::decode(decoder)
            }
            "fma" | "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" | "copysign" | "testp" => {
                floating::decode(decoder)
            }
            "add" | "sub" | "mul" | "mad" | "div" | "min" | "max" | "abs" | "neg" | "rem" | "addc" | "subc"
            | "madc" | "sad" | "dp4a" | "dp2a" => integer::decode(decoder),
            "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "popc" | "clz" | "brev"
            | "bfind" | "bfe" | "bfi" | "bmsk" | "szext" | "prmt" => bits::decode(decoder),
            "cvt" => convert::decode(decoder),
            "mov" | "cvta" | "isspacep" | "mapa" | "ld" | "ldu" | "st" | "atom" | "red" => data::decode(decoder),
            "setp" | "selp" | "bra" | "brx" | "call" | "ret" | "exit" | "trap" => control::decode(decoder),
            "bar" | "barrier" | "shfl" | "vote" | "match" | "redux" | "activemask" | "fence" | "membar"
            | "nanosleep" => synchronize::decode(decoder),
            _ => Err(Error::invalid("the emulator does not know this instruction")),
        }?;
        decoder.finish(operation, guard)
    };
    decode().map_err(|error| Error::invalid(format_args!("`{:.80}`: {error}", source.opcode)))
}
