//! Comparison, selection, branches and calls.

use super::lanewise::{between, lanewise};
use super::operands::{Decoder, compute};
use super::scope::Binding;
use crate::error::{Error, Result};
use crate::float::Format;
use crate::program::{Call, Lanewise, Operation, Parameter, Reduction, Register};
use crate::syntax::Operand;
use crate::types::{Class, Type};

pub fn decode(d: &mut Decoder<'_, '_, '_>) -> Result<Operation> {
    if matches!(d.opcode, "bra" | "brx" | "call" | "ret") {
        d.flag("uni");
    }
    match d.opcode {
        "setp" => set_predicate(d),
        "selp" => {
            let ty = d.type_where(|ty| !ty.packed && ty.bits >= 16)?;
            d.compute(ty, [ty, ty, Type::PREDICATE], |[a, b, choice]| if choice & 1 == 1 { a } else { b })
        }
        "bra" => name(d).and_then(|name| label(d, name)).map(Operation::Branch),
        "brx" => {
            d.one_of(&["idx"])?;
            let (index, list) = (d.source(Type::U32)?, name(d)?);
            let Binding::BranchTargets(targets) = d.binding(list)? else {
                return Err(Error::invalid(format_args!("`{list}` is not a list of branch targets")));
            };
            Ok(Operation::IndexedBranch(index, targets.iter().map(|name| label(d, name)).collect::<Result<_>>()?))
        }
        "call" => call(d),
        "ret" => Ok(Operation::Return),
        "exit" => Ok(Operation::Exit),
        _ => Ok(Operation::Trap),
    }
}

fn name<'a>(d: &mut Decoder<'_, '_, 'a>) -> Result<&'a str> {
    if let Operand::Name(name) = d.operand()? { Ok(name) } else { Err(Error::invalid("it needs a label")) }
}

fn label<'a>(d: &mut Decoder<'_, '_, 'a>, name: &'a str) -> Result<usize> {
    match d.binding(name)? {
        Binding::Label(statement) => Ok(statement),
        _ => Err(Error::invalid(format_args!("`{name}` is not a label"))),
    }
}

fn parameter_list(d: &mut Decoder<'_, '_, '_>) -> Result<Vec<Parameter>> {
    let [Operand::List(names), ..] = d.operands else { return Ok(Vec::new()) };
    d.operand()?;
    let parameter = |name| match d.binding(name)? {
        Binding::Parameter(bytes) => Ok(bytes),
        _ => Err(Error::invalid(format_args!("`{name}` is not a `.param` variable"))),
    };
    names.iter().copied().map(parameter).collect()
}

fn call(d: &mut Decoder<'_, '_, '_>) -> Result<Operation> {
    let results = parameter_list(d)?;
    let callee = d.source(Type::U64)?;
    let arguments = parameter_list(d)?;
    // The callee's own signature is checked when it is called.
    if !d.operands.is_empty() && !matches!(name(d).and_then(|name| d.binding(name))?, Binding::CallSignature) {
        return Err(Error::invalid("its last operand is not a prototype"));
    }
    Ok(Operation::Call(Call { callee, arguments, results }))
}

/// Whether a comparison holds when its first operand is less, equal, greater and unordered.
fn outcomes(comparison: &str, ty: Type) -> Option<[bool; 4]> {
    let ordered = |comparison| match comparison {
        "eq" => Some([false, true, false, false]),
        "ne" => Some([true, false, true, false]),
        _ if ty.class == Class::Bits => None,
        "lt" => Some([true, false, false, false]),
        "le" => Some([true, true, false, false]),
        "gt" => Some([false, false, true, false]),
        "ge" => Some([false, true, true, false]),
        _ => None,
    };
    match comparison {
        "lo" if ty.class == Class::Unsigned => ordered("lt"),
        "ls" if ty.class == Class::Unsigned => ordered("le"),
        "hi" if ty.class == Class::Unsigned => ordered("gt"),
        "hs" if ty.class == Class::Unsigned => ordered("ge"),
        "num" if ty.is_float() => Some([true, true, true, false]),
        "nan" if ty.is_float() => Some([false, false, false, true]),
        _ => match comparison.strip_suffix('u').filter(|_| ty.is_float()) {
            Some(comparison) => ordered(comparison).map(|[less, equal, greater, _]| [less, equal, greater, true]),
            None => ordered(comparison),
        },
    }
}

fn comparison(ty: Type, [less, equal, greater, unordered]: [bool; 4]) -> Lanewise {
    let Some(format) = Format::of(ty) else {
        return lanewise(move |operands: [u64; 2]| {
            let [a, b] = operands.map(|bits| ty.sort_key(bits));
            (less && a < b || equal && a == b || greater && a > b).into()
        });
    };
    lanewise(move |[a, b]| {
        let order = format.widen(a).partial_cmp(&format.widen(b));
        order.map_or(unordered, |order| [less, equal, greater][(order as i8 + 1) as usize]).into()
    })
}

fn set_predicate(d: &mut Decoder<'_, '_, '_>) -> Result<Operation> {
    let ty = d.type_where(|ty| ty.bits >= 16 && (ty.is_float() || !ty.packed))?;
    let holds =
        d.modifier(|word| outcomes(word, ty)).ok_or_else(|| Error::invalid("it needs a comparison of its type"))?;
    let flushed = Format::of(ty).filter(|_| d.flag("ftz"));
    let combiner = d.any_of(&["and", "or", "xor"]).and_then(super::synchronize::parse_reduction);
    let [first, second] = d.destination_pair(Type::PREDICATE)?;
    let mut sources = d.sources(&[ty; 2])?;
    let other = combiner.map(|combiner| d.predicate().map(|predicate| (combiner, predicate))).transpose()?;
    sources.extend(other.map(|(_, predicate)| predicate.source));

    let result = |holds, shift: u32| {
        let mut function = comparison(ty, holds);
        if shift != 0 || flushed.is_some() {
            let operand = move |bits: u64| flushed.map_or(bits >> shift, |format| format.flush(bits >> shift));
            function = between(operand, function, |bits| bits);
        }
        match other {
            Some((combiner, predicate)) => combined(function, combiner, predicate.negated),
            None => function,
        }
    };
    let mut results = vec![(first, result(holds, 0))];
    if second != Register::SINK {
        // For a pair of floats, it compares the high halves. Otherwise it is the complement.
        results.push((second, if ty.packed { result(holds, ty.bits) } else { result(holds.map(|holds| !holds), 0) }));
    }
    Ok(compute(&sources, results))
}

/// Combines the result of `function` with the third source.
fn combined(function: Lanewise, combiner: Reduction, negated: bool) -> Lanewise {
    Box::new(move |sources, mask, result| {
        function(sources, mask, result);
        for (result, other) in result.iter_mut().zip(sources[2]) {
            *result = combiner.apply(Type::PREDICATE, *result, other ^ u64::from(negated));
        }
    })
}
