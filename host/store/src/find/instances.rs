//! Lists and counts the instances of a selection. One call looks at a bounded number of candidates,
//! so where conditions seldom meet, a page may be short and yet not be the last.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stateward_base::{Error, ErrorKind, Result};
use stateward_rules::{Condition, Instance, name::quote, state_since};

use super::{
    candidates::Candidates,
    selection::{Found, Position, Selection, Walk},
    sizes::fitting,
};
use crate::{
    page::MOST_PAGE_BYTES,
    sql::{Row, Sql, encode, sql},
    store::Store,
};

/// One call reads candidates at most this often, and after the first time this many.
const ROUNDS: usize = 10;
const CANDIDATES: u64 = 1000;

/// An instance in a list.
pub struct Listed {
    pub key: String,
    pub instance: Instance,
}

pub struct InstancePage<T> {
    pub items: Vec<T>,
    /// Where the list goes on, unless this is its end.
    pub next: Option<Position>,
}

pub struct Keys {
    /// It may be short or empty although `next` is there.
    pub keys: Vec<String>,
    pub next: Option<String>,
}

/// The members of an instance's record that say which state it is in.
#[derive(Deserialize)]
struct Standing {
    state: String,
    generation: u32,
}

impl Store {
    /// What `view` makes of each instance, by the values of the selection's first range if it has
    /// one, and by key. A view is far smaller than a record, so those are read a few at a time.
    pub async fn list_instances<T: Serialize>(
        &self,
        selection: Selection<'_>,
        after: Position,
        limit: u64,
        view: impl Fn(Listed) -> T,
    ) -> Result<InstancePage<T>> {
        let tenant = selection.tenant;
        let walk = self.walk(selection, first_range(&selection)).await?;
        let (found, next) = self.advance(&walk, after, limit).await?;
        let size = "CAST(octet_length(record) AS BIGINT)";
        let sizes = self.read_columns(tenant, size, &found).await?;
        let mut items = Vec::new();
        let mut bytes = 0;
        let mut last = None;
        let mut rest = found.as_slice();
        while !rest.is_empty() {
            let fit = fitting(rest.iter().map(|found| sizes.get(&found.instance)))?;
            let (some, later) = rest.split_at(fit);
            let records = self.read_columns(tenant, "record", some).await?;
            for Found { position, instance } in some {
                let Some(row) = records.get(instance) else {
                    continue;
                };
                let item = view(Listed {
                    key: position.key.clone(),
                    instance: row.record(1)?,
                });
                bytes += encode(&item).len() as u64;
                if last.is_some() && bytes > MOST_PAGE_BYTES {
                    return Ok(InstancePage { items, next: last });
                }
                items.push(item);
                last = Some(position.clone());
            }
            rest = later;
        }
        Ok(InstancePage { items, next })
    }

    /// Always by key, so that an instance whose values change meanwhile is not met twice.
    pub async fn select_keys(
        &self,
        selection: Selection<'_>,
        after: &str,
        limit: u64,
    ) -> Result<Keys> {
        let walk = self.walk(selection, None).await?;
        let (found, next) = self.advance(&walk, Position::of_key(after), limit).await?;
        Ok(Keys {
            keys: found.into_iter().map(|found| found.position.key).collect(),
            next: next.map(|next| next.key),
        })
    }

    pub async fn count_selected(&self, selection: Selection<'_>) -> Result<u64> {
        if selection.conditions.is_empty() && selection.prefix.is_none() {
            let mut counts = self.counts(selection.tenant, selection.workflow).await?;
            counts.retain(|count| {
                selection.state.is_none_or(|state| state == count.state)
                    && selection.status.is_none_or(|status| status == count.status)
            });
            return Ok(counts.iter().map(|count| count.count).sum());
        }
        let walk = self.walk(selection, first_range(&selection)).await?;
        let mut count = 0;
        let mut next = Some(Position::default());
        while let Some(after) = next {
            let candidates = self.candidates(&walk, &after, CANDIDATES).await?;
            next = candidates.horizon.clone();
            count += self.verify(&walk, &after, candidates).await?.len() as u64;
        }
        Ok(count)
    }

