//! `stateward people`, and people in the files of `stateward apply`.

use super::*;
use crate::directory::{Company, subjects};

#[tokio::test]
async fn people_are_added_listed_edited_and_removed() {
    let host = Host::start().await;
    let people = async |rest: &str| run(&host, format!("people {rest}").trim()).await;
    let add = "add dana --email dana@acme.example --group finance --group eu";
    assert_mentions(people(add).await.ok(), &["Added `dana`"]);
    people("add dana").await.fails(4, &["people edit"]);
    people("add lee@acme.example --role read,send").await.ok();
    let listed = ["eu, finance", "lee@acme.example", "send, read"];
    assert_mentions(people("").await.ok(), &listed);
    let finance = people("--group finance --json").await.json();
    assert_has(&finance["items"], json!([{"subject": "dana"}]));
    assert_mentions(people("list --search sam").await.ok(), &["Nobody matches"]);

    let tag = people("show dana --json").await.json()["etag"].take();
    let misspelt = people("edit dana --leave finanse").await;
    misspelt.fails(4, &["not in the group", "`finance`"]);
    people("edit dana --leave finance --join legal").await.ok();
    let edited = ["dana@acme.example", "eu, legal", "operate"];
    assert_mentions(people("show dana").await.ok(), &edited);
    let outdated = people(&format!("remove dana --if-match {}", text(&tag))).await;
    outdated.fails(4, &["has changed"]);
    people("remove dana").await.ok();
    people("show dana").await.fails(3, &["no person `dana`"]);
}

#[tokio::test]
async fn a_removal_and_an_erasure_say_what_they_did() {
    let company = Company::start().await;
    company.hand_to("dana").await;
    let said = run(&company.host, "people remove dana").await.ok();
    assert_eq!(
        said,
        "Removed `dana`.\nRevoked 1 token.\nReopened 1 task.\n"
    );
    let held = run(&company.host, "erase lee@acme.example --dry-run").await;
    assert_mentions(held.ok(), &["PERSON", "lee"]);
    let erased = run(&company.host, "erase lee@acme.example --yes").await;
    assert_mentions(erased.ok(), &["People removed: 1."]);
}

#[tokio::test]
async fn a_file_stores_its_people_only_if_all_of_it_is_valid() {
    let company = Company::start().await;
    let Company { host, acme, .. } = &company;
    company.hand_to("group:support").await;
    let file = "[people.'auth0|a:1']\nemail = 'ana@acme.example'\n[people.sam]\ngroups = ['eu']\n";
    let bad = pipe(host, format!("{file}[people.root]\n"), "apply -").await;
    bad.fails(1, &["the person `root`", "none of it was stored"]);
    assert_eq!(subjects(acme, "").await, ["dana", "lee", "sam"]);

    let said = pipe(host, file, "apply -").await.ok();
    assert_mentions(said, &["Stored the person `sam`.\nReopened 1 task."]);
    let all = ["auth0|a:1", "dana", "lee", "sam"];
    assert_eq!(subjects(acme, "").await, all);
}

#[tokio::test]
async fn a_file_stores_a_notification_with_the_connector_and_the_people_that_it_needs() {
    let host = Host::start().await;
    let file = "[notifications.approvals]\non = ['approval']\nconnector = 'mail'\n\
                [connectors.mail]\nkind = 'smtp'\nurl = 'smtp://127.0.0.1:1'\n\
                from = 'desk@acme.example'\n[people.'dana@acme.example']\n";
    let stored = pipe(&host, file, "apply - --json").await.json();
    let expected = json!({"people": [{}], "notifications": [{"connector": "mail"}]});
    assert_has(&stored, expected);
    pipe(&host, file, "apply -").await.ok();
    let acme = host.tenant("acme").await;
    acme.get("notifications/approvals").await.ok();
}
