//! Metering: a tenant's totals, and the size of its records.

use stateward_base::Result;

use crate::{commit::Usage, sql::sql, store::Store};

impl Store {
    pub async fn usage(&self, tenant: &str) -> Result<Usage> {
        let select = "SELECT steps, fuel, effects, attempts, input_tokens, output_tokens
            FROM @usage WHERE tenant = ?";
        let mut sum = Usage::default();
        for row in self.db.rows(sql!(select, tenant)).await? {
            sum += Usage {
                steps: row.count(0)?,
                fuel: row.count(1)?,
                effects: row.count(2)?,
                attempts: row.count(3)?,
                input_tokens: row.count(4)?,
                output_tokens: row.count(5)?,
            };
        }
        Ok(sum)
    }

    pub async fn instance_count(&self, tenant: &str) -> Result<u64> {
        let select = sql!(
            "SELECT CAST(coalesce(sum(instances), 0) AS BIGINT) FROM @shelves WHERE tenant = ?",
            tenant
        );
        self.db.count(select).await
    }

    /// Like [`Self::measure_footprint`], but a large tenant is measured only now and then.
    pub async fn footprint(&self, tenant: &str, is_large: bool) -> Result<u64> {
        let recent = || self.footprints.large.get(tenant).filter(|_| is_large);
        if let Some(bytes) = recent() {
            return Ok(bytes);
        }
        let _alone = self.footprints.measuring.lock().await;
        if let Some(bytes) = recent() {
            return Ok(bytes);
        }
        let bytes = self.sum_sizes(tenant).await?;
        if is_large {
            self.footprints.large.insert(tenant.to_owned(), bytes);
        }
        Ok(bytes)
    }

    /// The bytes of a tenant's records and components, without indexes. That reads them all, so one
    /// tenant is measured at a time, which leaves steps their connections.
    pub async fn measure_footprint(&self, tenant: &str) -> Result<u64> {
        let _alone = self.footprints.measuring.lock().await;
        self.sum_sizes(tenant).await
    }

    /// The size of the whole database, which is quick to learn.
    pub async fn size(&self) -> Result<u64> {
        let select = match self.db.is_postgres() {
            true => "SELECT pg_database_size(current_database())",
            false => "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        };
        self.db.count(sql!(select)).await
    }

    async fn sum_sizes(&self, tenant: &str) -> Result<u64> {
        const SIZES: [(&str, &str); 13] = [
            ("instances", "octet_length(key) + octet_length(record)"),
            ("receipts", "48 + coalesce(octet_length(answer), 0)"),
            ("journal", "octet_length(record)"),
            (
                "waiting",
                "octet_length(record) + coalesce(octet_length(data), 0)",
            ),
            (
                "effects",
                "octet_length(record) + coalesce(octet_length(payload), 0)",
            ),
            (
                "deliveries",
                "64 + coalesce(octet_length(record), 0) + coalesce(octet_length(request), 0)",
            ),
            ("tasks", "octet_length(record)"),
            ("contacts", "octet_length(contact) + octet_length(facts)"),
            ("notes", "coalesce(octet_length(record), 0)"),
            (
                "schedules",
                "octet_length(progress) + coalesce(octet_length(settings), 0)",
            ),
            ("schedule_runs", "octet_length(record)"),
            ("resources", "octet_length(record)"),
            (
                "versions",
                "(SELECT size FROM @components c WHERE c.digest = t.digest)",
            ),
        ];
        let mut bytes = 0;
        for (table, size) in SIZES {
            let select = format!(
                "SELECT CAST(coalesce(sum({size}), 0) AS BIGINT) FROM @{table} t WHERE tenant = ?"
            );
            bytes += self.db.count(sql!(select, tenant)).await?;
        }
        Ok(bytes)
    }
}
