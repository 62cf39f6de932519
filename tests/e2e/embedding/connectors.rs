//! A connector that the embedding program implements, with and without workers, and through a
//! shutdown.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use stateward::{ApprovalRule, Connector, EffectRequest, Json, Lookup, Outcome, Terms};
use tokio::sync::Semaphore;

use super::{Embedded, sending, too_deep};
use crate::harness::*;

enum Act {
    Answer(Outcome),
    Panic,
    /// Applies it once there is a permit.
    Await(Arc<Semaphore>),
}

/// Follows its script, and after that applies everything.
#[derive(Clone)]
struct Mail {
    terms: Terms,
    script: Arc<Mutex<VecDeque<Act>>>,
    sent: Arc<Mutex<Vec<EffectRequest>>>,
}

impl Mail {
    fn new(terms: Terms, script: impl IntoIterator<Item = Act>) -> Self {
        Self {
            terms,
            script: Arc::new(Mutex::new(script.into_iter().collect())),
            sent: Arc::default(),
        }
    }

    fn ids(&self) -> Vec<String> {
        self.sent
            .lock()
            .iter()
            .map(|effect| effect.id.clone())
            .collect()
    }

    async fn host(&self, database: &Database) -> Embedded {
        Embedded::start(database.builder().connector("mail", self.clone())).await
    }
}

impl Connector for Mail {
    fn terms(&self) -> Terms {
        self.terms.clone()
    }

    async fn send(&self, effect: EffectRequest) -> Outcome {
        self.sent.lock().push(effect);
        let act = self.script.lock().pop_front();
        match act {
            Some(Act::Answer(outcome)) => return outcome,
            Some(Act::Panic) => panic!("something private"),
            Some(Act::Await(permits)) => drop(permits.acquire().await),
            None => {}
        }
        Outcome::Applied(Json::null())
    }

    async fn look_up(&self, effect: EffectRequest) -> Lookup {
        if self.ids().contains(&effect.id) {
            Lookup::Found(Json::null())
        } else {
            Lookup::Absent
        }
    }
}

fn patient() -> Terms {
    Terms::default().timeout(span("1m"))
}

fn lost() -> Act {
    Act::Answer(Outcome::Unknown("the line went dead".into()))
}

async fn declared(embedded: &Embedded, key: &str) -> Instance {
    let instance = embedded.flow.instance(key);
    instance.apply("go", sending()).await;
    instance
}

#[tokio::test]
async fn workflow_gets_the_answer_of_an_embedded_connector() {
    let mail = Mail::new(
        patient(),
        [Act::Answer(Outcome::Applied(Json::of(
            &json!({"receipt": 7}),
        )))],
    );
    let database = Database::fresh().await;
    let edge = json!({"from": "*", "on": "effect:send:succeeded", "to": ["a"]});
    let wasm = Puppet::standard()
        .edge(edge)
        .on("effect:send:succeeded", json!({"echo": true}))
        .wasm();
    let order = mail
        .host(&database)
        .await
        .acme
        .deploy("orders", &wasm)
        .await
        .instance("4821");
    order.apply("go", sending()).await;
    order
        .reaches(json!({"data": {"event": {"data": {"response": {"receipt": 7}}}}}))
        .await;
    assert_eq!(column(&order.effects().await, "/id"), mail.ids());
    let EffectRequest {
        tenant,
        workflow,
        key,
        payload,
        ..
    } = mail.sent.lock()[0].clone();
    assert_eq!(
        json!([tenant, workflow, key, payload]),
        json!(["acme", "orders", "4821", {"to": "ann"}])
    );
}

