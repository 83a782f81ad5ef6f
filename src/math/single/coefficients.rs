//! Written by `cargo xtask coefficients`. Polynomials start with their constant term.
#![allow(clippy::approx_constant, clippy::unreadable_literal, reason = "generated")]

/// ln 2, as a sum. The first part times any exponent is exact.
pub const LN_2: [f32; 2] = [
    6.9311523e-1, 3.1946183e-5,
];

/// π/2, as a sum.
pub const HALF_PI: [f32; 3] = [
    1.5707963e0, 7.5497894e-8, 5.390303e-15,
];

/// 1/12, as a sum.
pub const TWELFTH: [f32; 2] = [
    8.333333e-2, 4.967054e-9,
];

/// 1 / ln 2, as a sum.
pub const LOG2_E: [f32; 2] = [
    1.442695e0, 1.925963e-8,
];

/// The bits of 2/π. The first word is its integer part.
pub const TWO_OVER_PI: [u32; 8] = [
    0x0, 0xa2f9836e, 0x4e441529, 0xfc2757d1,
    0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab,
];

/// The first bits of π/4.
pub const QUARTER_PI: u32 = 0xc90fdaa2;

/// `e^r = 1 + r + r^2 P(r)`, with `P` on `-0.410..=0.410`. The relative error is 2^-29.6.
pub const EXP: [f32; 6] = [
    5e-1, 1.6666666e-1, 4.1666307e-2, 8.3335005e-3,
    1.395097e-3, 1.981791e-4,
];

/// `2 atanh(u/2) = u + u^3 (1/12 + u^2 P(u^2))`, with `P` on `0.000..=0.118`. The relative error is 2^-36.8.
pub const ATANH: [f32; 3] = [
    1.2500048e-2, 2.2302405e-3, 4.5742476e-4,
];

/// `sin r = r + r^3 P(r^2)`, with `P` on `0.000..=0.635`. The relative error is 2^-27.8.
pub const SIN: [f32; 3] = [
    -1.6666654e-1, 8.332101e-3, -1.9506694e-4,
];

/// `cos r = 1 + r^2 P(r^2)`, with `P` on `0.000..=0.635`. The relative error is 2^-32.6.
pub const COS: [f32; 4] = [
    -5e-1, 4.1666646e-2, -1.3887291e-3, 2.442876e-5,
];

/// `ln(1 + f) = f + f^2 P(f)`, with `P` on `-0.293..=0.415`. The relative error is 2^-27.8.
pub const LN_1P: [f32; 9] = [
    -4.9999988e-1, 3.3333325e-1, -2.5001603e-1, 2.0001985e-1,
    -1.6608618e-1, 1.4181632e-1, -1.324684e-1, 1.290586e-1,
    -7.612675e-2,
];

/// `tan x = x + x^3 P(x^2)`, with `P` on `0.000..=0.635`. The relative error is 2^-25.4.
pub const TAN: [f32; 6] = [
    3.3333117e-1, 1.3339856e-1, 5.3322755e-2, 2.4748702e-2,
    2.6057889e-3, 9.691108e-3,
];

/// `atan x = x + x^3 P(x^2)`, with `P` on `0.000..=1.000`. The relative error is 2^-25.8.
pub const ATAN: [f32; 8] = [
    -3.3333153e-1, 1.9993769e-1, -1.4211024e-1, 1.0665892e-1,
    -7.551989e-2, 4.320933e-2, -1.6366431e-2, 2.9203303e-3,
];

/// `tanh x = x + x^3 P(x^2)`, with `P` on `0.000..=0.766`. The relative error is 2^-26.4.
pub const TANH: [f32; 6] = [
    -3.3333242e-1, 1.3330968e-1, -5.3761214e-2, 2.1016166e-2,
    -7.002201e-3, 1.3705475e-3,
];

/// `erf x = x + x P(x^2)`, with `P` on `0.000..=1.000`. The relative error is 2^-29.4.
pub const ERF: [f32; 7] = [
    1.2837917e-1, -3.7612626e-1, 1.1283579e-1, -2.6853347e-2,
    5.187162e-3, -7.997853e-4, 7.806903e-5,
];

/// `erf x = 1 - 2^P(x)`, with `P` on `1.000..=4.000`. The relative error is 2^-25.9.
pub const ERF_TAIL: [f32; 6] = [
    -3.7805124e-3, -1.6123803e0, -9.438776e-1, -1.2810513e-1,
    2.1395944e-2, -1.6692763e-3,
];
