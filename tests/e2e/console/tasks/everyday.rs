//! What a support manager and an operator do without a terminal.

use super::*;

struct Shop {
    _host: Host,
    _policies: Source,
    dana: Tenant,
    orders: Source,
    payments: Endpoint,
    refund: Instance,
    approval: Value,
}

impl Shop {
    /// A refund of $129 waits for approval.
    async fn start() -> Self {
        let host = Host::start().await;
        let acme = host.tenant("acme").await;
        let orders = acme.source("orders", json!({})).await;
        let policies = acme.source("policies", json!({})).await;
        let payments = acme.connector("payments", json!({})).await;
        orders.set("4821", order("delivered"));
        policies.set("refunds", json!({"version": 17, "max_amount": 20000}));
        let refund = acme.deploy("refund", guest("refund")).await.instance("r-1");
        refund
            .apply("request", json!({"order": "4821", "amount": 12900}))
            .await;
        let dana = acme.member("dana", &["operate"]).await;
        let approval = acme.only_task(json!({})).await;
        Self {
            _host: host,
            _policies: policies,
            dana,
            orders,
            payments,
            refund,
            approval,
        }
    }
}

fn order(status: &str) -> Value {
    json!({"status": status, "charge": "ch_4821", "refundable": 12900})
}

#[tokio::test]
async fn a_manager_approves_a_refund_on_a_phone_with_its_payload_and_facts_in_view() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let shop = Shop::start().await;
    browser.become_a_phone().await;
    browser.sign_in(&shop.dana, "acme/tasks").await;
    browser.sees(&["amount: 12900"]).await;
    browser.assert_fits_its_window().await;
    browser.press(&["j", "Enter"]).await;
    browser
        .sees(&["What would be sent", "ch_4821", "orders/4821", "delivered"])
        .await;
    assert_eq!(
        browser.texts(".fact .badge").await,
        ["Unchanged", "Unchanged"]
    );
    browser.assert_fits_its_window().await;
    assert!(shop.payments.applied().is_empty());

    browser.click("Approve").await;
    browser
        .sees(&["This task is done", "Approved by dana"])
        .await;
    shop.refund.reaches(json!({"state": "refunded"})).await;
    assert_eq!(
        shop.payments.payloads(),
        json!([{"charge": "ch_4821", "amount": 12900}])
    );
}

#[tokio::test]
async fn a_stale_refund_is_warned_of_and_refused_and_its_instance_says_why_it_was_not_sent() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let shop = Shop::start().await;
    shop.orders.set("4821", order("fraud_review"));
    browser.sign_in(&shop.dana, &page_of(&shop.approval)).await;
    browser
        .sees(&["The facts have changed", "fraud_review"])
        .await;
    assert_eq!(
        browser.texts(".fact:has(.badge.bad) h3").await,
        ["orders/4821"]
    );

    browser.click("Approve").await;
    browser
        .sees(&["The host refused", "This task was withdrawn"])
        .await;
    shop.refund.reaches(json!({"state": "on_hold"})).await;
    browser.click("refund / r-1").await;
    browser
        .sees(&["Not sent: orders/4821 changed after it was read"])
        .await;
    assert!(shop.payments.requests().is_empty());
}

#[tokio::test]
async fn an_overdue_handoff_comes_first_and_is_taken_accepted_and_completed() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, flow) = deployed(&puppet()).await;
    host.set_clock("2040-03-01T09:00:00Z").await;
    let parking = json!({"question": "Is there parking?", "requested_at": "2040-03-01T13:00:00Z", "accept_within": "30m"});
    for (key, payload) in [
        ("older", json!({"question": "No hurry"})),
        ("newer", parking),
    ] {
        flow.instance(key)
            .apply(
                "go",
                json!({"effects": [{"kind": "ask", "payload": payload}]}),
            )
            .await;
        acme.until_items(&format!("tasks?key={key}"), json!([{"type": "handoff"}]))
            .await;
        host.advance("1h").await;
    }
    let dana = acme.member("dana", &["operate"]).await;
    browser.sign_in(&dana, "acme/tasks").await;
    assert_eq!(
        browser.texts(".question").await,
        ["Is there parking?", "No hurry"]
    );

    browser.press(&["j", "Enter"]).await;
    browser.sees(&["Nobody has accepted this in time"]).await;
    browser.click("Assign to me").await;
    browser.click("Decline").await;
    browser.sees(&["Nobody has this yet"]).await;
    browser.click("Assign…").await;
    browser.fill("Assignee", "dana").await;
    browser.click("Assign").await;
    // The browser is in Berlin.
    browser.click("Accept for 1 Mar, 14:00").await;
    browser.sees(&["You have accepted this"]).await;
    let accepted = json!([{"status": "accepted", "owner": "dana", "at": "2040-03-01T13:00:00Z"}]);
    assert_has(&acme.items("tasks?key=newer").await, accepted);

    browser.click("Complete…").await;
    browser.fill("Answer", "Behind the shop").await;
    browser.click("Complete").await;
    browser.sees(&["This task is done"]).await;
    assert_has(
        &acme.items("tasks?status=completed").await,
        json!([{"answer": "Behind the shop"}]),
    );
}

