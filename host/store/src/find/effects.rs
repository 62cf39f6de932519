//! Lists a tenant's effects across its instances.
//!
//! One index has them by *class*, which is all that a list can be filtered by, and within a class by
//! time. A list steps from class to class, and merges the first effects of those that match. So its
//! cost depends on how many classes there are, and not on how many effects.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use stateward_base::{Address, Result};
use stateward_rules::{Cause, Effect, Status, Time};

use super::sizes::fitting;
use crate::{
    sql::{Row, Sql, sql},
    store::Store,
};

const CLASS: &str = "status, connector, workflow, kind, reason";
const FROM: &str = "FROM @effects WHERE connector <> '' AND tenant = ?";

/// The values of the columns in [`CLASS`].
type Class = [String; 5];

#[derive(Clone, Copy, Default)]
pub struct EffectFilter<'a> {
    pub status: Option<Status>,
    pub connector: Option<&'a str>,
    pub workflow: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub reason: Option<Cause>,
}

/// An effect's place in a list, which never changes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EffectPosition {
    declared_at: Time,
    number: u64,
    id: String,
}

pub struct EffectPage {
    pub items: Vec<(Address, Effect)>,
    /// Where the list goes on, unless this is its end.
    pub next: Option<EffectPosition>,
}

impl Store {
    /// In the order that they were declared, or its reverse.
    pub async fn find_effects(
        &self,
        tenant: &str,
        filter: EffectFilter<'_>,
        after: Option<&EffectPosition>,
        newest_first: bool,
        limit: u64,
    ) -> Result<EffectPage> {
        let mut positions = Vec::new();
        for class in self.classes(tenant, filter).await? {
            let select = select_first(tenant, &class, after, newest_first, limit + 1);
            for row in self.db.rows(select).await? {
                positions.push(read_position(&row)?);
            }
            positions.sort_unstable();
            // One that has changed its class between two reads is there twice.
            positions.dedup();
            if newest_first {
                positions.reverse();
            }
            positions.truncate(limit as usize + 1);
        }
        let total = positions.len();
        positions.truncate(limit as usize);
        positions.truncate(self.effects_fitting(tenant, &positions).await?);
        let mut items = self.effects_at(tenant, &positions).await?;
        // One may have moved on since the index was read.
        items.retain(|(_, effect)| filter.admits(effect));
        let has_more = positions.len() < total;
        let next = positions.pop().filter(|_| has_more);
        Ok(EffectPage { items, next })
    }

    /// It reads the index entry of each.
    pub async fn count_effects(&self, tenant: &str, filter: EffectFilter<'_>) -> Result<u64> {
        let mut count = 0;
        for class in self.classes(tenant, filter).await? {
            let select = sql!("SELECT count(*)").then(of_class(tenant, &class));
            count += self.db.count(select).await?;
        }
        Ok(count)
    }

    /// Those that have effects and match.
    async fn classes(&self, tenant: &str, filter: EffectFilter<'_>) -> Result<Vec<Class>> {
        let wanted = filter.columns();
        let mut classes = Vec::new();
        let mut from = Some(wanted.map(|value| value.unwrap_or_default().to_owned()));
        while let Some(lowest) = from {
            let Some(row) = self.db.row(select_class(tenant, &lowest)).await? else {
                break;
            };
            let class = [
                row.get(0)?,
                row.get(1)?,
                row.get(2)?,
                row.get(3)?,
                row.get(4)?,
            ];
            from = next_class(&class, wanted);
            if first_mismatch(&class, wanted).is_none() {
                classes.push(class);
            }
        }
        Ok(classes)
    }

    async fn effects_fitting(&self, tenant: &str, positions: &[EffectPosition]) -> Result<usize> {
        let select = "SELECT e.id, CAST(octet_length(e.record) AS BIGINT) FROM @effects e";
        let sizes = self.by_id(select, tenant, positions).await?;
        fitting(positions.iter().map(|position| sizes.get(&position.id)))
    }

