//! Counting a connector's effects in doubt.

use std::collections::{BTreeMap, BTreeSet};

use stateward_base::Result;
use stateward_rules::{Effect, Status};

use crate::{commit::rows::Doubt, sql::sql, store::Store};

const RECORDS_AT_ONCE: usize = 500;

impl Store {
    /// How many of the effects that may have gone through `connector` pass `counts`, without those
    /// that a person has been asked about. With no `tenant` it counts every tenant's.
    pub async fn count_doubts(
        &self,
        tenant: Option<&str>,
        connector: &str,
        counts: impl Fn(&Effect) -> bool,
    ) -> Result<u64> {
        let mut count = 0;
        for (tenant, ids) in self.doubt_candidates(tenant, connector).await? {
            for ids in Vec::from_iter(ids).chunks(RECORDS_AT_ONCE) {
                let select = "SELECT record FROM @effects WHERE tenant = ? AND id IN";
                for row in self.db.rows(sql!(select, &tenant).list(ids)).await? {
                    let effect: Effect = row.record(0)?;
                    let is_open_doubt =
                        matches!(effect.status(), Status::Attempting | Status::Unknown);
                    let is_wanted = is_open_doubt && effect.rules.connector == connector;
                    count += u64::from(is_wanted && counts(&effect));
                }
            }
        }
        Ok(count)
    }

    /// By tenant, the ids of effects with an unknown outcome, and of the connector's attempts in
    /// flight, which only the agenda has an index of. No other effect is read.
    async fn doubt_candidates(
        &self,
        tenant: Option<&str>,
        connector: &str,
    ) -> Result<BTreeMap<String, BTreeSet<String>>> {
        // The first condition is that of the index, and the tenant's is kept from using another.
        let unknown = format!(
            "SELECT tenant, id FROM @effects WHERE doubt > {} AND doubt = {}",
            Doubt::Attempting,
            Doubt::Unknown
        );
        let in_flight = "UNION ALL SELECT tenant, effect FROM @agenda
            WHERE lane = ? AND is_real = 1 AND tenant IN";
        let tenants = sql!("SELECT tenant FROM @tenants WHERE erasing = 0");
        let select = sql!(unknown)
            .when("AND tenant || '' = ?", tenant)
            .then(sql!(in_flight, connector))
            .subquery(tenants.when("AND tenant = ?", tenant));
        let mut ids = BTreeMap::<String, BTreeSet<String>>::new();
        for row in self.db.rows(select).await? {
            ids.entry(row.get(0)?).or_default().insert(row.get(1)?);
        }
        Ok(ids)
    }
}
