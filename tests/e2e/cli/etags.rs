//! Commands that read and then write, while somebody else edits in between; and `audit`.

use std::sync::Arc;

use axum::{
    extract::Request,
    middleware::{Next, from_fn},
};
use parking_lot::Mutex;

use super::*;

/// A host in this process, on which another edit can come just before a command's write.
struct Contested {
    host: stateward::Host,
    acme: Tenant,
    /// The path and the body of that edit.
    rival: Arc<Mutex<Option<(&'static str, Value)>>>,
    address: String,
    _database: Database,
}

impl Contested {
    async fn start() -> Self {
        let database = Database::fresh().await;
        let host = database.builder().start().await.unwrap();
        let direct = Client::serving(host.http().router()).await;
        let acme = direct.tenant_at("/v1/tenants/acme").await;
        let rival = Arc::new(Mutex::new(None));
        let shared = (acme.clone(), rival.clone());
        let interpose = move |request: Request, next: Next| {
            let (acme, rival) = shared.clone();
            async move {
                let is_write = request.method() == Method::PUT && request.uri().query().is_none();
                let edit = rival.lock().take_if(|_| is_write);
                if let Some((path, body)) = edit {
                    acme.put(path, body).await.ok();
                }
                next.run(request).await
            }
        };
        let contested = Client::serving(host.http().router().layer(from_fn(interpose))).await;
        Self {
            host,
            acme,
            rival,
            address: contested.address(),
            _database: database,
        }
    }

    async fn run(&self, input: &str, line: &str, rival: (&'static str, Value)) -> Ran {
        *self.rival.lock() = Some(rival);
        let mut command = stateward();
        command
            .env("STATEWARD_URL", format!("http://{}", self.address))
            .env("STATEWARD_TOKEN", self.acme.token())
            .env("STATEWARD_TENANT", "acme");
        Ran::of(command.args(line.split(' ')), input.as_bytes()).await
    }
}

#[tokio::test]
async fn a_change_of_grants_keeps_one_that_came_between_its_read_and_its_write() {
    let rig = Contested::start().await;
    for (line, rival, expected) in [
        ("secret set pay --grant a", json!(["b"]), json!(["a", "b"])),
        ("secret grant pay c", json!(["a"]), json!(["a", "c"])),
        ("secret withdraw pay c", json!(["c", "d"]), json!(["d"])),
        ("secret set pay --grant e", json!([]), json!(["e"])),
    ] {
        let rival = json!({"value": "theirs", "workflows": rival});
        rig.run("ours", line, ("secrets/pay", rival)).await.ok();
        assert_eq!(
            rig.acme.get("secrets/pay").await.ok()["workflows"],
            expected
        );
    }
    rig.host.shutdown().await;
}

#[tokio::test]
async fn apply_stops_at_an_entry_that_was_edited_while_it_ran() {
    let rig = Contested::start().await;
    rig.acme.deploy("w", &Puppet::standard().wasm()).await;
    let file = "[notes.policy]\ndays = 1\n\
                [schedules.tick]\nevery = '1h'\nworkflow = 'w'\nkey = 'k'\ntype = 'go'\ndata = {}\n";
    let created = ("notes/policy", json!({"days": 2}));
    let ran = rig.run(file, "apply -", created).await;
    ran.fails(4, &["the note `policy` exists already", "0 of 2 entries"]);
    assert_eq!(
        rig.acme.get("notes/policy").await.ok()["value"],
        json!({"days": 2})
    );
    rig.run(file, "apply -", ("notes/other", json!(0)))
        .await
        .ok();

    let tick = rig.acme.get("schedules/tick").await.ok();
    let paused = ("schedules/tick", merged(tick, json!({"paused": true})));
    let ran = rig.run(file, "apply -", paused).await;
    ran.fails(4, &["the schedule `tick` has changed", "1 of 2 entries"]);
    assert_eq!(rig.acme.get("schedules/tick").await.ok()["paused"], true);
    rig.host.shutdown().await;
}

#[tokio::test]
async fn if_match_holds_a_command_to_the_tag_in_a_list() {
    let (host, acme, _) = start().await;
    let tick = json!({"every": "1h", "workflow": "w", "key": "k", "type": "go", "data": {}});
    acme.put("schedules/tick", tick).await.ok();
    acme.put("secrets/pay", json!({"value": "key"})).await.ok();
    for (noun, first, later) in [
        (
            "secret",
            "grant pay w",
            &["set pay", "grant pay x", "withdraw pay w", "delete pay"][..],
        ),
        ("schedule", "pause tick", &["resume tick", "delete tick"]),
    ] {
        let list = run(&host, &format!("{noun} list --json")).await.json();
        let tag = text(&list["items"][0]["etag"]);
        let bare = tag.trim_matches('"');
        run(&host, &format!("{noun} {first} --if-match {bare}"))
            .await
            .ok();
        for action in later {
            let line = format!("{noun} {action} --if-match {tag}");
            pipe(&host, "new", &line).await.fails(4, &["has changed"]);
        }
    }
    run(&host, "secret delete pay --if-match é")
        .await
        .fails(2, &["one tag"]);
}

#[tokio::test]
async fn if_match_holds_a_repair_to_the_instance_as_it_was_shown() {
    let (host, _acme, workflow) = start().await;
    let order = workflow.instance("k");
    order.apply("go", json!({})).await;
    let shown = run(&host, "show w k --json").await.json();
    let guarded = async |line: &str| {
        run(
            &host,
            &format!("{line} --if-match {}", text(&shown["etag"])),
        )
        .await
    };
    guarded("repair w k --state b --timer tick=2h").await.ok();
    let repaired = order.view().await;

    for line in ["repair w k --state c", "fire w k tick", "terminate w k"] {
        guarded(line).await.fails(4, &["has changed"]);
    }
    for twice in ["--clear-timer tick", "--timer tick=3h"] {
        let line = format!("repair w k --timer tick=1h {twice}");
        run(&host, &line).await.fails(2, &["`tick` is named twice"]);
    }
    assert_eq!(order.view().await, repaired);
}

#[tokio::test]
async fn audit_lists_changes_newest_first_and_uses_on_request() {
    let (host, acme, workflow) = start().await;
    let headers = json!({"headers": {"Authorization": "Bearer {secret:pay}"}});
    let mail = acme.connector("mail", headers).await;
    pipe(&host, "key", "secret set pay --grant w").await.ok();
    let sending = json!({"effects": [{"kind": "send"}]});
    workflow.instance("k").apply("go", sending).await;
    mail.until_requests(1).await;
    host.put("/v1/secrets/sms", json!({"value": "key"}))
        .await
        .ok();

    for (flags, expected) in [
        ("--since 1h", &["grant", "set", "put", "activate"][..]),
        ("--until 1h", &[]),
        ("--since 2100-01-01T00:00:00Z", &[]),
        ("--resource secrets/pay --uses", &["use", "grant", "set"]),
        ("--action use", &["use"]),
        ("--actor root --prefix connectors", &["put"]),
        ("--actor dana", &[]),
        ("--common --limit 1", &["grant"]),
    ] {
        let list = run(&host, &format!("audit --json {flags}")).await.json();
        assert_eq!(column(&list["items"], "/action"), expected, "{flags}");
    }
    assert_mentions(
        run(&host, "audit").await.ok(),
        &["ACTOR", "root", "connectors/mail"],
    );
    run(&host, "audit --since soon")
        .await
        .fails(2, &["such as 24h"]);
}
