//! A tenant's people.

use super::operation::Operation;

pub fn operations() -> Vec<Operation> {
    Vec::new()
}
