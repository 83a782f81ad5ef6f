//! `cvt`.

use super::floating::rounding;
use super::lanewise::{between, lanewise};
use super::operands::{Decoder, compute};
use crate::error::{Error, Result};
use crate::float::{Format, NEAREST, Round};
use crate::program::{Lanewise, Operation};
use crate::types::Type;

pub fn decode(d: &mut Decoder<'_, '_, '_>) -> Result<Operation> {
    let to = d.type_where(|ty| ty != Type::PREDICATE && (!ty.packed || ty.is_float() && ty.bits == 16))?;
    let from = d.type_where(|ty| ty != Type::PREDICATE && !ty.packed)?;
    let missing = |modifier| Error::invalid(format_args!("it needs a rounding modifier such as `.{modifier}`"));
    if to.packed {
        let format = Format::of(to).filter(|_| Format::of(from) == Some(Format::F32));
        let format = format.ok_or_else(|| Error::invalid("a pair is made only from `.f32`"))?;
        let round = rounding(d, "").ok_or_else(|| missing("rn"))?;
        let half = move |bits| format.round(Format::F32.widen(bits), round);
        let destination = d.destination(to)?;
        let function = lanewise(move |[high, low]| half(high) << 16 | half(low));
        return Ok(compute(&d.sources(&[from; 2])?, vec![(destination, function)]));
    }

    let saturates = d.flag("sat");
    let mut function = match (Format::of(from), Format::of(to)) {
        (None, None) if saturates => lanewise(move |[a]| to.saturate(from.integer(a))),
        (None, None) => lanewise(move |[a]| to.extend(from.extend(a))),
        (None, Some(format)) => integer_to_float(from, format, rounding(d, "").ok_or_else(|| missing("rn"))?),
        (Some(format), None) => float_to_integer(format, to, rounding(d, "i").ok_or_else(|| missing("rzi"))?),
        (Some(source), Some(format)) => match (rounding(d, "i"), rounding(d, "")) {
            (Some(round), None) if source == format => {
                lanewise(move |[a]| format.narrow(to_integral(source.widen(a), round)))
            }
            (Some(_), _) => return Err(Error::invalid("only a float of the same type can be rounded to an integer")),
            (None, None) if to.bits < from.bits => return Err(missing("rn")),
            (None, None | Some(NEAREST)) => lanewise(move |[a]| format.narrow(source.widen(a))),
            (None, Some(round)) => lanewise(move |[a]| format.round(source.widen(a), round)),
        },
    };
    if d.flag("ftz") {
        let flush = |ty| move |bits| if Format::of(ty) == Some(Format::F32) { Format::F32.flush(bits) } else { bits };
        function = between(flush(from), function, flush(to));
    }
    if let Some(format) = Format::of(to).filter(|_| saturates) {
        function = between(|bits| bits, function, move |bits| format.saturate(bits));
    }
    d.compute_rows(to, &[from], function)
}

#[allow(clippy::cast_precision_loss, reason = "it is exact for 32 bits")]
fn integer_to_float(from: Type, format: Format, round: Round) -> Lanewise {
    if round == NEAREST && from.bits <= 32 {
        return lanewise(move |[a]| format.narrow(from.extend(a) as i64 as f64));
    }
    lanewise(move |[a]| format.round_integer(from.integer(a), round))
}

fn float_to_integer(format: Format, to: Type, round: Round) -> Lanewise {
    // Not Rust's rule, which is always zero.
    let for_nan = if format == Format::F64 || to.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
    lanewise(move |[a]| match format.widen(a) {
        value if value.is_nan() => for_nan,
        value => to.saturate(to_integral(value, round) as i128),
    })
}

fn to_integral(value: f64, round: Round) -> f64 {
    match round {
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
        _ => value.round_ties_even(),
    }
}