    /// Fails if an index that the selection needs is being filled.
    async fn walk<'a>(
        &self,
        selection: Selection<'a>,
        order: Option<&'a Condition>,
    ) -> Result<Walk<'a>> {
        let Selection {
            tenant, workflow, ..
        } = selection;
        if !selection.conditions.is_empty() {
            let incomplete = self.incomplete_indexes(tenant, Some(workflow)).await?;
            let mut needed = selection.conditions.iter().map(|it| &it.index);
            if let Some(index) = needed.find(|index| incomplete.contains(*index)) {
                return Err(still_indexing(index));
            }
        }
        let unfinished = match selection.state {
            Some(_) => self.unfinished_activation(tenant, workflow).await?,
            None => None,
        };
        Ok(Walk::new(selection, order, unfinished))
    }

    /// Up to `limit` selected instances, and where the walk goes on.
    async fn advance(
        &self,
        walk: &Walk<'_>,
        after: Position,
        limit: u64,
    ) -> Result<(Vec<Found>, Option<Position>)> {
        let mut found = Vec::new();
        let mut next = Some(after);
        // One more than the limit shows whether the list goes on.
        let mut wanted = limit + 1;
        for _ in 0..ROUNDS {
            let Some(after) = next.take() else { break };
            let candidates = self.candidates(walk, &after, wanted).await?;
            next = candidates.horizon.clone();
            found.extend(self.verify(walk, &after, candidates).await?);
            if found.len() as u64 > limit {
                found.truncate(limit as usize);
                next = found.last().map(|last| last.position.clone());
                break;
            }
            wanted = CANDIDATES;
        }
        Ok((found, next))
    }

    /// Those of the candidates that are selected and lie past `after`, in order.
    async fn verify(
        &self,
        walk: &Walk<'_>,
        after: &Position,
        candidates: Candidates<'_>,
    ) -> Result<Vec<Found>> {
        let selection = &walk.selection;
        let Candidates {
            mut found, source, ..
        } = candidates;
        let prefix = selection.prefix.unwrap_or_default();
        let mut seen = BTreeSet::new();
        found.retain(|found| {
            found.position.key.starts_with(prefix) && seen.insert(found.instance.clone())
        });
        found.iter_mut().for_each(|it| it.position.value.clear());
        for condition in selection.conditions {
            let is_order = walk.order == Some(condition);
            if found.is_empty() || (source == Some(condition) && !is_order) {
                continue;
            }
            let select = select_lowest_values(selection, condition, &found);
            let lowest = by_instance(self.db.rows(select).await?)?;
            found.retain(|found| lowest.contains_key(&found.instance));
            for found in found.iter_mut().filter(|_| is_order) {
                found.position.value = lowest[&found.instance].get(1)?;
            }
        }
        let by_state = selection.state.is_some() || selection.status.is_some();
        if walk.is_renaming || (by_state && source.is_some()) {
            found = self.verify_standing(walk, found).await?;
        }
        let horizon = candidates.horizon.as_ref();
        found.retain(|Found { position, .. }| {
            position > after && horizon.is_none_or(|horizon| position <= horizon)
        });
        found.sort_unstable_by(|a, b| a.position.cmp(&b.position));
        Ok(found)
    }

    /// Those that have the selected state and status.
    async fn verify_standing(&self, walk: &Walk<'_>, found: Vec<Found>) -> Result<Vec<Found>> {
        let selection = &walk.selection;
        let columns = match walk.is_renaming {
            true => "status, record",
            false => "status, state",
        };
        let state_in = |row: &Row| -> Result<String> {
            if !walk.is_renaming {
                return row.get(2);
            }
            let Standing { state, generation } = row.record(2)?;
            Ok(state_since(&selection.active.renames, generation, &state).to_owned())
        };
        let rows = self.read_columns(selection.tenant, columns, &found).await?;
        let mut kept = Vec::new();
        for found in found {
            let Some(row) = rows.get(&found.instance) else {
                continue;
            };
            let status = row.status(1)?;
            let state = state_in(row)?;
            if selection.status.is_none_or(|wanted| wanted == status)
                && selection.state.is_none_or(|wanted| wanted == state)
            {
                kept.push(found);
            }
        }
        Ok(kept)
    }

    /// Each row has the instance's hash and then `columns`. One that has been erased has no row.
    async fn read_columns(
        &self,
        tenant: &str,
        columns: &str,
        found: &[Found],
    ) -> Result<BTreeMap<Vec<u8>, Row>> {
        if found.is_empty() {
            return Ok(BTreeMap::new());
        }
        let select = format!("SELECT instance, {columns} FROM @instances");
        let select = sql!(select).then(among(tenant, found));
        by_instance(self.db.rows(select).await?)
    }
}

/// For each of `found` that meets the condition, the lowest value with which it does.
fn select_lowest_values(selection: &Selection<'_>, condition: &Condition, found: &[Found]) -> Sql {
    let values = &condition.values;
    let meets = "AND field = ? AND value >= ? AND value < ? GROUP BY instance";
    sql!("SELECT instance, min(value) FROM @index_entries")
        .then(among(selection.tenant, found))
        .then(sql!(
            meets,
            selection.field(condition),
            &values.start,
            &values.end
        ))
}

fn among(tenant: &str, found: &[Found]) -> Sql {
    sql!("WHERE tenant = ? AND instance IN", tenant)
        .list(found.iter().map(|found| found.instance.clone()))
}

fn by_instance(rows: Vec<Row>) -> Result<BTreeMap<Vec<u8>, Row>> {
    rows.into_iter().map(|row| Ok((row.get(0)?, row))).collect()
}

fn first_range<'a>(selection: &Selection<'a>) -> Option<&'a Condition> {
    selection.conditions.iter().find(|it| it.is_range)
}

fn still_indexing(index: &str) -> Error {
    let detail = format!(
        "the index {} is still being filled, so instances would be missing; ask again once the \
         workflow's `jobs` are done",
        quote(index)
    );
    Error::new(ErrorKind::Indexing, detail)
}