    async fn effects_at(
        &self,
        tenant: &str,
        positions: &[EffectPosition],
    ) -> Result<Vec<(Address, Effect)>> {
        let select = "SELECT e.id, e.workflow, e.record, (SELECT key FROM @instances i
            WHERE i.tenant = e.tenant AND i.instance = e.instance) FROM @effects e";
        let rows = self.by_id(select, tenant, positions).await?;
        let read = |row: &Row| {
            let address = Address::new(tenant, row.get::<&str>(1)?, row.get::<&str>(3)?);
            Ok((address, row.record(2)?))
        };
        let rows = positions.iter().filter_map(|it| rows.get(&it.id));
        rows.map(read).collect()
    }

    /// The rows of `select`, whose first column is the id.
    async fn by_id(
        &self,
        select: &str,
        tenant: &str,
        positions: &[EffectPosition],
    ) -> Result<BTreeMap<String, Row>> {
        if positions.is_empty() {
            return Ok(BTreeMap::new());
        }
        let select = sql!(select)
            .then(sql!("WHERE e.tenant = ? AND e.id IN", tenant))
            .list(positions.iter().map(|position| &position.id));
        let rows = self.db.rows(select).await?;
        rows.into_iter().map(|row| Ok((row.get(0)?, row))).collect()
    }
}

/// What a class must have in each column.
type Wanted<'a> = [Option<&'a str>; 5];

impl<'a> EffectFilter<'a> {
    fn columns(self) -> Wanted<'a> {
        let status = self.status.map(Status::as_str);
        let reason = self.reason.map(Cause::as_str);
        [status, self.connector, self.workflow, self.kind, reason]
    }

    fn admits(self, effect: &Effect) -> bool {
        let reason = effect.reason.as_ref().map(|reason| reason.code);
        self.status.is_none_or(|status| status == effect.status())
            && self.reason.is_none_or(|wanted| reason == Some(wanted))
    }
}

fn first_mismatch(class: &Class, wanted: Wanted<'_>) -> Option<usize> {
    (0..class.len()).find(|&column| wanted[column].is_some_and(|value| value != class[column]))
}

/// The lowest class past `class` that could match, if there is one.
fn next_class(class: &Class, wanted: Wanted<'_>) -> Option<Class> {
    let mut next = wanted.map(|value| value.unwrap_or_default().to_owned());
    let mismatch = first_mismatch(class, wanted);
    if let Some(column) = mismatch.filter(|&column| class[column] < next[column]) {
        next[..column].clone_from_slice(&class[..column]);
        return Some(next);
    }
    let free = (0..mismatch.unwrap_or(class.len())).rfind(|&column| wanted[column].is_none())?;
    next[..=free].clone_from_slice(&class[..=free]);
    // The lowest text past a name, since none has a NUL.
    next[free].push('\u{1}');
    Some(next)
}

fn select_class(tenant: &str, lowest: &Class) -> Sql {
    sql!(format!("SELECT {CLASS} {FROM} AND ({CLASS}) >="), tenant)
        .list(lowest)
        .then(sql!(format!("ORDER BY {CLASS} LIMIT 1")))
}

fn select_first(
    tenant: &str,
    class: &Class,
    after: Option<&EffectPosition>,
    newest_first: bool,
    limit: u64,
) -> Sql {
    let (past, direction) = if newest_first {
        ("<", "DESC")
    } else {
        (">", "")
    };
    let after = after.map_or_else(Sql::default, |last| {
        let clause = format!("AND (declared_at, number, id) {past} (?, ?, ?)");
        sql!(clause, last.declared_at, last.number, &last.id)
    });
    let order = format!("ORDER BY declared_at {direction}, number {direction}, id {direction}");
    sql!("SELECT declared_at, number, id")
        .then(of_class(tenant, class))
        .then(after)
        .then(sql!(order))
        .then(sql!("LIMIT ?", limit))
}

fn of_class(tenant: &str, class: &Class) -> Sql {
    sql!(format!("{FROM} AND ({CLASS}) ="), tenant).list(class)
}

fn read_position(row: &Row) -> Result<EffectPosition> {
    Ok(EffectPosition {
        declared_at: row.time(0)?,
        number: row.count(1)?,
        id: row.get(2)?,
    })
}

impl EffectPosition {
    pub fn of(effect: &Effect) -> Self {
        Self {
            declared_at: effect.declared_at,
            number: effect.number,
            id: effect.id.0.clone(),
        }
    }
}

impl fmt::Display for EffectPosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}.{}.{}",
            self.declared_at.millis(),
            self.number,
            self.id
        )
    }
}

impl FromStr for EffectPosition {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (declared_at, rest) = text.split_once('.').ok_or(())?;
        let (number, id) = rest.split_once('.').ok_or(())?;
        if id.contains('\0') {
            return Err(());
        }
        Ok(Self {
            declared_at: Time::from_millis(declared_at.parse().map_err(drop)?),
            number: number.parse().map_err(drop)?,
            id: id.to_owned(),
        })
    }
}
