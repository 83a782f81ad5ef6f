//! Atomics and fences, spelt out because this compiler drops the ordering of `core`'s atomics.

use core::arch::asm;
use core::sync::atomic::Ordering;

use crate::backend::Scope;

/// Expands `$then!(scope, …)` with the PTX spelling of `$scope`.
macro_rules! with_scope {
    ($scope:expr, $then:ident!($($args:tt)*)) => {
        match $scope {
            Scope::Block => $then!(".cta", $($args)*),
            #[cfg(target_feature = "sm_90")]
            Scope::Cluster => $then!(".cluster", $($args)*),
            Scope::System => $then!(".sys", $($args)*),
            _ => $then!(".gpu", $($args)*),
        }
    };
}

#[inline(always)]
pub fn fence(ordering: Ordering, scope: Scope) {
    macro_rules! emit {
        ($scope:literal, $semantics:literal) => {
            // SAFETY: a fence touches no memory.
            unsafe { asm!(concat!("fence", $semantics, $scope, ";"), options(nostack)) }
        };
    }
    match ordering {
        Ordering::SeqCst => with_scope!(scope, emit!(".sc")),
        _ => with_scope!(scope, emit!(".acq_rel")),
    }
}

/// One instruction, given its scope, semantics, form and operands.
macro_rules! instruction {
    ($scope:literal, $semantics:literal, $opcode:literal, [$($suffix:expr),*], $($operands:tt)*) => {
        asm!(concat!($opcode, $semantics, $scope, $($suffix,)* ";"), $($operands)*, options(nostack))
    };
}

/// An `atom` in any ordering. `SeqCst` is `acq_rel` after the fence that [`access`] adds.
macro_rules! atom {
    ($access:ident, $($rest:tt)*) => {
        match $access.ordering {
            Ordering::Relaxed => with_scope!($access.scope, instruction!(".relaxed", "atom", $($rest)*)),
            Ordering::Acquire => with_scope!($access.scope, instruction!(".acquire", "atom", $($rest)*)),
            Ordering::Release => with_scope!($access.scope, instruction!(".release", "atom", $($rest)*)),
            _ => with_scope!($access.scope, instruction!(".acq_rel", "atom", $($rest)*)),
        }
    };
}

/// Performs `$access` on a `$word` of `$bits` bits at `$address` in `$space`. The arms name the instruction of each
/// update that this size has: an unoptimised build keeps them all, so each must assemble.
macro_rules! access {
    ($access:ident, $space:literal, $address_class:ident($address:ident), $class:ident: $word:ty, $bits:literal,
        integers $(, $($arms:tt)*)?) => {
        access!($access, $space, $address_class($address), $class: $word, $bits, $($($arms)*)?
            (AtomicOp::Swap, _) => concat!(".exch.b", $bits),
            (AtomicOp::Update(Reduction::Add), Numeric::Float) => concat!(".add.f", $bits),
            (AtomicOp::Update(Reduction::Add), _) => concat!(".add.u", $bits),
            (AtomicOp::Update(Reduction::Min), Numeric::Signed) => concat!(".min.s", $bits),
            (AtomicOp::Update(Reduction::Max), Numeric::Signed) => concat!(".max.s", $bits),
            (AtomicOp::Update(Reduction::Min), _) => concat!(".min.u", $bits),
            (AtomicOp::Update(Reduction::Max), _) => concat!(".max.u", $bits),
            (AtomicOp::Update(Reduction::And), _) => concat!(".and.b", $bits),
            (AtomicOp::Update(Reduction::Or), _) => concat!(".or.b", $bits),
            (AtomicOp::Update(Reduction::Xor), _) => concat!(".xor.b", $bits),
        )
    };
    ($access:ident, $space:literal, $address_class:ident($address:ident), $class:ident: $word:ty, $bits:literal,
        $($(#[$condition:meta])? ($op:pat, $numeric:pat) => $instruction:expr,)*) => {{

        let operand = $access.operand as $word;
        let mut old: $word = 0;
        macro_rules! load {
            ($semantics:literal) => {
                with_scope!($access.scope, instruction!($semantics, "ld", [$space, ".b", $bits, " {}, [{}]"],
                    out($class) old, in($address_class) $address))
            };
        }
        macro_rules! store {
            ($semantics:literal) => {
                with_scope!($access.scope, instruction!($semantics, "st", [$space, ".b", $bits, " [{}], {}"],
                    in($address_class) $address, in($class) operand))
            };
        }
        if matches!($access.ordering, Ordering::SeqCst) {
            fence(Ordering::SeqCst, $access.scope);
        }
        let relaxed = matches!($access.ordering, Ordering::Relaxed);
        match ($access.op, $access.numeric) {
            (AtomicOp::Load, _) if relaxed => load!(".relaxed"),
            (AtomicOp::Load, _) => load!(".acquire"),
            (AtomicOp::Store, _) if relaxed => store!(".relaxed"),
            (AtomicOp::Store, _) => store!(".release"),
            (AtomicOp::CompareExchange { expected }, _) => atom!($access, [$space, ".cas.b", $bits, " {}, [{}], {}, {}"],
                out($class) old, in($address_class) $address, in($class) expected as $word, in($class) operand),
            $($(#[$condition])? ($op, $numeric) => atom!($access, [$space, $instruction, " {}, [{}], {}"],
                out($class) old, in($address_class) $address, in($class) operand),)*
        }
        u64::from(old)
    }};
}

pub(super) use {access, atom, instruction, with_scope};
