//! Links to tasks.

use super::operation::Operation;

pub fn operations() -> Vec<Operation> {
    Vec::new()
}
