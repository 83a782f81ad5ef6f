//! The kernels of `benches/workloads.cu` that use maths functions, half floats and packed integers.

use anyhow::Result;
use half::{bf16, f16};

use crate::job::Argument::Input as In;
use crate::job::{Job, OUT, Shape, Visitor, bytes, entry, value};
use crate::samples::{Size, random};
use crate::value::Tolerance::{self, Absolute, AbsoluteBf16, Exact, Relative};

pub fn visit(size: Size, visitor: &mut impl Visitor) -> Result<()> {
    gelu(size.pick(1001, 1 << 24), visitor)?;
    q4_gemv(size.pick((13, 150), (32_768, 256)), visitor)?;
    maps(size.pick(5003, 1 << 26), visitor)
}

fn gelu(packs: usize, visitor: &mut impl Visitor) -> Result<()> {
    let input = random(8 * packs, |rng| bf16::from_f32(4.0 * rng.f32() - 2.0));
    let gelu = |x: f64| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh());
    visitor.visit(&Job {
        shape: Shape::line(packs),
        inputs: &[bytes(&input)],
        outputs: &[&vec![u16::MAX; input.len()]],
        entry: entry("gelu_bf16", [In(0), value(packs), OUT]),
        kernel: None,
        twins: vec![entry("gelu_bf16", [In(0), OUT, value(packs)])],
        reference: &|| input.iter().map(|&x| bf16::from_f64(gelu(x.into())).to_bits()).collect(),
        // One step of the largest results.
        tolerance: AbsoluteBf16(1.0 / 128.0),
    })
}

fn q4_gemv((rows, groups): (usize, usize), visitor: &mut impl Visitor) -> Result<()> {
    // A scale, then 32 weights of 4 bits; and two scales, then 32 activations of 8 bits.
    fn group<const BYTES: usize>(rng: &mut fastrand::Rng, scales: usize) -> [u8; BYTES] {
        let mut group = [0; BYTES];
        rng.fill(&mut group);
        for scale in group.chunks_mut(2).take(scales) {
            scale.copy_from_slice(&f16::from_f32(rng.f32() / 64.0).to_le_bytes());
        }
        group
    }
    let (weights, activations) =
        (random(rows * groups, |rng| group::<18>(rng, 1)), random(groups, |rng| group::<36>(rng, 2)));
    let scale = |bytes: &[u8]| f64::from(f16::from_le_bytes([bytes[0], bytes[1]]));
    let product = |(w, x): (&[u8; 18], &[u8; 36])| {
        let term = |i: usize| f64::from(w[2 + i % 16] >> (i / 16 * 4) & 15) * f64::from(x[4 + i].cast_signed());
        scale(w) * ((0..32).map(term).sum::<f64>() * scale(x) - 8.0 * scale(&x[2..]))
    };
    visitor.visit(&Job {
        shape: Shape::new(rows as u32, 128),
        inputs: &[weights.as_flattened(), activations.as_flattened()],
        outputs: &[&vec![-9.0; rows]],
        entry: entry("q4_gemv", [In(0), value(weights.len()), In(1), value(groups), OUT, value(rows)]),
        kernel: None,
        twins: vec![entry("q4_gemv", [In(0), In(1), value(groups as u32), OUT])],
        reference: &|| {
            weights.chunks(groups).map(|row| row.iter().zip(&activations).map(product).sum::<f64>() as f32).collect()
        },
        tolerance: Absolute(2e-5),
    })
}

fn maps(n: usize, visitor: &mut impl Visitor) -> Result<()> {
    /// A name, the range of the inputs' binary exponents, whether they may be negative, the function and its error.
    type Map = (&'static str, [i32; 2], bool, fn(f64) -> f64, Tolerance);
    let ulps = |count: f64| Relative(count * f64::from(f32::EPSILON));
    let maps: [Map; 9] = [
        ("map_exp", [-20, 6], true, f64::exp, ulps(2.0)),
        ("map_ln", [-140, 127], false, f64::ln, ulps(1.0)),
        ("map_tanh", [-20, 5], true, f64::tanh, ulps(2.0)),
        ("map_erf", [-20, 3], true, libm::erf, ulps(2.0)),
        ("map_sin", [-20, 100], true, f64::sin, ulps(2.0)),
        ("map_powf", [-10, 4], false, |x| x.powf((x as f32 + 1.0).into()), ulps(4.0)),
        ("map_floor", [-3, 30], true, f64::floor, Exact),
        ("map_f16", [-30, 15], true, |x| f16::from_f32(x as f32).into(), Exact),
        ("map_bf16", [-140, 127], true, |x| bf16::from_f32(x as f32).into(), Exact),
    ];
    for (name, [least, most], signed, function, tolerance) in maps {
        let sign = |rng: &mut fastrand::Rng| if signed && rng.bool() { -1.0 } else { 1.0 };
        let input = random(n, |rng| (sign(rng) * (1.0 + rng.f64()) * 2_f64.powi(rng.i32(least..most))) as f32);
        visitor.visit(&Job {
            shape: Shape::line(n),
            inputs: &[bytes(&input)],
            outputs: &[&vec![f32::NAN; n]],
            entry: entry(name, [In(0), value(n), OUT]),
            kernel: None,
            twins: vec![entry(name, [In(0), value(n), OUT])],
            reference: &|| input.iter().map(|&x| function(x.into()) as f32).collect(),
            tolerance,
        })?;
    }
    Ok(())
}
