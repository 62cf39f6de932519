//! Bounds in bytes a page whose order is not that of one statement.

use stateward_base::Result;

use crate::{page::MOST_PAGE_BYTES, sql::Row};

/// How many of the first items fit into a page, and at least one. An item's size is in its row's
/// second column, and one that has been erased has no row.
pub(super) fn fitting<'a>(sizes: impl Iterator<Item = Option<&'a Row>>) -> Result<usize> {
    let mut bytes = 0;
    let mut fit = 0;
    for row in sizes {
        bytes += row.map_or(Ok(0), |row| row.count(1))?;
        if fit > 0 && bytes > MOST_PAGE_BYTES {
            break;
        }
        fit += 1;
    }
    Ok(fit)
}
