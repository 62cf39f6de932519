//! A notification of every task.

use std::sync::LazyLock;

use serde_json::json;
use stateward_base::{Address, Hash};
use stateward_engine::notifications::outbox;
use stateward_store::{Edit, Kind};

use crate::workflow::TENANT;

pub const CONNECTOR: &str = "chat";
pub const HOST: &str = "chat.test";
const NAME: &str = "tell";

/// The connector has no key and no lookup, as mail has none.
pub fn edits() -> Vec<Edit> {
    let url = format!("https://{HOST}/messages");
    let connector = json!({"kind": "http", "url": url, "timeout": "2s"});
    let on = ["approval", "handoff", "exception"];
    let settings = json!({"on": on, "connector": CONNECTOR, "digest": {"after": 3, "every": "1s"}});
    let notification = json!({"id": 1, "settings": settings});
    vec![
        Edit::Put(Kind::Connector, CONNECTOR.into(), connector.to_string()),
        Edit::Put(Kind::Notification, NAME.into(), notification.to_string()),
    ]
}

pub fn is_outbox(instance: &Hash) -> bool {
    static OUTBOX: LazyLock<Hash> =
        LazyLock::new(|| Address::new(TENANT, outbox::WORKFLOW, outbox::key_prefix(NAME)).hash);
    *instance == *OUTBOX
}
