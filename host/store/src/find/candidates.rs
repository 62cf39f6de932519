//! Reads candidates for a selection from the index that is the most selective just there.
//!
//! Each condition has an index, and so have state, status and key together. All are asked for the
//! same number of entries, and the one that gets furthest with them wins. That needs no statistics,
//! and never reads more than was asked for.

use std::cmp::Ordering;

use stateward_base::Result;
use stateward_rules::{Condition, InstanceStatus};

use super::selection::{Found, Position, Selection, Walk};
use crate::{
    page::starting_with,
    sql::{Row, Sql, sql},
    store::Store,
};

/// Among them is every selected instance from where the walk stands up to `horizon`.
pub(super) struct Candidates<'a> {
    pub found: Vec<Found>,
    /// `None` is the end of the list.
    pub horizon: Option<Position>,
    /// The condition whose index they are from, or else they are from the index by state.
    pub source: Option<&'a Condition>,
}

impl<'a> Candidates<'a> {
    fn new(found: Vec<Found>, source: Option<&'a Condition>, limit: u64) -> Self {
        let last = found.last().filter(|_| found.len() as u64 == limit);
        Self {
            horizon: last.map(|last| last.position.clone()),
            found,
            source,
        }
    }

    fn reach(&self, other: &Self) -> Ordering {
        match (&self.horizon, &other.horizon) {
            (None, None) => other.found.len().cmp(&self.found.len()),
            (None, Some(_)) => Ordering::Greater,
            (Some(_), None) => Ordering::Less,
            (Some(own), Some(other)) => own.cmp(other),
        }
    }
}

impl Store {
    pub(super) async fn candidates<'a>(
        &self,
        walk: &Walk<'a>,
        after: &Position,
        limit: u64,
    ) -> Result<Candidates<'a>> {
        let selection = &walk.selection;
        let start = Position::default();
        let mut sources = Vec::from_iter(selection.conditions.iter().map(Some));
        let has_order = walk.order.is_some() || sources.iter().flatten().any(|it| !it.is_range);
        let by_state = selection.state.is_some() || selection.status.is_some();
        if by_state || selection.prefix.is_some() || !has_order {
            sources.push(None);
        }
        let mut usable = Vec::new();
        for source in sources {
            // An index in another order helps only if all that it has fits into one read.
            let is_in_order = source.filter(|condition| condition.is_range) == walk.order;
            let from = if is_in_order { after } else { &start };
            let found = match source {
                Some(condition) => self.by_value(selection, condition, from, limit).await?,
                None => self.by_state(walk, &from.key, limit).await?,
            };
            let candidates = Candidates::new(found, source, limit);
            if is_in_order || candidates.horizon.is_none() {
                usable.push(candidates);
            }
        }
        let best = usable.into_iter().max_by(Candidates::reach);
        Ok(best.expect("one index is in the order of the walk"))
    }

    async fn by_value(
        &self,
        selection: &Selection<'_>,
        condition: &Condition,
        after: &Position,
        limit: u64,
    ) -> Result<Vec<Found>> {
        let select = select_by_value(selection, condition, after, limit);
        let read = |row: &Row| {
            let mut found = read_found(row)?;
            if condition.is_range {
                found.position.value = row.get(2)?;
            }
            Ok(found)
        };
        self.db.rows(select).await?.iter().map(read).collect()
    }

    /// The index is by status and state first, so each pair of those gives its own first keys, and
    /// these are merged.
    async fn by_state(&self, walk: &Walk<'_>, after: &str, limit: u64) -> Result<Vec<Found>> {
        let selection = &walk.selection;
        let mut found = Vec::new();
        for &status in InstanceStatus::ALL {
            if selection.status.is_some_and(|wanted| wanted != status) {
                continue;
            }
            let from = "FROM @instances WHERE tenant = ? AND workflow = ? AND status = ?";
            let from = sql!(from, selection.tenant, selection.workflow, status);
            for state in self.states(walk, &from).await? {
                let first = sql!("SELECT key, instance")
                    .then(from.clone())
                    .then(sql!("AND state = ?", state))
                    .then(starting_with("key", selection.prefix, after))
                    .then(sql!("ORDER BY key LIMIT ?", limit));
                for row in self.db.rows(first).await? {
                    found.push(read_found(&row)?);
                }
                found.sort_unstable_by(|a, b| a.position.cmp(&b.position));
                // One that has changed its state between two reads is there twice.
                found.dedup_by(|a, b| a.instance == b.instance);
                found.truncate(limit as usize);
            }
        }
        Ok(found)
    }

    /// The states to look in, among the instances of `from`.
    async fn states(&self, walk: &Walk<'_>, from: &Sql) -> Result<Vec<String>> {
        let mut states = Vec::from_iter(walk.stored_states.iter().map(|&name| name.to_owned()));
        if !states.is_empty() {
            return Ok(states);
        }
        loop {
            let last = states.last().map_or("", String::as_str);
            let next = sql!("AND state > ? ORDER BY state LIMIT 1", last);
            let next = sql!("SELECT state").then(from.clone()).then(next);
            match self.db.row(next).await? {
                Some(row) => states.push(row.get(0)?),
                None => return Ok(states),
            }
        }
    }
}

fn select_by_value(
    selection: &Selection<'_>,
    condition: &Condition,
    after: &Position,
    limit: u64,
) -> Sql {
    let select = "SELECT key, instance, value FROM @index_entries
        WHERE key <> '' AND tenant = ? AND field = ?";
    let select = sql!(select, selection.tenant, selection.field(condition));
    let values = &condition.values;
    let entries = if condition.is_range {
        // One lower bound, since with two the planner may start from the wrong one.
        let (value, key) = (&*after.value, &*after.key).max((&values.start, ""));
        let range = "AND (value, key) > (?, ?) AND value < ? ORDER BY value, key";
        sql!(range, value, key, &values.end)
    } else {
        sql!("AND value = ?", &values.start)
            .then(starting_with("key", selection.prefix, &after.key))
            .then(sql!("ORDER BY key"))
    };
    select.then(entries).then(sql!("LIMIT ?", limit))
}

fn read_found(row: &Row) -> Result<Found> {
    Ok(Found {
        position: Position::of_key(row.get::<&str>(0)?),
        instance: row.get(1)?,
    })
}
