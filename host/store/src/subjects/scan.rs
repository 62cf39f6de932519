//! Reads through one of a tenant's tables for the rows that may mention a person, a bounded stretch
//! at a time.

use serde::{Deserialize, Serialize};
use stateward_base::{Address, Hash, Result};

use super::person::Person;
use crate::{
    sql::{Row, Sql, Value, sql},
    store::Store,
};

/// How many rows the database looks at for one page, and how many of them it returns.
const STRETCH: u64 = 4000;
const MOST_FOUND: u64 = 32;

#[derive(Clone, Copy)]
pub(super) struct Table {
    pub name: &'static str,
    /// The columns after `tenant` of an index that it is read by. Together they are unique.
    pub key: &'static str,
    /// That of the index, if it is partial.
    pub condition: &'static str,
    /// One or two columns.
    pub texts: &'static [&'static str],
    /// A pattern that makes a row of interest whomever it mentions.
    pub marker: Option<&'static str>,
    pub has_instance: bool,
    /// When a row is work that is not finished.
    pub is_open: &'static str,
}

impl Table {
    pub const fn new(name: &'static str, key: &'static str, texts: &'static [&str]) -> Self {
        Self {
            name,
            key,
            condition: "",
            texts,
            marker: None,
            has_instance: false,
            is_open: "0 = 1",
        }
    }

    pub const fn of_instances(self) -> Self {
        Self {
            has_instance: true,
            ..self
        }
    }

    pub const fn open_if(self, is_open: &'static str) -> Self {
        Self { is_open, ..self }
    }

    fn compare(&self, operator: &str, key: &RowKey) -> Sql {
        match key.0.is_empty() {
            true => Sql::default(),
            false => sql!(format!("AND ({}) {operator}", self.key)).rows([key.values()]),
        }
    }

    /// The clause that picks one row.
    pub fn row(&self, tenant: &str, key: &RowKey) -> Sql {
        sql!(format!("WHERE tenant = ? {}", self.condition), tenant).then(self.compare("=", key))
    }

    fn columns(&self) -> String {
        let second = self.texts.get(1).unwrap_or(&"CAST(NULL AS TEXT)");
        let instance = match self.has_instance {
            true => {
                "instance, (SELECT i.workflow FROM @instances i
                    WHERE i.tenant = t.tenant AND i.instance = t.instance),
                 (SELECT i.key FROM @instances i
                    WHERE i.tenant = t.tenant AND i.instance = t.instance)"
            }
            false => "CAST(NULL AS BYTEA), CAST(NULL AS TEXT), CAST(NULL AS TEXT)",
        };
        let Self { is_open, key, .. } = self;
        let is_open = format!("CAST(CASE WHEN {is_open} THEN 1 ELSE 0 END AS BIGINT)");
        format!("{}, {second}, {instance}, {is_open}, {key}", self.texts[0])
    }

    fn read_key(&self, row: &Row, first_column: usize) -> Result<RowKey> {
        let part = |column| {
            let integer = row.get(column).map(KeyPart::Integer);
            let text = integer.or_else(|_| row.get(column).map(KeyPart::Text));
            text.or_else(|_| row.hash(column).map(KeyPart::Hash))
        };
        let columns = (first_column..).take(self.key.split(',').count());
        columns.map(part).collect::<Result<_>>().map(RowKey)
    }

    fn read(&self, tenant: &str, row: &Row) -> Result<Found> {
        let instance = row.get::<Option<&[u8]>>(2)?.map(|_| row.hash(2));
        let address = row.get::<Option<&str>>(3)?.zip(row.get::<Option<&str>>(4)?);
        Ok(Found {
            texts: [row.get(0)?, row.get(1)?],
            instance: instance.transpose()?,
            address: address.map(|(workflow, key)| Address::new(tenant, workflow, key)),
            is_open: row.count(5)? == 1,
            key: self.read_key(row, 6)?,
        })
    }
}

/// A row's place in its table. The default is before them all.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RowKey(pub(super) Vec<KeyPart>);

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum KeyPart {
    Integer(i64),
    Text(String),
    Hash(Hash),
}

impl RowKey {
    /// Its parts that people know it by, such as `connector/mail`.
    pub(super) fn name(&self) -> String {
        let texts = self.0.iter().filter_map(|part| match part {
            KeyPart::Text(text) => Some(text.as_str()),
            _ => None,
        });
        Vec::from_iter(texts).join("/")
    }

    fn values(&self) -> Vec<Value> {
        let value = |part: &KeyPart| match part {
            KeyPart::Integer(number) => Value::from(*number),
            KeyPart::Text(text) => text.into(),
            KeyPart::Hash(hash) => (*hash).into(),
        };
        self.0.iter().map(value).collect()
    }
}

/// How far a pass through a list of tables has come.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ScanCursor {
    pub(super) table: usize,
    pub(super) after: RowKey,
}

/// A row that matches the person's pattern, and so may mention them.
pub(super) struct Found {
    pub key: RowKey,
    pub texts: [Option<String>; 2],
    pub instance: Option<Hash>,
    /// If that instance exists.
    pub address: Option<Address>,
    pub is_open: bool,
}

impl Store {
    /// The next page of `table`, which is the one that `cursor` is in, and where to go on.
    pub(super) async fn scan_for(
        &self,
        tenant: &str,
        person: &Person,
        table: &Table,
        cursor: &ScanCursor,
    ) -> Result<(Vec<Found>, ScanCursor)> {
        let Table { name, key, .. } = table;
        let rest = format!("FROM @{name} t WHERE tenant = ? {}", table.condition);
        let rest = sql!(rest, tenant).then(table.compare(">", &cursor.after));
        let last = sql!(format!("SELECT {key}"))
            .then(rest.clone())
            .then(sql!(format!("ORDER BY {key} LIMIT 1 OFFSET ?"), STRETCH));
        let last = self.db.row(last).await?;
        let mut last = last.map(|row| table.read_key(&row, 0)).transpose()?;

        // SQLite's `LIKE` ignores case by itself.
        let like = if self.db.is_postgres() {
            "ILIKE"
        } else {
            "LIKE"
        };
        let mut matches = sql!("0 = 1");
        for text in table.texts {
            let clause = format!("OR {text} {like} ?");
            matches = matches.then(sql!(&*clause, person.pattern()));
            matches = matches.when(&clause, table.marker);
        }
        let select = sql!(format!("SELECT {}", table.columns()))
            .then(rest)
            .then(table.compare("<=", &last.clone().unwrap_or_default()))
            .then(sql!("AND"))
            .subquery(matches)
            .then(sql!(format!("ORDER BY {key} LIMIT ?"), MOST_FOUND));
        let rows = self.db.rows(select).await?;
        let found = rows.iter().map(|row| table.read(tenant, row));
        let found = found.collect::<Result<Vec<_>>>()?;
        if found.len() as u64 == MOST_FOUND {
            last = found.last().map(|row| row.key.clone());
        }
        let next = ScanCursor {
            table: cursor.table + usize::from(last.is_none()),
            after: last.unwrap_or_default(),
        };
        Ok((found, next))
    }
}
