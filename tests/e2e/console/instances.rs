//! Finding an instance, reading it and unblocking it. What tenants wrote is shown as they wrote it.

use super::*;

#[tokio::test]
async fn an_instance_is_found_by_its_key_and_unblocked_by_a_retry_and_then_a_skip() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    acme.limit(json!({"data_bytes": 4})).await;
    let order = flow.instance("order-1");
    order
        .send_as("large", "go", json!({"state": "b", "data": "too long"}))
        .await
        .queued("blocked");
    order
        .send_as(
            "broken",
            "go",
            json!({"print": "last words", "panic": "out of cheese"}),
        )
        .await
        .queued("blocked");
    order
        .send_as("patient", "go", json!({"state": "c"}))
        .await
        .queued("blocked");
    flow.instance("order-10").apply("go", json!({})).await;

    let dana = acme.member("dana", &["operate"]).await;
    browser.sign_in(&dana, "").await;
    browser.press(&["/"]).await;
    assert_eq!(
        browser.evaluate("document.activeElement.ariaLabel").await,
        "Search"
    );
    browser.fill("Search", "order-1").await;
    browser.press(&["Enter"]).await;
    browser.sees(&["This instance is blocked", "patient"]).await;

    acme.limit(json!({"data_bytes": 100})).await;
    browser.click("Retry").await;
    browser.sees(&["out of cheese", "last words"]).await;
    browser.click("Skip…").await;
    browser.click("Skip the event").await;
    browser
        .sees(&["Skipped by dana", "No event is waiting"])
        .await;
    browser.loses("This instance is blocked").await;
    assert_has(
        &order.view().await,
        json!({"status": "active", "state": "c", "data": "too long"}),
    );
    browser.click("Diagram").await;
    browser.sees(&["here now"]).await;
    assert_eq!(browser.texts(".state.accent .name").await, ["c"]);
}

#[tokio::test]
async fn a_list_is_filtered_and_shown_in_parts() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    for number in 10..70 {
        flow.instance(&format!("k{number}"))
            .apply(
                "go",
                json!({"state": if number % 10 == 0 { "b" } else { "a" }}),
            )
            .await;
    }
    browser.sign_in(&acme, "acme/instances").await;
    assert_eq!(browser.texts(".row-link").await.len(), 50);
    browser.click("Show more").await;
    browser.sees(&["k69"]).await;

    browser.choose("Workflow", "flow").await;
    browser.choose("State", "b").await;
    browser.loses("k11").await;
    assert_eq!(
        browser.texts(".row-link").await,
        ["k10", "k20", "k30", "k40", "k50", "k60"]
    );
    browser.fill("Key starts with", "k3").await;
    browser.press(&["Enter"]).await;
    browser.loses("k10").await;
    assert_eq!(browser.texts(".row-link").await, ["k30"]);
}

#[tokio::test]
async fn markup_stays_text_and_numbers_keep_their_digits() {
    const MARKUP: &str = "<img src=x><b>&amp;</b> `a` /?#%2F";
    const NUMBERS: &str =
        r#"{"amount": 123456789012345678901234567890, "odd": 9007199254740993, "rate": 0.10}"#;
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let orders = acme.source("orders", json!({})).await;
    let _mail = acme.connector("mail", json!({})).await;
    orders.set("1", r#"{"balance": -18446744073709551617}"#);
    let payload =
        format!(r#"{{"{MARKUP}": "{MARKUP}", "to": "safe\u202egnp.exe", "sums": {NUMBERS}}}"#);
    let script = json!({
        "print": MARKUP,
        "raw_data": NUMBERS,
        "reads": [{"source": "orders", "key": "1"}],
        "effects": [{"kind": "pay", "label": MARKUP, "raw_payload": payload}, {"kind": "ask", "payload": {"question": MARKUP}}],
    });
    flow.instance(MARKUP)
        .send_as(MARKUP, "go", script)
        .await
        .ok();
    let approval = acme.until_items("tasks?type=approval", json!([{}])).await[0].take();
    acme.until_items("tasks?type=handoff", json!([{}])).await;
    let digits = ["123456789012345678901234567890", "9007199254740993", "0.10"];

    browser.sign_in(&acme, &page_of(&approval)).await;
    browser.sees(&digits).await;
    browser
        .sees(&["-18446744073709551617", r"safe\u202egnp.exe"])
        .await;
    assert_eq!(
        browser
            .texts(".fields > div > *")
            .await
            .iter()
            .filter(|text| *text == MARKUP)
            .count(),
        2
    );
    assert!(browser.texts("main img, main b").await.is_empty());

    browser.click(&format!("flow / {MARKUP}")).await;
    browser.sees(&["Timeline"]).await;
    browser.sees(&digits).await;
    assert_eq!(browser.texts("h1").await, [MARKUP]);
    assert_eq!(browser.texts(".timeline pre").await[0].trim_end(), MARKUP);
    assert!(browser.texts("main img, main b").await.is_empty());

    browser
        .open(&acme, "/console#/acme/tasks?type=handoff")
        .await;
    browser.sees(&["Waiting"]).await;
    browser.click(MARKUP).await;
    browser.sees(&["Nobody has this yet"]).await;
    assert_eq!(browser.texts("h1").await, [MARKUP]);
}

#[tokio::test]
async fn an_open_page_follows_its_instance_and_keeps_what_was_unfolded() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, flow) = deployed(&puppet()).await;
    let mail = acme.connector("mail", json!({})).await;
    let order = flow.instance("1");
    mail.script([Reply::status(429).header("retry-after", "60")]);
    order
        .apply("go", json!({"effects": [{"kind": "send"}], "timers": [{"name": "tick", "after_ms": 259_200_000}]}))
        .await;
    browser
        .sign_in(&acme, "acme/workflows/flow/instances/1")
        .await;
    browser
        .sees(&[
            "The gate passed",
            "This attempt was not applied",
            "in 3 days",
        ])
        .await;
    browser.unfold("Payload and evidence").await;
    host.advance("2m").await;
    browser
        .sees(&[
            "Attempt 2",
            "Succeeded",
            "Not kept once the effect has ended",
        ])
        .await;

    browser.click("Send an event…").await;
    browser.fill("Data", r#"{"state": "b"}"#).await;
    browser.click("Send").await;
    order.reaches(json!({"state": "b"})).await;
    browser.click("Erase…").await;
    browser.click("Erase").await;
    browser.sees(&["No instances yet"]).await;
}

#[tokio::test]
async fn an_open_effect_comes_first_however_many_have_ended_since() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, flow) = deployed(&puppet()).await;
    let _mail = acme.connector("mail", json!({})).await;
    let order = flow.instance("1");
    let later = json!({"not_before": host.now().await + span("1h")});
    let effects = (0..54).map(|number| {
        let options = if number < 3 { later.clone() } else { json!({}) };
        json!({"kind": "send", "label": format!("e{number}"), "options": options})
    });
    order
        .apply("go", json!({"effects": Vec::from_iter(effects)}))
        .await;
    let open = json!([{"label": "e0"}, {"label": "e1"}, {"label": "e2"}]);
    order.until_items("effects?open=true", open.clone()).await;
    assert_has(&order.items("effects?open=true&limit=2").await, open);
    let newest = order.items("effects?open=true&limit=2&order=newest").await;
    assert_eq!(column(&newest, "/label"), ["e2", "e1", "e0"]);

    browser.sign_in(&acme, INSTANCE_PAGE).await;
    assert_eq!(
        browser.texts(".rows h3:visible").await[..4],
        ["send e2", "send e1", "send e0", "send e53"]
    );
}
