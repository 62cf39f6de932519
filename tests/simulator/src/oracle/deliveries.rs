//! A delivery that was acknowledged is stored. It reaches its instance in order, or is kept with a
//! task. That no event is applied twice is checked with the steps.

use stateward_base::Address;
use stateward_engine::Sent;
use stateward_store::DeliveryStatus::{Ignored, Kept, Queued, Taken};

use super::model::{Delivery, Judge};
use crate::{
    rows::Written,
    workflow::{FORGED_KEY, TENANT, WORKFLOW},
};

impl Judge<'_> {
    pub(super) fn delivery(&mut self, row: &Written) {
        let (position, status) = row.name.split_once(' ').unwrap();
        let position = position.parse().unwrap();
        let status = status.parse().unwrap();
        let before = self.model.deliveries.remove(&position);
        if status == Ignored as u64 {
            return self.ignored_delivery(position, before);
        }
        assert!(
            !row.record.is_empty(),
            "delivery lost: {position} was emptied"
        );
        if before.as_ref().is_some_and(|it| it.status == Kept as u64) && status == Queued as u64 {
            self.chaos.count("delivery_replayed");
        }
        let delivery = Delivery {
            status,
            record: row.read(),
            is_new: status == Queued as u64 && before.is_none_or(|before| before.is_new),
        };
        if status == Kept as u64 {
            self.chaos.count("delivery_kept");
        }
        assert!(
            status != Taken as u64 || self.has_arrived(&delivery),
            "delivery lost: {position} is called taken"
        );
        self.model.deliveries.insert(position, delivery);
    }

    /// After each commit.
    pub(super) fn check_deliveries(&self) {
        let forged = Address::new(TENANT, WORKFLOW, FORGED_KEY);
        assert!(
            !self.model.instances.contains_key(&forged.hash),
            "signed bytes taken twice: a forged delivery has made an instance"
        );
        let mut waiting = Vec::new();
        for (position, delivery) in &self.model.deliveries {
            let key = &delivery.record.key;
            if delivery.status == Kept as u64 {
                let cause = delivery.record.reason.as_ref().map(|reason| reason.code);
                let mut tasks = self.model.unfinished_tasks();
                let has_task = tasks.any(|(_, task)| task.hook().is_some() && task.cause == cause);
                assert!(has_task, "delivery lost: {position} is kept with no task");
            } else if delivery.is_new && !self.has_arrived(delivery) {
                waiting.push(key);
            } else if delivery.is_new {
                assert!(
                    !waiting.contains(&key),
                    "out of order: the delivery {position}"
                );
            }
        }
    }

    pub fn acknowledged_delivery(&self, id: &str, sent: &Sent) {
        let is_it = |delivery: &Delivery| delivery.record.id.as_deref() == Some(id);
        assert!(
            self.model.deliveries.values().any(is_it),
            "delivery lost: {id} was acknowledged before it was durable"
        );
        assert!(
            sent.outcome != "applied" || self.model.has_applied(id),
            "false answer: {id} was not applied"
        );
        if sent.outcome == "queued" && sent.state.is_none() {
            self.chaos.count("delivery_queued");
        }
    }

    fn has_arrived(&self, delivery: &Delivery) -> bool {
        let id = delivery.record.id.as_deref();
        id.is_some_and(|id| self.model.has_accepted(id))
    }
}
