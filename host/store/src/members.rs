//! Lists a group's members. An index has those that have ended, by status, so a page costs the same
//! however large the group is.

use stateward_base::{Address, Result};
use stateward_rules::{Effect, Status};

use crate::{
    instances::of,
    page::{Fetched, PageCursor},
    sql::sql,
    store::Store,
};

#[derive(Clone, Copy)]
pub struct MemberFilter<'a> {
    pub group: &'a str,
    /// Lower numbers belong to earlier groups of the same name.
    pub first_effect: u64,
    /// The numbers of the open members that are wanted, which the snapshot has.
    pub open: &'a [u64],
    /// The endings that are wanted.
    pub endings: &'a [Status],
}

impl Store {
    pub async fn members(
        &self,
        address: &Address,
        filter: MemberFilter<'_>,
        cursor: PageCursor,
        limit: u64,
    ) -> Result<Fetched<Effect>> {
        let (from, to) = match cursor {
            PageCursor::After(last) => (last.saturating_add(1), u64::MAX),
            PageCursor::Before(last) => (0, last),
        };
        let range = from.max(filter.first_effect)..to;
        let is_reversed = matches!(cursor, PageCursor::Before(_));
        let order = if is_reversed {
            "ORDER BY number DESC"
        } else {
            "ORDER BY number"
        };
        let open = filter.open.iter().copied();
        let mut numbers = Vec::from_iter(open.filter(|number| range.contains(number)));
        for ending in filter.endings {
            let select = sql!("SELECT number FROM @effects")
                .then(of(address))
                .then(sql!("AND group_name = ?", filter.group))
                .then(sql!("AND ending = ?", ending.as_str()))
                .then(sql!("AND number >= ?", range.start))
                .then(sql!("AND number < ?", range.end))
                .then(sql!(order))
                .then(sql!("LIMIT ?", limit));
            for row in self.db.rows(select).await? {
                numbers.push(row.count(0)?);
            }
        }
        numbers.sort_unstable();
        // One that has ended since the snapshot was read is there twice.
        numbers.dedup();
        if is_reversed {
            numbers.reverse();
        }
        numbers.truncate(limit as usize);
        if numbers.is_empty() {
            return Ok(Vec::new().into());
        }
        let select = sql!("SELECT record FROM @effects")
            .then(of(address))
            .then(sql!("AND number IN"))
            .list(numbers)
            .then(sql!(order));
        self.page(select, "record", limit, |row| row.record(0))
            .await
    }
}
