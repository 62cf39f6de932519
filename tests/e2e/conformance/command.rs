//! `stateward check` as a user runs it: exit codes, the three formats and the cache.

use std::{fs, path::Path};

use super::*;

const SCENARIOS: &str = r#"
[[scenario]]
name = "placed <&> mailed"
steps = [{ send = "place", expect.applied.send = 1 }]
"#;

/// The exit code, the output and the errors of `stateward check ARGUMENTS` in `folder`.
async fn run(folder: &Path, arguments: &str) -> (i32, String, String) {
    let mut command = stateward();
    command
        .args(["check", "--effort", "500"])
        .args(arguments.split(' '))
        .current_dir(folder);
    let ran = patiently(
        "the check ends",
        command.env("XDG_CACHE_HOME", folder.join("cache")).output(),
    )
    .await
    .unwrap();
    (
        ran.status.code().unwrap(),
        String::from_utf8(ran.stdout).unwrap(),
        String::from_utf8(ran.stderr).unwrap(),
    )
}

fn project(guest: &Puppet) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("shop.wasm"), guest.wasm()).unwrap();
    fs::write(folder.path().join("scenarios.toml"), SCENARIOS).unwrap();
    folder
}

#[tokio::test]
async fn conforming_guest_exits_with_0_and_is_compiled_once() {
    let folder = project(&shop());
    let (code, text, errors) = run(folder.path(), "shop.wasm").await;
    assert_eq!((code, errors.as_str()), (0, ""), "{text}");
    assert_mentions(
        &text,
        &[
            "scenarios  1 of 1 passed",
            "--seed 1 --effort 500",
            "Passed, with 0 warnings.",
        ],
    );

    let compiled = || {
        let entries = fs::read_dir(folder.path().join("cache/stateward/compiled")).unwrap();
        Vec::from_iter(entries.map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap()))
    };
    let first = compiled();
    assert_eq!(run(folder.path(), "shop.wasm").await.1, text);
    assert_eq!((first.len(), compiled()), (1, first));
}

#[tokio::test]
async fn failure_exits_with_1_in_every_format_and_the_guests_text_stays_text() {
    let folder = project(&shop().on(
        "cancel",
        json!({"print": "\u{1b}[2J]]>\u{ffff}", "fault": "<b>\nPassed"}),
    ));
    let (code, text, _) = run(folder.path(), "shop.wasm --junit report.xml").await;
    assert_eq!(code, 1);
    assert_mentions(
        &text,
        &[
            "failure fault:cancel",
            "<b>\\nPassed",
            "  | \\u{1b}[2J",
            "Failed, with 1 failure",
        ],
    );

    let xml = fs::read_to_string(folder.path().join("report.xml")).unwrap();
    assert_mentions(
        &xml,
        &[
            r#"failures="1""#,
            r#"type="fault""#,
            "&lt;b&gt;",
            "placed &lt;&amp;&gt; mailed",
            "<skipped",
        ],
    );
    assert!(!xml.contains(['\u{1b}', '\u{ffff}']));
    assert_eq!(
        run(folder.path(), "shop.wasm --junit -").await.1.trim(),
        xml.trim()
    );

    let (code, json, _) = run(folder.path(), "shop.wasm --json --seed 9").await;
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(code, 1);
    let findings = json!([{"severity": "failure", "code": "fault", "subject": "cancel"}]);
    let scenarios = json!([{"file": "scenarios.toml", "line": 2, "result": "passed"}]);
    assert_has(
        &json,
        json!({"passed": false, "seed": 9, "findings": findings, "scenarios": scenarios}),
    );
    assert_has(
        &json["edges"][1],
        json!({"from": ["placed"], "on": "cancel", "reached": false}),
    );
    assert_eq!(column(&json["hazards"], "/name").len(), 8);
}

#[tokio::test]
async fn file_that_cannot_be_read_is_not_a_conforming_guest() {
    let folder = project(&shop());
    for arguments in [
        "lost.wasm",
        "shop.wasm --scenarios lost.toml",
        "shop.wasm --against lost.wasm",
    ] {
        let (code, text, errors) = run(folder.path(), arguments).await;
        assert_eq!((code, text.as_str()), (1, ""));
        assert_mentions(errors, &["cannot read `lost."]);
    }
}

#[tokio::test]
async fn the_projects_schedules_are_held_against_the_definition() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("shop.wasm"), shop().wasm()).unwrap();
    let file = |data: &str| {
        let schedule = |workflow, event| {
            format!(
                "[schedules.{workflow}]\nevery = '1d'\nkey = '{{date}}'\nworkflow = '{workflow}'\ntype = '{event}'\ndata = {data}\n"
            )
        };
        let text = schedule("shop", "place") + &schedule("other", "unknown");
        fs::write(folder.path().join("stateward.toml"), text).unwrap();
    };
    file("{}");
    let (code, out, err) = run(folder.path(), "shop.wasm").await;
    assert_eq!(code, 0, "{out}{err}");
    file("{ rush = true }");
    let (code, out, _) = run(folder.path(), "shop.wasm").await;
    assert_eq!(code, 1);
    assert_mentions(
        out,
        &["in the schedule `shop`", "breaks the schema of `place`"],
    );
}

#[tokio::test]
async fn a_scenario_sees_each_occurrence_of_a_cron_timer() {
    let timers = json!({"timers": [{"name": "again", "options": {"cron": "0 9 * * *"}}]});
    let puppet = shop()
        .on("place", merged(timers, json!({"state": "placed"})))
        .edge(json!({"from": ["placed"], "on": "timer:again", "effects": ["send"]}))
        .on("effect:send:succeeded", json!({}))
        .on(
            "timer:again",
            placing(json!({"effects": [{"kind": "send"}]})),
        );
    let scenarios = r#"
        [[scenario]]
        name = "daily"
        steps = [{ send = "place" }, { wait = "3d", expect.applied.send = 3 }]
    "#;
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("shop.wasm"), puppet.wasm()).unwrap();
    fs::write(folder.path().join("scenarios.toml"), scenarios).unwrap();
    let (code, out, err) = run(folder.path(), "shop.wasm").await;
    assert_eq!(code, 0, "{out}{err}");
}
