//! Each side's view links to the other.

use super::*;

async fn show(host: &Host, arguments: &[&str]) -> String {
    let mut command = host.cli("acme");
    command.args(["show", "flow"]).args(arguments);
    let output = patiently("the command ends", command.output()).await;
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[tokio::test]
async fn views_link_both_ways_while_the_child_runs_and_after() {
    let family = Family::started().await;
    let id = family.until(waiting()).await["id"].take();
    let child = json!({"workflow": "flow", "key": "child", "effect": id, "status": "active"});
    let parent =
        json!({"workflow": "flow", "key": "parent", "effect": id, "run": 1, "waiting": true});
    assert_has(
        &family.parent.view().await,
        json!({"children": [child], "parents": []}),
    );
    assert_has(
        &family.child.view().await,
        json!({"children": [], "parents": [parent]}),
    );
    let path = format!("effects/{}", text(&id));
    assert_eq!(family.parent.get(&path).await.ok()["child"], child);

    let host = &family.host;
    assert_mentions(show(host, &["parent"]).await, &["children", "flow child"]);
    assert_mentions(show(host, &["child"]).await, &["parents", "flow parent"]);
    assert_mentions(show(host, &["parent", text(&id)]).await, &["flow child"]);

    family.child.apply("go", finish(json!(1))).await;
    family
        .until(json!({"status": "succeeded", "child": {"key": "child", "status": null}}))
        .await;
    assert_eq!(family.parent.view().await["children"], json!([]));
    assert_has(
        &family.child.view().await,
        json!({"parents": [{"key": "parent", "waiting": false}]}),
    );
}

#[tokio::test]
async fn parent_shows_that_its_child_is_blocked_and_goes_on_when_that_is_mended() {
    let family = Family::started().await;
    let sent = family.child.send("go", json!({"fault": "stuck"})).await;
    sent.queued("blocked");
    let effect = family
        .until(merged(waiting(), json!({"child": {"status": "blocked"}})))
        .await;
    assert_mentions(&effect["explanation"], &["the child is blocked"]);

    let task = family.acme.only_task(json!({"key": "child"})).await;
    family.acme.act(&task, "skip", json!({})).await.ok();
    family.child.apply("go", finish(json!(1))).await;
    family.until(json!({"status": "succeeded"})).await;
}
