//! `stateward dev`, on ready-made components: the project's compiler is a script that copies
//! `src/guest.wasm`. The tutorial's test runs it on a real one.

use tempfile::TempDir;

use super::*;

const COMPILER: &str = r#"
case "$*" in *bindings*) exit ;; esac
[ ! -e src/mistake ] || { cat src/mistake >&2; exit 1; }
cp src/guest.wasm build/flow.wasm"#;

struct Desk {
    dev: Running,
    url: String,
    project: TempDir,
}

fn project(wasm: &[u8]) -> TempDir {
    let project = tempfile::tempdir().unwrap();
    save(
        &project.path().join("pyproject.toml"),
        "[project]\nname = 'flow'\n",
    );
    save(&project.path().join("src/guest.wasm"), wasm);
    script(&project.path().join(".venv/bin/componentize-py"), COMPILER);
    project
}

fn books(email: &str) -> Value {
    json!({"records": {"invoices": {"inv-1": {"paid": false, "email": email, "amount": 12900}}}})
}

impl Desk {
    async fn open(project: TempDir) -> Self {
        let mut dev = command(project.path(), "dev --listen 127.0.0.1:0 --effort 100");
        let mut dev = Running::start(dev.env("TMPDIR", project.path().join(".venv")));
        Self {
            url: dev.url().await,
            dev,
            project,
        }
    }

    /// With the invoice example active, and `inv-1` sent.
    async fn chasing(facts: Value) -> Self {
        let project = project(guest("invoice"));
        save(&project.path().join("facts.json"), facts.to_string());
        let mut desk = Self::open(project).await;
        desk.dev
            .until("Version 1 of `flow` passed its check and is active.")
            .await;
        desk.run("send flow inv-1 send").await;
        desk.dev.until("inv-1  send: draft -> sent").await;
        desk
    }

    /// Runs a command in another terminal, which has no token.
    async fn run(&self, line: &str) -> String {
        Ran::of(command(self.project.path(), line).env("STATEWARD_URL", &self.url))
            .await
            .ok()
    }

    fn save(&self, file: &str, content: impl AsRef<[u8]>) {
        save(&self.project.path().join(file), content);
    }
}

