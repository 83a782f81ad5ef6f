//! Conditions of the form `index < limit`, and when some imply another.

use super::check::Condition;
use super::linear::Linear;
use crate::llvm::Predicate;

#[derive(Clone, PartialEq)]
pub struct Bound<'m> {
    pub index: Linear<'m>,
    pub limit: Linear<'m>,
    /// Whether the index may equal the limit.
    pub inclusive: bool,
}

impl<'m> Bound<'m> {
    pub fn of(condition: Condition<'m>) -> Option<Self> {
        let (index, limit, inclusive) = match condition.comparison()? {
            // This is how LLVM writes `0 < limit`.
            (Predicate::Ne, limit, zero) if zero.constant() == Some(0) => (zero, limit, false),
            _ => condition.ordered()?,
        };
        Some(Self { index: Linear::of(index), limit: Linear::of(limit), inclusive })
    }

    pub fn follows_from<'a>(&self, facts: impl Iterator<Item = &'a Self>) -> bool
    where
        'm: 'a,
    {
        /// Small enough that two indices below a limit of 2^63 cannot lie across the wrap.
        const NEAR: u64 = 1 << 62;
        let alike = |fact: &&Self| {
            fact.limit == self.limit && fact.index.has_terms_of(&self.index) && (self.inclusive || !fact.inclusive)
        };
        let (own, mut has_lower, mut has_higher) = (self.index.constant, false, false);
        for fact in facts.filter(alike) {
            let other = fact.index.constant;
            if own == other || own < other && fact.index.maximum().is_some() {
                return true;
            }
            has_lower |= own.wrapping_sub(other) < NEAR;
            has_higher |= other.wrapping_sub(own) < NEAR;
        }
        has_lower && has_higher && self.limit.maximum().is_some_and(|most| i64::try_from(most).is_ok())
    }
}