#[tokio::test]
async fn with_no_promises_only_a_retry_is_sent_again() {
    let database = Database::fresh().await;
    let mail = Mail::new(patient(), []);
    let embedded = mail.host(&database).await;
    let answer = Act::Answer;
    for (key, act, status, attempts, said) in [
        (
            "failed",
            answer(Outcome::Failed("no such address".into())),
            "failed",
            1,
            "no such address",
        ),
        ("unknown", lost(), "needs_human", 1, "the line went dead"),
        ("panic", Act::Panic, "needs_human", 1, "it panicked"),
        (
            "retry",
            answer(Outcome::Retry {
                detail: "busy".into(),
                after: None,
            }),
            "succeeded",
            2,
            "busy",
        ),
        (
            "deep",
            answer(Outcome::Applied(too_deep())),
            "succeeded",
            1,
            "applied, but",
        ),
        (
            "large",
            answer(Outcome::Applied(Json::of(&"x".repeat(5 << 20)))),
            "succeeded",
            1,
            "larger than the limit",
        ),
    ] {
        mail.script.lock().push_back(act);
        let order = declared(&embedded, key).await;
        embedded
            .retry_until(&order, json!({"status": status, "attempts": attempts}))
            .await;
        let effects = order.effects().await.to_string();
        assert_mentions(&effects, &[said]);
        assert!(!effects.contains("private"));
    }
    assert_eq!(mail.ids().len(), 7);
}

#[tokio::test]
async fn an_attempt_that_hangs_is_dropped_and_unknown() {
    let never = Arc::new(Semaphore::new(0));
    let mail = Mail::new(
        Terms::default().timeout(span("2s")),
        [Act::Await(never.clone())],
    );
    let database = Database::fresh().await;
    let embedded = mail.host(&database).await;
    embedded
        .retry_until(
            &declared(&embedded, "1").await,
            json!({"status": "needs_human"}),
        )
        .await;
    eventually("its future is dropped", async || {
        Arc::strong_count(&never) == 1
    })
    .await;
}

#[tokio::test]
async fn a_lost_answer_is_settled_by_what_the_connector_promises() {
    for (terms, sends) in [
        (patient().idempotent_for(span("1d")), 2),
        (patient().repeatable(), 2),
        (
            Terms::default()
                .timeout(span("2s"))
                .lookup_after(Span::ZERO),
            1,
        ),
    ] {
        let database = Database::fresh().await;
        let mail = Mail::new(terms, [lost()]);
        let embedded = mail.host(&database).await;
        let order = declared(&embedded, "1").await;
        embedded
            .retry_until(&order, json!({"status": "succeeded"}))
            .await;
        assert_eq!(
            mail.ids(),
            vec![text(&order.effects().await[0]["id"]); sends]
        );
    }
}

#[tokio::test]
async fn demanded_approval_holds_over_a_tenants_earlier_connector() {
    let database = Database::fresh().await;
    let before = Embedded::start(database.builder().allow_egress("127.0.0.0/8")).await;
    let own = before.acme.connector("mail", json!({})).await;
    before.host.shutdown().await;

    let mail = Mail::new(patient().approval_by(["root"], span("1h")), []);
    let embedded = mail.host(&database).await;
    let order = declared(&embedded, "1").await;
    let acme = &embedded.acme;
    let task = acme.only_task(json!({"type": "approval"})).await;
    let intent = json!({"intent": task["intent"]});
    acme.member("ann", &["admin"])
        .await
        .act(&task, "approve", intent.clone())
        .await
        .problem(403, "not_yours");
    assert!(mail.ids().is_empty());
    acme.act(&task, "approve", intent).await.ok();
    order
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    assert_eq!((mail.ids().len(), own.requests().len()), (1, 0));
}

