//! Many tasks at once.

use super::*;

impl Office {
    /// Has the instance `key` ask for `count` approvals in one step.
    pub(super) async fn refunds(&self, key: &str, count: usize) {
        let refund = |label: usize| json!({"kind": "refund", "label": label.to_string(), "payload": {"cents": 12900}});
        let effects = Vec::from_iter((0..count).map(refund));
        self.flow
            .instance(key)
            .apply("go", json!({"effects": effects}))
            .await;
    }

    /// How many tasks each of the mails to `name` tells of.
    pub(super) fn counts(&self, name: &str) -> Vec<usize> {
        let count = |mail: &Mail| match subject(mail).strip_suffix(" tasks are waiting") {
            Some(count) => count.parse().unwrap(),
            None => 1,
        };
        self.mails_to(name).iter().map(count).collect()
    }
}

#[tokio::test]
async fn a_storm_of_500_tasks_becomes_a_few_messages_that_count_them_all() {
    let office = Office::telling(json!({})).await;
    let hook = office.acme.connector("hook", json!({})).await;
    let chat = json!({"on": ["approval"], "connector": "hook"});
    office.acme.put("notifications/chat", chat).await.ok();
    for key in 0..10 {
        office.refunds(&key.to_string(), 50).await;
    }
    office.pass("1h").await;
    for name in ["dana", "lee"] {
        let counts = office.counts(name);
        assert!(counts.len() <= 7, "{counts:?}");
        assert_eq!(counts.iter().sum::<usize>(), 500);
    }
    let mails = office.mails_to("dana").into_iter();
    let digest = mails.max_by_key(|mail| mail.raw.len()).unwrap();
    assert_eq!(links(&digest).len(), 20);
    assert_mentions(
        digest.text(),
        &[
            "approvals.",
            " more. To see them all",
            "/console#/acme/tasks",
        ],
    );

    assert_eq!(
        told_to(&hook),
        column(&office.acme.items("tasks?limit=1000").await, "/id")
    );
}

#[tokio::test]
async fn a_digest_leaves_out_what_has_ended_and_slows_down_while_the_storm_lasts() {
    let office = Office::telling(json!({"digest": {"after": 2, "every": "10m"}})).await;
    for key in ["1", "2", "3", "4", "5"] {
        office.refund(key).await;
        office.settle().await;
    }
    assert_eq!(office.counts("dana"), [1, 1]);
    office
        .flow
        .instance("4")
        .apply("go", json!({"state": "b"}))
        .await;
    office.pass("10m").await;
    assert_eq!(office.counts("dana"), [1, 1, 2]);
    let digest = office.mails_to("dana").remove(2).text();
    assert!(
        digest.contains("order 5") && !digest.contains("order 4"),
        "{digest}"
    );

    office.refund("6").await;
    office.pass("19m").await;
    assert_eq!(office.counts("dana").len(), 3);
    office.pass("1m").await;
    assert_eq!(office.counts("dana").len(), 4);

    office.refund("7").await;
    office.settle().await;
    office
        .flow
        .instance("7")
        .apply("go", json!({"state": "b"}))
        .await;
    office.pass("3h").await;
    assert_eq!(office.counts("dana").len(), 4);
    office.refund("8").await;
    office.settle().await;
    assert_eq!(office.counts("dana").len(), 5);
}

#[tokio::test]
async fn a_new_notification_tells_of_what_is_open_in_one_digest() {
    let office = Office::start().await;
    office.refunds("open", 30).await;
    office.refunds("ended", 30).await;
    office
        .flow
        .instance("ended")
        .apply("go", json!({"state": "b"}))
        .await;
    office.settle().await;
    assert_eq!(office.host.database().count("instances").await, 2);
    office.tell(json!({})).await;
    office.pass("1d").await;
    assert_eq!(office.counts("dana"), [30]);
    assert_has(
        &office.messages().await[0],
        json!({"event": "digest", "tasks": 30, "task": null}),
    );
}

#[tokio::test]
async fn a_tenants_low_limits_do_not_stop_a_digest() {
    let office = Office::start().await;
    office.refunds("1", 30).await;
    office.settle().await;
    office
        .acme
        .limit(json!({"data_bytes": 16, "payload_bytes": 16, "event_bytes": 16}))
        .await;
    office.tell(json!({})).await;
    office.settle().await;
    assert_eq!(office.counts("dana"), [30]);
}