#[tokio::test]
async fn a_typed_answer_is_a_form_and_its_confirmation_stays_off_the_next_task() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let members = json!({
        "paid": {"type": "boolean"}, "how": {"$ref": "#/$defs/How"}, "cents": {"type": "integer"},
        "side_note": {"type": ["string", "null"]},
    });
    let answer = json!({"type": "object", "properties": members, "required": ["paid"]});
    let output =
        json!({"anyOf": [answer, {"type": "null"}], "$defs": {"How": {"enum": ["card", "cash"]}}});
    let asking = Puppet::standard()
        .with(json!({"effects": {"ask": {"connector": "host:human", "valid_in": "*", "output": output}}}))
        .edge(json!({"from": "*", "on": "go", "to": [], "effects": ["ask"]}));
    let (_host, acme, flow) = deployed(&asking.wasm()).await;
    for (key, question) in [("1", "Did she pay?"), ("2", "Did he?")] {
        let ask = json!({"kind": "ask", "payload": {"question": question, "owner": "dana"}});
        flow.instance(key)
            .apply("go", json!({"effects": [ask]}))
            .await;
    }
    let first = acme.until_items("tasks?key=1", json!([{}])).await[0].take();
    let second = acme.until_items("tasks?key=2", json!([{}])).await[0].take();

    let dana = acme.member("dana", &["operate"]).await;
    browser.sign_in(&dana, &page_of(&first)).await;
    browser.click("Accept").await;
    browser.click("Complete…").await;
    browser.choose("Paid", "No").await;
    browser.choose("How", "cash").await;
    browser.fill("Cents", "9007199254740993").await;
    browser.click("Complete").await;
    browser.sees(&["This task is done"]).await;
    let given = json!({"paid": false, "how": "cash", "cents": 9007199254740993_u64});
    assert_eq!(
        acme.items("tasks?status=completed").await[0]["answer"],
        given
    );

    browser
        .evaluate(&format!("location.hash = '#/{}'", page_of(&second)))
        .await;
    browser.sees(&["Did he?"]).await;
    assert_eq!(browser.texts(".toast").await, [""; 0]);
}

#[tokio::test]
async fn a_handoff_whose_time_has_passed_is_accepted_for_a_local_time_that_has_not() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, flow) = deployed(&puppet()).await;
    host.set_clock("2040-03-01T09:00:00Z").await;
    let payload =
        json!({"question": "Call back", "requested_at": "2040-03-01T09:30:00Z", "owner": "dana"});
    flow.instance("1")
        .apply(
            "go",
            json!({"effects": [{"kind": "ask", "payload": payload}]}),
        )
        .await;
    let task = acme.only_task(json!({})).await;
    host.advance("1h").await;

    let dana = acme.member("dana", &["operate"]).await;
    browser.sign_in(&dana, &page_of(&task)).await;
    browser.click("Accept for a later time…").await;
    browser.fill("Time", "2040-03-01T10:45").await;
    browser.click("Accept").await;
    browser.sees(&["is already past"]).await;
    browser.fill("Time", "2040-03-01T16:00").await;
    browser.click("Accept").await;
    acme.only_task(json!({"status": "accepted", "at": "2040-03-01T15:00:00Z"}))
        .await;
}

#[tokio::test]
async fn an_effect_in_doubt_is_settled_either_way_and_an_approval_is_denied() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let mail = acme.connector("mail", json!({})).await;
    let order = flow.instance("1");
    mail.script([Reply::hang_up(), Reply::apply_then_hang_up()]);
    order
        .apply("go", json!({"effects": [{"kind": "send"}]}))
        .await;
    let first = acme.only_task(json!({"reason": "needs_human"})).await;
    browser.sign_in(&acme, &page_of(&first)).await;
    browser.click("It was not applied…").await;
    browser.click("Record as not applied").await;
    browser.sees(&["This task is done"]).await;

    let effects = order
        .until_items("effects", json!([{"status": "needs_human", "attempts": 2}]))
        .await;
    browser
        .open(
            &acme,
            &format!("/console#/acme/tasks/{}", text(&effects[0]["task"])),
        )
        .await;
    browser.click("It was applied…").await;
    browser.click("Record as applied").await;
    order
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;

    order
        .apply("go", json!({"effects": [{"kind": "pay"}]}))
        .await;
    let approval = acme.only_task(json!({"type": "approval"})).await;
    browser
        .open(&acme, &format!("/console#/{}", page_of(&approval)))
        .await;
    browser.click("Deny…").await;
    browser.click("Deny").await;
    order
        .until_items("effects", json!([{}, {"reason": "approval_denied"}]))
        .await;
    assert_eq!(mail.applied().len(), 1);
}
