//! Limits from `stateward.toml`, and `stateward limits`.

use super::*;

#[tokio::test]
async fn limits_are_applied_from_a_file_and_shown_with_what_they_have_spent() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    assert_mentions(pipe(&host, "", "limits").await.ok(), &["No connector"]);
    let mail = Endpoint::start().await;
    let file = format!(
        "[connectors.mail]\nkind = 'http'\nurl = '{}/effects'\n\
         limits = [{{ max = 99.5, per = '1d', sum = '/euros' }}]\n",
        mail.origin
    );
    pipe(&host, file, "apply -").await.ok();
    let pay = |label| json!({"kind": "send", "label": label, "payload": {"euros": 60.25}});
    let script = json!({"effects": [pay("a"), pay("b")]});
    flow.instance("1").apply("go", script).await;
    acme.until_items("limits", json!([{"waiting": 1}])).await;

    let table = pipe(&host, "", "limits").await.ok();
    let words = Vec::from_iter(table.split_whitespace()).join(" ");
    assert_mentions(
        words,
        &["connectors/mail 99.5 in /euros per 1d wait 60.25 1"],
    );
    let common = pipe(&host, "", "limits --common --json").await.json();
    assert_eq!(common["items"], json!([]));
}
