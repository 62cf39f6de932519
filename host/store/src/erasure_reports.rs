//! The report of a person's erasure names the instances that still mention them, by key.

use serde_json::Value;
use stateward_base::{Address, Result};

use crate::{
    db::Tx,
    sql::{encode, sql},
};

/// Takes an erased instance's key out of the reports of the jobs that have ended.
pub async fn forget_instance(tx: &mut Tx, address: &Address) -> Result<()> {
    let select = r#"SELECT position, progress FROM @bulk_jobs
        WHERE tenant = ? AND finished_at IS NOT NULL AND progress LIKE '%"examples":["%'"#;
    let lock = tx.row_lock("ORDER BY position FOR UPDATE");
    for row in tx.rows(sql!(select, &*address.tenant).then(lock)).await? {
        let stored: Value = row.record(1)?;
        let mut progress = stored.clone();
        let remaining = progress.pointer_mut("/report/remaining");
        let remaining = remaining
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        for records in remaining.filter(|it| it["workflow"] == *address.workflow) {
            if let Some(examples) = records["examples"].as_array_mut() {
                examples.retain(|key| *key != *address.key);
            }
        }
        if progress != stored {
            let update = "UPDATE @bulk_jobs SET progress = ? WHERE position = ?";
            tx.run(sql!(update, encode(&progress), row.count(0)?))
                .await?;
        }
    }
    Ok(())
}
