use std::collections::HashSet;

use crate::llvm::{Block, Value};

/// The functions and constants that need `value`, however indirectly.
pub fn dependents(value: Value<'_>) -> HashSet<Value<'_>> {
    let (mut found, mut to_visit) = (HashSet::new(), vec![value]);
    while let Some(value) = to_visit.pop() {
        let users = value.users().into_iter().map(|user| user.block().map_or(user, Block::function));
        to_visit.extend(users.filter(|&user| found.insert(user)));
    }
    found
}
