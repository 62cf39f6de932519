//! Changing a workflow that has instances: what is refused, what is carried over, and the work in
//! the background.

mod data;
mod jobs;
mod renames;
mod retention;

use crate::harness::*;

/// Has the tenant `acme` keep copies of the instance `model` of `flow`, with the keys `MODEL-0001`
/// and so on.
pub async fn clone_instance(host: &Host, model: &str, copies: usize) {
    let opening = if host.database().url().is_some() {
        r"'\x"
    } else {
        "x'"
    };
    let hash = |key: &str| {
        format!(
            "{opening}{}'",
            hex::encode(&stateward_rules::json::hash(&["flow", key])[..16])
        )
    };
    let keys = (1..=copies).map(|number| format!("{model}-{number:04}"));
    let rows = Vec::from_iter(keys.map(|key| format!("('{key}', {})", hash(&key)))).join(",");
    let of_model = format!("WHERE tenant = 'acme' AND instance = {}", hash(model));
    let script = format!(
        "BEGIN;
         INSERT INTO shelves SELECT tenant, workflow, status, state, 1000, {copies} FROM instances \
         {of_model};
         CREATE TEMPORARY TABLE copies (name TEXT, hash BYTEA);
         INSERT INTO copies VALUES {rows};
         INSERT INTO instances SELECT tenant, hash, stamp, workflow, name, state, status, \
         data_version, remove_at, record
             FROM copies, instances {of_model};
         INSERT INTO waiting SELECT tenant, hash, number, record, data FROM copies, waiting \
         {of_model};
         INSERT INTO agenda (tenant, instance, effect, lane, is_real, due_at, awaits_config)
             SELECT tenant, hash, effect, lane, is_real, due_at, awaits_config FROM copies, agenda \
         {of_model};
         COMMIT;"
    );
    host.database().execute(&script).await;
}

/// Keeps the jobs of `flow` waiting, behind one that no host can run.
pub async fn hold_jobs(host: &Host) {
    host.database()
        .execute("INSERT INTO jobs VALUES ('acme', 'flow', 1, 'held', 0, NULL, '{}')")
        .await;
}

pub async fn release_jobs(host: &Host, flow: &Workflow) {
    host.database()
        .execute("DELETE FROM jobs WHERE kind = 'held'")
        .await;
    flow.until("", json!({"jobs": []})).await;
}

/// Uploads with a query, such as `?dry_run=true`.
async fn upload_with(flow: &Workflow, query: &str, puppet: &Puppet) -> Answer {
    Answer::to(
        flow.request(Method::PUT, query)
            .header("content-type", "application/wasm")
            .body(puppet.wasm()),
    )
    .await
}

/// Runs `stateward deploy` on `flow`, and returns its exit code and all that it printed.
async fn deploy_command(host: &Host, puppet: &Puppet, flags: &[&str]) -> (Option<i32>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, puppet.wasm()).unwrap();
    let ran = host
        .cli("acme")
        .args(["deploy", "--name", "flow"])
        .arg(file.path())
        .args(flags)
        .output()
        .await
        .unwrap();
    (
        ran.status.code(),
        String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap(),
    )
}

async fn digest(flow: &Workflow) -> Value {
    json!({"digest": flow.view().await["digest"]})
}

fn keeping_ten_years() -> Puppet {
    Puppet::standard().with(json!({"keep_for": "3650d"}))
}

/// The standard puppet, whose state `b` has become `c`.
fn merging() -> Puppet {
    let edge = |on| json!({"from": "*", "on": on, "to": ["a", "c", "done"]});
    let edges = [edge("go"), edge("timer:tick")];
    Puppet::standard().with(json!({"states": {"b": null}, "renamed": {"b": "c"}, "edges": edges}))
}

fn tick_in_an_hour() -> Value {
    json!([{"name": "tick", "after_ms": span("1h").millis()}])
}
