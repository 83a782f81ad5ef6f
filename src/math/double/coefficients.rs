//! Written by `cargo xtask coefficients`. Polynomials start with their constant term.
#![allow(clippy::approx_constant, clippy::unreadable_literal, reason = "generated")]

/// ln 2, as a sum. The first part times any exponent is exact.
pub const LN_2: [f64; 2] = [
    6.931471805598903e-1, 5.497923018708371e-14,
];

/// π/2, as a sum.
pub const HALF_PI: [f64; 3] = [
    1.5707963267948966e0, 6.123233995736765e-17, 1.082856673921914e-32,
];

/// 1/12, as a sum.
pub const TWELFTH: [f64; 2] = [
    8.333333333333333e-2, 4.625929269271485e-18,
];

/// The bits of 2/π. The first word is its integer part.
pub const TWO_OVER_PI: [u64; 20] = [
    0x0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x6492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
];

/// The first bits of π/4.
pub const QUARTER_PI: u64 = 0xc90fdaa22168c234;

/// `e^r = 1 + r + r^2 P(r)`, with `P` on `-0.347..=0.347`. The relative error is 2^-57.9.
pub const EXP: [f64; 10] = [
    5.000000000000011e-1, 1.666666666666644e-1, 4.166666666652749e-2, 8.333333333481163e-3,
    1.3888888944201029e-3, 1.9841269529463263e-4, 2.480149256023235e-5, 2.7557569071516363e-6,
    2.7630434276771464e-7, 2.5004931179387158e-8,
];

/// `2 atanh(u/2) = u + u^3 (1/12 + u^2 P(u^2))`, with `P` on `0.000..=0.118`. The relative error is 2^-66.3.
pub const ATANH: [f64; 7] = [
    1.2500000000000715e-2, 2.232142857037717e-3, 4.3402778365355044e-4, 8.877824258368587e-5,
    1.8782679427584002e-5, 4.045559491455976e-6, 1.0070394020939189e-6,
];

/// `sin r = r + r^3 P(r^2)`, with `P` on `0.000..=0.635`. The relative error is 2^-57.6.
pub const SIN: [f64; 6] = [
    -1.6666666666666624e-1, 8.333333333320392e-3, -1.9841269828160173e-4, 2.755731311235875e-6,
    -2.50506663521253e-8, 1.5891427169426865e-10,
];

/// `cos r = 1 + r^2 P(r^2)`, with `P` on `0.000..=0.635`. The relative error is 2^-63.6.
pub const COS: [f64; 7] = [
    -5e-1, 4.166666666666658e-2, -1.3888888888870866e-3, 2.480158728742075e-5,
    -2.755731375213602e-7, 2.087564129762917e-9, -1.1355391234259991e-11,
];
