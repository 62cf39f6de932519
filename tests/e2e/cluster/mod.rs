//! Operating hosts: many on one PostgreSQL, databases that fail, crashes, backups and moves.
//! Each test chooses its own database, so they run once, whichever the rest of the suite runs on.

mod backup;
mod billing;
mod copy;
#[cfg(target_os = "linux")]
mod cores;
mod costs;
mod crash;
mod disk;
mod hosts;
mod outages;
mod starting;
mod waiting;
mod workers;

use crate::harness::*;

/// The workflow `flow` of the tenant `acme`, through this host.
fn flow(host: &Host) -> Client {
    host.at("/v1/tenants/acme/workflows/flow")
}

fn event(id: &str, script: Value) -> Value {
    json!({"id": id, "type": "go", "data": script})
}

/// The puppet's script for one `send`.
fn send(options: Value) -> Value {
    json!({"effects": [{"kind": "send", "options": options}]})
}

/// Runs a command on a data directory, and returns its exit code and all that it said.
async fn run_on(database: &Database, arguments: &[&str]) -> (i32, String) {
    let mut command = stateward();
    command
        .args(arguments)
        .arg("--data-dir")
        .arg(database.dir());
    let output = patiently("the command ends", command.output())
        .await
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn vault_key(database: &Database) -> String {
    std::fs::read_to_string(database.dir().join("vault-key")).unwrap()
}