#[tokio::test]
async fn sources_are_read_live_from_the_file_and_effects_are_captured() {
    let mut desk = Desk::chasing(books("old@example.com")).await;
    desk.save(
        "facts.json",
        format!("\u{feff}{:#}", books("new@example.com")).replace('\n', "\r\n"),
    );
    desk.run("clock advance 7d").await;
    desk.dev
        .until(
            "inv-1  timer:due: sent -> first_reminder; read …invoices/inv-1…; declared remind \
             (first)",
        )
        .await;
    desk.dev
        .until(r#"inv-1  mail got remind (first): {…"to":"new@example.com""#)
        .await;
    desk.dev
        .until("inv-1  remind (first) ended as succeeded")
        .await;

    desk.save("facts.json", "{\n\"records\": ");
    desk.dev
        .until("error: `facts.json` cannot be used: …line 2")
        .await;
    desk.run("clock advance 5d").await;
    desk.dev
        .until(r#"mail got remind (second): {…"to":"new@example.com""#)
        .await;

    assert_mentions(desk.run("show flow inv-1").await, &["second_reminder"]);
    assert_eq!(
        desk.dev.text().matches("Building").count(),
        1,
        "facts are no part of the build"
    );
}

#[tokio::test]
async fn a_provider_declines_with_the_body_in_the_file() {
    let declined = json!({"event": "/response/code", "is": "no_funds", "then": {"state": "c"}});
    let puppet = Puppet::standard()
        .edge(json!({"from": "*", "on": "effect:send:failed", "to": ["c"]}))
        .on("effect:send:failed", json!({"when": [declined]}))
        .on("go", json!({"effects": [{"kind": "send"}]}));
    let project = project(&puppet.wasm());
    let facts = json!({"answers": {"send": {}}, "declines": {"send": {"code": "no_funds"}}});
    save(&project.path().join("facts.json"), facts.to_string());
    let mut desk = Desk::open(project).await;
    desk.dev.until("is active.").await;
    desk.run("send flow k go").await;
    desk.dev.until("k  send (…) ended as failed").await;
    desk.dev.until("k  effect:send:failed: a -> c").await;
}

#[tokio::test]
async fn the_stand_ins_have_the_limits_of_the_projects_file() {
    let project = project(guest("invoice"));
    let file = "[connectors.mail]\nlimits = [{ max = 5, per = '1d', sum = '/euros' }]\n";
    save(&project.path().join("stateward.toml"), file);
    let mut desk = Desk::open(project).await;
    desk.dev.until("no number at `/euros`").await;
    desk.dev.until("passed its check and is active.").await;
    assert_mentions(desk.run("limits").await, &["5 in /euros per 1d"]);
}

#[tokio::test]
async fn a_task_is_shown_and_can_be_acted_on() {
    let mut desk = Desk::chasing(json!({})).await;
    desk.run("clock advance 7d").await;
    let line = desk
        .dev
        .until("inv-1  exception … is open: …`invoices` has no record `inv-1`")
        .await;
    let task = line.split_whitespace().nth(3).unwrap();
    assert_mentions(desk.run("tasks").await, &[task]);

    desk.save("facts.json", books("buyer@example.com").to_string());
    desk.run(&format!("tasks retry {task}")).await;
    desk.dev.until("mail got remind (first)").await;
}

#[tokio::test]
async fn notes_and_a_models_answers_come_from_the_file() {
    let style = json!({"records": {"host:notes": {"reminder-style": {"tone": "Be warm."}}}});
    let facts = merged(books("buyer@example.com"), style);
    let mut desk = Desk::chasing(facts.clone()).await;
    desk.run("clock advance 7d").await;
    desk.dev.until("model got draft (first): …Be warm.").await;
    desk.dev
        .until(
            "warning: `draft` fails for want of an answer; give one under `answers` in \
             `facts.json`",
        )
        .await;
    desk.dev
        .until("mail got remind (first): …We have not received your payment yet.")
        .await;

    desk.save(
        "facts.json",
        merged(
            facts,
            json!({"answers": {"draft": {"opening": "Hello again."}}}),
        )
        .to_string(),
    );
    desk.run("clock advance 5d").await;
    desk.dev
        .until("mail got remind (second): …Hello again.")
        .await;
}

#[tokio::test]
async fn whatever_fails_the_last_good_version_keeps_running() {
    let mut desk = Desk::chasing(books("buyer@example.com")).await;
    let kept = "Version 1 keeps running.";

    desk.save(
        "src/mistake",
        "line 3: \u{1b}[31mno such name\u{1b}[0m\u{1b}[2J\n",
    );
    desk.dev.until("line 3: no such name\\u{1b}[2J").await;
    desk.dev.until(kept).await;
    assert!(!desk.project.path().join("build/flow.wasm").exists());

    desk.save(
        "scenarios.toml",
        "[[scenario]]\nname = 'wrong'\nsteps = [{ send = 'send', expect.state = 'paid' }]\n",
    );
    fs::remove_file(desk.project.path().join("src/mistake")).unwrap();
    desk.dev.until("scenarios.toml:3").await;
    desk.dev.until(kept).await;

    desk.save("src/guest.wasm", guest("counter"));
    fs::remove_file(desk.project.path().join("scenarios.toml")).unwrap();
    desk.dev.until("1 in the state `sent`, which is gone").await;
    desk.dev.until(kept).await;

    desk.run("send flow inv-1 payment").await;
    desk.dev.until("inv-1  payment: sent -> paid").await;

    // Nothing is left to strand. The folder is new, and so is the connector that this version
    // names.
    desk.save("src/more/notes.txt", "");
    desk.dev
        .until("Version 2 of `flow` passed its check and is active.")
        .await;
    desk.run(r#"send flow visits add {"amount":2,"notify":true}"#)
        .await;
    desk.dev
        .until(r#"visits  sink got notify …"count":2"#)
        .await;
}

#[tokio::test]
async fn a_connector_that_the_user_applies_replaces_its_stand_in_for_good() {
    let mut desk = Desk::chasing(books("buyer@example.com")).await;
    let mail = Endpoint::start().await;
    desk.save(
        "stateward.toml",
        format!(
            "[connectors.mail]\nkind = 'http'\nurl = {}\n",
            mail.config(json!({}))["url"]
        ),
    );
    desk.dev.until("is active.").await;
    desk.run("apply").await;
    desk.save("src/notes.txt", "");
    desk.dev.until("is active.").await;

    desk.run("clock advance 7d").await;
    desk.dev.until("remind (first) ended as succeeded").await;
    assert_eq!(column(&mail.payloads(), "/to"), ["buyer@example.com"]);
    assert!(!desk.dev.text().contains("mail got"));
}

#[tokio::test]
async fn a_guests_text_stays_text_and_ctrl_c_leaves_no_host_behind() {
    let noisy = "one\u{1b}[2J\nerror: two\u{202e}";
    let effect = json!({"kind": "send", "label": "a\nb", "payload": noisy});
    let script = json!({
        "print": noisy,
        "reads": [{"source": "orders", "key": "a&b=#/.."}],
        "effects": [effect],
    });
    let project = project(&Puppet::standard().on("go", script).wasm());
    save(
        &project.path().join("facts.json"),
        r#"{"records": {"orders": {"a&b=#/..": {}}}}"#,
    );
    let mut desk = Desk::open(project).await;
    desk.dev.until("is active.").await;

    desk.run("send flow k\u{1b}c go").await;
    desk.dev
        .until(r"k\u{1b}c  go: stays in a; read orders/a&b=#/..; declared send (a\nb)")
        .await;
    assert_eq!(desk.dev.until("one").await, r"  | one\u{1b}[2J");
    assert_eq!(desk.dev.until("two").await, r"  | error: two\u{202e}");
    desk.dev
        .until(r#"mail got send (a\nb): "one\u001b[2J\nerror: two\u202e""#)
        .await;

    let temporary = || {
        fs::read_dir(desk.project.path().join(".venv"))
            .unwrap()
            .count()
            - 1
    };
    assert_eq!(temporary(), 1);
    assert!(
        !desk
            .dev
            .interrupt()
            .await
            .ok()
            .contains(['\u{1b}', '\u{202e}'])
    );
    assert_eq!(temporary(), 0);
}

#[tokio::test]
async fn a_first_build_that_fails_waits_for_a_save() {
    let mut desk = Desk::open(project(b"not a component")).await;
    desk.dev.until("not WebAssembly").await;
    desk.dev.until("Nothing is deployed.").await;
    desk.save("src/guest.wasm", guest("invoice"));
    desk.dev.until("Version 1 of `flow`").await;
}

#[tokio::test]
async fn what_no_save_could_mend_is_refused_at_once() {
    let project = project(b"");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let dev = async |options: &str| run(project.path(), &format!("dev {options}")).await;
    dev("--listen 192.0.2.1:0")
        .await
        .fails(2, &["only on loopback"]);
    dev(&format!("--listen {}", taken.local_addr().unwrap()))
        .await
        .fails(1, &["cannot listen", "--listen"]);
    dev("--listen 127.0.0.1:0 --facts lost.json")
        .await
        .fails(2, &["cannot read `lost.json`"]);
    save(&project.path().join("facts.json"), r#"{"record": {}}"#);
    dev("--listen 127.0.0.1:0")
        .await
        .fails(2, &["did you mean `records`?"]);
}

#[tokio::test]
async fn the_projects_schedules_follow_its_file() {
    let project = project(guest("invoice"));
    let file = "[schedules.daily]\nevery = '1d'\nworkflow = 'flow'\nkey = 'inv-1'\ntype = 'send'\n";
    save(&project.path().join("stateward.toml"), file);
    save(
        &project.path().join("facts.json"),
        books("buyer@example.com").to_string(),
    );
    let mut desk = Desk::open(project).await;
    desk.dev.until("The schedule `daily` is next due at").await;
    desk.run("clock advance 1d").await;
    desk.dev.until("inv-1  send: draft -> sent").await;

    desk.save("stateward.toml", file.replace("daily", "nightly"));
    desk.dev
        .until("The schedule `nightly` is next due at")
        .await;
    assert!(!desk.run("schedule list").await.contains("daily"));
}
