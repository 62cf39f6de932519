//! Storing a version of a workflow, and its component.

use stateward_base::Result;
use stateward_rules::Time;

use crate::{activation::NewComponent, db::Tx, sql::sql};

pub struct NewVersion<'a> {
    pub workflow: &'a str,
    pub version: u32,
    pub digest: &'a str,
    pub now: Time,
    /// `None` if it is stored already.
    pub component: Option<NewComponent<'a>>,
}

impl NewVersion<'_> {
    /// What is there already keeps its number and its time.
    pub(super) async fn insert(self, tx: &mut Tx, tenant: &str, is_active: bool) -> Result<()> {
        let Self {
            workflow,
            version,
            digest,
            now,
            component,
        } = self;
        if let Some(NewComponent { wasm, definition }) = component {
            let insert = "INSERT INTO @components (digest, size, definition, wasm)
                VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
            let size = wasm.len() as u64;
            tx.run(sql!(insert, digest, size, definition, wasm.to_vec()))
                .await?;
        }
        let insert = "INSERT INTO @versions
            (tenant, workflow, version, digest, uploaded_at, was_active) VALUES (?, ?, ?, ?, ?, ?)
            ON CONFLICT (tenant, workflow, version) DO UPDATE SET was_active = 1
            WHERE excluded.was_active = 1";
        let was_active = i64::from(is_active);
        let insert = sql!(insert, tenant, workflow, version, digest, now, was_active);
        tx.run(insert).await.map(drop)
    }
}
