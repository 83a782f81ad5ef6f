//! Float arithmetic. An `.approx` form gives the correctly rounded value, which is within its error bound.

use super::lanewise::{between, lanewise};
use super::operands::Decoder;
use crate::error::{Error, Result};
use crate::float::{Arithmetic, Format, NEAREST, Round};
use crate::program::{Lanewise, Operation};
use crate::types::Type;

/// `.rn` and its relatives, each followed by `suffix`.
pub fn rounding(d: &mut Decoder<'_, '_, '_>, suffix: &str) -> Option<Round> {
    d.modifier(|word| match word.strip_suffix(suffix)? {
        "rn" => Some(NEAREST),
        "rz" => Some(Round::TowardZero),
        "rm" => Some(Round::TowardNegative),
        "rp" => Some(Round::TowardPositive),
        _ => None,
    })
}

pub fn decode(d: &mut Decoder<'_, '_, '_>) -> Result<Operation> {
    let ty = d.type_where(Type::is_float)?;
    let format = Format::of(ty).expect("it is a float");
    let sign = format.sign_bit();
    let (arity, mut function) = match d.opcode {
        "add" => (2, arithmetic(d, format, Arithmetic::Add)?),
        "sub" => (2, arithmetic(d, format, Arithmetic::Subtract)?),
        "mul" => (2, arithmetic(d, format, Arithmetic::Multiply)?),
        "div" => (2, arithmetic(d, format, Arithmetic::Divide)?),
        "fma" | "mad" => (3, arithmetic(d, format, Arithmetic::FusedMultiplyAdd)?),
        "min" | "max" => extremum(d, format),
        "abs" => (1, unary(format, |x| if x.is_nan() { x } else { x.abs() })),
        "neg" => (1, unary(format, |x| if x.is_nan() { x } else { -x })),
        "copysign" => (2, lanewise(move |[a, b]| a & sign | b & (sign - 1))),
        "testp" => return test_class(d, ty, format),
        "rcp" | "sqrt" => {
            d.one_of(&["rn", "approx"])?;
            (1, if d.opcode == "rcp" { unary(format, f64::recip) } else { unary(format, f64::sqrt) })
        }
        opcode => {
            d.one_of(&["approx"])?;
            let function: fn(f64) -> f64 = match opcode {
                "rsqrt" => |x| x.sqrt().recip(),
                "sin" => f64::sin,
                "cos" => f64::cos,
                "lg2" => f64::log2,
                "ex2" => f64::exp2,
                _ => f64::tanh,
            };
            (1, unary(format, function))
        }
    };
    if d.flag("ftz") {
        function = between(move |bits| format.flush(bits), function, move |bits| format.flush(bits));
    }
    if d.flag("sat") {
        function = between(|bits| bits, function, move |bits| format.saturate(bits));
    }
    d.compute_rows(ty, &[ty; 3][..arity], function)
}

fn unary(format: Format, function: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Lanewise {
    lanewise(move |[a]| format.narrow(function(format.widen(a))))
}

fn binary(format: Format, function: impl Fn(f64, f64) -> f64 + Send + Sync + 'static) -> Lanewise {
    let apply = move |format: Format, [a, b]: [u64; 2]| format.narrow(function(format.widen(a), format.widen(b)));
    // The commonest format gets a loop of its own, with no test of the format inside.
    match format {
        Format::F32 => lanewise(move |operands| apply(Format::F32, operands)),
        _ => lanewise(move |operands| apply(format, operands)),
    }
}

fn arithmetic(d: &mut Decoder<'_, '_, '_>, format: Format, operation: Arithmetic) -> Result<Lanewise> {
    let round = match (rounding(d, ""), operation) {
        (Some(round), _) => round,
        (None, Arithmetic::Divide) => d.one_of(&["approx", "full", "rn"]).map(|_| NEAREST)?,
        (None, Arithmetic::FusedMultiplyAdd) => return Err(Error::invalid("it needs a rounding modifier")),
        (None, _) => NEAREST,
    };
    Ok(match (operation, format, round) {
        (Arithmetic::Add, _, NEAREST) => binary(format, |a, b| a + b),
        (Arithmetic::Subtract, _, NEAREST) => binary(format, |a, b| a - b),
        (Arithmetic::Multiply, _, NEAREST) => binary(format, |a, b| a * b),
        (Arithmetic::Divide, _, NEAREST) => binary(format, |a, b| a / b),
        (_, Format::F32, NEAREST) => lanewise(|operands: [u64; 3]| {
            let [a, b, c] = operands.map(|bits| f32::from_bits(bits as u32));
            Format::F32.narrow(a.mul_add(b, c).into())
        }),
        (_, Format::F64, NEAREST) => lanewise(|operands: [u64; 3]| {
            let [a, b, c] = operands.map(f64::from_bits);
            a.mul_add(b, c).to_bits()
        }),
        _ => lanewise(move |operands| format.calculate(operation, operands, round)),
    })
}

/// The number of sources, and the function. A NaN is skipped unless there is `.NaN`, and -0 is below +0.
fn extremum(d: &mut Decoder<'_, '_, '_>, format: Format) -> (usize, Lanewise) {
    let (least, keeps_nan) = (d.opcode == "min", d.flag("NaN"));
    let choose = move |a: f64, b: f64| match (a.is_nan(), b.is_nan()) {
        (false, false) if a.total_cmp(&b).is_lt() == least => a,
        (true, _) if keeps_nan => a,
        (false, true) if !keeps_nan => a,
        _ => b,
    };
    if d.operands.len() < 4 {
        return (2, binary(format, choose));
    }
    let of_three = move |operands: [u64; 3]| {
        let [a, b, c] = operands.map(|bits| format.widen(bits));
        format.narrow(choose(choose(a, b), c))
    };
    (3, lanewise(of_three))
}

fn test_class(d: &mut Decoder<'_, '_, '_>, ty: Type, format: Format) -> Result<Operation> {
    // From the value, and whether it is subnormal. The ISA counts zero as normal.
    let test: fn(f64, bool) -> bool =
        match d.one_of(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])? {
            "finite" => |x, _| x.is_finite(),
            "infinite" => |x, _| x.is_infinite(),
            "number" => |x, _| !x.is_nan(),
            "notanumber" => |x, _| x.is_nan(),
            "normal" => |x, subnormal| x.is_finite() && !subnormal,
            _ => |_, subnormal| subnormal,
        };
    d.compute(Type::PREDICATE, [ty], move |[a]| test(format.widen(a), (format.flush(a) ^ a) & ty.mask() != 0).into())
}
