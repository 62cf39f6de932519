//! The web console, in a real browser.

mod access;
mod audit;
mod browser;
mod bulk;
mod children;
mod conflicts;
mod connections;
mod dialogs;
mod erasing;
mod find;
mod first_steps;
mod following;
mod groups;
mod health;
mod incidents;
mod instances;
mod limits;
mod notifications;
mod pausing;
mod people;
mod repairing;
mod runs;
mod schedules;
mod serving;
mod settings;
mod shadows;
mod sso;
mod subjects;
mod tabs;
mod task_links;
mod tasks;
mod workflows;

use self::browser::Browser;
use crate::harness::*;

/// The standard puppet, which may also declare the approved `pay` and the handoff `ask`.
fn puppet() -> Vec<u8> {
    let effects = json!({
        "pay": {"connector": "mail", "valid_in": "*", "approval": {"valid_for": "1h"}},
        "ask": {"connector": "host:human", "valid_in": "*"},
    });
    let go = json!({"from": "*", "on": "go", "to": ["a", "b", "c", "done"], "effects": ["send", "pay", "ask"]});
    Puppet::standard()
        .with(json!({"effects": effects}))
        .edge(go)
        .wasm()
}

const INSTANCE_PAGE: &str = "acme/workflows/flow/instances/1";

fn page_of(task: &Value) -> String {
    format!("acme/tasks/{}", text(&task["id"]))
}
