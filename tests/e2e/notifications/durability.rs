//! Crashes, several hosts, erasure and retention.

use super::*;

#[tokio::test]
async fn a_task_whose_host_stopped_before_it_told_anybody_is_told_by_the_next() {
    let mut office = Office::telling(json!({})).await;
    office.host.stop().await;
    let front = office.host.database().builder().workers(false);
    let front = front.start().await.unwrap();
    let script = json!({"effects": [{"kind": "refund", "payload": {"cents": 12900}}]});
    let order = front.tenant("acme").workflow("flow").instance("1");
    order
        .send("1", "go", stateward::Json::of(&script))
        .await
        .unwrap();
    front.shutdown().await;
    assert_eq!(office.mailbox.mails(), []);

    office.host.restart().await;
    assert_eq!(office.sent().await.len(), 2);
}

#[tokio::test]
async fn notices_that_are_handed_on_again_after_a_crash_are_not_sent_twice() {
    let mut office = Office::telling(json!({})).await;
    office.refund("1").await;
    office.pass("1h").await;
    office.host.kill().await;
    let unmark = "UPDATE tasks SET notify_at = 0, notified = NULL";
    office.host.database().execute(unmark).await;
    office.host.restart().await;
    office.pass("1h").await;
    assert_eq!(office.sent().await.len(), 2);
    assert_eq!(
        office
            .host
            .database()
            .count("tasks WHERE notify_at = 0")
            .await,
        0
    );
}

#[tokio::test]
async fn several_hosts_tell_of_each_task_once() {
    let setup = Setup::fresh().await;
    if setup.database.url().is_none() {
        return;
    }
    let office = Office::on(setup.clone().start().await).await;
    let _second = setup.start().await;
    office.tell(json!({})).await;
    for key in 0..10 {
        office.refunds(&key.to_string(), 4).await;
    }
    office.pass("1h").await;
    for name in ["dana", "lee"] {
        assert_eq!(office.counts(name).iter().sum::<usize>(), 40);
    }
}

#[tokio::test]
async fn erasing_an_instance_leaves_none_of_its_words_and_stops_its_mail() {
    let office = Office::telling(json!({})).await;
    let secret = json!({"question": "Is Zebedee ill?", "owner": "dana"});
    office.handoff("first-key", secret.clone()).await;
    office.settle().await;
    office.pause_mail().await;
    office.handoff("second-key", secret).await;
    office.settle().await;
    for key in ["first-key", "second-key"] {
        office.flow.instance(key).delete("").await.expect(204);
    }
    for words in ["Zebedee", "first-key", "second-key"] {
        assert!(!office.host.database().holds(words).await, "{words}");
    }
    office.resume_mail().await;
    assert_eq!(office.sent().await.len(), 1);
}

#[tokio::test]
async fn erasing_a_person_removes_the_record_of_their_mail() {
    let office = Office::telling(json!({"to": "zebedee@other.example"})).await;
    office.handoff("1", json!({})).await;
    assert_eq!(office.sent().await.len(), 1);
    office.tell(json!({"to": "sam"})).await;
    let request = json!({"erase_subject": "zebedee@other.example"});
    let job = office.acme.post("jobs", request).await.json;
    let path = format!("jobs/{}", text(&job["id"]));
    office.acme.until(&path, json!({"status": "done"})).await;
    office.settle().await;
    assert_eq!(column(&office.messages().await, "/to"), ["sam"]);
    assert!(!office.host.database().holds("zebedee").await);
}

#[tokio::test]
async fn a_recipients_record_goes_after_thirty_quiet_days() {
    let office = Office::telling(json!({})).await;
    office.handoff("1", json!({"owner": "dana"})).await;
    office.pass("29d").await;
    assert_has(&office.messages().await, json!([{"to": "dana"}]));
    office.pass("2d").await;
    office
        .acme
        .until_items("notifications/tell/messages", json!([]))
        .await;
    office.handoff("2", json!({"owner": "dana"})).await;
    assert_eq!(
        office.sent().await,
        ["dana: Call about 1", "dana: Call about 2"]
    );
}

#[tokio::test]
async fn a_new_tenant_of_an_erased_ones_name_sends_none_of_its_mail() {
    let office = Office::telling(json!({})).await;
    office.pause_mail().await;
    office.refund("1").await;
    office.settle().await;
    office.acme.delete("").await.expect(204);
    assert!(!office.host.database().holds("dana").await);

    let Office { host, mailbox, .. } = office;
    let office = Office::on(host).await;
    office.tell(json!({})).await;
    assert_eq!(office.sent().await, [""; 0]);
    assert_eq!(office.messages().await, json!([]));
    assert_eq!(mailbox.mails(), []);
}
