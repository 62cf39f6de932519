//! What the suite says of fan-outs.

use super::*;

/// `place` opens a group, whose one page is read from `orders`.
fn fan_out() -> Puppet {
    let member = merged(mail(), json!({"options": {"group": "mails"}}));
    let page = json!({"reads": [{"source": "orders"}], "effects": [member]});
    shop()
        .without("effect:send:succeeded")
        .without("effect:send:failed")
        .without("effect:send:stale")
        .with(json!({"effects": {"send": {"evidence": []}}}))
        .edge(json!({"from": ["placed"], "on": "host:more", "effects": ["send"]}))
        .edge(json!({"from": ["placed"], "on": "host:joined", "to": ["done"]}))
        .on("place", with_more(json!({"state": "placed"})))
        .on("host:more", page)
        .on("host:joined", json!({"state": "done"}))
}

fn with_more(script: Value) -> Value {
    merged(script, json!({"options": {"more": ["mails"]}}))
}

#[tokio::test]
async fn a_sound_fan_out_has_no_warning_and_a_scenario_can_expect_its_counts() {
    let scenario = |failed: u64| {
        format!(
            r#"[[scenario]]
            name = "declined"
            steps = [
              {{ provider = "mail", behaves = "reject" }},
              {{ send = "place", expect.groups.mails = {{ status = "joined", failed = {failed} }} }},
            ]"#
        )
    };
    let wasm = fan_out().wasm();
    let report = check(&wasm).scenarios("s.toml", scenario(1));
    let report = report.run().await.unwrap();
    assert!(report.passed(), "{report}");
    assert_eq!(titles(&report, Severity::Warning), [""; 0], "{report}");

    let report = check(&wasm).effort(0).scenarios("s.toml", scenario(2));
    assert_mentions(report.run().await.unwrap(), &["`groups.mails.failed` is 1"]);
}

#[tokio::test]
async fn members_bound_to_their_page_and_a_join_without_an_edge_are_warned_of() {
    let puppet = fan_out()
        .with(json!({"effects": {"send": {"evidence": null}}, "states": {"done": null}}))
        .without("host:joined");
    let report = report(&puppet).await;
    let warnings = titles(&report, Severity::Warning);
    for title in ["changed_evidence:send", "unhandled_ending:host:joined"] {
        assert!(warnings.contains(&title.to_owned()), "{report}");
    }
}

#[tokio::test]
async fn asking_for_more_for_ever_fails_unless_the_page_names_itself_as_the_next() {
    let again = with_more(json!({"reads": [{"source": "orders", "key": "page-2"}]}));
    let puppet = fan_out().on("host:more", again);
    let endless = report(&puppet).await;
    let failures = titles(&endless, Severity::Failure);
    assert!(failures.contains(&"loop:host:more".to_owned()), "{endless}");

    let page = json!({"required": ["paid", "next"], "properties": {"next": {"const": 2}}});
    let if_found = json!({
        "reads": [{"source": "orders", "key": "page-2"}],
        "when": [{"read": "/next", "is": 2, "then": with_more(json!({}))}],
    });
    let puppet = puppet.with(json!({"records": {"orders": page}}));
    let excused = report(&puppet.on("host:more", if_found)).await;
    let notes = titles(&excused, Severity::Note);
    assert!(notes.contains(&"loop:host:more".to_owned()), "{excused}");
}