#[tokio::test]
async fn a_connectors_rule_needs_two_others_above_its_amount() {
    let large = ApprovalRule::needs(2).above("/cents", 500_000);
    let mail = Mail::new(patient().approval_rule(large.exclude_sender()), []);
    let database = Database::fresh().await;
    let embedded = mail.host(&database).await;
    let pay = async |cents: u64| {
        let instance = embedded.flow.instance(&cents.to_string());
        let effect = json!({"kind": "send", "label": "pay", "payload": {"cents": cents}});
        instance.apply("go", json!({"effects": [effect]})).await;
        instance
    };
    let paid = json!([{"status": "succeeded"}]);
    let small = pay(500_000).await;
    small.until_items("effects", paid.clone()).await;

    let large = pay(500_001).await;
    let acme = &embedded.acme;
    let task = acme.only_task(json!({"needs": 2})).await;
    let intent = json!({"intent": task["intent"]});
    let by_sender = acme.act(&task, "approve", intent.clone()).await;
    by_sender.problem(403, "not_yours");
    for subject in ["dana", "lee"] {
        assert_eq!(mail.ids().len(), 1);
        let approver = acme.member(subject, &["operate"]).await;
        approver.act(&task, "approve", intent.clone()).await.ok();
    }
    large.until_items("effects", paid).await;
}

#[tokio::test]
async fn a_host_without_workers_leaves_effects_to_one_with() {
    let database = Database::fresh().await;
    let idle = Mail::new(patient(), []);
    let mail = Mail::new(patient(), []);
    let front = Embedded::start(
        database
            .builder()
            .connector("mail", idle.clone())
            .workers(false),
    )
    .await;
    declared(&front, "1").await;
    front.host.shutdown().await;
    mail.host(&database)
        .await
        .flow
        .instance("1")
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    assert_eq!((idle.ids().len(), mail.ids().len()), (0, 1));
}

#[tokio::test]
async fn a_shutdown_records_the_attempts_in_flight_and_starts_no_more() {
    let permits = Arc::new(Semaphore::new(0));
    let mail = Mail::new(
        patient().max_concurrent(2),
        [0; 3].map(|_| Act::Await(permits.clone())),
    );
    let database = Database::fresh().await;
    let embedded = mail.host(&database).await;
    for key in ["1", "2", "3"] {
        declared(&embedded, key).await;
    }
    eventually("two are in flight", async || mail.ids().len() >= 2).await;
    tokio::join!(biased; embedded.host.shutdown(), async {
        embedded.flow.instance("4").send("go", json!({})).await.problem(503, "unavailable");
        permits.add_permits(1);
    });
    assert_eq!(mail.ids().len(), 2);

    let again = mail.host(&database).await;
    for key in ["1", "2", "3"] {
        again
            .flow
            .instance(key)
            .until_items("effects", json!([{"status": "succeeded", "attempts": 1}]))
            .await;
    }
    assert_eq!(mail.ids().len(), 3);
}

#[tokio::test]
async fn terms_that_cannot_be_met_are_refused_at_the_start() {
    let database = Database::fresh().await;
    for (terms, said) in [
        (patient().timeout(Span::ZERO), "`timeout`"),
        (patient().max_concurrent(0), "`max_concurrent`"),
        (
            patient().approval_by(Vec::<String>::new(), span("1h")),
            "`approvers`",
        ),
        (patient().approval_rule(ApprovalRule::needs(0)), "`needs`"),
    ] {
        let refusal = database
            .builder()
            .connector("mail", Mail::new(terms, []))
            .start()
            .await
            .err()
            .unwrap();
        assert_mentions(refusal, &["the connector `mail`", said]);
    }
}

#[tokio::test]
async fn an_embedded_connector_gets_a_notification_as_json() {
    let mail = Mail::new(patient(), []);
    let database = Database::fresh().await;
    let Embedded { acme, flow, host } = mail.host(&database).await;
    let settings = json!({"on": ["exception"], "connector": "mail"});
    acme.put("notifications/tell", settings).await.ok();
    let blocked = flow
        .instance("4821")
        .send("go", json!({"fault": "stuck"}))
        .await;
    blocked.queued("blocked");
    let sent = json!([{"status": "succeeded"}]);
    acme.until_items("notifications/tell/messages", sent).await;
    host.shutdown().await;

    let sent = mail.sent.lock();
    assert_eq!((sent.len(), &*sent[0].workflow), (1, "host:notifications"));
    let body: Value = serde_json::from_str(sent[0].payload.as_str()).unwrap();
    assert_has(&body, json!({"event": "opened", "task": {"key": "4821"}}));
}
