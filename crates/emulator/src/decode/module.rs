//! Links a module: places its functions and variables, then decodes each function.

use std::collections::HashMap;
use std::sync::Arc;

use super::function;
use super::operands::literal_bits;
use super::scope::{Symbols, declared_twice, undeclared};
use crate::address::{FIRST_STATIC_SHARED_SLOT, FUNCTION_WINDOW};
use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::program::{Kernel, Program, SharedVariable};
use crate::syntax::{Function, Initialiser, Module, Variable};
use crate::types::Space;

pub fn link(module: &Module<'_>, ptx: &str, device: u64, memory: &mut Memory) -> Result<Vec<Kernel>> {
    // A function's symbol has the same number as the function.
    let (definitions, mut symbols) = (definitions(module)?, Symbols::default());
    for (index, function) in definitions.iter().enumerate() {
        let symbol = symbols.add(Space::Generic, FUNCTION_WINDOW + index as u64);
        symbols.by_name.insert(function.name, symbol);
    }
    for &(alias, name, line) in &module.aliases {
        let symbol = *symbols.by_name.get(name).ok_or_else(|| undeclared(name).at_line(line))?;
        symbols.by_name.insert(alias, symbol);
    }
    for variable in &module.variables {
        place(variable, &mut symbols, memory).map_err(|error| error.at_line(variable.line))?;
    }
    for variable in &module.variables {
        initialise(variable, &mut symbols, memory).map_err(|error| error.at_line(variable.line))?;
    }

    let mut functions = Vec::new();
    for (id, definition) in definitions.iter().enumerate() {
        let decoded = function::decode(definition, id, module.architecture, &mut symbols);
        functions.push(decoded.map_err(|error| error.at_line(definition.line))?);
    }
    let program = Arc::new(Program { functions, ptx: ptx.into(), source_map: module.source_map.clone(), device });

    let kernel = |(id, entry): (usize, &&Function<'_>)| {
        let reached = symbols.reached_from(id);
        if let Some(missing) =
            (0..definitions.len()).find(|&id| reached[id] && program.functions[id].instructions.is_empty())
        {
            let Function { name, line, .. } = definitions[missing];
            return Err(Error::invalid(format_args!("nothing defines `{name}`")).at_line(*line));
        }
        let shared = symbols.shared.iter().zip(FIRST_STATIC_SHARED_SLOT..).filter(|((id, ..), _)| reached[*id]);
        let shared =
            shared.map(|(&(_, name, bytes), slot)| SharedVariable { name: name.into(), slot, bytes }).collect();
        Ok(Kernel { program: program.clone(), function: id, directives: entry.directives, shared })
    };
    definitions.iter().enumerate().filter(|(_, function)| function.is_kernel).map(kernel).collect()
}

/// Each function once: its definition if it has one, else its declaration.
fn definitions<'m, 'a>(module: &'m Module<'a>) -> Result<Vec<&'m Function<'a>>> {
    let (mut definitions, mut indices) = (Vec::new(), HashMap::new());
    for function in &module.functions {
        let index = *indices.entry(function.name).or_insert(definitions.len());
        match definitions.get_mut(index) {
            None => definitions.push(function),
            Some(earlier) if earlier.body.is_empty() => *earlier = function,
            Some(_) if function.body.is_empty() => {}
            Some(_) => return Err(declared_twice(function.name).at_line(function.line)),
        }
    }
    Ok(definitions)
}

fn place<'a>(variable: &Variable<'a>, symbols: &mut Symbols<'a>, memory: &mut Memory) -> Result<()> {
    let symbol = match variable.space {
        Space::Shared if !variable.initialiser.is_empty() => {
            return Err(Error::invalid("shared memory cannot have an initialiser"));
        }
        Space::Shared => symbols.add_shared(variable)?,
        _ if variable.external => return Err(Error::invalid(format_args!("nothing defines `{}`", variable.name))),
        space => symbols.add(space, memory.allocate(variable.bytes, 0, space == Space::Const)?),
    };
    symbols.by_name.insert(variable.name, symbol).map_or(Ok(()), |_| Err(declared_twice(variable.name)))
}

fn initialise(variable: &Variable<'_>, symbols: &mut Symbols<'_>, memory: &mut Memory) -> Result<()> {
    let (own, size) = (symbols.by_name[variable.name], variable.element.bytes());
    for (index, initialiser) in variable.initialiser.iter().enumerate() {
        let bits = match *initialiser {
            Initialiser::Literal(literal) => literal_bits(literal, variable.element)?,
            Initialiser::Address { symbol, offset, mask } => {
                let target = symbols.resolve(symbol, own.id).ok_or_else(|| undeclared(symbol))?;
                (target.address.wrapping_add(offset) & mask) >> mask.trailing_zeros()
            }
        };
        memory.bytes_mut(own.address + (index * size) as u64, size)?.0.copy_from_slice(&bits.to_le_bytes()[..size]);
    }
    Ok(())
}
